#!/usr/bin/env bash
# Usage: sbatch nodes.sbatch COUNTS NAME [CLUSTERS]
# Clusters one large matrix on two nodes with four GPUs each, and writes NAME.h5. COUNTS must be on
# a file system that every node sees. Add your site's --partition and --account, and load its
# Open MPI first. See docs/cluster.md.
#SBATCH --job-name=cudaverse
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=4
#SBATCH --gres=gpu:4
#SBATCH --cpus-per-task=8
#SBATCH --mem=256G
#SBATCH --time=00:30:00
set -euo pipefail
counts=${1:?name the counts, such as an .h5ad file}
name=${2:?name the output}

# Each task sees its node's four GPUs, and takes one by its place on the node.
# With --kill-on-bad-exit, a rank that the system kills does not leave the others waiting.
# shellcheck disable=SC1010 # "then" is an argument here
exec srun --mpi=pmix --kill-on-bad-exit --cpus-per-task="$SLURM_CPUS_PER_TASK" \
    cudaverse filter "$counts" --min-features 50 --min-observations 3 \
    then normalize --scale-factor 1e4 --log1p \
    then hvg --features "${GENES:-2000}" \
    then pca --components 30 \
    then knn -k 15 \
    then kmeans --centers "${3:-12}" \
    --mpi --device "${DEVICE:-cuda}" -o "$name.h5"
