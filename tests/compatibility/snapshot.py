"""Reads what a run left into a tree of plain values, with whatever varies by itself masked."""

import gzip
import hashlib
import json
import re
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np

MASK = "<varies>"
VARYING_KEYS = {
    *["version", "started", "seconds", "startup_seconds", "read_seconds", "write_seconds"],
    *["transfer_seconds", "peak_host_bytes"],
}
EMBEDDED_RECORDS = {"/provenance", "/uns/cudaverse/provenance"}

SIZE = r"[\d.]+ (?:[KMGT]i)?B"
TEXT_MASKS = [
    (r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", MASK),
    (r"(cudaverse (?:report )?(?:<bdi>)?|\nversion +)\d+\.\d+\.\d+[\w.+-]*", rf"\1{MASK}"),
    (r" *\b\d[\d.]*(?:e[-+]\d+)? m?s\b", f" {MASK}"),
    # The provenance has the device's peak and the stages' costs exactly; they are compared there.
    (rf"{SIZE}(?= on the (?:host|GPU))", MASK),
    (rf" +{SIZE} +{SIZE}(?=  [0-9a-f]{{16}}  )", f" {MASK}"),
    (rf'<td>{SIZE}</td><td>{SIZE}</td>(?=<td class="words">)', MASK),
    (r"(?m)^\w+ went in blocks: .*\n", ""),
    (r"(?m)^cudaverse: \S+ \d+% of .* after .*\n", ""),
    # The column of seconds that the provenance command prints.
    (r"(?m)^(\w+ +(?:cpu|cuda)) +\d+\.\d{3} ", rf"\1 {MASK} "),
    # The size of a page or a result file depends on the digits of the times in it.
    (rf"(?<=\.html, ){SIZE}", MASK),
    (rf'(<p class="note">\S+ <bdi>(?!in/)\S+\.h5(?:ad)?</bdi>: .*, ){SIZE}', rf"\1{MASK}"),
]


@dataclass(frozen=True)
class Real:
    """A JSON number with a point or an exponent, so that 1.0 differs from 1."""

    value: float

    def __repr__(self):
        return repr(self.value)


def decode(data):
    return data.decode(errors="surrogateescape")


def mask_text(text):
    for pattern, replacement in TEXT_MASKS:
        text = re.sub(pattern, replacement, text)
    return text


def is_result(path):
    """A result that the case made holds times, so its own checksum and size vary."""
    return isinstance(path, str) and path.endswith((".h5", ".h5ad")) and not path.startswith("in/")


def mask_file_facts(info):
    """In what `info` prints of such a result, as text or as JSON."""
    return re.sub(rb'(?m)^( *"?(?:bytes|checksum)"?:? +"?)[0-9a-f]+', rb"\g<1>0", info)


def mask_record(record):
    masked = {key: MASK for key in record if key in VARYING_KEYS}
    if is_result(record.get("path")):
        masked |= {key: MASK for key in record if key in ("bytes", "checksum")}
    return record | masked


@dataclass
class Reader:
    folder: Path  # where the case ran
    inputs: Path

    def text(self, data):
        return decode(data).replace(str(self.folder), ".").replace(str(self.inputs), "./in")

    def json(self, data):
        text = self.text(data)
        try:
            return json.loads(
                text, parse_float=lambda digits: Real(float(digits)), object_hook=mask_record
            )
        except ValueError:
            return text

    def message(self, data):
        return mask_text(self.text(data))

    def file(self, path):
        data = path.read_bytes()
        if h5py.is_hdf5(path):
            with h5py.File(path, "r", locking=False) as file:
                return self.hdf5_object(file)
        if path.suffix == ".json":
            return self.json(data)
        if path.suffix == ".html":  # what it says, however it is laid out and coloured
            text = re.sub(r"(?s)<(style|script)\b.*?</\1>", "", self.message(data))
            return re.sub(r"<[^>]*>", " ", text)
        if path.suffix == ".gz":
            packed = hashlib.sha256(data).hexdigest()
            return {"text": decode(gzip.decompress(data)), "compressed": packed}
        return decode(data)

    def files(self, folder):
        tree = {}
        for path in sorted(folder.iterdir()):
            if path.is_symlink():
                continue
            try:
                tree[path.name] = self.files(path) if path.is_dir() else self.file(path)
            except (OSError, EOFError, KeyError) as error:
                tree[path.name] = f"unreadable: {error}"
        return tree

    def hdf5_object(self, item):
        """h5py lists members and attributes in order of creation where that is tracked."""
        tree = {
            f"@{name}": describe_array(item.attrs.get_id(name), item.attrs[name])
            for name in item.attrs
        }
        if "@provenance_checksum" in tree:
            tree["@provenance_checksum"]["values"] = MASK
        if isinstance(item, h5py.Group):
            return tree | {name: self.hdf5_object(member) for name, member in item.items()}
        tree |= describe_array(item.id, item[()])
        tree["storage"] = f"chunks {item.chunks}, compression {item.compression}"
        if item.name in EMBEDDED_RECORDS:
            tree["type"] = re.sub(r"\|S\d+", "|S", tree["type"])
            tree["values"] = self.json(bytes(item[()]))
        return tree


def describe_array(handle, values):
    stored = handle.get_type()
    kind = f"{handle.dtype.str} {handle.dtype.metadata or ''}".strip()
    if isinstance(stored, h5py.h5t.TypeStringID):
        kind += f" padding {stored.get_strpad()} charset {stored.get_cset()}"
    values = None if handle.shape is None else np.asarray(values)
    return {"type": kind, "shape": handle.shape, "values": values}
