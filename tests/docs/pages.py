"""Runs a page's commands as a reader would type them.

Each block marked `sh` runs, in order and in one shell. A block marked `text` right after it shows
lines that its output must have. Commands that cannot run here, such as mpirun, are marked `bash`.
"""

import os
import re
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
BLOCK_END = "--- end of block ---"


def run_shell(commands, folder):
    """Returns both output streams as one text. Any command that fails is an error."""
    with tempfile.TemporaryDirectory() as programs:
        (Path(programs) / "cudaverse").symlink_to(os.environ["CUDAVERSE"])
        done = subprocess.run(
            ["bash", "-euo", "pipefail", "-c", f"exec 2>&1\n{commands}"],
            cwd=folder,
            env={**os.environ, "PATH": f"{programs}:{os.environ['PATH']}"},
            stdout=subprocess.PIPE,
            text=True,
            check=False,
        )
    assert done.returncode == 0, done.stdout
    return done.stdout


def lines_without_times(text):
    return re.sub(r" +[\d.]+ s on (cpu|cuda)\S*:", ":", text).splitlines()


def run_page(name, folder):
    """Returns the output of each block of commands."""
    blocks = FENCE.findall((ROOT / "docs" / name).read_text())
    steps = [
        (text, following if kind == "text" else "")
        for (language, text), (kind, following) in zip(blocks, [*blocks[1:], ("", "")])
        if language == "sh"
    ]
    assert steps, f"{name} has no commands"
    script = "".join(f"{commands}echo '{BLOCK_END}'\n" for commands, _ in steps)
    outputs = run_shell(script, folder).split(f"{BLOCK_END}\n")[:-1]
    for (commands, shown), output in zip(steps, outputs, strict=True):
        for line in lines_without_times(shown):
            assert line in lines_without_times(output), f"{commands}printed\n{output}"
    return outputs
