"""subset --where against pandas, aggregate against scanpy, and labels from an atlas."""

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
import scanpy
import scipy.sparse

NORMALIZE = "normalize --scale-factor 1e4 --log1p"
TYPES = ["T cell", "CD4+ T", "B, naive", "NK"]


@pytest.fixture
def study(counts):
    """The counts with annotations of every type, some missing, also saved as study.h5ad."""
    rows = np.arange(counts.n_obs)
    samples = rows % 5
    counts.obs = pd.DataFrame(
        {
            "sample": pd.Categorical.from_codes(samples, ["s9", "s10", "s1", "s2", "s3"]),
            "cell_type": pd.Categorical.from_codes(np.where(rows % 37, rows % 4, -1), TYPES),
            "stage": pd.Categorical.from_codes(rows % 3, ["early", "mid", "late"], ordered=True),
            "treated": samples < 2,
            "age": pd.array(np.where(samples == 3, None, 30 + samples), dtype="Int64"),
            "share": np.where(rows % 29, rows % 10 / 10, np.nan).astype(np.float32),
        },
        index=counts.obs_names,
    )
    counts.var["mt"] = counts.var_names.str.startswith("MT-")
    counts.write_h5ad("study.h5ad")
    return counts


def test_conditions_equal_pandas(study, to_anndata):
    obs = study.obs
    for conditions, expected in [
        (["cell_type == CD4+ T"], obs.cell_type == "CD4+ T"),
        (["cell_type not in B, naive,NK"], obs.cell_type.isin(TYPES[:2])),
        (["stage >= mid", "treated == FALSE"], obs.eval("stage >= 'mid' and not treated")),
        (["share <= 0.3", "age != 31"], (obs.share <= 0.3) & (obs.age != 31).fillna(False)),
    ]:
        where = " ".join(f"--where '{condition}'" for condition in conditions)
        ours = to_anndata(f"subset study.h5ad {where} --where-columns 'mt == false'")
        theirs = study[expected.to_numpy(bool), ~study.var.mt].copy()
        pd.testing.assert_frame_equal(ours.obs, theirs.obs)
        assert list(ours.var_names) == list(theirs.var_names)
        assert (ours.X != theirs.X).nnz == 0


def test_conditions_narrow_a_list_in_its_order(study, to_anndata):
    ours = to_anndata("subset study.h5ad --rows 21-30,1-5 --where 'sample in s9,s1'")
    assert list(ours.obs_names) == [f"cell{row}" for row in (20, 22, 25, 27, 0, 2)]


@pytest.mark.parametrize("op", ["sum", "mean", "fraction"])
def test_aggregate_equals_scanpy(study, to_anndata, op):
    ours = to_anndata(
        f"convert study.h5ad then {NORMALIZE} then hvg --features 50 then pca "
        f"then aggregate --by sample,cell_type --op {op}"
    )
    cells = study[study.obs.cell_type.notna()].copy()
    if op != "sum":
        cells.X = cells.X.toarray()
        scanpy.pp.normalize_total(cells, target_sum=1e4)
        scanpy.pp.log1p(cells)
    keys = ["sample", "cell_type"]
    function = "count_nonzero" if op == "fraction" else op
    theirs = scanpy.get.aggregate(cells, keys, function)
    groups = cells.obs.groupby(keys, observed=True)
    sizes = groups.size().to_numpy()
    expected = theirs.layers[function] / (sizes[:, None] if op == "fraction" else 1)
    np.testing.assert_allclose(ours.X, expected, rtol=1e-13 if op == "mean" else 0)
    pd.testing.assert_frame_equal(ours.obs[keys], theirs.obs[keys])
    assert list(ours.var_names) == list(theirs.var_names)
    assert list(ours.obs) == [*keys, "n_cells", "treated", "age"]
    assert list(ours.obs.n_cells) == list(sizes)
    assert ours.obs.age.array.equals(groups.age.first().array)


@pytest.mark.parametrize("atlas", ["atlas.h5", "atlas.h5ad --reference-dataset obsm/X_pca"])
def test_cell_types_reach_a_sample_named_by_symbols(study, cudaverse, to_anndata, atlas):
    # The filter drops gene 17, whose symbol gene 18 shares.
    symbols = study.var_names.to_numpy().copy()
    symbols[[17, 18, 40, 41]] = ["TBCE", "TBCE", "NKX2", "NKX2-1"]
    cells = study[:180].copy()
    cells.var = pd.DataFrame({"gene_symbols": symbols}, index=[f"ENSG{i}" for i in range(300)])
    cells.write_h5ad("cells.h5ad")
    cudaverse(
        f"filter cells.h5ad --min-observations 9 then {NORMALIZE} then pca --components 8 "
        "-o atlas.h5 -o atlas.h5ad"
    )
    counts = study.X[180:].toarray()
    counts[:, 41] = 0
    sample = anndata.AnnData(scipy.sparse.csr_matrix(counts), obs=study.obs[180:][[]])
    sample.var_names = cells.var_names
    sample.write_h5ad("by_id.h5ad")
    sample.var_names = anndata.utils.make_index_unique(pd.Index(symbols))
    sample[:, sample.var_names != "NKX2-1"][:, ::-1].copy().write_h5ad("by_symbol.h5ad")

    by_id = to_anndata("predict by_id.h5ad --model atlas.h5")
    ours = to_anndata(
        "predict by_symbol.h5ad --model atlas.h5 --missing zero "
        f"then knn -k 5 --reference {atlas} --transfer cell_type -o mapped.h5 "
        "--table knn/label -o labels.csv"
    )
    np.testing.assert_array_equal(ours.obsm["X_pca"], by_id.obsm["X_pca"])
    assert list(ours.obs) == ["knn_label", "knn_vote"]
    assert np.mean(ours.obs.knn_label == np.array(TYPES)[np.arange(180, 240) % 4]) > 0.95
    assert list(pd.read_csv("labels.csv").label) == list(ours.obs.knn_label)
    with h5py.File("mapped.h5") as result:
        stored = anndata.io.read_elem(result["obs"]).knn_label
        assert list(stored) == list(ours.obs.knn_label)
        assert list(stored.cat.categories[result["knn/label"][:] - 1]) == list(stored)
