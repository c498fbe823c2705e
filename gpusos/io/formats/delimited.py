"""CSV, TSV and spreadsheets. Every cell is a string, so that ids such as 007, 1e5 and NA stay as they are.

Arrow parses a regular file, a block at a time. One with uneven rows or stray quotes goes through Python's parser,
which can say on what line they are.
"""

import codecs
import csv
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from itertools import islice, zip_longest
from statistics import fmean, mode
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from gpusos.base.errors import InputError, counted, first_few
from gpusos.io.columns import TEXT_NAMES, sought_names
from gpusos.io.source import BLOCK_BYTES, Parsed, Source, plain_name
from gpusos.io.strings import require_table, string_array, string_scalar

_SAMPLE_BYTES, _SAMPLE_ROWS = 2**16, 50  # in which the header is sought
_FENCE = "(?:```|~~~)[a-z]*"  # Markdown's, round a table that was copied from a page or a chat
_QUOTED_CELL = r'"[^"]*+(?:""[^"]*+)*+"'
_GUARD = r"^'('*\s*[=+\-@])"  # the apostrophe that keeps a spreadsheet from running a cell
_IRREGULAR = (UnicodeDecodeError, pa.ArrowInvalid, csv.Error)

Rows = list[tuple[int, list[str]]]  # each with the number of its first line


@dataclass(frozen=True)
class _Layout:
    delimiter: str
    names: list[str]
    above: list[list[str]]  # the rows above the header that are not blank
    header_start: int  # offsets of characters
    body_start: int
    is_spaced: bool  # as people type: "id, title, text"
    fit: tuple[int, float, int]  # the sought names in the header; the share of rows as wide as it; its width


def read_delimited(source: Source) -> Parsed:
    if source.encoding is None:
        with suppress(*_IRREGULAR), source.open() as file:
            return _read_blocks(file, source)
    return parse_delimited(source.read_text(), source)


def parse_delimited(text: str, source: Source, quoting: bool = True) -> Parsed:
    with suppress(*_IRREGULAR):
        return _read_blocks(io.BytesIO(text.encode()), source, quoting)
    layout = _best_layout(text[: text.find("\n", _SAMPLE_BYTES) + 1 or None], source)
    if layout is None:
        return Parsed(pa.table({}))
    if not (rows := _read_rows(text, layout, source, quoting)):
        return parse_delimited(text, source, quoting=False)
    return _tidied(_unguarded(_table(rows, source)), layout.above, source)


def read_excel(source: Source) -> Parsed:
    """The sheet with the most known columns. Later sheets are not opened once one has all that is needed."""
    from python_calamine import CalamineError, CalamineWorkbook

    asked = source.sought - sought_names([], None)
    chosen, most, failure = "", -1, None
    rows: Rows = []
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(source.read_bytes()))
        for name in book.sheet_names:
            try:
                own = _sheet_rows(book.get_sheet_by_name(name, load_merged_cells=False))
            except CalamineError as error:
                if "limit" not in str(error):
                    raise
                failure = f"sheet {name!r} has a cell far outside its table; delete that cell (Ctrl+End finds it)"
                continue
            headers = (set(filter(source.seeks, map(plain_name, cells))) for _, cells in own[:_SAMPLE_ROWS])
            known = max(headers, key=len, default=set())
            if own and len(known) > most:
                chosen, most, rows = name, len(known), own
            if len(known) > 1 and known >= asked and (asked or known & set(TEXT_NAMES)):
                break
    except CalamineError as error:
        raise InputError(f"is damaged, locked or not a spreadsheet ({error})") from error
    if failure and most < 1:
        raise InputError(failure)
    if not rows:
        return Parsed(pa.table({}))
    if others := [repr(name) for name in book.sheet_names if name != chosen]:
        source.notes.append(f"read sheet {chosen!r}; left out {counted(len(others), 'sheet')}: {first_few(others)}")
    source.notes += [failure] if failure else []
    header = _header_position([cells for _, cells in rows[:_SAMPLE_ROWS]], source)
    return _tidied(_table(rows[header:], source), [cells for _, cells in rows[:header]], source)


def _sheet_rows(sheet: Any) -> Rows:
    """Without the empty rows and columns, of which one far cell makes millions."""
    rows = [row for row in sheet.iter_rows() if row.count("") < len(row)] if sheet.height else []
    columns = [column for column in zip(*rows, strict=True) if column.count("") < len(column)]
    # Spreadsheets keep every number as a float, but the id 7 is not 7.0.
    shown = ([str(int(cell) if type(cell) is float and cell.is_integer() else cell) for cell in own] for own in columns)
    return list(enumerate(map(list, zip(*shown, strict=True)), 1))


