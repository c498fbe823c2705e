"""From paths to one Collection."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from gpusos.base.errors import InputError, Message, counted, first_few
from gpusos.collection import Collection
from gpusos.io.bibliography import with_common_columns
from gpusos.io.boilerplate import without_boilerplate, without_markup
from gpusos.io.columns import (
    TEXT,
    Roles,
    as_string_column,
    as_strings,
    as_vectors,
    choose_roles,
    embedding_column,
    list_columns,
    sought_names,
)
from gpusos.io.formats import read_records
from gpusos.io.joining import join
from gpusos.io.paths import STANDARD_INPUT, expand, opened
from gpusos.io.source import BLOCK_BYTES, Parsed, Source, plain_name
from gpusos.io.strings import EMPTY, SPACE, concatenate


def read_files(
    paths: Sequence[Path], text: str | Sequence[str] | None = None, id: str | None = None, encoding: str | None = None
) -> Collection:
    """The arguments are those of `gpusos.read`, with its patterns expanded."""
    notes: list[str] = []
    inputs = [file for path in paths for file in expand(path, notes)]
    text_names = [text] if isinstance(text, str) else list(text or [])

    parts, labels = [], _labels(inputs)
    for path in inputs:
        with opened(path, sought_names(text_names, id), encoding) as source:
            try:
                parts.append(
                    collection_of(read_records(source), source, text_names, id, labels[path], len(inputs) == 1)
                )
            except ValueError as error:
                raise InputError(f"{source.name}: ", error) from error
            except MemoryError as error:
                raise MemoryError(f"{source.name}: there is too little memory to read it") from error
    collection = join(parts)
    return replace(collection, notes=[*notes, *collection.notes])


def _labels(paths: Sequence[Path]) -> dict[Path, str]:
    """The shortest ending of each path that no other has. Ids are passed on, and folders tell of the user's machine."""
    uses = Counter(path.parts[start:] for path in set(paths) for start in range(len(path.parts)))

    def label(path: Path) -> str:
        endings = (path.parts[start:] for start in reversed(range(len(path.parts))))
        return Path(*next((ending for ending in endings if uses[ending] == 1), path.parts)).as_posix()

    return {path: "stdin" if path == STANDARD_INPUT else label(path) for path in paths}


def collection_of(
    records: Parsed, source: Source, text: Sequence[str], id: str | None, label: str, alone: bool
) -> Collection:
    """The documents of one input."""
    if not len(records):
        raise InputError("; ".join(["holds no records", *source.notes]))
    if text and records.vectors is not None:
        raise InputError("holds vectors, so no text column can be chosen")
    records.table = with_common_columns(records.table, source, records.database)
    roles = choose_roles(records.table.column_names, text, id)
    if records.vectors is None and (column := embedding_column(records.table, roles, text)):
        records = as_vectors(records.table, column)
        source.notes.append(Message(f"vectors from {column!r}; to compare texts, choose a column with ", TEXT))
    texts = _texts(records.table, roles, source) if records.vectors is None else None
    ids = _ids(records, roles, source, label, alone)
    account = "; ".join(source.remarks if records.whole_files else [_describe(records, roles), *source.remarks])
    notes: list[str] = [Message(f"{source.name}: ", note) for note in (account, *source.notes) if note]
    sources, titles = [source.name] * len(ids), _titles(records.table, roles)
    return Collection(ids, texts, titles, records.vectors, records.table, notes, sources, tuple(text), id)


def _texts(table: pa.Table, roles: Roles, source: Source) -> pa.Array:
    if not roles.text:
        raise InputError("has no obvious text column; choose one with ", TEXT, f": {list_columns(table.column_names)}")
    columns = pa.table({name: as_string_column(table, name) for name in roles.text})
    changed = 0

    def in_batches() -> Iterator[pa.Array]:
        nonlocal changed
        rows = max(1, len(columns) * 4 * BLOCK_BYTES // max(1, columns.nbytes))  # each batch compiles patterns anew
        for start in range(0, len(columns), rows):
            batch, parts = columns.slice(start, rows), []
            for name in columns.column_names:
                part = batch[name].cast(pa.large_string()).fill_null(EMPTY).combine_chunks()
                if name == roles.title or plain_name(name) in ("abstract", "abstract note"):
                    part = without_markup(part)
                if name != roles.title:
                    part, number = without_boilerplate(part)
                    changed += number
                parts.append(part)
            yield pc.binary_join_element_wise(*parts, SPACE)

    texts = concatenate(in_batches(), most_bytes=columns.nbytes)  # the offsets leave room for the spaces
    if changed:
        source.remarks.append(f"ignored boilerplate in {counted(changed, 'text')}")
    return texts


def _titles(table: pa.Table, roles: Roles) -> pa.Array | None:
    if roles.title is None:
        return None
    titles = as_strings(table, roles.title)
    return titles if pc.not_equal(titles, EMPTY).true_count else None


def _ids(records: Parsed, roles: Roles, source: Source, label: str, alone: bool) -> list[str]:
    """Ids that we make up carry the input's `label` wherever they could be taken for others."""
    if roles.id is None:
        prefix = "" if alone else f"{label}:"
        return [f"{prefix}{records.first_number + position}" for position in range(len(records))]
    column = as_strings(records.table, roles.id)
    ids = (column if records.whole_files else pc.utf8_trim_whitespace(column)).to_pylist()
    if records.whole_files and not alone and source.path.is_dir():
        return [f"{label}/{name}" for name in ids]
    if missing := [position for position, name in enumerate(ids) if not name]:
        for position in missing:
            ids[position] = f"{label}:{records.first_number + position}"
        source.notes.append(f"named {counted(len(missing), 'record')} without an id by number, as in {ids[missing[0]]}")
    return ids


def _describe(records: Parsed, roles: Roles) -> str:
    ids = f"numbered from {records.first_number}" if roles.id is None else f"ids from {roles.id!r}"
    if records.vectors is not None:
        return f"{counted(len(records), 'vector')}; {ids}"
    return f"{counted(len(records), 'record')}; text from {' + '.join(map(repr, roles.text))}; {ids}"


def note_repeats(ids: list[str]) -> list[str]:
    repeated = [repr(name) for name, count in Counter(ids).items() if count > 1]
    if not repeated:
        return []
    return [f"{counted(len(repeated), 'id')} used more than once ({first_few(repeated)}); every record is kept"]
