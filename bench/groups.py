"""Every case by group, with the targets, floors and cited figures, which are for one H100."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import analysis_cases
import file_cases
import graph_cases
import job_cases
import large_cases
import many_row_cases
import sample_cases
import study_cases
import toolkit_cases
import workloads
from many_rows import Data, embeddings, near_copies, plain_gaussian, states
from report import Row
from stage_cases import kmeans, knn, oddity, pca
from workloads import clustered, gaussian

Case = partial[Iterator[Row]]  # still lacks its first argument, the Bench

MILLION = 1_000_000
FLASHLIB = "FlashLib 0.3.0 float32 {}, float16 {}".format

# Workload, rows, columns, k, target, floor, and FlashLib in float32 and float16.
KNN_TARGETS = [
    (gaussian, MILLION, 50, 15, 0.55, 0.17, "1.49 s (3% wrong)", "1.22 s (1%)"),
    (clustered, MILLION, 50, 15, 0.30, None, "1.46 s (21% wrong)", "1.24 s (3%)"),
    (gaussian, 200_000, 768, 100, 0.35, 0.08, "1.98 s (8% wrong)", "0.71 s (8%)"),
]
KMEANS_TARGETS = [
    (clustered, MILLION, 50, 100, 0.015, 0.004, "18 ms", "16 ms"),
    (gaussian, MILLION, 128, 1024, 0.040, 0.018, "76 ms", "45 ms"),
]

# Rows, columns, density, and the published medians with transfers.
R_CASES = [
    (1000, 50, 1, "CUDA 26.7 ms, CPU 89.9 ms"),
    (10_000, 100, 1, "CUDA 275 ms, CPU 11.9 s"),
    (50_000, 128, 1, "CUDA 2.81 s, CPU 668 s"),
    (1000, 50, 0.10, "CUDA 93.0 ms, CPU 78.0 ms"),
    (10_000, 100, 0.03, "CUDA 203 ms, CPU 10.3 s"),
    (50_000, 128, 0.01, "CUDA 2.80 s, CPU 218 s"),
]

# Side, type, and the R package's published medians with transfers.
MATMUL_CASES = [
    (256, "float32", "CUDA 5.5 ms, CPU 6.1 ms"),
    (256, "float64", "CUDA 4.9 ms, CPU 5.0 ms"),
    (1024, "float32", "CUDA 24.3 ms, CPU 332 ms"),
    (1024, "float64", "CUDA 28.3 ms, CPU 345 ms"),
    (4096, "float32", "CUDA 580 ms, CPU 36.2 s"),
    (4096, "float64", "CUDA 838 ms, CPU 36.6 s"),
]

# Columns, k and metric. The widths lie on both sides of the tensor cores' tile sizes.
KNN_SWEEP = [
    *(
        (width, 15, "euclidean")
        for width in (10, 32, 50, 64, 100, 128, 200, 256, 512, 1000, 2048, 4096)
    ),
    *((50, k, "euclidean") for k in (1, 50, 100, 250, 500, 1000, 2000)),
    (768, 500, "euclidean"),
    *((width, k, "cosine") for width, k in ((10, 15), (50, 15), (50, 500), (768, 100), (4096, 15))),
]
KMEANS_SWEEP = [(10, 10), (50, 1000), (128, 100), (128, 10_000), (1000, 100), (4096, 100)]
PCA_SWEEP = [
    (MILLION, 50, 20, 1),
    (100_000, 1000, 50, 1),
    (2000, 50_000, 50, 1),
    (100_000, 30_000, 50, 0.02),
]

ODDITIES = [
    gaussian,
    workloads.one_outlier,
    workloads.offset,
    workloads.copies_of_other_rows,
    workloads.copies_of_one_row,
    workloads.sorted_rows,
]


def keyed(key: str, function: Callable[..., Iterator[Row]], **settings: Any) -> Case:
    """A case that --only can tell from the others of its function."""
    case = partial(function, **settings)
    vars(case)["key"] = key
    return case


def case_names(case: Case) -> list[str]:
    return [case.func.__name__, getattr(case, "key", case.func.__name__)]


def target_cases(function: Callable[..., Iterator[Row]], targets: list[Any]) -> list[Case]:
    return [
        partial(
            function,
            make=make,
            rows=rows,
            columns=columns,
            k=k,
            goal=(target, floor, FLASHLIB(*cited)),
        )
        for make, rows, columns, k, target, floor, *cited in targets
    ]


def sweep_cases() -> list[Case]:
    search = partial(knn, make=gaussian, rows=100_000, repeats=1, samples=100)
    return [
        *(partial(search, columns=columns, k=k, metric=metric) for columns, k, metric in KNN_SWEEP),
        *(
            keyed(f"kmeans{columns}x{k}", kmeans, make=gaussian, rows=100_000, columns=columns, k=k)
            for columns, k in KMEANS_SWEEP
        ),
        *(
            partial(pca, rows=rows, columns=columns, components=components, fill=fill)
            for rows, columns, components, fill in PCA_SWEEP
        ),
    ]


def oddity_cases() -> list[Case]:
    plain: list[float] = []
    return [partial(oddity, make=make, plain=plain) for make in ODDITIES]


def many_rows_cases() -> list[Case]:
    """Cases with the same input stand together, so that it is soon removed."""
    search, chain, lloyd = many_row_cases.search, many_row_cases.chain, many_row_cases.kmeans
    states_10m, states_100m = Data(states, 10 * MILLION), Data(states, 100 * MILLION)
    texts, texts_5m = Data(embeddings, MILLION), Data(embeddings, 5 * MILLION)
    noise = Data(plain_gaussian, MILLION)
    return [
        keyed("exact10m", search, data=states_10m, goal=8),
        keyed("recall10m", search, data=states_10m, recall=0.99, goal=1.5, with_peer=True),
        keyed("chain10m", chain, data=states_10m, recall=0.99, search_goal=1.5),
        keyed("cosine", search, data=texts, metric="cosine", goal=2.5, with_peer=True),
        keyed("cosine_recall", search, data=texts, metric="cosine", recall=0.99),
        keyed("dot", search, data=texts, metric="dot"),
        keyed("kmeans1m", lloyd, data=texts, k=10_000, iterations=10, goal=0.28),
        keyed("plusplus", lloyd, data=texts, k=10_000, iterations=10, goal=1.2, init="kmeans++"),
        partial(many_row_cases.dedup, data=Data(near_copies, MILLION), goal=2.5),
        keyed("kmeans5m", lloyd, data=texts_5m, k=50_000, iterations=10, goal=6),
        keyed("kmeans128", lloyd, data=noise, k=1024, iterations=50, goal=0.040),
        keyed("chain100m", chain, data=states_100m, recall=0.99, search_goal=30, goal=150),
    ]


GROUPS: dict[str, tuple[str, list[Case]]] = {
    "knn": ("exact neighbours", target_cases(knn, KNN_TARGETS)),
    "kmeans": ("50 iterations from given centres", target_cases(kmeans, KMEANS_TARGETS)),
    "atlas": (
        "normalize, PCA 50, kNN 15 and k-means 30 on sparse counts, from file to file",
        [partial(job_cases.atlas_job), partial(job_cases.atlas_single_precision)],
    ),
    "study": (
        "filter to UMAP on 1,000,000 cells of 25,000 genes, from file to file; needs 50 GB of disk",
        [partial(case) for case in study_cases.CASES],
    ),
    "analysis": (
        "quality control, doublets, batch correction and markers on the study's cells",
        [partial(case) for case in analysis_cases.CASES],
    ),
    "small": (
        "PCA 20 and kNN 15 in float64, and the size below which the CPU is quicker",
        [
            partial(job_cases.small_job),
            partial(job_cases.small_job_on_cpu),
            *(
                partial(job_cases.cpu_against_gpu, rows=rows)
                for rows in (10_000, 25_000, 50_000, 100_000)
            ),
        ],
    ),
    "rcases": (
        "the R package's cases; its published figures are from an RTX 2000 Ada under Windows",
        [
            partial(job_cases.r_case, rows=rows, columns=columns, density=density, cited=cited)
            for rows, columns, density, cited in R_CASES
        ],
    ),
    "mtx": ("reading Matrix Market text", [partial(file_cases.matrix_market)]),
    "gzip": (
        "reading the atlas compressed, 5 times as fast as h5py and twice as fast as SciPy",
        [partial(file_cases.gzip_h5ad), partial(file_cases.gzip_matrix_market)],
    ),
    "csv": ("writing and reading a table", [partial(file_cases.csv_table)]),
    "h5ad": ("the atlas job written as AnnData", [partial(file_cases.atlas_as_h5ad)]),
    "matmul": (
        "square products without tf32, within 5% of PyTorch at 4096",
        [
            partial(
                toolkit_cases.matmul, side=side, dtype=dtype, cited=cited, has_target=side == 4096
            )
            for side, dtype, cited in MATMUL_CASES
        ],
    ),
    "algebra": (
        "SVD and all distances",
        [
            partial(toolkit_cases.svd, rows=100_000, columns=500),
            partial(toolkit_cases.svd, rows=2000, columns=2000),
            partial(toolkit_cases.distance, rows=15_000, columns=128),
        ],
    ),
    "genes": ("selecting genes in 12 GB of counts", [partial(toolkit_cases.gene_selection)]),
    "reference": (
        "exact neighbours in another file",
        [
            partial(toolkit_cases.reference_search, make=make, rows=MILLION, columns=50)
            for make in (gaussian, clustered)
        ],
    ),
    "blocks": (
        "the atlas job past the GPU's memory, within twice its resident time, and on two MPI ranks",
        [partial(large_cases.atlas_in_blocks), partial(large_cases.atlas_on_two_ranks)],
    ),
    "huge": (
        "filter to k-means past 2^31 nonzeros; needs 25 GB of disk",
        [partial(large_cases.past_32_bits)],
    ),
    "samples": (
        "merge of up to 200 samples of 5,000 cells, and aggregate; needs 7 GB of disk",
        [partial(sample_cases.many_samples)],
    ),
    "graphs": (
        "communities, embeddings and the report; each is run twice, and t-SNE once",
        [
            partial(graph_cases.graph, goal=0.05),
            partial(graph_cases.communities, stage="leiden", goal=1.0),
            partial(graph_cases.communities, stage="louvain"),
            partial(graph_cases.layout, stage="umap", goal=1.2),
            partial(graph_cases.layout, stage="tsne", goal=10, repeats=1),
            partial(graph_cases.neighbour_diffusion, goal=1.5),
            *(
                partial(graph_cases.hard_graph, make=make)
                for make in (gaussian, workloads.copies_of_one_row, workloads.swiss_roll)
            ),
            partial(graph_cases.full_diffusion),
            partial(graph_cases.counts_to_picture),
        ],
    ),
    "sweep": ("one run of each of many shapes, to show cliffs", sweep_cases()),
    "oddities": ("kNN on awkward data, in at most 3 times the gaussian time", oddity_cases()),
    "large": (
        "kNN on ten million rows, run once",
        [partial(knn, make=clustered, rows=10 * MILLION, columns=50, k=15, repeats=1)],
    ),
    "rows": (
        "up to 100,000,000 rows, and embeddings, with one run if over 5 s; needs 42 GB of disk",
        many_rows_cases(),
    ),
}
