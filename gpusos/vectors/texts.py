"""The many containers that texts come in, as one Arrow column."""

import sys
from collections.abc import Iterable, Mapping, Set
from typing import Any

import numpy as np
import pyarrow as pa

from gpusos.base.buffers import pack
from gpusos.collection import Collection

_STRING_TYPES = (pa.string(), pa.large_string(), pa.string_view())


def as_texts(data: Any) -> pa.ChunkedArray:
    """One `large_string` for each document, in order and without nulls: None and NaN are empty texts.

    Takes a list, a tuple, an iterator, a NumPy array, a pandas or Polars series, an Arrow array or a `Collection`.
    """
    if isinstance(data, Collection):
        if data.texts is None:
            why = "was saved without them" if data.vectors is None else "holds vectors"
            raise TypeError(f"expected texts, but this collection {why}")
        data = data.texts
    _require_column(data)
    if isinstance(data, pa.Array):
        return _from_arrow(pa.chunked_array([data]))
    if isinstance(data, pa.ChunkedArray):
        return _from_arrow(data)
    # A pandas series exports to Arrow too, but one of mixed objects fails there without naming the row.
    if hasattr(data, "tolist"):
        return _from_objects(data.tolist())
    if hasattr(data, "to_arrow"):
        return as_texts(data.to_arrow())
    return _from_objects(data)


def _require_column(data: Any) -> None:
    if isinstance(data, str | bytes):
        raise TypeError("expected a collection of texts, not one string; for a single text, pass [text]")
    shape = getattr(data, "shape", None)
    if shape is not None and len(shape) != 1:
        raise TypeError(f"expected one column of texts, not {type(data).__name__} of shape {shape}")
    if isinstance(data, Mapping | Set) or not isinstance(data, Iterable):
        raise TypeError(f"expected a sequence of texts, such as a list, not {type(data).__name__}")


def _from_arrow(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if column.type not in _STRING_TYPES:
        return _from_objects(column.to_pylist())
    texts = column.cast(pa.large_string())
    return texts.fill_null(pack([""])[0]) if texts.null_count else texts


def _from_objects(values: Iterable[Any]) -> pa.ChunkedArray:
    texts = (value if isinstance(value, str) else _missing_text(value, row) for row, value in enumerate(values))
    return pa.chunked_array([pack(texts)])


def _missing_text(value: Any, row: int) -> str:
    pandas_missing = getattr(sys.modules.get("pandas"), "NA", None)
    if value is None or value is pandas_missing or (isinstance(value, float | np.floating) and np.isnan(value)):
        return ""
    raise TypeError(f"expected texts, but row {row} is of type {type(value).__name__}")
