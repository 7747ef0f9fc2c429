"""Finds where two snapshots differ, and of what kind each difference is."""

import difflib
import os
import re
from dataclasses import dataclass

import numpy as np

CHANGED = "changed"
# These fail only under --strict.
ADDED, CORRECTED, STDERR, COST = "added", "corrected", "stderr", "cost"

STAGE_COSTS = {"bytes_to_device", "bytes_to_host", "bytes_from_disk", "bytes_to_ranks", "passes"}
# How many rows the screen left to float64 says nothing of the answer.
SCREEN_COSTS = {"refined_rows", "reframed_rows", "retried_rows", "float64_rows"}

MAX_LINES, MAX_WIDTH = 6, 150


@dataclass
class Difference:
    kind: str
    place: tuple
    detail: str = ""


def excerpt(text, start=0):
    part = text[start : start + MAX_WIDTH].encode(errors="backslashreplace").decode()
    return ("..." if start else "") + part + ("..." if len(text) > start + MAX_WIDTH else "")


def describe_texts(old, new):
    """The first lines that differ, each shown from near where it parts from the other."""
    old_lines, new_lines = old.split("\n"), new.split("\n")
    first = len(os.path.commonprefix([old_lines, new_lines]))
    window = slice(first, first + 50)  # difflib is quadratic
    old_lines, new_lines = old_lines[window], new_lines[window]
    shown = []
    for tag, a, b, c, d in difflib.SequenceMatcher(None, old_lines, new_lines).get_opcodes():
        if tag == "equal":
            continue
        same = len(os.path.commonprefix([old_lines[a], new_lines[c]])) if tag == "replace" else 0
        start = same - 40 if same > MAX_WIDTH - 40 else 0
        shown += [f"- {excerpt(line, start)}" for line in old_lines[a:b][: MAX_LINES // 2]]
        shown += [f"+ {excerpt(line, start)}" for line in new_lines[c:d][: MAX_LINES // 2]]
    return "\n".join([f"from line {first + 1}", *shown[:MAX_LINES]])


def describe_arrays(old, new):
    """None if they have the same bits."""
    if old.shape != new.shape or old.dtype != new.dtype:
        return f"{old.dtype}{list(old.shape)} -> {new.dtype}{list(new.shape)}"
    old, new = old.ravel(), new.ravel()
    if old.dtype == object:
        unequal = old != new
    elif old.tobytes() == new.tobytes():
        return None
    else:
        unequal = (old.view("u1") != new.view("u1")).reshape(old.size, -1).any(axis=1)
    places = np.flatnonzero(unequal)
    if not places.size:
        return None
    at = places[0]
    detail = f"{places.size} of {old.size} differ; at {at}, {old.item(at)!r} -> {new.item(at)!r}"
    if old.dtype.kind == "f":
        detail += f"; by up to {np.abs(old[places] - new[places]).max():.3g}"
    return detail


def only_gains(old, new):
    remaining = iter(new)
    return all(item in remaining for item in old)


def listed_names(help_text):
    return re.findall(r"(?m)^  (-\S+|[a-z]+(?=  ))", help_text)


def is_addition(place, old, new):
    """A list of things, or a count or checksum of one, that has grown."""
    if place[-1] == "help":
        return only_gains(listed_names(old), listed_names(new))
    if place[-1] == "stdout" and re.match(r"\d+ `info ", place[0]):
        return only_gains(old.split("\n"), new.split("\n"))
    if place[-1] == "stdout" and re.match(r"\d+ `provenance ", place[0]):  # lines end in options
        old_lines, new_lines = old.split("\n"), new.split("\n")
        return len(old_lines) == len(new_lines) and all(
            f"{grown} ".startswith(f"{line} ") for line, grown in zip(old_lines, new_lines)
        )
    if str(place[-1]).endswith(".html"):  # it has more parts, and lists each stage's options
        return only_gains(old.split(), new.split())
    if place[-1] == "tables" or place[-2:] == ("@column-order", "values"):
        return only_gains(old, new)
    return place[-2:] in (("integrity", "datasets"), ("@column-order", "shape")) and old < new


def kind_at(place, old, new):
    if place[-1] == "stderr" or (place[-1] == "warning" and place[-3] == "stages"):
        return STDERR
    if place[-1] == "peak_device_bytes" or (place[-1] in STAGE_COSTS and place[-3] == "stages"):
        return COST
    if place[-1] in SCREEN_COSTS and place[-2] == "details":
        return COST
    return ADDED if is_addition(place, old, new) else CHANGED


def compare_dictionaries(old, new, place):
    for key in old:
        if key in new:
            yield from compare(old[key], new[key], (*place, key))
        else:
            yield Difference(CHANGED, (*place, key), "only OLD has it")
    # At the top, a new name is a file that no command asked for.
    kind = ADDED if place else CHANGED
    yield from (Difference(kind, (*place, key), "only NEW has it") for key in new if key not in old)
    old_order, new_order = [key for key in old if key in new], [key for key in new if key in old]
    if old_order != new_order:
        detail = describe_texts("\n".join(old_order), "\n".join(new_order))
        yield Difference(CHANGED, place, f"the order of the keys, {detail}")


def compare(old, new, place=()):
    if isinstance(old, dict) and isinstance(new, dict):
        yield from compare_dictionaries(old, new, place)
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new)):
            yield from compare(*pair, (*place, index))
    elif isinstance(old, np.ndarray) and isinstance(new, np.ndarray):
        if detail := describe_arrays(old, new):
            yield Difference(kind_at(place, old, new), place, detail)
    elif type(old) is not type(new) or old != new:
        if isinstance(old, str) and isinstance(new, str) and "\n" in old + new:
            detail = describe_texts(old, new)
        else:
            detail = f"{excerpt(repr(old))} -> {excerpt(repr(new))}"
        yield Difference(kind_at(place, old, new), place, detail)
