"""knn --recall and dedup on the PCA scores of real cells (Kang et al. 2018)."""

import anndata
import h5py
import numpy as np
import pytest
import test_public_studies
from scipy.sparse import coo_matrix, vstack
from scipy.sparse.csgraph import connected_components
from scipy.spatial import cKDTree

pytestmark = test_public_studies.pytestmark


@pytest.fixture
def scores(cudaverse):
    """2,000 cells are too few to be probed, so each is drawn five times at half its depth."""
    cudaverse(f"merge --samples {test_public_studies.STUDY / 'kang_samples.csv'} -o cells.h5ad")
    counts = vstack([anndata.read_h5ad("cells.h5ad").X] * 5).tocsr()
    counts.data = np.random.default_rng(0).binomial(counts.data.astype(int), 0.5).astype(float)
    anndata.AnnData(counts).write_h5ad("drawn.h5ad")
    cudaverse(
        "normalize drawn.h5ad --scale-factor 1e4 --log1p then hvg --features 1000"
        " then pca --components 30 -o x.npy"
    )
    return np.load("x.npy")


def test_the_recall_is_reached_and_recorded(cudaverse, scores):
    for metric in ["euclidean", "cosine", "dot"]:
        cudaverse(f"knn x.npy --metric {metric} -o exact.npy")
        exact = np.load("exact.npy")
        assert len(exact) == len(scores)
        recalls = []
        for wanted in [0.8, 0.95, 0.99]:
            cudaverse(f"knn x.npy --metric {metric} --recall {wanted} -o found.h5")
            with h5py.File("found.h5") as result:
                found, recorded = result["knn/index"][()], result["knn/recall"][()]
            shares = (exact[:, :, None] == found[:, None, :]).any(axis=2).mean(axis=1)
            assert shares.mean() >= wanted
            assert abs(recorded - shares.mean()) <= 4 * shares.std() / np.sqrt(1024)
            recalls.append(shares.mean())
        assert recalls[0] < 1  # or nothing was probed


def test_dedup_finds_the_components_that_scipy_does(cudaverse, scores):
    pairs = cKDTree(scores).query_pairs(6, output_type="ndarray")
    graph = coo_matrix((np.ones(len(pairs)), pairs.T), shape=(len(scores),) * 2)
    count, groups = connected_components(graph, directed=False)
    assert 1 < count < len(scores)
    cudaverse("dedup x.npy --radius 6 --index-base 0 -o groups.npy")
    np.testing.assert_array_equal(np.load("groups.npy"), groups)
