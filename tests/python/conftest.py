"""Runs cudaverse in each test's own folder, on generated counts.

It runs on the CPU, or under CUDAVERSE_REQUIRE_GPU=1 on the GPU.
"""

import os
import shlex
import subprocess
import sys
import warnings

# Compiling scanpy's and umap-learn's loops takes far longer than these small inputs do without.
# The releases for later Pythons run only compiled.
os.environ.setdefault("NUMBA_DISABLE_JIT", str(int(sys.version_info < (3, 13))))

import anndata
import numpy as np
import pandas as pd
import pytest
import scipy.sparse

DEVICE = "cuda" if os.environ.get("CUDAVERSE_REQUIRE_GPU") == "1" else "cpu"
# A small PCA fits in this, which on a GPU includes cuSOLVER's workspace.
PCA_LIMIT = "--memory-limit 2M" if DEVICE == "cuda" else "--memory-limit 500K"
needs_pandas_3 = pytest.mark.skipif(
    pd.__version__ < "3", reason="anndata tells two kinds of text apart with pandas 3"
)


def attempt(words):
    """Returns the exit code and what was printed, also after a failure."""
    command = [os.environ["CUDAVERSE"], *shlex.split(words)]
    return subprocess.run(command, check=False, capture_output=True, text=True)


def attempt_on_device(words):
    return attempt(f"{words} --device {DEVICE}")


def dense(matrix):
    return matrix.toarray() if scipy.sparse.issparse(matrix) else matrix


@pytest.fixture
def cudaverse(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(words):
        command = [os.environ["CUDAVERSE"], *shlex.split(words), "--device", DEVICE, "--quiet"]
        subprocess.run(command, check=True)

    return run


@pytest.fixture
def to_anndata(cudaverse):
    """Runs a chain, and opens its .h5ad with warnings as errors."""

    def run(words):
        cudaverse(f"{words} -o out.h5ad")
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            return anndata.read_h5ad("out.h5ad")

    return run


@pytest.fixture
def counts(cudaverse):
    """Four planted types, some shallow cells and some silent genes, also saved as in.h5ad."""
    random = np.random.default_rng(1)
    cells, genes = 240, 300
    types = np.arange(cells) % 4
    levels = np.exp(random.normal(-1, 1, genes) + random.normal(0, 1, (4, genes)))
    levels[:, ::17] *= 1e-3
    depths = np.where(np.arange(cells) % 31 == 5, 0.05, random.uniform(0.7, 1.4, cells))
    values = random.poisson(levels[types] * depths[:, None]).astype(np.float64)
    data = anndata.AnnData(
        scipy.sparse.csr_matrix(values),
        obs=pd.DataFrame({"type": types}, index=[f"cell{i}" for i in range(cells)]),
        var=pd.DataFrame(index=[f"MT-{i}" if i < 9 else f"gene{i}" for i in range(genes)]),
    )
    data.write_h5ad("in.h5ad")
    return data
