"""Which columns hold the id, the title, and the text or the vectors."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpusos.base.buffers import to_numpy
from gpusos.base.errors import InputError, Parameter, first_few
from gpusos.io.source import Parsed, plain_name
from gpusos.io.strings import EMPTY, SPACE, lines_of

# In order of preference, as `plain_name` spells them.
ID_NAMES = ("id", "ids", "doc id", "document id")
TITLE_NAMES = ("title", "titles", "article title", "document title", "item title")
TEXT = Parameter("text", ...)
TEXT_NAMES = ("text", "abstract", "abstract note", "full text", "body", "content", "description")
VECTOR_NAMES = ("embedding", "embeddings", "vector", "vectors", "emb")
_NUMBERS = r"(?:[-+\d.eE]+|nan|-?inf)(?:[\s,;]+(?:[-+\d.eE]+|nan|-?inf))+"


@dataclass(frozen=True)
class Roles:
    """Names of columns, as the table spells them."""

    id: str | None
    title: str | None
    text: list[str]


def sought_names(text: Sequence[str], id: str | None) -> frozenset[str]:
    return frozenset(map(plain_name, (*ID_NAMES, *TITLE_NAMES, *TEXT_NAMES, *text, *([id] if id else []))))


def choose_roles(names: Sequence[str], text: Sequence[str], id: str | None) -> Roles:
    """The columns that the user asked for, else the obvious ones. `text` is empty if none is obvious."""
    title = _first_present(names, TITLE_NAMES)
    return Roles(
        id=_first_present(names, ID_NAMES) if id is None else _require(names, id, "id"),
        title=title,
        text=[_require(names, name, "text") for name in text]
        or [name for name in (title, _first_present(names, TEXT_NAMES)) if name is not None],
    )


def list_columns(names: Sequence[str]) -> str:
    listed = first_few([repr(name[:40]) for name in names], most=100)
    return f"its columns are {listed}" if names else "it has no columns"


def find_column(names: Sequence[str], wanted: str) -> int | None:
    """The position of the column of that very name, or else of the first that differs in case or spacing alone."""
    if wanted in names:
        return names.index(wanted)
    return next((at for at, name in enumerate(names) if plain_name(name) == plain_name(wanted)), None)


def as_cells(column: pa.ChunkedArray, name: str) -> pa.Array:
    """Single values as people compare them: spelt out, without space around them, and "" where one is missing."""
    if pa.types.is_nested(column.type):
        raise InputError(f"column {name!r} holds several values in a cell ({column.type}); choose one that holds one")
    cells = as_strings(pa.Table.from_arrays([column], [name]), name)
    if pa.types.is_timestamp(column.type):  # a day is the same in any unit of time
        cells = pc.replace_substring_regex(cells, r"( 00:00:00)?(\.0+)?Z?$", "", max_replacements=1)
    return pc.utf8_trim_whitespace(cells)


def is_list(kind: pa.DataType) -> bool:
    return isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def as_string_column(table: pa.Table, name: str) -> pa.Array | pa.ChunkedArray:
    """Like `as_strings`, but a column that holds strings already is not copied, and keeps its nulls."""
    return table[name] if table[name].type in (pa.string(), pa.large_string()) else as_strings(table, name)


def as_strings(table: pa.Table, name: str) -> pa.Array:
    """A column as one array of strings: "" for a missing value, and a list's items with spaces between."""
    column = table[name]
    try:
        if is_list(column.type):
            lists = column.cast(pa.large_list(pa.large_string())).combine_chunks()
            items = pa.LargeListArray.from_arrays(lists.offsets, lists.values.fill_null(EMPTY))
            column = pa.chunked_array([pc.binary_join(items, SPACE)])
        elif pa.types.is_floating(column.type):
            column = pc.if_else(pc.is_nan(column), None, column)
        return column.cast(pa.large_string()).fill_null(EMPTY).combine_chunks()
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
        raise InputError(f"column {name!r} holds {table[name].type}, which cannot be read as text") from error


