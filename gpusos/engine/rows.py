"""A matrix that produces its rows a tile at a time, and what can be asked of any such matrix."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from copy import copy
from typing import Any, Self

import numpy as np
import scipy.sparse as sp

from gpusos.backends import host
from gpusos.backends.protocol import Array, Result, Top
from gpusos.base.sizes import require_room
from gpusos.engine import dense, planner, sparse
from gpusos.engine.workspace import Workspace, slices

BYTES_PER_PLACE = 64  # a place in a selection, with the temporaries of a local cut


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

    def pairs(self, least: float, stage: str) -> sp.csr_array:
        """The scores of at least `least` > 0, on the host."""
        backend = self.backend
        return collect_pairs(
            self.each_tile(lambda _, tile: sparse.to_host(backend, sparse.from_dense(backend, tile, least)), stage)
        )

    def few_pairs(self, least: float, most: int, stage: str) -> sp.csr_array | None:
        """`pairs`, if they are at most `most`, and quicker to find at once than in chunks."""
        return None

    def pair_chunks(self, least: float, stage: str) -> Iterator[tuple[slice, sp.csr_array]]:
        """`pairs` in chunks of rows, none of which can outgrow the budget."""
        most = min(self.space.tile_memory // BYTES_PER_PLACE, 2**26)
        if (found := self.few_pairs(least, most, stage)) is not None:
            return iter([(slice(0, len(self)), found)])
        chunks, positions = slices(len(self), max(1, most // self.shape[1])), self.backend.xp.arange(len(self))
        parts = (self.take(positions[rows]) if len(chunks) > 1 else self for rows in chunks)
        return zip(chunks, self.space.reported((part.pairs(least, "") for part in parts), chunks, stage), strict=True)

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
