#!/usr/bin/env python3
"""Checks that the source keeps to its layers. Usage: check_includes.py [ROOT]

- A file includes only from its own layer and the earlier ones.
- No files include each other in a circle (x.c and x.h count as one), nor do sibling folders.
- A stage's folder is included only by itself, its kernels and its tests.
- C++ and CUDA's headers stay in kernels/.
- Only src/cli prints or exits.
"""

import graphlib
import os
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

LAYERS = ("base", "device", "methods", "io", "engine", "report", "cli")
OPEN_METHOD_FOLDERS = ("stage", "shared")
PRODUCT_FOLDERS = ("src", "kernels", "include")
OTHER_FOLDERS = ("tests", "bench", "fuzz", "examples")
INCLUDE_PATH = ("src", "include", ".", "tests")
C_SUFFIXES = (".c", ".h")
CPP_SUFFIXES = (".cu", ".cuh", ".cc", ".cpp", ".cxx", ".hh", ".hpp")

INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')
COMMENT_OR_LITERAL = re.compile(
    r"""/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'""", re.DOTALL
)
CUDA_HEADER = re.compile(
    r"(cub|cuda|thrust|nvtx3)/.*"
    r"|(cuda|cuda_\w+|cu(blas|dnn|fft|rand|solver|sparse)\w*|nccl|nvml|nvrtc|mma"
    r"|cooperative_groups|(driver|library|vector)_types)\.h"
)
PRINT_OR_EXIT = re.compile(
    r"(?<![\w.])(?<!->)(v?printf|puts|putchar|perror|exit|_exit|_Exit|quick_exit)(?=\s*\()"
    r"|\b(stdout|stderr|STDOUT_FILENO|STDERR_FILENO|std::cout|std::cerr)\b"
    r"|\b(write|dprintf)\s*\(\s*[12](?=\s*,)"
)


@dataclass(frozen=True)
class Include:
    """One #include. Paths are relative to the root, and a system header has no target."""

    source: Path
    line: int
    name: str
    target: Path | None

    def __str__(self) -> str:
        return f"{self.source}:{self.line}: includes {self.name}"


Edges = dict[tuple[str, str], Include]


def code_lines(path: Path, keep_literals: bool) -> Iterator[tuple[int, str]]:
    """The numbered lines of a file, without their comments."""

    def blank(match: re.Match[str]) -> str:
        if keep_literals and not match[0].startswith("/"):
            return match[0]
        return " " + "\n" * match[0].count("\n")

    return enumerate(COMMENT_OR_LITERAL.sub(blank, path.read_text("utf-8")).split("\n"), 1)


def includes_of(source: Path) -> Iterator[Include]:
    for number, line in code_lines(source, keep_literals=True):
        if match := INCLUDE.match(line):
            folders = (source.parent, *INCLUDE_PATH)
            paths = (Path(os.path.normpath(Path(folder, match[1]))) for folder in folders)
            yield Include(source, number, match[1], next(filter(Path.is_file, paths), None))


def place_of(path: Path) -> tuple[str, ...]:
    """The folder under src/ to which a file belongs, such as ("methods", "umap")."""
    top, *folders = path.parent.parts or ("",)
    if top == "include":
        return ("engine",)
    if top == "kernels" and folders[:1] != ["device"]:
        return ("methods", *folders)
    return tuple(folders)


def in_product(path: Path) -> bool:
    return path.parts[0] in PRODUCT_FOLDERS


def layer_of(path: Path) -> int | None:
    place = place_of(path)
    return LAYERS.index(place[0]) if in_product(path) and place and place[0] in LAYERS else None


def stage_of(path: Path) -> str | None:
    place = place_of(path)
    if len(place) > 1 and place[0] == "methods" and place[1] not in OPEN_METHOD_FOLDERS:
        return place[1]
    return None


def file_problems(path: Path) -> Iterator[str]:
    if path.suffix in CPP_SUFFIXES and path.parts[0] != "kernels":
        yield f"{path}: C++ belongs in kernels/"
    if not in_product(path):
        return
    if layer_of(path) is None:
        yield f"{path}: is in none of the layers {', '.join(LAYERS)}"
    if path.parts[:2] != ("src", "cli"):
        for number, line in code_lines(path, keep_literals=False):
            if match := PRINT_OR_EXIT.search(line):
                yield f"{path}:{number}: uses {match[0]}, but only src/cli prints or exits"


def include_problems(include: Include) -> Iterator[str]:
    source, target = include.source, include.target
    is_cuda = target.suffix in CPP_SUFFIXES if target else CUDA_HEADER.fullmatch(include.name)
    if is_cuda and source.parts[0] != "kernels":
        yield f"{include}, but CUDA's headers belong in kernels/"
    if target is None:
        return
    if in_product(target) and stage_of(target) not in (None, stage_of(source)):
        yield f"{include}, which is private to the stage {stage_of(target)}"
    own, other = layer_of(source), layer_of(target)
    if own is not None and other is None:
        yield f"{include}, which is in no layer"
    if own is not None and other is not None and other > own:
        yield f"{include}, which goes upward from {LAYERS[own]} to {LAYERS[other]}"


def sibling_folders(source: Path, target: Path) -> tuple[str, str] | None:
    """The two folders where the paths part, unless they are layers or one holds the other."""
    first, second = place_of(source), place_of(target)
    for depth, (one, other) in enumerate(zip(first, second), 1):
        if one != other:
            return ("/".join(first[:depth]), "/".join(second[:depth])) if depth > 1 else None
    return None


def circles(kind: str, edges: Edges) -> Iterator[str]:
    """Reports circles that share no include, until none is left."""
    while True:
        sorter: graphlib.TopologicalSorter[str] = graphlib.TopologicalSorter()
        for source, target in edges:
            sorter.add(target, source)
        try:
            sorter.prepare()
            return
        except graphlib.CycleError as error:
            nodes = error.args[1]
        steps = "".join(f"\n    {edges.pop(edge)}" for edge in pairwise(nodes))
        yield f"a circle of {kind}: {' -> '.join(nodes)}{steps}"


def problems() -> Iterator[str]:
    between_files: Edges = {}
    between_folders: Edges = {}
    paths = (path for top in PRODUCT_FOLDERS + OTHER_FOLDERS for path in Path(top).rglob("*"))
    for path in sorted(path for path in paths if path.suffix in C_SUFFIXES + CPP_SUFFIXES):
        yield from file_problems(path)
        for include in includes_of(path):
            yield from include_problems(include)
            if include.target is None or not in_product(path):
                continue
            units = str(path.with_suffix("")), str(include.target.with_suffix(""))
            if units[0] != units[1]:
                between_files.setdefault(units, include)
            if folders := sibling_folders(path, include.target):
                between_folders.setdefault(folders, include)
    yield from circles("files", between_files)
    yield from circles("folders", between_folders)


def main() -> int:
    os.chdir(sys.argv[1] if len(sys.argv) > 1 else Path(__file__).resolve().parent.parent)
    found = list(problems()) if Path("src").is_dir() else [f"{Path.cwd()} has no src/"]
    print(*found, f"{len(found)} problems with the layers", sep="\n")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
