"""Cases past the GPU's memory, and past 2^31 nonzeros."""

import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor

import peers
import workloads
from checks import check_kmeans, check_knn, require, require_close, search_directly
from harness import LEAST_LIMIT, Bench, Runs, shape_text
from job_cases import ATLAS_JOB, atlas_file
from matrices import read_rows, sample_rows, save_in_blocks
from report import Row, duration, size

COLUMNS, FILL, SCALE_FACTOR, SAMPLES = 3000, 0.075, 1e4, 200
LARGE_JOB = f"filter --min-features 100 --min-observations 3 then {ATLAS_JOB}".replace(
    "then pca", "then hvg then pca"
)
PCA_STAGE = 3


def limited_row(case: str, runs: Runs, resident: Runs, limit: int) -> Row:
    """The resident run's checksums vouch for this one's."""
    stages, same = runs.records[0]["stages"], runs.checksums() == resident.checksums()
    require(same, "the run in blocks gave other bytes than the resident one")
    row = runs.process_row(case)
    require(row.device_bytes <= limit, f"the peak of {size(row.device_bytes)} is over the limit")
    row.notes.append(
        ", ".join(
            f"{stage['stage']} {duration(stage['seconds'])} in {stage['passes']} passes"
            for stage in stages
        )
    )
    row.notes.append(f"{size(sum(stage['bytes_to_device'] for stage in stages))} uploaded")
    return row


def atlas_in_blocks(bench: Bench) -> Iterator[Row]:
    source, limit = atlas_file(bench), bench.scaled(2**30, LEAST_LIMIT)
    resident = bench.run_whole(ATLAS_JOB, source)
    runs = bench.run_whole(f"{ATLAS_JOB} --memory-limit {limit}", source)
    row = limited_row(f"the atlas under a limit of {size(limit)}, whole", runs, resident, limit)
    row.peer, row.peer_seconds = "resident", resident.process_row("").seconds
    assert row.peer_seconds
    yield bench.aim(row, 2 * row.peer_seconds)


def atlas_on_two_ranks(bench: Bench) -> Iterator[Row]:
    """They share the one GPU, so this shows only what MPI costs."""
    if not shutil.which("mpirun"):
        return
    source, launcher = atlas_file(bench), ("mpirun", "-n", "2", "--bind-to", "none")
    alone = bench.run(ATLAS_JOB, source, repeats=1)
    runs = replace(bench, launcher=launcher).run(f"{ATLAS_JOB} --mpi", source)
    require(runs.checksums() == alone.checksums(), "two ranks gave other bytes than one")
    yield runs.process_row("the atlas on two MPI ranks, whole")


def large_file(bench: Bench, rows: int) -> tuple[Path, int]:
    path = bench.work / "large.h5"
    torch.manual_seed(bench.seed)
    return path, save_in_blocks(path, workloads.count_blocks(rows, COLUMNS, FILL))


def check_large_job(bench: Bench, source: Path) -> None:
    """Takes sampled rows from the file to their scores, the last row among them."""

    def stored(name: str) -> Tensor:
        return bench.load(bench.result, name)

    scores, kept = stored("pca/x"), stored("filter/observations").long() - 1
    rows = sample_rows(len(kept), SAMPLES)
    counts = read_rows(source, kept[rows])
    require_close("counts", stored("filter/counts")[kept[rows]], counts.sum(1), 0)
    detected = torch.zeros(COLUMNS, dtype=torch.float64)
    detected[stored("filter/features").long() - 1] = 1
    chosen = peers.normalize(counts * detected, SCALE_FACTOR)[:, stored("hvg/features").long() - 1]
    require_close("scores", scores[rows], (chosen - stored("pca/center")) @ stored("pca/rotation"))
    covariance = scores.T @ scores / (len(scores) - 1)
    require_close("covariance of the scores", covariance, stored("pca/sdev").square().diag())
    check_knn(bench.result, search_directly(scores, 15, samples=SAMPLES))
    check_kmeans(bench.result, scores)


def past_32_bits(bench: Bench) -> Iterator[Row]:
    rates = []
    for rows in bench.scaled(2_500_000, 3000), bench.scaled(10_000_000, 6000):
        source, nonzeros = large_file(bench, rows)
        runs = bench.run(LARGE_JOB, source, repeats=1)
        check_large_job(bench, source)
        row = runs.process_row(f"{shape_text(rows, COLUMNS)}, {nonzeros:,} nonzeros, whole")
        stages = runs.records[0]["stages"]
        rates.append(stages[PCA_STAGE]["seconds"] / nonzeros * 1e9)
        row.notes.append(runs.stages_text())
        row.notes.append(f"PCA takes {rates[-1]:.2f} s for each billion nonzeros")
        yield bench.aim(row, 30) if len(rates) > 1 else row
    limit = bench.scaled(2**33, 2 * LEAST_LIMIT)
    limited = bench.run(f"{LARGE_JOB} --memory-limit {limit}", source, repeats=1)
    source.unlink()
    yield limited_row(f"the same under a limit of {size(limit)}", limited, runs, limit)
