"""merge against anndata.concat, and annotate against pandas."""

import anndata
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from conftest import dense, needs_pandas_3


def sample(seed, genes, form=scipy.sparse.csr_matrix, dtype=np.float32, **obs):
    values = np.random.default_rng(seed).poisson(0.6, (6, len(genes))).astype(dtype)
    return anndata.AnnData(
        form(values),
        obs=pd.DataFrame(obs, index=[f"AAC{i}-1" for i in range(6)]),
        var=pd.DataFrame(index=[f"g{i}" for i in genes]),
    )


def values_of(column):
    return [None if pd.isna(value) else value for value in column]


def merge(to_anndata, samples, options=""):
    for name, data in samples.items():
        data.write_h5ad(f"{name}.h5ad", convert_strings_to_categoricals=False)
    return to_anndata(f"merge {' '.join(f'{name}.h5ad' for name in samples)} {options}")


@pytest.mark.parametrize("join", ["inner", "outer"])
@pytest.mark.parametrize("last_form", [np.asarray, scipy.sparse.csc_matrix])
def test_matrices_stack_as_in_anndata(to_anndata, join, last_form):
    shuffled = np.random.default_rng(0).permutation(np.arange(20, 170))
    samples = {
        "a": sample(1, range(150), np.asarray),
        "b": sample(2, shuffled, np.asarray, np.float64),
        "c": sample(3, range(160, 5, -1), last_form),
    }
    ours = merge(to_anndata, samples, f"--join {join}")
    theirs = anndata.concat(samples, join=join, label="sample", fill_value=0, index_unique="_")
    met = list(dict.fromkeys(name for data in samples.values() for name in data.var_names))
    assert list(ours.var_names) == [name for name in met if name in theirs.var_names]
    assert ours.shape == theirs.shape
    assert ours.X.dtype == theirs.X.dtype
    assert scipy.sparse.issparse(ours.X) == scipy.sparse.issparse(theirs.X)
    np.testing.assert_array_equal(dense(ours.X), dense(theirs[:, ours.var_names].X))
    assert list(ours.obs["sample"]) == list(theirs.obs["sample"])
    assert list(ours.obs_names) == list(ours.obs["sample"].astype(str) + "_" + ours.obs["barcode"])


def test_annotations_unite_as_in_anndata(to_anndata):
    stages = ["late", "early", "late", None, "early", "late"]
    first = {
        "kind": pd.Categorical(list("TBTBTT"), categories=["T", "B", "unseen"]),
        "stage": pd.Categorical(stages, categories=["late", "early"], ordered=True),
        "batch": pd.Categorical([3, 3, 1, 1, 3, 3]),
        "small": np.arange(6, dtype=np.int16),
        "huge": np.arange(6) + 2**60,
        "mixed": np.arange(6),
        "single": np.linspace(0, 1, 6, dtype=np.float32),
        "flag": np.arange(6) > 2,
        "nullable": pd.array([1, None, 3, 4, 5, 6], dtype="Int64"),
        "text": [f"t{i}" for i in range(6)],
        "only_flag": np.arange(6) > 3,
        "only_count": np.arange(6),
    }
    second = {name: column for name, column in first.items() if not name.startswith("only")}
    second |= {
        "kind": pd.Categorical(["NK", "B", None, "B", "NK", "NK"]),
        "batch": pd.Categorical([2] * 6),
        "small": np.arange(6, dtype=np.int32) * 70000,
        "mixed": np.arange(6) / 4,
        "late": pd.Categorical(list("xyxyxy")),
    }
    samples = {"a": sample(1, range(9), **first), "b": sample(2, range(9), **second)}
    ours = merge(to_anndata, samples).obs
    theirs = anndata.concat(samples, join="outer", index_unique="_").obs
    assert list(ours) == [*theirs, "sample", "barcode"]
    for name in theirs:
        assert values_of(ours[name]) == values_of(theirs[name]), name
        assert name == "only_count" or ours[name].dtype.name == theirs[name].dtype.name, name
    assert ours["only_count"].dtype == "Int64"
    assert list(ours["kind"].cat.categories) == ["T", "B", "unseen", "NK"]
    assert ours["stage"].dtype == first["stage"].dtype


