#!/usr/bin/env bash
# Usage: run.sh CUDAVERSE [PYTEST OPTIONS]
# Runs the commands of the pages in docs/ word for word, and checks the pages' links and the manual.
# Installs edgeR and mandoc, and from PyPI Snakemake into $VENV (default: build-docs).
set -euo pipefail
CUDAVERSE=$(realpath "${1:?name the cudaverse executable}")
export CUDAVERSE
shift
cd "$(dirname "$0")/../.."

scripts/install-packages.sh git mandoc python3-venv r-base-core r-bioc-edger
venv=$(realpath "${VENV:-build-docs}")
python3 -m venv "$venv"
"$venv/bin/pip" install --quiet --no-compile --disable-pip-version-check \
    --requirement tests/docs/requirements.txt
export PATH=$venv/bin:$PATH

mandoc -T lint -W warning man/*
snakefmt --check examples/Snakefile
pytest -p no:cacheprovider tests/docs "$@"
