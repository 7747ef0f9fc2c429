"""The study's chain as far as PCA in rapids-singlecell: rapids_job.py INPUT.h5ad OUTPUT.h5ad.

Prints each step's seconds as JSON. The imports are not timed, nor is a first run on a few cells,
which compiles the kernels.
"""

import json
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

import anndata
import cupy
import rapids_singlecell as rsc

WARM_UP_CELLS = 5000
seconds: dict[str, float] = {}


@contextmanager
def step(name: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    cupy.cuda.runtime.deviceSynchronize()
    seconds[name] = time.perf_counter() - start


def analyse(cells: anndata.AnnData) -> None:
    with step("upload"):
        rsc.get.anndata_to_GPU(cells)
    with step("filter"):
        rsc.pp.filter_genes(cells, min_cells=3, verbose=False)
    with step("normalize"):
        rsc.pp.normalize_total(cells, target_sum=1e4)
        rsc.pp.log1p(cells)
    with step("hvg"):
        rsc.pp.highly_variable_genes(cells, n_top_genes=2000, flavor="seurat")
    with step("pca"):
        rsc.pp.pca(cells, n_comps=30, mask_var="highly_variable")


def main(source: str, output: str) -> None:
    with step("read"):
        cells = anndata.read_h5ad(source)
    analyse(cells[:WARM_UP_CELLS].copy())
    analyse(cells)
    with step("fetch"):
        rsc.get.anndata_to_CPU(cells)
    with step("write"):
        cells.write_h5ad(output)
        os.sync()
    print(json.dumps(seconds))


if __name__ == "__main__":
    main(*sys.argv[1:])
