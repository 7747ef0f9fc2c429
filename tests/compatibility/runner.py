"""Takes one executable through one case."""

import json
import os
import shlex
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import h5py

from cases import STAGES, Tamper
from snapshot import Reader, decode, is_result, mask_file_facts

TIMEOUT_SECONDS = 300
MPIRUN = ["mpirun", "--quiet", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none"]
# Idle threads and ranks must not spin on shared cores, and Open MPI need not look for a network.
ENVIRONMENT = {
    "OMP_WAIT_POLICY": "passive",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "^tcp,openib,ofi,uct",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
}


class CaseError(Exception):
    """The case did not do what it is there to test."""


def has_mpirun():
    return shutil.which("mpirun") is not None


def tamper(folder, step):
    with h5py.File(folder / step.path, "r+", locking=False) as file:
        dataset = file[step.dataset]
        dataset[(0,) * dataset.ndim] += 1


def check_expectations(step, done, folder):
    """Only OLD needs this, since NEW is compared with it."""
    if (done.returncode > 0) != step.fails or done.returncode < 0:
        said = decode(done.stderr).strip().split("\n")[-1]
        raise CaseError(f"exit {done.returncode} from `{step.line}`\n{said}")
    if not step.streams:
        return
    stages = json.loads((folder / "r.h5.provenance.json").read_text())["stages"]
    if resident := [stage["stage"] for stage in stages if not stage["passes"]]:
        raise CaseError(f"{', '.join(resident)} did not go in blocks")


@dataclass
class Runner:
    """Each executable is linked as `cudaverse` in a folder, so that both record the same name."""

    work: Path
    device: str

    def link(self, side, executable):
        (self.work / "bin" / side).mkdir(parents=True)
        (self.work / "bin" / side / "cudaverse").symlink_to(executable)

    def words(self, step):
        words = shlex.split(step.line)
        takes_device = words and words[0] in [*STAGES, "verify"]
        if takes_device and "--device" not in words and "--help" not in words:
            words[1:1] = ["--device", self.device]
        if step.ranks:
            return [*MPIRUN, "-n", str(step.ranks), "cudaverse", *words, "--mpi"]
        return ["cudaverse", *words]

    def execute(self, side, step, folder):
        path = f"{self.work / 'bin' / ('old' if step.by_old else side)}:{os.environ['PATH']}"
        # Open MPI's jobs race to make and remove one folder in a TMPDIR that they share.
        with tempfile.TemporaryDirectory() as scratch:
            return subprocess.run(
                self.words(step),
                cwd=folder,
                env=os.environ | ENVIRONMENT | {"PATH": path, "TMPDIR": scratch},
                input=(folder / step.stdin).read_bytes() if step.stdin else b"",
                capture_output=True,
                timeout=TIMEOUT_SECONDS,
                check=False,
            )

    def run_case(self, side, name, steps):
        """A snapshot of what each command printed, and of the files at the end."""
        folder = self.work / side / name
        folder.mkdir(parents=True)
        (folder / "in").symlink_to("../../inputs")
        reader = Reader(folder, self.work / "inputs")
        snapshot = {}
        for number, step in enumerate(steps, 1):
            if isinstance(step, Tamper):
                tamper(folder, step)
                continue
            done = self.execute(side, step, folder)
            if side == "old":
                check_expectations(step, done, folder)
            snapshot[f"{number} `{step.line}`"] = describe_outcome(step, done, reader)
        return snapshot | reader.files(folder)


def describe_outcome(step, done, reader):
    words = step.line.split()
    outcome = {"exit": done.returncode, "stderr": reader.message(done.stderr)}
    if "--help" in words or "-h" in words:
        return outcome | {"help": reader.message(done.stdout)}
    if words and words[0] in STAGES:
        return outcome | {"stdout": decode(done.stdout)}
    stdout = done.stdout
    if words[:1] == ["info"] and any(map(is_result, words)):
        stdout = mask_file_facts(stdout)
    return outcome | {
        "stdout": reader.json(stdout) if "--json" in words else reader.message(stdout)
    }
