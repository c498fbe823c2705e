"""What a map says of each document: its title, and the columns that are short and not private."""

import pyarrow as pa
import pyarrow.compute as pc

from gpusos.base.buffers import pack
from gpusos.bibliography.fields import CITING_TITLES
from gpusos.bibliography.strings import is_quoted
from gpusos.collection import Collection
from gpusos.io.columns import TEXT_NAMES
from gpusos.io.source import plain_name

_OPENING = 80  # characters of a text that stand in for a title
_LONGEST_MEAN_VALUE = 80  # characters; a column of longer values is prose
_NOT_ATTRIBUTES = {"id", "title", *TEXT_NAMES, "references", "accessions", plain_name(CITING_TITLES)}


def titles_of(collection: Collection, texts: list[str] | None) -> list[str]:
    blank = [""] * len(collection)
    titles = blank if collection.titles is None else collection.titles.to_pylist()
    rows = zip(titles, texts or blank, collection.ids, strict=True)
    return [(title or "").strip() or _opening(text) or name for title, text, name in rows]


def _opening(text: str) -> str:
    line = " ".join(text[: 4 * _OPENING].split())
    return line if len(line) <= _OPENING else f"{line[:_OPENING].rstrip()}…"


def attributes_of(columns: pa.Table, private: list[str] | None) -> pa.Table:
    """The columns that could colour a map, less any that went into the `private` texts. Lists of labels are joined."""
    kept = {}
    for name, column in zip(columns.column_names, columns.columns, strict=True):
        if plain_name(name) in _NOT_ATTRIBUTES or column.null_count == len(column):
            continue
        if pa.types.is_dictionary(column.type):
            column = column.cast(column.type.value_type)
        if pa.types.is_list(column.type) or pa.types.is_large_list(column.type):
            if pa.types.is_nested(column.type.value_type):
                continue
            column = pc.binary_join(column.cast(pa.list_(pa.large_string())), pack(["; "])[0])
        if pa.types.is_string(column.type) or pa.types.is_large_string(column.type):
            if _is_short(column) and not _holds_addresses(column) and not (private and _is_quoted(column, private)):
                kept[name] = column
        elif pa.types.is_primitive(column.type):
            kept[name] = column
    return pa.table(kept)


def _is_short(column: pa.ChunkedArray) -> bool:
    """Empty cells do not count, or prose that few documents have would pass."""
    filled = _filled(column)
    return filled > 0 and pc.sum(pc.utf8_length(column)).as_py() <= _LONGEST_MEAN_VALUE * filled


def _filled(column: pa.ChunkedArray) -> int:
    return pc.binary_length(column).cast(pa.bool_()).combine_chunks().true_count


def _holds_addresses(column: pa.ChunkedArray) -> bool:
    """Exports list their authors' email addresses, which have no place in a page that is passed on."""
    addresses = pc.match_substring_regex(column, r"\w@[\w-]+\.\w").combine_chunks().true_count
    return 2 * addresses > _filled(column)


def _is_quoted(column: pa.ChunkedArray, texts: list[str]) -> bool:
    """Most values are enough, since the texts were read without placeholders."""
    pairs = ((value.strip(), text) for value, text in zip(column.to_pylist(), texts, strict=True) if value and text)
    found = [is_quoted(value, text) for value, text in pairs]
    return 2 * sum(found) > len(found)
