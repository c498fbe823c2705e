"""What `texts=False` keeps. Any column may hold the texts, under any name, so only those that cannot are kept."""

from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from gpusos.collection import Collection
from gpusos.io.columns import TEXT_NAMES, TITLE_NAMES
from gpusos.io.source import plain_name

_CATALOGUE_FIELDS = (*TITLE_NAMES, "year", "doi", "references", "accessions", "merged ids", "citing titles")
_LABEL = r"^[A-Za-z0-9_.:/+-]{0,40}$"  # ASCII only: other scripts write whole sentences without a space


def without_texts(collection: Collection) -> Collection:
    table, names = collection.columns, collection.columns.column_names
    kept = [position for position, name in enumerate(names) if _holds_no_text(plain_name(name), table[position])]
    dropped = [repr(name) for position, name in enumerate(names) if position not in kept]
    notes = list(collection.notes)
    if dropped or collection.texts is not None:
        notes.append("saved without the texts" + (f" and the columns {', '.join(dropped)}" if dropped else ""))
    return replace(collection, texts=None, columns=table.select(kept).replace_schema_metadata(), notes=notes)


def _holds_no_text(name: str, column: pa.ChunkedArray) -> bool:
    if name in TEXT_NAMES:
        return False
    if name in _CATALOGUE_FIELDS or pa.types.is_primitive(column.type):
        return True
    if pa.types.is_dictionary(column.type):  # its unused values are saved too
        column = pa.chunked_array([chunk.dictionary for chunk in column.chunks], column.type.value_type)
    if column.type not in (pa.string(), pa.large_string()):
        return False
    return pc.all(pc.match_substring_regex(column, _LABEL), min_count=0).as_py()
