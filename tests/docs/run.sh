#!/usr/bin/env bash
# Usage: run.sh CUDAVERSE [PYTEST OPTIONS]
# Runs the commands of the pages in docs/ word for word, and checks the pages' links.
# Installs edgeR, and from PyPI Snakemake into $VENV (default: build-docs).
set -euo pipefail
CUDAVERSE=$(realpath "${1:?name the cudaverse executable}")
export CUDAVERSE
shift
cd "$(dirname "$0")/../.."

scripts/install-packages.sh git python3-venv r-base-core r-bioc-edger
venv=$(realpath "${VENV:-build-docs}")
python3 -m venv "$venv"
"$venv/bin/pip" install --quiet --no-compile --disable-pip-version-check \
    --requirement tests/docs/requirements.txt
export PATH=$venv/bin:$PATH

snakefmt --check examples/Snakefile
pytest -p no:cacheprovider tests/docs "$@"
