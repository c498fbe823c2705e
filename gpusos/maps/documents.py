"""What a map says of each document: its title and its columns."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from gpusos.base.buffers import pack
from gpusos.bibliography.fields import CITING_TITLES, MERGED_IDS
from gpusos.collection import Collection
from gpusos.io.bibliography import own_columns
from gpusos.io.columns import TEXT_NAMES, TITLE_NAMES, is_list
from gpusos.io.source import plain_name
from gpusos.saving.sharing import BIBLIOGRAPHIC, is_the_text, public_columns

_OPENING = 80  # characters of a text that stand in for a title


def titles_of(collection: Collection, texts: list[str] | None) -> list[str]:
    blank = [""] * len(collection)
    titles = blank if collection.titles is None else collection.titles.to_pylist()
    rows = zip(titles, texts or blank, collection.ids, strict=True)
    return [(title or "").strip() or _opening(text) or name for title, text, name in rows]


def _opening(text: str) -> str:
    line = " ".join(text[: 4 * _OPENING].split())
    return line if len(line) <= _OPENING else f"{line[:_OPENING].rstrip()}…"


def has_openings(collection: Collection, titles: list[str]) -> bool:
    """Whether the opening of a text stands in for any title."""
    return titles != titles_of(collection, None)


def texts_repeat_titles(collection: Collection, texts: list[str]) -> bool:
    """Whether reading put each title before its text. A text of its own may well begin with the same word."""
    if collection.titles is None or not texts:
        return False
    if any(column[0].as_py() == texts[0] for column in collection.columns.columns):
        return False
    titled = zip(collection.titles.to_pylist(), texts, strict=True)
    return 2 * sum(not title or f"{text} ".startswith(f"{title} ") for title, text in titled) > len(texts)


def page_columns(collection: Collection, titles_only: bool, added: Sequence[int]) -> pa.Table:
    """The `added` columns, and those that are listed for a page, unless they are empty or cannot be shown."""
    listed = public_columns(collection) if titles_only else _beside_the_texts(collection)
    table = collection.columns
    for at in set(listed) - set(added):
        if table.column_names[at] == "source_file":  # its folders tell of the user's machine
            files = pc.replace_substring_regex(_plain(table[at]).cast(pa.large_string()), r"^.*[/\\]", "")
            table = table.set_column(at, "source_file", files)
    return _shown(table, [*added, *(at for at in listed if at not in added and _is_showable(table[at]))])


def _beside_the_texts(collection: Collection) -> list[int]:
    """The bibliographic columns and the user's own, but for those that are on the page already."""
    names, own = collection.columns.column_names, set(own_columns(collection)) - {MERGED_IDS, CITING_TITLES}
    plain = list(map(plain_name, names))
    roles = [("id",), TITLE_NAMES, () if collection.texts is None else TEXT_NAMES]
    taken = {next((name for name in candidates if name in plain), None) for candidates in roles}
    return [
        at
        for at, name in enumerate(plain)
        if (name in (*BIBLIOGRAPHIC, "source file") or names[at] in own)
        and name not in taken
        and not is_the_text(collection, at)
    ]


def _shown(table: pa.Table, positions: Sequence[int]) -> pa.Table:
    """These columns with one plain value in each cell. Lists of labels are joined."""
    return pa.Table.from_arrays([_plain(table[at]) for at in positions], [table.column_names[at] for at in positions])


def _plain(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if _is_plain(column.type):
        return column
    if is_list(column.type) and _is_plain(column.type.value_type):
        return pc.binary_join(column.cast(pa.list_(pa.large_string())), pack(["; "])[0])
    return pa.chunked_array([pack("" if value is None else str(value) for value in column.to_pylist())])


def _is_plain(kind: pa.DataType) -> bool:
    return pa.types.is_primitive(kind) or pa.types.is_decimal(kind) or kind in (pa.string(), pa.large_string())


def _is_showable(column: pa.ChunkedArray) -> bool:
    """Embeddings, bytes and nested records are not, and neither is a column without a value."""
    kind = column.type.value_type if is_list(column.type) or pa.types.is_dictionary(column.type) else column.type
    if column.null_count == len(column) or (is_list(column.type) and pa.types.is_floating(kind)):
        return False
    if column.type in (pa.string(), pa.large_string()):
        return pc.max(pc.binary_length(column)).as_py() > 0
    return _is_plain(kind) or kind == pa.string_view()
