#!/usr/bin/env bash
# Usage: planted_groups.sh FOLDER [RUN OPTIONS, such as --device cuda]
# Makes counts with five planted groups, clusters them, and compares the clusters with the groups.
# Needs cudaverse and h5dump on PATH.
set -euo pipefail
examples=$(realpath "$(dirname "$0")")
mkdir -p "${1:?name a folder for the files}"
cd "$1"
shift

echo
echo "Planting 5 groups in 2,000 cells x 400 genes, in $PWD"
awk -v cells=2000 -v genes=400 -v groups=5 -v truth=groups.txt -f "$examples/plant_groups.awk" \
    >counts.mtx

# shellcheck disable=SC1010 # "then" is an argument here
cudaverse normalize counts.mtx --scale-factor 1e4 --log1p \
    then pca --components 10 \
    then knn -k 15 \
    then kmeans --centers 5 --restarts 10 \
    -o result.h5 "$@"

echo
cudaverse provenance result.h5

echo
h5dump --dataset=/kmeans/cluster --noindex --output=clusters.txt result.h5 >/dev/null
grep -o '[0-9][0-9]*' clusters.txt | paste groups.txt - |
    awk -v groups=5 -f "$examples/compare_labels.awk"
