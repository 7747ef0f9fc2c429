"""anndata, pandas, scanpy and R read obs and var from results, tables and 10x folders."""

import shutil
import subprocess
import warnings

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
import scanpy
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal

CHAIN = "filter in.h5ad --min-counts 60 --min-observations 3 then normalize --log1p"
REST = "--features 50 then pca --components 5 then kmeans --centers 4"
needs_r = pytest.mark.skipif(not shutil.which("Rscript"), reason="R is not installed")


def read_frame(path, name):
    with h5py.File(path) as file, warnings.catch_warnings():
        warnings.simplefilter("error")
        return anndata.io.read_elem(file[name])


def run_r(script):
    subprocess.run(["Rscript", "-e", script], check=True)


@pytest.fixture
def typed(cudaverse):
    obs = pd.DataFrame(
        {
            "real": [0.1, np.nan, -1e-300, 1 / 3],
            "single": np.float32([0.1, 1, 2, np.inf]),
            "count": np.int16([-1, 0, 1, 2]),
            "huge": np.uint64([2**64 - 1, 0, 1, 2]),
            "some": pd.array([1, None, 3, 4], dtype="Int32"),
            "flag": [True, False, True, True],
            "maybe": pd.array([True, None, False, True], dtype="boolean"),
            "note": ["=1+1", 'say "é"', "a\tb", "01"],
            "words": pd.array(["x", None, "true", "1e3"], dtype="string"),
            "stage": pd.Categorical(
                ["late", None, "early", "late"], ["none", "late", "early"], True
            ),
            "dose": pd.Categorical([10, 5, 5, 10], [10, 5]),
        },
        index=list("abcd"),
    )
    with anndata.settings.override(allow_write_nullable_strings=True):
        data = anndata.AnnData(np.ones((4, 4)), obs=obs, var=obs)
        data.write_h5ad("typed.h5ad", convert_strings_to_categoricals=False)
    return obs


def test_every_type_is_in_a_result(cudaverse, typed):
    cudaverse("convert typed.h5ad -o first.h5")
    cudaverse("convert first.h5 -o second.h5 -o second.h5ad")
    cudaverse("verify second.h5")
    for path in "first.h5", "second.h5", "second.h5ad":
        for name in "obs", "var":
            assert_frame_equal(read_frame(path, name), typed, check_exact=True)


def test_a_result_has_the_columns_of_an_h5ad(cudaverse, counts):
    counts.obs["kmeans"] = "from the input"
    counts.write_h5ad("in.h5ad")
    cudaverse(f"{CHAIN} then hvg {REST} -o whole.h5 -o whole.h5ad")
    cudaverse(f"{CHAIN} -o first.h5")
    cudaverse(f"hvg first.h5 {REST} -o split.h5")
    expected = anndata.read_h5ad("whole.h5ad")
    assert {"type", "kmeans_input", "kmeans", "total_counts"} <= set(expected.obs)
    assert expected.var["highly_variable"].sum() == 50 < expected.n_vars
    for path in "whole.h5", "split.h5":
        assert_frame_equal(read_frame(path, "obs"), expected.obs, check_exact=True)
        assert_frame_equal(read_frame(path, "var"), expected.var, check_exact=True)


def test_names_that_are_not_utf8(cudaverse):
    with h5py.File("latin.h5ad", "w") as file:
        file["X"] = np.ones((2, 1))
        file["obs/_index"] = file["obs/town"] = np.array([b"caf\xe9", b"b"])
        file["obs"].attrs["column-order"] = ["town"]
        file.create_group("var")
    cudaverse("convert latin.h5ad -o r.h5")
    cudaverse("verify r.h5")
    obs = read_frame("r.h5", "obs")
    assert list(obs.index) == list(obs["town"]) == ["caf\\xE9", "b"]


def test_pandas_reads_the_table(cudaverse, typed):
    cudaverse("convert typed.h5ad --table obs -o obs.tsv -o obs.csv.gz")
    for path, separator in ("obs.tsv", "\t"), ("obs.csv.gz", ","):
        table = pd.read_csv(path, sep=separator, index_col=0, float_precision="round_trip")
        assert list(table) == list(typed)
        assert_array_equal(table.isna(), typed.isna())
        for name in "real", "single", "count", "huge", "flag", "dose":
            assert_array_equal(table[name], typed[name])
        assert table["flag"].dtype == bool
        assert list(table["maybe"].dropna()) == [True, False, True]
        assert list(table["note"]) == ["'=1+1", *typed["note"][1:]]


@needs_r
def test_r_reads_the_table(cudaverse, typed):
    cudaverse("convert typed.h5ad --table var -o var.tsv")
    run_r("""
        x <- read.delim("var.tsv", row.names = 1)
        stopifnot(identical(x$maybe, c(TRUE, NA, FALSE, TRUE)),
                  identical(x$some, c(1L, NA, 3L, 4L)),
                  identical(x$words, c("x", NA, "true", "1e3")), x$single[4] == Inf,
                  identical(x$stage, c("late", NA, "early", "late")), is.na(x$real[2]))
    """)


@needs_r
def test_r_reads_a_10x_folder(cudaverse, counts):
    cudaverse("normalize in.h5ad --log1p --format 10x -o out/")
    weighted = (counts.X[6] @ np.arange(1, 301))[0]
    run_r(f"""
        x <- Matrix::readMM("out/matrix.mtx.gz")
        stopifnot(dim(x) == c(300, 240), sum(x[, 7] * 1:300) == {weighted})
    """)


def test_scanpy_reads_a_10x_folder(cudaverse, counts):
    counts.var["gene_ids"] = [f"E{i}" for i in range(counts.n_vars)]
    counts.write_h5ad("in.h5ad")
    cudaverse(f"{CHAIN} then hvg {REST} --format 10x -o out/ -o out.h5ad")
    whole = anndata.read_h5ad("out.h5ad")
    expected = counts[whole.obs_names, whole.var_names]
    found = scanpy.read_10x_mtx("out")
    assert found.shape == whole.shape != counts.shape
    assert_array_equal(found.X.toarray(), expected.X.toarray())
    assert_array_equal(found.obs_names, expected.obs_names)
    assert_array_equal(found.var_names, expected.var_names)
    assert_array_equal(found.var["gene_ids"], expected.var["gene_ids"])
    obs = pd.read_csv("out/obs.tsv", sep="\t", index_col=0)
    assert_array_equal(obs.index, found.obs_names)
    assert_array_equal(obs["kmeans"], whole.obs["kmeans"].astype(int))
