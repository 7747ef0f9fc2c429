"""Cases on up to a hundred million rows, and on embeddings."""

import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import torch

import flashlib_peer
import many_row_checks as sampled
from checks import Neighbours, require, require_close
from harness import Bench, Runs, shape_text, vouch
from many_rows import COPY_RADIUS, Data, load_npy
from report import Row, duration

LEAST_ROWS = 3000
LONG_RUN_SECONDS = 5  # a run that takes longer is not repeated


def data_path(bench: Bench, data: Data) -> Path:
    rows = bench.scaled(data.rows, LEAST_ROWS)
    return bench.work / f"{replace(data, rows=rows)}-{bench.device}-{bench.seed}.npy"


def run_on(bench: Bench, chain: str, data: Data, repeats: int = 0) -> Runs:
    """Generates the input unless it is there."""
    path, start = data_path(bench, data), time.perf_counter()
    if not path.exists():
        replace(data, rows=bench.scaled(data.rows, LEAST_ROWS)).save(path, bench.seed)
        print(f"{path.name} took {duration(time.perf_counter() - start)}", file=sys.stderr)
    torch.manual_seed(bench.seed)
    return replace(bench, long_run_seconds=LONG_RUN_SECONDS).run(chain, path, repeats=repeats)


def describe(data: Data, runs: Runs) -> str:
    shape = shape_text(*runs.records[0]["inputs"][0]["shape"])
    return f"{data.make.__name__.replace('_', ' ')} {shape}"


def first_stage_row(case: str, data: Data, runs: Runs) -> Row:
    row, whole = runs.stage_row(f"{case}, {describe(data, runs)}"), runs.process_row("")
    if len(runs.records[0]["stages"]) == 1:
        row.notes.append(f"whole {duration(whole.seconds)} with {whole.notes[0]}")
    return row


def search_row(
    bench: Bench, data: Data, runs: Runs, metric: str, recall: float, with_peer: bool = False
) -> Row:
    row = first_stage_row(
        f"kNN, {metric}, {f'recall {recall}' if recall < 1 else 'exact'}", data, runs
    )
    # Made within the checks, so that a failure there does not lose the row.
    matrix = cache(partial(load_npy, data_path(bench, data)))

    @cache
    def wanted() -> Neighbours:
        return sampled.true_neighbours(bench.result, matrix(), metric)

    def check() -> str:
        exactness = sampled.check_distances(bench.result, matrix(), metric)
        return f"{sampled.check_search(bench.result, wanted(), recall)}; {exactness}"

    vouch(row, check)
    if with_peer:
        peer = flashlib_peer.inverted_lists if recall < 1 else flashlib_peer.exact_search
        flashlib_peer.add_peer(bench, row, lambda: peer(matrix(), wanted()))
    return row


def search(
    bench: Bench,
    data: Data,
    metric: str = "euclidean",
    recall: float = 1,
    goal: float | None = None,
    with_peer: bool = False,
) -> Iterator[Row]:
    runs = run_on(bench, f"knn --metric {metric} {f'--recall {recall}' * (recall < 1)}", data)
    yield bench.aim(search_row(bench, data, runs, metric, recall, with_peer), goal)


def chain(
    bench: Bench, data: Data, recall: float, search_goal: float, goal: float | None = None
) -> Iterator[Row]:
    """One run gives a row for each stage and one for the whole. The peaks are the whole run's."""
    runs = run_on(bench, f"knn --recall {recall} then leiden then umap", data, repeats=1)
    count = runs.records[0]["inputs"][0]["shape"][0]
    rows = [bench.aim(search_row(bench, data, runs, "euclidean", recall), search_goal)]
    yield rows[0]
    later = {"leiden": sampled.check_sampled_communities, "umap": sampled.check_sampled_layout}
    for position, (stage, check) in enumerate(later.items(), 1):
        row = runs.stage_row(f"then {stage}", position)
        rows.append(vouch(row, partial(check, bench.result, count)))
        yield row

    def check_stages() -> str:
        require(not any(row.failed for row in rows), "a stage failed its check")
        return runs.stages_text()

    whole = runs.process_row(f"kNN, Leiden and UMAP, {describe(data, runs)}, whole process")
    yield bench.aim(vouch(whole, check_stages), goal)


def dedup(bench: Bench, data: Data, goal: float) -> Iterator[Row]:
    runs = run_on(bench, f"dedup --radius {COPY_RADIUS} --metric cosine", data)
    row = first_stage_row(f"dedup within {COPY_RADIUS}, cosine", data, runs)
    vouch(row, lambda: sampled.check_groups(bench.result, load_npy(data_path(bench, data))))
    yield bench.aim(row, goal)


def compare_with_release(bench: Bench, words: str, data: Data, row: Row) -> str:
    """Another draw moves the final centres by far more than the tolerance."""
    assert bench.release
    release = replace(bench, cudaverse=bench.release, result_name="release.h5")
    try:
        runs = run_on(release, words, data, repeats=1)
        row.peer, row.peer_seconds = "the release", runs.median_of("seconds", 0)
        ours, theirs = (sampled.stored(run.result, "kmeans/centers") for run in (bench, release))
    finally:
        release.result.unlink(missing_ok=True)
    error = require_close("the release's centres", ours, theirs)
    return f"the release's centres {f'differ by {error:.0e}' if error else 'are identical'}"


def kmeans(
    bench: Bench, data: Data, k: int, iterations: int, goal: float, init: str = "random"
) -> Iterator[Row]:
    k = bench.scaled(k, least=20)
    words = f"kmeans --centers {k} --init {init} --max-iter {iterations} --tolerance 1e-300"
    runs = run_on(bench, words, data)
    made = int(sampled.stored(bench.result, "kmeans/iter"))
    row = first_stage_row(f"k-means, {init} start, k={k:,}, {made} iterations", data, runs)
    matrix = load_npy(data_path(bench, data))
    rows = sampled.sample(len(matrix), sampled.KMEANS_SAMPLES)

    def check() -> str:
        require(made == iterations or not bench.has_targets, "converged early; try another --seed")
        return sampled.check_sampled_labels(bench.result, matrix, rows)

    vouch(row, check)
    if init == "random":
        flashlib_peer.add_peer(bench, row, lambda: flashlib_peer.kmeans(matrix, k, made, rows))
    elif bench.release and not row.failed:
        vouch(row, lambda: compare_with_release(bench, words, data, row))
    yield bench.aim(row, goal)
