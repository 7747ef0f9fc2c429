#!/usr/bin/env bash
# Usage: study.sh FOLDER [RUN OPTIONS, such as --device cuda]
# Makes three samples with five planted groups and a planted batch effect, runs a whole study on
# them, and compares its clusters with the groups. Needs cudaverse on PATH.
set -euo pipefail
examples=$(realpath "$(dirname "$0")")
mkdir -p "${1:?name a folder for the files}"
cd "$1"
shift

echo
echo "Planting 5 groups in 3 samples of 600 cells x 400 genes, in $PWD"
echo 'path,sample' >samples.csv
printf 'cell\tgroup\n' >groups.tsv
for sample in 1 2 3; do
    awk -v cells=600 -v genes=400 -v groups=5 -v sample=$sample -v truth=groups.txt \
        -f "$examples/plant_groups.awk" |
        awk '1; NR == 1 { for (cell = 1; cell <= 600; cell++) print "%row " cell }' >day$sample.mtx
    echo "day$sample.mtx,day$sample" >>samples.csv
    awk -v name=day$sample '{ print name "_" NR "\t" $1 }' groups.txt >>groups.tsv
done
rm groups.txt

# Joins the planted groups to a result's cells, and compares them with its clusters.
compare() {
    cudaverse annotate "$@" --rows groups.tsv --table obs -o - --quiet | tr -d '"' |
        awk -F '\t' 'NR == 1 { for (i = 1; i <= NF; i++) at[$i] = i; next }
                     { print $at["group"], $at["leiden"] }' |
        awk -v groups=5 -f "$examples/compare_labels.awk"
}

echo
echo "Without batch correction, each group falls apart by sample:"
cudaverse study samples.csv --features 200 --components 15 --skip harmony --skip umap \
    -o uncorrected.h5 --quiet "$@"
compare uncorrected.h5 "$@"

echo
echo "The whole study:"
cudaverse study samples.csv --features 200 --components 15 --top 3 \
    -o study.h5 -o study.h5ad -o markers.tsv -o study.html "$@"
echo
compare study.h5 "$@"

echo
echo "The best markers of each cluster. Gene N was planted as a marker of group N modulo 15:"
cut -f 1-3 markers.tsv
echo
echo "Open $PWD/study.html for the plots."
