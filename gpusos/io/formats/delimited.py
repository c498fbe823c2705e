"""CSV and TSV. Every cell is a string, so that ids such as 007, 1e5 and NA stay as they are."""

import codecs
import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import reduce
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from gpusos.base.phrases import counted, first_few
from gpusos.io.formats.layout import FENCE, SAMPLE_CHARACTERS, Layout, best_layout, filled_width
from gpusos.io.source import Records, Source
from gpusos.io.strings import require_table, string_array, string_scalar

DELIMITERS = ",;\t|"
_LONGEST_RECORD = 2**24  # bytes: Arrow fails on a record longer than the block that it is told to parse
_QUOTED_CELL = r'"[^"]*+(?:""[^"]*+)*+"'


def read_delimited(source: Source) -> Records:
    """A well-formed UTF-8 file is read a block at a time. Any other needs all of its text to be put right."""
    with suppress(UnicodeDecodeError, pa.ArrowInvalid, csv.Error):
        return _read_in_blocks(source)
    return parse_delimited(source.read_text(), source)


def parse_delimited(text: str, source: Source, delimiters: str = DELIMITERS) -> Records:
    layout = best_layout(text, source, delimiters)
    if layout is None:
        return Records(pa.table({}))
    end, quoting = _check_quotes(text, layout, source)
    try:
        table = _parse_even_rows(text[layout.body_start : end].encode(), layout, quoting)
    except pa.ArrowInvalid:
        table = _parse_uneven_rows(text, end, layout, quoting, source)
    return _tidied(table, layout, source)


def _read_in_blocks(source: Source) -> Records:
    blocks = source.blocks()
    first = next(blocks, b"").removeprefix(codecs.BOM_UTF8)
    start = first[: first.find(b"\n", SAMPLE_CHARACTERS) + 1 or None].decode()
    layout = best_layout(start, source, DELIMITERS)
    if layout is None or start.count('"', 0, layout.body_start) % 2:
        raise csv.Error("no header")
    body = chain([first[len(start[: layout.body_start].encode()) :]], blocks)
    tables = [_parse_even_rows(rows, layout, quoting=True) for rows in _whole_rows(body, layout.delimiter)]
    return _tidied(pa.concat_tables(tables), layout, source)


def _whole_rows(blocks: Iterator[bytes], delimiter: str) -> Iterator[bytes]:
    """Cut the blocks anew between records. Raise csv.Error unless every quote encloses a cell or is doubled."""
    may_touch_quote = np.zeros(256, bool)
    may_touch_quote[list(f'{delimiter}"\r\n'.encode())] = True
    rest = b""
    for block in blocks:
        block = rest + block
        codes = np.frombuffer(block, np.uint8)
        quotes = np.flatnonzero(codes == ord('"'))
        outside = np.concatenate([quotes[0::2] - 1, quotes[1::2] + 1])
        if not may_touch_quote[codes.take(outside, mode="clip")].all():
            raise csv.Error("a stray quote")
        end = len(block)
        while end and (before := quotes.searchsorted(end)) % 2:  # within quotes
            end = block.rfind(b"\n", 0, quotes[before - 1]) + 1
        rest = block[end:]
        if len(rest) > _LONGEST_RECORD:
            raise csv.Error("an open quote")
        yield block[:end] or b"\n"
    if rest:
        raise csv.Error("an open quote")


def _tidied(table: pa.Table, layout: Layout, source: Source) -> Records:
    if layout.preamble:
        above = counted(len(layout.preamble), "row")
        source.notes.append(f"left out {above} above the header, from {layout.preamble[0][:40]!r}")
    return Records(_without_filler(table.rename_columns(layout.names), source))


