"""`gpusos.write`: records as a table that `gpusos.read` turns into the same records again."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpusos.base.buffers import offsets_of, pack, to_arrow
from gpusos.base.errors import InputError, InputTypeError
from gpusos.bibliography.fields import inputs_of, titles_of
from gpusos.collection import Collection
from gpusos.io.columns import TEXT_NAMES, as_strings, is_list
from gpusos.io.source import plain_name
from gpusos.io.writing import check_output, write_table

_CELL_CHARACTERS = 2**15 - 1  # Excel's limit, which the references of a review exceed
_MORE_REFERENCES = "more references"

Column: TypeAlias = pa.Array | pa.ChunkedArray


def write(collection: Collection, path: str | os.PathLike[str]) -> None:
    """Write a collection with all its columns, so that `gpusos.read` reads it back.

    Parameters
    ----------
    collection : Collection
        As from `gpusos.read` or `gpusos.dedupe`.
    path : path
        Ends in .csv, .tsv, .jsonl, .parquet or .xlsx for a table, and in .ris or .bib for a reference manager.

    Raises
    ------
    ValueError
        The path is one of the collection's own sources, or its format cannot hold the collection.

    Examples
    --------
    >>> import pyarrow as pa
    >>> gpusos.write(gpusos.Collection(["p1"], columns=pa.table({"title": ["Owls"]})), "owls.ris")
    >>> gpusos.read("owls.ris").titles.to_pylist()
    ['Owls']
    """
    if not isinstance(collection, Collection):
        raise InputTypeError(f"expected a Collection, as gpusos.read returns; got {type(collection).__name__}")
    check_output(path, inputs_of(collection))
    write_table(table_of(collection, Path(path).suffix.lower()), path)


def table_of(records: Collection, suffix: str) -> pa.Table:
    """Every column, in types that a file with this extension can hold."""
    columns = _columns(records)
    is_flat = suffix not in (".parquet", ".jsonl")
    if records.vectors is not None:
        if is_flat or not isinstance(records.vectors, np.ndarray):
            raise InputError("of vectors, only dense ones can be written, and only as .parquet or .jsonl")
        columns["embedding"] = _as_lists(records.vectors)
    if suffix != ".parquet":
        columns = {name: _simplified(column, is_flat) for name, column in columns.items()}
    if suffix == ".xlsx" and "references" in columns:
        columns |= _spread(columns["references"])
    return pa.table(columns)


def _columns(records: Collection) -> dict[str, Column]:
    """Each input had its id, title and text chosen on its own, and the table will have them chosen once."""
    columns: dict[str, Column] = {"id": pack(records.ids)}
    if records.titles is not None:
        columns["title"] = titles_of(records)
    for name, column in zip(records.columns.column_names, records.columns.columns, strict=True):
        plain = plain_name(name)
        if plain.startswith(_MORE_REFERENCES) or (plain == "cited references" and "references" in columns):
            continue  # the reader has put them into `references`
        if plain in ("id", "title") and plain in columns and _strings(column).equals(columns[plain]):
            continue
        while plain_name(name) in map(plain_name, columns):
            name = f"other {name}"
        columns[name] = column
    texts = [name for wanted in TEXT_NAMES for name in columns if plain_name(name) == wanted]
    if len(texts) > 1:
        for name in texts:  # an input that lacks a column has nulls there
            own = (pc.if_else(columns[other].is_valid(), _strings(columns[other]), None) for other in (name, *texts))
            columns[name] = pc.coalesce(*own)
    if records.texts is not None and not records.columns.num_columns:
        columns["text"] = records.texts
    return columns


def _strings(column: Column) -> pa.Array:
    return as_strings(pa.table({"": column}), "")


def _as_lists(vectors: np.ndarray) -> pa.Array:
    offsets = offsets_of(np.full(len(vectors), vectors.shape[1]))
    return pa.LargeListArray.from_arrays(to_arrow(offsets), to_arrow(vectors.ravel()))


def _simplified(column: Column, is_flat: bool) -> Column:
    """Numbers and strings stay, and so do lists of them unless the format `is_flat`. All else becomes text."""
    if _is_simple(column.type) or (not is_flat and is_list(column.type) and _is_simple(column.type.value_type)):
        return column
    return pack(map(_as_text, column.to_pylist()))


def _is_simple(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string()) or pa.types.is_integer(kind) or pa.types.is_floating(kind)


def _as_text(value: object) -> str:
    """A list has a bulleted line for each item, as no separator is safe within references."""
    if isinstance(value, list):
        return "\n".join(f"• {' '.join(_as_text(item).splitlines())}" for item in value)
    if isinstance(value, dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return "" if value is None else str(value)


def _spread(references: Column) -> dict[str, Column]:
    """The references in as many columns as the longest list needs."""
    rows = [list(_cells(text or "")) for text in _strings(references).to_pylist()]
    names = ["references", *(f"{_MORE_REFERENCES} {number}" for number in range(1, max(map(len, rows))))]
    return {name: pack(row[place] if place < len(row) else "" for row in rows) for place, name in enumerate(names)}


def _cells(text: str) -> Iterator[str]:
    while len(text) > _CELL_CHARACTERS and (end := text.rfind("\n", 0, _CELL_CHARACTERS)) > 0:
        yield text[:end]
        text = text[end + 1 :]
    yield text
