"""Where each record of a review stands: decided, set aside, a copy of a decided one, or unread.

Decisions come from the inputs' own column, from sheets of earlier reviews, and from the sheet that is being filled.
"""

from collections import Counter, defaultdict
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from gpusos.base.buffers import pack, to_arrow
from gpusos.base.errors import InputError, counted
from gpusos.bibliography.decisions import record_keys
from gpusos.bibliography.fields import dois_of, field, titles_of
from gpusos.bibliography.strings import codes, plain
from gpusos.collection import Collection
from gpusos.io.bibliography import NAMES
from gpusos.io.joining import join
from gpusos.io.source import plain_name
from gpusos.labelling.decisions import verdicts_of
from gpusos.labelling.sheet import FIELDS, ReviewSheet, SheetRow

DECIDED = ("include", "exclude")
_LONGEST_CELL = 32_000  # Excel's limit, nearly


def column_verdicts(documents: Collection, column: str) -> np.ndarray | None:
    """Those of the inputs' own column; None if they have none."""
    names = list(map(plain_name, documents.columns.column_names))
    if names.count(plain_name(column)) > 1:
        raise InputError(f"the input has several columns {column!r}; rename all but one")
    if plain_name(column) not in names:
        return None
    cells = documents.columns[names.index(plain_name(column))].to_pylist()
    return np.array(verdicts_of(cells, f"the input's column {column!r}"), "U7")


