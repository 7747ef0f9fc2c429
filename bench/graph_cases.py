"""Cases for graphs, communities, embeddings and the report."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from checks import PcaReference, require
from graph_checks import (
    Edges,
    check_communities,
    check_diffusion,
    check_graph,
    check_layout,
    full_kernel,
    neighbour_kernel,
)
from harness import Bench, Runs, shape_text, vouch
from job_cases import atlas_file
from matrices import dense_blocks, to_csr
from report import Row
from stage_cases import Workload
from workloads import clustered

ROWS, FULL_KERNEL_ROWS, COLUMNS = 1_000_000, 50_000, 50
MOST_REPEATS = 2  # enough to compare checksums
LARGEST_PAGE, REPORT_SECONDS = 10_000_000, 2
PICTURE_JOB = (
    "filter --min-observations 3 then normalize --scale-factor 1e4 --log1p then hvg "
    "then pca --components 30 then knn then leiden then umap"
)


def clustered_file(bench: Bench, rows: int = ROWS) -> Path:
    return bench.workload(clustered, bench.scaled(rows, least=1000), COLUMNS)


def run_few(bench: Bench, chain: str, source: Path, most: int = MOST_REPEATS) -> Runs:
    return bench.run(chain, source, repeats=min(bench.repeats, most))


def last_stage_row(runs: Runs, case: str) -> Row:
    shape = runs.records[0]["inputs"][0]["shape"]
    return runs.stage_row(f"{case}, clustered {shape_text(*shape)}", -1)


def graph(bench: Bench, goal: float) -> Iterator[Row]:
    source = clustered_file(bench)
    row = last_stage_row(run_few(bench, "knn then graph", source), "graph after knn")
    edges = Edges.from_search(bench.result, bench.load(source))
    yield bench.aim(vouch(row, lambda: check_graph(bench.result, edges)), goal)


def communities(bench: Bench, stage: str, goal: float | None = None) -> Iterator[Row]:
    source = clustered_file(bench)
    runs = run_few(bench, f"knn then graph then {stage}", source)
    row = last_stage_row(runs, f"{stage} after knn and graph")
    edges = Edges.from_search(bench.result, bench.load(source))
    yield bench.aim(vouch(row, lambda: check_communities(bench.result, stage, edges)), goal)


def layout(bench: Bench, stage: str, goal: float, repeats: int = MOST_REPEATS) -> Iterator[Row]:
    source = clustered_file(bench)
    row = last_stage_row(run_few(bench, stage, source, repeats), f"{stage} with its kNN")
    yield bench.aim(vouch(row, lambda: check_layout(bench.result, stage, bench.load(source))), goal)


def neighbour_diffusion(bench: Bench, goal: float) -> Iterator[Row]:
    source = clustered_file(bench)
    matrix = bench.load(source)
    bench.run("knn", source, repeats=1)  # the stage writes nothing of its own search
    edges = Edges.from_search(bench.result, matrix)
    listed = bench.load(bench.result, "knn/distance")
    chain = "diffmap --kernel knn"
    row = last_stage_row(run_few(bench, chain, source), f"`{chain}` with its kNN")
    kernel = neighbour_kernel(edges, listed, float(bench.load(bench.result, "diffmap/sigma")))
    yield bench.aim(vouch(row, lambda: check_diffusion(bench.result, kernel, matrix)), goal)


def hard_graph(bench: Bench, make: Workload) -> Iterator[Row]:
    """Graphs without plain groups, on which both stages converge slowly."""
    source, result = bench.workload(make, bench.scaled(ROWS, least=1000), COLUMNS), bench.result
    runs = run_few(bench, "knn then leiden then diffmap --kernel knn", source)
    matrix = bench.load(source)
    edges, case = Edges.from_search(result, matrix), f"{make.__name__} {shape_text(*matrix.shape)}"
    row = runs.stage_row(f"leiden after knn, {case}", 1)
    yield vouch(row, lambda: check_communities(result, "leiden", edges))
    sigma = float(bench.load(result, "diffmap/sigma"))
    kernel = neighbour_kernel(edges, bench.load(result, "knn/distance"), sigma)
    row = runs.stage_row(f"diffmap after knn, {case}", 2)
    yield vouch(row, lambda: check_diffusion(result, kernel, matrix))


def full_diffusion(bench: Bench) -> Iterator[Row]:
    source = clustered_file(bench, FULL_KERNEL_ROWS)
    matrix = bench.load(source)
    chain = "diffmap --kernel full"
    row = last_stage_row(run_few(bench, chain, source), f"`{chain}`")
    kernel = full_kernel(matrix, float(bench.load(bench.result, "diffmap/sigma")))
    yield vouch(row, lambda: check_diffusion(bench.result, kernel, matrix))


def check_picture_job(bench: Bench, source: Path) -> str:
    counts = bench.load(source)
    # The atlas has no more genes than hvg keeps, and only a shrunken one loses some to filter.
    kept = bench.load(bench.result, "filter/features").long() - 1
    if len(kept) < counts.shape[1]:
        counts = to_csr(block[:, kept] for block in dense_blocks(counts))
    PcaReference(counts, 30, scale_factor=1e4).check(bench.result)
    scores = bench.load(bench.result, "pca/x")
    found = check_communities(bench.result, "leiden", Edges.from_search(bench.result, scores))
    return f"{found}, {check_layout(bench.result, 'umap', scores)}"


def time_report(bench: Bench) -> Row:
    """Of the latest result, which must have leiden and umap."""
    sizes = bench.load(bench.result, "leiden/membership").long().bincount()
    result, page = bench.result.rename(bench.work / "drawn.h5"), bench.work / "report.html"
    times, texts = [], set()
    for _ in range(bench.repeats):
        times.append(bench.execute([bench.cudaverse, "report", result, "-o", page])[0])
        texts.add(page.read_text(encoding="utf-8"))
    result.unlink()
    require(len(texts) == 1, "repeated reports gave different bytes")
    text, page_bytes = texts.pop(), page.stat().st_size
    require(page_bytes < LARGEST_PAGE, f"the page has {page_bytes:,} bytes")
    require(text.count("data:image/png") == 1 and "UMAP 2" in text, "the page lacks its plot")
    listed = re.findall(r'<tr><td>(\d+)</td><td class="bar">.*?</td><td>([\d,]+)<', text)
    require(
        listed and all(f"{int(sizes[int(label)]):,}" == size for label, size in listed),
        "the page's cluster sizes are wrong",
    )
    notes = [f"{page_bytes / 1e6:.2f} MB, under the limit of 10 MB", "uses no GPU"]
    row = Row(f"report, {int(sizes.sum()):,} rows, whole process", median(times), notes=notes)
    return bench.aim(row, REPORT_SECONDS)


def counts_to_picture(bench: Bench) -> Iterator[Row]:
    source = atlas_file(bench)
    os.sync()  # or the result's fsync would wait for the input just generated
    runs = run_few(bench, PICTURE_JOB, source)
    shape = shape_text(*runs.records[0]["inputs"][0]["shape"])
    row = runs.process_row(f"counts to Leiden and UMAP, {shape}, whole process")
    row.notes.append(runs.stages_text())
    yield vouch(row, lambda: check_picture_job(bench, source))
    yield time_report(bench)
