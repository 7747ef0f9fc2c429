"""The page of a study that went another way than the usual chain, or went on after it."""

import shutil

import h5py
import numpy as np
import pytest
from studies import plant, write_table


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    made = plant(tmp_path_factory.mktemp("later"), ["deep", "shallow"], ["a", "b"], 150, 6)
    made.run("study sheet.csv --components 9 --resolution 1,9 --device cpu -o r.h5 -o r.h5ad")
    return made


@pytest.fixture
def page_of(study, open_page):
    def run(chain, name="next"):
        study.run(f"{chain} --device cpu -o {name}.h5 -o {name}.html")
        return open_page(study, f"{name}.html")

    return run


def naming(study, names):
    write_table(study.folder / "names.csv", ["leiden_1", "type"], enumerate(names, 1))
    return "--rows names.csv --on leiden_1"


def test_the_plot_shows_the_clusters_of_the_markers(study, page_of):
    page = page_of("convert r.h5")
    assert page.each("input:checked + label") == ["leiden_1"]
    assert page.each("#dots h3") == ["Top markers of leiden_1"]
    assert page.each("dl div")[2] == f"clusters in leiden_1{study.read('leiden_1/communities')}"


def test_one_of_two_samples_can_stand_out(study, page_of):
    totals = study.counts.sum(axis=1)
    deep, shallow = (np.median(totals[study.samples == name]) for name in ["deep", "shallow"])
    assert deep / 3 < shallow < deep / 2
    assert "shallow: median counts" in page_of("convert r.h5").one("#checks0 .warning").text


def test_cells_dropped_before_a_check_are_counted(study, page_of):
    left = (study.counts.sum(axis=1) >= 70).sum()
    assert 0 < left < 300
    merge, select = "merge --samples sheet.csv", "filter --min-counts 70"
    page = page_of(f"{merge} then {select} then qc --by sample")
    assert f"Of 300 cells read, {left} came" in page.one(".answer").text
    page = page_of(f"{merge} then qc --by sample then {select} then doublets --by sample")
    assert f"Doublets and their histograms are of the {left} cells" in page.one("#checks0").text


@pytest.mark.parametrize("chain", ["qc 0.csv then filter {}", "filter 0.csv {} then qc"])
def test_limits_of_a_filter_stand_where_the_ticks_say(page_of, chain):
    limits = "--min-counts 150 --max-counts 300 --min-features 2 --max-share MT-=0.1"
    page = page_of(chain.format(limits) + " then filter --min-counts 170 --name more")
    for column, scale, wanted in [(5, np.log10, [170, 300]), (6, np.log10, []), (7, abs, [10])]:
        ticks = page.each(
            f"#checks0 th:nth-child({column}) text",
            "[+e.textContent.replace('k', 'e3'), e.x.baseVal[0].value]",
        )
        values, places = np.array(ticks).T
        places = np.polyval(np.polyfit(scale(values), places, 1), scale(np.array(wanted)))
        lines = page.each(f"#checks0 td:nth-child({column}) .limit", "e.x1.baseVal.value")
        assert lines == pytest.approx(places, abs=0.1)
    dashes = "getComputedStyle(e).strokeDasharray"
    assert set(page.each(".limit", dashes)) == {"none"}
    assert "none" not in page.each(".cutoff", dashes)
    assert "counts ≥ 170, counts ≤ 300, genes ≥ 2, mitochondrial % ≤ 10." in page.printed()


@pytest.mark.parametrize(
    "stages",
    [
        "normalize --scale-factor 200 then filter --min-counts 150",
        "hvg --features 100 then filter --min-counts 150",
        "subset --columns 1-100 then filter --min-counts 50",
        "filter --min-observations 30 then filter --min-counts 50 --name more",
        "filter --max-share G1=0.3",
        "filter --min-features 1",
    ],
)
def test_limits_on_another_measure_are_not_drawn(page_of, stages):
    page = page_of(f"qc 0.csv then {stages}")
    assert page.all(".cutoff") and not page.all(".limit")
    assert "A filter" not in page.one("#checks0").text


