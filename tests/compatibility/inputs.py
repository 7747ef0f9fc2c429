"""Small seeded inputs in every format that cudaverse reads."""

import gzip
from pathlib import Path

import h5py
import numpy as np
import scipy.sparse

CELLS, GENES = 150, 60
GENE_IDS = [f"ENSG{gene:05}" for gene in range(GENES)]
SYMBOLS = [f"MT-{gene}" if gene < 3 else f"Gene{gene}" for gene in range(GENES)]
BARCODES = [f"cell{cell}-1" for cell in range(CELLS)]


def planted_counts(random, rows, columns):
    """Four groups of rows, with a few shallow rows and a rare column for filter to drop."""
    rates = np.random.default_rng(columns).gamma(0.5, 1.5, (4, columns)) + 0.05
    counts = random.poisson(rates[np.arange(rows) % 4] * random.uniform(0.6, 1.6, (rows, 1)))
    counts[5::23, 6:] = 0
    counts[:, 3] += 1
    counts[:, -1] = np.arange(rows) == 1
    return counts


def write_lines(path, lines):
    data = "".join(f"{line}\n" for line in lines).encode()
    path.write_bytes(gzip.compress(data, mtime=0) if path.suffix == ".gz" else data)


def write_table(path, values, rows, columns, separator):
    lines = [["", *columns], *([name, *row] for name, row in zip(rows, values.tolist()))]
    write_lines(path, (separator.join(map(str, line)) for line in lines))


def write_matrix_market(path, values):
    matrix = scipy.sparse.coo_matrix(values)
    banner = "%%MatrixMarket matrix coordinate integer general"
    size = f"{matrix.shape[0]} {matrix.shape[1]} {matrix.nnz}"
    entries = (f"{i + 1} {j + 1} {x}" for i, j, x in zip(matrix.row, matrix.col, matrix.data))
    write_lines(path, [banner, size, *entries])


def write_tenx(folder, counts):
    """As a folder and as one file. Two features are antibodies, which are left out by default."""
    kinds = ["Gene Expression"] * GENES + ["Antibody Capture"] * 2
    ids, symbols = [*GENE_IDS, "CD3", "CD4"], [*SYMBOLS, "CD3_TotalB", "CD4_TotalB"]
    counts = np.hstack([counts, counts[:, 3:5] * 7])
    (folder / "tenx").mkdir()
    write_matrix_market(folder / "tenx/matrix.mtx.gz", counts.T)
    write_lines(folder / "tenx/barcodes.tsv.gz", BARCODES)
    write_lines(folder / "tenx/features.tsv.gz", map("\t".join, zip(ids, symbols, kinds)))
    matrix = scipy.sparse.csr_matrix(counts)
    with h5py.File(folder / "tenx.h5", "w") as file:
        file.create_dataset("matrix/data", data=matrix.data.astype("i4"), compression="gzip")
        file["matrix/indices"] = matrix.indices.astype("i8")
        file["matrix/indptr"] = matrix.indptr.astype("i8")
        file["matrix/shape"] = np.array(counts.T.shape, "i4")
        file["matrix/barcodes"] = np.array(BARCODES, "S")
        for name, texts in {"id": ids, "name": symbols, "feature_type": kinds}.items():
            file[f"matrix/features/{name}"] = np.array(texts, "S")


def strings(texts):
    return np.array(list(texts), h5py.string_dtype())


def encode(item, kind, version):
    item.attrs.update({"encoding-type": kind, "encoding-version": version})
    return item


def put_element(parent, name, value):
    """An array, a sparse matrix, or a dictionary for a categorical or nullable column."""
    if scipy.sparse.issparse(value):
        group = encode(parent.create_group(name), f"{value.format}_matrix", "0.1.0")
        group.attrs["shape"] = value.shape
        group.update(data=value.data, indices=value.indices, indptr=value.indptr)
    elif isinstance(value, dict):
        kind = "categorical" if "codes" in value else "nullable-integer"
        group = encode(parent.create_group(name), kind, "0.2.0" if "codes" in value else "0.1.0")
        if "codes" in value:
            group.attrs["ordered"] = False
        for part, array in value.items():
            put_element(group, part, array)
    else:
        kind = "string-array" if value.dtype == object else "array"
        encode(parent.create_dataset(name, data=value), kind, "0.2.0")


def write_anndata(path, matrix, obs, var, others=None):
    with h5py.File(path, "w") as file:
        encode(file, "anndata", "0.1.0")
        for name, columns in {"obs": obs, "var": var}.items():
            frame = encode(file.create_group(name), "dataframe", "0.2.0")
            frame.attrs["_index"] = "_index"
            frame.attrs["column-order"] = strings(key for key in columns if key != "_index")
            for key, column in columns.items():
                put_element(frame, key, column)
        for name, value in {"X": matrix, **(others or {})}.items():
            put_element(file, name, value)


