"""Float64 checks that take seconds on a hundred million rows, by sampling them."""

import math
from pathlib import Path

import h5py
import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize, pad

import peers
from checks import Neighbours, check_knn, require, require_close
from many_rows import COPY_RADIUS, planted_copies
from matrices import block_rows, load, sample_rows

SAMPLES, KMEANS_SAMPLES = 2000, 20_000
MOST_LISTS = 10_000_000  # rows whose distances are all computed again
MOST_PAIRS = 50_000_000  # more than this lie within the limits only if those are nonsense
DISTANCE_TOLERANCE = 1e-12
SCREEN_SLACK = 1e-9  # relative; far above the rounding of a float64 product
RECALL_SLACK = 0.003  # for the error of cudaverse's own sample, whose size is not known here
LEAST_CLOSER = 0.8  # a random layout has 0.5


def stored(result: Path, name: str) -> Tensor:
    return load(result, str(torch.get_default_device()), name)


def stored_rows(result: Path, name: str, rows: Tensor) -> Tensor:
    with h5py.File(result) as file:
        dataset = file[name]
        return torch.as_tensor(np.stack([dataset[row] for row in rows.tolist()]))


def sample(count: int, samples: int = SAMPLES) -> Tensor:
    return sample_rows(count, samples).unique()


def widen(points: Tensor, metric: str) -> Tensor:
    return normalize(points.double(), dim=-1) if metric == "cosine" else points.double()


def distances(own: Tensor, other: Tensor, metric: str) -> Tensor:
    """Between the rows that stand in the same place."""
    own, other = widen(own, metric), widen(other, metric)
    if metric == "dot":
        return -(own * other).sum(-1)
    length = (own - other).norm(dim=-1)
    return length.square() / 2 if metric == "cosine" else length


def pairs_within(
    matrix: Tensor, rows: Tensor, limits: Tensor, metric: str
) -> tuple[Tensor, Tensor, Tensor]:
    """Every other row within each of `rows`' limit, and any that rounding leaves in doubt.

    Returns the places in `rows`, the other rows (ascending for each place) and the distances.
    """
    queries = widen(matrix[rows], metric)
    squares = queries.square().sum(1)
    if metric == "euclidean":
        # |q - x|² - |q|² is the product of (-2q, 1) and (x, |x|²).
        queries, bounds = pad(-2 * queries, (0, 1), value=1), limits.square() - squares
    else:
        queries, bounds = -queries, limits - 1 if metric == "cosine" else limits
    bounds = (bounds + SCREEN_SLACK * (1 + squares))[:, None]
    step, found, count = peers.batch_rows(matrix, max(queries.shape)), [], 0
    for first in range(0, len(matrix), step):
        block = widen(matrix[first : first + step], metric)
        if metric == "euclidean":
            block = torch.cat([block, block.square().sum(1, keepdim=True)], 1)
        found.append((queries @ block.T <= bounds).nonzero())
        found[-1][:, 1] += first
        count += len(found[-1])
        require(count <= MOST_PAIRS, f"over {MOST_PAIRS:,} rows are nearer than those reported")
    pairs = torch.cat(found)
    pairs = pairs[rows[pairs[:, 0]] != pairs[:, 1]]
    lengths = [
        distances(matrix[rows[part[:, 0]]], matrix[part[:, 1]], metric)
        for part in pairs.split(block_rows(matrix.shape[1]))
    ]
    return pairs[:, 0], pairs[:, 1], torch.cat(lengths)


def check_lists(matrix: Tensor, rows: Tensor, index: Tensor, distance: Tensor, metric: str) -> None:
    """Each list has distinct other rows, nearest first, with their true distances."""
    where = f"in rows {int(rows[0]):,} to {int(rows[-1]):,}"
    require(((index >= 0) & (index < len(matrix))).all(), f"a neighbour is out of range {where}")
    with_own = torch.cat([index, rows[:, None]], 1).sort().values
    require(with_own.diff().all(), f"a neighbour is repeated, or is the row itself, {where}")
    require((distance.diff() >= 0).all(), f"the neighbours are not nearest first {where}")
    wanted = distances(matrix[rows, None], matrix[index], metric)
    require_close(f"distances {where}", distance, wanted, DISTANCE_TOLERANCE)


def check_distances(result: Path, matrix: Tensor, metric: str) -> str:
    """Of every row or, past MOST_LISTS, of evenly spaced blocks that include the last."""
    with h5py.File(result) as file:
        index, distance = file["knn/index"], file["knn/distance"]
        require(len(index) == len(matrix), f"{len(index):,} rows have neighbours")
        step, checked = block_rows(index.shape[1] * matrix.shape[1]), 0
        for first in range(0, len(matrix), step)[:: -math.ceil(len(matrix) / MOST_LISTS)]:
            rows = torch.arange(first, min(first + step, len(matrix)))
            listed, lengths = (
                torch.as_tensor(part[first : first + step]) for part in (index, distance)
            )
            check_lists(matrix, rows, listed.long() - 1, lengths, metric)
            checked += len(rows)
    return f"the distances of {checked:,} rows are exact"


def true_neighbours(result: Path, matrix: Tensor, metric: str) -> Neighbours:
    """Of sampled rows. Any k other rows bound the nearest k, so the result's narrow the search."""
    rows = sample(len(matrix))
    index, distance = (stored_rows(result, f"knn/{name}", rows) for name in ("index", "distance"))
    check_lists(matrix, rows, index.long() - 1, distance, metric)
    places, others, lengths = pairs_within(matrix, rows, distance[:, -1], metric)
    order = lengths.argsort(stable=True)
    order = order[places[order].argsort(stable=True)]
    counts = places.bincount(minlength=len(rows))
    nearest = order[(counts.cumsum(0) - counts)[:, None] + torch.arange(index.shape[1])]
    return Neighbours(rows, others[nearest], lengths[nearest])


