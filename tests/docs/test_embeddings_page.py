"""The commands of docs/embeddings.md on planted topics and copies, against NumPy."""

import numpy as np
import pytest
from pages import run_page, run_shell

ROWS, COLUMNS, TOPICS, COPIES = 12_000, 64, 20, 300


def unit(vectors):
    vectors = vectors.astype(float)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    """The folder after the page's commands, and the vectors, whose last rows copy the first."""
    folder = tmp_path_factory.mktemp("embeddings")
    random = np.random.default_rng(0)
    topics = random.normal(size=(TOPICS, COLUMNS))
    vectors = topics[np.arange(ROWS) % TOPICS] + 0.5 * random.normal(size=(ROWS, COLUMNS))
    vectors[-COPIES:] = vectors[:COPIES] + 0.02 * random.normal(size=(COPIES, COLUMNS))
    vectors = vectors.astype(np.float16)
    for number, shard in enumerate(np.split(vectors, 3)):
        np.save(folder / f"part-{number:02}.npy", shard)
    np.save(folder / "queries.npy", topics)
    run_page("embeddings.md", folder)
    return folder, vectors


def test_the_searches_are_exact(page):
    folder, vectors = page
    nearest = np.argsort(-unit(vectors[::100]) @ unit(vectors).T)[:, 1:11]
    assert np.array_equal(np.load(folder / "neighbours.npy")[::100], nearest)
    hits = np.argsort(-unit(np.load(folder / "queries.npy")) @ unit(vectors).T)[:, :10]
    assert np.array_equal(np.load(folder / "hits.npy"), hits)


def test_the_quick_search_reaches_its_recall(page):
    folder, _ = page
    run_shell("cudaverse convert quick.h5 --table knn --index-base 0 -o quick.npy", folder)
    quick, exact = np.load(folder / "quick.npy"), np.load(folder / "neighbours.npy")
    assert (quick[:, :, None] == exact[:, None, :]).sum() >= 0.95 * exact.size


def test_only_the_copies_are_dropped(page):
    folder, _ = page
    assert np.array_equal(np.load(folder / "keep.npy"), np.arange(ROWS) < ROWS - COPIES)


def test_each_kept_row_has_its_nearest_centre(page):
    folder, vectors = page
    centres = np.load(folder / "centres.npy")
    scores = (centres**2).sum(axis=1) / 2 - vectors[:-COPIES].astype(float) @ centres.T
    assert np.array_equal(np.load(folder / "labels.npy"), scores.argmin(axis=1))
