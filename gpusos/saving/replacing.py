"""A model's folder appears whole or not at all, and never in place of other files."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gpusos.saving import manifest

_CLUTTER = (".DS_Store", "Thumbs.db")  # left by file managers in any folder that they show


def check_model_output(path: str | os.PathLike[str]) -> Path:
    """Raises ValueError unless the path is free, an empty folder, or a model and nothing else. Follows links."""
    target = Path(path).expanduser().resolve()
    if obstacle := _obstacle(target):
        raise ValueError(f"cannot save the model to {path}: {obstacle}")
    return target


@contextmanager
def replacing_folder(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yields an empty folder, and moves it to `path` if the block ends well."""
    target, token = check_model_output(path), secrets.token_hex(4)
    # Beside the target, because a rename is atomic only within one file system.
    new, old = target.with_name(f".partial-{token}"), target.with_name(f".replaced-{token}")
    try:
        new.mkdir()
        if target.exists():
            shutil.copymode(target, new)
        yield new
        for written in new.iterdir():
            with written.open("rb+") as file:
                os.fsync(file.fileno())  # a full disk may show only now
        if check_model_output(path).exists():  # again, as writing takes a while
            target.rename(old)
        new.rename(target)
    finally:
        if old.exists() and not target.exists():
            old.rename(target)
        for folder in (new, old):
            shutil.rmtree(folder, ignore_errors=True)


def _obstacle(target: Path) -> str | None:
    if not target.parent.is_dir():
        return f"there is no folder {target.parent}"
    if not all(os.access(place, os.W_OK) for place in (target.parent, target) if place.exists()):
        return "permission denied"
    if not target.exists():
        return None
    if not target.is_dir():
        return "it is a file, and a model is a folder; choose another name"
    if target.samefile("."):
        return "it is the current folder, which would be replaced; name a new folder"
    try:
        ours = {manifest.NAME, *manifest.read_manifest(target)["files"]} if manifest.is_model(target) else set()
    except (ValueError, KeyError, TypeError):
        return "it holds a model that this release cannot read; remove it, or choose another name"
    for path in sorted(target.iterdir()):
        if path.is_dir() or path.name not in (*ours, *_CLUTTER):
            return f"it holds {path.name}, which is no part of a model; choose a new or empty folder"
    return None