def recalls(wanted: Neighbours, index: Tensor) -> Tensor:
    """For each sampled row, the share of its true neighbours that its line of `index` has."""
    return (wanted.index[:, :, None] == index[:, None, :]).any(2).double().mean(1)


def check_search(result: Path, wanted: Neighbours, asked: float) -> str:
    """A search that reports no recall must be exact, whatever was asked."""
    with h5py.File(result) as file:
        reported = file["knn/recall"][()].item() if "knn/recall" in file else None
    if reported is None:
        check_knn(result, wanted)
        return f"{len(wanted.rows):,} rows equal a direct search"
    require(asked < 1, "an exact search wrote a recall")
    shares = recalls(wanted, stored_rows(result, "knn/index", wanted.rows) - 1)
    recall, error = float(shares.mean()), float(shares.std()) / len(shares) ** 0.5
    words = f"recall {recall:.4f} ± {error:.4f} in {len(shares):,} rows, reported as {reported:.4f}"
    require(recall + 3 * error >= asked, f"{words}, is under {asked}")
    require(abs(recall - reported) <= 3 * error + RECALL_SLACK, f"{words}: they disagree")
    return words


def worst_tenth(outcomes: Tensor) -> float:
    """The lowest mean over tenths of the rows, since an overflow spoils only the last rows."""
    return min(float(part.double().mean()) for part in outcomes.tensor_split(10))


def sampled_lists(result: Path, count: int) -> tuple[Tensor, Tensor]:
    rows = sample(count)
    return rows, stored_rows(result, "knn/index", rows).long() - 1


def check_sampled_communities(result: Path, count: int) -> str:
    labels = stored(result, "leiden/membership") - 1
    require(labels.shape == (count,), f"the labels have shape {labels.shape}")
    require(((labels >= 0) & (labels < count)).all(), "a label is out of range")
    sizes = labels.bincount()
    require((sizes.diff() <= 0).all(), "the labels do not go by falling size")
    rows, index = sampled_lists(result, count)
    share = worst_tenth(labels[index] == labels[rows, None])
    chance = float((sizes / count).square().sum())
    words = (
        f"{len(sizes):,} communities, modularity {float(stored(result, 'leiden/modularity')):.4f}, "
        f"{share:.1%} of neighbours share one ({chance:.1%} by chance)"
    )
    require(len(sizes) > 1 and share >= (1 + chance) / 2, words)
    return words


def check_sampled_layout(result: Path, count: int) -> str:
    layout = stored(result, "umap/coordinates")
    require(layout.shape == (count, 2), f"the coordinates have shape {layout.shape}")
    require(layout.isfinite().all(), "a coordinate is not finite")
    rows, index = sampled_lists(result, count)
    near, far = (
        (layout[others] - layout[rows, None]).norm(dim=2)
        for others in (index, torch.randint_like(index, count))
    )
    closer = worst_tenth(near < far)
    words = (
        f"{closer:.1%} of neighbours lie closer than a random row "
        f"(medians {float(near.median()):.3g} and {float(far.median()):.3g})"
    )
    require(closer >= LEAST_CLOSER, words)
    return words


def mean_square(points: Tensor, centers: Tensor) -> float:
    return float((points.double() - centers).square().sum(1).mean())


def check_sampled_labels(result: Path, matrix: Tensor, rows: Tensor) -> str:
    labels, centers = stored(result, "kmeans/cluster").long() - 1, stored(result, "kmeans/centers")
    points = matrix[rows].double()
    wrong = int((labels[rows] != peers.assign(points, centers)).sum())
    require(wrong == 0, f"{wrong} of {len(rows):,} sampled rows are not with their nearest centre")
    require(((labels >= 0) & (labels < len(centers))).all(), "a label is out of range")
    sizes = labels.bincount(minlength=len(centers))
    require(torch.equal(sizes, stored(result, "kmeans/size").long()), "the sizes are wrong")
    return f"mean square distance {mean_square(points, centers[labels[rows]]):.4g}"


def check_groups(result: Path, matrix: Tensor) -> str:
    """Of the near_copies workload."""
    groups, keep = (stored(result, f"dedup/{name}").long() for name in ("group", "keep"))
    everyone = torch.arange(len(matrix))
    require(groups.shape == keep.shape == everyone.shape, f"{len(groups):,} rows have a group")
    originals, planted = everyone.clone(), list(planted_copies(len(matrix)))
    for copies, sources in planted:
        originals[copies] = originals[sources]

    # Few random rows have a copy, so planted ones are sampled too.
    rows = torch.cat([sample(len(matrix)), *(copies[: SAMPLES // 4] for copies, _ in planted)])
    limits = torch.full(rows.shape, COPY_RADIUS, dtype=torch.float64)
    places, others, lengths = pairs_within(matrix, rows, limits, "cosine")
    within = lengths <= COPY_RADIUS
    apart = int((groups[rows[places]] != groups[others])[within].sum())
    require(apart == 0, f"{apart:,} sampled pairs within the radius are in different groups")

    firsts = everyone.scatter_reduce(0, originals, everyone, "amin")[originals]
    kept, wanted = firsts.unique(return_inverse=True)
    found = len(groups.unique())
    require(found == len(kept), f"there are {found:,} groups, but {len(kept):,} were planted")
    require(torch.equal(groups, groups[firsts]), "a planted group is divided")
    require(torch.equal(groups, wanted + 1), "the groups are not numbered 1, 2, ... by first row")
    require(torch.equal(keep, (firsts == everyone).long()), "keep is not each group's first row")
    return f"{found:,} groups as planted, which hold {int(within.sum()):,} sampled pairs"
