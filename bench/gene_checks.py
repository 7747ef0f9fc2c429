"""Float64 references for `filter` and `hvg`."""

from pathlib import Path

import torch
from torch import Tensor

from checks import require, require_close
from matrices import dense_blocks, load

MIN_OBSERVATIONS, SCALE_FACTOR, MEAN_BINS, VARIABLE_GENES = 3, 1e4, 20, 2000


def seurat_dispersions(mean: Tensor, variance: Tensor) -> Tensor:
    """Log dispersions, standardised within bins of equal width in the log mean."""
    dispersion, level = (variance / mean).log(), mean.log1p()
    edges = torch.linspace(level.min(), level.max(), MEAN_BINS + 1, dtype=level.dtype)
    bins = torch.bucketize(level, edges[1:-1])
    for number in bins.unique():
        members = dispersion[bins == number]
        alone = len(members) == 1
        dispersion[bins == number] = 1 if alone else (members - members.mean()) / members.std()
    return dispersion


def select_genes(counts: Tensor, min_features: int) -> tuple[Tensor, Tensor, Tensor]:
    """Which rows and columns pass the filter, and those columns' normalised dispersions."""
    kept_rows, detected = [], torch.zeros(counts.shape[1], dtype=torch.int64)
    for block in dense_blocks(counts, torch.float32):
        kept_rows.append(block.count_nonzero(1) >= min_features)
        detected += block[kept_rows[-1]].count_nonzero(0)
    columns = detected >= MIN_OBSERVATIONS
    sums = torch.zeros(2, int(columns.sum()), dtype=torch.float64)
    for block, kept in zip(dense_blocks(counts), kept_rows, strict=True):
        block = block[kept][:, columns]
        block *= SCALE_FACTOR / block.sum(1, keepdim=True)
        sums += torch.stack([block.sum(0), block.square().sum(0)])
    rows = torch.cat(kept_rows)
    mean, squares = sums / rows.sum()
    variance = (squares - mean.square()) * rows.sum() / (rows.sum() - 1)
    return rows, columns, seurat_dispersions(mean, variance)


def check_genes(result: Path, counts: Tensor, min_features: int = 0) -> tuple[Tensor, Tensor]:
    """Returns the columns that pass the filter, and the places of the variable ones among them."""

    def stored(name: str) -> Tensor:
        return load(result, str(counts.device), name)

    rows, columns, dispersions = select_genes(counts, min_features)
    kept = columns.nonzero()[:, 0]
    for name, wanted in ("observations", rows.nonzero()[:, 0]), ("features", kept):
        require(
            torch.equal(stored(f"filter/{name}").long() - 1, wanted), f"filter kept other {name}"
        )
    require_close("dispersions", stored("hvg/dispersion"), dispersions)
    chosen = dispersions.topk(VARIABLE_GENES).indices.sort().values
    require(
        torch.equal(stored("hvg/features").long() - 1, kept[chosen]), "hvg chose other features"
    )
    return kept, chosen
