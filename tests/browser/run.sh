#!/usr/bin/env bash
# Usage: run.sh CUDAVERSE [PYTEST OPTIONS]
# Lints the report's script, and uses its pages in headless Chromium. It installs what it needs from
# Debian. SCREENSHOTS names a folder in which to keep a picture and a print of each page.
set -euo pipefail
CUDAVERSE=$(realpath "${1:?name the cudaverse executable}")
export CUDAVERSE
shift
cd "$(dirname "$0")/../.."

scripts/install-packages.sh chromium chromium-driver eslint poppler-utils python3-h5py \
    python3-numpy python3-pytest python3-selenium
# A Node.js from elsewhere does not look among Debian's modules. The default format needs packages
# that eslint only recommends.
NODE_PATH=/usr/share/nodejs /usr/bin/eslint --format unix src/report/script
/usr/bin/python3 -B -m pytest -p no:cacheprovider tests/browser "$@"
