#!/usr/bin/env bash
# Usage: communities.sh FOLDER [RUN OPTIONS, such as --device cuda]
# Takes counts to Leiden clusters and a UMAP, then tries another resolution on the stored graph.
# Needs cudaverse on PATH.
# shellcheck disable=SC1010 # "then" is an argument here
set -euo pipefail
examples=$(realpath "$(dirname "$0")")
mkdir -p "${1:?name a folder for the files}"
cd "$1"
shift

echo "Planting 5 groups in 1,000 cells, in $PWD"
awk -v cells=1000 -v genes=400 -v groups=5 -v truth=groups.txt -f "$examples/plant_groups.awk" \
    >counts.mtx

# In scanpy: sc.pl.umap(sc.read_h5ad("cells.h5ad"), color="leiden")
cudaverse normalize counts.mtx --scale-factor 1e4 --log1p \
    then pca --components 10 \
    then knn \
    then graph \
    then leiden \
    then umap \
    -o cells.h5 -o cells.h5ad "$@"

# The result carries its search and its graph, so neither is made again.
cudaverse leiden cells.h5 --resolution 0.3 --name coarse -o labels.tsv "$@"

echo
paste groups.txt <(tail -n +2 labels.tsv) | awk -v groups=5 -f "$examples/compare_labels.awk"
