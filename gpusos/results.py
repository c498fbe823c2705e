"""What a model returns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from gpusos.base.buffers import pack, to_arrow

SHOWN = 5  # rows, and entries of a row, in a repr


@dataclass(frozen=True, eq=False)
class Neighbors:
    """The nearest documents of each row, best first. A score of 0 or less is filler, not a match.

    Attributes
    ----------
    indices : array of int of shape (rows, k)
        Positions in the collection.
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
    _row_ids: Sequence[str] | None = None  # by position, where the documents came as a Collection
    _column_ids: Sequence[str] | None = None

    def __len__(self) -> int:
        return len(self.indices)

    def __repr__(self) -> str:
        lines = [
            f"Neighbors: {self.indices.shape[1]:,} for each of {len(self):,} rows, among {self.documents:,} documents"
        ]
        for row, indices, scores in zip(self.rows[:SHOWN], self.indices, self.scores, strict=False):
            matches = [(index, score) for index, score in zip(indices, scores, strict=True) if score > 0]
            lines.append(f"  {row}: {_listed(matches) or 'no match'}")
        return "\n".join(lines + ["  …"] * (len(self) > SHOWN))

    def __getstate__(self) -> dict[str, Any]:
        """A pickle takes the cosines along, not the model that gives them."""
        if self._cosines is None:
            return vars(self)
        _, rows, neighbors = self._matches()
        return vars(self) | {"_cosines": partial(_known, self._cosines(rows, neighbors))}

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

    def to_table(self) -> pa.Table:
        """The matches as a table, with a line for each.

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
        numbers = {
            "row": rows,
            "rank": np.nonzero(matched)[1] + 1,
            "neighbor": neighbors,
            "score": scores,
            "cosine": cosines,
        }
        columns = {name: to_arrow(values) for name, values in numbers.items()}
        for name, ids, positions in (("id", self._row_ids, rows), ("neighbor_id", self._column_ids, neighbors)):
            if ids is not None:
                distinct, inverse = np.unique(positions, return_inverse=True)
                columns[name] = pack([ids[position] for position in distinct.tolist()]).take(to_arrow(inverse))
        return pa.Table.from_arrays(list(columns.values()), list(columns))


def _known(cosines: np.ndarray, rows: np.ndarray, neighbors: np.ndarray) -> np.ndarray:
    return cosines


def _listed(parts: Sequence[tuple[Any, float]]) -> str:
    return ", ".join([f"{key} ({score:.3f})" for key, score in parts[:SHOWN]] + ["…"] * (len(parts) > SHOWN))


class Part(NamedTuple):
    """One part of the vectors of `Multilevel`."""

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
        For `Multilevel`, whose `terms` are the entities alone: each part's own `cosine`, and its `contribution`.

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

    def __repr__(self) -> str:
        shared: dict[str, Sequence[tuple[Any, float]]] = {"terms": self.terms, "neighbours": self.neighbors}
        lines = [f"shared {name} ({len(parts):,}): {_listed(parts)}" for name, parts in shared.items() if parts]
        levels = [f"{name}: cosine {cosine:.3f}, adds {adds:.3f}" for name, (cosine, adds) in self.parts.items()]
        return "\n".join([f"score {self.score:.3f}, cosine {self.cosine:.3f}", *levels, *lines])
