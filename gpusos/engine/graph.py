"""The neighbour graph: what profiles are made from, and what maps and first-order answers read."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from gpusos.backends.protocol import Array, Top
from gpusos.base.host import Result
from gpusos.engine.scores.matrix import ScoreMatrix, WrappedScores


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


class GraphScores(WrappedScores):
    """Scores whose best are known from their graph, as far as that goes."""

    def __init__(self, inner: ScoreMatrix, graph: Graph) -> None:
        super().__init__(inner)
        self.graph = graph

    def top(self, k: int, then: Callable[[slice, Top], Result], stage: str) -> Iterator[Result]:
        if not self.graph.has(k):
            return self.inner.top(k, then, stage)
        return self._top_of(self.graph.top(slice(None), k), then)

    def pair_chunks(self, least: float, stage: str) -> Iterator[tuple[slice, sp.csr_array]]:
        return self.inner.pair_chunks(least, stage)
