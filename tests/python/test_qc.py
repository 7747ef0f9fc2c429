"""qc against scanpy, and in chains."""

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
import scanpy
from conftest import PCA_LIMIT, attempt_on_device
from test_lossless import PUBLIC_DATA
from test_public_studies import STUDY

NORMALIZE = "normalize --scale-factor 1e4 --log1p"
KEEP = "--where 'qc_outlier == false'"
needs_data = pytest.mark.skipif(not STUDY.exists(), reason="CUDAVERSE_TEST_DATA is not set")


def outliers(obs, mads=5):
    found = np.zeros(len(obs), bool)
    for name in ["total_counts", "n_genes_by_counts", "pct_counts_mt"]:
        if name in obs:
            is_share = name == "pct_counts_mt"
            values = obs[name].to_numpy(float) if is_share else np.log1p(obs[name].to_numpy(float))
            offsets = values - np.median(values)
            deviation = np.median(np.abs(offsets))
            found |= (deviation > 0) & ((offsets if is_share else abs(offsets)) > mads * deviation)
    return found


def assert_equals_scanpy(ours, shares):
    theirs = anndata.AnnData(ours.X.astype(np.float64), var=ours.var[[]])
    for name, prefixes in shares.items():
        theirs.var[name] = theirs.var_names.str.startswith(prefixes)
    obs, var = scanpy.pp.calculate_qc_metrics(theirs, qc_vars=list(shares), percent_top=None)
    for name in ["total_counts", "n_genes_by_counts", *(f"pct_counts_{s}" for s in shares)]:
        np.testing.assert_allclose(ours.obs[name], obs[name].fillna(0), rtol=1e-12)
    for name in ["total_counts", "n_cells_by_counts"]:
        np.testing.assert_allclose(ours.var[name], var[name], rtol=1e-12)
    assert ours.obs.qc_outlier.dtype == bool


def datasets(path):
    found = {}
    with h5py.File(path) as file:
        file.visititems(
            lambda name, item: (
                found.update({name: np.asarray(item[()]).tobytes()})
                if isinstance(item, h5py.Dataset) and item.dtype.kind != "O"
                else None
            )
        )
    return {name: data for name, data in found.items() if "provenance" not in name}


@needs_data
def test_blood_cells_by_sample_equal_scanpy(to_anndata):
    ours = to_anndata(
        f"merge --samples {STUDY}/kang_samples.csv"
        " then qc --by sample --mads 3 --share ribo=RPS,RPL"
    )
    assert_equals_scanpy(ours, {"ribo": ("RPS", "RPL")})
    assert "pct_counts_mt" not in ours.obs
    for (_, obs), cutoffs in zip(
        ours.obs.groupby("sample", observed=True), ours.uns["qc"]["cutoffs"], strict=True
    ):
        np.testing.assert_array_equal(obs.qc_outlier, outliers(obs, 3))
        passes = obs.total_counts.between(*cutoffs[:2])
        passes &= obs.n_genes_by_counts.between(*cutoffs[2:4])
        np.testing.assert_array_equal(obs.qc_outlier, ~passes)
        assert obs.qc_outlier.any()


@needs_data
def test_symbols_are_found_beside_ids(to_anndata):
    ours = to_anndata(f"qc {PUBLIC_DATA}/real/pbmc_1k_citeseq.h5")
    assert_equals_scanpy(ours, {"mt": "MT-"})
    np.testing.assert_array_equal(ours.obs.qc_outlier, outliers(ours.obs))


def test_fractional_counts_give_the_same_bytes_in_blocks(counts, cudaverse, to_anndata):
    counts.X *= 0.93
    counts.write_h5ad("in.h5ad")
    assert_equals_scanpy(to_anndata("qc in.h5ad --by type -o whole.h5"), {"mt": "MT-"})
    cudaverse("qc in.h5ad --by type --memory-limit 200K --threads 1 -o blocks.h5")
    assert datasets("whole.h5") == datasets("blocks.h5")


def test_a_split_chain_drops_the_same_rows(counts, cudaverse, to_anndata):
    rest = f"{KEEP} --where 'pct_counts_mt < 6' then filter --min-observations 3 then {NORMALIZE}"
    measured = to_anndata("qc in.h5ad --by type -o qc.h5").obs
    whole = to_anndata(f"qc in.h5ad --by type then subset {rest} -o whole.h5")
    kept = measured[~measured.qc_outlier & (measured.pct_counts_mt < 6)]
    assert measured.qc_outlier.any()
    assert list(whole.obs_names) == list(kept.index)
    np.testing.assert_array_equal(whole.obs.total_counts, kept.total_counts)
    split = to_anndata(f"subset qc.h5 {rest} -o split.h5")
    pd.testing.assert_frame_equal(split.obs, whole.obs)
    pd.testing.assert_frame_equal(split.var, whole.var)
    assert datasets("split.h5") == datasets("whole.h5")
    for path in ["qc.h5", "whole.h5", "split.h5", "out.h5ad"]:
        assert attempt_on_device(f"verify {path}").returncode == 0, path


@pytest.mark.parametrize("inputs", ["qc.h5 in.h5ad", "in.h5ad qc.h5", "qc.h5 in.h5ad --use counts"])
def test_a_result_without_its_matrix_is_no_sample(counts, cudaverse, inputs):
    cudaverse("qc in.h5ad -o qc.h5")
    failure = attempt_on_device(f"merge {inputs} -o out.h5")
    assert failure.returncode == 1
    assert "qc.h5: is a result that holds no current matrix; add 'convert'" in failure.stderr


def test_the_later_stage_has_scanpys_names(counts, to_anndata):
    obs = to_anndata("filter in.h5ad --min-observations 100 then qc").obs
    np.testing.assert_array_equal(obs.filter_counts, counts.X.sum(axis=1).A1)
    assert (obs.total_counts < obs.filter_counts).any()


@pytest.mark.parametrize("limit", ["", PCA_LIMIT])
def test_it_borrows_the_counts_and_leaves_the_current_matrix(counts, cudaverse, limit):
    start = f"normalize in.h5ad --log1p {limit} then hvg --features 50"
    cudaverse(f"{start} then pca --components 5 then knn then leiden -o plain.h5")
    cudaverse(f"{start} then qc then pca --components 5 then knn then leiden -o early.h5")
    cudaverse(f"{start} then pca --components 5 then knn then qc then leiden -o late.h5")
    cudaverse("qc plain.h5 -o split.h5")
    plain = datasets("plain.h5")
    for path in ["early.h5", "late.h5", "split.h5"]:
        found = datasets(path)
        assert all(found[name] == plain[name] for name in plain if name.startswith(("pca", "lei")))
        assert found["qc/counts"] == counts.X.sum(axis=1).tobytes()
        assert not any(name.startswith("matrix") for name in found)
        assert attempt_on_device(f"verify {path}").returncode == 0, path


def test_it_takes_the_layer_of_counts_beside_logarithms(counts, to_anndata):
    counts.layers["counts"] = counts.X.copy()
    scanpy.pp.log1p(counts)
    counts.write_h5ad("in.h5ad")
    ours = to_anndata("qc in.h5ad then reduce --margin rows")
    np.testing.assert_array_equal(ours.obs.total_counts, counts.layers["counts"].sum(axis=1).A1)
    np.testing.assert_allclose(ours.X.ravel(), counts.X.sum(axis=1).A1)
