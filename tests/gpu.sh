#!/usr/bin/env bash
# Runs every test that needs a GPU, and fails them if there is none.
#
#   tests/gpu.sh [BUILD [PATTERN]]         from a finished build (default: build)
#   tests/gpu.sh --pack ARCHIVE [BUILD]    packs a build for a machine that has no tools
#   tests/gpu.sh ARCHIVE [PATTERN]         from such an archive, in a copy of this checkout
#
# PATTERN selects cases by name: '*cuda' by default, '*' for all. JOBS programs run at once
# (default: one for every four cores).
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# The names of the programs in a build. The sources decide, since a build keeps removed programs.
list_programs() {
    find "$root/tests" -name 'test_*.c' -printf '%f\n' | sed 's/\.c$//' | sort
}

# Usage: list_libraries PROGRAM [LIBRARY]. Prints the path of each library that the program loads.
# LIBRARY is one that it opens later, which is looked for in the same folders.
list_libraries() {
    LD_TRACE_LOADED_OBJECTS=1 LD_PRELOAD=${2:-} "$1" | awk '$2 == "=>" { print $3 }'
}

# Adds h5dump, the public data sets, and all libraries but the C library, the driver and Open MPI.
pack() {
    local archive=$1 build=$2 data=${CUDAVERSE_TEST_DATA:-$root/../shared/data} name
    mkdir -p "$work"/{bin,lib,system,tests/support}
    for name in cudaverse tests/support/lib{cudaverse_under_test,faults}.so \
        $(list_programs | sed 's|^|tests/|'); do
        strip -o "$work/$name" "$build/$name"
    done
    cp "$(command -v h5dump)" "$work/bin"
    [[ ! -d $data ]] || cp -RL "$data" "$work/data"
    {
        for name in libopenblas.so.0 liblapacke.so.3; do
            list_libraries "$work/cudaverse" "$name"
        done
        for name in "$work"/{tests/test_*,bin/h5dump}; do
            list_libraries "$name"
        done
    } | grep -vE "^$work/|/lib(c|m|dl|rt|pthread|resolv)\.so" | xargs realpath --no-symlinks |
        sort -u >"$work/libraries"
    # A conda build's libraries stay apart from the system's, which h5dump may need by the same names.
    sed -nE '\:^(/usr)?/lib:p' "$work/libraries" | xargs -r cp -L -t "$work/system"
    sed -E '\:^(/usr)?/lib:d' "$work/libraries" | xargs -r cp -L --preserve=links -t "$work/lib"
    tar -caf "$archive" -C "$work" .
    du -h "$archive"
}

# The machine's own libraries replace the packed system's, since its other programs see
# LD_LIBRARY_PATH too. They do not replace a conda build's, which needs newer ones.
unpack() {
    tar -xf "$1" -C "$work"
    /sbin/ldconfig -p | awk '/=>/ { print $1 }' | (cd "$work/system" && xargs rm -f --)
    export PATH=$PATH:$work/bin
    export LD_LIBRARY_PATH=$work/lib:${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$work/system
    [[ ! -d $work/data ]] || export CUDAVERSE_TEST_DATA=${CUDAVERSE_TEST_DATA:-$work/data}
}

# Usage: run_logged NAME COMMAND... A program that fails outside its cases counts as one failure.
run_logged() {
    local name=$1 log=$logs/$1.log status=0 passed failed skipped
    shift
    "$@" >"$log" 2>&1 </dev/null || status=$?
    read -r passed failed skipped < <(awk -f "$root/tests/count.awk" "$log")
    ((status == 0 || failed > 0)) || failed=1
    ((passed + failed + skipped > 0)) || return 0
    echo "$passed $failed $skipped" >>"$logs/counts"
    {
        ((failed + skipped == 0)) || grep -vE '^\[( RUN      |       OK |=+)\]' "$log" || true
        echo "$name: $passed passed, $failed failed, $skipped skipped, at $SECONDS s"
    } >"$log.shown"
    cat "$log.shown"
}

if [[ ${1:-} == --pack ]]; then
    pack "${2:?name the archive, such as tests.tar.gz}" "${3:-$root/build}"
    exit
fi

build=$(realpath "${1:-$root/build}")
if [[ -f $build ]]; then
    unpack "$build"
    build=$work
fi
logs=$work/logs
mkdir "$logs"
touch "$logs/counts"
export CUDAVERSE_REQUIRE_GPU=1 CUDAVERSE_SOURCE=$root OMP_WAIT_POLICY=passive

for name in $(list_programs); do
    while (($(jobs -pr | wc -l) >= ${JOBS:-$((($(nproc) + 3) / 4))})); do
        wait -n || true
    done
    run_logged "$name" "$build/tests/$name" "${2:-*cuda}" &
done
wait

if [[ -x $root/build-scanpy/bin/pytest ]]; then
    run_logged python "$root/tests/python/run.sh" "$build/cudaverse"
else
    echo "python: not run; tests/python/run.sh installs what it needs"
fi
if command -v Rscript >/dev/null; then
    run_logged r "$root/tests/r/run.sh" "$build/cudaverse"
else
    echo "r: not run; tests/r/run.sh installs what it needs"
fi

awk '{ passed += $1; failed += $2; skipped += $3 }
    END {
        if (skipped) print skipped " skipped, for the reasons above"
        print passed + 0 " passed, " failed + 0 " failed"
        exit failed > 0 || passed == 0
    }' "$logs/counts"
