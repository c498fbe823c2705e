"""The neighbour graph: what profiles are made from, and what maps and first-order answers read."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gpusos.backends.protocol import Array, Top
from gpusos.engine.scores.matrix import ScoreMatrix


@dataclass(frozen=True, eq=False)
class Graph:
    """Each document's best scores as they are, before any diagonal rule: so, as a rule, its own comes first.

    Both arrays have a row for each document, best first, with ties in the order of their columns.
    """

    indices: Array  # int32
    scores: Array  # float32

    @classmethod
    def of(cls, scores: ScoreMatrix, places: int, stage: str) -> "Graph":
        """The graph of a score matrix, on its device."""
        shape = len(scores), min(places, scores.shape[1])
        graph = cls(scores.backend.xp.empty(shape, np.int32), scores.backend.xp.empty(shape, np.float32))

        def store(rows: slice, top: Top) -> None:
            graph.indices[rows], graph.scores[rows] = top

        list(scores.top(shape[1], store, stage))
        return graph

    def moved(self, move: Callable[[Array], Array]) -> "Graph":
        """On the host or the device, by a backend's `get` or `put`."""
        return Graph(move(self.indices), move(self.scores))

    def has(self, places: int) -> bool:
        return self.indices.shape[1] >= min(places, len(self.indices))

    def top(self, rows: slice | Array, places: int) -> Top:
        return Top(self.indices[rows, :places], self.scores[rows, :places])
