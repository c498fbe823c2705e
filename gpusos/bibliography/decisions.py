"""A person's verdicts, read back from the table of pairs after a spreadsheet has had it.

Spreadsheets turn the id 007 into 7, and ids may repeat. So a row names its two records in the column `pair`, by
hashes of their content, which hold when rows are sorted and when the inputs are renamed, reordered or added to.
"""

import os
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from xxhash import xxh3_64_hexdigest

from gpusos.base.buffers import to_arrow
from gpusos.base.errors import InputError, InputTypeError, Parameter
from gpusos.base.host import slices
from gpusos.bibliography.fields import COMPARED, field, titles_of
from gpusos.bibliography.matching import Pairs, digests, groups_of
from gpusos.collection import Collection
from gpusos.io.formats import read_records
from gpusos.io.source import Source
from gpusos.io.strings import EMPTY, string_scalar

DECIDED = "your decision"  # the reason of a pair whose verdict a person changed
_COLUMNS = frozenset({"verdict", "pair", "id", "other_id"})
VERDICTS = ("same", "different", "doubtful")
_RECORDS_AT_ONCE = 1024  # their texts are copied three times


class Decision(NamedTuple):
    one: int
    other: int
    verdict: str
    row: int  # as a spreadsheet numbers it


def record_keys(collection: Collection, positions: np.ndarray) -> list[str]:
    """The names of these records in `pair`. Identical records are counted through, so give all of them or none."""
    columns = [titles_of(collection), *(field(collection, name) for name in COMPARED)]
    if collection.texts is not None:
        columns.append(collection.texts.cast(EMPTY.type).fill_null(EMPTY))
    seen: Counter[str] = Counter()
    keys = []
    for part in slices(len(positions), _RECORDS_AT_ONCE):
        rows = to_arrow(positions[part])
        joined = pc.binary_join_element_wise(*(column.take(rows) for column in columns), string_scalar("\t"))
        contents = joined.cast(pa.large_binary()).to_pylist()
        if collection.vectors is not None:
            contents = list(map(bytes.__add__, contents, map(str.encode, digests(collection.vectors[positions[part]]))))
        for digest in map(xxh3_64_hexdigest, contents):
            seen[digest] += 1
            keys.append(f"r{digest}.{seen[digest]}")  # with a letter first, it is neither a number nor a date
    return keys


def read_decisions(decisions: Any, collection: Collection) -> list[Decision]:
    """From a file or a table that has `verdict`, and either `pair` or else `id` and `other_id`."""
    name, columns = _columns(decisions)
    if columns is None:
        return []
    if "verdict" not in columns or not ("pair" in columns or {"id", "other_id"} <= columns.keys()):
        raise InputError(f"{name} needs the columns 'verdict' and 'pair', as 'duplicates' writes them")
    keys = record_keys(collection, np.arange(len(collection)))
    by_key = {key: [position] for position, key in enumerate(keys)}
    by_id = defaultdict(list)
    for position, spelling in enumerate(collection.ids):
        by_id[spelling].append(position)

    found = []
    blank = [""] * len(columns["verdict"])
    rows = zip(*(columns.get(column, blank) for column in ("verdict", "pair", "id", "other_id")), strict=True)
    for row, (verdict, pair, *ids) in enumerate(rows, start=2):
        if not (verdict or pair or any(ids)):
            continue
        place = f"{name}, row {row}"
        if (verdict := verdict.casefold() or "doubtful") not in VERDICTS:
            raise InputError(f"{place}: the verdict {verdict!r} is not 'same', 'different' or 'doubtful'")
        records = [by_key.get(key, []) for key in pair.split("_")] if pair else [by_id[each] for each in ids]
        if len(records) != 2 or not all(records):
            raise InputError(f"{place}: the inputs lack a record of this pair; give those that the table was made from")
        if max(map(len, records)) > 1:
            raise InputError(f"{place}: several records have one of these ids; keep the column 'pair' in the table")
        found.append(Decision(records[0][0], records[1][0], verdict, row))
    return found


def overruled(pairs: Pairs, decisions: list[Decision], count: int) -> tuple[Pairs, np.ndarray]:
    """The pairs with a person's verdicts in place of the rules', and which of them that person called different."""
    if not decisions:
        return pairs, np.zeros(len(pairs.one), bool)
    decided: dict[tuple[int, ...], Decision] = {}
    for decision in (each for each in decisions if each.one != each.other):
        earlier = decided.setdefault(tuple(sorted(decision[:2])), decision)
        if earlier.verdict != decision.verdict:
            raise InputError(f"rows {earlier.row} and {decision.row} of the decisions disagree about one pair")
    keys = list(map(tuple, np.sort(pairs[:2], axis=0).T.tolist()))
    added = sorted(decided.keys() - set(keys))
    pairs = Pairs.joined(pairs, Pairs.of([key[0] for key in added], [key[1] for key in added], False, 0, DECIDED))
    keys += added
    verdict = np.array([decided[key].verdict if key in decided else "" for key in keys], object)
    pairs.reason[(verdict != "") & (verdict != np.where(pairs.is_same, "same", "doubtful"))] = DECIDED

    labels = groups_of(count, *pairs.where(verdict == "same")[:2])
    if len(joined := np.flatnonzero((verdict == "different") & (labels[pairs.one] == labels[pairs.other]))):
        row = decided[keys[joined[0]]].row
        raise InputError(f"row {row} of the decisions says 'different', but rows that say 'same' join its records")
    # The rules' own merges give way in any group where they would join what the person has parted.
    is_same = np.where(verdict == "", pairs.is_same, verdict == "same")
    labels = groups_of(count, *pairs.where(is_same)[:2])
    is_undone = (pairs.reason == DECIDED) & ~is_same & (labels[pairs.one] == labels[pairs.other])
    is_same &= (verdict == "same") | ~np.isin(labels[pairs.one], labels[pairs.one[is_undone]])
    return pairs._replace(is_same=is_same), verdict == "different"


def _columns(decisions: Any) -> tuple[str, dict[str, list[str]] | None]:
    """A name for messages, and the columns that matter as strings; None if there are no rows."""
    name = "decisions"
    if isinstance(decisions, str | os.PathLike):
        name, decisions = os.fspath(decisions), _read_sheet(Path(decisions).expanduser())
    names = getattr(decisions, "column_names", getattr(decisions, "columns", None))
    if names is None:
        raise InputTypeError(Parameter("decisions"), f" must be a path or a table; got {type(decisions).__name__}")
    columns = {}
    for spelling in names:
        if (column := str(spelling).strip().casefold()) in _COLUMNS:
            cells = decisions[spelling]
            values = cells.to_pylist() if hasattr(cells, "to_pylist") else cells
            columns[column] = ["" if value is None or value != value else str(value).strip() for value in values]
    return name, columns if len(decisions) else None


def _read_sheet(path: Path) -> pa.Table:
    """Excel saves CSV in the encoding of its country. Any of them will do here, as `verdict` and `pair` are ASCII."""
    path.stat()  # so that a missing file is named
    with suppress(ValueError):
        return read_records(Source(path, _COLUMNS)).table
    try:
        return read_records(Source(path, _COLUMNS, encoding="latin-1")).table
    except ValueError as error:
        raise InputError(f"{path}: ", error) from error
