#!/usr/bin/env bash
# Lints all R code, installs and checks the package in r/, and tests it, the examples and files that
# R itself wrote.
set -euo pipefail
if (($# != 1)); then
    echo "usage: $0 PATH/TO/cudaverse" >&2
    exit 2
fi
here=$(cd "$(dirname "$0")" && pwd)
"$here/../../scripts/install-packages.sh" git r-base-core r-cran-matrix r-bioc-rhdf5 \
    r-bioc-hdf5array r-cran-hdf5r r-bioc-edger r-bioc-singlecellexperiment r-cran-seurat \
    r-cran-remotes r-cran-lintr

# The package takes the GPU if there is one, and else the CPU.
[[ ${CUDAVERSE_REQUIRE_GPU:-} != 1 ]] || "$1" diagnostics --device cuda >/dev/null

# The program and the tests' files lie on a path that needs quoting.
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
awkward="$scratch/with spaces & more"
mkdir "$awkward" "$scratch/library"
ln -s "$(realpath "$1")" "$awkward/it's cudaverse"
export CUDAVERSE_PATH="$awkward/it's cudaverse" R_LIBS=$scratch/library LC_ALL=C.UTF-8

cd "$here"
R CMD INSTALL --library="$R_LIBS" ../../r
for script in lint.R test_*.R; do
    Rscript --vanilla "$script" "$awkward"
done
