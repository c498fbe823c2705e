"""Two training-free re-rankers of image retrieval, written from their papers, on a neighbour graph."""

from typing import NamedTuple

import numba
import numpy as np
from scipy import sparse

import gpusos
from gpusos.base.host import slices


class Graph(NamedTuple):
    """Each row is best first, and starts with the document itself. A cosine of 0 or less only fills a place."""

    neighbors: np.ndarray
    cosines: np.ndarray

    @classmethod
    def of(cls, first_order: gpusos.Similarity, width: int = 256) -> "Graph":
        found = first_order.neighbors(width)
        own = np.arange(len(found.indices), dtype=np.int32)
        return cls(np.c_[own, found.indices].astype(np.int32), np.c_[np.ones(len(own), np.float32), found.scores])

    def links(self, values: np.ndarray) -> sparse.csr_array:
        """The positive `values`, at as many of each row's first neighbours as they have columns."""
        kept = values > 0
        starts = np.r_[0, np.cumsum(kept.sum(axis=1))].astype(np.int32)
        columns = self.neighbors[:, : values.shape[1]][kept]
        return sparse.csr_array((values[kept].astype(np.float32), columns, starts), shape=(len(values),) * 2)

    def nearest(self, k: int) -> sparse.csr_array:
        return self.links(self.cosines[:, :k] > 0)

    def mutual(self, k: int) -> sparse.csr_array:
        nearest = self.nearest(k)
        return sparse.csr_array(nearest.multiply(nearest.T))


def k_reciprocal(
    graph: Graph, rows: np.ndarray, cosines: np.ndarray, k1: int, k2: int, share: float = 0.3
) -> np.ndarray:
    """Scores of `rows` with every document by k-reciprocal encoding (Zhong and others, 2017).

    `cosines` are those of `rows` with every document, and `share` is the paper's λ. As in the authors' code, the
    original distance is the squared Euclidean one. It is divided by 2, its largest value for vectors without negative
    entries, where they divide by each row's largest. An entry that expansion adds from beyond the graph gets the row's
    last known cosine, so the graph should be a few times as wide as `k1`.
    """
    close, closer = graph.mutual(k1 + 1), graph.mutual(round(k1 / 2) + 1)
    shared = (close @ closer).multiply(close).tocsr()
    shared.data = (3 * shared.data > 2 * np.diff(closer.indptr)[shared.indices]).astype(np.float32)
    expanded = ((close + shared @ closer) > 0).astype(np.float32)
    last = graph.cosines[:, -1:].clip(0)
    weights = expanded.multiply(last) + expanded.multiply(graph.links(graph.cosines - last))
    weights = sparse.csr_array(expanded + sparse.csr_array(weights).expm1())  # exp(-distance), but for a factor
    encoded = _unit(graph.nearest(k2) @ _unit(weights, 1), 1)
    asked, columns = encoded[rows], encoded.T.tocsr()
    overlap = np.zeros(cosines.shape, np.float32)
    _add_minima(asked.indptr, asked.indices, asked.data, columns.indptr, columns.indices, columns.data, overlap)
    return (1 - share) * overlap / (2 - overlap) + share * cosines


def gnn(graph: Graph, rows: np.ndarray, k1: int, k2: int) -> np.ndarray:
    """Scores of `rows` with every document by the two layers of GNN re-ranking (Zhang and others, 2020)."""
    features, edges = graph.nearest(k1), graph.links(graph.cosines[:, :k2].clip(0) ** 2)
    features = _unit(edges @ (features + features.T), 2)
    features = features + features.T
    # The second layer is nearly dense, so it is never held whole.
    lengths = np.concatenate([_lengths(edges[block] @ features, 2) for block in slices(edges.shape[0], 1024)])
    edges = _divided(edges, lengths)
    asked = (edges[rows[block]] @ features for block in slices(len(rows), 64))
    return np.vstack([(edges @ (features @ block.T.toarray(order="C"))).T for block in asked]).copy(order="C")


def _lengths(rows: sparse.csr_array, norm: int) -> np.ndarray:
    """SciPy's own norm would first sort every row."""
    return sparse.csr_array((rows.data**norm, rows.indices, rows.indptr), rows.shape).sum(axis=1) ** (1 / norm)


def _divided(rows: sparse.csr_array, lengths: np.ndarray) -> sparse.csr_array:
    return sparse.csr_array(sparse.diags_array(1 / np.where(lengths > 0, lengths, 1)) @ rows, dtype=np.float32)


def _unit(rows: sparse.csr_array, norm: int) -> sparse.csr_array:
    return _divided(rows, _lengths(rows, norm))


@numba.njit
def _add_minima(starts, columns, values, column_starts, holders, held, out):
    for row in range(len(out)):
        for entry in range(starts[row], starts[row + 1]):
            for other in range(column_starts[columns[entry]], column_starts[columns[entry] + 1]):
                out[row, holders[other]] += min(values[entry], held[other])
