"""Which columns hold the id, the title and the text."""

from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from gpusos.base.phrases import first_few
from gpusos.io.source import plain_name
from gpusos.io.strings import EMPTY, SPACE

# In order of preference, as `plain_name` spells them.
ID_NAMES = ("id", "ids", "doc id", "document id")
TITLE_NAMES = ("title", "titles", "article title", "document title", "item title")
TEXT_NAMES = ("text", "abstract", "abstract note", "full text", "body", "content", "description")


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
        raise ValueError(f"column {name!r} holds {table[name].type}, which cannot be read as text") from error


def _require(names: Sequence[str], wanted: str, role: str) -> str:
    name = wanted if names.count(wanted) == 1 else _first_present(names, [plain_name(wanted)])
    if name is None:
        raise ValueError(f"has no column {wanted!r} to take the {role} from; {list_columns(names)}")
    return name


def _first_present(names: Sequence[str], candidates: Sequence[str]) -> str | None:
    for candidate in candidates:
        matches = [name for name in names if plain_name(name) == candidate]
        if len(matches) > 1:
            raise ValueError(
                f"has {len(matches)} columns named {candidate!r}; rename all but one: {list_columns(names)}"
            )
        if matches:
            return matches[0]
    return None