def write_annotated(path, counts, random):
    cells = np.arange(CELLS)
    obs = {
        "_index": strings(BARCODES),
        "batch": {"codes": (cells % 4 - 1).astype("i1"), "categories": strings(["a", "b", "é"])},
        "depth": counts.sum(axis=1),
        "score": random.random(CELLS, "f4"),
        "doublet": cells % 9 == 0,
        "note": strings(f"note {cell % 5}" for cell in cells),
        "age": {"values": cells.astype("i4"), "mask": cells % 7 == 0},
        "kmeans": cells % 2,  # a name that a result takes
    }
    var = {"_index": strings(SYMBOLS), "gene_ids": strings(GENE_IDS), "gc": random.random(GENES)}
    others = {
        "layers/spliced": scipy.sparse.csc_matrix(counts // 2 + (counts == 1), dtype="f8"),
        "obsm/X_old": random.normal(size=(CELLS, 5)).astype("f4"),
    }
    write_anndata(path, scipy.sparse.csr_matrix(counts, dtype="f4"), obs, var, others)


def write_loom(path, counts):
    with h5py.File(path, "w") as file:
        file.create_dataset("matrix", data=counts.T.astype("f4"), chunks=(16, 32), compression=2)
        file["attrs/LOOM_SPEC_VERSION"] = "3.0.0"
        file["row_attrs/Gene"] = strings(SYMBOLS)
        file["row_attrs/Accession"] = strings(GENE_IDS)
        file["col_attrs/CellID"] = strings(BARCODES)


def write_hdf5(path, **datasets):
    with h5py.File(path, "w") as file:
        file.update(datasets)


def write_counts(folder, random):
    counts = planted_counts(random, CELLS, GENES)
    write_tenx(folder, counts)
    write_annotated(folder / "cells.h5ad", counts, random)
    write_loom(folder / "cells.loom", counts)
    write_table(folder / "counts.csv", counts, BARCODES, GENE_IDS, ",")
    write_table(folder / "genes_by_cells.tsv.gz", counts.T, GENE_IDS, BARCODES, "\t")
    write_matrix_market(folder / "counts.mtx", counts)
    write_lines(folder / "barcodes.txt", BARCODES)
    write_lines(folder / "genes.txt", GENE_IDS)
    write_lines(folder / "some_cells.txt", BARCODES[100:10:-2])
    write_lines(folder / "some_genes.txt", SYMBOLS[40:2:-1])

    # Another sample, with its genes in another order and one more of them.
    sample = np.hstack([planted_counts(random, 40, GENES)[:, ::-1], np.ones((40, 1), int)])
    names = [f"new{cell}" for cell in range(40)]
    write_table(folder / "sample.csv", sample, names, [*GENE_IDS[::-1], "extra"], ",")


def write_dense(folder, random):
    points = random.normal(size=(80, 6)) + 2 * random.normal(size=(4, 6))[np.arange(80) % 4]
    points[7] = points[3]  # a tie among the neighbours
    write_hdf5(folder / "f64.h5", x=points)
    write_hdf5(folder / "f32.h5", x=points.astype("f4"))
    write_hdf5(folder / "two.h5", first=points[:9], second=points[9:30])
    write_hdf5(folder / "wide.h5", x=random.normal(size=(20, 90)))
    np.save(folder / "points.npy", points)
    np.save(folder / "fortran.npy", np.asfortranarray((points[:12] * 10).astype(">i2")))
    np.save(folder / "queries.npy", random.normal(size=(11, 6)))
    np.save(folder / "centers.npy", points[:3])
    np.save(folder / "right.npy", random.normal(size=(6, 3)).astype("f4"))
    np.save(folder / "per_row.npy", random.uniform(1, 2, 80))
    np.save(folder / "per_column.npy", random.uniform(1, 2, 6))
    np.save(folder / "islands.npy", points + 1000 * (np.arange(80) % 2)[:, None])
    names = ["=sum", '"a,b"', "é", "twice", "twice", *(f"p{row}" for row in range(5, 80))]
    write_table(folder / "points.csv", points, names, list("uvwxyz"), ",")
    write_lines(folder / "european.csv", ["id;note;a;b", "x;no;1,5;2", "y;yes;3;4,25", "z;no;0;1"])


def write_large(folder, random, scale):
    """Just large enough to go in several blocks, and for pca to take the Lanczos method."""
    rows = 6001 * scale
    counts = planted_counts(random, rows, GENES)
    obs = {"_index": strings(f"c{row}" for row in range(rows)), "depth": counts.sum(axis=1)}
    var = {"_index": strings(SYMBOLS), "gene_ids": strings(GENE_IDS)}
    write_anndata(folder / "large.h5ad", scipy.sparse.csr_matrix(counts, dtype="f4"), obs, var)
    write_hdf5(folder / "large.h5", x=counts[: 3001 * scale, :20].astype("f8"))
    np.save(folder / "few.npy", counts[:4, :20])

    side = 4200
    row = np.repeat(np.arange(side), 6)
    column = random.integers(0, side, row.size)
    column[::2] = row[::2] % 3
    values = random.integers(1, 4, row.size) * np.where(column < 3, 3 + 2 * column, 1)
    matrix = scipy.sparse.csr_matrix((values, (row, column)), (side, side))
    write_matrix_market(folder / "square.mtx", matrix)


def write_bad(folder):
    write_lines(folder / "empty.csv", [])
    write_lines(folder / "ragged.csv", ["a,b,c", "1,2,3", "4,5", "6,7,8"])
    write_lines(folder / "missing_value.csv", ["a,b", "1,2", "3,NA", "5,6"])
    write_lines(folder / "zero_row.csv", ["a,b,c", "1.5,2,7", "0,0,0", "3,4,1"])
    write_lines(folder / "constant.csv", ["a,b,c", "1.5,2,7", "0,2,0", "3,2,1"])
    banner = "%%MatrixMarket matrix coordinate real general"
    write_lines(folder / "outside.mtx", [banner, "2 2 1", "3 1 1"])
    np.save(folder / "nan.npy", np.array([[1, 2], [np.nan, 4]]))
    (folder / "cut.h5").write_bytes((folder / "tenx.h5").read_bytes()[:3000])
    (folder / "cut.tsv.gz").write_bytes((folder / "genes_by_cells.tsv.gz").read_bytes()[:900])


def write_inputs(folder: Path, scale: int):
    """`scale` multiplies the rows of the inputs that are streamed."""
    folder.mkdir(parents=True)
    write_counts(folder, np.random.default_rng(1))
    write_dense(folder, np.random.default_rng(2))
    write_large(folder, np.random.default_rng(3), scale)
    write_bad(folder)
