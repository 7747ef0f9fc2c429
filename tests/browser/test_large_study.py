"""The page of 200 samples and 100 clusters."""

import numpy as np
import pytest
from studies import plant, write_table

SAMPLES = [f"donor{i // 2}_{'pre' if i % 2 else 'post'}" for i in range(200)]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    made = plant(tmp_path_factory.mktemp("large"), SAMPLES, ["mild", "severe", "well"], 110, 100)
    made.run(
        "merge --samples sheet.csv then qc --by sample then doublets --by sample --threshold 0.3 "
        "then subset --where 'qc_outlier == false' then normalize --scale-factor 1e4 --log1p "
        "then pca --components 30 then harmony --by sample --max-iter 1 --clusters 10 "
        "then kmeans --centers 100 --max-iter 5 then umap --epochs 60 then markers --by kmeans "
        "--device cpu -o r.h5 -o r.html"
    )
    return made


def test_every_sample_and_cluster_is_named_on_screen_and_paper(study, open_page):
    page = open_page(study)
    assert sorted(row[0].removeprefix("▲ ") for row in page.rows("#checks0")) == sorted(SAMPLES)
    assert any(SAMPLES[-1] in text for text in page.each("#checks0 .warning"))
    assert sorted(page.each("#annotations .panels .name")) == sorted(SAMPLES)
    assert sorted(page.each("#make-up0 .start")) == sorted(SAMPLES)
    assert page.each(".markers .first b") == [str(cluster) for cluster in range(1, 101)]
    page.all("#annotations .panels button")[-1].click()
    page.all(".markers button")[-1].click()
    assert page.each("#genes h3 i") == page.each(".markers button")[-1:]
    printed = page.printed()
    assert all(printed.count(name) >= 2 for name in SAMPLES)
    pages = [text for text in printed.split("\f") if text.count("%)") > 20]
    assert len(pages) > 1 and all("Doublet score" in text for text in pages)
    assert all(gene in printed for gene in page.each(".markers button"))


def test_each_of_100_clusters_can_be_found_without_other_annotations(study, open_page):
    grid = np.array([[x, y] for x in range(10) for y in range(10)], dtype=float)
    points = np.repeat(grid, 5, axis=0) + np.random.default_rng(3).normal(0, 0.02, (500, 2))
    np.save(study.folder / "points.npy", points)
    chain = "pca points.npy then kmeans --centers 100 --device cpu"
    study.run(f"{chain} -o points.h5 -o points.html")
    page = open_page(study, "points.html")
    names = [str(cluster) for cluster in range(1, 101)]
    assert page.each("#clusterings .panels .name") == names
    assert not page.all("#mixing")
    assert set(names) <= set(page.printed().split())
    clusters, places = (study.read(path, "points.h5") for path in ["kmeans/cluster", "pca/x"])
    page.all("#clusterings .panels button")[-1].click()
    is_dark = page.colours("#clusterings .map canvas", places)[:, 0] < 128
    assert (is_dark == (clusters == 100)).all()


@pytest.mark.parametrize("has_samples", [False, True])
def test_rare_groups_are_drawn_among_many_rows(study, open_page, has_samples):
    grid = np.array([[x, 1.3 * y] for x in range(7) for y in range(7)])
    sizes = [8000] * 40 + [3] * 9
    np.save(study.folder / "rare.npy", np.repeat(grid, sizes, axis=0))
    chain = "pca rare.npy then kmeans --centers 49"
    if has_samples:
        rows = ([f"c{i}", f"failed{i}" if i < 5 else "sound"] for i in range(sum(sizes)))
        write_table(study.folder / "rare.csv", ["cell", "sample"], rows)
        (study.folder / "rare.txt").write_text("".join(f"c{i}\n" for i in range(sum(sizes))))
        chain += " then annotate --rows rare.csv --row-names rare.txt"
    study.run(f"{chain} --device cpu -o rare.h5 -o rare.html")
    clusters, places = (study.read(path, "rare.h5") for path in ["kmeans/cluster", "pca/x"])
    assert sorted(np.bincount(clusters)[1:]) == sorted(sizes)
    page = open_page(study, "rare.html")
    firsts = np.cumsum([0, *sizes[:-1]])
    panels = [("#clusterings", clusters[row] - 1, at) for at, row in enumerate(firsts)][40:]
    if has_samples:
        names = page.each("#annotations .panels .name")
        panels += [("#annotations", names.index(f"failed{i}"), 0) for i in range(5)]
    for card, panel, place in panels:
        page.all(f"{card} .panels button")[panel].click()
        is_dark = page.colours(f"{card} .map canvas", places[firsts])[:, 0] < 128
        assert list(np.flatnonzero(is_dark)) == [place]


def test_nothing_is_too_wide_or_too_small_to_read(study, open_page):
    page = open_page(study)
    assert max(page.each("html, .tall", "e.scrollWidth - e.clientWidth")) <= 0
    assert min(page.each(".figure", "e.clientWidth / e.viewBox.baseVal.width")) > 0.85


def test_the_preview_has_every_cluster_and_the_true_values(study):
    rows = np.searchsorted(study.kept(), study.read("markers/preview_rows") - 1)
    clusters = study.read("kmeans/cluster")
    assert len(rows) < len(clusters)
    assert len(set(clusters[rows])) == 100
    genes = sorted(set(np.argsort(-study.read("markers/score"), kind="stable")[:, :3].ravel()))
    preview, means = study.read("markers/preview"), study.read("markers/mean")
    assert preview.shape == (len(rows), len(genes))
    for column in range(0, len(genes), 25):
        values = study.expression(study.genes[genes[column]])
        np.testing.assert_allclose(preview[:, column], values[rows], rtol=1e-3)
        wanted = [values[clusters == cluster].mean() for cluster in range(1, 101)]
        np.testing.assert_allclose(means[:, genes[column]], wanted, rtol=1e-8)


def test_a_page_with_too_much_is_cut_to_10_mb(study, open_page):
    random = np.random.default_rng(2)
    names = [name.decode() for name in study.read("observations")]
    values = random.integers(400, size=(len(names), 50)).tolist()
    rows = ([name, *(f"<{value}<<<<<<<<" for value in row)] for name, row in zip(names, values))
    write_table(study.folder / "many.csv", ["cell", *(f"a{i}" for i in range(50))], rows)
    log = study.run("annotate r.h5 --rows many.csv --device cpu -o many.h5 -o many.html")
    assert "to stay under 10 MB" in log
    assert 9e6 < (study.folder / "many.html").stat().st_size < 1e7
    page = open_page(study, "many.html")
    assert "to stay under 10 MB" in page.one("body > .warning:last-of-type").text