@needs_pandas_3
@pytest.mark.parametrize("gap", [np.nan, pd.NA])
def test_text_keeps_its_kind_of_gap(to_anndata, gap):
    notes = pd.array(list("uvwxyz"), dtype=pd.StringDtype(na_value=gap))
    with anndata.settings.override(allow_write_nullable_strings=True):
        ours = merge(to_anndata, {"a": sample(1, range(3)), "b": sample(2, range(3), note=notes)})
    assert ours.obs["note"].dtype == notes.dtype
    assert values_of(ours.obs["note"]) == [None] * 6 + list(notes)


def test_genes_keep_their_index_and_what_all_samples_say_of_them(to_anndata):
    samples = {"a": sample(1, range(8)), "b": sample(2, range(2, 10))}
    for seed, data in enumerate(samples.values()):
        data.var["feature_name"] = data.var_names.str.upper()
        data.var["n_cells"] = seed
    ours = merge(to_anndata, samples, "--join outer").var
    assert list(ours.index) == [f"g{i}" for i in range(10)]
    assert ours.to_dict("list") == {"feature_name": [f"G{i}" for i in range(10)]}


def test_counts_are_stacked_from_the_samples_layers(to_anndata):
    samples = {"a": sample(1, range(8)), "b": sample(2, range(2, 10))}
    for data in samples.values():
        data.layers["counts"] = data.X
        data.X = data.X.log1p()
    ours = merge(to_anndata, samples)
    theirs = anndata.concat(samples, index_unique="_")
    np.testing.assert_array_equal(dense(ours.layers["counts"]), dense(theirs.layers["counts"]))


@pytest.mark.parametrize("saved", [{}, {"sep": "\t"}, {"sep": ";", "decimal": ","}])
def test_annotate_joins_as_pandas_does(to_anndata, counts, saved):
    random = np.random.default_rng(2)
    names = [*random.permutation(counts.obs_names)[:200], "stranger"]
    table = pd.DataFrame(
        {
            "kind": random.choice(["T cell", "B, naïve", 'so-called "NK"', None], 201),
            "depth": random.integers(-5, 2**60, 201),
            "share": np.where(random.random(201) < 0.1, np.nan, random.random(201)),
            "kept": random.random(201) < 0.5,
            "plate": random.choice(["01", "2", "10"], 201),
        },
        index=names,
    )
    table.to_csv("labels.csv.gz", **saved)
    ours = to_anndata("annotate in.h5ad --rows labels.csv.gz").obs
    theirs = counts.obs.join(table.astype({"depth": "Int64", "kept": "boolean"}))
    for name in theirs:
        assert values_of(ours[name]) == values_of(theirs[name]), name
    types = ["int64", "category", "Int64", "float64", "boolean", "category"]
    assert [dtype.name for dtype in ours.dtypes] == types
    assert list(ours["plate"].cat.categories) == ["01", "2", "10"]


def test_text_columns_of_a_matrix_become_annotations(to_anndata):
    table = pd.DataFrame(
        {"x": [1.5, 2, 3], "kind": ["b", None, "b"], "y": [4, 5, 6], "ok": [True, False, True]},
        index=["r1", "r2", "r3"],
    )
    table.to_csv("in.csv")
    ours = to_anndata("convert in.csv")
    pd.testing.assert_frame_equal(ours.to_df(), table[["x", "y"]].astype(float))
    pd.testing.assert_frame_equal(ours.obs, table[["kind", "ok"]].astype({"kind": "category"}))


@pytest.mark.parametrize("dtype", [np.int64, np.float64])
def test_booleans_join_the_categories_that_they_equal(to_anndata, dtype):
    numbers = np.array([0, 1, 2, 0, 1, 2], dtype)
    flags = np.arange(6) > 2
    samples = {
        "a": sample(1, range(9), treated=pd.Categorical(numbers)),
        "b": sample(2, range(9), treated=flags),
    }
    ours = merge(to_anndata, samples).obs["treated"]
    assert list(ours.cat.categories) == [0, 1, 2]
    assert list(ours) == [*numbers, *flags]
