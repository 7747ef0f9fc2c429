"""t-SNE is as good as scikit-learn's, by scikit-learn's own measures."""

import h5py
import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform
from sklearn.datasets import load_digits
from sklearn.manifold import TSNE, trustworthiness
from sklearn.manifold._t_sne import _joint_probabilities_nn
from sklearn.neighbors import kneighbors_graph


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_digits_are_laid_out_as_well_as_by_scikit_learn(cudaverse, metric):
    digits = load_digits().data[:300]
    digits = digits + np.random.default_rng(0).normal(0, 0.01, digits.shape)  # breaks ties
    np.save("digits.npy", digits)
    cudaverse(f"tsne digits.npy --perplexity 15 --iterations 500 --metric {metric} -o out.h5")
    with h5py.File("out.h5") as result:
        ours, divergence = result["tsne/coordinates"][:], result["tsne/kl_divergence"][()]
    theirs = TSNE(perplexity=15, max_iter=500, metric=metric, random_state=0).fit(digits)

    def trust(layout):
        return trustworthiness(digits, layout, n_neighbors=15, metric=metric)

    assert trust(ours) > trust(theirs.embedding_) - 0.01
    assert divergence < 1.15 * theirs.kl_divergence_

    squares = kneighbors_graph(digits, 45, mode="distance", metric=metric).power(2)
    p = _joint_probabilities_nn(squares, 15, 0).toarray()
    q = squareform(1 / (1 + pdist(ours, "sqeuclidean")))
    linked = p > 0
    direct = (p[linked] * np.log(p[linked] * q.sum() / q[linked])).sum()
    assert divergence == pytest.approx(direct, abs=2e-3)