class Ledger:
    """`sheet` is being filled, `before` is what its history holds, and the `earlier` sheets are only read."""

    def __init__(
        self, documents: Collection, column: str, sheet: ReviewSheet, before: ReviewSheet, earlier: list[ReviewSheet]
    ) -> None:
        self.documents, self.notes = documents, list[str]()
        self.keys = record_keys(documents, np.arange(len(documents)))
        self.others = list(dict.fromkeys([*sheet.others, *before.others]))
        for each in (sheet, before, *earlier):
            self._place(each.rows)
        self.rows = self._with_vanished(sheet.rows, before.rows)
        self._all_rows = [*self.rows, *(row for each in earlier for row in each.rows)]

        given = column_verdicts(documents, column)
        self.verdicts = np.full(len(documents), "", "U7") if given is None else given
        places: dict[int, str] = {}
        for row in self._all_rows:
            if row.position is None or not row.verdict:
                continue
            if self.verdicts[row.position] not in DECIDED:
                self.verdicts[row.position], places[row.position] = row.verdict, row.place
            elif row.verdict in DECIDED and row.verdict != self.verdicts[row.position]:
                other = places.get(row.position, f"the input's column {column!r}")
                raise InputError(f"{row.place} says {row.verdict}, and {other} the opposite; make them agree")
        self.strays = [row for row in self._all_rows if row.position is None and row.verdict in DECIDED]
        # How many more records are read than in the last round.
        self.news = len(self.read_rows()) - len(before.rows)
        self.copies: dict[int, str] = {}  # with the id of the decided record that each is a copy of

    def having(self, verdict: str) -> np.ndarray:
        return np.flatnonzero(self.verdicts == verdict)

    @property
    def unread(self) -> np.ndarray:
        return np.setdiff1d(self.having(""), list(self.copies))

    def stray_texts(self, verdict: str) -> list[str]:
        return [_text(row) for row in self.strays if row.verdict == verdict]

    def found_in_order(self) -> np.ndarray:
        """Whether each record was included, of those that were ranked among this very collection."""
        ranked = (row for row in self._all_rows if row.number("rank") and row.number("of") == len(self.documents))
        positions = (row.position for row in sorted(ranked, key=lambda row: row.number("rank")))
        verdicts = self.verdicts[[position for position in dict.fromkeys(positions) if position is not None]]
        return verdicts[np.isin(verdicts, DECIDED)] == "include"

    # From rows to records.

    def _place(self, rows: list[SheetRow]) -> None:
        """By `record`; or else by an id that the title confirms, or by either if the sheet has only that."""
        titles = plain(pack(row.cells.get("title", "") for row in rows)).to_pylist()
        for row, title in zip(rows, titles, strict=True):
            row.position = self._by_key.get(row.cells.get("record", "").lower())
            if row.position is None and not row.cells.get("record"):
                named = self._by_id.get(_number_free(row.cells.get("id", "")), [])
                fitting = [at for at in named if not title or self._plain_titles[at] == title]
                exact = [at for at in fitting if self.documents.ids[at] == row.cells.get("id")]
                fitting = (exact or fitting) if "id" in row.cells else self._by_title.get(title, [])
                row.position = fitting[0] if len(fitting) == 1 else None
            elif row.position is None and title and row.verdict:  # the input has been edited, or exported again
                named = self._by_id.get(_number_free(row.cells.get("id", "")), [])
                fitting = [at for at in named if self._plain_titles[at] == title]
                if len(fitting) == 1 and _is_alike(row.cells, *self.cells(fitting)):
                    row.position = fitting[0]
            if row.position is None and row.verdict and not _text(row).strip():
                raise InputError(f"{row.place} has a decision, but names no one record of the input")
        placed = [(row, title) for row, title in zip(rows, titles, strict=True) if row.position is not None]
        theirs = plain(titles_of(self.documents).take(to_arrow(np.array([row.position for row, _ in placed], int))))
        true_titles = theirs.to_pylist()
        listed = set(true_titles) - {""}
        for (row, title), true_title in zip(placed, true_titles, strict=True):
            if title != true_title and title in listed:
                advice = "were some columns sorted without the others? Undo that, or delete the column 'record'"
                raise InputError(f"{row.place} has the title of one record and the key of another: {advice}")
        filled = [row for row, _ in placed if row.verdict or row.remarks or row.number("rank")]
        for row, cells in zip(filled, self.cells([row.position for row in filled]), strict=True):
            # The input has the true spelling of what a spreadsheet may have garbled.
            row.cells |= {name: value for name, value in cells.items() if value}

    @cached_property
    def _by_key(self) -> dict[str, int]:
        return {key: position for position, key in enumerate(self.keys)}

    @cached_property
    def _by_id(self) -> dict[str, list[int]]:
        return _positions_by(list(map(_number_free, self.documents.ids)))

    @cached_property
    def _by_title(self) -> dict[str, list[int]]:
        return _positions_by(self._plain_titles)

    @cached_property
    def _plain_titles(self) -> list[str]:
        return plain(titles_of(self.documents)).to_pylist()

    def _with_vanished(self, rows: list[SheetRow], before: list[SheetRow]) -> list[SheetRow]:
        """A cleared cell or a deleted row is more often an accident than a change of mind."""
        present = defaultdict(list)
        for row in rows:
            present[_identity(row)].append(row)
        rows, counts = list(rows), Counter[str]()
        for old in before:
            now = present[_identity(old)]
            typed = [row for row in now if row.verdict]
            if not now:
                rows.append(old)
            elif old.verdict and not typed:
                now[0].typed, now[0].verdict, now[0].remarks = old.typed, old.verdict, old.remarks | now[0].remarks
            counts["vanished"] += bool(old.verdict and not typed)
            counts["changed"] += old.verdict in DECIDED and any(row.verdict != old.verdict for row in typed)
        if counts["vanished"]:
            lost = counted(counts["vanished"], "decision")
            self.notes.append(f"put back {lost} that the sheet had lost, from its history; to withdraw one, type maybe")
        if counts["changed"]:
            self.notes.append(f"you changed {counted(counts['changed'], 'earlier decision')}")
        return rows

    def find_copies(self, options: dict[str, Any]) -> None:
        """The unread records that are the same work as a decided one from another file, by the rules of `dedupe`.

        Only those that share a title or a DOI are compared, which keeps a round quick.
        """
        documents, decided = self.documents, np.flatnonzero(np.isin(self.verdicts, DECIDED))
        if documents.texts is None or (not self.strays and len(set(documents.sources)) == 1):
            return
        strays, count = _collection_of(self.strays), len(documents)
        sources = codes(pack([*documents.sources, *strays.sources]))
        settled, unread = np.concatenate([decided, count + np.arange(len(strays))]), self.unread
        shares = np.zeros(len(sources), bool)
        for names in (lambda own: plain(titles_of(own) if own.titles else own.texts), dois_of):
            numbers = codes(pa.concat_arrays([names(documents), names(strays)]))
            shared = np.intersect1d(numbers[settled], numbers[unread])
            shares |= np.isin(numbers, shared[shared > 0])
        settled, unread = settled[shares[settled]], unread[shares[unread]]
        if not len(unread):
            return
        from gpusos.bibliography.duplicates import Review  # slow to import, and most rounds do without

        inside, outside = settled[settled < count], settled[settled >= count] - count
        against = join([replace(documents.take(inside), vectors=None), strays.take(outside)])
        review = Review(replace(documents.take(unread), vectors=None), against, None, None, options)
        for copy in review.removed:
            original, position = review.keeper[copy], int(unread[copy - review.start])
            if sources[settled[original]] != sources[position]:
                self.copies[position] = against.ids[original]

    # From records to rows.

    def cells(self, positions: Any) -> list[dict[str, str]]:
        if not len(positions):
            return []
        records = replace(self.documents, vectors=None).take(positions)
        columns = {name: _first_filled(records, NAMES[name]) for name in FIELDS if name in NAMES}
        columns |= {"title": titles_of(records).to_pylist(), "id": records.ids}
        texts = [""] * len(records) if records.texts is None else records.texts.to_pylist()
        rows = [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]
        for row, text, position in zip(rows, texts, positions, strict=True):
            row["abstract"] = row["abstract"] or (text or "").removeprefix(row["title"]).strip()
            row |= {name: f"{own[:_LONGEST_CELL]}…" for name, own in row.items() if len(own) > _LONGEST_CELL}
            row["record"] = self.keys[position]
        return rows

    def next_rows(self, positions: np.ndarray, scores: np.ndarray) -> list[SheetRow]:
        """Their ranks go on from those of the records already read, and so record the order of reading."""
        first = 1 + max((row.number("rank") for row in self._all_rows if self._is_read(row)), default=0)
        remarks: dict[int | None, dict[str, str]] = defaultdict(dict)
        for row in self.rows:
            for name, remark in row.remarks.items():
                own = remarks[row.position]
                own[name] = remark if own.get(name, remark) == remark else f"{own[name]}\n{remark}"
        rows = []
        for index, (position, cells) in enumerate(zip(positions.tolist(), self.cells(positions), strict=True)):
            cells |= {"rank": str(first + index), "of": str(len(self.documents)), "score": f"{scores[index]:.4f}"}
            rows.append(SheetRow(cells, remarks=remarks[position], position=position))
        return rows

    def kept_rows(self, offered: np.ndarray) -> list[SheetRow]:
        """All in which the reviewer has typed anything: the open ones first, and then the latest decisions."""
        again = set(offered.tolist())

        def is_kept(row: SheetRow) -> bool:
            is_added = row.position is None and not row.cells.get("record") and any(row.cells.values())
            return bool(row.verdict or is_added or (row.remarks and row.position not in again))

        rows = filter(is_kept, self.rows)
        return sorted(rows, key=lambda row: (row.verdict in DECIDED, -row.number("rank")))

    def read_rows(self) -> list[SheetRow]:
        """For the history. One that was decided in the input has no decision here, but keeps its rank."""
        return [row for row in self.rows if self._is_read(row)]

    def _is_read(self, row: SheetRow) -> bool:
        return bool(row.verdict or (row.position is not None and self.verdicts[row.position]))


