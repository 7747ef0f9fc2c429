#!/usr/bin/env bash
# Usage: check.sh ENVIRONMENT
# Checks that the package works in a conda environment that is not activated, and that it takes
# no library but glibc's from the machine, whose copies could hide a missing dependency.
set -euo pipefail
here=$(realpath "$(dirname "$0")")
prefix=$(realpath "${1:?name the environment}")
"$here/../../scripts/install-packages.sh" gcc libc6-dev
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
bare=(env -i "PATH=$prefix/bin:/usr/bin:/bin" "HOME=$work" OMP_WAIT_POLICY=passive)
traced=(env LD_DEBUG=libs "LD_DEBUG_OUTPUT=$work/trace" "$prefix/bin/cudaverse")

"${bare[@]}" "$here/study.sh" . --device cpu

study=(study samples.csv --features 200 --skip umap --device cpu --quiet --table pca/x)
"${bare[@]}" "${traced[@]}" "${study[@]}" -o alone.npy
"${bare[@]}" mpirun -n 2 --oversubscribe --allow-run-as-root --mca pml ob1 --mca btl self,sm \
    "${traced[@]}" "${study[@]}" --mpi -o ranks.npy
cmp alone.npy ranks.npy

# A driver that only tells its version is enough for diagnostics to open CUDA's libraries.
mkdir driver
gcc -shared -fPIC -Wl,-soname,libcuda.so.1 -x c -o driver/libcuda.so.1 - \
    <<<'int cuDriverGetVersion(int *version) { *version = 99000; return 0; }'
"${bare[@]}" LD_PRELOAD="$work/driver/libcuda.so.1" "${traced[@]}" diagnostics >diagnostics.txt

sed -n 's/.*calling init: //p' trace.* | sort -u | xargs realpath --no-symlinks >loaded.txt
for name in openblas mpi cublas cusolver cusparse; do
    grep -F "$prefix/lib/lib$name.so" loaded.txt || { echo "lib$name was not loaded" && exit 1; }
done
if grep -vF -e "$prefix/" -e "$work/" loaded.txt |
    grep -vE '/(ld-linux[^/]*|lib(c|m|dl|rt|pthread|resolv|util|nss_[a-z]*))\.so'; then
    echo "Those libraries came from outside $prefix"
    exit 1
fi
echo "All $(wc -l <loaded.txt) libraries came from the environment, glibc or the mock driver"
