"""Float64 references. A time is accepted only after its answer has passed here."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import h5py
import torch
from torch import Tensor

import peers
from matrices import block_rows, dense_blocks, load

TOLERANCE = 1e-8
LARGEST_EIGENPROBLEM = 4096


class CaseFailure(Exception):
    """A wrong answer, or a program that gave none."""


def require(condition: object, complaint: str) -> None:
    if not condition:
        raise CaseFailure(complaint)


def require_close(what: str, found: Tensor, wanted: Tensor, tolerance: float = TOLERANCE) -> float:
    """The largest error over max(1, largest reference magnitude). NaN fails."""
    require(found.shape == wanted.shape, f"{what}: shape {found.shape}, not {wanted.shape}")
    error = float((found - wanted).abs().max() / wanted.abs().max().clamp(min=1))
    require(error <= tolerance, f"{what}: error {error:.1e}, over {tolerance:.0e}")
    return error


@dataclass
class Neighbours:
    rows: Tensor
    index: Tensor
    distance: Tensor

    def wrong_share(self, index: Tensor) -> str:
        """Of the sampled rows, those whose neighbour set differs in another search's answer."""
        differs = (index[self.rows].sort().values != self.index.sort().values).any(1)
        return f"{float(differs.double().mean()):.1%} of rows wrong"


def search_directly(
    matrix: Tensor,
    k: int,
    cosine: bool = False,
    samples: int = 500,
    reference: Tensor | None = None,
) -> Neighbours:
    def columns_of(points: Tensor) -> Tensor:
        points = points.double()
        return (points / points.norm(dim=1, keepdim=True) if cosine else points).T.contiguous()

    by_column = columns_of(matrix)
    targets = by_column if reference is None else columns_of(reference)
    rows = torch.randperm(len(matrix))[:samples].sort().values
    indices, sums = [], []
    for queries in rows.split(block_rows(targets.shape[1])):
        squares = targets.new_zeros(len(queries), targets.shape[1])
        for own, column in zip(by_column[:, queries], targets, strict=True):
            difference = own[:, None] - column
            squares.addcmul_(difference, difference)
        if reference is None:
            squares[torch.arange(len(queries)), queries] = torch.inf
        ranked = squares.sort(stable=True)
        indices.append(ranked.indices[:, :k].clone())
        sums.append(ranked.values[:, :k].clone())
    nearest = torch.cat(sums)
    return Neighbours(rows, torch.cat(indices), nearest / 2 if cosine else nearest.sqrt())


def check_knn(result: Path, wanted: Neighbours) -> None:
    with h5py.File(result) as file:
        everything = len(wanted.rows) == len(file["knn/index"])
        rows = () if everything else wanted.rows.cpu().numpy()
        index, distance = (
            torch.as_tensor(file["knn"][name][rows]) for name in ("index", "distance")
        )
    wrong = int((index - 1 != wanted.index).any(1).sum())
    require(wrong == 0, f"kNN: {wrong} of {len(index)} sampled rows differ from a direct search")
    require_close("kNN distances", distance, wanted.distance)


def check_kmeans(result: Path, matrix: Tensor, start: Tensor | None = None) -> int:
    """Repeats the iteration if its start is known. Returns the number of updates made."""
    points = matrix.double()
    labels, centers, iterations, converged = (
        load(result, str(matrix.device), f"kmeans/{name}")
        for name in ("cluster", "centers", "iter", "converged")
    )
    wrong = int((labels - 1 != peers.assign(points, centers)).sum())
    require(wrong == 0, f"k-means: {wrong} rows are not with their nearest centre")
    if start is not None:
        require_close("centres", centers, peers.kmeans(points, start.double(), int(iterations))[1])
    elif converged:
        means = peers.move_centers(points, labels.long() - 1, centers)
        require_close("centres", centers, means, 1e-5)
    return int(iterations)


class PcaReference:
    """Gives the leading subspace where a side of the matrix is short enough, else residuals."""

    def __init__(self, matrix: Tensor, components: int, scale_factor: float | None = None) -> None:
        self.matrix, self.scale_factor = matrix, scale_factor
        rows, columns = matrix.shape
        self.mean = torch.zeros(columns, dtype=torch.float64)
        self.mean = torch.stack([block.sum(0) for block in self.blocks()]).sum(0) / rows
        self.rotation: Tensor | None = None
        if columns <= LARGEST_EIGENPROBLEM:
            gram = self.mean.new_zeros(columns, columns)
            for block in self.blocks():
                gram.addmm_(block.T, block)
            self.rotation = torch.linalg.eigh(gram).eigenvectors[:, -components:]
        elif rows <= LARGEST_EIGENPROBLEM:
            whole = torch.cat(list(self.blocks()))
            left = torch.linalg.eigh(whole @ whole.T).eigenvectors[:, -components:]
            self.rotation = torch.nn.functional.normalize(whole.T @ left, dim=0)

    def blocks(self) -> Iterator[Tensor]:
        for block in dense_blocks(self.matrix):
            if self.scale_factor:
                block = peers.normalize(block, self.scale_factor)
            yield block - self.mean

    def projector_error(self, rotation: Tensor, tolerance: float) -> float:
        assert self.rotation is not None
        rotation = rotation.double()
        step = block_rows(len(rotation))
        return max(
            require_close("projector", found @ rotation.T, wanted @ self.rotation.T, tolerance)
            for found, wanted in zip(rotation.split(step), self.rotation.split(step), strict=True)
        )

    def check(self, result: Path, tolerance: float = TOLERANCE) -> str:
        """Returns the measured errors, in words."""
        scores, rotation, sdev = (
            load(result, str(self.mean.device), f"pca/{name}") for name in ("x", "rotation", "sdev")
        )
        image, projected = torch.zeros_like(rotation), []
        for block in self.blocks():
            projected.append(block @ rotation)
            image.addmm_(block.T, projected[-1])
        wanted = torch.cat(projected)
        require_close("scores", scores, wanted, tolerance)
        require_close("sdev", sdev, wanted.std(0), tolerance)
        require_close("orthonormality", rotation.T @ rotation, torch.eye(len(sdev)), tolerance)
        values = sdev.square() * (len(scores) - 1)
        residual = float((image - rotation * values).norm(dim=0).max() / values[0])
        require(residual <= tolerance, f"PCA: relative residual {residual:.1e}")
        if self.rotation is None:
            return f"residual {residual:.0e}"
        return f"projector error {self.projector_error(rotation, tolerance):.0e}"
