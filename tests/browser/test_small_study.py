"""Each number and colour on a study's page, against the counts that went in."""

import re
import shutil

import h5py
import numpy as np
import pytest
from studies import plant

SAMPLES = ["</script><script>alert(1)</script>", "\"q\" & 'r'", "<!-- <b>", "shallow\\n"]
CONDITIONS = ["<img src=x onerror=alert(1)>", "ctrl"]
ODD_GENE = "</SCRIPT>'\"&amp;"
QUESTIONS = [
    "Is every sample sound?",
    "Did the samples mix?",
    "What is each cluster?",
    "How was it made?",
]
GREY = [0xDC, 0xDF, 0xE4, 255]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    made = plant(tmp_path_factory.mktemp("small"), SAMPLES, CONDITIONS, 150, 12, [ODD_GENE])
    made.run(
        "study sheet.csv --components 15 --min-dist 1 --genes MT-1 --device cpu "
        "-o r.h5 -o r.h5ad -o r.zarr -o r.html"
    )
    return made


def questions(page):
    return page.each("h2", "e.lastChild.textContent.trim()")


def uncovered(coordinates):
    """The cells whose centre no other dot reaches."""
    places = coordinates / np.ptp(coordinates, axis=0)
    is_clear = (np.linalg.norm(places[:, None] - places, axis=2) < 0.013).sum(axis=1) == 1
    assert is_clear.sum() >= 10
    return is_clear


def assert_coloured_by(page, canvas, study, values, file="r.h5"):
    """A higher value is never lighter."""
    coordinates = study.read("umap/coordinates", file)
    colours = page.colours(f"{canvas} .map canvas", coordinates)
    assert (colours[:, 3] == 255).all()
    clear = uncovered(coordinates)
    lightness = colours[clear, :3].sum(axis=1)[np.argsort(values[clear])]
    assert (np.diff(lightness) <= 0).all()
    assert lightness[0] > lightness[-1]


def test_the_questions_come_in_order_and_print(study, open_page):
    page = open_page(study)
    assert questions(page) == QUESTIONS
    page.all("nav a")[3].click()
    assert abs(page.each("#methods", "e.getBoundingClientRect().top")[0]) < 5
    printed = page.printed()
    places = [printed.index(question) for question in QUESTIONS]
    assert places == sorted(places)
    assert "Colour by" not in printed


def test_cells_in_and_out(study, open_page):
    page = open_page(study)
    rows = {row[0].removeprefix("▲ "): row for row in page.rows("#checks0")}
    assert sorted(rows) == sorted(SAMPLES)
    totals = study.counts.sum(axis=1)
    measures = [np.log1p(totals), np.log1p((study.counts > 0).sum(axis=1))]
    measures.append(100 * study.counts[:, :4].sum(axis=1) / totals)
    for name, row in rows.items():
        own = np.array(measures)[:, study.samples == name]
        offsets = own - np.median(own, axis=1, keepdims=True)
        reach = 5 * np.median(abs(offsets), axis=1, keepdims=True)
        outliers = (abs(offsets[:2]) > reach[:2]).any(axis=0) | (offsets[2] > reach[2])
        assert outliers.sum() >= 2
        cells_in, flagged, _, kept = (int(text.split()[0]) for text in row[1:5])
        assert (cells_in, flagged) == (150, outliers.sum())
        assert kept == (study.samples[study.kept()] == name).sum()
    assert any("shallow\\n: median counts" in text for text in page.each("#checks0 .warning"))


def test_histograms_count_the_dropped_cells_too(study):
    totals = study.counts.sum(axis=1)
    names = [name.decode() for name in study.read("obs/sample/categories")]
    for name, found in zip(names, study.read("qc/histogram_counts")):
        bins = np.floor(25 * np.log10(totals[study.samples == name])).astype(int)
        assert (found == np.bincount(bins, minlength=200)).all()
    assert (study.read("doublets/histogram").sum(axis=1) == 150).all()


def test_cutoffs_stand_where_the_ticks_say(study, open_page):
    page = open_page(study)
    ticks = page.each("#checks0 th:nth-child(8) text", "[+e.textContent, e.x.baseVal[0].value]")
    scale = np.polyfit(*np.array(ticks).T, 1)
    lines = page.each("#checks0 td:nth-child(8) .cutoff", "e.x1.baseVal.value")
    assert lines == pytest.approx(np.polyval(scale, study.read("qc/cutoffs")[:, 4]), abs=0.1)
    dropped = page.each("#checks0 td:nth-child(8) .beyond", "e.getBBox().x")
    assert all(start >= line - 0.1 for start, line in zip(dropped, lines))


def test_a_heading_sorts_the_samples(study, open_page):
    page = open_page(study)
    counts = page.one("#checks0 th:nth-child(6) button")
    counts.click()
    assert page.rows("#checks0")[0][0] == "▲ shallow\\n"
    counts.click()
    assert page.rows("#checks0")[-1][0] == "▲ shallow\\n"


