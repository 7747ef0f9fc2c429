"""The same work in PyTorch, as a competent user would write it.

As a program, it runs the atlas job from file to file: peers.py INPUT OUTPUT DEVICE.
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import h5py
import torch
from torch import Tensor

from matrices import dense_blocks, load

Answer = TypeVar("Answer")


def timed(work: Callable[[], Answer]) -> tuple[float, Answer]:
    def now() -> float:
        if torch.cuda.is_initialized():
            torch.cuda.synchronize()
        return time.perf_counter()

    start = now()
    answer = work()
    return now() - start, answer


def batch_rows(matrix: Tensor, targets: int) -> int:
    """A gibibyte of float32 distances keeps a GPU busy; the CPU prefers less."""
    return max(1, (1 << (28 if matrix.is_cuda else 24)) // targets)


def knn(matrix: Tensor, k: int) -> tuple[Tensor, Tensor]:
    norms = matrix.square().sum(1)
    step = batch_rows(matrix, len(matrix))
    found = []
    for first in range(0, len(matrix), step):
        scores = torch.addmm(norms, matrix[first : first + step], matrix.T, alpha=-2)
        scores.diagonal(first).fill_(torch.inf)
        found.append(scores.topk(k, largest=False))
    squares = torch.cat([part.values for part in found]) + norms[:, None]
    return torch.cat([part.indices for part in found]), squares.clamp(min=0).sqrt()


def assign(matrix: Tensor, centers: Tensor) -> Tensor:
    norms = centers.square().sum(1)
    blocks = matrix.split(batch_rows(matrix, len(centers)))
    return torch.cat([torch.addmm(norms, block, centers.T, alpha=-2).argmin(1) for block in blocks])


def move_centers(matrix: Tensor, labels: Tensor, centers: Tensor) -> Tensor:
    sums = torch.zeros_like(centers).index_add_(0, labels, matrix)
    sizes = torch.bincount(labels, minlength=len(centers))[:, None]
    return torch.where(sizes > 0, sums / sizes, centers)


def kmeans(matrix: Tensor, centers: Tensor, iterations: int) -> tuple[Tensor, Tensor]:
    for _ in range(iterations):
        centers = move_centers(matrix, assign(matrix, centers), centers)
    return assign(matrix, centers), centers


def normalize(block: Tensor, scale_factor: float) -> Tensor:
    return (block * (scale_factor / block.sum(1, keepdim=True))).log1p_()


def normalize_atlas(counts: Tensor) -> Tensor:
    return torch.cat([normalize(block, 1e4) for block in dense_blocks(counts, torch.float32)])


def pca(matrix: Tensor, components: int) -> tuple[Tensor, Tensor]:
    centered = matrix - matrix.mean(0)
    rotation = torch.linalg.eigh(centered.T @ centered).eigenvectors[:, -components:].flip(1)
    return centered @ rotation, rotation


def atlas_job(source: Path, output: Path, device: str) -> None:
    with h5py.File(source) as file:
        names = file["obs/_index"][()]
    scores, rotation = pca(normalize_atlas(load(source, device)), 50)
    index, distance = knn(scores, 15)
    cluster, centers = kmeans(scores, scores[torch.randperm(len(scores))[:30]], 50)
    results = {"pca/x": scores, "pca/rotation": rotation, "kmeans/centers": centers}
    results |= {"knn/index": index.int(), "knn/distance": distance, "kmeans/cluster": cluster.int()}
    with h5py.File(output, "w") as file:
        file["observations"] = names.astype("S")
        for name, array in results.items():
            file[name] = array.cpu().numpy()


if __name__ == "__main__":
    atlas_job(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3])
