"""The conditions of --where, which are parsed and never run as code.

year>=2020      lang=de and type!=review      (journal="Mind and Language" or year<1990) and doi!=""
"""

import operator
import re
from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import Any, NoReturn

import numpy as np
import pyarrow as pa

from gpusos.base.buffers import to_numpy
from gpusos.base.errors import InputError
from gpusos.io.columns import as_cells, find_column, list_columns

_COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    **{"<=": operator.le, ">=": operator.ge, "==": operator.eq, "!=": operator.ne},
    **{"<": operator.lt, ">": operator.gt, "=": operator.eq},
}
_QUOTED = r"""\"[^"]*"|'[^']*'"""
_WORD = r"""(?!(?:and|or)(?![^\s(]))[^\s<>=!()&|"'][^\s<>=!()&|"]*"""
_TERM = rf"{_QUOTED}|{_WORD}(?:\s+{_WORD})*"
_CONDITION = re.compile(rf"\s*({_TERM})\s*({'|'.join(_COMPARISONS)})\s*({_TERM})", re.IGNORECASE)
_SIGN = re.compile(r"\s*(\(|\)|and\b|or\b)", re.IGNORECASE)
_NUMBER = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d{1,3})?", re.ASCII)
_DEEPEST = 32


def passing(conditions: Sequence[str], table: pa.Table, count: int) -> np.ndarray:
    """Whether each document meets them all."""
    passes = np.ones(count, bool)
    for text in conditions:
        passes &= _Reader(text, table).whole()
    return passes


class _Reader:
    """Reads one --where from left to right. `and` binds more tightly than `or`."""

    def __init__(self, text: str, table: pa.Table) -> None:
        self.text, self.table, self.at = text, table, 0

    def whole(self) -> np.ndarray:
        passes = self._any(0)
        if self.text[self.at :].strip():
            self._refuse()
        return passes

    def _any(self, depth: int) -> np.ndarray:
        passes = self._all(depth)
        while self._takes("or"):
            passes |= self._all(depth)
        return passes

    def _all(self, depth: int) -> np.ndarray:
        passes = self._one(depth)
        while self._takes("and"):
            passes &= self._one(depth)
        return passes

    def _one(self, depth: int) -> np.ndarray:
        if depth < _DEEPEST and self._takes("("):
            passes = self._any(depth + 1)
            return passes if self._takes(")") else self._refuse()
        if not (found := _CONDITION.match(self.text, self.at)):
            self._refuse()
        self.at = found.end()
        return _compared(self.table, *found.groups())

    def _takes(self, sign: str) -> bool:
        if (found := _SIGN.match(self.text, self.at)) and found[1].lower() == sign:
            self.at = found.end()
            return True
        return False

    def _refuse(self) -> NoReturn:
        rest = self.text[self.at :].strip()
        place = "" if self.at == 0 else f" from {rest!r} on" if rest else ", which ends too soon"
        raise InputError(
            f"cannot read --where {self.text!r}{place}; it takes a column, one of = != < <= > >=, and a value, as in "
            "\"year>=2020 and lang='de'\", with quotes around the whole for the shell"
        )


def _compared(table: pa.Table, name: str, sign: str, written: str) -> np.ndarray:
    """A number without quotes is compared as a number, and all else as text. An empty cell passes only `=""`."""
    name, value, compare = _unquoted(name), _unquoted(written), _COMPARISONS[sign]
    if (position := find_column(table.column_names, name)) is None:
        raise InputError(
            f"--where: the table of the documents has no column {name!r}; {list_columns(table.column_names)}"
        )
    distinct = as_cells(table[position], name).dictionary_encode()
    cells = distinct.dictionary.to_pylist()
    numbers = [_number(cell) for cell in cells]
    is_order = compare not in (operator.eq, operator.ne)
    if (number := _number(written)) is not None:
        if is_order and any(cells) and all(own is None for own in numbers):
            example = next(filter(None, cells))[:40]
            raise InputError(f"--where: column {name!r} holds texts such as {example!r}; put {written} in quotes")
        passes = [
            bool(cell) and sign == "!=" if own is None else compare(own, number)
            for cell, own in zip(cells, numbers, strict=True)
        ]
    elif (
        is_order
        and written == value
        and any(cells)
        and all(own is not None or not cell for cell, own in zip(cells, numbers, strict=True))
    ):
        raise InputError(f"--where: column {name!r} holds numbers, and {value!r} is none")
    else:
        if value.lower() in ("true", "false"):  # each program spells them in its own way
            value, cells = value.lower(), [cell.lower() for cell in cells]
        passes = [bool(cell or not value) and compare(cell, value) for cell in cells]
    return np.array(passes, bool)[to_numpy(distinct.indices, np.int32)]


def _unquoted(term: str) -> str:
    return term[1:-1].strip() if term[0] in "'\"" else term


def _number(text: str) -> Decimal | None:
    """Not a float, in which long numbers that differ would be equal."""
    return Decimal(text) if _NUMBER.fullmatch(text) else None
