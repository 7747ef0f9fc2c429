"""Checks of the study's outputs. One result is checked in full, and vouches for the others."""

from pathlib import Path

import h5py
import numpy as np
import torch

import peers
from checks import PcaReference, require, require_close
from gene_checks import SCALE_FACTOR, check_genes
from graph_checks import Edges, check_communities, check_connectivities, check_layout
from matrices import dense_blocks, load, read_rows, sample_rows, to_csr

COMPONENTS, SAMPLED_ROWS = 30, 100

# An AnnData element, the same values in a result file, and what the result file counts from.
ELEMENTS = [
    ("obs/total_counts", "filter/counts", 0),
    ("obs/leiden/codes", "leiden/membership", 1),
    ("obsm/X_pca", "pca/x", 0),
    ("obsm/X_umap", "umap/coordinates", 0),
    ("var/dispersions_norm", "hvg/dispersion", 0),
]


def check_result(result: Path, source: Path, device: str) -> str:
    """From the counts to the layout. The chain keeps every cell."""
    counts = load(source, device)
    kept, chosen = check_genes(result, counts)
    expression = to_csr(
        peers.normalize(block[:, kept], SCALE_FACTOR)[:, chosen] for block in dense_blocks(counts)
    )
    scores = load(result, device, "pca/x")
    findings = [
        f"{len(counts.values()):,} nonzeros",
        PcaReference(expression, COMPONENTS).check(result),
        check_communities(result, "leiden", Edges.from_search(result, scores)),
        check_layout(result, "umap", scores),
    ]
    return ", ".join(findings)


def check_same_datasets(result: Path, checked: Path) -> None:
    with h5py.File(result) as found, h5py.File(checked) as wanted:

        def compare(name: str, node: h5py.HLObject) -> None:
            if isinstance(node, h5py.Dataset) and name != "provenance":
                same = name in found and np.array_equal(
                    found[name][()], node[()], equal_nan=node.dtype.kind == "f"
                )
                require(same, f"{name} differs from the checked result's")

        wanted.visititems(compare)


def check_h5ad(h5ad: Path, checked: Path, source: Path) -> None:
    """All but the full-size matrices."""
    with h5py.File(h5ad) as found, h5py.File(checked) as result, h5py.File(source) as study:
        for element, name, base in ELEMENTS:
            same = np.array_equal(found[element][()], result[name][()] - base)
            require(same, f"{element} differs from the checked result's {name}")
        for name in "obs/_index", "obs/sample/codes", "obs/cell_type/codes":
            require(np.array_equal(found[name][()], study[name][()]), f"{name} is not the input's")
        check_connectivities(h5ad, result["knn/index"][()])


def check_matrices(h5ad: Path, checked: Path, source: Path, device: str) -> None:
    kept = load(checked, device, "filter/features").long() - 1
    rows = sample_rows(len(load(checked, device, "filter/counts")), SAMPLED_ROWS)
    counts = read_rows(source, rows)[:, kept]
    require(torch.equal(read_rows(h5ad, rows, "layers/counts"), counts), "layers/counts differs")
    require_close("X", read_rows(h5ad, rows), peers.normalize(counts, SCALE_FACTOR), 1e-10)
