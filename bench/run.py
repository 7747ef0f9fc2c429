#!/usr/bin/env python3
"""Times cudaverse beside PyTorch, scikit-learn and SciPy, and prints Markdown tables.

Workloads are generated from a seed, and each answer is checked in float64 before its time is
accepted. A case that fails says so, the rest go on, and the exit status is then 1. A missed target
is not a failure. Needs NumPy, SciPy, h5py, PyTorch and scikit-learn. rapids-singlecell joins the
study, and FlashLib the group `rows`, if they are installed.

Times are medians, but a run of over 20 s is not repeated. A stage's time is `seconds` in the
provenance, and leaves out the transfers beside it. A whole process is timed from exec to exit. Warm
times are of 10 runs in one process, after a cold run and 5 warm-ups. Device and Host are
cudaverse's peak memory. Effective TFLOP/s counts the operations of brute force, whatever was
skipped. Fixed targets, floors and cited figures are for one H100, and are shown only at --scale 1
on cuda.
"""

import argparse
import gc
import json
import os
import sys
import tempfile
import textwrap
import time
import warnings
from argparse import ArgumentTypeError
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from itertools import groupby
from pathlib import Path

import torch

from groups import GROUPS, Case, case_names
from harness import Bench, complaint
from many_row_cases import data_path
from report import Row, print_heading, print_row


@dataclass
class Choice:
    group: str
    cases: list[Case]
    repeats: int | None


def names_in(group: str) -> str:
    return ", ".join(dict.fromkeys(name for case in GROUPS[group][1] for name in case_names(case)))


def parse_choices(text: str) -> list[Choice]:
    choices = []
    for word in text.split(","):
        name, _, count = word.partition(":")
        group, _, wanted = name.partition(".")
        if group not in GROUPS:
            raise ArgumentTypeError(f"no group is named {group!r}; choose from {', '.join(GROUPS)}")
        cases = [case for case in GROUPS[group][1] if wanted in ("", *case_names(case))]
        if not cases:
            raise ArgumentTypeError(
                f"{group} has no case {wanted!r}; choose from {names_in(group)}"
            )
        if count and not (count.isdecimal() and int(count) > 0):
            raise ArgumentTypeError(f"the runs in {word!r} must be a whole number above 0")
        choices.append(Choice(group, cases, int(count) if count else None))
    return choices


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="groups, each with its cases:\n"
        + "\n".join(
            f"  {name:10}{title}\n" + textwrap.indent(textwrap.fill(names_in(name), 86), " " * 14)
            for name, (title, _) in GROUPS.items()
        ),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add(
        "--cudaverse",
        type=Path,
        default=Path("build/cudaverse"),
        help="the executable (%(default)s)",
    )
    add("--warm", type=Path, help="the warm timer (bench/warm in the executable's folder)")
    add(
        "--only",
        default=",".join(GROUPS),
        type=parse_choices,
        metavar="GROUP[.CASE][:RUNS],...",
        help="what to run, in order, and how many runs make a median (all)",
    )
    add("--scale", type=float, default=1, help="shrinks the workloads, for a trial (1)")
    add("--device", choices=("cuda", "cpu"), default="cuda", help="also PyTorch's (cuda)")
    add("--no-peers", action="store_true", help="leave out the other programs' runs")
    add("--release", type=Path, help="an earlier executable, whose k-means++ centres must be ours")
    add("--verbose", action="store_true", help="show each program's log as it runs")
    add("--repeats", type=int, default=3, help="runs for a stage's time (3)")
    add("--seed", type=int, default=0, help="of the workloads (0)")
    add("--timeout", type=float, default=600, help="seconds allowed to any one process (600)")
    add("--work", type=Path, help="keeps the workloads, some 50 GB, for reuse (a temporary folder)")
    add("--json", type=Path, help="also write the rows to this file")
    arguments = parser.parse_args()
    if min(arguments.scale, arguments.repeats, arguments.timeout) <= 0:
        parser.error("--scale, --repeats and --timeout must be above 0")
    if not arguments.cudaverse.is_file():
        parser.error(f"{arguments.cudaverse} is not there; build it, or name it with --cudaverse")
    if arguments.release and not arguments.release.is_file():
        parser.error(f"--release {arguments.release} is not there")
    if arguments.device == "cuda" and not torch.cuda.is_available():
        parser.error("PyTorch finds no GPU; use --device cpu")
    return arguments


