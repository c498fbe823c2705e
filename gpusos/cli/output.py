"""Results as tables that speak of ids, and where they go."""

import sys
from argparse import Namespace
from collections.abc import Collection as Choices
from pathlib import Path

import pyarrow as pa

from gpusos.cli.messages import note
from gpusos.collection import Collection
from gpusos.io.writing import check_output, write_csv, write_table

_ROWS_ON_A_TERMINAL = 100


def check_destination(args: Namespace, suffixes: Choices[str]) -> None:
    """Refuse a bad -o before the work, not after it."""
    if args.output is None:
        return
    check_output(args.output, [*args.inputs, *(args.queries or [])])
    if args.output.suffix.lower() not in suffixes:
        raise ValueError(f"cannot write {args.output}: the name must end in {' or '.join(suffixes)}")


def with_ids(table: pa.Table, **sources: Collection) -> pa.Table:
    """Turn the named columns of positions into ids, and append titles: `neighbor_id` brings `neighbor_title`."""
    for name, collection in sources.items():
        positions = table[name]
        ids = pa.array(collection.ids, pa.large_string()).take(positions)
        table = table.set_column(table.schema.get_field_index(name), name, ids)
        if collection.titles is not None:
            table = table.append_column(name.removesuffix("id") + "title", collection.titles.take(positions))
    return table


def deliver(table: pa.Table, output: Path | None) -> None:
    if output is not None:
        write_table(table, output)
    elif not sys.stdout.isatty():
        write_csv(table, sys.stdout.buffer)
        sys.stdout.flush()  # a failure must come before the summary
    else:
        from gpusos.cli.terminal import draw_table  # a script need not wait for rich to load

        draw_table(table.slice(0, _ROWS_ON_A_TERMINAL))
        if len(table) > _ROWS_ON_A_TERMINAL:
            note(f"the first {_ROWS_ON_A_TERMINAL} of {len(table):,} rows; -o FILE or a pipe takes them all")
