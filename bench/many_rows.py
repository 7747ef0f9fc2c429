#!/usr/bin/env python3
"""Workloads that are drawn a block at a time and kept as .npy files.

As a program, it writes one of them, with the bytes that the benchmark would give it.
"""

import argparse
import os
import zlib
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from matrices import BLOCK_VALUES, block_rows
from workloads import GROUPS, gaussian, uneven_groups

STATE_COLUMNS, STATE_FACTORS = 50, 12
EMBEDDING_COLUMNS, EMBEDDING_FACTORS, TOPICS = 768, 48, 2000
GAUSSIAN_COLUMNS = 128

# A copy is about 0.0126 from its source in cosine distance, and twice that from its source's
# source, so only the links of a chain are within the radius. Other rows are over 0.1 apart.
COPY_NOISE, COPY_RADIUS = 0.16, 0.02
COPY_SHARES = 0.03, 0.01, 0.005, 0.005  # of all rows: copies, copies of those, and so on

READERS = 8  # one thread reads the page cache at a seventh of the speed of the upload


def block_sizes(rows: int, columns: int) -> Iterator[int]:
    step = block_rows(columns)
    return (min(step, rows - first) for first in range(0, rows, step))


def states(rows: int) -> Iterator[Tensor]:
    """Like real PCA scores: the groups overlap, and each is spread along factors of its own."""
    decay = torch.arange(1, STATE_COLUMNS + 1) ** -0.7
    centers = 8 * decay * gaussian(GROUPS, STATE_COLUMNS)
    loadings = 1.5 * decay * torch.randn(STATE_FACTORS, GROUPS, STATE_COLUMNS)
    for count in block_sizes(rows, STATE_COLUMNS):
        groups = uneven_groups(count)
        block = centers[groups].add_(gaussian(count, STATE_COLUMNS), alpha=0.6)
        for factor in loadings:
            block.addcmul_(factor[groups], gaussian(count, 1))
        yield block


def embeddings(rows: int) -> Iterator[Tensor]:
    """Like a text model's: unit rows around a common direction, in topics of uneven size."""
    centers = gaussian(1, EMBEDDING_COLUMNS) + 0.6 * gaussian(TOPICS, EMBEDDING_COLUMNS)
    loadings = 0.8 / EMBEDDING_FACTORS**0.5 * gaussian(EMBEDDING_FACTORS, EMBEDDING_COLUMNS)
    weights = torch.arange(1, TOPICS + 1) ** -0.8
    for count in block_sizes(rows, EMBEDDING_COLUMNS):
        block = centers[torch.multinomial(weights, count, replacement=True)]
        block.addmm_(gaussian(count, EMBEDDING_FACTORS), loadings)
        yield normalize(block.add_(gaussian(count, EMBEDDING_COLUMNS), alpha=0.5)).half()


def planted_copies(rows: int) -> Iterator[tuple[Tensor, Tensor]]:
    """Each generation's rows and their sources. The row count is the seed, so a check can ask."""
    random = np.random.default_rng(rows)
    ends = np.cumsum([round(share * rows) for share in COPY_SHARES])
    *generations, sources = np.split(random.permutation(rows), ends)
    for copies in generations:
        yield torch.as_tensor(copies), torch.as_tensor(random.choice(sources, len(copies)))
        sources = copies


def near_copies(rows: int) -> Iterator[Tensor]:
    matrix = torch.cat(list(embeddings(rows)))
    for copies, sources in planted_copies(rows):
        noise = COPY_NOISE / EMBEDDING_COLUMNS**0.5 * gaussian(len(copies), EMBEDDING_COLUMNS)
        matrix[copies] = normalize(matrix[sources] + noise).half()
    yield from matrix.split(block_rows(EMBEDDING_COLUMNS))


def plain_gaussian(rows: int) -> Iterator[Tensor]:
    return (gaussian(count, GAUSSIAN_COLUMNS) for count in block_sizes(rows, GAUSSIAN_COLUMNS))


def staging_buffer(like: Tensor) -> Tensor:
    """Host memory for one block, pinned if the GPU will use it."""
    return torch.empty(BLOCK_VALUES, dtype=like.dtype, device="cpu", pin_memory=like.is_cuda)


@dataclass(frozen=True)
class Data:
    make: Callable[[int], Iterator[Tensor]]
    rows: int

    def __str__(self) -> str:
        return f"{self.make.__name__}-{self.rows}"

    def save(self, path: Path, seed: int) -> None:
        """The file is not synced: it is read from the page cache, and soon removed."""
        torch.manual_seed(zlib.crc32(f"{self}-{seed}".encode()))
        partial = path.with_suffix(".partial")
        try:
            with partial.open("wb") as file:
                for number, block in enumerate(self.make(self.rows)):
                    if number == 0:
                        buffer, shape = staging_buffer(block), (self.rows, block.shape[1])
                        header = np.lib.format.header_data_from_array_1_0(buffer.numpy())
                        np.lib.format.write_array_header_1_0(file, header | {"shape": shape})
                    file.write(buffer[: block.numel()].copy_(block.flatten()).numpy().data)
            partial.rename(path)
        finally:
            partial.unlink(missing_ok=True)


def load_npy(path: Path) -> Tensor:
    """To the default device, in the file's type, without a whole copy on the host."""
    mapped = np.load(path, mmap_mode="r")
    matrix = torch.empty(mapped.shape, dtype=getattr(torch, mapped.dtype.name))
    buffer, offset = staging_buffer(matrix), mapped.offset
    with path.open("rb") as file, ThreadPoolExecutor(READERS) as pool:
        for block in matrix.view(-1).split(len(buffer)):
            staged, reads = buffer[: len(block)], []
            for part in np.array_split(staged.numpy(), READERS):
                reads.append(pool.submit(os.preadv, file.fileno(), [part.data], offset))
                offset += part.nbytes
            if sum(read.result() for read in reads) != staged.nbytes:
                raise OSError(f"{path} ends early")
            block.copy_(staged)
    return matrix


def main() -> None:
    makers = {make.__name__: make for make in (states, embeddings, near_copies, plain_gaussian)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", choices=makers)
    parser.add_argument("rows", type=int)
    parser.add_argument("output", type=Path)
    parser.add_argument("--device", choices=("cuda", "cpu"), default="cuda")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    if arguments.rows < 1:
        parser.error("rows must be above 0")
    torch.set_default_device(arguments.device)
    Data(makers[arguments.workload], arguments.rows).save(arguments.output, arguments.seed)


if __name__ == "__main__":
    main()
