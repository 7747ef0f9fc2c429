#!/usr/bin/env bash
# Installs what is missing, builds, and runs every test. Arguments go to Meson.
set -euo pipefail
cd "$(dirname "$0")/.."
scripts/build.sh "$@"
meson test -C "${BUILD_DIR:-build}" --verbose