def run_case(bench: Bench, case: Case) -> Iterator[Row]:
    try:
        yield from case(bench)
    except Exception as error:  # noqa: BLE001 - one case must not cost the others their run
        settings = (
            f"{key}={getattr(value, '__name__', value)}"
            for key, value in case.keywords.items()
            if key not in ("goal", "cited", "plain", "has_target", "search_goal", "with_peer")
        )
        yield Row(" ".join([case.func.__name__, *settings]), notes=[complaint(error)], failed=True)
    finally:
        bench.result.unlink(missing_ok=True)
        gc.collect()  # a tensor left in a cycle would keep GPU memory from the next case


def remove_input(bench: Bench, case: Case, later: list[Case]) -> None:
    """The largest inputs go after their last use, to leave the disk to those that follow."""
    data = case.keywords.get("data")
    if data and all(other.keywords.get("data") != data for other in later):
        data_path(bench, data).unlink(missing_ok=True)


def run_choice(bench: Bench, choice: Choice, waiting: list[Case]) -> Iterator[Row]:
    """Takes each case off `waiting`, which has those of every choice."""
    if choice.repeats:
        bench = replace(bench, repeats=choice.repeats, whole_repeats=choice.repeats)
    for case in choice.cases:
        yield from run_case(bench, case)
        waiting.remove(case)
        if not bench.keeps_workloads:
            remove_input(bench, case, waiting)


def run_groups(bench: Bench, choices: list[Choice], json_path: Path | None) -> bool:
    """Returns whether every answer was right."""
    gpu = torch.cuda.get_device_name() if bench.device == "cuda" else "No GPU"
    cores = len(os.sched_getaffinity(0))
    setting = f"{gpu}, {cores} cores, PyTorch {torch.__version__}, scale {bench.scale:g}, seed {bench.seed}"
    print(setting)
    rows, waiting = [], [case for choice in choices for case in choice.cases]
    for name, of_group in groupby(choices, lambda choice: choice.group):
        print_heading(f"{name}: {GROUPS[name][0]}")
        start = time.perf_counter()
        for choice in of_group:
            for row in run_choice(bench, choice, waiting):
                print_row(row)
                rows.append({"group": name, **asdict(row)})
                if json_path:
                    json_path.write_text(json.dumps({"setting": setting, "rows": rows}, indent=1))
        print(f"\n{name} took {time.perf_counter() - start:.0f} s", file=sys.stderr)
    return not any(row["failed"] for row in rows)


def main() -> int:
    arguments = parse_arguments()
    warnings.filterwarnings("ignore", message="Sparse (CSR tensor support|invariant checks)")
    torch.set_default_device(arguments.device)
    with tempfile.TemporaryDirectory(prefix="cudaverse-bench-") as temporary:
        cudaverse = arguments.cudaverse.resolve()
        bench = Bench(
            cudaverse=cudaverse,
            warm=(arguments.warm or cudaverse.parent / "bench/warm").resolve(),
            work=(arguments.work or Path(temporary)).resolve(),
            device=arguments.device,
            scale=arguments.scale,
            seed=arguments.seed,
            repeats=arguments.repeats,
            peers=not arguments.no_peers,
            timeout=arguments.timeout,
            release=arguments.release and arguments.release.resolve(),
            verbose=arguments.verbose,
            keeps_workloads=bool(arguments.work),
        )
        bench.work.mkdir(parents=True, exist_ok=True)
        return 0 if run_groups(bench, arguments.only, arguments.json) else 1


if __name__ == "__main__":
    sys.exit(main())
