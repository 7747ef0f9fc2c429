"""An .h5ad that cudaverse wrote, after anndata and scanpy have read, changed and saved it."""

import json
import warnings

import anndata
import h5py
import numpy as np
import pytest
import scanpy as sc
from conftest import attempt
from test_lossless import everything, write

CHAIN = (
    "filter in.h5ad --min-counts 50 --min-observations 3 then normalize --log1p "
    "then hvg --features 60 then pca --components 5 then knn -k 5 then graph then leiden "
    "then kmeans --centers 4 -o atlas.h5"
)
MAP = "predict in.h5ad --model saved.h5ad then knn --reference saved.h5ad -o new.h5 --device cpu"


def refusal(words):
    result = attempt(words)
    assert result.returncode == 1, result.stderr
    return result.stderr.splitlines()[-1]


def integrity():
    return json.loads(attempt("verify saved.h5ad --json").stdout)["integrity"]


@pytest.fixture
def atlas(counts, to_anndata):
    return to_anndata(CHAIN)


def assert_same_model(cudaverse):
    cudaverse("predict in.h5ad --model atlas.h5 -o expected.h5")
    cudaverse("predict in.h5ad --model saved.h5ad -o found.h5")
    with h5py.File("expected.h5") as expected, h5py.File("found.h5") as found:
        for path in ["pca/x", "kmeans/cluster"]:
            assert found[path][()].tobytes() == expected[path][()].tobytes()


@pytest.mark.parametrize("compression", [None, "gzip", "lzf"])
def test_a_file_that_was_only_saved_again_verifies(atlas, cudaverse, compression):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        atlas.write_h5ad("saved.h5ad", compression=compression)
    cudaverse("verify saved.h5ad")
    assert_same_model(cudaverse)


def test_additions_are_named_and_their_labels_transfer(atlas, cudaverse):
    atlas.obs["name"] = [f"type {number}" for number in atlas.obs["type"]]
    atlas.layers["twice"] = atlas.X * 2
    atlas.write_h5ad("saved.h5ad")
    assert {"/obs/name", "/layers/twice"} <= set(integrity()["added"])
    assert integrity()["altered"] == ["/obs"]
    assert attempt(f"{MAP} --transfer name -o new.h5ad").returncode == 0
    new = anndata.read_h5ad("new.h5ad")[atlas.obs_names]
    assert np.mean(new.obs["knn_label"].astype(str) == atlas.obs["name"].astype(str)) > 0.95


def test_fewer_cells_leave_only_the_model(atlas, cudaverse):
    atlas[10:].write_h5ad("saved.h5ad")
    assert_same_model(cudaverse)
    assert f"has {atlas.n_obs - 10} now" in refusal("report saved.h5ad -o page.html")
    assert "--reference-dataset obsm/X_pca" in refusal(MAP)
    assert attempt(f"{MAP} --reference-dataset obsm/X_pca --transfer leiden").returncode == 0
    assert "/obsm/X_pca" in integrity()["altered"]
    assert "has changed" in attempt("provenance saved.h5ad").stderr
    assert attempt("provenance out.h5ad").stderr == ""


def test_cells_in_another_order_are_noticed(atlas):
    atlas[::-1].write_h5ad("saved.h5ad")
    assert "subset or changed" in refusal(MAP)
    assert "obs/leiden" in attempt("report saved.h5ad -o page.html").stderr


def test_a_model_survives_while_its_genes_do(atlas, cudaverse):
    atlas[:, atlas.var["highly_variable"]].write_h5ad("saved.h5ad")
    assert_same_model(cudaverse)
    atlas[:, ::-1].write_h5ad("saved.h5ad")
    assert "varm/PCs" in refusal(MAP)


def test_another_pca_is_not_taken_for_ours(atlas):
    sc.pp.pca(atlas, n_comps=4)
    atlas.write_h5ad("saved.h5ad")
    assert "varm/PCs" in refusal("predict in.h5ad --model saved.h5ad -o new.h5")
    assert "obsm/X_pca" in refusal(MAP.replace("--model saved.h5ad", "--model atlas.h5"))


@pytest.mark.filterwarnings("ignore::anndata.ExperimentalFeatureWarning")
def test_a_change_to_any_carried_dataset_is_named(cudaverse):
    write(everything(), compression="gzip")
    cudaverse("subset in.h5ad --rows 40,3-30 --columns 2-35 -o saved.h5ad")
    cudaverse("verify saved.h5ad")
    altered = set()

    def alter(path, item):
        if not isinstance(item, h5py.Dataset) or not item.size or "cudaverse" in path:
            return
        values = np.array(item[()], dtype=item.dtype)
        cells = values[values.dtype.names[-1]] if values.dtype.names else values
        last = (-1,) * cells.ndim
        if cells.dtype.kind in "OS":
            cells[last] = b"?"
        else:
            cells[last] = cells[last] == 0
        item[()] = values
        altered.add(f"/{path}")

    with h5py.File("saved.h5ad", "r+") as file:
        file.visititems(alter)
    assert len(altered) > 100
    assert set(integrity()["altered"]) >= altered  # an index can have a second name


def test_altered_scores_are_no_choice_among_ties(atlas):
    atlas.obsm["X_pca"][:] = 0
    atlas.write_h5ad("saved.h5ad", convert_strings_to_categoricals=False)
    stages = json.loads(attempt("verify saved.h5ad --json").stdout)["stages"]
    assert stages[3]["status"] == "differs"
