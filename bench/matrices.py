"""Dense and CSR tensors: in files, and in blocks of dense rows."""

from collections.abc import Iterator
from pathlib import Path

import h5py
import numpy as np
import scipy.io
import scipy.sparse
import torch
from torch import Tensor

from packing import gzip_dataset, gzip_file

BLOCK_VALUES = 1 << 26
COPIED_VALUES = 1 << 22  # at a time: fresh host memory for a whole array costs more than its copy
CSR_PARTS = "data", "indices", "indptr"

Categories = dict[str, Tensor]  # each annotation's codes, from 0


def block_rows(columns: int) -> int:
    return max(1, BLOCK_VALUES // columns)


def dense_blocks(matrix: Tensor, dtype: torch.dtype = torch.float64) -> Iterator[Tensor]:
    rows, columns = matrix.shape
    if not matrix.is_sparse_csr:
        yield from (block.to(dtype) for block in matrix.split(block_rows(columns)))
        return
    for first in range(0, rows, block_rows(columns)):
        offsets = matrix.crow_indices()[first : first + block_rows(columns) + 1].long()
        entries = slice(int(offsets[0]), int(offsets[-1]))
        block = torch.zeros(len(offsets) - 1, columns, dtype=dtype, device=matrix.device)
        places = torch.repeat_interleave(offsets.diff()), matrix.col_indices()[entries].long()
        block[places] = matrix.values()[entries].to(dtype)
        yield block


def to_csr(blocks: Iterator[Tensor]) -> Tensor:
    lengths, indices, values = [], [], []
    for block in blocks:
        row, column = block.nonzero(as_tuple=True)
        lengths.append((block != 0).sum(1))
        indices.append(column.int())
        values.append(block[row, column])
    offsets = torch.nn.functional.pad(torch.cat(lengths).cumsum(0), (1, 0)).int()
    shape = len(offsets) - 1, block.shape[1]
    return torch.sparse_csr_tensor(offsets, torch.cat(indices), torch.cat(values), shape)


def csr_parts(matrix: Tensor) -> tuple[Tensor, ...]:
    return matrix.values(), matrix.col_indices(), matrix.crow_indices()


def csr_arrays(matrix: Tensor) -> tuple[np.ndarray, ...]:
    return tuple(part.cpu().numpy() for part in csr_parts(matrix))


def mark(node: h5py.HLObject, encoding: str, version: str) -> None:
    node.attrs.update({"encoding-type": encoding, "encoding-version": version})


def pieces(length: int) -> Iterator[slice]:
    return (slice(first, first + COPIED_VALUES) for first in range(0, length, COPIED_VALUES))


def write_list(group: h5py.Group, name: str, values: Tensor) -> None:
    dataset = group.create_dataset(name, (len(values),), values[:0].cpu().numpy().dtype)
    for piece in pieces(len(values)):
        dataset[piece] = values[piece].cpu().numpy()


def read_list(dataset: h5py.Dataset, device: str) -> Tensor:
    values = torch.as_tensor(dataset[:0], device=device).new_empty(len(dataset))
    for piece in pieces(len(values)):
        values[piece].copy_(torch.from_numpy(dataset[piece]))
    return values


def write_names(group: h5py.Group, name: str, noun: str, count: int) -> None:
    names = [f"{noun}{number}" for number in range(count)]
    mark(group.create_dataset(name, data=names, dtype=h5py.string_dtype()), "string-array", "0.2.0")


def write_frame(group: h5py.Group, noun: str, count: int, columns: Categories) -> None:
    mark(group, "dataframe", "0.2.0")
    group.attrs.update({"_index": "_index", "column-order": list(columns)})
    write_names(group, "_index", noun, count)
    for name, codes in columns.items():
        column = group.create_group(name)
        mark(column, "categorical", "0.2.0")
        column.attrs["ordered"] = False
        write_names(column, "categories", name, int(codes.max()) + 1)
        write_list(column, "codes", codes.to(torch.int8))
        mark(column["codes"], "array", "0.2.0")


def write_h5ad(file: h5py.File, matrix: Tensor, obs: Categories, gzip: bool) -> None:
    mark(file, "anndata", "0.1.0")
    group = file.create_group("X")
    mark(group, "csr_matrix", "0.1.0")
    group.attrs["shape"] = tuple(matrix.shape)
    for name, values in zip(CSR_PARTS, csr_parts(matrix), strict=True):
        if gzip:
            gzip_dataset(group, name, values.cpu().numpy())
        else:
            write_list(group, name, values)
    write_frame(file.create_group("obs"), "cell", matrix.shape[0], obs)
    write_frame(file.create_group("var"), "gene", matrix.shape[1], {})


def save(path: Path, matrix: Tensor, obs: Categories | None = None) -> None:
    """The name picks the form: .mtx, .mtx.gz, .gzip.h5ad, or else uncompressed HDF5."""
    if path.suffix == ".gz":
        text = path.with_suffix("")
        save(text, matrix)
        gzip_file(text, path)
        text.unlink()
        return
    if path.suffix == ".mtx":
        counts = scipy.sparse.csr_array(csr_arrays(matrix), shape=tuple(matrix.shape))
        scipy.io.mmwrite(path, counts.astype(np.int32), symmetry="general")
        return
    with h5py.File(path, "w") as file:
        if matrix.is_sparse_csr:
            write_h5ad(file, matrix, obs or {}, path.name.endswith(".gzip.h5ad"))
        else:
            file["X"] = matrix.cpu().numpy()


def save_in_blocks(path: Path, blocks: Iterator[Tensor]) -> int:
    """As a CSR group with 64-bit offsets, never held whole. Returns the count of nonzeros."""
    with h5py.File(path, "w") as file:
        group = file.create_group("X")
        mark(group, "csr_matrix", "0.1.0")
        parts = [
            group.create_dataset(name, (0,), dtype, maxshape=(None,), chunks=(1 << 20,))
            for name, dtype in (("data", "f4"), ("indices", "i4"))
        ]
        offsets = [np.zeros(1, np.int64)]
        for block in blocks:
            *entries, starts = csr_arrays(to_csr(iter([block])))
            offsets.append(offsets[-1][-1] + starts[1:].astype(np.int64))
            for part, values in zip(parts, entries, strict=True):
                part.resize((offsets[-1][-1],))
                part[len(part) - len(values) :] = values
        group["indptr"] = np.concatenate(offsets)
        group.attrs["shape"] = len(group["indptr"]) - 1, block.shape[1]
        return int(offsets[-1][-1])


def load(path: Path, device: str, name: str = "X") -> Tensor:
    with h5py.File(path) as file:
        node = file[name]
        if isinstance(node, h5py.Dataset):
            return torch.as_tensor(node[()], device=device)
        values, indices, offsets = (read_list(node[part], device) for part in CSR_PARTS)
        shape = node.attrs["shape"].tolist()
        return torch.sparse_csr_tensor(
            offsets.to(indices.dtype), indices, values, shape, device=device
        )


def read_rows(path: Path, rows: Tensor, name: str = "X") -> Tensor:
    """Some rows of a CSR group, dense and in float64."""
    with h5py.File(path) as file:
        group = file[name]
        values, indices, offsets = group["data"], group["indices"], group["indptr"][()]
        dense = torch.zeros(len(rows), int(group.attrs["shape"][1]), dtype=torch.float64)
        for line, row in zip(dense, rows.tolist(), strict=True):
            entries = slice(*offsets[row : row + 2])
            line[torch.as_tensor(indices[entries]).long()] = torch.as_tensor(
                values[entries]
            ).double()
    return dense


def sample_rows(count: int, samples: int) -> Tensor:
    """Random rows and the last, whose offsets are the first to overflow."""
    return torch.cat([torch.randperm(count)[:samples], torch.tensor([count - 1])])
