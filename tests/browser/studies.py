"""Planted studies, and the runs of cudaverse on them."""

import csv
import os
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np

MITOCHONDRIAL = 4
MARKERS_EACH = 3


@dataclass
class Study:
    folder: Path
    counts: np.ndarray
    genes: list
    samples: np.ndarray
    conditions: np.ndarray

    def run(self, command, status=0):
        words = [os.environ["CUDAVERSE"], *shlex.split(command)]
        done = subprocess.run(words, cwd=self.folder, capture_output=True, text=True, check=False)
        assert done.returncode == status, done.stderr
        return done.stderr

    def read(self, path, file="r.h5"):
        with h5py.File(self.folder / file) as result:
            return result[path][()]

    def kept(self, file="r.h5"):
        return self.read("observation_index", file) - 1

    def expression(self, gene, file="r.h5"):
        """Of the kept cells, from the counts."""
        counts = self.counts[self.kept(file)]
        return np.log1p(1e4 * counts[:, self.genes.index(gene)] / counts.sum(axis=1))


def write_table(path, heading, rows):
    with open(path, "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([heading, *rows])


def plant(folder, names, conditions, cells_each, types, gene_names=()):
    """Cell types with their own genes. The last sample is shallow, and each has two dying cells."""
    random = np.random.default_rng(1)
    sample = np.repeat(np.arange(len(names)), cells_each)
    kind = random.integers(types, size=len(sample))
    genes = [f"MT-{i}" for i in range(MITOCHONDRIAL)] + list(gene_names)
    genes += [f"G{i}" for i in range(len(genes), MITOCHONDRIAL + MARKERS_EACH * types + 100)]
    means = np.full((len(sample), len(genes)), 1.2 / types)
    means[:, :MITOCHONDRIAL] = 3
    means[:, -100:] = random.gamma(4, 0.5, (len(names), 100))[sample] / 4 + types / 8
    for marker in range(MARKERS_EACH):
        means[np.arange(len(sample)), MITOCHONDRIAL + MARKERS_EACH * kind + marker] = 25
    means *= random.lognormal(0, 0.2, (len(sample), 1))
    means[sample == len(names) - 1] *= 0.35
    means[np.arange(len(sample)) % cells_each < 2, :MITOCHONDRIAL] *= 12
    counts = random.poisson(means)
    sheet = []
    for at, name in enumerate(names):
        rows = ([f"c{i}", *row] for i, row in enumerate(counts[sample == at].tolist()))
        write_table(folder / f"{at}.csv", ["cell", *genes], rows)
        sheet.append([f"{at}.csv", name, conditions[at % len(conditions)]])
    write_table(folder / "sheet.csv", ["path", "sample", "condition"], sheet)
    _, samples, of_samples = np.array(sheet).T
    return Study(folder, counts, genes, samples[sample], of_samples[sample])
