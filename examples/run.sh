#!/usr/bin/env bash
# Installs what is missing, builds, and runs the example in BUILD/example. Arguments go to Meson.
set -euo pipefail
cd "$(dirname "$0")/.."
BUILD_TARGET=cudaverse:executable scripts/build.sh "$@"
build=$(realpath "${BUILD_DIR:-build}")
PATH=$build:$PATH examples/study.sh "$build/example"
