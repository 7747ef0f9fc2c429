"""--compress and NAME.zarr hold what a plain .h5ad does, as h5py, zarr-python and anndata see it."""

import json
import os
import warnings
from pathlib import Path

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import zarr
from conftest import attempt_on_device, needs_pandas_3
from numpy.testing import assert_array_equal
from test_lossless import CELLS, GENES, assert_same, assert_same_data, everything, write

pytestmark = [
    pytest.mark.filterwarnings("ignore::anndata.ExperimentalFeatureWarning"),
    pytest.mark.usefixtures("cudaverse"),
]

CHAIN = (
    "filter in.h5ad --min-counts 50 then normalize --log1p then pca --components 5 then knn -k 4"
)
CHUNK = 1 << 17


def read_zarr(path):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.simplefilter("ignore", anndata.ExperimentalFeatureWarning)
        return anndata.read_zarr(path)


def members(group, prefix=""):
    for name in group:
        yield prefix + name, group[name]
        if isinstance(group[name], h5py.Group):
            yield from members(group[name], f"{prefix}{name}/")


def values_of(dataset):
    return dataset.asstr()[()] if h5py.check_string_dtype(dataset.dtype) else dataset[()]


def assert_same_attributes(ours, theirs, path):
    assert set(ours.attrs) - {"has-every-chunk"} == set(theirs.attrs), path
    for name, value in theirs.attrs.items():
        assert_array_equal(ours.attrs[name], value, f"{path}: {name}")


def assert_same_elements(ours, plain):
    """Each run has its own provenance."""
    for path, theirs in members(plain):
        if "provenance" in path or path.endswith("cudaverse/checksums"):
            continue
        assert_same_attributes(ours[path], theirs, path)
        if isinstance(theirs, h5py.Dataset):
            found = ours[path]
            is_text = h5py.check_string_dtype(theirs.dtype)
            assert is_text or found.dtype == theirs.dtype, path
            values = values_of(found) if isinstance(found, h5py.Dataset) else found[()]
            assert_array_equal(np.asarray(values).tolist(), values_of(theirs), path)


def checksums(path):
    data = anndata.read_h5ad(path) if path.endswith(".h5ad") else read_zarr(path)
    return json.loads(data.uns["cudaverse"]["checksums"])


@pytest.fixture
def many_chunks():
    """Its sparse values and its dense layer each end within their fourth chunk."""
    random = np.random.default_rng(2)
    values = random.poisson(3, (1500, 300)).astype("f4")
    data = anndata.AnnData(sp.csr_matrix(values), layers={"dense": values})
    data.layers["sparse"] = sp.csr_matrix(values * 2)
    data.write_h5ad("in.h5ad")
    assert 3 * CHUNK < data.X.nnz < values.size < 4 * CHUNK
    return data


@pytest.mark.parametrize("ending", ["h5", "h5ad"])
def test_compress_changes_only_the_storage(cudaverse, counts, ending):
    cudaverse(f"{CHAIN} -o plain.{ending}")
    cudaverse(f"{CHAIN} -o small.{ending} --compress")
    with h5py.File(f"small.{ending}") as small, h5py.File(f"plain.{ending}") as plain:
        assert dict(members(small)).keys() == dict(members(plain)).keys()
        if ending == "h5":
            small, plain = small["pca"], plain["pca"]
        assert_same_elements(small, plain)
        for path, dataset in members(small):
            if isinstance(dataset, h5py.Dataset) and dataset.dtype.kind in "iuf" and dataset.ndim:
                assert dataset.compression == ("gzip" if dataset.size else None), path
                assert plain[path].chunks is None, path
    if ending == "h5ad":
        assert checksums("small.h5ad")["datasets"] == checksums("plain.h5ad")["datasets"]
    cudaverse(f"verify small.{ending}")


