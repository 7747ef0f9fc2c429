"""score against scanpy, its files of genes, and its replay."""

import gzip
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scanpy
from conftest import PCA_LIMIT, attempt_on_device, dense
from test_public_studies import STUDY
from test_qc import NORMALIZE, datasets, needs_data

GENES = ["gene20", "gene21", "gene150"]
GMT = "one\tna\tgene20\tgene21\tgene150\nT/NK cells\t\tgene30\tgene31\n"


@needs_data
def test_interferon_scores_follow_scanpy(to_anndata):
    ours = to_anndata(
        f"merge --samples {STUDY}/kang_samples.csv then filter --min-observations 3"
        f" then {NORMALIZE} then score --genes {STUDY}/interferon.txt"
    )
    genes = (STUDY / "interferon.txt").read_text().split()
    values = dense(ours.X)
    controls = ours.varm["score_controls"][:, 0] == 1
    own = ours.var_names.isin(genes)
    expected = values[:, own].mean(axis=1) - values[:, controls].mean(axis=1)
    np.testing.assert_allclose(ours.obs.interferon, expected, atol=1e-12)
    bins = pd.Series(values.mean(axis=0)).rank(method="min") // round(ours.n_vars / 24)
    assert set(bins[controls]) == set(bins[own])
    scanpy.tl.score_genes(ours, genes)
    assert np.corrcoef(ours.obs.score, ours.obs.interferon)[0, 1] > 0.97  # the draws differ


@needs_data
@pytest.mark.parametrize("spell", [str, str.capitalize])
def test_the_cell_cycle_equals_scanpy_where_bins_are_drawn_whole(counts, to_anndata, spell):
    lines = (STUDY / "cell_cycle.gmt").read_text().splitlines()
    s_genes, g2m_genes = ([spell(gene) for gene in line.split("\t")[2:]] for line in lines)
    markers = s_genes + g2m_genes
    counts.var_names = [*markers, *counts.var_names[len(markers) :]]
    counts.write_h5ad("in.h5ad")
    ours = to_anndata(f"normalize in.h5ad {NORMALIZE[9:]} then score --cell-cycle")
    theirs = ours.copy()
    scanpy.tl.score_genes_cell_cycle(theirs, s_genes=s_genes, g2m_genes=g2m_genes)
    for name in ["S_score", "G2M_score"]:
        np.testing.assert_allclose(ours.obs[name], theirs.obs[name], atol=1e-12)
    assert list(ours.obs.phase) == list(theirs.obs.phase)
    again = to_anndata("predict in.h5ad --model " + str(Path("out.h5ad").rename("model.h5ad")))
    pd.testing.assert_frame_equal(again.obs, ours.obs)


@pytest.mark.parametrize(
    "content",
    [
        b"gene20\ngene21\ngene150",
        b"\xef\xbb\xbfgene20\r\n\r\n gene21 \r\ngene150,,\r\n",
        b'"","x"\n"1","gene20"\n"2","gene21"\n"3","gene150"\n',
        b"# markers\nGENE20\nGene21\ngene150\ngene150\n",
        b"gene20, gene21, gene150\n",
        b"list\t\tgene20,1.0\tgene21,1.0\tgene150,0.5\t\t\n",
        gzip.compress(b"gene20\ngene21\ngene150\n", mtime=0),
    ],
)
def test_lists_are_read_as_people_save_them(counts, to_anndata, content):
    Path("list.txt").write_bytes(content)
    ours = to_anndata("normalize in.h5ad --log1p then score --genes list.txt")
    assert list(ours.var_names[ours.varm["score_members"][:, 0] == 1]) == GENES
    np.testing.assert_array_equal(ours.obs["list"], ours.obsm["score_x"][:, 0])


@pytest.mark.parametrize(
    ("content", "phrase"),
    [
        ("# none\n", "holds no genes"),
        ("B,gene20\nT,gene21\n", "line 1 has several fields"),
        ("gene20\t2.5\t0.01\ngene21\t1.5\t0.02\n", "as a table of results would"),
        ("one\tnote\tabsent\n", "(read as GMT)"),
        ("one\tgene20\tgene21\n", "stands where GMT has the description"),
    ],
)
def test_other_files_get_a_message(counts, content, phrase):
    Path("list.txt").write_text(content)
    done = attempt_on_device("normalize in.h5ad --log1p then score --genes list.txt -o out.h5")
    assert phrase in done.stderr


def test_split_and_streamed_chains_give_the_same_bytes(counts, cudaverse):
    Path("sets.gmt").write_text(GMT)
    start = "normalize in.h5ad --log1p then hvg --features 50"
    rest = "--genes sets.gmt then subset --where 'one > -1' then pca --components 5"
    cudaverse(f"{start} then score {rest} -o whole.h5")
    cudaverse(f"{start} then score {rest} {PCA_LIMIT} --threads 1 -o blocks.h5")
    cudaverse(f"{start} -o first.h5")
    cudaverse(f"score first.h5 {rest} -o split.h5")
    assert datasets("whole.h5") == datasets("split.h5") == datasets("blocks.h5")
    inputs = json.loads(Path("whole.h5.provenance.json").read_text())["inputs"]
    assert [entry["path"] for entry in inputs] == ["in.h5ad", "sets.gmt"]
    assert attempt_on_device("verify whole.h5").returncode == 0
    Path("sets.gmt").write_text(GMT.replace("gene31", "gene32"))
    assert attempt_on_device("verify whole.h5").returncode == 1


@pytest.mark.parametrize("model", ["model.h5", "model.h5ad"])
def test_predict_scores_new_rows_with_the_same_controls(counts, to_anndata, model):
    Path("sets.gmt").write_text(GMT)
    whole = to_anndata(
        "filter in.h5ad --min-observations 3 then normalize --log1p then hvg --features 50"
        f" then pca --components 5 then score --genes sets.gmt -o {model}"
    )
    Path("sets.gmt").unlink()
    counts[:20, ::-1].write_h5ad("new.h5ad")
    new = to_anndata(f"predict new.h5ad --model {model}")
    np.testing.assert_array_equal(new.obsm["score_x"], whole.obsm["score_x"][:20])
    np.testing.assert_array_equal(new.obs["one"], whole.obs["one"][:20])
    np.testing.assert_allclose(new.obsm["X_pca"], whole.obsm["X_pca"][:20], atol=1e-10)


def test_counts_bring_a_warning(counts):
    Path("sets.gmt").write_text(GMT)
    done = attempt_on_device("score in.h5ad --genes sets.gmt -o out.h5")
    assert done.returncode == 0
    assert "expects logarithms, but the values look like counts" in done.stderr


def test_every_replaced_annotation_is_told_beside_other_warnings(counts):
    names = [f"set{i}" for i in range(5)]
    counts.obs[names] = 0.5
    counts.write_h5ad("in.h5ad")
    Path("sets.gmt").write_text("".join(f"{name}\tna\tgene20\tabsent\n" for name in names))
    said = attempt_on_device("normalize in.h5ad --log1p then score --genes sets.gmt -o out.h5")
    assert said.returncode == 0
    assert "that the matrix lacks" in said.stderr
    assert "had as 'set0', 'set1', 'set2' and 2 more annotations" in said.stderr
