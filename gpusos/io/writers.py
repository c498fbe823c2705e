"""One writer per format: tables of one schema to a stream of bytes, a batch at a time."""

import io
import json
import re
import traceback
from collections.abc import Iterable, Iterator
from itertools import chain
from tempfile import TemporaryDirectory
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc

from gpusos.base.errors import InputError
from gpusos.io.strings import EMPTY, string_array, string_scalar

WIDTH = b"gpusos.width"  # in a column's metadata: the characters at which a workbook wraps its cells
_BATCH_ROWS, _BATCH_BYTES = 2**16, 2**25
_FORMULA = r"^'*\s*[=+\-@]"  # reading takes one apostrophe off, so text that has one already gets another
_NUMBER = r"^'([+\-](?:\d+[.,]?\d*|\.\d+)(?:[eE][+\-]?\d+)?%?)$"
_ACTIVE_FORMULA = r"(?s)^(?:'+\s*[=+\-@]|\s*(?:=|[+\-@].*[(|!]))"  # without "=", it takes a call or a link
_CONTROL = r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]"  # what can steer a terminal
_SHEET_ROWS, _CELL_CHARACTERS = 2**20, 2**15 - 1  # Excel's limits


def write_csv(
    tables: pa.Table | Iterable[pa.Table], stream: IO[bytes], delimiter: str = ",", *, inert: bool = False
) -> None:
    """Write UTF-8, with quotes only around cells that need them.

    Text that a spreadsheet would run as a formula gets a leading apostrophe, which reading takes off again. Numbers
    get none. `id` and `*_id` columns should still match the input, so there `-3` and `@me` stay as they are too.

    `inert` spells control codes out, for a stream that may end on a terminal.
    """
    schema, batches = _in_batches([tables] if isinstance(tables, pa.Table) else tables)
    between = string_scalar(delimiter)
    header = _text_cells(string_array(schema.names), "", delimiter, inert)
    stream.write(f"{delimiter.join(header.to_pylist())}\n".encode())
    for batch in batches:
        named = zip(batch.schema.names, batch.columns, strict=True)
        cells = [_cells(column, name, delimiter, inert) for name, column in named]
        lines = pc.binary_join_element_wise(*cells, between, null_handling="replace")
        if len(lines):
            ended = pc.binary_join_element_wise(lines, EMPTY, string_scalar("\n"))
            stream.write(ended.buffers()[2][: pc.sum(pc.binary_length(ended)).as_py()])


def _cells(column: pa.Array, name: str, delimiter: str, inert: bool) -> pa.Array:
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        return column.cast(pa.large_string())
    # An id or a title comes once for each of its neighbours: prepare it once.
    texts = column.cast(pa.large_string())
    encoded = texts.dictionary_encode()
    # But `take` reserves the distinct values' mean size for every row, which one huge value makes gigabytes.
    if encoded.dictionary.nbytes * len(texts) > _BATCH_BYTES * len(encoded.dictionary):
        return _text_cells(texts, name, delimiter, inert)
    return _text_cells(encoded.dictionary, name, delimiter, inert).take(encoded.indices)


def _text_cells(texts: pa.Array, name: str, delimiter: str, inert: bool) -> pa.Array:
    formula = _ACTIVE_FORMULA if name == "id" or name.endswith("_id") else _FORMULA
    values = pc.replace_substring_regex(texts, formula, r"'\0", max_replacements=1)
    if pc.starts_with(values, "'").true_count:
        values = pc.replace_substring_regex(values, _NUMBER, r"\1")
    if inert and pc.match_substring_regex(values, _CONTROL).true_count:
        values = string_array(_spelt_out(value or "", r"\x{:02x}") for value in values.to_pylist())
    return _quoted(values, delimiter)


def _spelt_out(text: str, escape: str) -> str:
    return re.sub(_CONTROL, lambda code: escape.format(ord(code[0])), text)


