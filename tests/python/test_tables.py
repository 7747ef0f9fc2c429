"""pandas, SciPy and R read the text forms."""

import shutil
import subprocess

import anndata
import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse
from numpy.testing import assert_array_equal

NAMES = [
    "plain",
    "a,b",
    'say "hi"',
    "two\nlines",
    "tab\tbed",
    "#7",
    "!Sample_1",
    "é",
    "=1+1",
    "-",
    "'@x",
]
GUARDED = [*NAMES[:-3], "'=1+1", "'-", "''@x"]


@pytest.fixture
def values(cudaverse):
    random = np.random.default_rng(2)
    shape = len(NAMES), len(NAMES)
    values = random.normal(size=shape) * 10.0 ** random.integers(-30, 30, shape)
    values[random.random(values.shape) < 0.4] = 0
    names = pd.DataFrame(index=NAMES)
    anndata.AnnData(values, obs=names, var=names).write_h5ad("dense.h5ad")
    anndata.AnnData(scipy.sparse.csr_matrix(values), obs=names, var=names).write_h5ad("sparse.h5ad")
    return values


@pytest.mark.parametrize("layout", ["dense", "sparse"])
def test_pandas_and_scipy(cudaverse, values, layout):
    cudaverse(f"convert {layout}.h5ad -o out.csv -o out.tsv.gz -o out.mtx.gz")
    for name, separator in ("out.csv", ","), ("out.tsv.gz", "\t"):
        table = pd.read_csv(name, sep=separator, index_col=0, float_precision="round_trip")
        assert list(table.index) == list(table.columns) == GUARDED
        assert_array_equal(table, values)
    matrix = scipy.io.mmread("out.mtx.gz")
    assert scipy.sparse.issparse(matrix) == (layout == "sparse")
    assert_array_equal(scipy.sparse.coo_array(matrix).toarray(), values)


@pytest.mark.skipif(not shutil.which("Rscript"), reason="R is not installed")
def test_r(cudaverse, values):
    cudaverse("convert sparse.h5ad -o out.csv.gz -o out.tsv")
    script = """
        table <- read.csv("out.csv.gz", row.names = 1, check.names = FALSE)
        stopifnot(identical(table, read.delim("out.tsv", row.names = 1, check.names = FALSE)),
                  identical(rownames(table), colnames(table)))
        writeBin(as.double(t(table)), "values")
        writeLines(rownames(table), sep = "|", useBytes = TRUE)
    """
    names = subprocess.check_output(["Rscript", "-e", script], encoding="utf-8")
    assert names.split("|")[:-1] == GUARDED
    # R's own parser may be a unit in the last place off.
    np.testing.assert_array_max_ulp(np.fromfile("values"), values.ravel(), 1)


def test_text_columns_are_skipped_by_number(cudaverse):
    frame = pd.DataFrame(
        {"symbol": ["A", "A"], "kind": ["u", None], "x": [1.5, 2.0], "note": ["a, b", "c"]},
        index=["g1", "g2"],
    )
    frame.to_csv("in.csv")
    cudaverse("convert in.csv --skip-columns 2-3,5 -o out.csv")
    pd.testing.assert_frame_equal(pd.read_csv("out.csv", index_col=0), frame[["x"]])
    for wrong in ["0", "3,2", "2-", "2,", "2-3,3", "kind"]:
        with pytest.raises(subprocess.CalledProcessError) as failure:
            cudaverse(f"convert in.csv --skip-columns {wrong} -o out.csv")
        assert failure.value.returncode == 2
