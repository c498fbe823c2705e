"""Tables to files, which appear whole or not at all."""

import os
import secrets
import shutil
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO

import pyarrow as pa

from gpusos.base.errors import InputError
from gpusos.io.formats.plain_text import is_document
from gpusos.io.paths import STANDARD_INPUT, expand, matching, naming
from gpusos.io.reference_managers import write_bibtex, write_ris
from gpusos.io.writers import write_csv, write_excel, write_json_lines, write_parquet

_WRITERS: dict[str, Callable[[Iterable[pa.Table], IO[bytes]], None]] = {
    ".csv": write_csv,
    ".tsv": partial(write_csv, delimiter="\t"),
    ".jsonl": write_json_lines,
    ".parquet": write_parquet,
    ".xlsx": write_excel,
}
TABLE_SUFFIXES = tuple(_WRITERS)
_WRITERS |= {".ris": write_ris, ".bib": write_bibtex}
RECORD_SUFFIXES = (".ris", ".bib")  # for a table with `id` and the common columns
RUN_SUFFIXES = (".trec", ".run")


def check_output(path: str | os.PathLike[str], inputs: Iterable[str | os.PathLike[str]]) -> None:
    """Raise ValueError now for an output that would destroy an input, or fail once the work is done."""
    target = _target(path)
    if not target.parent.is_dir():
        raise InputError(f"cannot write {path}: there is no folder {target.parent}")
    if target.exists():
        if not target.is_file():
            raise InputError(f"cannot write {path}: it is a folder or a device, not a file")
        if any(_is_read(target, pattern) for pattern in inputs if pattern):
            raise InputError(f"cannot write {path}: it is one of the inputs; choose another name")
    if not all(os.access(place, os.W_OK) for place in (target.parent, target) if place.exists()):
        raise InputError(f"cannot write {path}: permission denied")


def _is_read(target: Path, pattern: str | os.PathLike[str]) -> bool:
    with suppress(OSError):  # reading reports a missing file, and standard input need not be a file at all
        if Path(pattern) == STANDARD_INPUT:
            return os.path.samestat(os.fstat(sys.stdin.fileno()), target.stat())
        files = (_target(file) for path in matching(pattern) for file in expand(path, notes=[]))
        return any(
            target.samefile(file) or (file in target.parents and is_document(target)) for file in files if file.exists()
        )
    return False


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path with the same extension, and move it to `path` if the block ends well."""
    target = _target(path)
    # In the same folder, because a rename is atomic only within one file system.
    temporary = target.with_name(f".partial-{secrets.token_hex(4)}{Path(path).suffix}")
    try:
        temporary.touch(exist_ok=False)
        if target.exists():
            shutil.copymode(target, temporary)
        with naming(str(path)):
            yield temporary
            with temporary.open("rb+") as file:
                os.fsync(file.fileno())  # a full disk may show only now
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)


def write_table(table: pa.Table, path: str | os.PathLike[str]) -> None:
    write_tables([table], path)


def write_tables(tables: Iterable[pa.Table], path: str | os.PathLike[str]) -> None:
    """Write tables of one schema as one, each as it arrives, in the format that the extension names.

    The first gives the columns, so a result without rows is one empty table.
    """
    write = _WRITERS.get(Path(path).suffix.lower())
    if write is None:
        raise InputError(f"cannot write {path}: its extension must be one of {', '.join(_WRITERS)}")
    with replacing(path) as temporary, temporary.open("wb") as stream:
        write(tables, stream)


def _target(path: str | os.PathLike[str]) -> Path:
    """Follow links, so that a link to an input is seen and a link to an output stays a link."""
    return Path(path).expanduser().resolve()


def check_run_ids(ids: list[str], kind: str) -> None:
    """A run parts its fields by spaces, and knows queries and documents by their ids alone."""
    for name, count in Counter(ids).items():
        if count > 1 or name.split() != [name]:
            problem = f"occurs {count:,} times" if count > 1 else "is not one word"
            raise InputError(f"a TREC run needs distinct ids without spaces; the {kind} id {name!r} {problem}")


def write_run(hits: pa.Table, path: str | os.PathLike[str], tag: str) -> None:
    """`hits` has query_id, id, rank and score. Scores keep all their digits, since evaluators sort by them."""
    rows = zip(*(hits[name].to_pylist() for name in ("query_id", "id", "rank", "score")), strict=True)
    with replacing(path) as temporary, temporary.open("w", encoding="utf-8", newline="\n") as stream:
        stream.writelines(f"{query} Q0 {document} {rank} {score:.9g} {tag}\n" for query, document, rank, score in rows)
