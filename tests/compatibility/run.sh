#!/usr/bin/env bash
# Compares an executable with release 0.1.0, which is built from git's history the first time.
# Usage: tests/compatibility/run.sh NEW_EXECUTABLE [options of compare.py]
# Needs Python 3.11 or later with numpy, scipy and h5py; PYTHON names another interpreter.
# RELEASE_OPTIONS goes to that build's `meson setup`, such as -Dgpu_archs=90 to shorten it.
set -euo pipefail

release=8ecfb330b03f35b7eff4d30a096aa8240e2897c0
root=$(cd "$(dirname "$0")/../.." && pwd)
released=$root/build-released
python=${PYTHON:-python3}

if (($# == 0)); then
    echo "usage: $0 NEW_EXECUTABLE [options of compare.py]" >&2
    exit 2
fi
if ! "$python" -c 'import numpy, scipy, h5py'; then
    echo "$0: install them with: $python -m pip install numpy scipy h5py" >&2
    exit 1
fi

if [[ ! -x $released/build/cudaverse ]]; then
    mkdir -p "$released"
    git -C "$root" archive "$release" | tar -x -C "$released"
    read -ra options <<<"${RELEASE_OPTIONS:-}"
    rm -rf "$released/build"
    meson setup "$released/build" "$released" "${options[@]}"
    meson compile -C "$released/build" cudaverse
fi

exec "$python" "$root/tests/compatibility/compare.py" "$released/build/cudaverse" \
    --cache "$released/cache" "$@"
