"""Arrow strings made comparable, and numbered so that NumPy can compare them."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpusos.base.buffers import to_numpy
from gpusos.io.strings import EMPTY

_END = 20  # characters by which a value is recognised in a text


def plain(strings: pa.Array) -> pa.Array:
    """Lower-case letters and digits alone, without accents."""
    encoded = strings.dictionary_encode()
    lower = pc.utf8_lower(pc.utf8_upper(pc.utf8_normalize(encoded.dictionary, "NFKD")))  # Arrow has no case folding
    return pc.replace_substring_regex(pc.replace_substring(lower, "ß", "ss"), r"[^\pL\pN]+", "").take(encoded.indices)


def extract(strings: pa.Array, pattern: str) -> dict[str, pa.Array]:
    """A column for each named group of an RE2 pattern: null where the pattern fails, "" where the group is unused."""
    matching = pc.match_substring_regex(strings, pattern)  # many times faster than a failed attempt to capture
    found = pc.extract_regex(null_unless(matching, strings), pattern)
    return {group.name: column for group, column in zip(found.type, found.flatten(), strict=True)}


def is_quoted(value: str, text: str) -> bool:
    """By either end, since texts are read without copyright lines."""
    return value[:_END] in text or value[-_END:] in text


def null_unless(chosen: pa.Array, strings: pa.Array) -> pa.Array:
    return pc.if_else(chosen, strings, pa.nulls(len(strings), strings.type))


def flags(booleans: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """Arrow booleans without nulls, for NumPy."""
    whole = booleans.combine_chunks() if isinstance(booleans, pa.ChunkedArray) else booleans
    return to_numpy(whole.cast(pa.uint8()), np.bool_)


def is_filled(strings: pa.Array) -> np.ndarray:
    return flags(pc.not_equal(strings, EMPTY))


def ranks(strings: pa.Array) -> np.ndarray:
    """Numbers that compare as the strings do. The empty string is 0, and no other is."""
    encoded = strings.dictionary_encode()
    of_distinct = to_numpy(pc.rank(encoded.dictionary), np.int64) * is_filled(encoded.dictionary)
    return of_distinct[to_numpy(encoded.indices, np.int32)]


def row_ranks(*columns: np.ndarray) -> np.ndarray:
    """Numbers from 0 that compare as the rows of these columns of natural numbers do."""
    combined = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        base = int(column.max(initial=0)) + 1
        if (int(combined.max(initial=0)) + 1) * base >= 2**63:
            combined = np.unique(combined, return_inverse=True)[1]
        combined = combined * base + column
    return np.unique(combined, return_inverse=True)[1]
