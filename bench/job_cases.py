"""Cases that time whole jobs. Each yields its rows once their answers have been checked."""

import math
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import torch

import peers
import workloads
from checks import (
    Neighbours,
    PcaReference,
    check_kmeans,
    check_knn,
    require_close,
    search_directly,
)
from harness import Bench, shape_text, time_warm
from matrices import dense_blocks
from report import Row, duration

ATLAS_PCA = "normalize --scale-factor 1e4 --log1p then pca --components 50"
ATLAS_JOB = f"{ATLAS_PCA} then knn -k 15 then kmeans --centers 30 --max-iter 50"
SMALL_JOB = "pca --components 20 then knn -k 15"
SINGLE_TOLERANCE = 1e-2  # only catches nonsense: the measured error is what the row reports


def atlas_file(bench: Bench, suffix: str = ".h5ad") -> Path:
    return bench.workload(workloads.counts, bench.scaled(1_000_000), 2000, 0.079, suffix=suffix)


def check_pca_and_knn(bench: Bench, reference: PcaReference, samples: int = 500) -> Neighbours:
    reference.check(bench.result)
    wanted = search_directly(bench.load(bench.result, "pca/x"), 15, samples=samples)
    check_knn(bench.result, wanted)
    return wanted


def atlas_job(bench: Bench) -> Iterator[Row]:
    source = atlas_file(bench)
    runs = bench.run_whole(ATLAS_JOB, source)
    counts = bench.load(source)
    reference = PcaReference(counts, 50, scale_factor=1e4)
    check_pca_and_knn(bench, reference)
    iterations = check_kmeans(bench.result, bench.load(bench.result, "pca/x"))

    yield runs.stage_row("normalize stage", 0)
    row = runs.stage_row("PCA stage", 1)
    row.notes.append(reference.check(bench.result))
    if bench.peers:
        row.peer_seconds, (_, rotation) = time_warm(
            partial(peers.pca, peers.normalize_atlas(counts), 50), 1
        )
        row.peer = "PyTorch, dense float32"
        row.notes.append(f"PyTorch's is {reference.projector_error(rotation, math.inf):.0e}")
    yield bench.aim(row, 0.15, 0.10, "FlashLib 0.18 s, dense float32")
    yield runs.stage_row("kNN stage", 2)
    yield runs.stage_row(f"k-means stage, {iterations} iterations", 3)

    row = runs.process_row(f"whole job, {shape_text(*counts.shape)}")
    row.notes.append(f"{len(counts.values()):,} nonzeros")
    bench.note_limit(row, "device", row.device_bytes, 6e9)
    bench.note_limit(row, "host", row.host_bytes, 2.5e9)
    if bench.peers:
        job = [sys.executable, peers.__file__, str(source), str(bench.result), bench.device]
        row.peer, (row.peer_seconds, _) = "h5py + PyTorch", bench.execute(job)
        wanted = search_directly(bench.load(bench.result, "pca/x"), 15)
        row.notes.append(f"PyTorch has {wanted.wrong_share(bench.load(bench.result, 'knn/index'))}")
    yield bench.aim(row, 1.1, 1.0, "FlashLib with h5py and PyTorch 8.5 s")


def atlas_single_precision(bench: Bench) -> Iterator[Row]:
    source = atlas_file(bench)
    row = bench.run(f"{ATLAS_PCA} --precision single", source).stage_row("PCA stage, single", 1)
    reference = PcaReference(bench.load(source), 50, scale_factor=1e4)
    row.notes.append(reference.check(bench.result, SINGLE_TOLERANCE))
    yield row


def small_file(bench: Bench, rows: int) -> tuple[str, Path]:
    rows = bench.scaled(rows)
    return shape_text(rows, 128), bench.workload(workloads.gaussian64, rows, 128)


