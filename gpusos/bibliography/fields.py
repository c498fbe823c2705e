"""The fields of a record that identify it, or the works that it cites."""

import json
from dataclasses import replace
from typing import NamedTuple
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpusos.base.buffers import pack, to_arrow, to_numpy
from gpusos.base.errors import InputTypeError
from gpusos.bibliography.strings import extract
from gpusos.collection import Collection
from gpusos.io.strings import EMPTY, lines_of

MERGED_IDS = "merged_ids"  # the column in which `dedupe` leaves the ids and DOIs of the copies that it removes
CITING_TITLES = "citing_titles"  # the column in which `cocitation` says what a work is cited for
COMPARED = ("authors", "year", "journal", "volume", "issue", "pages", "doi", "type", "abstract")  # beside the title

_DOI = r"(?P<doi>\b10\.\d+(?:\.\d+)*/[^\s\pZ,]+)"
_INPUTS = b"gpusos.inputs"  # in the metadata of the columns
_STRING_TYPES = (pa.string(), pa.large_string())


class Items(NamedTuple):
    """The strings of a column of lists, in order, each with the position of its record."""

    strings: pa.Array
    records: np.ndarray

    def where(self, chosen: np.ndarray) -> "Items":
        return Items(self.strings.take(to_arrow(np.flatnonzero(chosen))), self.records[chosen])


def field(collection: Collection, name: str) -> pa.Array:
    """A column of strings or whole numbers, as strings. What is missing or of another type is ""."""
    column = _column(collection, name)
    if column.type in _STRING_TYPES or pa.types.is_integer(column.type):
        return column.cast(pa.large_string()).fill_null(EMPTY)
    return pa.repeat(EMPTY, len(column))


def has_field(collection: Collection, name: str) -> bool:
    return name in map(str.casefold, collection.columns.column_names)


def items(collection: Collection, name: str) -> Items:
    """A column of lists of strings. One of another type is not what the readers put there, and counts as empty."""
    column = _column(collection, name)
    if not isinstance(column.type, pa.ListType | pa.LargeListType) or column.type.value_type not in _STRING_TYPES:
        return Items(pack([]), np.empty(0, np.int64))
    return _flattened(column)


def _flattened(lists: pa.Array) -> Items:
    strings = lists.flatten().cast(pa.large_string()).fill_null(EMPTY)
    return Items(strings, to_numpy(pc.list_parent_indices(lists), np.int64))


def merged_ids_of(collection: Collection) -> Items:
    """A table without lists, such as CSV, holds them as bulleted lines."""
    if _column(collection, MERGED_IDS).type not in _STRING_TYPES:
        return items(collection, MERGED_IDS)
    return _flattened(lines_of(pc.replace_substring_regex(field(collection, MERGED_IDS), "(?m)^• ", "")))


def dois_of(collection: Collection) -> pa.Array:
    return find_dois(field(collection, "doi"))


def titles_of(collection: Collection) -> pa.Array:
    if collection.titles is None:
        return pa.repeat(EMPTY, len(collection))
    return collection.titles.cast(pa.large_string()).fill_null(EMPTY)


def inputs_of(collection: Collection) -> set[str]:
    """The files that must not be written over: the sources, and those of the collection that it was made from."""
    earlier = json.loads((collection.columns.schema.metadata or {}).get(_INPUTS, "[]"))
    return {*collection.sources, *earlier} - {""}


def made_from(original: Collection, result: Collection) -> Collection:
    """The result, which knows the original's inputs even where none of its documents comes from one."""
    if not (missing := sorted(inputs_of(original) - set(result.sources))):
        return result
    metadata = (result.columns.schema.metadata or {}) | {_INPUTS: json.dumps(missing)}
    return replace(result, columns=result.columns.replace_schema_metadata(metadata))


def find_dois(texts: pa.Array) -> pa.Array:
    """The first DOI in each text, in lower case and without the address or punctuation around it; or else ""."""
    escaped = pc.match_substring(texts, "%")
    texts = pc.replace_with_mask(texts, escaped, pack(map(unquote, texts.filter(escaped).to_pylist())))
    dois = extract(pc.utf8_lower(pc.replace_substring(texts, "\\", "")), _DOI)["doi"].fill_null(EMPTY)
    dois = pc.replace_substring_regex(pc.utf8_rtrim(dois, ".;]"), ";epub$", "")
    unbalanced = pc.greater(pc.count_substring(dois, ")"), pc.count_substring(dois, "("))
    return pc.replace_with_mask(dois, unbalanced, pc.replace_substring_regex(dois.filter(unbalanced), r"\)$", ""))


def _column(collection: Collection, name: str) -> pa.Array:
    """The column of this name, in any case; nulls if there is none."""
    if not isinstance(collection, Collection):
        raise InputTypeError(f"expected a Collection, as gpusos.read returns; got {type(collection).__name__}")
    for spelling, column in zip(collection.columns.column_names, collection.columns.columns, strict=True):
        if spelling.casefold() == name:
            return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()  # which always copies
    return pa.nulls(len(collection))
