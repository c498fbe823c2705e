"""Arrow arrays to and from plain buffers. Arrow's own converters import pandas, which takes longer than most jobs."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa


def to_arrow(numbers: np.ndarray) -> pa.Array:
    """An Arrow view of a contiguous array of numbers."""
    return pa.Array.from_buffers(pa.from_numpy_dtype(numbers.dtype), len(numbers), [None, pa.py_buffer(numbers)])


def to_numpy(numbers: pa.Array, dtype: type) -> np.ndarray:
    """A NumPy view of Arrow numbers of that type. The places of nulls hold anything."""
    return np.frombuffer(numbers.buffers()[1], dtype)[numbers.offset :][: len(numbers)]


def flags(booleans: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """Arrow booleans without nulls, for NumPy."""
    whole = booleans.combine_chunks() if isinstance(booleans, pa.ChunkedArray) else booleans
    return to_numpy(whole.cast(pa.uint8()), np.bool_)


def offsets_of(lengths: np.ndarray) -> np.ndarray:
    """Where pieces of these lengths begin when laid end to end, and where the last one ends."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def cut(utf8: bytes | np.ndarray, offsets: np.ndarray, valid: np.ndarray | None = None) -> pa.LargeStringArray:
    """The strings between consecutive int64 offsets, without a copy. A clear bit of `valid` makes one null."""
    buffers = [None if valid is None else pa.py_buffer(valid), pa.py_buffer(offsets), pa.py_buffer(utf8)]
    return pa.Array.from_buffers(pa.large_string(), len(offsets) - 1, buffers)


def pack_utf8(encoded: list[bytes]) -> pa.LargeStringArray:
    return cut(b"".join(encoded), offsets_of(np.fromiter(map(len, encoded), np.int64, len(encoded))))


def pack(strings: Iterable[str]) -> pa.LargeStringArray:
    """Python strings as Arrow strings. A lone surrogate, which UTF-8 cannot hold, becomes a question mark."""
    return pack_utf8([string.encode(errors="replace") for string in strings])


def unpack(strings: pa.LargeStringArray) -> tuple[np.ndarray, np.ndarray]:
    """The bytes of the strings, and their offsets into those bytes."""
    _, offset_buffer, utf8 = strings.buffers()
    offsets = np.frombuffer(offset_buffer, np.int64)[strings.offset :][: len(strings) + 1]
    return np.frombuffer(utf8, np.uint8)[offsets[0] : offsets[-1]], offsets - offsets[0]
