#!/bin/sh
# Builds the libFuzzer targets with clang and runs each for SECONDS. A finding ends the script, and
# is saved in the build folder: FUZZ_BUILD, or build/fuzz.
set -eu

seconds=${1:?usage: fuzz/run.sh SECONDS [table|matrix_market|npy|names]...}
shift
[ $# -gt 0 ] || set -- table matrix_market npy names
root=$(cd "$(dirname "$0")/.." && pwd)
build=${FUZZ_BUILD:-$root/build/fuzz}
mkdir -p "$build"
cd "$build"

# Tiny blocks put the seams between them within reach of small inputs.
[ -f build.ninja ] || CC=clang meson setup . "$root" -Dcuda=disabled -Dbuildtype=plain \
    -Db_sanitize=address,undefined -Db_lundef=false \
    -Dc_args='-O1 -g1 -fsanitize=fuzzer-no-link -fno-sanitize-recover=all -DCV_TEXT_BLOCK=64' \
    >setup.log
ninja libcudaverse.a >build.log || { cat build.log; exit 1; }

# A matrix may rightly be huge, so large allocations fail instead of counting as findings.
export ASAN_OPTIONS=allocator_may_return_null=1:max_allocation_size_mb=32:quarantine_size_mb=16
for target; do
    # shellcheck disable=SC2046 # the libraries are separate words
    clang -O1 -g1 -D_GNU_SOURCE -fopenmp -fsanitize=fuzzer,address,undefined -I"$root/include" \
        -I"$root/src" "$root/fuzz/$target.c" "$root/fuzz/harness.c" libcudaverse.a \
        $(pkg-config --libs jansson hdf5 libdeflate libisal liblzf blosc libzstd libxxhash) -lm \
        -o "fuzz_$target"
    mkdir -p "corpus/$target"
    "./fuzz_$target" -max_total_time="$seconds" -max_len=2048 -timeout=20 \
        -dict="$root/fuzz/words.dict" "corpus/$target" "$root/fuzz/seeds/$target" \
        2>"$target.log" || { tail -n 60 "$target.log"; exit 1; }
    echo "$target: $(tail -n 1 "$target.log")"
done
