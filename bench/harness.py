"""Makes the input files, runs the programs, and turns their records into rows."""

import json
import os
import subprocess
import sys
import time
import traceback
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import torch
from torch import Tensor

from checks import CaseFailure, require
from matrices import Categories, load, save
from peers import Answer, timed
from report import Row, duration, size, verdict

WARM_RUNS = 10
LEAST_LIMIT = 2**28  # bytes of --memory-limit, however small the scale


def shape_text(rows: int, columns: int) -> str:
    return f"{rows:,} × {columns:,}"


def times_text(seconds: dict[str, float]) -> str:
    return ", ".join(f"{name} {duration(taken)}" for name, taken in seconds.items())


def complaint(error: Exception) -> str:
    """Any error but a wrong answer is the benchmark's own, so its place is printed too."""
    if not isinstance(error, CaseFailure):
        traceback.print_exception(error)
    return str(error) or repr(error)


def vouch(row: Row, check: Callable[[], str]) -> Row:
    """Notes what the check measured. A row that fails keeps its time in the notes, as a clue."""
    try:
        row.notes.append(check())
    except Exception as error:  # noqa: BLE001 - the run was too costly to lose
        row.notes[:0] = complaint(error), f"rejected after {duration(row.seconds)}"
        row.seconds, row.failed = None, True
    return row


def time_warm(work: Callable[[], Answer], repeats: int) -> tuple[float, Answer]:
    """The median of some runs after one that is not counted."""
    answer = work()
    return median(timed(work)[0] for _ in range(repeats)), answer


@dataclass
class Runs:
    """Repeats of one command: each one's provenance, and its time from exec to exit."""

    records: list[dict[str, Any]]
    wall_seconds: list[float]

    def median_of(self, key: str, stage: int | None = None) -> float:
        return median((run if stage is None else run["stages"][stage])[key] for run in self.records)

    def checksums(self, run: int = 0) -> tuple[str, ...]:
        return tuple(stage["checksum"] for stage in self.records[run]["stages"])

    def stage_seconds(self) -> dict[str, float]:
        stages = enumerate(self.records[0]["stages"])
        return {stage["stage"]: self.median_of("seconds", position) for position, stage in stages}

    def stages_text(self) -> str:
        return times_text(self.stage_seconds())

    def row(self, case: str, seconds: float) -> Row:
        device, host = (
            max(run[f"peak_{side}_bytes"] for run in self.records) for side in ("device", "host")
        )
        return Row(case, seconds, device_bytes=device, host_bytes=host)

    def stage_row(self, case: str, stage: int = 0) -> Row:
        row = self.row(case, self.median_of("seconds", stage))
        row.transfer_seconds = self.median_of("transfer_seconds", stage)
        details = self.records[-1]["stages"][stage]["details"]
        facts = [
            f"{key} {value:.4g}" if isinstance(value, float) else f"{key} {value}"
            for key, value in details.items()
        ]
        row.notes = [", ".join(facts)] if facts else []
        return row

    def process_row(self, case: str) -> Row:
        row = self.row(case, median(self.wall_seconds))
        stages = range(len(self.records[0]["stages"]))
        row.transfer_seconds = sum(self.median_of("transfer_seconds", stage) for stage in stages)
        parts = ("startup", "read", "write")
        row.notes = [times_text({part: self.median_of(f"{part}_seconds") for part in parts})]
        return row


