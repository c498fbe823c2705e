"""From what the user typed to the files to read."""

import glob
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from gpusos.base.errors import InputError, counted, first_few
from gpusos.io.formats import READERS
from gpusos.io.formats.plain_text import TEXT_SUFFIXES, is_document, visible_files
from gpusos.io.source import Source

STANDARD_INPUT = Path("-")
_COMPRESSED = {b"\x1f\x8b": ".gz", b"BZh": ".bz2", b"\xfd7zXZ": ".xz", b"\x28\xb5\x2f\xfd": ".zst"}


def matching(given: str | os.PathLike[str]) -> list[Path]:
    """The matches of a pattern, or else the path itself."""
    path = Path(given).expanduser()
    if path == STANDARD_INPUT:
        return [path]
    matches = []
    if not os.path.lexists(path):
        matches = sorted(map(Path, glob.glob(str(path), recursive=True)))  # noqa: PTH207 (it may be absolute)
    if not matches:
        path.stat()
        return [path]
    if "**" in path.parts:  # this matches the folders as well as all that is in them
        matches = [match for match in matches if not match.is_dir()] or matches[:1]
    return matches


def expand(path: Path, notes: list[str]) -> list[Path]:
    """The tables and exports in a folder without plain texts other than a README, or else the path itself."""
    return [path] if path == STANDARD_INPUT else _files_of_records(path, notes) or [path]


def _files_of_records(folder: Path, notes: list[str]) -> list[Path]:
    if not folder.is_dir():
        return []
    readable, others = [], []
    for path in visible_files(folder):
        source = Source(path)
        try:
            holds_records = path.is_file() and (source.suffix in READERS.keys() - TEXT_SUFFIXES or source.export_kind())
        except ValueError as error:
            raise InputError(f"{path}: ", error) from error
        if holds_records:
            readable.append(path)
        elif is_document(path) and not path.name.casefold().startswith("readme"):
            return []
        else:
            others.append(path.name)
    if readable and others:
        notes.append(f"{folder}: left out {counted(len(others), 'file')} of other kinds: {first_few(sorted(others))}")
    return sorted(readable)


@contextmanager
def naming(name: str) -> Iterator[None]:
    """A write that fails, as on a full disk, does not say to which file."""
    try:
        yield
    except OSError as error:
        if error.errno and not error.filename:
            error.filename = name
        raise


@contextmanager
def opened(path: Path, sought: frozenset[str], encoding: str | None) -> Iterator[Source]:
    """Standard input and pipes can be read only once, so they are copied to a temporary file."""
    if path != STANDARD_INPUT and (path.is_file() or path.is_dir()):
        yield Source(path, sought, encoding)
        return
    with ExitStack() as stack:
        stream = sys.stdin.buffer if path == STANDARD_INPUT else stack.enter_context(path.open("rb"))
        start = stream.read(8)
        suffix = next((suffix for magic, suffix in _COMPRESSED.items() if start.startswith(magic)), "")
        copy = Path(stack.enter_context(TemporaryDirectory(prefix="gpusos-")), f"input{suffix}")
        name = "stdin" if path == STANDARD_INPUT else str(path)
        with naming(f"the temporary copy of {name}"), copy.open("wb") as file:
            file.write(start)
            shutil.copyfileobj(stream, file)
        yield Source(copy, sought, encoding, stream_name=name)