def test_zarr_has_each_element_of_the_h5ad(cudaverse, counts):
    cudaverse(f"{CHAIN} -o out.h5ad -o out.zarr")
    assert_same_data(read_zarr("out.zarr"), anndata.read_h5ad("out.h5ad"))
    with h5py.File("out.h5ad") as plain:
        for consolidated in (True, False):
            store = zarr.open_group("out.zarr", mode="r", use_consolidated=consolidated)
            assert dict(store.members(max_depth=None)).keys() == dict(members(plain)).keys()
            assert_same_elements(store, plain)
    assert checksums("out.zarr") == checksums("out.h5ad")


@pytest.mark.parametrize(
    "chain",
    [
        "convert in.h5ad",
        f"subset in.h5ad --rows {CELLS},4,5,32,1 --columns {GENES - 1},3,22,4",
    ],
)
def test_every_kind_of_element_is_carried(chain):
    write(everything())
    assert attempt_on_device(f"{chain} -o plain.h5ad").returncode == 0
    done = attempt_on_device(f"{chain} -o out.h5ad -o out.zarr --compress")
    assert done.returncode == 0 and "left out" not in done.stderr, done.stderr
    assert attempt_on_device("verify out.zarr").returncode == 0
    wanted = anndata.read_h5ad("plain.h5ad")
    assert_same_data(anndata.read_h5ad("out.h5ad"), wanted)
    ours = read_zarr("out.zarr")
    # From Zarr, anndata keeps the texts of records at a fixed length, and swaps no bytes.
    assert ours.uns.pop("records").tolist() == wanted.uns.pop("records").tolist()
    for data in (ours, wanted):
        mappings = data.layers, data.obsm, data.varm, data.obsp, data.varp, data.raw.varm, data.uns
        for mapping in mappings:
            mapping[">f8"] = mapping[">f8"].astype("f8")
    assert_same_data(ours, wanted)


@needs_pandas_3
def test_a_store_keeps_the_text_of_pandas_3(cudaverse):
    notes = pd.array(["u", None, "w"], dtype=pd.StringDtype(na_value=np.nan))
    write(anndata.AnnData(np.eye(3), pd.DataFrame({"note": notes}, index=list("abc"))))
    cudaverse("subset in.h5ad --rows 3,1 -o out.zarr")
    pd.testing.assert_extension_array_equal(read_zarr("out.zarr").obs["note"].array, notes[[2, 0]])


def test_chunks_do_not_depend_on_threads_and_serve_rows(cudaverse, many_chunks):
    for threads in (1, 3):
        cudaverse(
            f"normalize in.h5ad --threads {threads} --compress -o {threads}.h5ad -o {threads}.zarr"
        )
    with h5py.File("1.h5ad") as one, h5py.File("3.h5ad") as other:
        for path in ("X/data", "X/indices", "layers/counts/data"):
            assert one[path].chunks == (CHUNK,)
            for corner in range(0, len(one[path]), CHUNK):
                chunks = [file[path].id.read_direct_chunk((corner,)) for file in (one, other)]
                assert chunks[0] == chunks[1]
            shards = [list(Path(f"{threads}.zarr/{path}/c").iterdir()) for threads in (1, 3)]
            assert [len(files) for files in shards] == [1, 1]
            assert shards[0][0].read_bytes() == shards[1][0].read_bytes()
    cudaverse("normalize in.h5ad -o plain.h5ad")
    wanted = anndata.read_h5ad("plain.h5ad")
    rows = [0, 459, 460, 1499]
    backed = anndata.read_h5ad("1.h5ad", backed="r")
    assert_same(backed.X[rows], wanted.X[rows], "X")
    assert_same(backed.layers["counts"], wanted.layers["counts"], "counts")
    lazy = anndata.io.sparse_dataset(zarr.open_group("1.zarr", mode="r")["X"])
    assert_same(lazy[rows], wanted.X[rows], "X")
    assert os.path.getsize("1.h5ad") < os.path.getsize("plain.h5ad") / 3


