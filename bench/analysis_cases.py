"""The stages of a whole study on the million cells, each alone and then as the recipe."""

import json
import sys
from collections.abc import Callable, Iterator
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path

import torch

from analysis_checks import StudyReference
from checks import check_knn, search_directly
from graph_cases import time_report
from graph_checks import NEIGHBOURS, check_layout
from harness import Bench, vouch
from quality_checks import check_doublets, check_harmony, check_planted_types
from report import Row
from study_cases import GENES, PEER, run_chain, study_file

SET_SIZE, DEVICE_LIMIT = 50, 12e9
NORMALIZE = "normalize --scale-factor 1e4 --log1p"
# So that the result holds scores, and not a matrix as large as the input.
TO_SCORES = "hvg then pca --components 50"


@cache
def reference_for(source: Path, device: str) -> StudyReference:
    return StudyReference(source, device)


def peer_seconds(bench: Bench, genes: Path) -> dict[str, float]:
    """The peer has a process of its own, so that its memory and its failures end with it."""
    if not (bench.peers and find_spec("rapids_singlecell")):
        return {}
    script = Path(__file__).with_name("rapids_stages.py")
    _, output = bench.execute([sys.executable, script, study_file(bench), genes])
    return json.loads(output.splitlines()[-1])


def stages(bench: Bench) -> Iterator[Row]:
    source, genes, result = study_file(bench), bench.work / "set.txt", bench.result
    members = torch.randperm(GENES)[:SET_SIZE]
    genes.write_text("".join(f"gene{gene}\n" for gene in members.tolist()))
    theirs = peer_seconds(bench, genes)
    wanted = reference_for(source, bench.device)

    def row(stage: str, target: float, check: Callable[[Path], str], around: str = "{}") -> Row:
        """Times the stage in a process of its own, at the braces in a chain."""
        position = around.split(" then ").index("{}")
        runs = bench.run(around.format(stage), source)
        made = Row(stage.replace(str(genes), "FILE"), runs.median_of("seconds", position))
        if made.case in theirs:
            made.peer, made.peer_seconds = PEER, theirs[made.case]
        return bench.aim(vouch(made, partial(check, result)), target)

    on_expression = f"{NORMALIZE} then {{}} then {TO_SCORES}"
    before_pca = f"{NORMALIZE} then {{}} then pca"
    samples, types = wanted.samples, wanted.types
    yield row("qc --by sample", 0.05, wanted.check_qc)
    yield row("aggregate --by sample,cell_type", 0.05, wanted.check_aggregate)
    yield row(
        "doublets --by sample", 2, partial(check_doublets, counts=wanted.counts, samples=samples)
    )
    yield row("hvg --flavor seurat_v3", 0.1, wanted.check_seurat_v3, before_pca)
    yield row("hvg --by sample", 0.15, wanted.check_hvg_by_sample, before_pca)
    yield row(
        "harmony --by sample",
        0.15,
        partial(check_harmony, samples=samples, types=types),
        f"{NORMALIZE} then {TO_SCORES} then {{}}",
    )
    yield row("markers --by cell_type", 0.35, wanted.check_wilcoxon, on_expression)
    yield row("markers --by cell_type --method t-test", 0.05, wanted.check_t_test, on_expression)
    yield row(
        f"score --genes {genes}", 0.05, partial(wanted.check_score, members=members), on_expression
    )


def recipe(bench: Bench) -> Iterator[Row]:
    source, result = study_file(bench), bench.result
    _, row = run_chain(bench, "the whole study to .h5", source, chain="study")

    def check() -> str:
        wanted = reference_for(source, bench.device)
        kept = bench.load(result, "observation_index").long() - 1
        scores = bench.load(result, "harmony/x")
        check_knn(result, search_directly(scores, NEIGHBOURS, samples=100))
        findings = [
            f"{len(kept):,} cells kept",
            check_harmony(result, wanted.samples[kept], wanted.types[kept]),
            check_planted_types(result, wanted.types[kept]),
            check_layout(result, "umap", scores),
        ]
        return ", ".join(findings)

    bench.note_limit(row, "device", row.device_bytes, DEVICE_LIMIT)
    yield bench.aim(vouch(row, check), 5)
    reference_for.cache_clear()
    yield time_report(bench)


CASES = stages, recipe
