"""The warning that a stage was given logarithms for counts."""

import anndata
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from conftest import attempt_on_device

FILTER = "--min-observations 1 -o out.h5"


def warnings_of(words):
    done = attempt_on_device(words)
    assert done.returncode == 0, done.stderr
    return [line for line in done.stderr.splitlines() if "warning" in line]


def save(values, path="x.h5ad", **parts):
    names = pd.DataFrame(index=[f"cell{i}" for i in range(values.shape[0])])
    anndata.AnnData(values, obs=names, **parts).write_h5ad(path)


@pytest.fixture
def logged(counts):
    values = counts.X.toarray()
    return np.log1p(values / values.sum(axis=1, keepdims=True) * 1e4)


@pytest.mark.parametrize("layout", [np.asarray, scipy.sparse.csr_matrix])
@pytest.mark.parametrize("limit", ["", "--memory-limit 400K"])
def test_logarithms_are_known_by_their_values(logged, layout, limit):
    save(layout(logged))
    (warning,) = warnings_of(f"filter x.h5ad {FILTER} {limit}")
    assert "filter: it expects counts, but the values look like logarithms" in warning


def test_the_lineage_knows_them_in_a_split_chain_too(counts, cudaverse):
    cudaverse("normalize in.h5ad --log1p -o logged.h5")
    (warning,) = warnings_of(f"filter logged.h5 {FILTER}")
    assert "the values are logarithms" in warning
    assert not warnings_of(f"filter logged.h5 --use counts {FILTER}")


@pytest.mark.parametrize("path", ["x.h5ad", "x.h5"])
def test_uns_log1p_tells_of_small_logarithms(logged, cudaverse, path):
    save(logged / 10, uns={"log1p": {"base": 10}})
    cudaverse("convert x.h5ad -o x.h5")
    (warning,) = warnings_of(f"filter {path} {FILTER}")
    assert "uns/log1p" in warning


@pytest.mark.parametrize("stage", ["convert", "normalize", "reduce --op sum"])
def test_asking_for_counts_that_are_not_there_warns_once(counts, logged, stage):
    save(logged)
    assert len(warnings_of(f"{stage} x.h5ad --use counts -o out.h5")) == 1
    save(logged, layers={"counts": counts.X}, uns={"log1p": {"base": None}})
    assert not warnings_of(f"{stage} x.h5ad --use counts -o out.h5")


def test_the_warning_explains_a_failure(logged):
    save(logged)
    done = attempt_on_device("filter x.h5ad --min-counts 5000 -o out.h5")
    assert done.returncode == 1
    assert "look like logarithms" in done.stderr


def test_other_values_pass(counts):
    random = np.random.default_rng(2)
    values = counts.X.toarray()
    shared = np.where(random.random(values.shape) < 0.3, random.random(values.shape), 1)
    for name, matrix, uns in [
        ("counts put back after log1p", values, {"log1p": {"base": None}}),
        ("shallow estimated counts", np.minimum(values, 9) * shared, {}),
        ("counts less a background", values * 0.93, {}),
        ("shares", values / values.sum(axis=1, keepdims=True), {}),
        ("measurements", random.uniform(0.1, 8, values.shape), {}),
        ("scores", random.normal(size=values.shape), {}),
    ]:
        save(matrix, uns=uns)
        assert not warnings_of(f"filter x.h5ad {FILTER}"), name


def test_logarithms_keep_their_base_when_the_input_is_gone(logged, cudaverse, tmp_path):
    save(logged / np.log(2), uns={"log1p": {"base": 2}})
    cudaverse("pca x.h5ad --components 3 --matrices expression -o r.h5")
    (tmp_path / "x.h5ad").unlink()
    (warning,) = warnings_of("convert r.h5 -o r.h5ad")
    assert "lacks the other parts of the input" in warning
    written = anndata.read_h5ad("r.h5ad")
    np.testing.assert_array_equal(written.X, logged / np.log(2))
    assert written.uns["log1p"] == {"base": 2}


def test_merged_logarithms_keep_their_base(logged, cudaverse):
    for name in "ab":
        save(logged / np.log(2), f"{name}.h5ad", uns={"log1p": {"base": 2}})
    cudaverse("merge a.h5ad b.h5ad -o merged.h5ad")
    cudaverse("verify merged.h5ad")
    assert anndata.read_h5ad("merged.h5ad").uns["log1p"] == {"base": 2}
    cudaverse("hvg merged.h5ad --features 20 -o split.h5ad")
    means = anndata.read_h5ad("split.h5ad").var["means"]
    expected = np.log1p(np.expm1(logged).mean(axis=0))
    np.testing.assert_allclose(means, expected, rtol=1e-6, atol=1e-9)
