"""A chain that is split over commands gives the whole chain's .h5ad, and scanpy's numbers."""

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
import scanpy as sc
import scipy.sparse

NORMALIZE = "normalize --scale-factor 1e4 --log1p"
CHAIN = [
    "filter --min-features 30",
    NORMALIZE,
    "filter --min-observations 5 --name genes",
    "hvg --features 80",
    "pca --components 8",
    "knn -k 8",
    "leiden",
    "subset --where 'leiden != 2' --where 'depth > 0.1'",
    "hvg --use expression --features 50 --replace",
    "pca --components 5 --replace",
    "knn -k 5",
]


@pytest.fixture
def atlas(counts):
    random = np.random.default_rng(2)
    counts.obs["depth"] = random.uniform(size=counts.n_obs)
    counts.obs["leiden"] = pd.Categorical(random.choice(["a", "b"], counts.n_obs))
    counts.var["highly_variable"] = random.uniform(size=counts.n_vars) < 0.5
    counts.layers["spliced"] = counts.X * 2
    counts.obsm["X_scVI"] = random.normal(size=(counts.n_obs, 4))
    counts.obsp["near"] = scipy.sparse.random(counts.n_obs, counts.n_obs, 0.02, "csr", rng=1)
    counts.uns["note"] = "kept"
    counts.raw = counts.copy()
    counts.write_h5ad("in.h5ad")
    return counts


def with_input(stages, path):
    name, _, rest = " then ".join(stages).partition(" ")
    return f"{name} {path} {rest}"


def normalised(counts):
    dense = counts.toarray()
    return np.log1p(dense / dense.sum(axis=1, keepdims=True) * 1e4)


def datasets(path):
    found = {}

    def visit(name, item):
        if isinstance(item, h5py.Dataset) and not name.startswith("uns/cudaverse"):
            found[name] = item[()]

    with h5py.File(path) as file:
        file.visititems(visit)
        for frame in ("obs", "var"):
            found[frame] = file[frame].attrs["column-order"]
    return found


def test_every_split_gives_the_same_h5ad(cudaverse, atlas):
    cudaverse(f"{with_input(CHAIN, 'in.h5ad')} -o whole.h5ad")
    whole = datasets("whole.h5ad")
    assert {"X/data", "layers/counts/data", "layers/spliced/data", "obsm/X_scVI"} <= set(whole)
    for split in range(1, len(CHAIN)):
        cudaverse(f"{with_input(CHAIN[:split], 'in.h5ad')} -o first.h5")
        cudaverse(f"{with_input(CHAIN[split:], 'first.h5')} -o split.h5ad")
        parts = datasets("split.h5ad")
        assert sorted(parts) == sorted(whole), split
        for name, values in whole.items():
            np.testing.assert_array_equal(parts[name], values, f"{name} at {split}")


def test_a_closer_look_agrees_with_scanpy(cudaverse, to_anndata, atlas):
    cudaverse(f"{with_input(CHAIN[:7], 'in.h5ad')} -o study.h5 -o study.h5ad")
    ours = to_anndata(with_input(CHAIN[7:], "study.h5"))
    study = anndata.read_h5ad("study.h5ad")
    theirs = study[(study.obs["leiden"] != "2") & (study.obs["depth"] > 0.1)].copy()
    sc.pp.highly_variable_genes(theirs, n_top_genes=50)
    sc.pp.pca(theirs, n_comps=5, svd_solver="arpack", dtype="float64")
    assert list(ours.obs_names) == list(theirs.obs_names)
    assert list(ours.obs["leiden"]) == list(theirs.obs["leiden"])
    assert list(ours.var["highly_variable"]) == list(theirs.var["highly_variable"])
    assert (ours.X != theirs.X).nnz == 0
    np.testing.assert_allclose(abs(ours.obsm["X_pca"]), abs(theirs.obsm["X_pca"]), atol=1e-7)


@pytest.mark.parametrize("split", [False, True])
@pytest.mark.parametrize("key", ["spliced", "raw", "counts"])
def test_another_matrix_can_be_normalised(cudaverse, to_anndata, atlas, key, split):
    atlas.layers["counts"] = atlas.X * 3
    atlas = atlas[:, 20:].copy()
    atlas.write_h5ad("in.h5ad")
    stages = ["subset --rows 11-200", f"{NORMALIZE} --use {key}", "pca --components 3", "knn"]
    if split:
        cudaverse(f"{with_input(stages[:3], 'in.h5ad')} -o first.h5")
    ours = to_anndata(
        with_input(stages[3:], "first.h5") if split else with_input(stages, "in.h5ad")
    )
    theirs = atlas[10:200].raw.to_adata() if key == "raw" else atlas[10:200].copy()
    theirs.X = theirs.X if key == "raw" else theirs.layers[key]
    assert list(ours.var_names) == list(theirs.var_names)
    assert (ours.layers["counts"] != theirs.X).nnz == 0
    np.testing.assert_allclose(ours.X.toarray(), normalised(theirs.X), rtol=1e-13)
    np.testing.assert_array_equal(ours.obsm["X_scVI"], atlas.obsm["X_scVI"][10:200])


def test_genes_dropped_from_the_counts_leave_the_expression(to_anndata, atlas):
    ours = to_anndata(
        f"{with_input([NORMALIZE], 'in.h5ad')} then filter --use counts --min-observations 50"
    )
    kept = np.asarray((atlas.X > 0).sum(axis=0)).ravel() >= 50
    assert list(ours.var_names) == list(atlas.var_names[kept])
    assert (ours.layers["counts"] != atlas.X[:, kept]).nnz == 0
    np.testing.assert_allclose(ours.X.toarray(), normalised(atlas.X)[:, kept], rtol=1e-13)
    assert "matrix" not in ours.obsm


def test_uns_describes_what_remains(to_anndata, atlas):
    stages = [NORMALIZE, "pca --components 4", "leiden", "subset --rows 1-99"]
    ours = to_anndata(f"{with_input(stages, 'in.h5ad')} then leiden --resolution 2 --replace")
    assert [key for key in ours.uns["leiden"] if key.startswith("params")] == ["params"]
    assert ours.uns["leiden"]["params"]["resolution"] == 2
    assert "log1p" in ours.uns and "matrix" not in ours.obsm
    assert (
        "log1p" not in to_anndata(f"{with_input(stages, 'in.h5ad')} then aggregate --by leiden").uns
    )
