"""Names, columns and matrices arrive in AnnData whole."""

from pathlib import Path

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.io
from numpy.testing import assert_allclose, assert_array_equal


def columns_of_every_kind(index):
    numbers = np.arange(len(index))
    gaps = numbers % 5 == 0
    columns = {
        "text": [f"é{number}" for number in numbers],
        "flag": numbers % 2 == 0,
        "small": (numbers % 100).astype(np.int8),
        "huge": numbers.astype(np.uint64) + np.uint64(2**63),
        "single": np.where(gaps, np.nan, numbers / 3).astype(np.float32),
        "stage": pd.Categorical.from_codes(numbers % 3 - 1, ["late", "early"], ordered=True),
        "batch": pd.Categorical(numbers // 50),
        "age": pd.arrays.IntegerArray(numbers, gaps),
        "treated": pd.arrays.BooleanArray(numbers % 3 == 0, gaps),
        "note": pd.array([None if n % 5 == 0 else f"n{n}" for n in numbers], dtype="string"),
    }
    return pd.DataFrame(columns, index=index)


@pytest.mark.parametrize("rows", ["1-240", "201-230,3,1"])
def test_the_inputs_columns_follow_a_selection(to_anndata, counts, rows):
    counts.obs, counts.var = map(columns_of_every_kind, (counts.obs_names, counts.var_names))
    with anndata.settings.override(allow_write_nullable_strings=True):
        counts.write_h5ad("in.h5ad", convert_strings_to_categoricals=False)
    ours = to_anndata(f"subset in.h5ad --rows {rows} --columns 290-300,7")
    wanted = anndata.read_h5ad("in.h5ad")[ours.obs_names, ours.var_names].copy()
    assert ours.shape == (240 if rows == "1-240" else 32, 12)
    assert_array_equal(ours.X.toarray(), wanted.X.toarray())
    pd.testing.assert_frame_equal(ours.obs[wanted.obs.columns], wanted.obs)
    pd.testing.assert_frame_equal(ours.var[wanted.var.columns], wanted.var)


def test_a_clash_loses_no_column(to_anndata, counts):
    counts.obs["kmeans"] = np.arange(counts.n_obs)
    counts.obs["kmeans_input"] = -counts.obs["kmeans"]
    counts.write_h5ad("in.h5ad")
    obs = to_anndata("kmeans in.h5ad --centers 3 --index-base 0").obs
    assert list(obs.columns) == ["type", "kmeans_input_input", "kmeans_input", "kmeans"]
    assert_array_equal(obs["kmeans_input_input"], counts.obs["kmeans"])
    assert_array_equal(obs["kmeans_input"], counts.obs["kmeans_input"])
    assert list(obs["kmeans"].cat.categories) == ["0", "1", "2"]


def test_counts_follow_later_selections(to_anndata, counts):
    data = to_anndata("normalize in.h5ad then subset --rows 9,2-4 --columns 30,1-20")
    raw = counts[data.obs_names]
    assert data.shape == (4, 21)
    assert_array_equal(data.layers["counts"].toarray(), raw[:, data.var_names].X.toarray())
    assert_allclose(data.X.toarray(), data.layers["counts"].toarray() / raw.X.sum(1).A)
    assert "log1p" not in data.uns


def test_rows_dropped_after_hvg_leave_x(to_anndata, counts):
    data = to_anndata("normalize in.h5ad --log1p then hvg --features 50 then subset --rows 7,3")
    assert list(data.obs_names) == [f"cell{row - 1}" for row in (7, 3)]
    assert data.n_vars == counts.n_vars and data.var["highly_variable"].sum() == 50
    assert_array_equal(data.layers["counts"].toarray(), counts[data.obs_names].X.toarray())


def test_a_split_chain_keeps_its_results(cudaverse, to_anndata, counts):
    first = "filter in.h5ad --min-features 60 then normalize --log1p then hvg --features 50"
    whole = to_anndata(f"{first} then pca then knn then kmeans --centers 4")
    cudaverse(f"{first} then pca then knn -o first.h5")
    split = to_anndata("kmeans first.h5 --centers 4")
    assert list(split.obs_names) == list(whole.obs_names)
    assert_array_equal(split.obsm["X_pca"], whole.obsm["X_pca"])
    assert_array_equal(split.varm["PCs"], whole[:, split.var_names].varm["PCs"])
    assert (split.obsp["connectivities"] != whole.obsp["connectivities"]).nnz == 0
    for column in "kmeans", "total_counts":
        assert_array_equal(split.obs[column], whole.obs[column])


def test_transferred_labels_are_in_obs(cudaverse, to_anndata, counts):
    cudaverse("normalize in.h5ad --log1p then pca then kmeans --centers 4 -o atlas.h5")
    data = to_anndata(
        "predict in.h5ad --model atlas.h5 then knn -k 1 --reference atlas.h5 --transfer kmeans"
    )
    assert list(data.obs["knn_label"]) == list(data.obs["kmeans"])
    assert (data.obs["knn_vote"] == 1).all()
    assert_array_equal(data.obsm["knn_index"][:, 0], np.arange(counts.n_obs) + 1)
    assert "neighbors" not in data.uns


@pytest.mark.filterwarnings("ignore:Suffix used")
def test_10x_genes_are_named_by_unique_symbols(to_anndata):
    folder = Path("sample")
    folder.mkdir()
    symbols = ["A", "B", "A", "A-1", "A"]
    ids = [f"ENSG{number}" for number in range(len(symbols))]
    (folder / "genes.tsv").write_text("".join(f"{i}\t{s}\n" for i, s in zip(ids, symbols)))
    (folder / "barcodes.tsv").write_text("AAC-1\nAAG-1\n")
    scipy.io.mmwrite(folder / "matrix.mtx", scipy.sparse.coo_array(np.arange(10).reshape(5, 2)))
    data = to_anndata("convert sample")
    assert list(data.var_names) == list(anndata.utils.make_index_unique(pd.Index(symbols)))
    assert list(data.var["gene_ids"]) == ids
    assert list(data.obs_names) == ["AAC-1", "AAG-1"]


def test_repeated_absent_and_foreign_names(to_anndata):
    with h5py.File("in.h5", "w") as file:
        file["values"] = np.eye(3, dtype=np.float32)
    Path("names").write_bytes(b"caf\xe9\nx\nx\n")
    data = to_anndata("convert in.h5 --row-names names")
    assert list(data.obs_names) == ["caf\\xE9", "x", "x-1"]
    assert list(data.obs["original_name"]) == ["caf\\xE9", "x", "x"]
    assert list(data.var_names) == ["1", "2", "3"]
    assert data.X.dtype == np.float32
    assert_array_equal(data.X, np.eye(3))


def test_a_search_names_only_the_matrix_that_it_ran_on(counts, to_anndata):
    def settings(middle):
        data = to_anndata(f"pca in.h5ad --components 4 {middle} then knn -k 3")
        return data.uns["neighbors"]["params"]

    assert settings("")["n_pcs"] == 4
    assert not {"use_rep", "n_pcs"} & set(settings("then subset --columns 1-2"))


@pytest.mark.filterwarnings("ignore")
def test_many_repeats_are_numbered_as_by_anndata(to_anndata):
    random = np.random.default_rng(4)
    endings = ["", "", "-1", "-2", "-1-1"]
    names = pd.Index([f"n{random.integers(900)}{random.choice(endings)}" for _ in range(4000)])
    anndata.AnnData(np.ones((4000, 1)), pd.DataFrame(index=names)).write_h5ad("in.h5ad")
    wanted = anndata.utils.make_index_unique(names)
    assert to_anndata("convert in.h5ad").obs_names.tolist() == wanted.tolist()
