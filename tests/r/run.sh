#!/usr/bin/env bash
# Tests examples/cudaverse.R, and files that R itself wrote, with real R.
set -euo pipefail
if (($# != 1)); then
    echo "usage: $0 PATH/TO/cudaverse" >&2
    exit 2
fi
here=$(cd "$(dirname "$0")" && pwd)
"$here/../../scripts/install-packages.sh" \
    r-base-core r-cran-matrix r-bioc-rhdf5 r-bioc-hdf5array r-cran-hdf5r r-bioc-edger

# The wrapper takes the GPU if there is one, and else the CPU.
[[ ${CUDAVERSE_REQUIRE_GPU:-} != 1 ]] || "$1" diagnostics --device cuda >/dev/null

# The program and R's temporary files both lie on a path that needs quoting.
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
awkward="$scratch/with spaces & more"
mkdir "$awkward"
ln -s "$(realpath "$1")" "$awkward/it's cudaverse"
for script in test_wrapper.R test_files.R test_anndata.R test_pseudobulk.R; do
    (cd "$here" && Rscript --vanilla "$script" "$awkward")
done
