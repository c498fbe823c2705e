"""Neighbours and pairs, from any `Rows`, on the host. Here a document is left out of its own row."""

from collections.abc import Callable, Iterator

import numpy as np
import scipy.sparse as sp

from gpusos.backends.protocol import Result, Top
from gpusos.engine.rows import Rows


def neighbors(scores: Rows, k: int, stage: str) -> Iterator[tuple[slice, Top]]:
    """The best k other documents of each tile of rows. There must be that many."""
    backend = scores.backend

    def of(rest: Rows) -> Iterator[tuple[slice, Top]]:
        def finish(rows: slice, top: Top) -> tuple[slice, Top]:
            if rest.own is not None:
                top, _ = backend.without(top, rest.own[rows])
            return rows, Top(*map(backend.get, top))

        return rest.top(k + (rest.own is not None), finish, stage)

    return _resuming(scores, of)


def pairs(scores: Rows, least: float, stage: str) -> sp.csr_array:
    return scores.space.retrying(lambda: _without_own(scores, scores.pairs(least, stage), slice(0, len(scores))))


def pair_chunks(scores: Rows, least: float, stage: str) -> Iterator[tuple[slice, sp.csr_array]]:
    def of(rest: Rows) -> Iterator[tuple[slice, sp.csr_array]]:
        for rows, found in rest.pair_chunks(least, stage):
            yield rows, _without_own(rest, found, rows)

    return _resuming(scores, of)


def _without_own(scores: Rows, found: sp.csr_array, rows: slice) -> sp.csr_array:
    if scores.own is not None:
        own = np.arange(rows.start, rows.stop) if scores.whole else scores.backend.get(scores.own[rows])
        found.data[found.indices == np.repeat(own.astype(np.int32), np.diff(found.indptr))] = 0
        found.eliminate_zeros()
    return found


def _resuming(scores: Rows, of: Callable[[Rows], Iterator[tuple[slice, Result]]]) -> Iterator[tuple[slice, Result]]:
    """The tiles of `of(scores)`. When an allocation fails, the rest follows in smaller ones."""
    backend, done = scores.backend, 0
    start, tiles = 0, None
    while done < len(scores):
        try:
            with backend.active():  # and not while the caller has a tile
                if tiles is None:
                    start, tiles = done, of(scores.take(backend.xp.arange(done, len(scores))) if done else scores)
                rows, result = next(tiles)
        except MemoryError as error:
            scores.space.shrink(error)
            tiles = None
        else:
            done = start + rows.stop
            yield slice(start + rows.start, done), result
    del tiles
    backend.release()
