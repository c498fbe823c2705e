"""Keeps finished chunks in a folder, so that the same run can go on after an interruption.

The folder's label says whose chunks these are. A chunk's file is a SHA-256 and then an .npz; nothing is unpickled.
"""

import hashlib
import json
import logging
from collections.abc import Iterator
from dataclasses import asdict, fields, is_dataclass
from io import BytesIO
from itertools import compress
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from gpusos import __version__
from gpusos.base.errors import InputError, InputTypeError, Parameter
from gpusos.engine.chunks import Arrays, Runner, Task
from gpusos.engine.state import ORDERS, State
from gpusos.io.writing import replacing

LABEL = "gpusos-checkpoint.json"
DIFFERENCES = {"version": "by another version of gpusos", "input": "from other input", "method": "with other settings"}

_log = logging.getLogger(__name__)


def checked_folder(path: str | PathLike[str]) -> Path:
    """Refuses anything but a checkpoint, an empty folder or a new one."""
    if not isinstance(path, (str, PathLike)):
        raise InputTypeError(Parameter("checkpoint"), f" must be the path of a folder; got {path!r}")
    if path == "":
        raise InputError(Parameter("checkpoint"), " must be the path of a folder; got an empty string")
    folder = Path(path).expanduser().resolve()
    if folder.exists() and not (folder / LABEL).is_file():
        if not folder.is_dir():
            raise InputError(f"the checkpoint {folder} is a file; name a new or empty folder")
        if not all(entry.match(".partial-*.json") for entry in folder.iterdir()):  # a label that was cut off
            raise InputError(f"{folder} holds other files and is not a checkpoint; name a new or empty folder")
    return folder


def kept_bytes(path: str | PathLike[str]) -> int:
    """The size of a checkpoint's finished chunks."""
    return sum(chunk.stat().st_size for chunk in Path(path).expanduser().glob("order*/[0-9]*.chunk"))


class Checkpoint:
    """Has `inner`, or else this process, work the chunks that the folder lacks.

    The input of an update is marked as the run's own, beside that of the label.
    """

    def __init__(self, folder: Path, inner: Runner | None, is_update: bool = False) -> None:
        self.folder, self.inner, self.is_update = folder, inner, is_update
        self._visited: set[Path] = set()

    def begin(self, state: State) -> None:
        label = {
            "version": __version__,
            "input": _digest(state.vectors, state.documents),
            "method": asdict(state.settings),
        }
        if (self.folder / LABEL).exists():
            mark = self.folder / f"update-{label['input']}"
            if self.is_update or mark.exists():
                del label["input"]
            self._require(label)
            if self.is_update:
                mark.touch()
        else:
            checked_folder(self.folder).mkdir(parents=True, exist_ok=True)
            with replacing(self.folder / LABEL) as temporary:
                temporary.write_text(json.dumps(label, indent=2), encoding="utf-8")
        if self.inner:
            self.inner.begin(state)

    def workers(self) -> int:
        """Always the same, so that a run can go on with others."""
        return 4

    def run(self, task: Task, chunks: list[slice]) -> Iterator[Arrays]:
        # Another device may round a cut's threshold differently. Chunks of such profiles must not be mixed with these.
        request = task.request
        stage = self.folder / f"order{task.order}-{request.kind}-{request.value}-{_digest(task.state, request)[:16]}"
        stage.mkdir(exist_ok=True)
        paths = [stage / f"{rows.start}-{rows.stop}.chunk" for rows in chunks]
        kept = [path.exists() for path in paths]
        if any(kept) and stage not in self._visited:
            done = sum(rows.stop - rows.start for rows in compress(chunks, kept))
            unit = "blocks" if request.blocks else "rows"
            _log.info(
                f"resuming: the checkpoint holds {done:,} of {chunks[-1].stop:,} {unit} of {ORDERS[task.order - 1]}"
            )
        self._visited.add(stage)
        missing = self._work(task, [rows for rows, is_kept in zip(chunks, kept, strict=True) if not is_kept])
        for rows, path, is_kept in zip(chunks, paths, kept, strict=True):
            arrays = _read(path) if is_kept else None
            if arrays is None or not request.could_give(arrays, rows, chunks[-1].stop):
                arrays = next(self._work(task, [rows]) if is_kept else missing)
                _write(path, arrays)
            yield arrays

    def _work(self, task: Task, chunks: list[slice]) -> Iterator[Arrays]:
        return self.inner.run(task, chunks) if self.inner else map(task.local, chunks)

    def _require(self, label: dict[str, Any]) -> None:
        advice = "name another folder, or delete this one to start again"
        try:
            found = json.loads((self.folder / LABEL).read_bytes())
            different = [how for key, how in DIFFERENCES.items() if key in label and found[key] != label[key]]
        except (ValueError, TypeError, KeyError, RecursionError) as error:
            raise InputError(f"the checkpoint {self.folder} has a damaged {LABEL}; {advice}") from error
        if different:
            raise InputError(f"the checkpoint {self.folder} was made {different[0]}; {advice}")


def _write(path: Path, arrays: Arrays) -> None:
    content = BytesIO()
    np.savez(content, *arrays)
    with replacing(path) as temporary, temporary.open("wb") as file:
        file.writelines([_seal(path, content.getbuffer()), content.getbuffer()])


def _read(path: Path) -> Arrays | None:
    """None if the file is damaged."""
    with path.open("rb") as file:
        seal, content = file.read(hashlib.sha256().digest_size), file.read()
    if seal != _seal(path, content):
        return None
    try:
        with np.load(BytesIO(content), allow_pickle=False) as arrays:
            return tuple(map(np.asarray, arrays.values()))
    except Exception:  # NumPy and zipfile refuse with errors of many types
        return None


def _seal(path: Path, content: bytes | memoryview) -> bytes:
    """Covers the name too: sound content under another chunk's name is wrong."""
    seal = hashlib.sha256(f"{path.parent.name}/{path.name}".encode())
    seal.update(content)
    return seal.digest()


def _digest(*values: Any) -> str:
    """Of arrays and plain values, in tuples and dataclasses."""
    digest = hashlib.sha256()
    for value in values:
        if isinstance(value, np.ndarray):
            digest.update(f"{value.dtype}{value.shape}".encode())
            digest.update(np.ascontiguousarray(value).data)
        elif is_dataclass(value):
            digest.update(_digest(*(getattr(value, field.name) for field in fields(value))).encode())
        else:
            digest.update((_digest(*value) if isinstance(value, tuple) else f"{value};").encode())
    return digest.hexdigest()
