"""leiden and louvain reach igraph's modularity, and report the value that igraph calculates."""

import random

import h5py
import igraph
import numpy as np
import pytest
import scipy.sparse

ROWS = 1500


def structureless(draws):
    return draws.standard_normal((ROWS, 20))


def swiss_roll(draws):
    angle = draws.uniform(1.5 * np.pi, 4.5 * np.pi, ROWS)
    return np.c_[angle * np.cos(angle), draws.uniform(0, 21, ROWS), angle * np.sin(angle)]


def read_graph(group):
    arrays = tuple(group[key][:] for key in ("data", "indices", "indptr"))
    upper = scipy.sparse.triu(scipy.sparse.csr_matrix(arrays, (ROWS, ROWS)))
    edges = np.c_[upper.row, upper.col].tolist()
    return igraph.Graph(ROWS, edges, edge_attrs={"weight": upper.data.tolist()})


def usual_modularity(graph, stage, resolution):
    found = []
    for seed in range(3):
        random.seed(seed)
        if stage == "leiden":
            parts = graph.community_leiden("modularity", "weight", resolution=resolution)
        else:
            parts = graph.community_multilevel("weight", resolution=resolution)
        found.append(graph.modularity(parts, "weight", resolution))
    return np.median(found)


@pytest.mark.parametrize("resolution", [0.3, 1, 3])
@pytest.mark.parametrize(
    ("make_rows", "options"),
    [
        (structureless, ""),
        (structureless, "--weighting distance --symmetrize mutual"),
        (swiss_roll, "--weighting gaussian --sigma 0.3"),
    ],
)
def test_modularity_is_as_high_as_igraphs(cudaverse, make_rows, options, resolution):
    np.save("rows.npy", make_rows(np.random.default_rng(0)))
    cudaverse(
        f"graph rows.npy {options} then leiden --resolution {resolution}"
        f" then louvain --resolution {resolution} --threads 1 -o out.h5"
    )
    with h5py.File("out.h5") as result:
        graph = read_graph(result["graph"])
        for stage in "leiden", "louvain":
            _, labels, sizes = np.unique(
                result[stage]["membership"], return_inverse=True, return_counts=True
            )
            reported = result[stage]["modularity"][()]
            direct = graph.modularity(labels.tolist(), "weight", resolution)
            assert reported == pytest.approx(direct, abs=1e-12)
            assert reported > usual_modularity(graph, stage, resolution) - 0.005
            assert list(result[stage]["size"]) == list(sizes) == sorted(sizes, reverse=True)
            parts = igraph.VertexClustering(graph, labels.tolist())
            assert all(part.is_connected() for part in parts.subgraphs())
