"""Which columns go into what is passed on: a map, or a model saved without its texts.

They are chosen by name, from a list. What a cell looks like says nothing of whether it is private.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePath

import pyarrow as pa
import pyarrow.compute as pc

from gpusos.base.errors import InputError, InputTypeError, Parameter
from gpusos.collection import Collection
from gpusos.io.columns import TITLE_NAMES, list_columns
from gpusos.io.source import plain_name
from gpusos.io.strings import EMPTY, SPACE

# As `plain_name` spells them.
BIBLIOGRAPHIC = ("keywords", "year", "doi", "authors", "journal", "volume", "issue", "pages", "citations", "type")
_AMBIGUOUS = ("volume", "issue", "pages", "type")  # outside a table of publications, an issue may be a complaint
_NAMES_OF_DOCUMENTS = ("id", *TITLE_NAMES, "accessions", "merged ids", "citing titles")
_FIRST_ROWS = 100
_NOTE = "saved without the texts"


def public_columns(collection: Collection) -> list[int]:
    """The positions of the bibliographic columns, which stay when the texts are left out."""
    names = list(map(plain_name, collection.columns.column_names))
    listed = {*BIBLIOGRAPHIC} if "accessions" in names else {*BIBLIOGRAPHIC} - {*_AMBIGUOUS}
    return [at for at, name in enumerate(names) if name in listed and not is_the_text(collection, at)]


def named_columns(collection: Collection | None, wanted: str | Sequence[str] | None) -> list[int]:
    """The positions of the columns that the user asks for. Raises ValueError for one that is not there."""
    names, positions = [] if collection is None else collection.columns.column_names, []
    for name in [wanted] if isinstance(wanted, str) else () if wanted is None else wanted:
        if not isinstance(name, str):
            raise InputTypeError(Parameter("columns"), f" must be names of columns; got {name!r}")
        alike = [at for at, own in enumerate(names) if plain_name(own) == plain_name(name)]
        if not alike:
            raise InputError(f"the collection has no column {name!r} to include; {list_columns(names)}")
        positions.append(names.index(name) if name in names else alike[0])
    return list(dict.fromkeys(positions))


def is_the_text(collection: Collection, position: int) -> bool:
    """Whether every text is exactly this column's cell, alone or after the title."""
    column, texts, titles = collection.columns[position], collection.texts, collection.titles
    if texts is None or column.type not in (pa.string(), pa.large_string()):
        return False

    def holds(rows: slice) -> bool:
        cells, expected = _strings(column[rows]), _strings(texts[rows])
        same = pc.equal(cells, expected)
        if titles is not None:
            same = pc.or_(same, pc.equal(pc.binary_join_element_wise(_strings(titles[rows]), cells, SPACE), expected))
        return pc.all(same).as_py()

    return holds(slice(_FIRST_ROWS)) and holds(slice(None))


def without_texts(collection: Collection, added: Sequence[int]) -> Collection:
    """The names of the documents, their public columns and the `added` ones. The one note says which those are."""
    table, names = collection.columns, collection.columns.column_names
    naming = (at for at, name in enumerate(names) if plain_name(name) in _NAMES_OF_DOCUMENTS)
    kept = sorted({*naming, *public_columns(collection), *added})
    note = f"{_NOTE}; it holds ids, titles, vocabulary and vectors"
    if kept:
        note += f", and the columns {', '.join(repr(names[at]) for at in kept)}"
    files = {source: PurePath(source).name for source in set(collection.sources)}  # a path tells of the user's machine
    return replace(
        collection,
        texts=None,
        columns=table.select(kept).replace_schema_metadata(),
        notes=[note],
        sources=[files[source] for source in collection.sources],
    )


def lacks_texts(collection: Collection) -> bool:
    """Whether it came from `without_texts`. Of vectors, only the note tells."""
    return any(note.startswith(_NOTE) for note in collection.notes)


def _strings(column: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    return column.cast(pa.large_string()).fill_null(EMPTY)
