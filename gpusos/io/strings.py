"""Arrow strings made from their buffers. `pa.array` and `pa.scalar` import pandas, which is slower than reading."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa


def string_array(values: Iterable[str]) -> pa.Array:
    encoded = [value.encode() for value in values]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int64)
    return pa.LargeStringArray.from_buffers(len(encoded), pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded)))


def string_lists(rows: list[list[str]]) -> pa.Array:
    offsets = np.cumsum([0, *map(len, rows)], dtype=np.int64)
    items = string_array(item for row in rows for item in row)
    return pa.Array.from_buffers(pa.large_list(items.type), len(rows), [None, pa.py_buffer(offsets)], children=[items])


def string_scalar(value: str) -> pa.Scalar:
    return string_array([value])[0]


def string_table(records: list[dict[str, str]]) -> pa.Table:
    """A column for each field that any record has."""
    names = dict.fromkeys(name for record in records for name in record)
    return pa.table({name: string_array(record.get(name, "") for record in records) for name in names})


def concatenate(pieces: Iterable[pa.Array], most_bytes: int) -> pa.Array:
    """Large strings without nulls as one array. Unlike `pa.concat_arrays`, this holds one piece at a time."""
    data = np.empty(most_bytes, np.uint8)  # pages that are never written take no memory
    ends, size = [np.zeros(1, np.int64)], 0
    for piece in filter(len, pieces):
        _, offset_buffer, characters = piece.buffers()
        offsets = np.frombuffer(offset_buffer, np.int64, len(piece) + 1, 8 * piece.offset)
        length = offsets[-1] - offsets[0]
        data[size : size + length] = np.frombuffer(characters, np.uint8, length, offsets[0])
        ends.append(offsets[1:] + (size - offsets[0]))
        size += length
    offsets = np.concatenate(ends)
    return pa.LargeStringArray.from_buffers(len(offsets) - 1, pa.py_buffer(offsets), pa.py_buffer(data[:size]))


EMPTY, SPACE = string_scalar(""), string_scalar(" ")
