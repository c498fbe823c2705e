"""Spreadsheets. A sheet is read as the CSV that it would be saved as, so the same untidiness is allowed."""

import csv
import io

import pyarrow as pa

from gpusos.base.phrases import counted, first_few
from gpusos.io.formats.delimited import parse_delimited
from gpusos.io.source import Records, Source

_HEADER_ROWS = 50


def read_excel(source: Source) -> Records:
    """The sheet with the most known columns, and of several the first."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(source.read_bytes()))
        sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False).to_python() for name in book.sheet_names}
    except CalamineError as error:
        raise ValueError(f"is damaged, locked or not a spreadsheet ({error})") from error
    sheets = {name: rows for name, rows in sheets.items() if rows}
    if not sheets:
        return Records(pa.table({}))

    def known_columns(name: str) -> int:
        return max(sum(source.seeks(str(cell)) for cell in row) for row in sheets[name][:_HEADER_ROWS])

    chosen = max(sheets, key=known_columns)
    if others := [repr(name) for name in sheets if name != chosen]:
        source.notes.append(f"read sheet {chosen!r}; left out {counted(len(others), 'sheet')}: {first_few(others)}")
    text = io.StringIO()
    csv.writer(text).writerows(map(_as_shown, row) for row in sheets[chosen])
    return parse_delimited(text.getvalue(), source, ",")


def _as_shown(cell: object) -> object:
    """Spreadsheets keep every number as a float, but the id 7 is not 7.0."""
    return int(cell) if isinstance(cell, float) and cell.is_integer() else cell
