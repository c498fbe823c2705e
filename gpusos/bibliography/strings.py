"""Arrow strings made comparable, and numbered so that NumPy can compare them."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpusos.base.buffers import flags, offsets_of, to_arrow, to_numpy
from gpusos.io.strings import EMPTY, string_scalar


class Words(NamedTuple):
    """Texts cut at ASCII white space, so that a slow pattern runs once for each distinct word."""

    distinct: pa.Array
    places: np.ndarray  # of every word among the distinct ones: text i has places[offsets[i] : offsets[i + 1]]
    offsets: np.ndarray

    @classmethod
    def of(cls, texts: pa.Array) -> "Words":
        split = pc.ascii_split_whitespace(texts)
        encoded = split.flatten().dictionary_encode()
        offsets = offsets_of(to_numpy(pc.list_value_length(split), np.int32))
        return cls(encoded.dictionary, to_numpy(encoded.indices, np.int32), offsets)

    def joined(self, spellings: pa.Array, separator: str = "") -> pa.Array:
        """The texts again, with another spelling for each distinct word."""
        lists = pa.LargeListArray.from_arrays(to_arrow(self.offsets), spellings.take(to_arrow(self.places)))
        return pc.binary_join(lists, string_scalar(separator))


def caseless(strings: pa.Array) -> pa.Array:
    """In lower case, with each accent as a character of its own. Arrow has no case folding."""
    return pc.replace_substring(pc.utf8_lower(pc.utf8_upper(pc.utf8_normalize(strings, "NFKD"))), "ß", "ss")


def plain(strings: pa.Array) -> pa.Array:
    """Lower-case letters and digits alone, without accents."""
    encoded = strings.dictionary_encode()
    return pc.replace_substring_regex(caseless(encoded.dictionary), r"[^\pL\pN]+", "").take(encoded.indices)


def rewritten(strings: pa.Array, *rules: tuple[str, str]) -> pa.Array:
    """With each RE2 pattern replaced in turn."""
    for pattern, replacement in rules:
        strings = pc.replace_substring_regex(strings, pattern, replacement)
    return strings


def extract(strings: pa.Array, pattern: str) -> dict[str, pa.Array]:
    """A column for each named group of an RE2 pattern: null where the pattern fails, "" where the group is unused."""
    matching = pc.match_substring_regex(strings, pattern)  # many times faster than a failed attempt to capture
    found = pc.extract_regex(null_unless(matching, strings), pattern)
    return {group.name: column for group, column in zip(found.type, found.flatten(), strict=True)}


def null_unless(chosen: pa.Array, strings: pa.Array) -> pa.Array:
    return pc.if_else(chosen, strings, pa.nulls(len(strings), strings.type))


def is_filled(strings: pa.Array) -> np.ndarray:
    return flags(pc.not_equal(strings, EMPTY))


def byte_lengths(strings: pa.Array) -> np.ndarray:
    """A measure of how much a string says that is fair to scripts in which a character is a word."""
    return to_numpy(pc.binary_length(strings), np.int64)


def codes(strings: pa.Array) -> np.ndarray:
    """Numbers that are equal where the strings are. The empty string is 0, and no other is."""
    return (1 + to_numpy(strings.dictionary_encode().indices, np.int32)) * is_filled(strings)


def first_equal(numbers: np.ndarray) -> np.ndarray:
    """For each number, the position where it first occurs."""
    _, firsts, places = np.unique(numbers, return_index=True, return_inverse=True)
    return firsts[places]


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
