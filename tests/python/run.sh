#!/usr/bin/env bash
# Usage: run.sh CUDAVERSE [PYTEST OPTIONS]
# Opens cudaverse's outputs in anndata, scanpy, pandas and SciPy, which it installs from PyPI into
# $VENV (default: build-scanpy). Needs Python 3.11 or later; 3.13 gets the newest releases.
set -euo pipefail
CUDAVERSE=$(realpath "${1:?name the cudaverse executable}")
export CUDAVERSE
shift
cd "$(dirname "$0")/../.."

venv=${VENV:-build-scanpy}
python3 -m venv "$venv"
"$venv/bin/pip" install --quiet --no-compile --disable-pip-version-check \
    --requirement tests/python/requirements.txt
MPLBACKEND=agg "$venv/bin/pytest" -p no:cacheprovider tests/python "$@"