def _quoted(values: pa.Array, delimiter: str) -> pa.Array:
    quote = string_scalar('"')
    enclosed = pc.binary_join_element_wise(quote, pc.replace_substring(values, '"', '""'), quote, EMPTY)
    # Spreadsheets in many countries split at a semicolon, whatever the file's own delimiter.
    return pc.if_else(pc.match_substring_regex(values, rf'["\r\n\t;{delimiter}]'), enclosed, values)


def write_json_lines(tables: Iterable[pa.Table], stream: IO[bytes]) -> None:
    encode = json.JSONEncoder(ensure_ascii=False).encode
    _, batches = _in_batches(tables)
    for batch in batches:
        lines = "".join(f"{encode(row)}\n" for row in _rows(batch))
        stream.write(_spelt_out(lines, r"\u{:04x}").encode())  # the same values; the encoder spells only some codes


def write_excel(tables: Iterable[pa.Table], stream: IO[bytes]) -> None:
    """Cells have types here, so accents, the id 007 and the title =1+1 all stay as they are."""
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    schema, batches = _in_batches(tables)
    kept, count = [], 0
    for batch in batches:  # before any is written, which is slow
        kept.append(batch)
        if (count := count + len(batch)) >= _SHEET_ROWS:
            raise InputError(f"Excel holds {_SHEET_ROWS - 1:,} rows, and the result has more; write .csv or .parquet")
    with TemporaryDirectory(prefix="gpusos-") as folder:
        packed = io.BytesIO()
        book = Workbook(packed, {"constant_memory": True, "nan_inf_to_errors": True, "tmpdir": folder})
        sheet, wrapped = book.add_worksheet(), book.add_format({"text_wrap": True, "valign": "top"})
        for place, column in enumerate(schema):
            if width := (column.metadata or {}).get(WIDTH):
                sheet.set_column(place, place, int(width), wrapped)
        _fill(sheet, chain([schema.names], (row.values() for batch in kept for row in _rows(batch))))
        try:
            book.close()
        except FileCreateError as error:
            cause: OSError = error.args[0]
            traceback.clear_frames(cause.__traceback__)  # they hold an open archive, which would complain at exit
            raise cause from None
    stream.write(packed.getbuffer())


def _fill(sheet: Any, rows: Iterable[Iterable[Any]]) -> None:
    sheet.freeze_panes(1, 0)
    for number, row in enumerate(rows):
        for column, value in enumerate(row):
            if isinstance(value, str) and len(value) > _CELL_CHARACTERS:
                limit = f"Excel holds {_CELL_CHARACTERS:,} characters in a cell"
                raise InputError(f"{limit}, and row {number + 1:,} has more; write .csv or .parquet")
            (sheet.write_string if isinstance(value, str) else sheet.write)(number, column, value)


def _rows(batch: pa.RecordBatch) -> list[dict[str, Any]]:
    # By way of text, a float32 0.1 stays 0.1 and does not become 0.10000000149011612.
    columns = [c.cast(pa.string()).cast(pa.float64()) if c.type == pa.float32() else c for c in batch.columns]
    return pa.record_batch(columns, names=batch.schema.names).to_pylist()


def write_parquet(tables: Iterable[pa.Table], stream: IO[bytes]) -> None:
    from pyarrow import parquet  # slow to import, and most runs do without

    schema, batches = _in_batches(tables)
    with parquet.ParquetWriter(stream, schema) as writer:
        for batch in batches:
            writer.write_batch(batch)


def _in_batches(tables: Iterable[pa.Table]) -> tuple[pa.Schema, Iterator[pa.RecordBatch]]:
    remaining = iter(tables)
    first = next(remaining, None)
    if first is None:
        raise InputError("there is no table to write; give an empty one to write only its columns")
    schema = first.schema

    def split(table: pa.Table) -> list[pa.RecordBatch]:
        if table.schema != schema:
            raise InputError(f"tables written together must have the same columns, not {schema} and {table.schema}")
        return table.to_batches(min(_BATCH_ROWS, 1 + len(table) * _BATCH_BYTES // max(1, table.nbytes)))

    return schema, chain.from_iterable(map(split, chain([first], remaining)))
