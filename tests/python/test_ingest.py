"""scanpy maps new cells onto our .h5ad, and goes on from one that it had worked on before."""

import numpy as np
import pytest
import scanpy as sc
from numpy.testing import assert_allclose, assert_array_equal
from scanpy.tools._ingest import Ingest
from sklearn.neighbors import NearestNeighbors
from umap.umap_ import find_ab_params

ANALYSIS = "pca --components 10 then knn -k 14"


@pytest.fixture(autouse=True)
def exact_search(monkeypatch):
    """pynndescent takes minutes to compile, so an exact search of the same rows stands in."""

    class Search:
        def __init__(self, rows):
            self.index = NearestNeighbors().fit(rows)

        def query(self, rows, k, epsilon):
            return self.index.kneighbors(rows, k)[::-1]

    def start(ingest, *_, **__):
        ingest._nnd_idx = Search(ingest._rep)

    monkeypatch.setattr(Ingest, "_init_pynndescent", start)


@pytest.fixture
def logs(to_anndata, counts):
    """Also saved as logs.h5ad."""
    data = to_anndata("filter in.h5ad --min-features 60 then normalize --scale-factor 1e4 --log1p")
    data = sc.AnnData(data.X, data.obs[["type"]].astype(str).astype("category"), data.var[[]])
    data.write_h5ad("logs.h5ad")
    return data


def ingested(logs, reference, **obsm):
    query = sc.AnnData(logs.X[::-1].copy(), var=logs.var, obsm=obsm)
    sc.tl.ingest(query, reference, obs="type", embedding_method="pca")
    assert list(query.obs["type"]) == list(logs.obs["type"])[::-1]
    return query


@pytest.mark.parametrize(
    ("chain", "is_masked"),
    [
        (f"convert logs.h5ad then {ANALYSIS}", False),
        (f"hvg logs.h5ad --features 100 then {ANALYSIS} then umap --epochs 5", True),
        (f"hvg logs.h5ad --features 100 --name chosen then {ANALYSIS}", True),
        (f"hvg logs.h5ad --features 200 then hvg --features 100 --name few then {ANALYSIS}", True),
        (f"hvg logs.h5ad --features 100 then subset --columns 1-80 then {ANALYSIS}", False),
        ("hvg logs.h5ad --features 100 then pca --components 10 --no-center then knn", True),
    ],
)
def test_ingest_projects_and_labels(to_anndata, logs, chain, is_masked):
    reference = to_anndata(chain)
    assert_allclose(
        ingested(logs, reference).obsm["X_pca"][::-1], reference.obsm["X_pca"], atol=1e-8
    )
    params = reference.uns["pca"]["params"]
    assert params["use_highly_variable"] == is_masked
    if is_masked:
        assert reference.uns["hvg"]["flavor"] == "seurat"
        assert_array_equal(reference.var[params["mask_var"]], reference.varm["PCs"].any(axis=1))
    if is_masked and params["zero_center"]:
        again = sc.pp.pca(reference, n_comps=10, svd_solver="arpack", dtype="float64", copy=True)
        assert_allclose(abs(again.obsm["X_pca"]), abs(reference.obsm["X_pca"]), atol=1e-6)


def test_after_scaling_the_scores_come_from_predict(to_anndata, logs):
    reference = to_anndata(
        "hvg logs.h5ad --features 100 then pca --components 10 --scale then knn -o model.h5"
    )
    assert reference.uns["neighbors"]["params"]["use_rep"] == "X_pca"
    scores = to_anndata("predict logs.h5ad --model model.h5").obsm["X_pca"]
    ingested(logs, reference, X_pca=scores[::-1])


@pytest.mark.parametrize("min_dist", [0.1, 0.5, 3])
def test_umap_has_its_curve(to_anndata, logs, min_dist):
    data = to_anndata(f"pca logs.h5ad --components 4 then umap --epochs 2 --min-dist {min_dist}")
    params = data.uns["umap"]["params"]
    assert_allclose([params["a"], params["b"]], find_ab_params(max(min_dist, 1), min_dist), 1e-3)


