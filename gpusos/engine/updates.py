"""The vectors and the neighbour graph of a collection that has lost some documents and gained others at its end."""

import numpy as np

from gpusos.backends.protocol import Array, Csr, best_of
from gpusos.engine import sparse
from gpusos.engine.graph import Graph
from gpusos.engine.parts import part_of
from gpusos.engine.scores.cosines import Cosines
from gpusos.engine.scores.matrix import Matrix, ScoreMatrix, StoredScores, as_dense, as_sparse, take_rows
from gpusos.engine.scores.sparse import SparseScores
from gpusos.engine.term_weights import WeightedCosines

MOST_REDONE = 0.45  # of the rows: all of them cost as much as half, since they are one triangle


def updated_vectors(
    old: StoredScores, kept: np.ndarray, columns: np.ndarray | None, width: int, new: Matrix | None
) -> Matrix:
    """A copy of the `kept` rows, with their columns moved to `columns` among `width`, and then the new rows."""
    space, xp = old.space, old.backend.xp
    matrix = take_rows(space, old.matrix, old.held_at(kept))
    if not isinstance(matrix, Csr):
        return matrix if new is None else xp.concatenate([matrix, as_dense(space, new)])
    indices = matrix.indices if columns is None else old.backend.put(columns.astype(np.int32))[matrix.indices]
    matrix = Csr(matrix.indptr, indices, matrix.data, width).knowing(matrix.offsets)
    return matrix if new is None else sparse.stack(xp, [matrix, as_sparse(space, new)])


def scores_hold(old: Cosines, new: Cosines, to_the_bit: bool, rows_moved: bool) -> bool:
    """Whether a pair scores as it did. Term weights, the route and the width of the sums follow the collection."""
    if isinstance(old, WeightedCosines) or isinstance(new, WeightedCosines):
        earlier, later = old.vectors.matrix.data, new.vectors.matrix.data
        if rows_moved or len(later) < len(earlier) or bool(abs(later[: len(earlier)] - earlier).max()):
            return False
    before, after = old.product, new.product
    if isinstance(before, SparseScores) and isinstance(after, SparseScores):
        return before.right.wide == after.right.wide or not to_the_bit
    return not to_the_bit


def updated_graph(old: Graph, kept: np.ndarray, scores: ScoreMatrix, places: int, stage: str) -> Graph | None:
    """The graph of `scores`, whose first rows are the `kept` ones of `old`; None if there is no time to gain.

    A list that has lost a document is found again. Any other can change only by taking in new documents.
    """
    backend, xp, count = scores.backend, scores.backend.xp, len(scores)
    if not len(kept) or old.indices.shape[1] < (places := min(places, count)):
        return None
    graph = Graph(xp.empty((count, places), np.int32), xp.empty((count, places), np.float32))
    is_whole = np.zeros(count, bool)
    is_whole[: len(kept)] = _copy_lists(old, kept, graph, scores)
    whole, redone = np.flatnonzero(is_whole), np.flatnonzero(~is_whole)
    if len(redone) > MOST_REDONE * count:
        return None
    if len(redone):
        found, rows = Graph.of(scores.take(backend.put(redone)), places, stage), backend.put(redone)
        graph.indices[rows], graph.scores[rows] = found.indices, found.scores
    if count > len(kept):
        _take_in(graph, whole, part_of(scores, whole, np.arange(len(kept), count)), len(kept), stage)
    return graph


def _copy_lists(old: Graph, kept: np.ndarray, graph: Graph, scores: ScoreMatrix) -> np.ndarray:
    """In the new numbering. Returns whether each list still has all its documents."""
    backend, places = scores.backend, graph.indices.shape[1]
    if len(kept) == len(old.indices):
        graph.indices[: len(kept)], graph.scores[: len(kept)] = old.top(slice(None), places)
        return np.ones(len(kept), bool)
    numbers = np.full(len(old.indices), -1, np.int32)
    numbers[kept] = np.arange(len(kept))
    numbers = backend.put(numbers)

    def work(rows: slice) -> np.ndarray:
        columns, graph.scores[rows] = old.top(backend.put(kept[rows]), places)
        graph.indices[rows] = numbers[columns]
        return backend.get(graph.indices[rows].min(axis=1)) >= 0

    return np.concatenate(list(scores.space.map(work, scores.space.tiles(len(kept), places))))


def _take_in(graph: Graph, rows: np.ndarray, with_new: ScoreMatrix, first_new: int, stage: str) -> None:
    """Merges into the lists of these rows their scores with the new documents, which lose ties as they come last."""
    backend, xp, places = with_new.backend, with_new.backend.xp, graph.indices.shape[1]

    def work(at: slice, tile: Array) -> None:
        beaten = np.flatnonzero(backend.get(tile.max(axis=1) > graph.scores[backend.put(rows[at]), -1]))
        if len(beaten):
            changed = backend.put(rows[at][beaten])
            best = best_of(backend, xp.concatenate([graph.scores[changed], tile[backend.put(beaten)]], axis=1), places)
            listed = xp.take_along_axis(graph.indices[changed], xp.minimum(best.columns, places - 1), axis=1)
            graph.indices[changed] = xp.where(best.columns < places, listed, best.columns + (first_new - places))
            graph.scores[changed] = best.scores

    tiles = with_new.space.tiles(len(rows), with_new.shape[1] + 2 * places)
    with_new.space.run(lambda at: work(at, with_new.tile(at)), tiles, stage and f"{stage}: merging")
