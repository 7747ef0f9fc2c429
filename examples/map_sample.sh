#!/usr/bin/env bash
# Usage: map_sample.sh FOLDER [RUN OPTIONS, such as --device cuda]
# Builds an atlas, maps a new sample onto it, and labels each new cell by its neighbours' clusters.
# Needs cudaverse on PATH.
# shellcheck disable=SC1010 # "then" is an argument here
set -euo pipefail
examples=$(realpath "$(dirname "$0")")
mkdir -p "${1:?name a folder for the files}"
cd "$1"
shift

echo "Planting 5 groups in 2,000 atlas cells and 500 new ones, in $PWD"
awk -v cells=2500 -v genes=400 -v groups=5 -v truth=groups.txt -f "$examples/plant_groups.awk" \
    >counts.mtx
cudaverse subset counts.mtx --rows 1-2000 -o atlas_counts.mtx.gz --quiet "$@"
cudaverse subset counts.mtx --rows 2001-2500 -o sample_counts.mtx.gz --quiet "$@"

cudaverse filter atlas_counts.mtx.gz --min-observations 3 \
    then normalize --scale-factor 1e4 --log1p \
    then hvg --features 200 \
    then pca --components 10 \
    then kmeans --centers 5 --restarts 10 \
    -o atlas.h5 "$@"

# The sample goes through the atlas's genes, normalisation and loadings; nothing is fitted again.
cudaverse predict sample_counts.mtx.gz --model atlas.h5 \
    then knn -k 15 --reference atlas.h5 --transfer kmeans \
    --table knn/label -o labels.tsv -o sample.h5ad "$@"

echo
paste <(tail -n 500 groups.txt) <(tail -n +2 labels.tsv | cut -f 2) |
    awk -v groups=5 -f "$examples/compare_labels.awk"
