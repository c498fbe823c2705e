"""The reviewer's sheet: the one file that gpusos both reads and rewrites.

So nothing that a person typed may depend on it alone. Beside it, the folder `NAME.history` gets a copy of the file
before each rewriting, and a table of all decisions, from which any that vanish from the sheet are put back.
"""

import re
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from gpusos.base.buffers import pack
from gpusos.base.errors import InputError, Message
from gpusos.bibliography.strings import null_unless
from gpusos.io.columns import as_strings, list_columns
from gpusos.io.formats import read_records
from gpusos.io.source import Source, plain_name
from gpusos.io.strings import EMPTY
from gpusos.io.writers import WIDTH
from gpusos.io.writing import replacing, write_table
from gpusos.labelling.decisions import Verdict, verdict_of

FIELDS = ("title", "abstract", "authors", "year", "journal", "doi", "id")
# `of` is the size of the collection when the row was ranked. `record` is a hash, which no spreadsheet reformats.
OWN_COLUMNS = ("rank", *FIELDS, "score", "of", "record")
_WIDTHS = {"rank": 6, "title": 40, "abstract": 110, "authors": 30, "year": 6, "journal": 24, "doi": 24, "record": 22}


@dataclass(eq=False)
class SheetRow:
    cells: dict[str, str]  # of `OWN_COLUMNS`
    typed: str = ""  # the decision, as it was spelt
    verdict: Verdict = ""
    remarks: dict[str, str] = field(default_factory=dict)  # the filled cells of the reviewer's own columns
    place: str = ""  # for messages
    position: int | None = None  # of its record, if the collection has it

    def number(self, name: str) -> int:
        """A whole number however a spreadsheet has formatted it; or 0."""
        digits = re.sub(r"[.,]\d{0,2}$|[.,'\s]", "", self.cells.get(name, ""))
        return int(digits) if digits.isdecimal() and len(digits) < 16 else 0


@dataclass
class ReviewSheet:
    rows: list[SheetRow] = field(default_factory=list)
    others: list[str] = field(default_factory=list)  # the names of the reviewer's own columns
    notes: list[str] = field(default_factory=list)


def read_sheet(path: Path, column: str, encoding: str | None = None, *, needs_column: bool = True) -> ReviewSheet:
    decision = plain_name(column)
    source = Source(path, frozenset({decision, *OWN_COLUMNS}), encoding)
    try:
        table = read_records(source).table
    except ValueError as error:
        raise InputError(f"{path}: ", error) from error
    names = list(map(plain_name, table.column_names))
    if names.count(decision) != 1:
        if not needs_column and decision not in names:
            return ReviewSheet()
        fault = "several columns" if decision in names else "no column"
        raise InputError(f"{path} has {fault} {column!r} for the decisions; {list_columns(table.column_names)}")
    if any("cut off" in note for note in source.notes):
        raise InputError(f"{path} is cut off, and may lack decisions; save it again")
    columns: dict[str, list[str]] = {}
    for index, (name, spelling) in enumerate(zip(names, table.column_names, strict=True)):
        name = name if name in (decision, *OWN_COLUMNS) else spelling.strip() or f"column {index + 1}"
        while name in columns:
            name = f"other {name}"
        columns[name] = as_strings(table.select([index]), spelling).to_pylist()
    others = [name for name in columns if name not in (decision, *OWN_COLUMNS)]
    sheet = ReviewSheet([], others, [Message(f"{path}: ", note) for note in source.notes])
    for index, typed in enumerate(columns[decision]):
        cells = {name: columns[name][index].strip() for name in OWN_COLUMNS if name in columns}
        remarks = {name: columns[name][index] for name in others if columns[name][index].strip()}
        place = f"{path}, row {index + 2:,}" + (f" ({cells['title'][:40]!r})" if cells.get("title") else "")
        sheet.rows.append(SheetRow(cells, typed, verdict_of(typed, place), remarks, place))
    return sheet


def table_of_rows(rows: list[SheetRow], column: str, others: list[str]) -> pa.Table:
    """What is typed comes first, beside the title."""

    def numbers(name: str) -> pa.Array:
        return _nullable([str(row.number(name) or "") for row in rows], pa.int64())

    scores = [row.cells.get("score", "").replace(",", ".") for row in rows]
    columns = {"rank": numbers("rank"), column: pack(row.typed for row in rows)}
    columns |= {name: pack(row.remarks.get(name, "") for row in rows) for name in others}
    columns |= {name: pack(row.cells.get(name, "") for row in rows) for name in FIELDS}
    columns["score"] = _nullable(
        [own if re.fullmatch(r"-?[0-9]+\.?[0-9]*", own) else "" for own in scores], pa.float64()
    )
    columns |= {"of": numbers("of"), "record": pack(row.cells.get("record", "") for row in rows)}
    schema = [pa.field(name, own.type, metadata={WIDTH: str(_WIDTHS.get(name, 12))}) for name, own in columns.items()]
    return pa.table(columns, pa.schema(schema))


def _nullable(numbers: list[str], kind: pa.DataType) -> pa.Array:
    strings = pack(numbers)
    return null_unless(pc.not_equal(strings, EMPTY), strings).cast(kind)


class SheetFile:
    """A sheet that need not exist yet, with its history."""

    def __init__(self, path: Path, column: str, encoding: str | None) -> None:
        self.path, self.column = path.expanduser(), column
        self.history = self.path.with_name(f"{self.path.name}.history")
        self._decisions = self.history / "decisions.csv"
        self._content = self._bytes()
        try:
            self.sheet = read_sheet(self.path, column, encoding) if self._content else ReviewSheet()
        except InputError as error:
            raise InputError(error, "; the file is unchanged") from error
        self.before = read_sheet(self._decisions, column) if self._decisions.exists() else ReviewSheet()

    def write(self, shown: pa.Table, decided: pa.Table, copies: pa.Table) -> None:
        """In an order that loses nothing if it is broken off."""
        if self._content or len(decided) or len(copies):
            self.history.mkdir(exist_ok=True)
        if self._content:
            self._keep_copy()
        if len(decided):
            write_table(decided, self._decisions)
        if len(copies) or (self.history / "copies.csv").exists():
            write_table(copies, self.history / "copies.csv")
        with replacing(self.path) as temporary:
            write_table(shown, temporary)
            if self._bytes() != self._content:
                raise InputError(f"{self.path} was saved while it was being ranked, and is unchanged; run this again")

    def _bytes(self) -> bytes:
        return self.path.read_bytes() if self.path.exists() else b""

    def _keep_copy(self) -> None:
        copies = {int(file.stem): file for file in self.history.iterdir() if file.stem.isdecimal()}
        last = max(copies, default=0)
        if not last or copies[last].read_bytes() != self._content:
            with replacing(self.history / f"{last + 1:04}{self.path.suffix}") as temporary:
                temporary.write_bytes(self._content)
