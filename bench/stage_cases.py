"""Cases that time one stage. Each yields its rows once their answers have been checked."""

from collections.abc import Callable, Iterator

import torch
from torch import Tensor

import peers
import workloads
from checks import PcaReference, check_kmeans, check_knn, require, search_directly
from harness import Bench, shape_text, time_warm
from matrices import save
from report import Row, ratio

Workload = Callable[[int, int], Tensor]
Goal = tuple[float, float | None, str]  # the target, the floor, and a figure from elsewhere

ODDITY_LIMIT = 3


def add_rate(row: Row, operations: float) -> None:
    assert row.seconds
    row.notes.insert(0, f"{operations / row.seconds / 1e12:.3g} TFLOP/s effective")


def knn(
    bench: Bench,
    make: Workload,
    rows: int,
    columns: int,
    k: int,
    metric: str = "euclidean",
    goal: Goal | None = None,
    repeats: int = 0,
    samples: int = 500,
) -> Iterator[Row]:
    """A case with a goal also runs the peer."""
    rows = bench.scaled(rows, least=max(200, 2 * k))
    source = bench.workload(make, rows, columns)
    runs = bench.run(f"knn -k {k} --metric {metric}", source, repeats=repeats)
    matrix = bench.load(source)
    wanted = search_directly(matrix, k, metric == "cosine", samples)
    check_knn(bench.result, wanted)
    name = make.__name__.replace("_", " ")
    row = runs.stage_row(f"kNN, {name} {shape_text(rows, columns)}, k={k}, {metric}")
    add_rate(row, 2 * rows * rows * columns)
    if goal and bench.peers:
        peers.knn(matrix[:20_000], k)
        row.peer_seconds, (index, _) = peers.timed(lambda: peers.knn(matrix, k))
        row.peer = "PyTorch"
        row.notes.append(f"PyTorch has {wanted.wrong_share(index)}")
    yield bench.aim(row, *goal) if goal else row


def oddity(bench: Bench, make: Workload, plain: list[float]) -> Iterator[Row]:
    """The gaussian case comes first, and leaves its time in `plain` for the others."""
    for row in knn(bench, make, 1_000_000, 50, 15):
        assert row.seconds
        if make is workloads.gaussian:
            plain.append(row.seconds)
        elif plain:
            row.target = ODDITY_LIMIT * plain[0]
            row.notes.insert(0, f"{ratio(row.seconds, plain[0])} gaussian")
        yield row


def kmeans(
    bench: Bench, make: Workload, rows: int, columns: int, k: int, goal: Goal | None = None
) -> Iterator[Row]:
    """A case with a goal makes 50 updates beside the peer; the others make 10, once."""
    rows, limit = bench.scaled(rows), 50 if goal else 10
    k = min(k, rows // 2)
    source = bench.workload(make, rows, columns)
    matrix = bench.load(source)
    start = matrix[torch.randperm(rows)[:k]]
    centers = bench.work / "centers.h5"
    save(centers, start)
    chain = f"kmeans --max-iter {limit} --tolerance 1e-300"
    runs = bench.run(chain, source, "--centers-file", centers, repeats=0 if goal else 1)
    iterations = check_kmeans(bench.result, matrix, start)
    if goal and bench.has_targets:
        require(iterations == limit, f"converged after {iterations} iterations; try another --seed")
    case = f"k-means, {make.__name__} {shape_text(rows, columns)}, k={k}, {iterations} iterations"
    row = runs.stage_row(case)
    add_rate(row, 2 * rows * k * columns * (iterations + 1))
    if goal and bench.peers:
        row.peer_seconds, (labels, _) = time_warm(
            lambda: peers.kmeans(matrix, start, iterations), 1
        )
        row.peer = "PyTorch"
        differing = (labels + 1 != bench.load(bench.result, "kmeans/cluster")).double().mean()
        row.notes.append(f"PyTorch's labels differ in {float(differing):.1%} of rows")
    yield bench.aim(row, *goal) if goal else row


def pca(bench: Bench, rows: int, columns: int, components: int, fill: float = 1) -> Iterator[Row]:
    rows, columns = bench.scaled(rows), bench.scaled(columns, least=500)
    if fill < 1:
        kind = f"counts at {fill:.0%}"
        source = bench.workload(workloads.counts, rows, columns, fill, suffix=".h5ad")
    else:
        kind, source = "clustered", bench.workload(workloads.clustered, rows, columns)
    runs = bench.run(f"pca --components {components}", source, repeats=1)
    row = runs.stage_row(f"PCA, {kind} {shape_text(rows, columns)} → {components}")
    row.notes.append(PcaReference(bench.load(source), components).check(bench.result))
    if runs.records[0]["stages"][0]["details"]["method"] == "gram":
        add_rate(row, rows * columns * min(rows, columns))
    yield row