def test_reordered_rows_fill_many_chunks(cudaverse, many_chunks):
    rows = np.random.default_rng(3).permutation(many_chunks.n_obs)
    listed = ",".join(str(row + 1) for row in rows)
    cudaverse(f"subset in.h5ad --rows {listed} --compress -o out.h5ad -o out.zarr")
    for ours in (anndata.read_h5ad("out.h5ad"), read_zarr("out.zarr")):
        assert_same_data(ours, many_chunks[rows].copy())
    assert sorted(os.listdir()) == ["in.h5ad", "out.h5ad", "out.h5ad.provenance.json", "out.zarr"]


def test_names_fill_many_chunks(cudaverse):
    names = [f"é{i}" for i in range(CHUNK + 5)]
    anndata.AnnData(np.ones((len(names), 1)), pd.DataFrame(index=names)).write_h5ad("in.h5ad")
    cudaverse("convert in.h5ad -o out.zarr")
    assert read_zarr("out.zarr").obs_names.tolist() == names


def test_editing_one_matrix_leaves_the_other(cudaverse, counts):
    cudaverse("normalize in.h5ad -o out.zarr")
    files = [path for path in Path("out.zarr").rglob("*") if path.is_file()]
    assert {path.stat().st_nlink for path in files} == {1}
    zarr.open_array("out.zarr/X/indices", mode="r+")[:] = 0
    assert_array_equal(zarr.open_array("out.zarr/layers/counts/indices")[:], counts.X.indices)


def test_no_name_leaves_or_damages_the_store():
    names = ["..", "...", "zarr.json", ".zarray", ".zattrs", "a\\b", "..\\..\\c", "é" * 200]
    names += [".hidden", "c", "__own"]
    columns = {name: [place, place] for place, name in enumerate(names)}
    table = pd.DataFrame(columns, index=["one", "two"])
    arrays = {name: np.full((2, 2), place) for place, name in enumerate(names)}
    data = anndata.AnnData(np.eye(2), table, layers={**arrays}, obsm={"table": table, **arrays})
    data.uns.update(arrays, inner=arrays)
    data.write_h5ad("in.h5ad")
    os.mkdir("deep")
    done = attempt_on_device("convert in.h5ad -o deep/out.zarr")
    assert done.returncode == 0 and "left out" not in done.stderr, done.stderr
    assert "zarr.json_input" in done.stderr
    assert sorted(os.listdir()) == ["deep", "in.h5ad"]
    assert sorted(os.listdir("deep")) == ["out.zarr", "out.zarr.provenance.json"]
    checked = attempt_on_device("verify deep/out.zarr")
    assert checked.returncode == 0, checked.stderr
    ours = read_zarr("deep/out.zarr")
    for found in (ours.obs, ours.obsm["table"]):
        assert_array_equal(found, table)
        assert found.columns[-3:].tolist() == names[-3:]
    for mapping in (ours.layers, ours.obsm, ours.uns, ours.uns["inner"]):
        found = [
            mapping[key] for key in mapping if key not in (None, "table", "inner", "cudaverse")
        ]
        assert sorted(array[0, 0] for array in found) == list(range(len(names)))


def test_what_zarr_cannot_hold_is_named(counts):
    with h5py.File("in.h5ad", "r+") as file:
        file["uns"].create_group("odd")["first"] = np.arange(3)
        file["uns/odd"].create_dataset("ragged", (2,), h5py.vlen_dtype("i4"))[0] = [1, 2]
    done = attempt_on_device("convert in.h5ad -o out.zarr")
    assert "left out uns/odd, because in.h5ad: Zarr cannot hold /uns/odd/ragged" in done.stderr
    assert set(read_zarr("out.zarr").uns) == {"cudaverse"}
    assert not os.path.exists("out.zarr/uns/odd")


