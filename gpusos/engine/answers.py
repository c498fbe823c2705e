"""Neighbours and pairs, from any `Rows`. Here a document is left out of its own row."""

from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp

from gpusos.backends.protocol import Top
from gpusos.engine import dense
from gpusos.engine.rows import Rows


def neighbor_places(scores: Rows, k: int) -> int:
    return min(k, scores.shape[1] - (scores.own is not None))


def neighbors(scores: Rows, k: int, stage: str) -> Iterator[tuple[slice, Top]]:
    """The best k other documents of each tile of rows, on the host."""
    backend = scores.backend

    def finish(rows: slice, top: Top) -> tuple[slice, Top]:
        if scores.own is not None:
            top = dense.without(backend.xp, top, scores.own[rows])
        return rows, Top(*map(backend.get, top))

    return scores.top(neighbor_places(scores, k) + (scores.own is not None), finish, stage)


def pairs(scores: Rows, least: float, stage: str) -> sp.csr_array:
    found = scores.pairs(least, stage)
    if scores.own is not None:
        own = scores.backend.get(scores.own).astype(found.indices.dtype)
        found.data[found.indices == np.repeat(own, np.diff(found.indptr))] = 0
        found.eliminate_zeros()
    return found
