"""Cases for matrix operations, gene selection and searches in a reference."""

from collections.abc import Iterator

import torch

import workloads
from checks import check_knn, require, require_close, search_directly
from gene_checks import MIN_OBSERVATIONS, SCALE_FACTOR, check_genes
from harness import WARM_RUNS, Bench, shape_text, time_warm
from matrices import save
from report import Row, duration
from stage_cases import Workload, add_rate

MATMUL_MARGIN = 1.05
MIN_FEATURES = 200


def matmul(bench: Bench, side: int, dtype: str, cited: str, has_target: bool) -> Iterator[Row]:
    side = bench.scaled(side, least=64)
    make = workloads.gaussian if dtype == "float32" else workloads.gaussian64
    source = bench.workload(make, side, side)
    left, right = bench.load(source), make(side, side)
    operand = bench.work / "operand.h5"
    save(operand, right)
    runs = bench.run("matmul", source, "--with", operand, repeats=1)
    product = bench.load(bench.result, "matrix")
    require(product.dtype == left.dtype, f"the product is {product.dtype}")
    # Products in tf32 would be some 30 times over the float32 tolerance.
    tolerance = 1e-5 if dtype == "float32" else 1e-12
    error = require_close("product", product.double(), left.double() @ right.double(), tolerance)

    case = f"matmul, {dtype} {shape_text(side, side)}"
    resident, with_transfers = bench.run_warm(case, "matmul", source, runs, "--with", operand)
    add_rate(resident, 2 * side**3)
    resident.notes.append(f"error {error:.0e}")
    if bench.peers:
        torch.set_float32_matmul_precision("highest")
        hosts = left.cpu(), right.cpu()
        time_warm(lambda: left @ right, 5)
        resident.peer_seconds, _ = time_warm(lambda: left @ right, WARM_RUNS)
        with_transfers.peer_seconds, _ = time_warm(
            lambda: (hosts[0].to(bench.device) @ hosts[1].to(bench.device)).cpu(), WARM_RUNS
        )
        resident.peer = with_transfers.peer = "PyTorch"
        if has_target and bench.has_targets:
            resident.target = MATMUL_MARGIN * resident.peer_seconds
    if bench.scale == 1:
        with_transfers.notes.append(f"R package on other hardware: {cited}")
    yield resident
    yield with_transfers


def svd(bench: Bench, rows: int, columns: int) -> Iterator[Row]:
    rows, columns = bench.scaled(rows), bench.scaled(columns, least=50)
    source = bench.workload(workloads.gaussian64, rows, columns)
    runs = bench.run("svd", source)
    matrix = bench.load(source)
    u, d, v = (bench.load(bench.result, f"svd/{name}") for name in "udv")
    seconds, (_, wanted, _) = time_warm(lambda: torch.linalg.svd(matrix, full_matrices=False), 1)
    require_close("singular values", d, wanted, 1e-11)
    for name, vectors in ("u", u), ("v", v):
        require_close(f"orthonormality of {name}", vectors.T @ vectors, torch.eye(len(d)), 1e-11)
    error = require_close("reconstruction", (u * d) @ v.T, matrix, 1e-11)
    case = f"SVD, float64 {shape_text(rows, columns)}"
    yield runs.stage_row(case)
    row, _ = bench.run_warm(case, "svd", source, runs)
    row.peer, row.peer_seconds = "PyTorch", seconds
    row.notes.append(f"reconstruction error {error:.0e}")
    yield row


def distance(bench: Bench, rows: int, columns: int) -> Iterator[Row]:
    rows = bench.scaled(rows)
    source = bench.workload(workloads.gaussian64, rows, columns)
    runs = bench.run("distance", source)
    matrix, found = bench.load(source), bench.load(bench.result, "matrix")
    for sampled in torch.randperm(rows)[:500].split(50):
        wanted = (matrix[sampled, None] - matrix).norm(dim=2)
        require_close("distances", found[sampled], wanted, 1e-12)
    case = f"distance, float64 {shape_text(rows, columns)}"
    yield runs.stage_row(case)
    row, _ = bench.run_warm(case, "distance", source, runs)
    if bench.peers:
        row.peer_seconds, theirs = time_warm(lambda: torch.cdist(matrix, matrix), bench.repeats)
        row.peer = "PyTorch cdist"
        row.notes.append(f"PyTorch's differ by up to {float((theirs - found).abs().max()):.0e}")
    yield row


def reference_search(bench: Bench, make: Workload, rows: int, columns: int) -> Iterator[Row]:
    """The queries and the reference are the halves of one draw."""
    rows = bench.scaled(rows)
    queries, reference = bench.load(bench.workload(make, 2 * rows, columns)).split(rows)
    query_file, reference_file = bench.work / "queries.h5", bench.work / "reference.h5"
    save(query_file, queries)
    save(reference_file, reference)
    own = bench.run("knn -k 15", query_file)
    check_knn(bench.result, search_directly(queries, 15))
    runs = bench.run("knn -k 15", query_file, "--reference", reference_file)
    check_knn(bench.result, search_directly(queries, 15, reference=reference))
    row = runs.stage_row(f"kNN in a reference, {make.__name__} {shape_text(rows, columns)}, k=15")
    row.peer, row.peer_seconds = "the self search", own.median_of("seconds", 0)
    yield row


def gene_selection(bench: Bench) -> Iterator[Row]:
    source = bench.workload(workloads.counts, bench.scaled(1_000_000), 30_000, 0.05, suffix=".h5ad")
    chain = (
        f"filter --min-features {MIN_FEATURES} --min-observations {MIN_OBSERVATIONS} "
        f"then normalize --scale-factor {SCALE_FACTOR} --log1p then hvg"
    )
    runs = bench.run(chain, source)
    counts = bench.load(source)
    check_genes(bench.result, counts, MIN_FEATURES)
    case = f"filter, normalize and hvg, {shape_text(*counts.shape)}"
    row = runs.row(f"{case}, {len(counts.values()):,} nonzeros", sum(runs.stage_seconds().values()))
    row.notes.append(runs.stages_text())
    row.notes.append(f"whole process {duration(runs.process_row(case).seconds)}")
    yield bench.aim(row, 0.30)
