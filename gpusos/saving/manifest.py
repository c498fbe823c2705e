"""The JSON file that makes a folder a model, and says what else is in it.

All that differs between the versions of the format is here. Version 1 has a plain sum for each file. Version 2 has a
hash for each file, and one for the manifest itself.
"""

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
VERSION = 2

Entry: TypeAlias = dict[str, Any]  # a JSON object


class NewerFormatError(ValueError):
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
        raise ValueError(f"{NAME} is cut short or is not JSON") from error
    require(isinstance(manifest, dict) and manifest.get("format") == FORMAT, f"{NAME} does not describe a model")
    shapes.require_shape("version", manifest["version"], int)
    if (version := manifest["version"]) > VERSION:
        raise NewerFormatError(f"its format version is {version}, and gpusos {__version__} reads up to {VERSION}")
    require(version >= 1, f"there is no format version {version}")
    if version > 1 or "hash" in manifest:
        require(manifest["hash"] == hash_of_manifest(manifest), f"{NAME} has changed since it was saved")
    shapes.require_shape(NAME, manifest, shapes.MANIFEST)
    return manifest


def hash_of_manifest(manifest: Entry) -> str:
    """Of its entries and not its bytes, so that it survives a change of line endings."""
    others = {name: value for name, value in manifest.items() if name != "hash"}
    return _hash(json.dumps(others, sort_keys=True, separators=(",", ":")).encode())


def file_entry(content: np.ndarray, version: int = VERSION) -> Entry:
    """What a manifest of this version says of a file with these bytes."""
    return {"bytes": len(content)} | ({"checksum": _sum(content)} if version == 1 else {"hash": _hash(content.data)})


def _hash(content: bytes | memoryview) -> str:
    import xxhash

    return xxhash.xxh3_128_hexdigest(content)


def _sum(content: np.ndarray) -> str:
    words, rest = np.split(content, [len(content) // 8 * 8])
    total = int(words.view("<u8").sum()) + int.from_bytes(rest.tobytes(), "little")
    return f"{total % 2**64:016x}"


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
