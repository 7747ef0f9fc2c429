"""scanpy gets the same answers, and carries on from ours."""

import json

import numpy as np
import pytest
import scanpy as sc
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import adjusted_rand_score, homogeneity_score
from umap.umap_ import fuzzy_simplicial_set

SELECTION = (
    "filter in.h5ad --min-features 60 --min-observations 3"
    " then normalize --scale-factor 1e4 --log1p then hvg --features 100"
)
ANALYSIS = "pca --components 10 then knn -k 14 then kmeans --centers 4 --restarts 5"


def test_the_usual_chain_agrees_with_scanpy(to_anndata, counts):
    ours = to_anndata(f"{SELECTION} then {ANALYSIS}")
    totals, detected = counts.X.sum(1).A1, (counts.X > 0).sum(1).A1
    theirs = counts.copy()
    sc.pp.filter_cells(theirs, min_genes=60)
    sc.pp.filter_genes(theirs, min_cells=3)
    assert theirs.n_obs < counts.n_obs and theirs.n_vars < counts.n_vars
    assert list(ours.obs_names) == list(theirs.obs_names)
    assert list(ours.var_names) == list(theirs.var_names)
    assert_array_equal(ours.obs["total_counts"], totals[detected >= 60])
    assert_array_equal(ours.obs["n_genes_by_counts"], detected[detected >= 60])
    assert_array_equal(ours.layers["counts"].toarray(), theirs.X.toarray())

    theirs.X = theirs.X.toarray()  # its sparse normalisation cannot run uncompiled
    sc.pp.normalize_total(theirs, target_sum=1e4)
    sc.pp.log1p(theirs)
    assert_allclose(ours.X.toarray(), theirs.X, atol=1e-12)
    assert "log1p" in ours.uns

    sc.pp.highly_variable_genes(theirs, n_top_genes=100, flavor="seurat")
    assert ours.var["highly_variable"].dtype == bool
    assert_array_equal(ours.var["highly_variable"], theirs.var["highly_variable"])
    for column in "means", "dispersions", "dispersions_norm":
        assert_allclose(ours.var[column], theirs.var[column], atol=1e-6)

    sc.pp.pca(theirs, n_comps=10, svd_solver="arpack", dtype="float64")
    signs = np.sign((ours.varm["PCs"] * theirs.varm["PCs"]).sum(0))
    assert_allclose(ours.varm["PCs"] * signs, theirs.varm["PCs"], atol=1e-8)
    assert_allclose(ours.obsm["X_pca"] * signs, theirs.obsm["X_pca"], atol=1e-7)
    for key in "variance", "variance_ratio":
        assert_allclose(ours.uns["pca"][key], theirs.uns["pca"][key], rtol=1e-8)

    sc.pp.neighbors(theirs, n_neighbors=15)
    for key in "distances", "connectivities":
        assert_allclose(ours.obsp[key].toarray(), theirs.obsp[key].toarray(), atol=1e-4)
    assert ours.uns["neighbors"]["params"]["n_neighbors"] == 15


def test_scanpy_carries_on(to_anndata, counts):
    data = to_anndata(f"{SELECTION} then {ANALYSIS}")
    assert list(data.obs["kmeans"].cat.categories) == ["1", "2", "3", "4"]
    assert adjusted_rand_score(data.obs["type"], data.obs["kmeans"]) == 1
    assert json.loads(data.uns["cudaverse"]["provenance"])["stages"][2]["stage"] == "hvg"

    sc.tl.leiden(data, flavor="igraph", n_iterations=2)
    assert adjusted_rand_score(data.obs["type"], data.obs["leiden"]) == 1
    sc.tl.umap(data, maxiter=5, init_pos="random")
    assert np.isfinite(data.obsm["X_umap"]).all()
    assert sc.pl.pca(data, color="kmeans", show=False).collections
    sc.pl.pca_variance_ratio(data, show=False)
    sc.pl.pca_loadings(data, show=False)
    sc.pl.highly_variable_genes(data, show=False)
    data.write_h5ad("again.h5ad")


@pytest.mark.parametrize("k", [1, 2, 14])
def test_connectivities_with_duplicates_and_ties(to_anndata, k):
    points = np.random.default_rng(k).integers(0, 4, (150, 3)).astype(float)
    points[:20] = points[0]
    sc.AnnData(points).write_h5ad("in.h5ad")
    data = to_anndata(f"knn in.h5ad -k {k} --threads 1")
    found, own = data.obsp["distances"], np.arange(len(points))[:, None]
    wanted = fuzzy_simplicial_set(
        points,
        k + 1,
        None,
        None,
        knn_indices=np.hstack([own, found.indices.reshape(-1, k)]),
        knn_dists=np.hstack([0 * own, found.data.reshape(-1, k)]),
    )[0]
    graph = data.obsp["connectivities"].toarray()
    assert_allclose(graph, wanted.toarray(), atol=1e-4)
    assert_array_equal(graph, graph.T)

    sc.AnnData(points * 2.0**600).write_h5ad("in.h5ad")
    scaled = to_anndata(f"knn in.h5ad -k {k} --threads 3")
    assert_array_equal(scaled.obsp["connectivities"].toarray(), graph)


def test_a_renamed_search_has_keys_of_its_own(to_anndata, counts):
    data = to_anndata(
        f"{SELECTION} then pca --components 5 --name small then knn --name near --metric cosine"
    )
    assert data.obsm["X_small"].shape == (data.n_obs, 5)
    assert data.varm["small_rotation"].shape == (data.n_vars, 5)
    assert data.uns["near"]["params"]["metric"] == "cosine"
    assert data.uns["near"]["params"]["use_rep"] == "X_small"
    sc.tl.leiden(data, flavor="igraph", n_iterations=2, neighbors_key="near")
    assert homogeneity_score(data.obs["type"], data.obs["leiden"]) == pytest.approx(1)
