"""The fitted documents as users name them: by id, and by the values in their columns."""

from collections.abc import Iterable
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpusos.base import checks
from gpusos.base.buffers import flags, to_numpy
from gpusos.base.errors import InputError, InputTypeError, Parameter
from gpusos.collection import Collection
from gpusos.engine.filters import Filter
from gpusos.engine.parts import Groups
from gpusos.inputs import is_missing
from gpusos.io.columns import as_cells, find_column, list_columns
from gpusos.io.frames import as_column
from gpusos.io.strings import EMPTY

_REPEATED = -1


class Catalog:
    """Documents that came without ids are numbered from 0. What is looked up once is kept for the next question."""

    def __init__(self, collection: Collection | None, count: int) -> None:
        self.collection, self.count = collection, count
        self._encoded: dict[str, tuple[np.ndarray, pa.Array]] = {}

    # Ids.

    def positions(self, name: str, value: Any) -> np.ndarray:
        """From integers, a slice or a mask; or from strings, which are ids."""
        if isinstance(value, pa.Array | pa.ChunkedArray):
            value = value.to_numpy(zero_copy_only=False)
        found = value if isinstance(value, slice) else np.atleast_1d(checks.on_host(value))
        if not isinstance(found, slice) and found.ndim == 1 and found.dtype.kind in "UO":
            given = _items(value)
            if all(isinstance(item, str) for item in given):
                return self.of_ids(name, given)
            if any(isinstance(item, str) for item in given):
                raise InputTypeError(Parameter(name), " must be either positions or ids, not a mix")
            found = np.array([False if is_missing(item) else item for item in given])  # a mask from a comparison
            if found.dtype != bool and any(map(is_missing, given)):
                raise InputTypeError(Parameter(name), " has a missing value among its positions")
        return checks.positions(name, found, self.count)

    def subset(self, name: str, value: Any) -> np.ndarray:
        """`positions`, where naming a document twice means nothing. So a 0 or a 1 for each was meant as a mask."""
        found = self.positions(name, value)
        if len(found) == self.count > 2 and found.max() <= 1:
            raise InputError(Parameter(name), " has a 0 or a 1 for each document; for a mask, give booleans")
        return found

    def chosen(self, rows: Any, ids: Any) -> np.ndarray | None:
        if rows is not None and ids is not None:
            raise InputError("give either ", Parameter("rows"), " or ", Parameter("ids"), ", not both")
        return self.of_ids("ids", ids) if ids is not None else None if rows is None else self.positions("rows", rows)

    def of_ids(self, name: str, ids: Any) -> np.ndarray:
        """An integer stands for the id that spells it."""
        found = []
        for one in _items(ids):
            if isinstance(one, bool) or not isinstance(one, str | Integral):
                raise InputTypeError(Parameter(name), f" must be ids, as strings or integers; got {one!r}")
            if (position := self._by_id.get(str(one))) is None:
                raise InputError(Parameter(name), f": no document has the id {str(one)!r}")
            if position == _REPEATED:
                raise InputError(Parameter(name), f": several documents have the id {str(one)!r}")
            found.append(position)
        return np.array(found, np.int64)

    def has(self, id: str) -> bool:
        return id in self._by_id

    @cached_property
    def _by_id(self) -> dict[str, int]:
        ids = list(map(str, range(self.count) if self.collection is None else self.collection.ids))
        positions = dict(zip(ids, range(self.count), strict=True))
        if len(positions) < self.count:
            positions |= {one: _REPEATED for position, one in enumerate(ids) if positions[one] != position}
        return positions

    # Filters.

    def filter(
        self, among: Any, same: Any, different: Any, rows: np.ndarray, queries: "Catalog | None"
    ) -> Filter | None:
        """For the fitted documents at `rows`, or for the queries."""
        mask = None
        if among is not None:
            mask = np.zeros(self.count, bool)
            mask[self.subset("among", among)] = True
        alike, apart = (
            [self._groups(name, column, rows, queries) for column in self._several(given)]
            for name, given in (("same", same), ("different", different))
        )
        if mask is None and not alike and not apart:
            return None
        return Filter(mask, _intersection(alike) if alike else None, tuple(apart))

    def _several(self, given: Any) -> list[Any]:
        """A list holds a value for each document, or else columns."""
        if not isinstance(given, list) or not all(isinstance(item, str | tuple) for item in given):
            return [] if given is None else [given]
        names = [] if self.collection is None else self.collection.columns.column_names
        are_columns = (isinstance(item, tuple) or find_column(names, item) is not None for item in given)
        return given if len(given) != self.count or all(are_columns) else [given]

    def _groups(self, name: str, column: Any, rows: np.ndarray, queries: "Catalog | None") -> Groups:
        """A missing value equals no other, so each is a group of its own."""
        is_pair = isinstance(column, tuple) and len(column) == 2 and (queries is not None or self.count != 2)
        if is_pair and queries is None:
            raise InputError(Parameter(name), " takes a pair only with ", Parameter("queries"))
        if queries is not None and not is_pair and not isinstance(column, str):
            raise InputError(
                "with queries, ", Parameter(name), " must name a column, or be a pair: (the queries', the documents')"
            )
        ours, theirs = column if is_pair else (column, column)
        groups, values = self._encode(name, theirs, "the documents")
        if queries is None:
            return Groups(groups[rows], groups)
        own, own_values = queries._encode(name, ours, "the queries")
        unmet = int(groups.max()) + 1
        shared = pc.index_in(own_values, values)
        known = np.array([unmet if group is None else group for group in [*shared.to_pylist(), None]], np.int32)
        return Groups(known[np.minimum(own, len(own_values))], groups)

    def _encode(self, name: str, column: Any, whose: str) -> tuple[np.ndarray, pa.Array]:
        """The group of each document, and the values of the first groups. The others are the missing values."""
        if not isinstance(column, str):
            if not isinstance(column, Iterable) or len(cells := as_column(checks.on_host(column))) != self.count:
                wanted = f"a column's name, or a value for each of {whose} ({self.count:,})"
                raise InputError(Parameter(name), f" must be {wanted}")
            return _encoded(cells, name)
        if column not in self._encoded:
            table = pa.table({}) if self.collection is None else self.collection.columns
            if (position := find_column(table.column_names, column)) is None:
                listed = list_columns(table.column_names)
                raise InputError(Parameter(name), f": the table of {whose} has no column {column!r}; {listed}")
            self._encoded[column] = _encoded(table[position], column)
        return self._encoded[column]


