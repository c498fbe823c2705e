"""The JSON file that makes a folder a model, and says what else is in it.

Version 1 has a plain sum for each file. Version 2 has a hash for each file and for the manifest itself, and the
neighbour graph.
"""

import json
import math
from collections.abc import Set
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from gpusos import __version__
from gpusos.base.archive import Entry, hash_of, require, require_shape
from gpusos.base.errors import InputError

NAME = "gpusos-model.json"
FORMAT = "gpusos model"
VERSION = 2

_NUMBER = (int, float)
_MATRIX = {"layout": str, "height": int}
_ROWS = _MATRIX | {"copies": bool}

_SHAPE = {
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


class NewerFormatError(InputError):
    """The model may be sound, but holds something that this release does not know."""


def is_model(path: str | PathLike[str]) -> bool:
    """Whether the path is meant as a saved model. It may still be damaged, which opening it reports."""
    return (Path(path).expanduser() / NAME).is_file()


def write_manifest(folder: Path, entries: Entry) -> None:
    manifest = {"format": FORMAT, "version": VERSION, "written_by": f"gpusos {__version__}", **entries}
    manifest = json.loads(json.dumps(manifest, allow_nan=False, default=_plain))  # as a reader will see it
    (folder / NAME).write_text(json.dumps(manifest | {"hash": hash_of_manifest(manifest)}, indent=2) + "\n", "ascii")


def read_manifest(folder: Path) -> Entry:
    try:
        manifest = json.loads((folder / NAME).read_bytes(), parse_float=_finite, parse_constant=_finite)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{NAME} is cut short or is not JSON") from error
    require(isinstance(manifest, dict) and manifest.get("format") == FORMAT, f"{NAME} does not describe a model")
    require_shape("version", manifest["version"], int)
    if (version := manifest["version"]) > VERSION:
        raise NewerFormatError(f"its format version is {version}, and gpusos {__version__} reads up to {VERSION}")
    require(version >= 1, f"there is no format version {version}")
    if version > 1 or "hash" in manifest:
        require(manifest["hash"] == hash_of_manifest(manifest), f"{NAME} has changed since it was saved")
    require_shape(NAME, manifest, _SHAPE)
    return manifest


def hash_of_manifest(manifest: Entry) -> str:
    """Of its entries and not its bytes, so that it survives a change of line endings."""
    others = {name: value for name, value in manifest.items() if name != "hash"}
    return hash_of(json.dumps(others, sort_keys=True, separators=(",", ":")).encode())


def _finite(number: str) -> float:
    """Python's JSON also takes NaN and infinity, which no model holds."""
    require(math.isfinite(float(number)), f"{number} is not finite")
    return float(number)


def _plain(value: Any) -> Any:
    """Settings that JSON has no type for: NumPy's scalars, and any collection of stop words."""
    if isinstance(value, np.floating):
        return float(str(value))  # np.float32(0.1) means a tenth
    if isinstance(value, np.generic):
        return value.item()
    return sorted(value) if isinstance(value, Set) else list(value)
