#!/usr/bin/env bash
# Usage: remake.sh EXECUTABLE_OF_0.1.0
# Makes the result files in this folder from counts/ and sample.csv. Those are synthetic: their
# cells take turns among three groups, and the last cell and gene of counts/ are nearly empty.
# A result records its folder, command and host, so all three are made neutral.
# shellcheck disable=SC1010 # "then" is an argument here
set -euo pipefail

executable=$(realpath "${1:?name the executable of release 0.1.0}")
here=$(cd "$(dirname "$0")" && pwd)
work=/tmp/cudaverse-0.1.0

if [[ $("$executable" --version) != 'cudaverse 0.1.0' ]]; then
    echo "$executable is not release 0.1.0" >&2
    exit 1
fi

cudaverse() {
    PATH=$work:$PATH unshare --map-root-user --uts \
        sh -c 'hostname example && exec cudaverse "$@" --device cpu --threads 1' sh "$@"
}

mkdir "$work"
trap 'rm -r "$work"' EXIT
cd "$work"
ln -s "$executable" cudaverse
cp -r "$here/counts" "$here/sample.csv" .

cudaverse filter counts --min-features 3 --min-observations 2 --max-share MT-=0.5 \
    then subset --columns 2-13 then normalize --scale-factor 100 --log1p --index-base 0 -o clean.h5
# With 9 genes, none is near the cut-off, where another machine's rounding could tip the choice.
cudaverse hvg clean.h5 --features 9 then pca --components 3 --keep-matrix then knn -k 5 \
    then kmeans --centers 3 then graph --weighting gaussian then leiden then louvain \
    then umap --neighbors 6 --epochs 20 then tsne --perplexity 3 --iterations 50 then diffmap \
    then svd -o atlas.h5
cudaverse predict sample.csv --model atlas.h5 --index-base 0 -o mapped.h5
cudaverse subset sample.csv --rows 5,1-3 then arith --add 1 then transpose \
    then matmul --crossprod then distance then reduce --margin rows then convert -o algebra.h5
cudaverse normalize sample.csv --log1p then pca -o sample.h5ad

cp clean.h5 clean.h5.provenance.json atlas.h5 mapped.h5 algebra.h5 sample.h5ad "$here"
