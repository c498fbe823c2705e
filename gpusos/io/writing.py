"""Tables to files, which appear whole or not at all."""

import json
import os
import secrets
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc

from gpusos.io.formats.plain_text import is_document
from gpusos.io.paths import expand, matching
from gpusos.io.strings import EMPTY, string_array, string_scalar

_BATCH_ROWS = 2**16
_FORMULA = r"^\s*[=+\-@]"
_ACTIVE_FORMULA = r"(?s)^\s*(?:=|[+\-@].*[(|!])"  # without "=", it takes a call or a link to do anything


def check_output(path: str | os.PathLike[str], inputs: Iterable[str | os.PathLike[str]]) -> None:
    """Raise ValueError now for an output that would destroy an input, or fail once the work is done."""
    target = _target(path)
    if not target.parent.is_dir():
        raise ValueError(f"cannot write {path}: there is no folder {target.parent}")
    if target.exists():
        if not target.is_file():
            raise ValueError(f"cannot write {path}: it is a folder or a device, not a file")
        for given in _existing(inputs):
            if target.samefile(given) or (given in target.parents and is_document(target)):
                raise ValueError(f"cannot write {path}: it is one of the inputs; choose another name")
    if not all(os.access(place, os.W_OK) for place in (target.parent, target) if place.exists()):
        raise ValueError(f"cannot write {path}: permission denied")


def _existing(inputs: Iterable[str | os.PathLike[str]]) -> Iterator[Path]:
    for pattern in inputs:
        with suppress(FileNotFoundError):  # reading reports it
            files = (file for path in matching(pattern) for file in expand(path, notes=[]))
            yield from filter(Path.exists, map(_target, files))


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
        raise ValueError(f"cannot write {path}: its extension must be one of {', '.join(TABLE_SUFFIXES)}")
    with replacing(path) as temporary, temporary.open("wb") as stream:
        write(tables, stream)


def write_csv(tables: pa.Table | Iterable[pa.Table], stream: IO[bytes], delimiter: str = ",") -> None:
    """Write UTF-8, with quotes only around cells that need them.

    Text that a spreadsheet would run as a formula gets a leading apostrophe. `id` and `*_id` columns should still match
    the input, so there `-3` and `@me`, which can do nothing, stay as they are.
    """
    schema, batches = _in_batches([tables] if isinstance(tables, pa.Table) else tables)
    between = string_scalar(delimiter)
    header = _quoted(string_array(schema.names), delimiter)
    stream.write(f"{delimiter.join(header.to_pylist())}\n".encode())
    for batch in batches:
        cells = [
            _cells(column, name, delimiter) for name, column in zip(batch.schema.names, batch.columns, strict=True)
        ]
        lines = pc.binary_join_element_wise(*cells, between, null_handling="replace")
        if len(lines):
            ended = pc.binary_join_element_wise(lines, EMPTY, string_scalar("\n"))
            stream.write(ended.buffers()[2][: pc.sum(pc.binary_length(ended)).as_py()])


def _cells(column: pa.Array, name: str, delimiter: str) -> pa.Array:
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        return column.cast(pa.large_string())
    # An id or a title comes once for each of its neighbours: prepare it once.
    encoded = column.cast(pa.large_string()).dictionary_encode()
    formula = _ACTIVE_FORMULA if name == "id" or name.endswith("_id") else _FORMULA
    values = pc.replace_substring_regex(encoded.dictionary, formula, r"'\0", max_replacements=1)
    return _quoted(values, delimiter).take(encoded.indices)


def _quoted(values: pa.Array, delimiter: str) -> pa.Array:
    quote = string_scalar('"')
    enclosed = pc.binary_join_element_wise(quote, pc.replace_substring(values, '"', '""'), quote, EMPTY)
    # Spreadsheets in many countries split at a semicolon, whatever the file's own delimiter.
    return pc.if_else(pc.match_substring_regex(values, rf'["\r\n\t;{delimiter}]'), enclosed, values)


def _write_json_lines(tables: Iterable[pa.Table], stream: IO[bytes]) -> None:
    encode = json.JSONEncoder(ensure_ascii=False).encode
    _, batches = _in_batches(tables)
    for batch in batches:
        # By way of text, a float32 0.1 stays 0.1 and does not become 0.10000000149011612.
        columns = [c.cast(pa.string()).cast(pa.float64()) if c.type == pa.float32() else c for c in batch.columns]
        rows = pa.record_batch(columns, names=batch.schema.names).to_pylist()
        stream.write("".join(f"{encode(row)}\n" for row in rows).encode())


def _write_parquet(tables: Iterable[pa.Table], stream: IO[bytes]) -> None:
    from pyarrow import parquet  # slow to import, and most runs do without

    schema, batches = _in_batches(tables)
    with parquet.ParquetWriter(stream, schema) as writer:
        for batch in batches:
            writer.write_batch(batch)


def _in_batches(tables: Iterable[pa.Table]) -> tuple[pa.Schema, Iterator[pa.RecordBatch]]:
    remaining = iter(tables)
    first = next(remaining, None)
    if first is None:
        raise ValueError("there is no table to write; give an empty one to write only its columns")
    schema = first.schema

    def split(table: pa.Table) -> list[pa.RecordBatch]:
        if table.schema != schema:
            raise ValueError(f"tables written together must have the same columns, not {schema} and {table.schema}")
        return table.to_batches(_BATCH_ROWS)

    return schema, chain.from_iterable(map(split, chain([first], remaining)))


def _target(path: str | os.PathLike[str]) -> Path:
    """Follow links, so that a link to an input is seen and a link to an output stays a link."""
    return Path(path).expanduser().resolve()


_WRITERS: dict[str, Callable[[Iterable[pa.Table], IO[bytes]], None]] = {
    ".csv": write_csv,
    ".tsv": partial(write_csv, delimiter="\t"),
    ".jsonl": _write_json_lines,
    ".parquet": _write_parquet,
}
TABLE_SUFFIXES = tuple(_WRITERS)
