"""The fields of a record that identify it, or the works that it cites."""

import re
from typing import Any
from urllib.parse import unquote

from gpusos.collection import Collection

_DOI = re.compile(r"\b10\.\d+(?:\.\d+)*/[^\s,]+")


def field(collection: Collection, name: str) -> list[Any]:
    """The values of a column, whatever the case of its name; None for each record if there is no such column."""
    if not isinstance(collection, Collection):
        raise TypeError(f"expected a Collection, as gpusos.read returns; got {type(collection).__name__}")
    for spelling, column in zip(collection.columns.column_names, collection.columns.columns, strict=True):
        if spelling.casefold() == name:
            return column.to_pylist()
    return [None] * len(collection)


def lists(collection: Collection, name: str) -> list[list[str]]:
    """A column of lists of strings. Any other value is not what the readers put there, and counts as empty."""
    return [
        [item for item in value if isinstance(item, str)] if isinstance(value, list) else []
        for value in field(collection, name)
    ]


def find_doi(text: object) -> str:
    """The first DOI in a text, in lower case and without the address or punctuation around it; "" if there is none."""
    found = _DOI.search(unquote(text).replace("\\", "").lower()) if isinstance(text, str) else None
    if not found:
        return ""
    doi = found[0].rstrip(".;]").removesuffix(";epub")
    return doi.removesuffix(")") if doi.count(")") > doi.count("(") else doi
