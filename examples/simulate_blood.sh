#!/usr/bin/env bash
# Usage: simulate_blood.sh FOLDER
# Writes the simulated data of docs/tutorial.md: Cell Ranger folders of blood cells from three donors,
# each with and without interferon, and truth.tsv, which says what each cell really is.
set -euo pipefail
examples=$(realpath "$(dirname "$0")")
mkdir -p "${1:?name a folder for the files}"
cd "$1"

conditions=(ctrl stim)
printf 'cell\ttruth\n' >truth.tsv
for donor in 1 2 3; do
    for stimulated in 0 1; do
        sample=${conditions[stimulated]}$donor
        folder=$sample/outs/filtered_feature_bc_matrix
        mkdir -p "$folder"
        awk -v cells=500 -v donor=$donor -v stimulated=$stimulated -v sample="$sample" \
            -v folder="$folder" -v truth=truth.tsv -f "$examples/simulate_blood.awk" \
            >"$folder/matrix.mtx"
        gzip --force --no-name --fast "$folder"/{matrix.mtx,barcodes.tsv,features.tsv}
    done
done
echo "Simulated 6 samples of 500 cells x 2,500 genes in $PWD"