def _best_layout(start: str, source: Source) -> _Layout | None:
    csv.field_size_limit(2**31 - 1)  # the module's default refuses a long article
    delimiters = ",;\t|" if source.suffix == ".csv" else "\t,;|"
    layouts = [layout for delimiter in delimiters if (layout := _layout(start, delimiter, source))]
    return max(layouts, key=lambda layout: layout.fit, default=None)


def _layout(start: str, delimiter: str, source: Source) -> _Layout | None:
    """How the file starts if this is its delimiter, or None if it is blank."""
    sample = io.StringIO(start, newline="")
    reader = csv.reader(sample, delimiter=delimiter, skipinitialspace=True)
    found = list(islice(((cells, sample.tell()) for cells in reader if _filled_width(cells)), _SAMPLE_ROWS))
    if not found:
        return None
    rows, ends = [cells for cells, _ in found], [0, *(end for _, end in found)]
    header = _header_position(rows, source)
    names, sought = rows[header], sum(map(source.seeks, rows[header]))
    even = fmean(len(cells) == len(names) for cells in rows[header:])
    # Under a wrong delimiter too the rows are even, at one cell each.
    fit = (sought, even if sought or len(names) > 1 else 0, len(names))
    is_spaced = start.count(f"{delimiter} ", ends[header], ends[header + 1]) >= len(names) - 1 > 0
    return _Layout(delimiter, names, rows[:header], ends[header], ends[header + 1], is_spaced, fit)


def _header_position(rows: list[list[str]], source: Source) -> int:
    """A spreadsheet may have a title and remarks above its header, but they are narrower than the table."""
    widths = [_filled_width(cells) for cells in rows]
    candidates = [position for position, width in enumerate(widths) if width > max(widths[:position], default=-1)]
    sought, position = max((sum(map(source.seeks, rows[position])), position) for position in candidates)
    return position if sought else next(position for position in candidates if widths[position] >= mode(widths))


def _filled_width(cells: Sequence[str]) -> int:
    """The number of cells up to the last that holds something."""
    if len(cells) == 1 and re.fullmatch(_FENCE, cells[0].strip()):
        return 0
    return next((number for number in range(len(cells), 0, -1) if cells[number - 1].strip()), 0)


def _read_blocks(file: io.BufferedIOBase, source: Source, quoting: bool = True) -> Parsed:
    """Raises one of `_IRREGULAR` unless the file is UTF-8, with even rows and no stray quote."""
    first = (file.read(_SAMPLE_BYTES) + file.readline()).removeprefix(codecs.BOM_UTF8)
    layout = _best_layout(start := first.decode(), source)
    if layout is None or layout.is_spaced:
        raise csv.Error
    header, body = (len(start[:offset].encode()) for offset in (layout.header_start, layout.body_start))
    numbers = [str(position) for position in range(len(layout.names))]
    parsing = pa.csv.ParseOptions(delimiter=layout.delimiter, quote_char=quoting and '"', newlines_in_values=True)
    converting = pa.csv.ConvertOptions(column_types=dict.fromkeys(numbers, pa.large_string()))
    tables: list[pa.Table] = []
    for rows in _whole_rows(first[header:], file, layout.delimiter) if quoting else [first[header:] + file.read()]:
        rows = (rows if tables else rows[body - header :]) or b"\n"
        reading = pa.csv.ReadOptions(column_names=numbers, block_size=len(rows) + 1, use_threads=False)
        tables.append(pa.csv.read_csv(pa.BufferReader(rows), reading, parsing, converting))
    return _tidied(_unguarded(pa.concat_tables(tables).rename_columns(layout.names)), layout.above, source)


def _whole_rows(block: bytes, file: io.BufferedIOBase, delimiter: str) -> Iterator[bytes]:
    """Blocks that end between records. Arrow would let a stray quote swallow records, so each is checked."""
    ends = rf"{re.escape(delimiter)}\r\n"
    more = rf'(?:[{ends}]++"[^"]*+"(?=[{ends}]))*+'  # the same cells in fewer steps, where all are quoted
    quoted = rf"(?<![^{ends}]){_QUOTED_CELL}{more} *+(?![^{ends}])"
    sound = re.compile(rf'(?:[^"]*+(?:{quoted}|(?<=[^{ends}])"))*+[^"]*+'.encode())
    while block:
        end = 0
        while (checked := sound.match(block, end)) and (end := checked.end()) < len(block):
            if re.compile(_QUOTED_CELL.encode()).match(block, end):
                raise csv.Error
            lines = [block]  # it ends within a cell, which runs on to the next line with an odd number of quotes
            while len(lines) == 1 or not lines[-1].count(b'"') % 2:
                lines.append(file.readline())
                if not lines[-1]:
                    raise csv.Error
            block = b"".join(lines)
        yield block
        block = file.read(BLOCK_BYTES) + file.readline()


