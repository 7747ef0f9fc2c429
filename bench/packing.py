"""Ordinary gzip files, compressed on all cores."""

import mmap
import struct
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import h5py
import numpy as np

PIECE = 1 << 24
WINDOW = 1 << 15
H5PY_LEVEL = 4


def gzip_file(source: Path, packed: Path) -> None:
    """One member at gzip's default level, whose pieces may refer back as in a serial stream."""
    with source.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as text:

        def deflate(first: int) -> bytes:
            stream = zlib.compressobj(wbits=-15, zdict=text[max(0, first - WINDOW) : first])
            ending = zlib.Z_SYNC_FLUSH if first + PIECE < len(text) else zlib.Z_FINISH
            return stream.compress(text[first : first + PIECE]) + stream.flush(ending)

        with packed.open("wb") as output, ThreadPoolExecutor() as pool:
            checksum = pool.submit(zlib.crc32, text)
            output.write(b"\x1f\x8b\x08\0\0\0\0\0\0\x03")
            output.writelines(pool.map(deflate, range(0, len(text), PIECE)))
            output.write(struct.pack("<II", checksum.result(), len(text) % (1 << 32)))


def gzip_dataset(group: h5py.Group, name: str, values: np.ndarray) -> None:
    """What create_dataset(compression="gzip") makes of a list, with the chunks that h5py picks."""
    dataset = group.create_dataset(name, values.shape, values.dtype, compression="gzip")
    (length,) = dataset.chunks

    def deflate(first: int) -> bytes:
        chunk = values[first : first + length].tobytes()
        return zlib.compress(chunk.ljust(length * values.itemsize, b"\0"), H5PY_LEVEL)

    starts = range(0, len(values), length)
    with ThreadPoolExecutor() as pool:
        for first, chunk in zip(starts, pool.map(deflate, starts), strict=True):
            dataset.id.write_direct_chunk((first,), chunk)