@pytest.mark.parametrize(
    ("chain", "searched"),
    [
        ("knn logs.h5ad", "X"),
        ("knn logs.h5ad then pca", "X"),
        ("knn logs.h5ad then arith --add 1", None),
        ("hvg logs.h5ad --features 100 then knn", None),
        ("knn logs.h5ad --use X_scVI", "X_scVI"),
        ("knn logs.h5ad --use X_pca", "X_pca"),
        ("knn logs.h5ad --use X_pca then pca --use expression", "X_pca_input"),
        ("knn logs.h5ad --use doubled", None),
        ("pca logs.h5ad then knn --use expression", "X"),
        ("pca logs.h5ad --name a then subset --rows 1-99 then knn", "X_a"),
        ("pca logs.h5ad --name a then pca --name b --use expression then knn --use a", "X_a"),
        ("pca logs.h5ad then umap --epochs 2 then knn --use umap", "X_umap"),
    ],
)
def test_use_rep_is_the_matrix_that_was_searched(to_anndata, logs, chain, searched):
    for seed, key in enumerate(["X_scVI", "X_pca"]):
        logs.obsm[key] = np.random.default_rng(seed).normal(size=(logs.n_obs, 3))
    logs.layers["doubled"] = logs.X * 2
    logs.write_h5ad("logs.h5ad")
    data = to_anndata(chain)
    params = data.uns["neighbors"]["params"]
    assert params.get("use_rep") == searched and "n_pcs" not in params
    assert params.get("layer") == ("doubled" if "doubled" in chain else None)
    if searched:
        rows = data.X.toarray() if searched == "X" else data.obsm[searched]
        found = data.obsp["distances"][0]
        assert_allclose(np.linalg.norm(rows[found.indices] - rows[0], axis=1), found.data)


def test_scanpys_own_results_stay_consistent(to_anndata, logs):
    logs.X = logs.X.toarray()
    sc.pp.highly_variable_genes(logs, n_top_genes=80)
    sc.pp.pca(logs, n_comps=5)
    sc.pp.neighbors(logs)
    sc.tl.leiden(logs, flavor="igraph", n_iterations=2)
    sc.tl.paga(logs, groups="leiden")
    sc.tl.rank_genes_groups(logs, "leiden")
    sc.tl.dendrogram(logs, "leiden")
    sc.pl.pca(logs, color="leiden", show=False)
    logs.uns["cudaverse"] = {"provenance": "earlier"}
    logs.write_h5ad("logs.h5ad")

    data = to_anndata(
        "hvg logs.h5ad --features 100 then pca --components 9 then knn -k 70 then leiden"
    )
    assert_array_equal(data.obsm["X_pca_input"], logs.obsm["X_pca"])
    assert_array_equal(data.varm["PCs_input"], logs.varm["PCs"])
    assert data.uns["pca_input"]["params"]["mask_var"] == "highly_variable_input"
    assert data.uns["cudaverse_input"] == {"provenance": "earlier"}
    assert data.uns["neighbors_input"]["params"]["use_rep"] == "X_pca_input"
    assert data.uns["rank_genes_groups"]["params"]["groupby"] == "leiden_input"
    assert data.uns["paga"]["groups"] == "leiden_input"
    assert list(data.uns["dendrogram_leiden_input"]["groupby"]) == ["leiden_input"]
    assert list(data.uns["leiden_input_colors"]) == list(logs.uns["leiden_colors"])
    assert not {"leiden_colors", "leiden_sizes", "dendrogram_leiden"} & set(data.uns)

    sc.tl.leiden(
        data, flavor="igraph", n_iterations=2, neighbors_key="neighbors_input", key_added="again"
    )
    assert list(data.obs["again"]) == list(logs.obs["leiden"])
    sc.pl.rank_genes_groups_dotplot(data, n_genes=2, show=False)
    sc.pl.paga(data, show=False)
    ingested(logs, data)
    sc.tl.paga(data, groups="leiden")
    sc.tl.rank_genes_groups(data, "leiden")
    data.write_h5ad("again.h5ad")