def small_job(bench: Bench) -> Iterator[Row]:
    case, source = small_file(bench, 50_000)
    runs = bench.run_whole(SMALL_JOB, source)
    matrix = bench.load(source)
    wanted = check_pca_and_knn(bench, PcaReference(matrix, 20))
    yield bench.aim(runs.process_row(f"{case}, whole process"), 0.55, 0.28)

    resident, with_transfers = bench.run_warm(case, SMALL_JOB, source, runs)
    if bench.peers:
        host = matrix.cpu()

        def from_host() -> list[torch.Tensor]:
            scores, rotation = peers.pca(host.to(bench.device), 20)
            return [array.cpu() for array in (scores, rotation, *peers.knn(scores, 15))]

        resident.peer_seconds, (index, _) = time_warm(
            lambda: peers.knn(peers.pca(matrix, 20)[0], 15), bench.repeats
        )
        with_transfers.peer_seconds, _ = time_warm(from_host, bench.repeats)
        resident.peer = with_transfers.peer = "PyTorch"
        resident.notes.append(f"PyTorch has {wanted.wrong_share(index)}")
    yield bench.aim(resident, 0.015)
    yield bench.aim(with_transfers, 0.015)


def small_job_on_cpu(bench: Bench) -> Iterator[Row]:
    case, source = small_file(bench, 50_000)
    runs = bench.run(SMALL_JOB, source, device="cpu")
    matrix = bench.load(source)
    wanted = check_pca_and_knn(bench, PcaReference(matrix, 20))
    stages = [runs.median_of("seconds", stage) for stage in range(2)]
    row = runs.row(f"{case}, `--device cpu`, stages", sum(stages))
    row.notes.append(f"PCA {duration(stages[0])}, kNN {duration(stages[1])}")
    if bench.peers:
        from sklearn.decomposition import PCA
        from sklearn.neighbors import NearestNeighbors

        host = matrix.cpu().numpy()
        search = NearestNeighbors(n_neighbors=15, algorithm="brute")
        row.peer_seconds, (_, index) = time_warm(
            lambda: search.fit(PCA(20).fit_transform(host)).kneighbors(), bench.repeats
        )
        row.peer, row.target = "scikit-learn", row.peer_seconds
        row.notes.append(f"scikit-learn has {wanted.wrong_share(torch.as_tensor(index))}")
    yield row


def cpu_against_gpu(bench: Bench, rows: int) -> Iterator[Row]:
    case, source = small_file(bench, rows)
    reference = PcaReference(bench.load(source), 20)
    results = []
    for device in bench.device, "cpu":
        runs = bench.run(SMALL_JOB, source, device=device)
        check_pca_and_knn(bench, reference, samples=100)
        results.append(runs.process_row(f"{case}, whole process on {device}"))
    row, on_cpu = results
    assert row.seconds and on_cpu.seconds
    row.peer, row.peer_seconds = "`--device cpu`", on_cpu.seconds
    row.notes = ["the CPU is quicker"] if on_cpu.seconds < row.seconds else []
    yield row


def r_case(bench: Bench, rows: int, columns: int, density: float, cited: str) -> Iterator[Row]:
    rows = bench.scaled(rows)
    if density == 1:
        case, chain, scale_factor = f"dense {shape_text(rows, columns)}", SMALL_JOB, None
        source = bench.workload(workloads.gaussian64, rows, columns)
    else:
        case, scale_factor = f"sparse {shape_text(rows, columns)} at {density}", 1000
        normalize = f"normalize --scale-factor {scale_factor} --log1p"
        chain = f"{normalize} then {SMALL_JOB}"
        source = bench.workload(workloads.scattered, rows, columns, density, suffix=".h5ad")
    matrix = bench.load(source)
    if scale_factor:
        bench.run(normalize, source, repeats=1)
        found, raw = (
            torch.cat(list(dense_blocks(sparse)))
            for sparse in (bench.load(bench.result, "matrix"), matrix)
        )
        require_close("normalised values", found, peers.normalize(raw, scale_factor), 1e-10)
    runs = bench.run_whole(chain, source)
    # A direct search of every row takes minutes on a CPU.
    samples = rows if bench.device == "cuda" else 1000
    check_pca_and_knn(bench, PcaReference(matrix, 20, scale_factor), samples)
    yield runs.process_row(f"{case}, whole process")
    resident, with_transfers = bench.run_warm(case, chain, source, runs)
    if bench.scale == 1:
        with_transfers.notes.append(f"R package on other hardware: {cited}")
    yield resident
    yield with_transfers
