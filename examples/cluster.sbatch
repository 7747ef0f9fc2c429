#!/usr/bin/env bash
# Usage: sbatch cluster.sbatch COUNTS NAME [CLUSTERS]
# Clusters one sample on a GPU node, and writes NAME.h5 and NAME.h5ad. Add your site's --partition
# and --account. A job that is cancelled or runs out of time leaves earlier outputs whole.
#SBATCH --job-name=cudaverse
#SBATCH --gres=gpu:1
#SBATCH --cpus-per-task=16
#SBATCH --mem=32G
#SBATCH --time=00:15:00
set -euo pipefail
counts=${1:?name the counts, such as a 10x folder or an .h5ad file}
name=${2:?name the outputs}

# With --device cuda, a node without a working GPU gives exit 3 instead of a slow run.
# Threads follow the cores that Slurm granted. With exec, Slurm's signals reach cudaverse itself.
# shellcheck disable=SC1010 # "then" is an argument here
exec cudaverse filter "$counts" --min-features 50 --min-observations 3 \
    then normalize --scale-factor 1e4 --log1p \
    then hvg --features "${GENES:-2000}" \
    then pca --components 30 \
    then knn -k 15 \
    then kmeans --centers "${3:-12}" --restarts 10 \
    --device "${DEVICE:-cuda}" -o "$name.h5" -o "$name.h5ad"
