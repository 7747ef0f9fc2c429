"""UMAP beside umap-learn, and diffusion maps beside NumPy."""

import h5py
import numpy as np
import pytest
import umap
from scipy.spatial.distance import pdist, squareform
from sklearn.datasets import load_digits
from sklearn.manifold import trustworthiness


@pytest.fixture
def digits(cudaverse):
    rows = load_digits().data[:300]
    np.save("digits.npy", rows)
    return rows


def test_digits_are_laid_out_as_well_as_by_umap_learn(cudaverse, digits):
    cudaverse("umap digits.npy --epochs 100 -o out.h5")
    with h5py.File("out.h5") as result:
        ours = result["umap/coordinates"][:]
    theirs = umap.UMAP(n_epochs=100, random_state=0).fit_transform(digits)
    trust = [trustworthiness(digits, layout, n_neighbors=15) for layout in (ours, theirs)]
    assert trust[0] > trust[1] - 0.01


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_the_diffusion_map_follows_its_definition(cudaverse, digits, metric):
    cudaverse(f"knn digits.npy --metric {metric} then diffmap --components 4 --time 2 -o out.h5")
    distances = pdist(digits, metric)
    kernel = squareform(np.exp(-0.5 * (distances / np.median(distances)) ** 2))
    roots = np.sqrt(kernel.sum(axis=1))
    values, vectors = np.linalg.eigh(kernel / np.outer(roots, roots))
    values, vectors = values[-2:-6:-1], vectors[:, -2:-6:-1]
    vectors *= np.sign(vectors[np.abs(vectors).argmax(axis=0), range(4)])
    with h5py.File("out.h5") as result:
        assert result["diffmap/sigma"][()] == pytest.approx(np.median(distances), rel=1e-12)
        np.testing.assert_allclose(result["diffmap/eigenvalues"], values, atol=1e-12)
        expected = vectors * values**2 / roots[:, None]
        np.testing.assert_allclose(result["diffmap/coordinates"], expected, atol=1e-12)
