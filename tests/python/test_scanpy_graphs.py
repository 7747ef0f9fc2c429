"""scanpy finds graphs, communities and layouts where it keeps its own."""

import igraph
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import scanpy as sc
import scipy.io
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import adjusted_rand_score, homogeneity_score

SCORES = "normalize in.h5ad --scale-factor 1e4 --log1p then pca --components 10"


def drawn_points(plot, data, **options):
    points = np.asarray(plot(data, show=False, **options).collections[0].get_offsets())
    plt.close("all")
    return points


def test_counts_become_clusters_and_a_picture(to_anndata, counts):
    data = to_anndata(
        "filter in.h5ad --min-observations 3 then normalize --scale-factor 1e4 --log1p then hvg"
        " then pca --components 30 then knn then leiden then umap"
    )
    found = data.obs["leiden"]
    assert list(found.cat.categories) == [str(label + 1) for label in range(found.nunique())]
    assert adjusted_rand_score(data.obs["type"], found) > 0.9
    assert data.uns["leiden"]["params"] == {"resolution": 1, "n_iterations": 2, "random_state": 0}
    assert data.uns["umap"]["params"]["epochs"] == 500
    assert_array_equal(drawn_points(sc.pl.umap, data, color="leiden"), data.obsm["X_umap"])

    sc.tl.rank_genes_groups(data, "leiden", method="t-test")
    assert data.uns["rank_genes_groups"]["names"].dtype.names == tuple(found.cat.categories)
    sc.tl.paga(data, groups="leiden")
    assert data.uns["paga"]["connectivities"].shape == (found.nunique(),) * 2
    sc.tl.leiden(data, flavor="igraph", n_iterations=2, key_added="theirs")
    assert adjusted_rand_score(data.obs["theirs"], found) > 0.9
    data.write_h5ad("again.h5ad")


def test_plots_show_the_leading_components(to_anndata, counts):
    data = to_anndata(f"{SCORES} then knn then tsne then diffmap --components 3 -o d/")
    for name, plot in ("tsne", sc.pl.tsne), ("diffmap", sc.pl.diffmap):
        table = pd.read_csv(f"d/{name}_coordinates.tsv", sep="\t", index_col=0)
        assert_allclose(drawn_points(plot, data), table.to_numpy()[:, :2])
    values = pd.read_csv("d/diffmap_eigenvalues.tsv", sep="\t", index_col=0)
    assert_allclose(data.uns["diffmap_evals"], values["eigenvalues"])

    data.uns["iroot"] = 0
    sc.tl.dpt(data, n_dcs=3)
    times = data.obs.groupby("type")["dpt_pseudotime"].median()
    assert times.idxmin() == data.obs["type"].iloc[0]


def test_renamed_groups_have_keys_of_their_own(cudaverse, to_anndata, counts):
    cudaverse(
        f"{SCORES} then knn then graph --weighting gaussian --name links -o links.mtx"
        " then louvain --name coarse --resolution 0.5 --seed 7 --table links -o a.h5"
    )
    data = to_anndata("umap a.h5 --name flat --epochs 20 then diffmap --name slow")
    graph = data.obsp["links"]
    assert_array_equal(graph.toarray(), scipy.io.mmread("links.mtx").toarray())
    assert data.uns["links"]["edges"] == graph.nnz / 2
    assert data.uns["links"]["params"]["sigma"] == data.uns["links"]["sigma"]
    assert data.uns["coarse"]["params"] == {"resolution": 0.5, "random_state": 7}
    network = igraph.Graph.Weighted_Adjacency(graph.toarray(), mode="undirected")
    modularity = network.modularity(list(data.obs["coarse"].cat.codes), "weight", resolution=0.5)
    assert data.uns["coarse"]["modularity"] == pytest.approx(modularity, abs=1e-12)
    drawn = drawn_points(sc.pl.embedding, data, basis="flat", color="coarse")
    assert_array_equal(drawn, data.obsm["X_flat"])
    assert data.obsm["X_slow"].shape[1] == len(data.uns["slow_evals"]) == 2

    sc.tl.leiden(data, flavor="igraph", n_iterations=2, obsp="links")
    assert homogeneity_score(data.obs["coarse"], data.obs["leiden"]) > 0.9


def test_a_graph_gives_way_to_the_keys_of_a_search(to_anndata, counts):
    data = to_anndata(f"{SCORES} then graph --name distances then knn -k 3")
    assert data.obsp["distances"].nnz == 3 * data.n_obs
    assert set(data.obsp["distances_"].data) == {1}