def test_the_layout_takes_any_annotation(study, open_page):
    page = open_page(study)
    coordinates, conditions = study.read("umap/coordinates"), study.conditions[study.kept()]
    page.choose("#annotation", "condition")
    names = page.each(".panels .name")
    swatches = page.each(".swatch", "e.style.background.match(/\\d+/g).map(Number)")
    wanted = np.array([swatches[names.index(name)] for name in conditions])
    colours = page.colours("#annotations .map canvas", coordinates)
    assert (colours[:, :3] == wanted)[uncovered(coordinates)].all()

    page.all(".panels button")[1].click()
    is_grey = (page.colours("#annotations .map canvas", coordinates) == GREY).all(axis=1)
    assert not is_grey[conditions == names[1]].any()
    assert is_grey[(conditions == names[0]) & uncovered(coordinates)].all()

    page.choose("#annotation", "total_counts")
    assert_coloured_by(page, "#annotations", study, study.counts[study.kept()].sum(axis=1))
    for option in page.each("#annotation option"):
        page.choose("#annotation", option)
        assert page.each("#annotations h3") == [f"UMAP by {option}"]


def test_mixing_before_and_after(study, open_page):
    shown = open_page(study).each("#lisi td:nth-child(3)")
    shares = np.unique(study.samples[study.kept()], return_counts=True)[1] / len(study.kept())
    wanted = [study.read(f"harmony/lisi_{when}")[0] for when in ("before", "after")]
    assert list(map(float, shown)) == pytest.approx([*wanted, 1 / (shares**2).sum()], abs=0.006)


def test_dots_have_the_share_and_the_mean(study, open_page):
    page = open_page(study)
    clusters = study.read("leiden/membership")
    columns = page.each(
        "#dots g",
        "[e.querySelector('.gene').textContent, [...e.querySelectorAll('circle')].map((dot) => "
        "[dot.textContent, dot.r.baseVal.value, dot.getAttribute('fill').match(/\\d+/g)[1]])]",
    )
    assert columns[0][0] == "MT-1"
    assert ODD_GENE in dict(columns)
    for gene, dots in columns:
        values = study.expression(gene)
        own = [values[clusters == int(re.search(r" in (\d+):", dot[0])[1])] for dot in dots]
        areas = np.array([dot[1] for dot in dots]) ** 2
        shares = np.array([(part > 0).mean() for part in own])
        assert areas / areas.max() == pytest.approx(shares / shares.max(), abs=0.015)
        greens = np.array([int(dot[2]) for dot in dots])
        assert greens[np.argmax([part.mean() for part in own])] == greens.min()
    page.choose("#per-cluster", "1")
    assert len(page.all("#dots .gene")) == 1 + clusters.max()


def test_a_click_on_a_gene_colours_the_layout(study, open_page):
    page = open_page(study)
    best = [study.genes[gene] for gene in study.read("markers/score").argmax(axis=1)]
    assert page.each(".markers .first button") == best
    page.all(".markers .first button")[2].click()
    assert_coloured_by(page, "#genes", study, study.expression(best[2]))
    label = page.all("#dots .gene")[1]
    label.click()
    assert_coloured_by(page, "#genes", study, study.expression(label.text))
    page.choose("#gene", ODD_GENE)
    assert_coloured_by(page, "#genes", study, study.expression(ODD_GENE))


def test_make_up_by_sample_and_condition(study, open_page):
    page = open_page(study)
    clusters = study.read("leiden/membership")
    for card, values in enumerate([study.samples, study.conditions]):
        values = values[study.kept()]
        shown = [
            re.fullmatch(r"(.*): (\d+) cells, .* of (\d+|All)", title).groups()
            for title in page.each(f"#make-up{card} rect")
        ]
        assert sum(int(cells) for _, cells, _ in shown) == 2 * len(values)
        for value, cells, cluster in shown:
            inside = values if cluster == "All" else values[clusters == int(cluster)]
            assert int(cells) == (inside == value).sum()
    page.choose("#make-up-by0", "condition")
    assert page.each("#make-up0 li") == CONDITIONS


def test_methods_have_the_parameters_and_each_reference(study, open_page):
    page = open_page(study)
    prose = page.one(".prose").text
    for words in ["4 samples", "15 principal", "distance of 1 ", "mitochondrial", "θ = 2"]:
        assert words in prose
    assert not set("?{}") & set(prose)
    cited = sorted(re.findall(r"\((\w+)[^()]*, (\d{4})\)", prose))
    listed = [
        re.match(r"(\w+).*?\((\d{4})\)", item).groups() for item in page.each(".references li")
    ]
    assert cited == listed
    assert len(cited) == 8
    page.one("#copy").click()
    assert page.one("#copy").text == "Copied"
    assert prose in page.driver.execute_script("return getSelection().toString()")


def test_names_make_no_elements(study, open_page):
    page = open_page(study)
    assert len(page.all("script")) == 2
    assert all(source.startswith("data:image/png") for source in page.each("img", "e.src"))
    assert sorted(page.each(".panels .name")) == sorted(SAMPLES)


def test_every_format_gives_the_same_charts(study):
    first = (study.folder / "r.html").read_text()
    study.run("report r.h5 --threads 1 -o again.html")
    assert (study.folder / "again.html").read_text() == first
    for result in ["r.h5ad", "r.zarr"]:
        assert study.run(f"report {result} --quiet -o again.html") == ""
        again = (study.folder / "again.html").read_text()
        assert again[again.index("<script") :] == first[first.index("<script") :]


