"""FlashLib's float16 times. Each function returns the seconds, and how good the answer was."""

from collections.abc import Callable
from functools import partial
from importlib.util import find_spec

import torch
from torch import Tensor

from checks import Neighbours
from harness import Bench, complaint, time_warm
from many_row_checks import mean_square, recalls
from peers import timed
from report import Row, duration

LISTS, PROBES = 8192, 48  # for a recall of about 0.99 on ten million states


def add_peer(bench: Bench, row: Row, work: Callable[[], tuple[float, str]]) -> None:
    """The peer's failure is noted, and is not the row's."""
    if not (bench.peers and find_spec("flashlib")):
        return
    try:
        row.peer_seconds, note = work()
        row.peer = "FlashLib"
    except Exception as error:  # noqa: BLE001 - our own figure must still be printed
        note = f"failed: {complaint(error)[-200:]}"
    row.notes.append(f"FlashLib: {note}")


def prepare(matrix: Tensor) -> tuple[Tensor, str]:
    """The matrix as the kernels take it, and the back end for its device."""
    padded = torch.nn.functional.pad(matrix.half(), (0, -matrix.shape[1] % 64))
    return padded, "triton" if matrix.is_cuda else "torch"


def time_queries(
    points: Tensor,
    wanted: Neighbours,
    parts: int,
    search: Callable[[Tensor], tuple[Tensor, Tensor]],
) -> tuple[float, str]:
    """Scales up the time of one part, since a kernel compiles for its shape and must run twice."""
    queries = torch.cat([points[wanted.rows], points[len(wanted.rows) : len(points) // parts]])
    seconds, (_, index) = time_warm(lambda: search(queries), 1)
    recall = float(recalls(wanted, index[: len(wanted.rows)]).mean())
    note = f"recall {recall:.4f}, scaled from {len(queries):,} queries in {duration(seconds)}"
    return seconds * len(points) / len(queries), note


def exact_search(matrix: Tensor, wanted: Neighbours) -> tuple[float, str]:
    """Its distance is Euclidean, which orders unit rows as the cosine does."""
    from flashlib import flash_knn

    points, backend = prepare(matrix)
    k = wanted.index.shape[1] + 1  # a row finds itself
    return time_queries(points, wanted, 4, lambda part: flash_knn(part, points, k, backend=backend))


def inverted_lists(matrix: Tensor, wanted: Neighbours) -> tuple[float, str]:
    """The time to build the index and to search it."""
    from flashlib import flash_ivf_flat_build, flash_ivf_flat_search

    points, backend = prepare(matrix)
    k, lists = wanted.index.shape[1] + 1, min(LISTS, len(points) // 50)
    build, built = time_warm(lambda: flash_ivf_flat_build(points, lists, backend=backend), 1)
    search = partial(flash_ivf_flat_search, built, k=k, nprobe=PROBES, backend=backend)
    seconds, note = time_queries(points, wanted, 10, search)
    return build + seconds, f"{note}, {PROBES} of {lists:,} lists, built in {duration(build)}"


def kmeans(matrix: Tensor, k: int, iterations: int, rows: Tensor) -> tuple[float, str]:
    """From random rows. The answer is judged on `rows`."""
    from flashlib import flash_kmeans

    points, backend = prepare(matrix)
    flash_kmeans(points, k, max_iters=2, backend=backend)
    seconds, (labels, centers, _) = timed(
        lambda: flash_kmeans(points, k, max_iters=iterations, backend=backend)
    )
    error = mean_square(points[rows], centers[labels[rows].long()])
    return seconds, f"mean square distance {error:.4g}"