def test_a_check_without_mitochondrial_genes_says_so(page_of):
    assert "not measured" not in page_of("qc 0.csv").one("#checks0").text
    page = page_of("subset 0.csv --columns 5-50 then qc")
    assert "Mitochondrial % was not measured" in page.one("#checks0").text


def test_markers_of_names_that_changed_are_left_out(study, page_of):
    names = naming(study, "TBBN")
    page_of(f"annotate r.h5 {names} then markers --by type --replace", "named")
    page = page_of("convert named.h5 --index-base 0")
    assert page.each(".markers .first b") == ["B", "N", "T"]
    assert not page.all(".warning:has(+ nav), #dots .warning")
    for others in ["TBBX", "TBNN"]:
        page = page_of(f"annotate named.h5 {naming(study, others)}")
        assert "leaves out /markers" in page.one(".warning:has(+ nav)").text
        assert not page.all("#dots")


def test_markers_follow_another_index_base(page_of):
    assert page_of("convert r.h5 --index-base 0").each(".markers .first b")[0] == "0"


def test_make_up_counts_cells_without_a_value(study, page_of):
    page = page_of(f"annotate r.h5 {naming(study, 'TB')}")
    page.choose("#make-up-by0", "type")
    unnamed = (study.read("leiden_1/membership") > 2).sum()
    assert page.each("#make-up0 rect")[-1].startswith(f"(missing): {unnamed} cells")
    page.choose("#annotation", "type")
    assert "Grey is a missing value" in page.one("#annotations").text


def test_make_up_has_a_later_column_of_the_sheet(study, page_of):
    write_table(study.folder / "sex.csv", ["sample", "sex"], [["deep", "f"], ["shallow", "m"]])
    page = page_of("annotate r.h5 --rows sex.csv --on sample")
    assert "Make-up of leiden_1 by sex" in page.printed()


def test_conditions_do_not_become_the_clusters(page_of):
    page = page_of("markers r.h5 --by condition --name conditions")
    assert page.each("#dots h3") == ["Top markers of condition"]
    assert page.each("#make-up0 h3") == ["Make-up of leiden_9 by sample"]


def test_annotations_of_another_program_are_named(study, open_page):
    shutil.copy(study.folder / "r.h5ad", study.folder / "added.h5ad")
    with h5py.File(study.folder / "added.h5ad", "r+") as file:
        obs = file["obs"]
        obs.copy("condition", "mine")
        obs.attrs["column-order"] = [*obs.attrs["column-order"], "mine"]
    assert "(mine)" in study.run("report added.h5ad -o added.html")
    page = open_page(study, "added.html")
    assert "(mine)" in page.one(".warning:has(+ nav)").text
    assert "mine" not in page.each("#annotation option")


def test_methods_tell_what_later_runs_did(study, page_of):
    named = page_of(f"annotate r.h5 {naming(study, 'TB')}", "named").one(".prose").text
    assert named.endswith("Cells were annotated from a table, by their value of leiden_1.")
    assert named.count("cudaverse") == 1
    again = page_of("umap named.h5 --epochs 20 --seed 7 --replace").one(".prose").text
    assert again.startswith(f"{named} The analysis was continued with cudaverse")
    assert "(random seed 7)" in again
    assert again.endswith("20 epochs, in place of the earlier result.")
    chain = "subset named.h5 --where 'type == T' then umap --epochs 20 --replace"
    assert page_of(chain).one(".prose").text.endswith("20 epochs.")


@pytest.mark.parametrize(
    "stages, words",
    [
        ("leiden", "on an unweighted graph of 7 nearest neighbours."),
        ("louvain", "on an unweighted graph of 7 nearest neighbours."),
        ("graph --weighting gaussian --sigma 2.5 then leiden", "Gaussian weights of width 2.5."),
    ],
)
def test_methods_name_the_graph(page_of, stages, words):
    prose = page_of(f"pca 0.csv --components 5 then knn -k 7 then {stages}").one(".prose").text
    assert words in prose
    assert prose.count("graph") == 1
