"""Several collections as one."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa

from gpusos.base.errors import InputError
from gpusos.collection import Collection
from gpusos.io.bibliography import exporters, marked
from gpusos.io.source import plain_name
from gpusos.io.strings import EMPTY

_TAGGED = re.compile("Web of Science|PubMed|RIS")
_TAG = re.compile("(?!(?:ID|UT|EID|PMID|URL|ISSN|ISBN)$)[A-Z][A-Z0-9]{1,3}")  # these mean the same everywhere


def join(parts: Sequence[Collection]) -> Collection:
    if len(parts) == 1:
        return parts[0]
    for part in parts:
        if _kind(part) != _kind(parts[0]):
            first = f"{parts[0].sources[0]} holds {_kind(parts[0])}"
            raise InputError(f"{first} and {part.sources[0]} {_kind(part)}: they cannot be joined")
    return replace(
        parts[0],
        ids=[name for part in parts for name in part.ids],
        texts=None if parts[0].texts is None else _join_strings([part.texts for part in parts]),
        titles=_join_titles(parts),
        vectors=None if parts[0].vectors is None else _stack([part.vectors for part in parts]),
        columns=_join_columns(parts),
        notes=[note for part in parts for note in part.notes],
        sources=[name for part in parts for name in part.sources],
    )


def _kind(part: Collection) -> str:
    return "texts" if part.vectors is None else f"vectors of width {part.vectors.shape[1]}"


def _join_titles(parts: Sequence[Collection]) -> pa.Array | None:
    if all(part.titles is None for part in parts):
        return None
    return _join_strings([pa.repeat(EMPTY, len(part)) if part.titles is None else part.titles for part in parts])


def _join_strings(parts: Sequence[pa.Array]) -> pa.Array:
    """A collection that was made by hand may have any type of string."""
    columns = (pa.chunked_array(part if isinstance(part, pa.ChunkedArray) else [part]) for part in parts)
    return pa.concat_arrays([chunk.cast(pa.large_string()) for column in columns for chunk in column.chunks])


def _stack(matrices: list[Any]) -> Any:
    if all(isinstance(matrix, np.ndarray) for matrix in matrices):
        return np.vstack(matrices)
    from scipy import sparse  # slow to import, and a table does without

    return sparse.vstack([sparse.csr_array(matrix) for matrix in matrices], format="csr")


def _join_columns(parts: Sequence[Collection]) -> pa.Table:
    """Line the columns up by name, under its first spelling. An input that lacks one has nulls there.

    A tag means something else in each database, so one that several use gets a column for each.
    """
    described = [list(zip(part.columns.column_names, exporters(part.columns), strict=True)) for part in parts]
    users = Counter(name for name, _ in {(plain_name(name), database) for name, database in chain(*described)})
    spellings: dict[str, str] = {}
    absent = [pa.chunked_array([pa.nulls(len(part))]) for part in parts]
    pieces: dict[str, list[pa.ChunkedArray]] = {}
    databases: dict[str, str] = {}
    for position, part in enumerate(parts):
        seen: Counter[str] = Counter()
        for (name, database), column in zip(described[position], part.columns.columns, strict=True):
            if users[plain_name(name)] > 1 and _TAGGED.search(database) and _TAG.fullmatch(name):
                name = f"{name} ({database})"
            name = spellings.setdefault(plain_name(name), name)
            seen[name] += 1
            while seen[name] > 1:
                name = f"{name} ({seen[name]})"
                seen[name] += 1
            pieces.setdefault(name, list(absent))[position] = column
            databases[name] = databases.get(name) or database
    return marked(list(map(_concatenate, pieces.values())), list(pieces), list(databases.values()))


def _concatenate(columns: list[pa.ChunkedArray]) -> pa.ChunkedArray:
    """In a type that holds them all, which is text for the year 2020 in JSON and "2020" in CSV."""
    try:
        return pa.concat_tables([pa.table({"": column}) for column in columns], promote_options="permissive")[0]
    except (pa.ArrowInvalid, pa.ArrowTypeError):
        values = [None if value is None else str(value) for column in columns for value in column.to_pylist()]
        return pa.chunked_array([values], pa.large_string())
