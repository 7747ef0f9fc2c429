"""Makes the input files, runs the programs, and turns their records into rows."""

import json
import os
import subprocess
import time
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import torch
from torch import Tensor

from checks import require
from matrices import load, save
from peers import Answer, timed
from report import Row, duration

PROCESS_REPEATS = 5
WARM_RUNS = 10


def shape_text(rows: int, columns: int) -> str:
    return f"{rows:,} × {columns:,}"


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
            f"{key} {value:.1e}" if isinstance(value, float) else f"{key} {value}"
            for key, value in details.items()
        ]
        row.notes = [", ".join(facts)] if facts else []
        return row

    def process_row(self, case: str) -> Row:
        row = self.row(case, median(self.wall_seconds))
        stages = range(len(self.records[0]["stages"]))
        row.transfer_seconds = sum(self.median_of("transfer_seconds", stage) for stage in stages)
        parts = ("startup", "read", "write")
        row.notes = [", ".join(f"{p} {duration(self.median_of(f'{p}_seconds'))}" for p in parts)]
        return row


@dataclass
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
    result_name: str = "result.h5"

    @property
    def result(self) -> Path:
        return self.work / self.result_name

    @property
    def has_targets(self) -> bool:
        """Figures from elsewhere mean nothing at another size, or on the CPU."""
        return self.scale == 1 and self.device == "cuda"

    def scaled(self, count: int, least: int = 200) -> int:
        return max(round(count * self.scale), min(count, least))

    def aim(self, row: Row, target: float, floor: float | None = None, cited: str = "") -> Row:
        if self.has_targets:
            row.target, row.floor = target, floor
            row.notes += [f"measured separately on an H100: {cited}"] if cited else []
        return row

    def workload(self, make: Callable[..., Tensor], *sizes: float, suffix: str = ".h5") -> Path:
        """Generates the file unless it is there. Its content does not depend on what ran before."""
        name = "-".join(map(str, (make.__name__, *sizes, self.device, self.seed)))
        path = self.work / (name + suffix)
        if not path.exists():
            torch.manual_seed(zlib.crc32(name.encode()))
            partial = self.work / f"partial{suffix}"
            save(partial, make(*sizes))
            partial.rename(path)
        torch.manual_seed(self.seed)
        return path

    def load(self, path: Path, name: str = "X") -> Tensor:
        return load(path, self.device, name)

    def execute(self, words: Sequence[str | Path]) -> tuple[float, str]:
        """Returns the seconds from exec to exit, and the standard output."""
        self.result.unlink(missing_ok=True)
        torch.cuda.empty_cache()
        start = time.perf_counter()
        done = subprocess.run(
            words, capture_output=True, text=True, timeout=self.timeout, check=False
        )
        seconds = time.perf_counter() - start
        require(done.returncode == 0, f"exit {done.returncode}: {done.stderr[-400:]}")
        return seconds, done.stdout

    def words(self, chain: str, source: Path, device: str = "") -> list[str | Path]:
        first, *rest = chain.split()
        return [
            first,
            source,
            *rest,
            "--device",
            device or self.device,
            "--quiet",
            "-o",
            self.result,
        ]

    def run(
        self, chain: str, source: Path, *extra: str | Path, repeats: int = 0, device: str = ""
    ) -> Runs:
        """Leaves the last result to be checked; the others must have had the same checksums."""
        runs = Runs([], [])
        for _ in range(repeats or self.repeats):
            seconds, _ = self.execute([self.cudaverse, *self.words(chain, source, device), *extra])
            runs.wall_seconds.append(seconds)
            runs.records.append(json.loads(Path(f"{self.result}.provenance.json").read_text()))
        answers = {tuple(stage["checksum"] for stage in run["stages"]) for run in runs.records}
        require(len(answers) == 1, "repeated runs gave different bytes")
        return runs

    def run_whole(self, chain: str, source: Path, device: str = "") -> Runs:
        os.sync()  # or the result's fsync would wait for the inputs just generated
        return self.run(chain, source, repeats=PROCESS_REPEATS, device=device)

    def run_warm(
        self, case: str, chain: str, source: Path, checked: Runs, *extra: str | Path
    ) -> tuple[Row, Row]:
        """Rows for the resident time and the time with transfers. `checked` vouches for both."""
        _, output = self.execute([self.warm, *self.words(chain, source), *extra])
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
