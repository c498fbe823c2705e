"""What a model returns."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from gpusos.base.buffers import pack, to_arrow
from gpusos.base.errors import InputError, InputTypeError, Parameter
from gpusos.base.printing import inert
from gpusos.collection import Collection
from gpusos.io.columns import find_column, list_columns

if TYPE_CHECKING:
    import pandas

SHOWN = 5  # rows, and entries of a row, in a repr
LONGEST_NAME = 80


@dataclass(frozen=True, eq=False)
class Neighbors:
    """The nearest documents of each row, best first. A score of 0 or less is filler, not a match.

    Attributes
    ----------
    indices : array of int of shape (rows, k)
        Positions in the collection. Under a filter, a place without a match has -1, and the score 0.
    scores : float32 array of shape (rows, k)
    rows : array of int
        The position of each row: in the collection, or among the queries.
    documents : int
        The size of the collection.

    Examples
    --------
    >>> gpusos.Similarity(order=1).fit([[1, 0], [3, 4]]).neighbors(k=1)
    Neighbors: 1 for each of 2 rows, among 2 documents
      0: 1 (0.600)
      1: 0 (0.600)
    """

    indices: np.ndarray
    scores: np.ndarray
    rows: np.ndarray
    documents: int
    _cosines: Callable[[np.ndarray, np.ndarray], np.ndarray] | None = None  # None at first order
    _subjects: Collection | None = None  # that `rows` count in, if they came as a Collection
    _collection: Collection | None = None

    def __len__(self) -> int:
        return len(self.indices)

    def __repr__(self) -> str:
        lines = [
            f"Neighbors: {self.indices.shape[1]:,} for each of {len(self):,} rows, among {self.documents:,} documents"
        ]
        for row, indices, scores in zip(self.rows[:SHOWN], self.indices, self.scores, strict=False):
            matched = zip(indices[: SHOWN + 1], scores, strict=False)
            matches = [(_name(self._collection, index), score) for index, score in matched if score > 0]
            if matches and self._collection is not None and self._collection.titles is not None:
                lines += [f"  {_name(self._subjects, row)}", *(f"    {s:.3f}  {name}" for name, s in matches[:SHOWN])]
                lines += ["    …"] * (len(matches) > SHOWN)
            else:
                lines.append(f"  {_name(self._subjects, row)}: {_listed(matches) or 'no match'}")
        return "\n".join(lines + ["  …"] * (len(self) > SHOWN))

    def __getstate__(self) -> dict[str, Any]:
        """A pickle takes the cosines along, not the model that gives them; and of the documents, ids and titles."""
        state = {
            name: Collection(value.ids, titles=value.titles) if isinstance(value, Collection) else value
            for name, value in vars(self).items()
        }
        if self._cosines is None:
            return state
        _, rows, neighbors = self._matches()
        return state | {"_cosines": partial(_known, self._cosines(rows, neighbors))}

    def _matches(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        matched = self.scores > 0
        return matched, np.repeat(self.rows, matched.sum(axis=1)), self.indices[matched]

    def to_sparse(self) -> sp.csr_array:
        """The matches as a graph.

        Returns
        -------
        scipy.sparse.csr_array of shape (rows, documents)

        Examples
        --------
        >>> model = gpusos.Similarity(order=1).fit(["red apple", "green apple", "blue sky"])
        >>> model.neighbors(k=2).to_sparse().nnz
        2
        """
        rows, places = np.nonzero(self.scores > 0)
        entries = self.scores[rows, places], (rows.astype(np.int32), self.indices[rows, places].astype(np.int32))
        return sp.csr_array(entries, shape=(len(self), self.documents))

    def to_table(self, columns: str | Sequence[str] = (), *, keep_unmatched: bool = False) -> pa.Table:
        """The matches as a table, with a line for each.

        Parameters
        ----------
        columns : str or list of str
            Columns of the documents to carry along: "url" gives `url` and `neighbor_url`.
        keep_unmatched : bool
            Whether a row without any match gets one line, with nulls for its neighbour.

        Returns
        -------
        pyarrow.Table
            `row`, `rank` (from 1), `neighbor`, `score` and the first-order `cosine`. Documents that came as a
            `Collection` are named as well, in `id` and `neighbor_id`.

        Examples
        --------
        >>> model = gpusos.Similarity(order=1).fit(["red apple", "green apple", "blue sky"])
        >>> model.neighbors(k=2).to_table()["neighbor"].to_pylist()
        [1, 0]
        """
        matched, rows, neighbors = self._matches()
        scores = self.scores[matched]
        cosines = self._cosines(rows, neighbors) if self._cosines else scores
        ranks = np.nonzero(matched)[1] + 1
        numbers = {"row": rows, "rank": ranks, "neighbor": neighbors, "score": scores, "cosine": cosines}
        table = pa.Table.from_arrays(list(map(to_arrow, numbers.values())), list(numbers))
        if keep_unmatched:
            table = with_unmatched(table, "row", self.rows, matched.sum(axis=1))
        sides = {"": (self._subjects, table["row"]), "neighbor_": (self._collection, table["neighbor"])}
        for prefix, (documents, positions) in sides.items():
            if documents is not None:
                table = table.append_column(f"{prefix}id", _ids_at(documents, positions))
        return with_columns(table, columns, sides)

    def to_pandas(self, columns: str | Sequence[str] = (), *, keep_unmatched: bool = False) -> "pandas.DataFrame":
        """`to_table` as a data frame. It needs pandas.

        Parameters
        ----------
        columns, keep_unmatched
            As for `to_table`.

        Returns
        -------
        pandas.DataFrame

        Examples
        --------
        >>> import pandas
        >>> frame = pandas.DataFrame({"title": ["Red apple", "Green apple"]})
        >>> gpusos.Similarity().fit(frame).neighbors(k=1).to_pandas("title")["neighbor_title"].tolist()
        ['Green apple', 'Red apple']
        """
        return self.to_table(columns, keep_unmatched=keep_unmatched).to_pandas()


def with_unmatched(table: pa.Table, name: str, rows: np.ndarray, matches: np.ndarray) -> pa.Table:
    """The table has that many `matches` for each of `rows` in turn. Those with none get a line with `name` alone."""
    lines = np.maximum(matches, 1)
    is_match = np.repeat(matches > 0, lines)
    buffers = [pa.py_buffer(np.packbits(is_match, bitorder="little")), pa.py_buffer(np.cumsum(is_match) - 1)]
    table = table.take(pa.Array.from_buffers(pa.int64(), len(is_match), buffers))
    return table.set_column(table.column_names.index(name), name, to_arrow(np.repeat(rows, lines)))


def with_columns(
    table: pa.Table, wanted: str | Sequence[str], sides: Mapping[str, tuple[Collection | None, pa.ChunkedArray]]
) -> pa.Table:
    """With the wanted columns of each side's documents, at that side's positions, and under its prefix."""
    for name in dict.fromkeys([wanted] if isinstance(wanted, str) else wanted):
        require_column(name, [documents for documents, _ in sides.values()])
        for prefix, (documents, positions) in sides.items():
            if (column := _column(documents, name)) is None:
                continue
            values, label = column.take(positions), prefix + name
            while label in table.column_names and not table[label].equals(values):
                label = f"original_{label}"  # the documents may have a `score` of their own
            if label not in table.column_names:
                table = table.append_column(label, values)
    return table


def require_column(name: str, sides: Sequence[Collection | None]) -> None:
    """One of them must have it: queries seldom have all the columns of the documents."""
    if not isinstance(name, str):
        raise InputTypeError(Parameter("columns"), f" must be names of columns; got {name!r}")
    if all(_column(documents, name) is None for documents in sides):
        names = [] if sides[-1] is None else sides[-1].columns.column_names
        raise InputError(f"the collection has no column {name!r} to include; {list_columns(names)}")


def _column(documents: Collection | None, name: str) -> pa.ChunkedArray | None:
    if documents is None:
        return None
    if name == "title" and documents.titles is not None:  # whatever the input calls it
        return pa.chunked_array([documents.titles])
    position = find_column(documents.columns.column_names, name)
    return None if position is None else documents.columns[position]


def _ids_at(documents: Collection, positions: pa.ChunkedArray) -> pa.Array:
    distinct = positions.combine_chunks().dictionary_encode()
    return pack([documents.ids[position] for position in distinct.dictionary.to_pylist()]).take(distinct.indices)


def _name(documents: Collection | None, position: int) -> str:
    if documents is None:
        return str(position)
    title = None if documents.titles is None else documents.titles[int(position)].as_py()
    name = f"{documents.ids[position]}  {title}" if title else str(documents.ids[position])
    return inert(name[:LONGEST_NAME]) + "…" * (len(name) > LONGEST_NAME)


def _known(cosines: np.ndarray, rows: np.ndarray, neighbors: np.ndarray) -> np.ndarray:
    return cosines


def _listed(parts: Sequence[tuple[Any, float]]) -> str:
    return ", ".join([f"{key} ({score:.3f})" for key, score in parts[:SHOWN]] + ["…"] * (len(parts) > SHOWN))


class Part(NamedTuple):
    """One of the `Views`, or one part of the vectors of `Multilevel`."""

    cosine: float  # in this part alone
    contribution: float  # to the whole cosine


@dataclass(frozen=True)
class Explanation:
    """Why two documents are alike, as `Similarity.explain` tells it. Contributions come largest first.

    Attributes
    ----------
    score, cosine : float
        At the model's order, and at first order.
    terms : list of (str or int, float)
        The shared terms, or columns. Their contributions add up to `cosine`.
    neighbors : list of (int, float)
        The documents that both resemble. Above first order, their contributions add up to `score`.
    parts : dict
        For `Views` and `Multilevel`: each part's own `cosine`, and its `contribution`. Embeddings add no `terms`.

    Examples
    --------
    >>> gpusos.Similarity(order=1).fit([[1, 0], [3, 4]]).explain(0, 1)
    score 0.600, cosine 0.600
    shared terms (1): 0 (0.600)
    """

    score: float
    cosine: float
    terms: list[tuple[str | int, float]]
    neighbors: list[tuple[int, float]]
    parts: dict[str, Part] = field(default_factory=dict)
    _ids: Sequence[str] = field(default=(), compare=False)  # of the first `neighbors`, if they have any

    def __repr__(self) -> str:
        named = [(inert(name), share) for name, (_, share) in zip(self._ids, self.neighbors, strict=False)]
        neighbors = [*named, *self.neighbors[len(named) :]]
        shared: dict[str, Sequence[tuple[Any, float]]] = {"terms": self.terms, "neighbours": neighbors}
        lines = [f"shared {name} ({len(parts):,}): {_listed(parts)}" for name, parts in shared.items() if parts]
        levels = [f"{name}: cosine {cosine:.3f}, adds {adds:.3f}" for name, (cosine, adds) in self.parts.items()]
        return "\n".join([f"score {self.score:.3f}, cosine {self.cosine:.3f}", *levels, *lines])
