"""A Zarr store reads as anndata and zarr-python read it, and as its .h5ad twin does."""

import json
import os
import shlex
import shutil
import subprocess
from pathlib import Path

import anndata
import h5py
import numcodecs
import numpy as np
import pytest
import scipy.sparse as sp
import zarr
from conftest import DEVICE, PCA_LIMIT, attempt
from numpy.testing import assert_array_equal
from test_lossless import CELLS, GENES, assert_same, assert_same_data, everything, run
from zarr.codecs import (
    BloscCodec,
    BytesCodec,
    Crc32cCodec,
    GzipCodec,
    ShardingCodec,
    TransposeCodec,
    ZstdCodec,
)

pytestmark = pytest.mark.filterwarnings("ignore")

CHAIN = (
    "filter {} --min-counts 1 --min-observations 3 then normalize --log1p then hvg --features 80"
    " then pca --components 5"
)


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def refusal(words="convert in.zarr -o out.h5ad"):
    done = attempt(f"{words} --device {DEVICE}")
    assert done.returncode in (1, 2), done.stderr
    return done.stderr


def write_store(data, version=3, path="in.zarr", consolidates=True):
    with anndata.settings.override(allow_write_nullable_strings=True):
        anndata.io.write_elem(zarr.open_group(path, mode="w", zarr_format=version), "/", data)
    if consolidates:
        zarr.consolidate_metadata(path)


def recode(path, values=None, **options):
    """Writes an array of in.zarr again, in another way."""
    group = zarr.open_group("in.zarr", use_consolidated=False)
    old = group[path]
    values = old[...] if values is None else values
    options = {"dtype": old.metadata.dtype if values.dtype.kind in "OT" else values.dtype} | options
    attributes = dict(old.attrs)
    array = group.create_array(
        path, shape=values.shape, attributes=attributes, overwrite=True, **options
    )
    array[...] = values


def recorded_input(result):
    return json.loads(attempt(f"provenance {result} --json").stdout)["inputs"][0]


def datasets(path):
    found = {}

    def add(name, item):
        if isinstance(item, h5py.Dataset) and name != "provenance":
            found[name] = item[()]

    with h5py.File(path) as file:
        file.visititems(add)
    return found


def assert_same_results(ours, theirs):
    ours, theirs = datasets(ours), datasets(theirs)
    assert len(theirs) > 5
    assert set(ours) == set(theirs)
    for name, values in theirs.items():
        assert_array_equal(ours[name], values, name)


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("selects", [False, True])
def test_every_kind_of_element(version, selects):
    data = everything()
    write_store(data, version)
    rows, columns = ([59, 3, 4, 31, 0], [38, 2, 21, 3]) if selects else (range(CELLS), range(GENES))
    listed = [",".join(str(place + 1) for place in places) for places in (rows, columns)]
    words = f"subset {{}} --rows {listed[0]} --columns {listed[1]}" if selects else "convert {}"
    ours, notes = run(words.format("in.zarr"))
    assert not notes
    assert attempt(f"verify out.h5ad --device {DEVICE}").returncode == 0
    with anndata.settings.override(allow_write_nullable_strings=True):
        anndata.read_zarr("in.zarr").write_h5ad("in.h5ad", convert_strings_to_categoricals=False)
    assert_same_data(ours, run(words.format("in.h5ad"))[0])


def sharding(*codecs, **options):
    return {"chunks": (1000,), "compressors": None} | {
        "serializer": ShardingCodec(chunk_shape=(250,), codecs=codecs, **options)
    }


