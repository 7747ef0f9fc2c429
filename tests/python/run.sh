#!/usr/bin/env bash
# Usage: run.sh CUDAVERSE [PYTEST OPTIONS]
# Opens cudaverse's outputs in anndata, scanpy, pandas and SciPy, which it installs from PyPI into
# build-scanpy. Needs Python 3.11 or later.
set -euo pipefail
CUDAVERSE=$(realpath "${1:?name the cudaverse executable}")
export CUDAVERSE
shift
cd "$(dirname "$0")/../.."

python3 -m venv build-scanpy
build-scanpy/bin/pip install --quiet --no-compile --disable-pip-version-check \
    --requirement tests/python/requirements.txt
MPLBACKEND=agg build-scanpy/bin/pytest -p no:cacheprovider tests/python "$@"
