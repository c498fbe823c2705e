"""Arrow strings, lists and tables for the readers, made without `pa.array` and `pa.scalar`, which import pandas."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpusos.base.buffers import cut, flags, offsets_of, pack_utf8, to_numpy, unpack
from gpusos.base.errors import InputError

_BATCH_RECORDS = 2**10


def string_array(values: Iterable[str]) -> pa.Array:
    """Unlike `pack`, this refuses a lone surrogate: ids and cells must keep their spelling."""
    return pack_utf8(list(map(str.encode, values)))


def string_lists(rows: Sequence[Sequence[str]]) -> pa.Array:
    return _lists(string_array(chain.from_iterable(rows)), offsets_of(np.fromiter(map(len, rows), np.int64)))


def lines_of(texts: pa.Array) -> pa.Array:
    """For each text, a list of its lines without the space around them. Blank lines are left out."""
    split = pc.split_pattern(texts, "\n")
    lines = pc.utf8_trim_whitespace(split.flatten())
    is_filled = pc.not_equal(lines, EMPTY)
    filled_before = offsets_of(flags(is_filled))
    return _lists(lines.filter(is_filled), filled_before[to_numpy(split.offsets, np.int32)])


def _lists(items: pa.Array, offsets: np.ndarray) -> pa.Array:
    buffers = [None, pa.py_buffer(offsets)]
    return pa.Array.from_buffers(pa.large_list(items.type), len(offsets) - 1, buffers, children=[items])


def string_scalar(value: str) -> pa.Scalar:
    return string_array([value])[0]


def string_table(records: Iterable[Mapping[str, str]]) -> pa.Table:
    """A column for each field that any record has. Only a batch of the records is held at a time."""
    remaining, tables = iter(records), []
    names: dict[str, None] = {}
    rows = values = 0
    while batch := list(islice(remaining, _BATCH_RECORDS)):
        own = field_names(batch)
        names |= own
        rows, values = rows + len(batch), values + sum(map(len, batch))
        require_table(rows, len(names), values)
        tables.append(pa.table({name: string_array([record.get(name, "") for record in batch]) for name in own}))
    return pa.table({name: pa.chunked_array([_column(table, name) for table in tables]) for name in names})


def _column(table: pa.Table, name: str) -> pa.Array:
    return table[name].chunk(0) if table.schema.get_field_index(name) >= 0 else pa.repeat(EMPTY, len(table))


def field_names(records: Iterable[Mapping[str, Any]]) -> dict[str, None]:
    return dict.fromkeys(chain.from_iterable(records))


def is_table(rows: int, columns: int, values: int) -> bool:
    """If each record has fields of its own, the cells of their table grow as the square of the file."""
    return rows * columns <= max(100 * values, 10**6)


def require_table(rows: int, columns: int, values: int) -> None:
    if not is_table(rows, columns, values):
        raise InputError(f"is no table: {rows:,} of its records fill under 1% of their {columns:,} columns")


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
