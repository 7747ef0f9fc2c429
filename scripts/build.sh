#!/usr/bin/env bash
# Builds cudaverse in $BUILD_DIR (default: build), first installing whichever Debian or Ubuntu
# packages are missing. Arguments go to `meson setup`, such as -Dgpu_archs=90.
# With $BUILD_TARGET it compiles only that, and else the tests and the benchmark too.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/install-packages.sh meson ninja-build pkg-config gcc g++ libhdf5-dev hdf5-tools \
    libopenblas-dev liblapacke-dev libjansson-dev libxxhash-dev libdeflate-dev libisal-dev \
    liblzf-dev libblosc-dev libzstd-dev libpng-dev libcmocka-dev zlib1g-dev

build=${BUILD_DIR:-build}
if [[ ! -f $build/build.ninja ]]; then
    meson setup "$build" "$@"
elif (($#)); then
    meson configure "$build" "$@"
fi
meson compile -C "$build" ${BUILD_TARGET:+"$BUILD_TARGET"}
