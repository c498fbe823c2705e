"""The JSON file that makes a folder a model, and says what else is in it."""

import json
import math
from collections.abc import Set
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from gpusos import __version__
from gpusos.saving import shapes

NAME = "gpusos-model.json"
FORMAT = "gpusos model"
VERSION = 1

Entry: TypeAlias = dict[str, Any]  # a JSON object


class NewerFormatError(ValueError):
    """The model may be sound, but holds something that this release does not know."""


def is_model(path: str | PathLike[str]) -> bool:
    """Whether the path is meant as a saved model. It may still be damaged, which opening it reports."""
    return (Path(path).expanduser() / NAME).is_file()


def write_manifest(folder: Path, entries: Entry) -> None:
    manifest = {"format": FORMAT, "version": VERSION, "written_by": f"gpusos {__version__}", **entries}
    (folder / NAME).write_text(json.dumps(manifest, indent=2, allow_nan=False, default=_plain) + "\n", "ascii")


def read_manifest(folder: Path) -> Entry:
    try:
        manifest = json.loads((folder / NAME).read_bytes(), parse_float=_finite, parse_constant=_finite)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{NAME} is cut short or is not JSON") from error
    require(isinstance(manifest, dict) and manifest.get("format") == FORMAT, f"{NAME} does not describe a model")
    shapes.require_shape("version", manifest["version"], int)
    if (version := manifest["version"]) > VERSION:
        raise NewerFormatError(f"its format version is {version}, and gpusos {__version__} reads up to {VERSION}")
    require(version == VERSION, f"there is no format version {version}")
    shapes.require_shape(NAME, manifest, shapes.MANIFEST)
    return manifest


def require(condition: Any, otherwise: str) -> None:
    if not condition:
        raise ValueError(otherwise)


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
