"""Term weights learnt from the collection's own neighbours, for the smooth profiles of many short texts.

Two short texts can be each other's nearest by one rare word that they share by accident, and among many texts such
matches fill every list. A term that marks a topic is different: those that share it tend to share other terms too.
"""

import numpy as np

from gpusos.backends.protocol import Backend, Csr
from gpusos.engine import dense, transfer
from gpusos.engine.filters import Filter, filtered
from gpusos.engine.scores.cosines import Cosines
from gpusos.engine.scores.matrix import Matrix, ScoreMatrix, StoredScores, neighbor_tiles

# With fewer documents the weights lose as often as they gain, and with more terms they change almost nothing.
FEWEST_DOCUMENTS, MOST_TERMS = 4097, 40
SAMPLED, NEIGHBORS = 2048, 16
# A large collection's last few documents have no say, so that adding some leaves the weights, and with them the graph.
STEADY_FROM, STEADY_FOR = 65536, 4096


def learn_term_weights(first: Cosines) -> np.ndarray | None:
    """A float32 weight for each column; None where they would not help. The sums are on the host, in one order."""
    vectors, count = first.vectors, len(first.vectors)
    if not isinstance(vectors.matrix, Csr) or count < FEWEST_DOCUMENTS:
        return None
    if np.diff(vectors.matrix.offsets)[vectors.held_at(np.arange(count))].mean() > MOST_TERMS:
        return _beside_embeddings(first) if first.sums == "any" else None
    used = count - count % STEADY_FOR if count > STEADY_FROM else count
    sample, width = np.arange(SAMPLED) * used // SAMPLED, vectors.shape[1]
    scores = first.exact.take(vectors.backend.put(sample))
    if used < count:
        scores = filtered(scores, Filter(among=np.arange(count) < used))
    nearest = dense.join(np, (top for _, top in neighbor_tiles(scores, NEIGHBORS, "")))
    rows, places = np.nonzero(nearest.scores > 0)
    if not len(rows):
        return None
    sampled, linked = vectors.take(sample).entries(), vectors.take(nearest.columns[rows, places]).entries()
    products = sampled[rows].astype(np.float64).multiply(linked).tocsr()
    link = np.repeat(np.arange(len(rows)), np.diff(products.indptr))
    shares = products.data / nearest.scores[rows, places][link]  # of each link's cosine, for each term that it has
    votes = np.bincount(products.indices, (shares > 0) * np.clip(1 - shares, 0, 1), width)
    support = (votes + 4) / (np.bincount(sampled.indices, minlength=width) + 3)
    fragile = len(np.unique(link[shares > 0.5])) / len(rows)  # the share of links that rest on one term
    return (1 - fragile + fragile * np.sqrt(np.sqrt(support))).astype(np.float32)


def _beside_embeddings(first: Cosines) -> np.ndarray | None:
    """Columns that most rows fill are an embedding's. The terms learn their weights alone, and keep their share."""
    held, backend = first.vectors, first.vectors.backend
    frequencies = backend.get(backend.statistics(held.matrix, count=True).frequencies)
    columns = np.flatnonzero(2 * frequencies <= len(held.matrix)).astype(np.int32)
    if len(columns) == len(frequencies) or not frequencies[columns].any():
        return None
    terms = transfer.narrowed(held.space, held.matrix, columns)
    own = learn_term_weights(Cosines(StoredScores(held.space, backend.unit_rows(terms), held.index), "coarse", False))
    if own is None:
        return None
    squares, weights = np.square(backend.get(terms.data), dtype=np.float64), np.ones(len(frequencies), np.float32)
    weights[columns] = own / np.sqrt(np.average(own[backend.get(terms.indices)] ** 2, weights=squares))
    return weights


class WeightedCosines(Cosines):
    """The cosines of the same vectors under other term weights."""

    def __init__(self, first: Cosines, weights: np.ndarray) -> None:
        held = first.vectors
        self.weights = held.backend.put(weights)
        vectors = StoredScores(held.space, self._weighted(held.backend, held.matrix), held.index)
        super().__init__(vectors, first.sums, False, first.approximate is not None)

    def of(self, vectors: Matrix) -> ScoreMatrix:
        return super().of(self._weighted(self.vectors.backend, vectors))

    def _weighted(self, backend: Backend, vectors: Csr) -> Csr:
        return backend.unit_rows(vectors.with_entries(vectors.indices, vectors.data * self.weights[vectors.indices]))
