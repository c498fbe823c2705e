"""A model's folder appears whole or not at all, and never in place of other files.

A save works in a hidden folder beside the model, since a rename is atomic only within one file system:

    .partial-1a2b3c4d/
        lock        held while the save runs; the system lets go of it however the process ends
        new/        the model as it is written
        old/NAME/   the earlier model, on a file system that cannot exchange two folders in one step
"""

import ctypes
import os
import secrets
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, TypeVar

from gpusos.base.errors import InputError
from gpusos.saving import manifest

Seen = TypeVar("Seen")

_CLUTTER = (".DS_Store", "Thumbs.db")  # left by file managers in any folder that they show
_WORK_FOLDERS = ".partial-" + "[0-9a-f]" * 8
_SECONDS_FOR_A_RENAME = 5
_AT_FDCWD, _RENAME_EXCHANGE = -100, 2  # Linux's constants


def check_model_output(path: str | os.PathLike[str]) -> Path:
    """Raises ValueError unless the path is free, an empty folder, or a model and nothing else. Follows links."""
    target = Path(path).expanduser().resolve()
    if obstacle := between_saves(target, _obstacle):
        raise InputError(f"cannot save the model to {path}: {obstacle}")
    return target


@contextmanager
def replacing_folder(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yields an empty folder, and moves it to `path` if the block ends well."""
    target = check_model_output(path)
    with _work_folder(target.parent) as work:
        _clear_abandoned(beside=work)
        new = work / "new"
        new.mkdir()
        if target.exists():
            shutil.copymode(target, new)
        yield new
        for written in new.iterdir():
            with written.open("rb+") as file:
                os.fsync(file.fileno())  # a full disk may show only now
        if not check_model_output(path).exists():  # again, as writing takes a while
            new.rename(target)
        elif not _exchanged(new, target):
            (work / "old").mkdir()
            target.rename(work / "old" / target.name)
            new.rename(target)


@contextmanager
def sole_update(path: str | os.PathLike[str]) -> Iterator[None]:
    """Two updates of one model take turns, or the later would save over what the earlier added."""
    folder = Path(path).expanduser()
    while True:
        with ExitStack() as held:
            with suppress(OSError):  # there is no model, as opening it will say; or there are no locks
                lock = held.enter_context((folder / manifest.NAME).open("rb"))
                _lock(lock, wait=True)
                if not os.path.samestat(os.fstat(lock.fileno()), (folder / manifest.NAME).stat()):
                    continue  # that model has been replaced meanwhile
            yield
            return


def between_saves(folder: Path, look: Callable[[Path], Seen]) -> Seen:
    """`look(folder)`, repeated until no save has replaced the folder meanwhile. So it should be quick."""
    while True:
        before = _stamp(folder)
        try:
            seen = look(folder)
        except (OSError, ValueError):
            if _stamp(folder) == before:
                raise
        else:
            if _stamp(folder) == before:
                return seen


def _stamp(folder: Path) -> tuple[int, int] | None:
    """What tells one save from the next. Waits for a save that is between its two renames."""
    deadline = time.monotonic() + _SECONDS_FOR_A_RENAME
    while True:
        with suppress(OSError):
            status = (folder / manifest.NAME).stat()
            return status.st_ino, status.st_mtime_ns
        target = folder.resolve()
        is_set_aside = any(os.path.lexists(work / "old" / target.name) for work in target.parent.glob(_WORK_FOLDERS))
        if not is_set_aside or time.monotonic() > deadline:
            return None
        time.sleep(0.001)


def _exchanged(one: Path, other: Path) -> bool:
    """Swaps two folders in one step, if the system can, so that no program ever finds the name missing."""
    rename = getattr(ctypes.CDLL(None), "renameat2", None) if sys.platform == "linux" else None
    return rename is not None and rename(_AT_FDCWD, bytes(one), _AT_FDCWD, bytes(other), _RENAME_EXCHANGE) == 0


@contextmanager
def _work_folder(parent: Path) -> Iterator[Path]:
    while True:  # until it is locked, another save may take the new folder for an abandoned one
        work = parent / f".partial-{secrets.token_hex(4)}"
        work.mkdir()
        try:
            lock = (work / "lock").open("ab")
        except FileNotFoundError:
            continue
        try:
            with lock:
                with suppress(OSError):  # where there are no locks, no other save gets this one either
                    _lock(lock, wait=True)
                if (work / "lock").exists():
                    yield work
                    return
        finally:
            _clear(work)


def _clear_abandoned(beside: Path) -> None:
    """Removes what this user's killed saves have left, which may hold texts."""
    for work in beside.parent.glob(_WORK_FOLDERS):
        with suppress(OSError):  # it is in use, or gone
            if work != beside and not work.is_symlink() and work.stat().st_uid == beside.stat().st_uid:
                with (work / "lock").open("ab") as lock:
                    _lock(lock, wait=False)
                    _clear(work)


def _clear(work: Path) -> None:
    """Removes a work folder, but first puts an earlier model back if the new one never took its place."""
    if (work / "new").exists():
        for earlier in work.glob("old/*"):
            if not (work.parent / earlier.name).exists():
                earlier.rename(work.parent / earlier.name)
    shutil.rmtree(work, ignore_errors=True)


def _lock(file: IO[bytes], wait: bool) -> None:
    if sys.platform == "win32":
        raise OSError("Windows has no flock")
    import fcntl

    fcntl.flock(file, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)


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
