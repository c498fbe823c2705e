"""A neighbour graph from another library, checked: the door for users of FAISS, cuVS and the like."""

from typing import Any, Literal, Self

import numpy as np

from gpusos import inputs
from gpusos.base import checks
from gpusos.base.errors import InputError, InputTypeError, Parameter
from gpusos.base.host import slices

# Each metric's distance between opposite unit vectors.
FARTHEST = {"sqeuclidean": 4.0, "euclidean": 2.0, "cosine": 2.0}
SLACK = 0.25  # by which quantised indexes overshoot a cosine of 1
_TILE = 2**20  # places checked at once
_SAMPLED_ROWS = 1024


class NeighborGraph:
    """Each document's nearest neighbours and their cosines, as FAISS, cuVS, pynndescent or scikit-learn find them.

    `Similarity.fit` takes it in place of the first stage, which is the costly one.

    Parameters
    ----------
    indices : integer array of shape (documents, k)
        The positions of each row's neighbours, with or without the row itself. -1 is padding.
    scores : array of the same shape
        Their cosines. Both arrays may be of NumPy, CuPy or torch.

    Attributes
    ----------
    indices, scores : NumPy arrays of int32 and float32
        Padding is -1 and 0.

    Examples
    --------
    >>> graph = gpusos.NeighborGraph([[1, 2], [0, 2], [1, 0]], [[0.9, 0.1], [0.9, 0.2], [0.2, 0.1]])
    >>> gpusos.Similarity().fit(graph).neighbors(k=1).indices[0].tolist()
    [1]
    """

    def __init__(self, indices: inputs.Vectors, scores: inputs.Vectors) -> None:
        self.indices, self.scores = _lists(indices, "scores", scores)
        advice = "for distances, use NeighborGraph.from_distances; for inner products, normalise the vectors"
        if (largest := max(self.scores.max(), -self.scores.min())) > 1 + SLACK:
            raise InputError(Parameter("scores"), f" must be cosines, from -1 to 1; got {largest:.3g}: {advice}")
        if _nearest_is_least(self.indices, self.scores):
            raise InputError(Parameter("scores"), f" look like distances, as the nearest have the least: {advice}")
        self.scores.clip(-1, 1, out=self.scores)

    @classmethod
    def from_distances(
        cls,
        indices: inputs.Vectors,
        distances: inputs.Vectors,
        metric: Literal["sqeuclidean", "euclidean", "cosine"] = "sqeuclidean",
    ) -> Self:
        """A graph from distances.

        Parameters
        ----------
        indices, distances : arrays of shape (documents, k)
            As for `NeighborGraph`.
        metric : {"sqeuclidean", "euclidean", "cosine"}
            FAISS and cuVS give squared Euclidean distances. The first two need vectors of unit length.

        Returns
        -------
        NeighborGraph

        Examples
        --------
        >>> gpusos.NeighborGraph.from_distances([[1], [0]], [[0.5], [0.5]], metric="cosine").scores.tolist()
        [[0.5], [0.5]]
        """
        farthest = FARTHEST[checks.choice("metric", metric, tuple(FARTHEST))]
        columns, values = _lists(indices, "distances", distances)
        if not -SLACK <= values.min() <= values.max() <= farthest + SLACK:
            found = f"got {values.min():.3g} to {values.max():.3g}: normalise the vectors before you index them"
            raise InputError(Parameter("distances"), f" of unit vectors lie from 0 to {farthest:g}; {found}")
        if _nearest_is_least(columns, 1 - values):
            advice = "pass cosines to NeighborGraph itself"
            raise InputError(Parameter("distances"), f" look like scores, as the nearest have the most: {advice}")
        if metric == "euclidean":
            np.square(values, out=values)
        values *= -1 if metric == "cosine" else -0.5
        values += 1
        values[columns < 0] = 0
        return cls.unchecked(columns, values.clip(-1, 1, out=values))

    @classmethod
    def unchecked(cls, indices: np.ndarray, scores: np.ndarray) -> Self:
        """Of arrays that are already as the attributes should be."""
        graph = cls.__new__(cls)
        graph.indices, graph.scores = indices, scores
        return graph

    def __len__(self) -> int:
        return len(self.indices)

    def __repr__(self) -> str:
        return f"NeighborGraph({len(self):,} documents, {self.indices.shape[1]:,} places)"


def _lists(indices: Any, name: str, values: Any) -> tuple[np.ndarray, np.ndarray]:
    """Copies on the host, with each library's padding made the same."""
    given, numbers = _array("indices", indices), _array(name, values)
    if given.dtype.kind not in "iu":
        order = f"; they come first, and the {name} second" if numbers.dtype.kind in "iu" else ""
        raise InputTypeError(Parameter("indices"), f" must be integers, not {given.dtype}{order}")
    if given.shape != numbers.shape:
        raise InputError(f"indices and {name} must have the same shape; got {given.shape} and {numbers.shape}")
    columns, scores = np.empty(given.shape, np.int32), np.empty(given.shape, np.float32)
    for rows in slices(len(given), max(1, _TILE // given.shape[1])):
        tile, is_padding = given[rows], given[rows] == -1
        if given.itemsize >= 4:  # cuVS pads with the largest integer
            is_padding |= tile == np.iinfo(given.dtype).max
        is_outside = ((tile < 0) | (tile >= inputs.MOST_INDICES)) & ~is_padding
        _refuse(is_outside, rows, tile, "indices", "must be positions, or -1")
        _refuse(~np.isfinite(numbers[rows]) & ~is_padding, rows, numbers[rows], name, "must be finite")
        columns[rows], scores[rows] = tile, np.where(is_padding, 0, numbers[rows])
        columns[rows][is_padding] = -1
        ordered = np.sort(columns[rows], axis=1)
        is_repeated = (ordered[:, 1:] == ordered[:, :-1]) & (ordered[:, 1:] >= 0)
        _refuse(is_repeated, rows, ordered, "indices", "must not repeat a neighbour in a row")
    return columns, scores


def _array(name: str, given: Any) -> np.ndarray:
    array = inputs.as_array(given)
    if array is None or inputs.is_sparse(array):
        raise InputTypeError(Parameter(name), " must be a dense array with a row for each document")
    if not inputs.checked_shape(name, array)[0]:
        raise InputError(Parameter(name), " has no documents")
    return np.asarray(checks.on_host(array))


def _refuse(is_wrong: np.ndarray, rows: slice, values: np.ndarray, name: str, rule: str) -> None:
    if is_wrong.any():
        row, place = np.argwhere(is_wrong)[0]
        raise InputError(Parameter(name), f" {rule}; got {values[row, place]} in row {rows.start + row}")


def _nearest_is_least(columns: np.ndarray, values: np.ndarray) -> bool:
    """A row's own value tells, if it is listed. Otherwise its order does, as libraries list the nearest first."""
    are_queries = columns.max() >= len(columns)  # which have no own value
    rows = np.arange(0, len(columns), -(-len(columns) // _SAMPLED_ROWS))
    columns, values = columns[rows], np.where(columns[rows] < 0, np.nan, values[rows])
    is_own = columns == rows[:, None]
    if not are_queries and 2 * is_own.sum() > len(rows):
        own, others = values[is_own][:, None], values[is_own.any(axis=1)]
        return bool((others > own).sum() > 2 * (others < own).sum())
    steps = np.diff(values, axis=1)
    return bool((steps > 0).sum() > max(len(rows) // 2, 20 * (steps < 0).sum()))
