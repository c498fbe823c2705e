"""Arrow strings, lists and tables for the readers, made without `pa.array` and `pa.scalar`, which import pandas."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from gpusos.base.buffers import cut, pack_utf8, unpack


def string_array(values: Iterable[str]) -> pa.Array:
    """Unlike `pack`, this refuses a lone surrogate: ids and cells must keep their spelling."""
    return pack_utf8([value.encode() for value in values])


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
        utf8, offsets = unpack(piece)
        data[size : size + len(utf8)] = utf8
        ends.append(offsets[1:] + size)
        size += len(utf8)
    return cut(data[:size], np.concatenate(ends))


EMPTY, SPACE = string_scalar(""), string_scalar(" ")