def _text(row: SheetRow) -> str:
    return f"{row.cells.get('title', '')} {row.cells.get('abstract', '')}"


def _is_alike(cells: dict[str, str], others: dict[str, str]) -> bool:
    """An id may be only a row's number, and a title only "Editorial"."""
    return all(cells.get(name, "").split() == others[name].split() for name in ("abstract", "year", "doi"))


def _identity(row: SheetRow) -> int | str:
    return row.position if row.position is not None else row.cells.get("record", "").lower() or _text(row)


def _number_free(name: str) -> str:
    """An id as it is after a spreadsheet has taken 007 for a number."""
    return str(int(name.removesuffix(".0"))) if name.removesuffix(".0").isdecimal() and len(name) < 99 else name


def _positions_by(names: list[str]) -> dict[str, list[int]]:
    positions = defaultdict(list)
    for position, name in enumerate(names):
        if name:
            positions[name].append(position)
    return positions


def _first_filled(records: Collection, names: tuple[str, ...]) -> list[str]:
    columns = [field(records, name).to_pylist() for name in names]
    return [next(filter(None, values), "") for values in zip(*columns, strict=True)]


def _collection_of(rows: list[SheetRow]) -> Collection:
    columns = {name: pack(row.cells.get(name, "") for row in rows) for name in FIELDS}
    ids = columns.pop("id").to_pylist()
    return Collection(ids, pack(map(_text, rows)), columns["title"], None, pa.table(columns), [], ["\0"] * len(rows))