ENCODINGS = {
    "v2 blosc": (2, {"compressors": numcodecs.Blosc("zstd", shuffle=numcodecs.Blosc.BITSHUFFLE)}),
    "v2 zstd": (2, {"compressors": numcodecs.Zstd(checksum=True)}),
    "v2 gzip": (2, {"compressors": numcodecs.GZip()}),
    "v2 zlib": (2, {"compressors": numcodecs.Zlib(), "filters": numcodecs.Shuffle(4)}),
    "v2 nested": (2, {"compressors": None, "chunk_key_encoding": {"name": "v2", "separator": "/"}}),
    "blosc": (3, {"compressors": BloscCodec(cname="lz4")}),
    "gzip": (3, {"compressors": [GzipCodec(), Crc32cCodec()]}),
    "checked first": (3, {"compressors": [Crc32cCodec(), ZstdCodec()]}),
    "big-endian": (3, {"compressors": None, "serializer": BytesCodec(endian="big")}),
    "dots": (3, {"chunk_key_encoding": {"name": "default", "separator": "."}}),
    "old keys": (3, {"chunk_key_encoding": {"name": "v2", "separator": "."}}),
    "shards": (3, {"chunks": (300,), "shards": (2100,)}),
    "index first": (3, sharding(BytesCodec(), GzipCodec(), index_location="start")),
    "plain index": (3, sharding(BytesCodec(), index_codecs=[BytesCodec()])),
}


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_chain_gives_what_the_twin_gives(cudaverse, counts, encoding):
    version, options = ENCODINGS[encoding]
    write_store(counts, version, consolidates=False)
    for part in ("data", "indices", "indptr"):
        recode(f"X/{part}", **{"chunks": (777,)} | options)
    cudaverse(f"{CHAIN.format('in.h5ad')} -o twin.h5")
    for limit in ("", PCA_LIMIT):
        cudaverse(f"{CHAIN.format('in.zarr')} {limit} -o out.h5")
        assert_same_results("out.h5", "twin.h5")


@pytest.mark.parametrize(
    ("version", "options"),
    [
        (2, {}),
        (2, {"order": "F"}),
        (3, {"filters": TransposeCodec(order=(1, 0))}),
        (3, {"shards": (150, 128), "fill_value": 1}),
        (3, {"shards": (100, 192), "filters": TransposeCodec(order=(1, 0))}),
    ],
)
def test_a_dense_matrix(cudaverse, counts, version, options):
    values = counts.X.toarray().astype("f4")
    values[50:100] = options.get("fill_value", 0)
    counts.X = values
    counts.write_h5ad("in.h5ad")
    write_store(counts, version, consolidates=False)
    recode("X", chunks=(50, 64), **options)
    cudaverse(f"{CHAIN.format('in.h5ad')} -o twin.h5")
    cudaverse(f"{CHAIN.format('in.zarr')} -o out.h5")
    assert_same_results("out.h5", "twin.h5")


@pytest.mark.parametrize("version", [2, 3])
def test_arrays_of_other_shapes_and_types(counts, version):
    cube = np.arange(240 * 5 * 7, dtype="i2").reshape(240, 5, 7)
    gaps = np.where(np.arange(240) < 130, np.nan, 0.5)
    texts = np.array(["é€😀", "", "abc"] * 80)
    records = np.array([(0, ""), (0, ""), (7, "ñ")], dtype=[("n", "i4"), ("text", "U2")])
    counts.obsm.update(cube=cube, texts=texts[:, None].astype(object))
    counts.obs["gaps"] = gaps
    counts.uns.update(
        fixed=texts, records=records, same=np.array(["-"] * 9 + ["x" * 10**6], object)
    )
    write_store(counts, version, consolidates=False)
    layout = {"order": "F"} if version == 2 else {"filters": TransposeCodec(order=(1, 2, 0))}
    shards = {} if version == 2 else {"shards": (64, 4, 6)}
    recode("obsm/cube", chunks=(32, 2, 3), **layout, **shards)
    recode("obs/gaps", chunks=(50,), fill_value=np.nan)
    recode("obs/_index", chunks=(33,))
    recode("uns/fixed", texts, chunks=(100,))
    recode("uns/records", records, chunks=(2,), fill_value=records[0])
    recode("uns/same", chunks=(4,), fill_value="-")
    ours, notes = run("subset in.zarr --rows 240,41,40,131")
    assert not notes
    wanted = anndata.read_zarr("in.zarr")[[239, 40, 39, 130]]
    assert_same(ours.obs, wanted.obs.copy(), "obs")
    assert_array_equal(ours.obsm["cube"], wanted.obsm["cube"])
    assert ours.obsm["texts"].tolist() == wanted.obsm["texts"].tolist()
    for name in ("fixed", "records", "same"):
        assert ours.uns[name].tolist() == wanted.uns[name].tolist()