@dataclass(frozen=True)
class Bench:
    cudaverse: Path
    warm: Path
    work: Path
    device: str
    scale: float
    seed: int
    repeats: int
    peers: bool
    timeout: float
    release: Path | None = None
    verbose: bool = False
    keeps_workloads: bool = False
    whole_repeats: int = 5
    long_run_seconds: float = 20  # a run that takes longer is not repeated
    result_name: str = "result.h5"
    launcher: tuple[str, ...] = ()  # the words before the executable, such as mpirun's

    @property
    def result(self) -> Path:
        return self.work / self.result_name

    @property
    def has_targets(self) -> bool:
        """Figures from elsewhere mean nothing at another size, or on the CPU."""
        return self.scale == 1 and self.device == "cuda"

    def scaled(self, count: int, least: int = 200) -> int:
        return max(round(count * self.scale), min(count, least))

    def aim(
        self, row: Row, target: float | None, floor: float | None = None, cited: str = ""
    ) -> Row:
        if self.has_targets:
            row.target, row.floor = target, floor
            row.notes += [f"measured separately on an H100: {cited}"] if cited else []
        return row

    def note_limit(self, row: Row, what: str, used: float, limit: float) -> None:
        if self.has_targets:
            row.notes.append(f"{what} limit {size(limit)} {verdict(used, limit)}")

    def workload(
        self,
        make: Callable[..., Tensor | tuple[Tensor, Categories]],
        *sizes: float,
        suffix: str = ".h5",
    ) -> Path:
        """Generates the file unless it is there. Its content does not depend on what ran before."""
        name = "-".join(map(str, (make.__name__, *sizes, self.device, self.seed)))
        path = self.work / (name + suffix)
        if not path.exists():
            torch.manual_seed(zlib.crc32(name.encode()))
            partial = self.work / f"partial{suffix}"
            made = make(*sizes)
            save(partial, *(made if isinstance(made, tuple) else (made, None)))
            partial.rename(path)
        torch.manual_seed(self.seed)
        return path

    def load(self, path: Path, name: str = "X") -> Tensor:
        return load(path, self.device, name)

    def execute(self, words: Sequence[str | Path]) -> tuple[float, str]:
        """Returns the seconds from exec to exit, and standard output. A failure shows the log."""
        self.result.unlink(missing_ok=True)
        torch.cuda.empty_cache()
        start = time.perf_counter()
        try:
            done = subprocess.run(
                words,
                stdout=subprocess.PIPE,
                stderr=None if self.verbose else subprocess.PIPE,
                timeout=self.timeout,
                check=True,
            )
        except (subprocess.CalledProcessError, subprocess.TimeoutExpired) as error:
            log = (error.stderr or b"").decode(errors="replace").strip()
            print(*words, f"\n{log}", file=sys.stderr)
            ending = f"exit {error.returncode}" if hasattr(error, "returncode") else "timed out"
            raise CaseFailure(": ".join([ending, *log.splitlines()[-1:]])) from None
        return time.perf_counter() - start, done.stdout.decode()

    def words(self, chain: str, source: Path, device: str = "") -> list[str | Path]:
        first, *rest = chain.split()
        return [first, source, *rest, "--device", device or self.device, "-o", self.result]

    def run(
        self, chain: str, source: Path, *extra: str | Path, repeats: int = 0, device: str = ""
    ) -> Runs:
        """Leaves the last result to be checked; the others must have had the same checksums."""
        runs = Runs([], [])
        for _ in range(repeats or self.repeats):
            words = self.words(chain, source, device)
            seconds, _ = self.execute([*self.launcher, self.cudaverse, *words, *extra])
            runs.wall_seconds.append(seconds)
            runs.records.append(json.loads(Path(f"{self.result}.provenance.json").read_text()))
            if seconds > self.long_run_seconds:
                break
        answers = {runs.checksums(run) for run in range(len(runs.records))}
        require(len(answers) == 1, "repeated runs gave different bytes")
        return runs

    def run_whole(self, chain: str, source: Path, device: str = "") -> Runs:
        os.sync()  # or the result's fsync would wait for the inputs just generated
        return self.run(chain, source, repeats=self.whole_repeats, device=device)

    def run_warm(
        self, case: str, chain: str, source: Path, checked: Runs, *extra: str | Path
    ) -> tuple[Row, Row]:
        """Rows for the resident time and the time with transfers. `checked` vouches for both."""
        _, output = self.execute([self.warm, *self.words(chain, source), "--quiet", *extra])
        runs = [json.loads(line) for line in output.splitlines()]
        wanted = checked.records[0]["stages"][-1]["checksum"]
        require({run["checksum"] for run in runs} == {wanted}, "a warm run gave different bytes")

        def summarize(key: str) -> Row:
            times = [run[key] for run in runs[-WARM_RUNS:]]
            note = f"p95 {duration(float(np.percentile(times, 95)))}"
            if key == "resident":
                note += f", cold {duration(runs[0][key])}"
            return Row(f"{case}, warm, {key.replace('_', ' ')}", median(times), notes=[note])

        return summarize("resident"), summarize("with_transfers")
