"""The results of release 0.1.0 that were wrong, and so are meant to differ."""

import re

# The case, the place in its snapshot, and what was wrong there.
CORRECTIONS = [
    (
        ".*",
        r".*\.h5ad/uns/neighbors/params/use_rep",
        "X_pca was named, which makes scanpy's ingest look for it in the new cells",
    ),
    (
        "hvg",
        r"r2\.h5ad/var/(highly_variable|@column-order)/values",
        "the first of two choices of genes was marked, and not the one that was used",
    ),
    (
        "predict-selections",
        r"logged\.h5ad/uns/log1p",
        "X was marked as logarithms, although only the matrix after predict was",
    ),
    (
        "split-in-three",
        r"r\.h5ad/(X|var|varm)/.*",
        "a split chain's .h5ad had only the variable genes, unlike the whole chain's",
    ),
]


def correction_for(case, place):
    """What was wrong, or None."""
    path = "/".join(map(str, place))
    for cases, places, fault in CORRECTIONS:
        if re.fullmatch(cases, case) and re.fullmatch(places, path):
            return fault
    return None
