"""The benchmark's matrices, drawn from PyTorch's seeded generator on the default device."""

import math
from collections.abc import Iterator
from statistics import NormalDist

import torch
from torch import Tensor

from matrices import Categories, block_rows, csr_parts, to_csr

GROUPS, SAMPLES, FACTORS = 30, 24, 10


def gaussian(rows: int, columns: int) -> Tensor:
    return torch.randn(rows, columns)


def gaussian64(rows: int, columns: int) -> Tensor:
    return torch.randn(rows, columns, dtype=torch.float64)


def uneven_groups(rows: int) -> Tensor:
    return torch.multinomial(1 / torch.arange(1, GROUPS + 1), rows, replacement=True)


def clustered(rows: int, columns: int) -> Tensor:
    """Like PCA scores: group sizes fall as 1/rank, and the spread falls with the column."""
    decay = torch.arange(1, columns + 1) ** -0.7
    centers = gaussian(GROUPS, columns) * 15 * decay
    return centers[uneven_groups(rows)] + gaussian(rows, columns) * (0.8 + 3 * decay)


def one_outlier(rows: int, columns: int) -> Tensor:
    matrix = gaussian(rows, columns)
    matrix[rows // 2] = 1e12
    return matrix


def offset(rows: int, columns: int) -> Tensor:
    return gaussian64(rows, columns) + 1e8


def copies_of_other_rows(rows: int, columns: int) -> Tensor:
    matrix, order, count = gaussian(rows, columns), torch.randperm(rows), rows // 10
    matrix[order[:count]] = matrix[order[count : 2 * count]]
    return matrix


def copies_of_one_row(rows: int, columns: int) -> Tensor:
    matrix = gaussian(rows, columns)
    matrix[torch.randperm(rows)[: rows // 10]] = gaussian(1, columns)
    return matrix


def sorted_rows(rows: int, columns: int) -> Tensor:
    matrix = gaussian(rows, columns)
    return matrix[matrix[:, 0].argsort()]


def swiss_roll(rows: int, columns: int) -> Tensor:
    """A rolled sheet in the first three columns, whose graph has a tiny spectral gap."""
    angles, matrix = 1.5 * math.pi * (1 + 2 * torch.rand(rows)), torch.zeros(rows, columns)
    matrix[:, :3] = torch.stack(
        [angles * angles.cos(), 21 * torch.rand(rows), angles * angles.sin()], 1
    )
    return matrix


def count_blocks(rows: int, columns: int, fill: float) -> Iterator[Tensor]:
    """Poisson counts of planted types, with log-normal gene levels, type effects and depths."""
    profiles = (1.2 * gaussian(1, columns) + 0.7 * gaussian(GROUPS, columns)).exp()
    depths = torch.tensor(
        [NormalDist(0, 0.3).inv_cdf((step + 0.5) / 64) for step in range(64)]
    ).exp()
    for _ in range(20):  # a fixed-point iteration for the level that gives the fill
        profiles *= fill / -torch.expm1(-depths[:, None, None] * profiles).mean()
    return (
        torch.poisson(profiles[types] * (0.3 * gaussian(len(types), 1)).exp())
        for types in torch.randint(GROUPS, (rows,)).split(block_rows(columns))
    )


def counts(rows: int, columns: int, fill: float) -> Tensor:
    return to_csr(count_blocks(rows, columns, fill))


def study(rows: int, columns: int) -> tuple[Tensor, Categories]:
    """Poisson counts of a whole transcriptome, some 6% filled, with samples in runs of rows."""

    def effects(count: int, deviation: float, share_of_genes: float) -> Tensor:
        return deviation * gaussian(count, columns) * (torch.rand(count, columns) < share_of_genes)

    base = 1.9 * gaussian(1, columns) - 4.3
    by_type, by_sample = effects(GROUPS, 1.4, 0.08), effects(SAMPLES, 0.6, 0.2)
    loadings = effects(FACTORS, 0.5, 0.08)
    types, samples = uneven_groups(rows), torch.arange(rows) * SAMPLES // rows

    def block(cells: Tensor) -> Tensor:
        level = base + by_type[types[cells]] + by_sample[samples[cells]]
        level += gaussian(len(cells), FACTORS) @ loadings + 0.35 * gaussian(len(cells), 1)
        return torch.poisson(level.exp_())

    matrix = to_csr(map(block, torch.arange(rows).split(block_rows(columns))))
    return matrix, {"sample": samples, "cell_type": types}


def altered_study(rows: int, columns: int, factor: float, spacing: int) -> Tensor:
    """The study's counts times a factor, with empty columns after each gene if `spacing` > 1."""
    values, indices, offsets = csr_parts(study(rows, columns)[0])
    shape = rows, columns * spacing
    return torch.sparse_csr_tensor(offsets, indices * spacing, values * factor, shape)


def scattered(rows: int, columns: int, density: float) -> Tensor:
    """The R package's sparse case: at least two entries a row and one a column; collisions add."""
    extra = max(0, math.ceil(rows * columns * density) - 2 * rows - columns)
    first = torch.randint(columns, (rows,))
    second = (first + torch.randint(1, columns, (rows,))) % columns
    row = torch.cat([torch.arange(rows).repeat(2), torch.randint(rows, (columns + extra,))])
    column = torch.cat([first, second, torch.arange(columns), torch.randint(columns, (extra,))])
    values = torch.empty(len(row), dtype=torch.float64).exponential_() + 0.05
    matrix = values.new_zeros(rows, columns).index_put_((row, column), values, accumulate=True)
    return to_csr(iter([matrix]))
