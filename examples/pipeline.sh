#!/usr/bin/env bash
# Usage: pipeline.sh [RUN OPTIONS, such as --device cuda]
# Pipes counts through cudaverse, with no file between the steps, and prints the clusters' sizes.
# Needs cudaverse on PATH.
set -euo pipefail

# shellcheck disable=SC1010 # "then" is an argument here
awk -v cells=1000 -v genes=400 -v groups=5 -v truth=/dev/null -f "$(dirname "$0")/plant_groups.awk" |
    cudaverse normalize - --scale-factor 1e4 --log1p then pca --components 10 -o - "$@" |
    cudaverse kmeans - --centers 5 --restarts 10 -o - "$@" |
    tail -n +2 | sort -n | uniq -c | awk '{ print "cluster " $2 ": " $1 " cells" }'
