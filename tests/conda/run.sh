#!/usr/bin/env bash
# Usage: tests/conda/run.sh [CUDA VERSION, by default 12.9]
# Builds the conda package for one GPU architecture, which runs the recipe's tests, and installs it
# in build-package-test/installed, where check.sh tries it.
set -euo pipefail
cd "$(dirname "$0")/../.."
work=$PWD/build-package-test
rm -rf "$work"
create() { micromamba create --yes --quiet --override-channels --prefix "$@"; }

create "$work/tools" --channel conda-forge rattler-build
CUDAVERSE_GPU_ARCHS=${CUDAVERSE_GPU_ARCHS:-90} "$work/tools/bin/rattler-build" build \
    --experimental --recipe conda --output-dir "$work/channel" --variant "cuda=${1:-12.9}" \
    --log-style plain
# An empty CONDA_OVERRIDE_CUDA hides any driver from the solver.
CONDA_OVERRIDE_CUDA='' create "$work/installed" --channel "$work/channel" --channel conda-forge \
    cudaverse
tests/conda/check.sh "$work/installed"