@pytest.mark.filterwarnings("ignore")
def test_only_a_zarr_store_is_replaced(cudaverse, counts):
    counts[:3].copy().write_zarr("out.zarr")
    Path("out.zarr/notes.txt").write_text("mine")
    Path("other.zarr/data").mkdir(parents=True)
    for name, own in (("out.zarr", "notes.txt"), ("other.zarr", "data")):
        done = attempt_on_device(f"convert in.h5ad -o {name}")
        assert done.returncode == 1 and f"holds {own}, which is no part of a Zarr" in done.stderr
        assert Path(name, own).exists()
    Path("out.zarr/notes.txt").unlink()
    cudaverse("convert in.h5ad -o out.zarr/")
    assert read_zarr("out.zarr").shape == counts.shape
    assert sorted(os.listdir()) == ["in.h5ad", "other.zarr", "out.zarr", "out.zarr.provenance.json"]
    done = attempt_on_device("convert out.zarr -o out.zarr")
    assert done.returncode == 2 and "both an input and an output" in done.stderr


def test_compress_needs_an_output_that_it_applies_to(counts):
    done = attempt_on_device("convert in.h5ad --compress -o out.tsv")
    assert done.returncode == 2 and "add .gz" in done.stderr


def test_dropped_barcodes_take_little_room(cudaverse):
    rows = 150_000
    sums = np.where(np.arange(rows) % 500 == 7, 900.0, np.arange(rows) % 3)
    names = [f"{row:016}-1" for row in range(rows)]
    matrix = sp.csr_matrix(np.outer(sums, [0.25, 0.75]))
    anndata.AnnData(matrix, pd.DataFrame(index=names)).write_h5ad("in.h5ad")
    cudaverse("filter in.h5ad --min-counts 100 -o first.h5")
    cudaverse("normalize first.h5 -o second.h5")
    for path in ("first.h5", "second.h5"):
        assert os.path.getsize(path) < 2 * rows
        with h5py.File(path) as result:
            assert_array_equal(result["filter/counts"], sums)
            axis = result["filter/counts"].attrs["axes"][0]
            assert values_of(result[f"axes/{axis}/names"]).tolist() == names
        cudaverse(f"verify {path}")


@pytest.mark.parametrize("lost", ["X/data/c/0", "obs/type/c/0", "obsm/X_pca/c/0/0"])
def test_no_chunk_of_our_own_store_may_be_missing(cudaverse, counts, lost):
    cudaverse("pca in.h5ad -o out.zarr")
    os.remove(f"out.zarr/{lost}")
    done = attempt_on_device("convert out.zarr --quiet -o again.h5ad")
    assert f"the chunk {lost} is missing, and its array was written with every" in done.stderr
    assert done.returncode == (0 if lost.startswith("obsm") else 1)  # a carried one is left out


def test_none_is_carried_and_verified(cudaverse, counts):
    counts.uns["log1p"] = {"base": None}
    counts.write_h5ad("in.h5ad")
    cudaverse("convert in.h5ad -o out.zarr")
    assert read_zarr("out.zarr").uns["log1p"] == {"base": None}
    cudaverse("verify out.zarr")


@pytest.mark.parametrize("count", [2048, 2049, 2**18 + 5])
def test_many_names_are_ordinary_strings(cudaverse, count):
    """So many go into the file's heap without the library, which must read and change them."""
    names = [f"é{'x' * (i % 17)}{i}" for i in range(count)]
    notes = ["" if i % 3 == 0 else f"note {i}" for i in range(count)]
    data = anndata.AnnData(np.ones((count, 2)), obs=pd.DataFrame({"note": notes}, index=names))
    data.write_h5ad("in.h5ad", convert_strings_to_categoricals=False)
    cudaverse("convert in.h5ad -o out.h5ad -o out.zarr")
    cudaverse("verify out.h5ad")
    for found in (anndata.read_h5ad("out.h5ad"), read_zarr("out.zarr")):
        assert list(found.obs_names) == names
        assert list(found.obs["note"]) == notes
    with h5py.File("out.h5ad", "r+") as file:
        names[1:2048] = [f"renamed {i}" for i in range(1, 2048)]
        names[-1] = "the last"
        file["obs/_index"][1:] = names[1:]
        del file["obs/note"]
        file["obs/note"] = notes
    with h5py.File("out.h5ad") as file:
        assert list(values_of(file["obs/_index"])) == names
        assert list(values_of(file["obs/note"])) == notes
