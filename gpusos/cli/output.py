"""Results as tables that speak of ids, and where they go."""

import io
import sys
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator
from collections.abc import Collection as Choices
from contextlib import AbstractContextManager, nullcontext
from itertools import chain
from pathlib import Path
from typing import IO

import pyarrow as pa

from gpusos.base.buffers import pack
from gpusos.base.errors import InputError
from gpusos.cli.messages import note
from gpusos.cli.options import files_read
from gpusos.collection import Collection
from gpusos.io.paths import naming
from gpusos.io.writers import write_csv
from gpusos.io.writing import check_output, write_tables
from gpusos.results import with_columns

_ROWS_ON_A_TERMINAL = 100


def check_destination(args: Namespace, suffixes: Choices[str]) -> None:
    """Refuse a bad -o before the work, not after it."""
    if args.output is None:
        return
    check_output(args.output, files_read(args))
    if args.output.suffix.lower() not in suffixes:
        raise InputError(f"cannot write {args.output}: the name must end in {' or '.join(suffixes)}")


def with_ids(tables: Iterable[pa.Table], columns: list[str] | None = None, **sources: Collection) -> Iterator[pa.Table]:
    """Turn the named columns of positions into ids, and append titles and `columns`, as in `neighbor_title`."""
    ids = {name: pack(collection.ids) for name, collection in sources.items()}
    for table in tables:
        sides = {name.removesuffix("id"): (collection, table[name]) for name, collection in sources.items()}
        for name, collection in sources.items():
            positions = table[name]
            table = table.set_column(table.schema.get_field_index(name), name, ids[name].take(positions))
            if collection.titles is not None:
                table = table.append_column(name.removesuffix("id") + "title", collection.titles.take(positions))
        yield with_columns(table, columns or [], sides)


def deliver(tables: Iterable[pa.Table], output: Path | None, clear_screen: Callable[[], None]) -> None:
    """`clear_screen` is called before rows can appear where the progress bar is."""
    if output is not None:
        write_tables(tables, output)
    elif sys.stdout.isatty():
        from gpusos.cli.terminal import draw_passages, draw_table  # a script need not wait for rich to load

        head, total = _head(tables)
        clear_screen()
        (draw_passages if "text" in head.column_names else draw_table)(head)
        if total > len(head):
            note(f"the first {len(head)} of {total:,} rows; -o FILE or a pipe takes them all")
    else:
        remaining = iter(tables)
        first = next(remaining)
        if not sys.stdout.seekable():  # a pipe, whose reader may print
            clear_screen()
        with naming("standard output"), _standard_output() as stream:
            write_csv(chain([first], remaining), stream, inert=not sys.stdout.seekable())
            stream.flush()  # a failure must come before the summary


def _standard_output() -> AbstractContextManager[IO[bytes]]:
    """Unbuffered, as under PYTHONUNBUFFERED, the stream may take part of what it is given and raise nothing."""
    if isinstance(sys.stdout.buffer, io.FileIO):
        return open(sys.stdout.fileno(), "wb", closefd=False)
    return nullcontext(sys.stdout.buffer)


def _head(tables: Iterable[pa.Table]) -> tuple[pa.Table, int]:
    """The rows that a terminal shows, and the number of all rows."""
    kept, total = [], 0
    for table in tables:
        if total < _ROWS_ON_A_TERMINAL:
            kept.append(table.slice(0, _ROWS_ON_A_TERMINAL - total))
        total += len(table)
    return pa.concat_tables(kept), total