@pytest.mark.parametrize(("version", "chunk"), [(2, "1"), (3, "c/1")])
def test_missing_chunks(counts, version, chunk):
    write_store(counts, version, consolidates=False)
    for part in ("data", "indices", "indptr"):
        recode(f"X/{part}", chunks=(100,))
    for part in ("indices", "indptr"):
        os.rename(f"in.zarr/X/{part}/{chunk}", "kept")
        assert f"the chunk X/{part}/{chunk} is missing" in refusal()
        os.rename("kept", f"in.zarr/X/{part}/{chunk}")
    os.remove(f"in.zarr/X/data/{chunk}")
    os.rename("in.h5ad", "twin.h5ad")
    for words in ("convert in.zarr", "merge twin.h5ad in.zarr"):
        done = attempt(f"{words} --quiet --device {DEVICE} -o out.h5")
        assert f"X/data/{chunk} is missing, so its entries" in done.stderr
    assert_array_equal(
        run("convert in.zarr")[0].X.toarray(), anndata.read_zarr("in.zarr").X.toarray()
    )


@pytest.mark.parametrize("version", [2, 3])
def test_zeros_that_anndata_leaves_out(counts, version):
    zeros = {"seed": 0, "share": 0.0, "flag": False, "text": ""}
    counts.uns["params"] = zeros
    write_store(counts, version)
    ours, notes = run("convert in.zarr")
    assert not notes
    assert ours.uns["params"] == zeros


@pytest.mark.parametrize(("version", "chunk"), [(2, "0"), (3, "c/0")])
def test_likely_losses_warn(counts, version, chunk):
    counts.layers["other"] = counts.X * 2
    counts.obsm["scores"] = np.ones((240, 2))
    documents = [".zarray", ".zattrs"] if version == 2 else ["zarr.json"]
    for lost, warning in (
        ([f"layers/other/data/{chunk}"], f"the chunk layers/other/data/{chunk} is missing"),
        ([f"obs/_index/{chunk}"], f"the chunk obs/_index/{chunk} is missing"),
        ([f"obsm/scores/{name}" for name in documents], "/obsm/scores"),
    ):
        write_store(counts, version, consolidates=False)
        for name in lost:
            os.remove(f"in.zarr/{name}")
        done = attempt(f"convert in.zarr --quiet --device {DEVICE} -o out.h5")
        assert f"warning: in.zarr: {warning}" in done.stderr


def test_a_copy_without_the_top_files(counts):
    write_store(counts, 2)
    for path in Path("in.zarr").glob(".z*"):
        path.unlink()
    assert "again with its hidden files" in refusal()


def edit(path, **changes):
    Path(path).write_text(json.dumps(json.loads(Path(path).read_text()) | changes))


def test_a_missing_chunk_without_a_fill_value(counts):
    write_store(counts, 2, consolidates=False)
    edit("in.zarr/X/data/.zarray", fill_value=None)
    os.remove("in.zarr/X/data/0")
    assert "the chunk X/data/0 is missing, and its array has no fill value" in refusal()