def _items(given: Any) -> list[Any]:
    if isinstance(given, str) or not isinstance(given, Iterable):
        return [given]
    if hasattr(given, "to_pylist"):
        return given.to_pylist()
    return np.atleast_1d(checks.on_host(given)).tolist() if hasattr(given, "device") else list(given)


def _encoded(column: pa.ChunkedArray, name: str) -> tuple[np.ndarray, pa.Array]:
    if pa.types.is_integer(column.type) and len(column) and not column.null_count:  # spares spelling them all
        numbers = column.combine_chunks().dictionary_encode()
        return to_numpy(numbers.indices, np.int32), numbers.dictionary.cast(pa.large_string())
    cells = as_cells(column, name)
    is_filled = pc.not_equal(cells, EMPTY)
    filled, distinct = flags(is_filled), cells.filter(is_filled).dictionary_encode()
    groups = (len(distinct.dictionary) + np.cumsum(~filled) - 1).astype(np.int32)
    if len(distinct):
        groups[filled] = to_numpy(distinct.indices, np.int32)
    return groups, distinct.dictionary


def _intersection(several: list[Groups]) -> Groups:
    """The groups of those that agree in all."""
    both = np.concatenate(several[0])
    for groups in several[1:]:
        both = np.unique(both.astype(np.int64) << 32 | np.concatenate(groups), return_inverse=True)[1]
    return Groups(*np.split(both.astype(np.int32), [len(several[0].of_rows)]))