def _read_rows(text: str, layout: _Layout, source: Source, quoting: bool) -> Rows:
    """The header and the rows under it; or nothing, if the file must be read without quoting.

    A last row is left out only if the file ends within it.
    """
    body, delimiter = text[layout.header_start :], layout.delimiter
    if layout.is_spaced:
        body = re.sub(rf'" +(?={re.escape(delimiter)}|\r?\n)', '"', body)
    quote = '"' if quoting else None
    reader = csv.reader(_lines(body), delimiter=delimiter, quotechar=quote, skipinitialspace=True, strict=True)
    above, done, is_ended = text.count("\n", 0, layout.header_start), 0, text.endswith(("\n", "\r"))
    rows: Rows = []
    try:
        for cells in reader:
            if _filled_width(cells) or (rows and len(cells) == len(layout.names) > 1):
                rows.append((above + done + 1, [cell.rstrip(" ") for cell in cells] if layout.is_spaced else cells))
            done = reader.line_num
    except csv.Error as error:
        line = above + done + 1
        lines = islice(_lines(body), done, None)
        opening = next(lines).strip()[:60]
        may_be_records = any(delimiter in later or len(layout.names) == 1 for later in lines)
        if rows and "end of data" in str(error) and not is_ended and not may_be_records:
            source.note_cut(line)
            return rows
        if rows and quoting and delimiter == "\t":  # many programs write tabs with no quoting at all
            source.notes.append(f"quotes are read as plain text, since one on line {line} does not enclose a cell")
            return []
        raise InputError(
            f"line {line} has a stray quote, or is cut off within quotes: {opening!r}; "
            "put the whole cell in quotes and double the quotes within it"
        ) from None
    if len(rows) > 1 and not is_ended and len(rows[-1][1]) < min(len(layout.names), len(rows[-2][1])):
        source.note_cut(rows.pop()[0])
    return rows


def _lines(text: str) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8", newline="")  # StringIO takes four bytes a character


def _table(rows: Rows, source: Source) -> pa.Table:
    (_, names), *body = rows
    width = len(names)
    for line, cells in body:
        if len(cells) > width and _filled_width(cells) > width:
            count = f"{_filled_width(cells)} cells under a header of {width}"
            raise InputError(f"line {line} has {count}; put quotes around a cell that holds the delimiter")
    if short := [line for line, cells in body if len(cells) < width]:
        source.notes.append(f"missing cells are read as empty in {counted(len(short), 'row')}: line {first_few(short)}")
    require_table(len(body), width, sum(len(cells) for _, cells in body))
    columns = islice(zip_longest(*(cells for _, cells in rows), fillvalue=""), width)
    return pa.table([string_array(column[1:]) for column in columns], names=names)


def _unguarded(table: pa.Table) -> pa.Table:
    """Undo what `write_csv` does to text that looks like a formula."""
    columns = [
        pc.replace_substring_regex(column, _GUARD, r"\1") if pc.any(pc.starts_with(column, "'")).as_py() else column
        for column in table.columns
    ]
    return pa.table(columns, names=[re.sub(_GUARD, r"\1", name) for name in table.column_names])


def _tidied(table: pa.Table, above: list[list[str]], source: Source) -> Parsed:
    """Drop blank rows, and the headers that joining several files leaves behind."""
    if above:
        first = next((cell for cell in above[0] if cell.strip()), "")
        source.notes.append(f"left out {counted(len(above), 'row')} above the header, from {first[:40]!r}")
    for noun, is_filler in (("blank row", _is_blank), ("repeated header", _is_name)):
        found = is_filler(table[0], table.column_names[0])
        if pc.any(found).as_py():
            found = reduce(pc.and_, map(is_filler, table.columns, table.column_names))
        if number := pc.sum(found).as_py():
            source.notes.append(f"left out {counted(number, noun)}")
            table = table.filter(pc.invert(found))
    return Parsed(table)


def _is_blank(column: pa.ChunkedArray, name: str) -> pa.ChunkedArray:
    return pc.match_substring_regex(column, rf"^\s*(?:{_FENCE}\s*)?$")


def _is_name(column: pa.ChunkedArray, name: str) -> pa.ChunkedArray:
    return pc.equal(column, string_scalar(name))
