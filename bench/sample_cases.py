"""Cases with many samples: stacking them, and summing their counts from behind a result."""

from collections.abc import Iterator
from pathlib import Path

import torch

import workloads
from checks import require, require_close
from harness import Bench
from matrices import dense_blocks, save
from report import Row, duration

CELLS, GENES, FILL = 5000, 25_000, 0.03
TO_CLUSTERS = (
    "filter --min-observations 3 then normalize --scale-factor 1e4 --log1p then hvg "
    "then pca --components 50 then knn then leiden"
)


def write_samples(bench: Bench, count: int) -> list[Path]:
    """The samples share their cell types, as those of one study do."""
    cells = bench.scaled(CELLS, 20)
    paths = [bench.work / f"sample{number}.h5ad" for number in range(count)]
    torch.manual_seed(bench.seed)
    whole = workloads.counts(count * cells, GENES, FILL)
    for number, path in enumerate(paths):
        offsets = whole.crow_indices()[number * cells : (number + 1) * cells + 1]
        entries = slice(int(offsets[0]), int(offsets[-1]))
        parts = offsets - offsets[0], whole.col_indices()[entries], whole.values()[entries]
        save(path, torch.sparse_csr_tensor(*parts, (cells, GENES)))
    return paths


def check_stack(bench: Bench, samples: list[Path]) -> int:
    """Compares every row's sum, and returns the count of nonzeros."""
    totals, nonzeros = [], 0
    for path in samples:
        matrix = bench.load(path)
        totals += [block.sum(1) for block in dense_blocks(matrix)]
        nonzeros += len(matrix.values())
    require_close("counts", bench.load(bench.result, "filter/counts"), torch.cat(totals), 0)
    return nonzeros


def check_sums(bench: Bench, samples: list[Path]) -> None:
    sums, genes = bench.load(bench.result, "matrix"), bench.load(bench.result, "feature_index")
    require(len(sums) == len(samples), "there is not one row for each sample")
    for row, path in zip(sums, samples, strict=True):
        wanted = torch.stack([block.sum(0) for block in dense_blocks(bench.load(path))]).sum(0)
        require_close("sums", row, wanted[genes.long() - 1], 0)


def many_samples(bench: Bench) -> Iterator[Row]:
    samples = write_samples(bench, 200)
    sheet, study = bench.work / "samples.csv", bench.work / "study.h5"
    for count in 50, 200:
        sheet.write_text("path\n" + "".join(f"{path.name}\n" for path in samples[:count]))
        runs = bench.run_whole(f"merge then {TO_CLUSTERS}", Path(f"--samples={sheet}"))
        nonzeros = check_stack(bench, samples[:count])
        yield runs.process_row(f"{count} samples, {nonzeros:,} nonzeros, to Leiden, whole")
    bench.result.rename(study)
    runs = bench.run_whole("aggregate --by sample", study)
    check_sums(bench, samples)
    row = runs.process_row("aggregate by sample from that result, whole")
    row.notes.append(f"the stage {duration(runs.median_of('seconds', 0))}")
    yield row
    for path in [*samples, sheet, study]:
        path.unlink()
