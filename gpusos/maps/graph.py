"""Each document's nearest neighbours, as a graph."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from gpusos.base.buffers import offsets_of


@dataclass(frozen=True, eq=False)
class Graph:
    """Rows are best first. One that has too few matches is filled up with its own position and a score of 0."""

    indices: np.ndarray  # (N, k)
    scores: np.ndarray  # (N, k), from 0 to 1

    @classmethod
    def of(cls, indices: np.ndarray, scores: np.ndarray) -> "Graph":
        own = np.arange(len(indices))[:, None]
        return cls(np.where(scores > 0, indices, own), np.maximum(scores, 0) / scores.max(initial=1))

    def __len__(self) -> int:
        return len(self.indices)

    def nearest(self, k: int) -> "Graph":
        return Graph(self.indices[:, :k], self.scores[:, :k])

    def part(self, members: np.ndarray) -> "Graph":
        """The graph among `members`, which ascend and have no neighbours outside."""
        within = Graph(np.searchsorted(members, self.indices[members]), self.scores[members])
        return within.nearest(len(members) - 1)

    def matrix(self, weights: np.ndarray | None = None) -> sp.csr_array:
        """Row i holds the links from document i, with `weights` in the place of their scores."""
        linked = self.scores > 0
        values = (self.scores if weights is None else weights)[linked]
        starts = offsets_of(linked.sum(axis=1)).astype(np.int32)
        links = sp.csr_array((values, self.indices[linked].astype(np.int32), starts), shape=(len(self), len(self)))
        links.sort_indices()
        return links
