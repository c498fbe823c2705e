"""Tables in memory, of pandas, Polars or Arrow, read as a file of the same columns would be."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from gpusos.base.buffers import pack
from gpusos.base.errors import InputError, InputTypeError
from gpusos.collection import Collection
from gpusos.inputs import is_missing
from gpusos.io.columns import ID_NAMES, as_cells, sought_names
from gpusos.io.reading import collection_of, note_repeats
from gpusos.io.source import Parsed, Source, plain_name

_NAME = "the table"


def is_frame(data: Any) -> bool:
    is_lazy = hasattr(data, "collect_schema")  # to be refused in words
    return is_lazy or (len(getattr(data, "shape", ())) == 2 and hasattr(data, "columns"))


def read_frame(frame: Any, text: str | Sequence[str] | None = None, id: str | None = None) -> Collection:
    names = [text] if isinstance(text, str) else list(text or [])
    source = Source(Path("table"), sought_names(names, id), stream_name=_NAME)
    try:
        collection = collection_of(Parsed(_as_arrow(frame)), source, names, id, "table", alone=True)
    except ValueError as error:
        raise InputError(f"{_NAME}: ", error) from error
    return replace(collection, notes=[*collection.notes, *note_repeats(collection.ids)], sources=[])


def as_documents(data: Any, like: Collection | None = None, strict: bool = False) -> Any:
    """A table of documents as a `Collection`, by the columns that were chosen for `like`: all of those, if `strict`.

    Anything else stays as it is, as does a table of nothing but numbers, which is a matrix, unless it has ids.
    """
    if not is_frame(data):
        return data
    if (like is None or like.vectors is not None) and (named := _named_vectors(data)) is not None:
        return named
    if all(map(_is_number, _as_arrow(data, index=False, rows=100).schema.types)):
        return data
    if not len(data):  # no queries, or nothing to add
        vectors = None if like is None or like.vectors is None else like.vectors[:0]
        return Collection([], pack([]) if vectors is None else None, None, vectors, _as_arrow(data))
    text, id = (like.text_columns, like.id_column) if like is not None else ((), None)
    if not strict:  # queries often have a part of the documents' columns, such as a title without an abstract
        present = set(map(plain_name, _as_arrow(data, rows=0).column_names))
        text = tuple(name for name in text if plain_name(name) in present)
        id = id if id and plain_name(id) in present else None
    try:
        return read_frame(data, text, id)
    except InputError as error:
        raise InputError(error, ". To choose its columns, pass gpusos.read(table, text=..., id=...)") from error


def _named_vectors(frame: Any) -> Collection | None:
    """Of a table of ids and several columns of numbers. As one of those, the ids would outweigh the others."""
    schema = _as_arrow(frame, rows=100).schema
    at = next((at for at, name in enumerate(schema.names) if plain_name(name) in ID_NAMES), None)
    if at is None or len(schema) < 3 or not all(map(_is_number, schema.remove(at).types)):
        return None
    table = _as_arrow(frame)
    vectors = np.column_stack([column.to_numpy() for column in table.remove_column(at).columns])
    ids = as_cells(table[at], schema.names[at]).to_pylist()
    return Collection(ids, vectors=vectors, columns=table.select([at]), notes=note_repeats(ids))


def _is_number(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind)


def _as_arrow(frame: Any, index: bool = True, rows: int | None = None) -> pa.Table:
    if hasattr(frame, "iloc"):
        table = _from_pandas(frame.iloc[:rows], index)
    elif hasattr(frame, "to_arrow"):
        table = frame[:rows].to_arrow()
    elif isinstance(frame, pa.Table | pa.RecordBatch):
        table = pa.table(frame[:rows])
    else:
        raise InputTypeError(f"expected a table of pandas, Polars or Arrow, not {type(frame).__name__}")
    return pa.Table.from_arrays(list(map(_plain, table.columns)), table.column_names)


def _from_pandas(frame: Any, index: bool) -> pa.Table:
    """An index is a column if it has a name, and holds the ids if it is of strings and nothing else does."""
    columns = [(str(name), column) for name, column in frame.items()]
    taken = {plain_name(name) for name, _ in columns}
    for level, name in enumerate(frame.index.names if index else ()):
        values = frame.index.get_level_values(level)
        if name is None and frame.index.inferred_type == "string" and not taken & set(ID_NAMES):
            name = "id"
        if name is not None and plain_name(str(name)) not in taken:
            columns.insert(0, (str(name), values.to_series()))
    return pa.Table.from_arrays([as_column(column) for _, column in columns], [name for name, _ in columns])


def as_column(values: Any) -> pa.ChunkedArray:
    """A list, an array or a series of any library."""
    if hasattr(values, "sparse"):
        values = values.sparse.to_dense()
    elif hasattr(values, "to_arrow"):
        values = values.to_arrow()
    elif isinstance(getattr(values, "dtype", None), np.dtype):
        values = values.copy()  # or Arrow would share numbers that the user may change later
    if not isinstance(values, pa.Array | pa.ChunkedArray):
        try:
            values = pa.array(values, from_pandas=True)
        except (pa.ArrowException, OverflowError, UnicodeError):  # objects of several types, as from a spreadsheet
            spelt = [None if is_missing(value) else str(value).encode(errors="replace") for value in values]
            values = pa.array(spelt, pa.large_string())
    return _plain(values if isinstance(values, pa.ChunkedArray) else pa.chunked_array([values]))


def _plain(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Categories and views as the values that they stand for."""
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    return column.cast(pa.large_string()) if column.type == pa.string_view() else column