@pytest.mark.parametrize("encoding", ["v2 blosc", "v2 zstd", "gzip", "big-endian", "shards"])
def test_a_file_that_is_cut_short_is_named(counts, encoding):
    version, options = ENCODINGS[encoding]
    write_store(counts, version, consolidates=False)
    recode("X/data", **{"chunks": (777,)} | options)
    name = "X/data/2" if version == 2 else "X/data/c/2"
    whole = Path("in.zarr", name).read_bytes()
    for size in (0, 3, len(whole) // 2, len(whole) - 1):
        Path("in.zarr", name).write_bytes(whole[:size])
        for limit in ("", "--memory-limit 300K"):
            assert f" {name} is " in refusal(f"normalize in.zarr {limit} -o out.h5")
    assert not Path("out.h5").exists()


def test_a_changed_bit_under_a_checksum_is_named(counts):
    write_store(counts, consolidates=False)
    recode("X/data", chunks=(500,), shards=(2000,), compressors=[ZstdCodec(), Crc32cCodec()])
    shard = Path("in.zarr/X/data/c/1")
    whole = shard.read_bytes()
    for place in [*range(0, len(whole), len(whole) // 10), *range(-68, 0, 8), -1]:
        damaged = bytearray(whole)
        damaged[place] ^= 4
        shard.write_bytes(damaged)
        assert " X/data/c/1 is " in refusal()


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"codecs": [{"name": "bytes"}, {"name": "pcodec"}]}, "has the codec 'pcodec'"),
        ({"codecs": []}, "has no valid 'codecs'"),
        ({"chunk_grid": {"name": "rectilinear"}}, "has the chunk grid 'rectilinear'"),
        ({"chunk_grid": {"name": "regular", "configuration": {"chunk_shape": [0]}}}, "chunk_shape"),
        ({"storage_transformers": [{"name": "moved"}]}, "has the storage transformer 'moved'"),
        ({"offset": {"by": 1}}, "has the extension 'offset'"),
        ({"zarr_format": 4}, "has no metadata"),
    ],
)
def test_faulty_metadata(counts, changes, complaint):
    write_store(counts, consolidates=False)
    edit("in.zarr/X/indices/zarr.json", remark={"must_understand": False})
    edit("in.zarr/X/data/zarr.json", **changes)
    message = refusal()
    assert "/X/data " in message
    assert complaint in message


def test_a_matrix_that_each_thread_reads_a_part_of(cudaverse):
    """Over 2^22 entries become compact rows, and one large shard takes all threads to hash."""
    random = np.random.default_rng(2)
    data = anndata.AnnData(sp.csr_matrix(random.poisson(2, (2500, 2000)).astype("f4")))
    data.write_h5ad("in.h5ad")
    write_store(data, consolidates=False)
    recode("X/data", chunks=(50_000,), shards=(1_000_000,))
    recode("X/indices", chunks=(700_001,), shards=(7_000_010,), compressors=None)
    stages = "then normalize --log1p then hvg --features 50"
    cudaverse(f"filter in.h5ad --min-features 1 {stages} -o twin.h5")
    checksums = set()
    for threads in (1, 5):
        cudaverse(f"filter in.zarr --min-features 1 {stages} --threads {threads} -o out.h5")
        assert_same_results("out.h5", "twin.h5")
        checksums.add(recorded_input("out.h5")["checksum"])
    assert len(checksums) == 1


@pytest.mark.skipif(not shutil.which("mpirun"), reason="needs MPI")
def test_ranks_share_a_store(cudaverse, counts, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))  # Open MPI's jobs race for a folder in it
    write_store(counts, consolidates=False)
    recode("X/data", chunks=(300,), shards=(2100,))
    cudaverse(f"{CHAIN.format('in.h5ad')} -o twin.h5")
    words = shlex.split(f"{CHAIN.format('in.zarr')} --mpi --device {DEVICE} -o out.h5")
    launcher = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", "2"]
    subprocess.run([*launcher, os.environ["CUDAVERSE"], *words], check=True)
    assert_same_results("out.h5", "twin.h5")


def test_what_cannot_be_read_is_named(counts):
    counts.uns["when"] = np.arange(3)
    write_store(counts, 2, consolidates=False)
    recode("uns/when", np.arange(3).astype("M8[s]"))
    assert "/uns/when has the data type '<M8[s]'" in run("convert in.zarr")[1]
    recode("X/data", compressors=numcodecs.BZ2())
    assert "/X/data has the codec 'bz2'" in refusal()
    zarr.open_group("other.zarr").create_array("matrix", data=np.eye(3))
    assert "without AnnData's obs and var" in refusal("convert other.zarr -o out.h5")