def unlisted_gene(study):
    kept = set(study.read("markers/score").argsort(axis=1)[:, -10:].ravel())
    return next(study.genes[at] for at in range(len(study.genes) - 1, 0, -1) if at not in kept)


@pytest.mark.parametrize("result", ["r.h5", "r.h5ad", "r.zarr"])
def test_other_genes_come_from_the_expression(study, open_page, result):
    gene = unlisted_gene(study)
    log = study.run(f"report {result} --genes {gene},G9999 -o genes.html")
    assert "reading the expression" in log and "'G9999'" in log
    page = open_page(study, "genes.html")
    page.choose("#gene", gene)
    assert_coloured_by(page, "#genes", study, study.expression(gene))
    assert "'G9999'" in page.one("body > .warning:last-of-type").text


def test_a_list_of_genes_may_come_from_a_file(study):
    gene = unlisted_gene(study)
    study.run(f"report r.h5 --genes {gene},MT-1 -o commas.html")
    assert "warning" not in study.run(f"report r.h5 --genes '{gene} \r\nMT-1\r' -o lines.html")
    assert (study.folder / "lines.html").read_bytes() == (study.folder / "commas.html").read_bytes()


def test_lost_inputs_are_explained(study, open_page, tmp_path):
    other = plant(tmp_path, ["a", "b"], ["c"], 60, 12)
    other.run("study sheet.csv --device cpu -o r.h5")
    (tmp_path / "moved").mkdir()
    for table in tmp_path.glob("*.csv"):
        table.rename(tmp_path / "moved" / table.name)
    gene = unlisted_gene(other)
    assert "cannot be coloured" in other.run(f"report r.h5 --genes {gene} -o r.html")
    page = open_page(other)
    assert "--inputs-from" in page.one("body > .warning:last-of-type").text
    assert page.each("#dots .gene")[0] == gene
    assert "lacks this gene" in page.driver.execute_script(
        "document.querySelector('#dots .gene').dispatchEvent(new Event('click'));"
        "return document.getElementById('genes').innerText"
    )
    assert "warning" not in other.run(f"report r.h5 --genes {gene} --inputs-from moved -o r.html")
    assert "nearest is 'MT-1'" in study.run("report r.h5 --genes mt-1 -o no.html", status=1)
    assert not (study.folder / "no.html").exists()


def test_a_changed_matrix_is_not_drawn(study):
    shutil.copy(study.folder / "r.h5ad", study.folder / "changed.h5ad")
    with h5py.File(study.folder / "changed.h5ad", "r+") as file:
        values = file["X/data"] if isinstance(file["X"], h5py.Group) else file["X"]
        values[0] = values[0] + 1
    log = study.run(f"report changed.h5ad --genes {unlisted_gene(study)} -o changed.html")
    assert "X is not the expression as cudaverse wrote it" in log


def test_a_later_selection_keeps_the_genes_on_their_cells(study, open_page):
    study.run("subset r.h5 --where 'condition == ctrl' --device cpu -o part.h5 -o part.html")
    page = open_page(study, "part.html")
    page.choose("#gene", ODD_GENE)
    assert_coloured_by(page, "#genes", study, study.expression(ODD_GENE, "part.h5"), "part.h5")


def test_what_was_measured_before_a_selection_says_so(study, open_page):
    study.run("subset r.h5 --where 'condition == ctrl' --device cpu -o part.h5 -o part.html")
    page = open_page(study, "part.html")
    dropped = len(study.kept()) - len(study.kept("part.h5"))
    assert f"still count {dropped} cells" in page.one("#dots .warning").text
    assert "before the last selection" in page.one("#lisi").text
    assert "whole study" not in page.one("#lisi").text
    assert "only 0% kept" in page.one("#checks0").text


def test_markers_of_replaced_clusters_are_left_out(study, open_page):
    log = study.run("leiden r.h5 --resolution 9 --replace --device cpu -o new.h5 -o new.html")
    assert "leaves out /markers" in log
    assert not open_page(study, "new.html").all("#dots")


@pytest.mark.parametrize(
    "chain, shown",
    [
        ("qc 0.csv", [QUESTIONS[0], "How do they lie?", QUESTIONS[3]]),
        ("study 0.csv", [QUESTIONS[0], "Where do the annotations lie?", *QUESTIONS[2:]]),
        ("study sheet.csv --skip qc --skip doublets --skip umap", QUESTIONS[1:]),
        ("normalize 0.csv then kmeans --centers 3 then markers --by kmeans", QUESTIONS[2:]),
        ("pca 0.csv then kmeans --centers 3", QUESTIONS[2:]),
    ],
)
def test_parts_with_no_data_are_left_out(study, open_page, chain, shown):
    study.run(f"{chain} --device cpu -o less.h5 -o less.html")
    page = open_page(study, "less.html")
    assert questions(page) == shown
    assert not re.search("undefined|NaN|null", page.one("body").text)
