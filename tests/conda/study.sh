#!/usr/bin/env bash
# Usage: study.sh FOLDER [RUN OPTIONS]
# Runs the example study with the cudaverse on PATH, and fails unless it finds the planted groups.
set -euo pipefail
"$(dirname "$0")/../../examples/study.sh" "$@" |
    awk '/^Adjusted Rand index/ { print; last = $4 } END { exit last < 0.95 }'
