"""What the manifest's entries must look like, before any of them is used.

A shape is a type, None for null, a tuple of alternatives, a list of one shape for all items, or a dict of the entries
that must be there.
"""

import reprlib
from typing import Any

_NUMBER = (int, float)
_MATRIX = {"layout": str, "height": int}
_ROWS = _MATRIX | {"copies": bool}

FILE = {"bytes": int}
VECTORIZER = (None, {"kind": str})
MANIFEST = {
    "settings": dict,
    "documents": int,
    "width": int,
    "scale": (None, *_NUMBER),
    "kept_per_row": int,
    "fixed_point": bool,
    "first_order": _ROWS,
    "steps": [{"threshold": (None, *_NUMBER), "kept": _NUMBER, "profiles": (None, _ROWS)}],
    "collection": (None, {"notes": [str], "input": (None, _MATRIX)}),
    "files": dict,
}


def require_shape(name: str, value: Any, shape: Any) -> None:
    """Raises ValueError for an entry of another type, and KeyError for one that is missing."""
    by_type = {_type_of(option): option for option in (shape if isinstance(shape, tuple) else (shape,))}
    if type(value) not in by_type:
        raise ValueError(f"its entry {name!r} cannot be {reprlib.repr(value)}")
    shape = by_type[type(value)]
    if isinstance(shape, dict):
        for key, inner in shape.items():
            require_shape(key, value[key], inner)
    elif isinstance(shape, list):
        for item in value:
            require_shape(name, item, shape[0])


def _type_of(shape: Any) -> type:
    return shape if isinstance(shape, type) else type(shape)
