"""The tutorial, and the pages that carry on in its folder, against what the simulation planted."""

import csv
from collections import Counter

import pytest
from pages import ROOT, run_page, run_shell

CELL_TYPES = {"B cell", "Dendritic cell", "Monocyte", "NK cell", "T cell"}
INTERFERON_GENES = {"ISG15", "IFI6", "IFIT1", "MX1"}


def read_rows(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def read_column(path, column, key=""):
    return {row[key]: row[column] for row in read_rows(path)}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    checkout = tmp_path_factory.mktemp("a checkout")
    (checkout / "examples").symlink_to(ROOT / "examples")
    run_page("tutorial.md", checkout)
    return checkout / "build" / "tutorial"


@pytest.fixture(scope="module")
def truth(folder):
    return read_column(folder / "truth.tsv", "truth", key="cell")


def test_every_single_cell_gets_its_planted_type(folder, truth):
    named = read_column(folder / "cells.tsv", "cell_type")
    assert set(named.values()) == CELL_TYPES
    assert all(truth[cell] in (name, "doublet") for cell, name in named.items())


def test_damaged_cells_and_most_doublets_are_dropped(folder, truth):
    before = Counter(truth.values())
    after = Counter(truth[cell] for cell in read_column(folder / "cells.tsv", "cell_type"))
    assert before["damaged"] > 0
    assert after["damaged"] == 0
    # About a quarter of the doublets have two cells of one type, which Scrublet cannot see.
    assert after["doublet"] < 0.4 * before["doublet"]
    assert all(after[name] > 0.9 * before[name] for name in CELL_TYPES)


def test_edger_finds_the_planted_response_and_nothing_else(folder):
    symbols = read_column(folder / "pseudobulk" / "features.tsv", "symbol")
    found = {
        (row["cell_type"], symbols[row["gene"]])
        for row in read_rows(folder / "genes.tsv")
        if float(row["FDR"]) < 0.01
    }
    planted = {(name, gene) for name in CELL_TYPES for gene in INTERFERON_GENES}
    assert found == planted | {("Monocyte", "CXCL10")}


def test_the_closer_look_tells_cd4_from_cd8(folder):
    markers = {}
    for row in read_rows(folder / "t_markers.tsv"):
        markers.setdefault(row["group"], set()).add(row["gene"])
    assert list(markers) == ["1", "2"]
    assert markers["1"] <= {"CD4", "CCR7", "SELL", "MAL", "LEF1"}
    assert markers["2"] <= {"CD8A", "CD8B", "GZMK", "CCL5", "GZMA"}


def test_the_score_tells_the_conditions_apart(folder):
    cells = read_rows(folder / "cells.tsv")
    cells.sort(key=lambda cell: float(cell["interferon"]))
    controls = sum(cell["condition"] == "ctrl" for cell in cells)
    assert sum(cell["condition"] == "ctrl" for cell in cells[:controls]) > 0.95 * controls


def test_a_sample_gets_its_types_from_the_atlas(folder, truth):
    run_page("scanpy-and-seurat.md", folder)
    labels = read_column(folder / "labels.tsv", "knn_label")
    pairs = [(truth[f"stim3_{barcode}"], label) for barcode, label in labels.items()]
    singles = [planted == label for planted, label in pairs if planted in CELL_TYPES]
    assert sum(singles) > 0.99 * len(singles) > 0


def test_snakemake_gives_the_tutorials_sums(folder):
    run_page("cluster.md", folder)
    sums = "pseudobulk/matrix.tsv"
    assert (folder / "results" / sums).read_bytes() == (folder / sums).read_bytes()

    made = (folder / "results" / "study.h5").stat().st_mtime_ns
    run_shell("sed -i 's/^4,T cell/4,CD8 T cell/' names.csv", folder)
    run_page("cluster.md", folder)
    assert "ctrl1_CD8 T cell" in read_column(folder / "results/pseudobulk/obs.tsv", "n_cells")
    assert (folder / "results" / "study.h5").stat().st_mtime_ns == made
