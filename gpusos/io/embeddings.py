"""A table whose documents are a column of lists of numbers."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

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
        raise ValueError(f"has several columns of vectors, {candidates}; choose one with --text (text=)")
    return candidates[0] if candidates else None


def as_vectors(table: pa.Table, name: str) -> Records:
    lengths = pc.list_value_length(table[name]).fill_null(0).to_numpy()
    width = lengths.max()
    if not width or lengths.min() < width:
        row = lengths.argmin()
        raise ValueError(f"column {name!r} has {lengths[row]} numbers in row {row}, and up to {width} in others")
    values = pc.list_flatten(table[name])
    if values.null_count:
        raise ValueError(f"column {name!r} has missing numbers within its vectors")
    return Records(table.drop_columns(name), values.to_numpy().reshape(len(lengths), width))


def _holds_numbers(kind: pa.DataType) -> bool:
    return is_list(kind) and (pa.types.is_floating(kind.value_type) or pa.types.is_integer(kind.value_type))