def _require(names: Sequence[str], wanted: str, role: str) -> str:
    name = wanted if names.count(wanted) == 1 else _first_present(names, [plain_name(wanted)])
    if name is None:
        raise InputError(f"has no column {wanted!r} to take the {role} from; {list_columns(names)}")
    return name


def _first_present(names: Sequence[str], candidates: Sequence[str]) -> str | None:
    for candidate in candidates:
        matches = [name for name in names if plain_name(name) == candidate]
        if len(matches) > 1:
            raise InputError(
                f"has {len(matches)} columns named {candidate!r}; rename all but one: {list_columns(names)}"
            )
        if matches:
            return matches[0]
    return None


def embedding_column(table: pa.Table, roles: Roles, asked: Sequence[str]) -> str | None:
    """The one that the user asked for; else one that is named as such, or that has no text to compete with."""
    named = zip(table.column_names, table.columns, strict=True)
    numeric = [name for name, column in named if _holds_numbers(name, column, bool(asked) and name in roles.text)]
    if asked:
        return roles.text[0] if len(roles.text) == 1 and roles.text[0] in numeric else None
    candidates = [name for name in numeric if plain_name(name) in VECTOR_NAMES] or ([] if roles.text else numeric)
    if len(candidates) > 1:
        names = [name[:40] for name in candidates]
        raise InputError(f"has several columns of vectors, {names}; choose one with ", TEXT)
    return candidates[0] if candidates else None


def as_vectors(table: pa.Table, name: str) -> Parsed:
    column = table[name] if is_list(table[name].type) else _parsed(table[name], name)
    counts = pc.list_value_length(column).cast(pa.int64()).combine_chunks()
    lengths = to_numpy(counts.fill_null(0) if counts.null_count else counts, np.int64)
    width = lengths.max()
    if not width or lengths.min() < width:
        row = lengths.argmin()
        raise InputError(f"column {name!r} has {lengths[row]} numbers in row {row}, and up to {width} in others")
    values = pc.list_flatten(column)
    if values.null_count:
        raise InputError(f"column {name!r} has missing numbers within its vectors")
    kind = "f" if pa.types.is_floating(values.type) else "i" if pa.types.is_signed_integer(values.type) else "u"
    dtype = np.dtype(f"{kind}{values.type.byte_width}").type
    numbers = np.concatenate([to_numpy(chunk, dtype) for chunk in values.chunks if len(chunk)])
    return Parsed(table.drop_columns(name), numbers.reshape(len(lengths), width))


def _holds_numbers(name: str, column: pa.ChunkedArray, is_asked: bool) -> bool:
    """A table without lists, such as CSV, spells a vector out. Only under a vector's name may it lack brackets."""
    kind, is_named = column.type, plain_name(name) in VECTOR_NAMES
    if kind in (pa.string(), pa.large_string()) and (is_asked or is_named):
        pattern = rf"^\s*[\[({{]{'?' * is_named}\s*{_NUMBERS}\s*[\])}}]?\s*$"
        first = column.slice(0, 100)
        filled = first.filter(pc.not_equal(first, EMPTY))
        return bool(pc.all(pc.match_substring_regex(filled, pattern)).as_py())
    return is_list(kind) and (pa.types.is_floating(kind.value_type) or pa.types.is_integer(kind.value_type))


def _parsed(column: pa.ChunkedArray, name: str) -> pa.ChunkedArray:
    chunks = (pc.utf8_trim(chunk.cast(pa.large_string()).fill_null(EMPTY), "[](){} \r\n") for chunk in column.chunks)
    try:
        lists = (lines_of(pc.replace_substring_regex(chunk, r"[\s,;]+", "\n")) for chunk in chunks if len(chunk))
        return pa.chunked_array([own.cast(pa.large_list(pa.float64())) for own in lists])
    except pa.ArrowInvalid as error:
        cause = str(error)[:100]
        raise InputError(f"column {name!r} holds more than numbers ({cause}); choose another with ", TEXT) from error