@pytest.mark.parametrize(("version", "document"), [(2, ".zarray"), (3, "zarr.json")])
def test_consolidated_metadata(counts, version, document):
    counts.layers["other"] = counts.X * 2
    write_store(counts, version)
    recode("X/data", counts.X.data + 1, chunks=(99,))  # which the consolidated copy does not know
    os.remove(f"in.zarr/X/indices/{document}")
    assert_array_equal(run("convert in.zarr")[0].X.data, counts.X.data + 1)
    shutil.rmtree("in.zarr/layers/other")
    assert "lists layers/other/" in refusal()


def test_it_is_an_input_like_any_other(cudaverse, counts):
    counts.layers["twice"] = counts.X * 2
    counts.write_h5ad("in.h5ad")
    write_store(counts)
    write_store(counts, 2, "second.zarr")
    facts = json.loads(attempt("info in.zarr/ --dataset layers/twice --json").stdout)
    assert (facts["format"], facts["observations"], facts["features"]) == ("zarr", *counts.shape)

    shutil.copy("in.h5ad", "second.h5ad")
    Path("sheet.csv").write_text("sample,path\nin,in.zarr\nsecond,second.zarr\n")
    cudaverse("merge in.h5ad second.h5ad then normalize -o twin.h5")
    for inputs in ("in.zarr/ second.zarr", "--samples sheet.csv --memory-limit 1M"):
        cudaverse(f"merge {inputs} then normalize -o out.h5")
        assert_same_results("out.h5", "twin.h5")

    for output in ("in.zarr/out.h5", "in.zarr/uns/tables/"):
        assert f"{output} lies inside the input in.zarr" in refusal(f"convert in.zarr -o {output}")
    assert "is a folder" in refusal("convert in.h5ad --row-names in.zarr -o out.h5")


def test_the_store_behind_a_result(cudaverse, counts):
    counts.obsm["kept"] = np.arange(480.0).reshape(240, 2)
    write_store(counts)
    cudaverse("normalize in.zarr then pca --components 4 -o first.h5")
    recorded = recorded_input("first.h5")
    files = [path for path in Path("in.zarr").rglob("*") if path.is_file()]
    assert (recorded["format"], recorded["bytes"]) == ("zarr", sum(f.stat().st_size for f in files))
    shutil.copytree("in.zarr", "copy.zarr", copy_function=shutil.copy)
    shutil.rmtree("in.zarr")
    os.rename("copy.zarr", "in.zarr")
    for litter in (".DS_Store", "X/._zarr.json"):
        Path("in.zarr", litter).write_text("from a file manager")
    assert_array_equal(run("knn first.h5 -k 3")[0].obsm["kept"], counts.obsm["kept"])
    assert attempt(f"verify first.h5 --device {DEVICE}").returncode == 0
    zarr.open_array("in.zarr/obsm/kept")[0, 0] = 5
    done = attempt(f"verify first.h5 --device {DEVICE}")
    assert done.returncode == 1
    assert "has changed" in done.stdout + done.stderr


@pytest.mark.parametrize("version", [2, 3])
def test_only_an_array_without_metadata_is_said_to_be_lost(counts, version):
    counts.obsm["X_pca"] = np.arange(1.0, 1 + counts.n_obs * 4).reshape(-1, 4)
    write_store(counts, version, consolidates=False)
    encoding = {"name": "v2" if version == 2 else "default", "separator": "/"}
    recode("obsm/X_pca", chunks=(50, 2), chunk_key_encoding=encoding)
    words = f"convert in.zarr -o out.h5 --device {DEVICE}"
    sound = attempt(words)
    assert sound.returncode == 0
    assert "warning" not in sound.stderr
    for name in [".zarray", ".zattrs"] if version == 2 else ["zarr.json"]:
        Path("in.zarr/obsm/X_pca", name).unlink()
    assert "/obsm/X_pca has chunks but no metadata" in attempt(words).stderr
