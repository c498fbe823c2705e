"""A table whose documents are a column of lists of numbers."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpusos.base.buffers import to_numpy
from gpusos.io.columns import Roles, is_list
from gpusos.io.source import Records, plain_name

VECTOR_NAMES = ("embedding", "embeddings", "vector", "vectors", "emb")


def embedding_column(table: pa.Table, roles: Roles, asked: Sequence[str]) -> str | None:
    """The one that the user asked for; else one that is named as such, or that has no text to compete with."""
    numeric = [field.name for field in table.schema if _holds_numbers(field.type)]
    if asked:
        return roles.text[0] if len(roles.text) == 1 and roles.text[0] in numeric else None
    candidates = [name for name in numeric if plain_name(name) in VECTOR_NAMES] or ([] if roles.text else numeric)
    if len(candidates) > 1:
        names = [name[:40] for name in candidates]
        raise ValueError(f"has several columns of vectors, {names}; choose one with --text (text=)")
    return candidates[0] if candidates else None


def as_vectors(table: pa.Table, name: str) -> Records:
    column = table[name]
    counts = pc.list_value_length(column).cast(pa.int64()).combine_chunks()
    lengths = to_numpy(counts.fill_null(0) if counts.null_count else counts, np.int64)
    width = lengths.max()
    if not width or lengths.min() < width:
        row = lengths.argmin()
        raise ValueError(f"column {name!r} has {lengths[row]} numbers in row {row}, and up to {width} in others")
    values = pc.list_flatten(column)
    if values.null_count:
        raise ValueError(f"column {name!r} has missing numbers within its vectors")
    kind = "f" if pa.types.is_floating(values.type) else "i" if pa.types.is_signed_integer(values.type) else "u"
    dtype = np.dtype(f"{kind}{values.type.byte_width}").type
    numbers = np.concatenate([to_numpy(chunk, dtype) for chunk in values.chunks if len(chunk)])
    return Records(table.drop_columns(name), numbers.reshape(len(lengths), width))


def _holds_numbers(kind: pa.DataType) -> bool:
    return is_list(kind) and (pa.types.is_floating(kind.value_type) or pa.types.is_integer(kind.value_type))