def _check_quotes(text: str, layout: Layout, source: Source) -> tuple[int, bool]:
    """Return where the whole records end, and whether `"` encloses cells.

    Parsers let an unmatched quote swallow the records after it, without an error.
    """
    if '"' not in text:
        return len(text), True
    delimiter = re.escape(layout.delimiter)
    cell = rf'(?:{_QUOTED_CELL} *+|(?!")[^{delimiter}\r\n]*+)'
    whole_rows = re.compile(rf"(?:{cell}(?:{delimiter}{cell})*+(?:[\r\n]|\Z))*+")
    end = _match_end(whole_rows, text, layout.header_start)
    if end == len(text):
        return end, True

    quote = _match_end(re.compile(rf"(?:{cell}{delimiter})*+"), text, end)
    never_closed = not re.compile(_QUOTED_CELL).match(text, quote)
    later_lines = [line for line in text[quote:].splitlines()[1:] if line]
    records_follow = bool(later_lines) and later_lines[0].count(layout.delimiter) == len(layout.names) - 1
    line = text.count("\n", 0, end) + 1
    in_body = end >= layout.body_start
    if in_body and never_closed and not records_follow:
        source.notes.append(f"left out line {line} and all after it: the record there is cut off within quotes")
        return end, True
    if in_body and layout.delimiter == "\t":  # many programs write tabs with no quoting at all
        source.notes.append(f"quotes are read as plain text, since one on line {line} does not enclose a cell")
        return len(text), False
    raise ValueError(
        f"line {line} has a stray quote, at {text[quote : quote + 40]!r}; "
        "put the whole cell in quotes and double the quotes within it"
    )


def _match_end(pattern: re.Pattern[str], text: str, start: int) -> int:
    match = pattern.match(text, start)
    return match.end() if match else start


def _parse_even_rows(body: bytes, layout: Layout, quoting: bool) -> pa.Table:
    names = [str(position) for position in range(len(layout.names))]
    return pa.csv.read_csv(
        pa.BufferReader(body),
        pa.csv.ReadOptions(column_names=names, block_size=_LONGEST_RECORD, use_threads=False),
        pa.csv.ParseOptions(delimiter=layout.delimiter, quote_char='"' if quoting else False, newlines_in_values=True),
        pa.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
    )


def _parse_uneven_rows(text: str, end: int, layout: Layout, quoting: bool, source: Source) -> pa.Table:
    """The slower way, for rows that differ in length from the header."""
    width = len(layout.names)
    rows = list(_numbered_rows(text[layout.body_start : end], layout, quoting))
    for line, cells in rows:
        if filled_width(cells) > width:
            raise ValueError(
                f"line {line} has {filled_width(cells)} cells under a header of {width}; "
                f"put quotes around a cell that holds {layout.delimiter!r}"
            )
    whole = min(width, len(rows[-2][1])) if len(rows) > 1 else width
    if rows and len(rows[-1][1]) < whole and text[end - 1] not in "\r\n":
        source.note_cut(rows.pop()[0])
    if short := [line for line, cells in rows if len(cells) < width]:
        source.notes.append(f"missing cells are read as empty in {counted(len(short), 'row')}: line {first_few(short)}")
    require_table(len(rows), width, sum(len(cells) for _, cells in rows))
    columns = [[cells[position] if position < len(cells) else "" for _, cells in rows] for position in range(width)]
    return pa.table([string_array(column) for column in columns], names=layout.names)


def _numbered_rows(body: str, layout: Layout, quoting: bool) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(
        io.StringIO(body, newline=""),
        delimiter=layout.delimiter,
        quoting=csv.QUOTE_MINIMAL if quoting else csv.QUOTE_NONE,
        skipinitialspace=True,
    )
    return ((layout.header_line + reader.line_num, cells) for cells in reader if filled_width(cells))


def _without_filler(table: pa.Table, source: Source) -> pa.Table:
    """Drop blank rows, and the headers that joining several files leaves behind."""
    is_blank = reduce(pc.and_, (pc.match_substring_regex(column, rf"^\s*(?:{FENCE}\s*)?$") for column in table.columns))
    is_header = reduce(pc.and_, map(pc.equal, table.columns, map(string_scalar, table.column_names)))
    for filler, noun in ((is_blank, "blank row"), (is_header, "repeated header")):
        if number := pc.sum(filler).as_py():
            source.notes.append(f"left out {counted(number, noun)}")
    is_filler = pc.or_(is_blank, is_header)
    return table.filter(pc.invert(is_filler)) if pc.any(is_filler).as_py() else table
