"""Cases that time reading and writing. Each yields its rows once their answers have been checked."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median

import h5py
import numpy as np
import scipy.io
import torch

import peers
import workloads
from checks import PcaReference, check_kmeans, require, require_close
from graph_checks import check_connectivities
from harness import Bench, shape_text, time_warm
from job_cases import ATLAS_JOB, atlas_file, check_pca_and_knn
from matrices import CSR_PARTS, csr_arrays, dense_blocks, load
from report import Row, size


def reading_row(bench: Bench, form: str, source: Path, wanted: tuple[np.ndarray, ...]) -> Row:
    """`wanted` is the sparse matrix as the peer read it."""
    runs = bench.run("convert", source)
    found = csr_arrays(load(bench.result, "cpu", "matrix"))
    require(all(map(np.array_equal, found, wanted)), "the matrix differs from the peer's")
    case = f"{form}, {len(found[0]):,} entries, {size(source.stat().st_size)}"
    return runs.row(case, runs.median_of("read_seconds"))


def against_scipy(bench: Bench, form: str, source: Path, repeats: int) -> Row:
    """SciPy is the reference too, so it runs even without peers. With 0 repeats it runs once."""
    read = partial(scipy.io.mmread, source)
    seconds, entries = time_warm(read, repeats) if repeats else peers.timed(read)
    wanted = entries.tocsr()
    row = reading_row(bench, form, source, (wanted.data, wanted.indices, wanted.indptr))
    row.peer, row.peer_seconds = "SciPy mmread", seconds
    return row


def matrix_market(bench: Bench) -> Iterator[Row]:
    source = bench.workload(workloads.counts, bench.scaled(1_000_000), 5000, 0.01, suffix=".mtx")
    yield bench.aim(against_scipy(bench, ".mtx", source, bench.repeats if bench.peers else 0), 0.30)


def gzip_matrix_market(bench: Bench) -> Iterator[Row]:
    row = against_scipy(bench, ".mtx.gz", atlas_file(bench, ".mtx.gz"), 0)
    assert row.peer_seconds
    if bench.scale == 1:
        row.target = row.peer_seconds / 2
    yield row


def gzip_h5ad(bench: Bench) -> Iterator[Row]:
    source = atlas_file(bench, ".gzip.h5ad")

    def read() -> tuple[np.ndarray, ...]:
        with h5py.File(source) as file:
            file["obs/_index"][()]
            return tuple(file["X"][part][()] for part in CSR_PARTS)

    seconds, wanted = peers.timed(read)
    row = reading_row(bench, "gzip .h5ad", source, wanted)
    row.peer, row.peer_seconds = "h5py", seconds
    if bench.scale == 1:
        row.target = seconds / 5
    yield row


def csv_table(bench: Bench) -> Iterator[Row]:
    """Writes a table and reads it back. NumPy vouches for the text."""
    source = bench.workload(workloads.gaussian64, bench.scaled(200_000), 100)
    matrix = load(source, "cpu").numpy()
    to_text = replace(bench, result_name="table.csv")
    try:
        runs = to_text.run("convert", source)
        seconds, parsed = peers.timed(lambda: np.loadtxt(to_text.result, delimiter=",", skiprows=1))
        require(np.array_equal(parsed, matrix), "NumPy reads other values from the text")
        case = f"CSV, {shape_text(*matrix.shape)}, {size(to_text.result.stat().st_size)}"
        yield runs.row(f"{case}, written", runs.median_of("write_seconds"))

        runs = bench.run("convert", to_text.result)
        require(np.array_equal(load(bench.result, "cpu", "matrix"), matrix), "the values changed")
        row = runs.row(f"{case}, read", runs.median_of("read_seconds"))
        row.peer, row.peer_seconds = "NumPy loadtxt", seconds
        yield row
    finally:
        to_text.result.unlink(missing_ok=True)


def atlas_as_h5ad(bench: Bench) -> Iterator[Row]:
    """The result file of the same job is checked, and the .h5ad is then compared with it."""
    source = atlas_file(bench)
    plain = bench.run_whole(ATLAS_JOB, source)
    to_h5ad = replace(bench, result_name="result.h5ad")
    try:
        runs = to_h5ad.run_whole(ATLAS_JOB, source)
        counts, scores = bench.load(source), bench.load(bench.result, "pca/x")
        check_pca_and_knn(bench, PcaReference(counts, 50, scale_factor=1e4))
        check_kmeans(bench.result, scores)
        require(torch.equal(bench.load(to_h5ad.result, "obsm/X_pca"), scores), "X_pca differs")
        check_connectivities(to_h5ad.result, load(bench.result, "cpu", "knn/index").numpy())
        written = (dense_blocks(bench.load(to_h5ad.result, key)) for key in ("X", "layers/counts"))
        for raw, x, layer in zip(dense_blocks(counts), *written, strict=True):
            require_close("X", x, peers.normalize(raw, 1e4), 1e-10)
            require(torch.equal(layer, raw), "layers/counts differs")
        case = f"atlas job to .h5ad, whole process, {size(to_h5ad.result.stat().st_size)}"
        row = runs.row(case, median(runs.wall_seconds))
        row.peer, row.peer_seconds = "the job to .h5", median(plain.wall_seconds)
        yield row
    finally:
        to_h5ad.result.unlink(missing_ok=True)
