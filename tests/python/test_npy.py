"""NumPy reads our .npy outputs, and its float16 arrays give what their float32 copies give."""

import io
import json
from pathlib import Path

import anndata
import h5py
import numpy as np
import pytest
from conftest import attempt_on_device


@pytest.fixture
def rows(cudaverse):
    values = np.random.default_rng(0).normal(size=(500, 12)).astype(np.float16)
    np.save("in.npy", values)
    return values


def assert_saved(path, expected):
    """The file is the one that numpy.save writes."""
    theirs = io.BytesIO()
    np.save(theirs, expected)
    assert Path(path).read_bytes() == theirs.getvalue()


@pytest.mark.parametrize("base", [0, 1])
@pytest.mark.parametrize(
    ("words", "dataset"),
    [
        ("knn in.npy -k 4", "knn/index"),
        ("knn in.npy -k 1", "knn/index"),
        ("knn in.npy --table knn/distance", "knn/distance"),
        ("kmeans in.npy --centers 3", "kmeans/cluster"),
        ("kmeans in.npy --centers 3 --table kmeans/iter", "kmeans/iter"),
        ("pca in.npy --components 3", "pca/x"),
        ("umap in.npy --epochs 5", "umap/coordinates"),
        ("distance in.npy", "matrix"),
        ("subset in.npy --rows 7-9,2", "matrix"),
        ("subset in.npy --rows 7-9,2 --table observations", "observation_index"),
    ],
)
def test_a_table_is_the_results_array(cudaverse, rows, words, dataset, base):
    cudaverse(f"{words} --index-base {base} -o out.npy -o out.h5")
    with h5py.File("out.h5") as result:
        assert_saved("out.npy", result[dataset][()])
    assert json.loads(Path("out.npy.provenance.json").read_text())["stages"]


@pytest.mark.parametrize("limit", ["", "--threads 2 --memory-limit 6M"])
def test_a_large_matrix_goes_out_in_blocks(cudaverse, limit):
    values = np.random.default_rng(0).normal(size=(70001, 256)).astype(np.float16)
    np.save("in.npy", values)
    cudaverse(f"convert in.npy {limit} -o out.npy")
    assert_saved("out.npy", values.astype(np.float32))


@pytest.mark.parametrize(
    ("words", "phrase"),
    [
        ("graph absent.npy", "the table graph is sparse"),
        ("qc absent.npy", "only numbers"),
        ("convert absent.npy --table obs", "only numbers"),
        ("subset in.h5ad --rows 1-9999", "the table matrix is sparse"),
        ("normalize in.h5ad", "the table matrix is sparse"),
    ],
)
def test_other_tables_are_refused_as_early_as_they_show(counts, words, phrase):
    result = attempt_on_device(f"{words} -o out.npy")
    assert result.returncode == 2
    assert phrase in result.stderr
    assert not list(Path().glob("*out.npy*"))


def save_in_form(form, values):
    """Returns the words that read it."""
    if form == "fortran":
        np.save("x.npy", np.asfortranarray(values))
        return "x.npy"
    if form == "big-endian":
        np.save("x.npy", values.astype(">f2"))
        return "x.npy"
    if form in ("h5ad", "zarr"):
        getattr(anndata.AnnData(values), f"write_{form}")(f"x.{form}")
        return f"x.{form}"
    with h5py.File("x.h5", "w") as file:
        if form == "transposed":
            file["x"] = values.T
            return "x.h5 --transpose"
        file.create_dataset("x", data=values.astype(">f2"), chunks=(64, 5), compression="gzip")
    return "x.h5 --no-transpose"


@pytest.mark.parametrize("form", ["fortran", "big-endian", "h5ad", "zarr", "chunks", "transposed"])
def test_float16_stays_two_bytes_in_every_form(cudaverse, form):
    values = np.random.default_rng(0).normal(size=(20000, 64)).astype(np.float16)
    words = save_in_form(form, values)
    for limit in ["--threads 2 --memory-limit 1M", ""]:
        cudaverse(f"convert {words} {limit} -o out.npy")
        assert_saved("out.npy", values.astype(np.float32))
    record = json.loads(Path("out.npy.provenance.json").read_text())
    assert record["peak_device_bytes"] < 1.5 * values.nbytes


def test_shards_of_unnamed_rows_stay_unnamed(cudaverse, rows):
    for number, shard in enumerate(np.split(rows, [100, 350])):
        np.save(f"part-{number}.npy", shard)
    cudaverse("merge part-0.npy part-1.npy part-2.npy then kmeans --centers 3 -o out.h5")
    with h5py.File("out.h5") as result:
        assert "observations" not in result
        obs = anndata.io.read_elem(result["obs"])
        first = result.attrs["index_base"]
    assert list(obs.index) == list(range(first, first + len(rows)))
    assert list(obs["sample"].value_counts(sort=False)) == [100, 250, 150]
