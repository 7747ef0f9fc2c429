"""Float64 references for graphs, communities and embeddings."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np
import scipy.sparse
import torch
from torch import Tensor

from checks import check_knn, require, require_close, search_directly
from matrices import CSR_PARTS, block_rows, load

NEIGHBOURS = 15
TRUST_SAMPLE = 5000
TRUST_MARGIN = 2 / 3  # of the first two columns' shortfall from 1, the most that a layout may keep
EIGEN_TOLERANCE = 1e-6


@dataclass
class Edges:
    """The union of the kNN lists: each edge in both directions, in CSR order."""

    vertices: int
    tails: Tensor
    heads: Tensor
    lengths: Tensor

    @staticmethod
    def from_search(result: Path, matrix: Tensor) -> "Edges":
        check_knn(result, search_directly(matrix, NEIGHBOURS, samples=100))
        index, distance = (
            load(result, str(matrix.device), f"knn/{name}") for name in ("index", "distance")
        )
        rows = len(index)
        own, other = torch.arange(rows).repeat_interleave(NEIGHBOURS), index.flatten().long() - 1
        keys, places = torch.cat([own * rows + other, other * rows + own]).unique(
            return_inverse=True
        )
        lengths = distance.new_zeros(len(keys))
        lengths[places] = distance.flatten().repeat(2)
        return Edges(rows, keys // rows, keys % rows, lengths)

    def degrees(self) -> Tensor:
        return self.tails.bincount(minlength=self.vertices)

    def pieces(self, kept: Tensor | slice = slice(None)) -> Tensor:
        """Each vertex's connected component, numbered from 0, over the kept edges."""
        tails, heads = self.tails[kept], self.heads[kept]
        lowest = torch.arange(self.vertices)
        while True:
            lower = lowest.scatter_reduce(0, tails, lowest[heads], "amin")
            lower = lower[lower]
            if torch.equal(lower, lowest):
                return lowest.unique(return_inverse=True)[1]
            lowest = lower


def check_graph(result: Path, edges: Edges) -> str:
    offsets, heads, weights, count = (
        load(result, str(edges.tails.device), f"graph/{name}")
        for name in ("indptr", "indices", "data", "edges")
    )
    require(
        torch.equal(offsets.diff(), edges.degrees()) and torch.equal(heads.long(), edges.heads),
        "the graph is not the union of the kNN lists",
    )
    require(bool((weights == 1).all()), "a binary weight is not 1")
    require(2 * int(count) == len(heads), f"{int(count)} edges are reported")
    return f"{int(count):,} edges"


def check_connectivities(h5ad: Path, index: np.ndarray) -> None:
    """`index` is the checked `knn/index` of a result file."""
    with h5py.File(h5ad) as file:
        neighbours = file["obsp/distances/indices"][()]
        parts = tuple(file["obsp/connectivities"][part][()] for part in CSR_PARTS)
    require(np.array_equal(neighbours, index.ravel() - 1), "obsp/distances has other neighbours")
    graph = scipy.sparse.csr_array(parts, shape=(len(index), len(index)))
    require((graph != graph.T).nnz == 0, "the connectivities are not symmetric")
    nearest = graph[np.arange(len(index)), index[:, 0] - 1]
    require(np.allclose(nearest, 1), "a nearest neighbour's connectivity is not 1")


def check_communities(result: Path, stage: str, edges: Edges) -> str:
    labels, reported = (
        load(result, str(edges.tails.device), f"{stage}/{name}")
        for name in ("membership", "modularity")
    )
    labels = labels.long() - 1
    sizes = labels.bincount()
    require(sizes[-1] > 0 and (sizes.diff() <= 0).all(), "the labels do not go by falling size")
    inside = labels[edges.tails] == labels[edges.heads]
    shares = labels.bincount(edges.degrees().double()) / len(edges.tails)
    modularity = inside.double().mean() - shares.square().sum()
    require_close("modularity", reported.reshape(()), modularity, 1e-10)
    if stage == "leiden":
        pieces = int(edges.pieces(inside).max()) + 1
        require(pieces == len(sizes), f"{len(sizes)} communities are in {pieces} pieces")
    return f"{len(sizes)} communities, modularity {float(modularity):.4f}"


def order_by_distance(points: Tensor) -> Tensor:
    points = points.double()
    return torch.cdist(points, points).fill_diagonal_(torch.inf).argsort(dim=1)


