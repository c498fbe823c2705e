"""Several collections as one."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from gpusos.collection import Collection
from gpusos.io.source import plain_name
from gpusos.io.strings import EMPTY


def join(parts: Sequence[Collection]) -> Collection:
    if len(parts) == 1:
        return parts[0]
    for part in parts:
        if _kind(part) != _kind(parts[0]):
            first = f"{parts[0].sources[0]} holds {_kind(parts[0])}"
            raise ValueError(f"{first} and {part.sources[0]} {_kind(part)}: they cannot be joined")
    are_texts = parts[0].vectors is None
    return Collection(
        ids=[name for part in parts for name in part.ids],
        texts=pa.concat_arrays([part.texts for part in parts]) if are_texts else None,
        titles=_join_titles(parts),
        vectors=None if are_texts else _stack([part.vectors for part in parts]),
        columns=_join_columns(parts),
        notes=[note for part in parts for note in part.notes],
        sources=[name for part in parts for name in part.sources],
    )


def _kind(part: Collection) -> str:
    return "texts" if part.vectors is None else f"vectors of width {part.vectors.shape[1]}"


def _join_titles(parts: Sequence[Collection]) -> pa.Array | None:
    if all(part.titles is None for part in parts):
        return None
    return pa.concat_arrays([pa.repeat(EMPTY, len(part)) if part.titles is None else part.titles for part in parts])


def _stack(matrices: list[Any]) -> Any:
    if all(isinstance(matrix, np.ndarray) for matrix in matrices):
        return np.vstack(matrices)
    from scipy import sparse  # slow to import, and a table does without

    return sparse.vstack([sparse.csr_array(matrix) for matrix in matrices], format="csr")


def _join_columns(parts: Sequence[Collection]) -> pa.Table:
    """Line the columns up by name, under its first spelling. An input that lacks one has nulls there."""
    spellings: dict[str, str] = {}
    absent = [pa.chunked_array([pa.nulls(len(part))]) for part in parts]
    pieces: dict[str, list[pa.ChunkedArray]] = {}
    for position, part in enumerate(parts):
        seen: Counter[str] = Counter()
        for name, column in zip(part.columns.column_names, part.columns.columns, strict=True):
            name = spellings.setdefault(plain_name(name), name)
            seen[name] += 1
            while seen[name] > 1:
                name = f"{name} ({seen[name]})"
                seen[name] += 1
            if name not in pieces:
                pieces[name] = list(absent)
            pieces[name][position] = column
    return pa.table({name: _concatenate(columns) for name, columns in pieces.items()})


def _concatenate(columns: list[pa.ChunkedArray]) -> pa.ChunkedArray:
    """In a type that holds them all, which is text for the year 2020 in JSON and "2020" in CSV."""
    try:
        return pa.concat_tables([pa.table({"": column}) for column in columns], promote_options="permissive")[0]
    except (pa.ArrowInvalid, pa.ArrowTypeError):
        values = [None if value is None else str(value) for column in columns for value in column.to_pylist()]
        return pa.chunked_array([values], pa.large_string())
