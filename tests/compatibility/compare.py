#!/usr/bin/env python3
"""Runs the same commands through two cudaverse executables, and compares all that comes out.

Times, dates, the version and the host's peak memory are masked. A difference is of one of these
kinds, of which only the first fails without --strict:

  changed    an exit code, a dataset, an attribute, a text, a page or the provenance
  added      a dataset, attribute, key, table in a folder or line of help that only NEW has
  corrected  one of the wrong results that corrections.py lists
  stderr     the messages, and the provenance's copy of a stage's warning
  cost       the device's peak of memory, and a stage's passes, bytes moved and rows in doubt
"""

import argparse
import hashlib
import os
import pickle
import platform
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np

from cases import all_cases
from corrections import correction_for
from differences import CHANGED, CORRECTED, Difference, compare
from inputs import write_inputs
from runner import CaseError, Runner, has_mpirun

# A GPU's libraries take a few megabytes of their own, so its streamed inputs and limits are larger.
SCALES = {"cpu": 1, "cuda": 16}
SHOWN_OF_EACH_KIND = 5


def executable(text):
    if not os.path.isfile(text) or not os.access(text, os.X_OK):
        raise argparse.ArgumentTypeError(f"{text} is not an executable file")
    return Path(text).resolve()


def parse_arguments():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("old", metavar="OLD", type=executable)
    add("new", metavar="NEW", type=executable)
    add("--device", choices=SCALES, default="cpu")
    add("--only", metavar="PATTERN", default="", help="the cases that this expression matches")
    add("--keep", metavar="DIR", type=Path, help="work in this new or empty folder, and keep it")
    add("--cache", metavar="DIR", type=Path, help="reuse the inputs and OLD's outputs from here")
    add("--jobs", metavar="N", type=int, default=1, help="cases to run at once")
    add("--strict", action="store_true", help="fail on every kind of difference")
    add("--verbose", action="store_true", help="show every difference, not the first few")
    arguments = parser.parse_args()
    if arguments.keep and arguments.keep.exists() and any(arguments.keep.iterdir()):
        parser.error(f"{arguments.keep} is not empty")
    if arguments.jobs < 1:
        parser.error("--jobs must be at least 1")
    return arguments


def open_cache(arguments):
    """A subfolder named after all that OLD's outputs depend on, so that none is ever stale."""
    setting = [arguments.device, platform.node(), len(os.sched_getaffinity(0))]
    digest = hashlib.sha256(repr([*setting, np.__version__, h5py.__version__]).encode())
    for path in [arguments.old, *sorted(Path(__file__).parent.glob("*.py"))]:
        digest.update(path.read_bytes())
    cache = arguments.cache.resolve() / digest.hexdigest()[:16]
    cache.mkdir(parents=True, exist_ok=True)
    return cache


def provide_inputs(folder, scale, cache):
    if cache and (cache / "inputs").exists():
        shutil.copytree(cache / "inputs", folder)
        return
    write_inputs(folder, scale)
    if cache:
        with tempfile.TemporaryDirectory(dir=cache) as partial:
            copy = shutil.copytree(folder, Path(partial) / "inputs")
            try:
                copy.rename(cache / "inputs")
            except OSError:
                pass  # another run has just stored the same inputs


@dataclass
class Comparison:
    runner: Runner
    cache: Path | None

    def old_snapshot(self, name, steps):
        if not self.cache:
            return self.runner.run_case("old", name, steps)
        stored = self.cache / f"{name}.pickle"
        if stored.exists():
            return pickle.loads(stored.read_bytes())
        snapshot = self.runner.run_case("old", name, steps)
        partial = stored.with_suffix(f".{os.getpid()}")
        partial.write_bytes(pickle.dumps(snapshot))
        partial.rename(stored)
        return snapshot

    def differences(self, name, steps):
        side = "OLD"
        try:
            old = self.old_snapshot(name, steps)
            side = "NEW"
            new = self.runner.run_case("new", name, steps)
        except (CaseError, OSError, KeyError, subprocess.TimeoutExpired) as error:
            return [Difference(CHANGED, (side,), str(error))]
        found = list(compare(old, new))
        for difference in found:
            if difference.kind == CHANGED and (fault := correction_for(name, difference.place)):
                difference.kind, difference.detail = CORRECTED, fault
        return found


def print_case(name, differences, failed, verbose):
    counts = Counter(difference.kind for difference in differences)
    summary = ", ".join(f"{count} {kind}" for kind, count in counts.items())
    print(f"{'FAIL' if failed else 'ok':4} {name}" + (f" ({summary})" if summary else ""))
    for kind in counts:
        of_kind = [difference for difference in differences if difference.kind == kind]
        for difference in of_kind[: None if verbose else SHOWN_OF_EACH_KIND]:
            line = f"     {kind}: {'/'.join(map(str, difference.place))}: {difference.detail}"
            print(line.removesuffix(": ").replace("\n", "\n         "))
    sys.stdout.flush()


def select_cases(arguments):
    cases = all_cases(SCALES[arguments.device])
    cases = {name: steps for name, steps in cases.items() if re.search(arguments.only, name)}
    if not cases:
        sys.exit(f"no case matches {arguments.only}")
    for name in [name for name in cases if name.startswith("mpi-")]:
        if not has_mpirun():
            print(f"SKIP {name}: mpirun is missing")
            del cases[name]
    return cases


def run_all(arguments, work):
    cases = select_cases(arguments)
    cache = open_cache(arguments) if arguments.cache else None
    provide_inputs(work / "inputs", SCALES[arguments.device], cache)
    runner = Runner(work, arguments.device)
    runner.link("old", arguments.old)
    runner.link("new", arguments.new)
    # Whoever keeps the files wants to look at OLD's too, and the cache has only their snapshots.
    comparison = Comparison(runner, None if arguments.keep else cache)
    failures = 0
    with ProcessPoolExecutor(arguments.jobs) as pool:
        for name, found in zip(cases, pool.map(comparison.differences, cases, cases.values())):
            failed = any(arguments.strict or difference.kind == CHANGED for difference in found)
            failures += failed
            print_case(name, found, failed, arguments.verbose)
    print(f"{len(cases) - failures} passed, {failures} failed")
    return 1 if failures else 0


def main():
    arguments = parse_arguments()
    if arguments.keep:
        return run_all(arguments, arguments.keep.resolve())
    with tempfile.TemporaryDirectory(prefix="cudaverse-compare-") as work:
        return run_all(arguments, Path(work).resolve())


if __name__ == "__main__":
    sys.exit(main())