def trustworthiness(ranks: Tensor, layout: Tensor) -> float:
    """Venna and Kaski's, from each row's ranks of the others in the input, counted from 1."""
    rows, k = len(layout), NEIGHBOURS
    excess = (ranks.gather(1, order_by_distance(layout)[:, :k]) - k).clamp(min=0)
    return 1 - 2 * float(excess.sum()) / (rows * k * (2 * rows - 3 * k - 1))


def check_layout(result: Path, stage: str, matrix: Tensor) -> str:
    layout = load(result, str(matrix.device), f"{stage}/coordinates")
    require(layout.shape == (len(matrix), 2), f"the coordinates have shape {layout.shape}")
    require(bool(layout.isfinite().all()), "a coordinate is not finite")
    sample = torch.randperm(len(matrix))[:TRUST_SAMPLE]
    ranks = order_by_distance(matrix[sample]).argsort(dim=1) + 1
    found, plain = (trustworthiness(ranks, points[sample, :2]) for points in (layout, matrix))
    words = f"trustworthiness {found:.4f}, of the first two columns {plain:.4f}"
    require(1 - found <= TRUST_MARGIN * (1 - plain), words)
    return words


@dataclass
class Kernel:
    """A diffusion map's Gaussian weights, as their product with columns of values."""

    multiply: Callable[[Tensor], Tensor]
    pieces: Tensor


def require_median(below: int, count: int) -> None:
    share = below / count
    require(abs(share - 0.5) < 1e-3, f"sigma is above {share:.1%} of the distances, not half")


def neighbour_kernel(edges: Edges, listed: Tensor, sigma: float) -> Kernel:
    """`listed` are the distances in the kNN lists, of which only those above 0 set sigma."""
    positive = listed[listed > 0]
    require_median(int((positive < sigma).sum()), len(positive))
    weights = (-0.5 * (edges.lengths / sigma).square()).exp()[:, None]
    return Kernel(
        lambda values: torch.zeros_like(values).index_add_(
            0, edges.tails, weights * values[edges.heads]
        ),
        edges.pieces(),
    )


def full_kernel(matrix: Tensor, sigma: float) -> Kernel:
    points, rows = matrix.double(), len(matrix)

    def distances() -> Iterator[Tensor]:
        for first in range(0, rows, block_rows(rows)):
            block = torch.cdist(points[first : first + block_rows(rows)], points)
            block.diagonal(first).fill_(torch.inf)
            yield block

    require_median(sum(int((block < sigma).sum()) for block in distances()), rows * (rows - 1))
    return Kernel(
        lambda values: torch.cat(
            [block.square_().mul_(-0.5 / sigma**2).exp_() @ values for block in distances()]
        ),
        torch.zeros(rows, dtype=torch.int64),
    )


def check_diffusion(result: Path, kernel: Kernel, matrix: Tensor) -> str:
    coordinates, values, reported = (
        load(result, str(matrix.device), f"diffmap/{name}")
        for name in ("coordinates", "eigenvalues", "connected_components")
    )
    pieces = int(kernel.pieces.max()) + 1
    require(int(reported) == pieces, f"{int(reported)} connected components, not {pieces}")
    degrees = kernel.multiply(torch.ones_like(coordinates[:, :1]))
    roots = degrees.sqrt()

    def without_trivial(columns: Tensor) -> Tensor:
        """Unit trivial vectors are the roots of the degrees, within each piece."""
        terms = torch.cat([degrees, roots * columns], 1)
        sums = terms.new_zeros(pieces, terms.shape[1]).index_add_(0, kernel.pieces, terms)
        return columns - roots * (sums[:, 1:] / sums[:, :1])[kernel.pieces]

    vectors = coordinates * roots / values
    require_close("orthonormality", vectors.T @ vectors, torch.eye(len(values)), EIGEN_TOLERANCE)
    trivial = float((vectors - without_trivial(vectors)).norm())
    require(trivial <= EIGEN_TOLERANCE, f"a trivial vector remains, to {trivial:.1e}")
    trial = without_trivial(roots * matrix[:, :1])
    images = kernel.multiply(torch.cat([vectors, trial], 1) / roots) / roots
    residual = float((images[:, :-1] - vectors * values).norm(dim=0).max())
    require(residual <= EIGEN_TOLERANCE, f"eigen-residual {residual:.1e}")
    # Any pair has a small residual; no Rayleigh quotient can pass the leading one's value.
    quotient = float((trial * images[:, -1:]).sum() / trial.square().sum())
    require(quotient <= values[0] + EIGEN_TOLERANCE, f"an eigenvalue over {quotient} was missed")
    return f"eigen-residual {residual:.0e}, leading eigenvalue {float(values[0]):.6f}"
