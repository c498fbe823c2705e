"""From vectors to one score for each document, and from those scores to hits."""

from typing import Any

import numpy as np

from gpusos.backends.protocol import Array, Backend
from gpusos.engine import dense
from gpusos.engine.copies import held_once
from gpusos.engine.cosines import Cosines
from gpusos.engine.rows import Rows
from gpusos.engine.stored import Matrix
from gpusos.engine.workspace import Workspace
from gpusos.intake import placing


def only_row(rows: Rows) -> Array:
    return rows.tile(slice(0, 1))[0]


def mean_row(rows: Rows, positions: np.ndarray) -> Array:
    """The mean score with the documents at `positions`: for cosines, the product with the mean of their vectors."""
    sums = rows.take(rows.backend.put(positions)).each_tile(lambda _, tile: tile.sum(axis=0, dtype=np.float64), "")
    return (sum(sums, rows.backend.xp.zeros(rows.shape[1])) / len(positions)).astype(np.float32)


def best(backend: Backend, scores: Array, k: int, without: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The positions and scores of the best k, on the host. Those left out come last, if at all, with a score of 0."""
    tile = backend.xp.maximum(scores, 0).astype(np.float32)[None]
    tile[0, backend.put(without)] = -1
    columns, found = dense.best_of(backend, tile, min(k, len(scores)))
    return backend.get(columns)[0].astype(np.int64), np.maximum(backend.get(found)[0], 0)


def hits(backend: Backend, scores: Array, k: int, without: np.ndarray) -> np.ndarray:
    """The positions of the best matches: at most k."""
    positions, found = best(backend, scores, k, without)
    return positions[found > 0]


def rocchio(scores: Array, documents: Rows, relevant: np.ndarray) -> Array:
    """Ranks as the query `q + 2 · mean(relevant)` does, on the scale of a cosine."""
    return (scores + 2 * mean_row(documents, relevant)) / 3 if len(relevant) else scores


def unit(space: Workspace, vectors: Any) -> Matrix:
    """A copy on the device, with rows of unit length."""
    return placing.unit_vectors(space, "vectors", vectors)


def cosines_of(space: Workspace, vectors: Any) -> Cosines:
    return Cosines(held_once(space, unit(space, vectors)), fixed_point=True, fast=False)
