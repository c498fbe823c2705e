"""From paths to one Collection."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from gpusos.collection import Collection
from gpusos.io.boilerplate import without_boilerplate
from gpusos.io.columns import Roles, as_strings, choose_roles, list_columns, sought_names
from gpusos.io.formats import read_records
from gpusos.io.joining import join
from gpusos.io.source import Records, Source, counted, first_few


def read(
    paths: str | os.PathLike[str] | Iterable[str | os.PathLike[str]],
    *,
    text: str | Sequence[str] | None = None,
    id: str | None = None,
) -> Collection:
    """Read files and folders, in the order given, into one collection.

    Args:
        paths: CSV, TSV or JSON lines (plain or compressed), Parquet, text files or folders of them; or else
            `.npy` and `.npz` files with a row per document.
        text: The column or columns to compare. By default the title, and the text or abstract.
        id: The column that names the documents. By default `id`, or else they are numbered.

    Raises:
        FileNotFoundError: A path does not exist.
        ValueError: An input cannot be read. The message names it, and the line or the columns.
    """
    inputs = [Path(path).expanduser() for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    if not inputs:
        raise ValueError("paths is empty: give at least one file or folder")
    for path in inputs:
        path.stat()  # a misspelt last path should not wait for the others to be read
    text_names = [text] if isinstance(text, str) else list(text or [])

    parts = []
    for path in inputs:
        source = Source(path, sought_names(text_names, id))
        try:
            parts.append(_read_one(source, text_names, id, alone=len(inputs) == 1))
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from error
    collection = join(parts, inputs)
    return replace(collection, notes=[*collection.notes, *_note_repeats(collection.ids)])


def _read_one(source: Source, text: Sequence[str], id: str | None, alone: bool) -> Collection:
    records = read_records(source)
    if not len(records):
        raise ValueError("; ".join(["holds no records", *source.notes]))
    if text and records.vectors is not None:
        raise ValueError("holds vectors, so no text column can be chosen")
    roles = choose_roles(records.table.column_names, text, id)
    texts = _texts(records.table, roles, source) if records.vectors is None else None
    ids = _ids(records, roles, source, alone)
    notes = [f"{source.path}: {note}" for note in source.notes]
    if not records.whole_files:
        notes.insert(0, f"{source.path}: {_describe(records, roles)}")
    sources = [str(source.path)] * len(ids)
    return Collection(ids, texts, _titles(records.table, roles), records.vectors, records.table, notes, sources)


def _texts(table: pa.Table, roles: Roles, source: Source) -> pa.Array:
    if not roles.text:
        raise ValueError(
            f"has no obvious text column; choose one with --text (text=): {list_columns(table.column_names)}"
        )
    parts = []
    for name in roles.text:
        part = as_strings(table, name)
        if name != roles.title:
            part, changed = without_boilerplate(part)
            if changed:
                source.notes.append(f"ignored a copyright line or a placeholder in {counted(changed, 'text')}")
        parts.append(part)
    return parts[0] if len(parts) == 1 else pc.binary_join_element_wise(*parts, pa.scalar(" ", pa.large_string()))


def _titles(table: pa.Table, roles: Roles) -> pa.Array | None:
    if roles.title is None:
        return None
    titles = as_strings(table, roles.title)
    return titles if pc.not_equal(titles, "").true_count else None


def _ids(records: Records, roles: Roles, source: Source, alone: bool) -> list[str]:
    """Ids that we make up carry the input's name wherever they could be taken for others."""
    if roles.id is None:
        prefix = "" if alone else f"{source.path}:"
        return [f"{prefix}{records.first_number + position}" for position in range(len(records))]
    ids = as_strings(records.table, roles.id).to_pylist()
    if records.whole_files and not alone and source.path.is_dir():
        return [f"{source.path.as_posix()}/{name}" for name in ids]
    if missing := [position for position, name in enumerate(ids) if not name.strip()]:
        for position in missing:
            ids[position] = f"{source.path}:{records.first_number + position}"
        source.notes.append(f"named {counted(len(missing), 'record')} without an id by number, as in {ids[missing[0]]}")
    return ids


def _describe(records: Records, roles: Roles) -> str:
    ids = f"numbered from {records.first_number}" if roles.id is None else f"ids from {roles.id!r}"
    if records.vectors is not None:
        return f"{counted(len(records), 'vector')}; {ids}"
    return f"{counted(len(records), 'record')}; text from {' + '.join(map(repr, roles.text))}; {ids}"


def _note_repeats(ids: list[str]) -> list[str]:
    repeated = [repr(name) for name, count in Counter(ids).items() if count > 1]
    if not repeated:
        return []
    return [f"{counted(len(repeated), 'id')} used more than once ({first_few(repeated)}); every record is kept"]
