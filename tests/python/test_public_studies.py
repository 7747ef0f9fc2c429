"""Whole studies on published data: sc_mixology (Tian et al. 2019) and Kang et al. 2018."""

import os
import shutil
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pytest
from conftest import attempt_on_device, dense
from test_lossless import PUBLIC_DATA

STUDY = Path(PUBLIC_DATA, "study").resolve()

pytestmark = pytest.mark.skipif(
    not STUDY.exists(), reason="CUDAVERSE_TEST_DATA does not name a folder with these studies"
)


@pytest.mark.parametrize("join", ["inner", "outer"])
def test_two_protocols_merge_and_take_their_labels(to_anndata, join):
    sheet, labels = STUDY / "mixology_samples.csv", STUDY / "mixology_labels.tsv"
    ours = to_anndata(
        f"merge --samples {sheet} --transpose --join {join} then annotate --rows {labels}"
    )
    samples = {
        row.sample: anndata.AnnData(pd.read_csv(STUDY / row.path, index_col=0).T.astype(float))
        for row in pd.read_csv(sheet).itertuples()
    }
    theirs = anndata.concat(samples, join=join, label="sample", fill_value=0, index_unique="_")
    assert sorted(ours.var_names) == sorted(theirs.var_names)
    np.testing.assert_array_equal(dense(ours.X), theirs[:, ours.var_names].X)
    assert list(ours.obs["sample"]) == list(theirs.obs["sample"])
    published = pd.read_csv(labels, sep="\t", index_col=0).loc[ours.obs_names]
    for name in published:
        assert list(ours.obs[name]) == list(published[name])


def test_a_moved_study_goes_on_until_an_input_changes(cudaverse):
    Path("first").mkdir()
    for name in ["kang_samples.csv", "kang_ctrl.h5", "kang_stim.h5ad"]:
        shutil.copyfile(STUDY / name, f"first/{name}")
    cudaverse(
        "merge --samples first/kang_samples.csv then filter --min-observations 3"
        " then normalize --scale-factor 1e4 --log1p then hvg --features 300"
        " then pca --components 10 then knn then graph then leiden"
        " -o first/study.h5 -o whole.h5ad"
    )
    whole = anndata.read_h5ad("whole.h5ad")
    clusters = whole.obs["leiden"]
    names = {label: "T cell" if label == "1" else "other" for label in clusters.cat.categories}
    types = clusters.astype(str).map(names)
    pd.Series(names, name="cell_type").to_csv("first/names.tsv", sep="\t", index_label="leiden")
    os.rename("first", "moved")

    cudaverse("annotate moved/study.h5 --rows moved/names.tsv --on leiden -o moved/named.h5")
    pseudobulk = "aggregate moved/named.h5 --by sample,cell_type -o pseudobulk.h5ad"
    closer_look = (
        "subset moved/named.h5 --where 'cell_type == T cell' --replace then hvg --use expression"
        " --features 300 then pca --components 5 then knn then leiden -o t_cells.h5ad"
    )
    cudaverse(pseudobulk)
    cudaverse(closer_look)
    sums = anndata.read_h5ad("pseudobulk.h5ad")
    assert sums.n_obs == len(set(zip(whole.obs["sample"], types, strict=True)))
    for found, group in zip(dense(sums.X), sums.obs.itertuples(), strict=True):
        cells = (whole.obs["sample"] == group.sample) & (types == group.cell_type)
        np.testing.assert_array_equal(found, dense(whole[cells].layers["counts"]).sum(axis=0))
    t_cells = anndata.read_h5ad("t_cells.h5ad")
    assert list(t_cells.obs_names) == list(whole.obs_names[types == "T cell"])
    np.testing.assert_array_equal(dense(t_cells.X), dense(whole[t_cells.obs_names].X))

    changed = anndata.read_h5ad("moved/kang_stim.h5ad")
    changed.X.data[0] += 1
    changed.write_h5ad("moved/kang_stim.h5ad")
    for words in [pseudobulk, closer_look]:
        done = attempt_on_device(words)
        assert done.returncode == 1
        assert "kang_stim.h5ad has changed" in done.stderr


def test_the_log_says_what_came_of_each_stage(tmp_path):
    words = (
        f"filter {STUDY}/kang_stim.h5ad --min-features 500 --min-observations 3"
        " then normalize --log1p then hvg --features 300 then pca --components 10"
        f" then knn then graph then leiden -o {tmp_path}/out.h5ad"
    )
    done = attempt_on_device(words)
    log = done.stderr
    assert done.returncode == 0, log
    found = anndata.read_h5ad(tmp_path / "out.h5ad")
    assert f"kept {found.n_obs:,} of 1,000 rows and {found.n_vars:,} of 9,015 columns" in log
    assert f": {found.obs['leiden'].nunique()} communities" in log
