"""A matrix that produces its rows a tile at a time, and what can be asked of any such matrix."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from copy import copy
from threading import Lock
from typing import Any, Self

import numpy as np
import scipy.sparse as sp

from gpusos.backends import host
from gpusos.backends.protocol import Array, Backend, Csr, Result, Top
from gpusos.base.sizes import require_room
from gpusos.engine import dense, planner, sparse
from gpusos.engine.workspace import Workspace, slices

BYTES_PER_PLACE = 64  # a place in a selection, with the temporaries of a local cut
FEWEST_CHUNKS = 4  # with fewer, a sample costs too much of what it saves
SAMPLED_ROWS = 256
SAMPLING_MARGIN = 4
PROGRESS_STEPS = 32


class TooManyPairs(Exception):
    """A `PairLimit` was passed."""


class PairLimit:
    """How many more pairs all threads together may find."""

    def __init__(self, pairs: float) -> None:
        self._left, self._lock = pairs, Lock()

    def spend(self, pairs: int) -> None:
        with self._lock:
            self._left -= pairs
            if self._left < 0:
                raise TooManyPairs

    def to_host(self, backend: Backend, found: Csr) -> sp.csr_array:
        self.spend(len(found.data))
        return sparse.to_host(backend, found)


NO_LIMIT = PairLimit(math.inf)


class Rows(ABC):
    """M×N scores. Subclasses give `tile` and `take`, and override a consumer where they know a shortcut."""

    route: planner.Route
    time_per_score = 0.0  # rough nanoseconds

    def __init__(self, space: Workspace, shape: tuple[int, int], whole: bool) -> None:
        self.space, self.backend, self.shape = space, space.backend, shape
        self.whole = whole  # is this the collection against itself, in order?
        self.own = self.backend.xp.arange(shape[0]) if whole else None  # each row's own column; new documents have none

    def __len__(self) -> int:
        return self.shape[0]

    @abstractmethod
    def tile(self, rows: slice) -> Array:
        """These rows, as a C-contiguous float32 array that the caller may change."""

    @abstractmethod
    def take(self, positions: Array) -> "Rows":
        """Only the rows at these positions."""

    def _with(self, rows: int, own: Array | None, **changes: Any) -> Self:
        """Other rows against the same columns."""
        other = copy(self)
        vars(other).update(changes, shape=(rows, self.shape[1]), whole=False, own=own)
        return other

    def own_of(self, rows: slice | Array) -> Array | None:
        return None if self.own is None else self.own[rows]

    def tiles(self) -> list[slice]:
        return self.space.tiles(*self.shape)

    def each_tile(self, work: Callable[[slice, Array], Result], stage: str) -> Iterator[Result]:
        return self.space.map(lambda rows: work(rows, self.tile(rows)), self.tiles(), stage)

    def top(self, k: int, then: Callable[[slice, Top], Result], stage: str) -> Iterator[Result]:
        """`then` of the best k ≤ N of each tile of rows, in order."""
        return self.each_tile(lambda rows, tile: then(rows, dense.best_of(self.backend, tile, k)), stage)

    def fill(self, out: Array, stage: str) -> None:
        """Writes all scores to an array on the host or the device."""
        self.space.run(lambda rows: self._write(out, (rows, slice(None)), self.tile(rows)), self.tiles(), stage)

    def pairs(self, least: float, stage: str, limit: PairLimit = NO_LIMIT) -> sp.csr_array:
        """The scores of at least `least` > 0, on the host."""

        def work(_: slice, tile: Array) -> sp.csr_array:
            return limit.to_host(self.backend, sparse.from_dense(self.backend, tile, least))

        return collect_pairs(self.each_tile(work, stage))

    def pair_chunks(self, least: float, stage: str) -> Iterator[tuple[slice, sp.csr_array]]:
        """`pairs` in chunks of rows that keep to the budget. A sample tells how many rows that allows.

        Where they all fit, they are one chunk, and a triangle can be used. A chunk that the sample misjudged is split.
        """
        xp, most = self.backend.xp, min(self.space.tile_memory // BYTES_PER_PLACE, 2**26)
        safe = height = max(1, most // self.shape[1])  # even if every score is a pair
        if len(self) > FEWEST_CHUNKS * safe:
            sample = self.take(xp.arange(0, len(self), -(-len(self) // min(safe, SAMPLED_ROWS)))).pairs(least, "")
            height = max(safe, int(most / (SAMPLING_MARGIN * (1 + sample.nnz / sample.shape[0]))))
        if height < len(self):
            height = max(safe, min(height, len(self) // PROGRESS_STEPS))
        start = 0
        while start < len(self):
            rows, is_all = slice(start, min(start + height, len(self))), height >= len(self)
            part = self if is_all else self.take(xp.arange(rows.start, rows.stop))
            try:
                found = part.pairs(least, stage if is_all else "", PairLimit(most) if height > safe else NO_LIMIT)
            except TooManyPairs:
                height = max(safe, min(height, len(self)) // SAMPLING_MARGIN)
                continue
            start = rows.stop
            if not is_all:
                self.space.report(stage, start, len(self))
            yield rows, found

    def entries(self) -> sp.csr_array:
        """Of stored rows or profiles: all values but the zeros, on the host."""
        return self.pairs(-np.inf, "")

    def _write(self, out: Array, where: tuple[slice, slice], block: Array) -> None:
        out[where] = self.backend.get(block) if isinstance(out, np.ndarray) else block

    def _top_tiles(self, k: int) -> list[slice]:
        return slices(len(self), self.space.tile_rows(len(self), BYTES_PER_PLACE * k + 256))

    def _top_of(self, top: Top, then: Callable[[slice, Top], Result]) -> Iterator[Result]:
        """Hands out the best k of all rows by tiles."""
        tiles = self._top_tiles(top.columns.shape[1])
        return self.space.map(lambda rows: then(rows, Top(top.columns[rows], top.scores[rows])), tiles)


def collect_pairs(parts: Iterator[sp.csr_array], copies: int = 2) -> sp.csr_array:
    """Joins tiles of pairs, and stops as soon as that many `copies` of them will not fit."""
    free, entries, kept = host.free_bytes(), 0, []
    for part in parts:
        entries += part.nnz
        require_room_for_pairs(copies * entries, free)
        kept.append(part)
    return sp.vstack(kept, format="csr")


def require_room_for_pairs(entries: int, free: int) -> None:
    require_room(12 * entries, free, "the pairs found so far", "choose a higher min_score, or use neighbors")
