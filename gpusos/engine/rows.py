"""A matrix that produces its rows a tile at a time, and what can be asked of any such matrix."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import suppress
from copy import copy
from typing import Any, Self, TypeAlias

import numpy as np
import scipy.sparse as sp

from gpusos.backends import host
from gpusos.backends.protocol import Array, Csr, Result, Top
from gpusos.base.sizes import TooLargeError, require_room
from gpusos.engine import dense, planner, sparse
from gpusos.engine.state import HeldRows
from gpusos.engine.workspace import Workspace, slices

Matrix: TypeAlias = Csr | Array
BYTES_PER_PLACE = 64  # a place in a selection, with the temporaries of a local cut
MANY_CHUNKS = 4
SAMPLING_MARGIN = 4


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

    def pair_chunks(self, least: float, stage: str) -> Iterator[tuple[slice, sp.csr_array]]:
        """`pairs` in chunks of rows, none of which can outgrow the budget; or at once, if a sample finds few."""
        most = min(self.space.tile_memory // BYTES_PER_PLACE, 2**26)
        chunks, positions = slices(len(self), max(1, most // self.shape[1])), self.backend.xp.arange(len(self))
        if self.whole and self.route in ("dense", "factored") and len(chunks) >= MANY_CHUNKS:  # a triangle would do
            sample = self.take(positions[:: len(chunks)].copy()).pairs(least, "")
            if SAMPLING_MARGIN * (sample.nnz + len(sample.indptr)) * len(chunks) <= most:
                with suppress(TooLargeError):
                    return iter([(slice(0, len(self)), self.pairs(least, stage))])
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


class Stored(Rows):
    """A matrix that is held, dense or sparse. Row i is `matrix[index[i]]`, so that copies are held once."""

    route = "stored"

    def __init__(self, space: Workspace, matrix: Matrix, index: Array | None = None, whole: bool = False) -> None:
        super().__init__(space, (len(matrix if index is None else index), matrix.shape[1]), whole)
        self.matrix, self.index = matrix, index

    def part(self, rows: slice) -> Matrix:
        """These rows as they are held: not to be changed."""
        return self.matrix[rows] if self.index is None else take_rows(self.space, self.matrix, self.index[rows])

    def tile(self, rows: slice) -> Array:
        part = self.part(rows)
        return sparse.to_dense(self.backend.xp, part) if isinstance(part, Csr) else part.copy()

    def take(self, positions: Array) -> "Stored":
        return self._with(len(positions), self.own_of(positions), index=self.held_at(positions))

    def top(self, k: int, then: Callable[[slice, Top], Result], stage: str) -> Iterator[Result]:
        """Sparse scores, whose columns ascend, are ranked without their zeros unless some are negative."""
        matrix, xp = self.matrix, self.backend.xp
        if not isinstance(matrix, Csr) or not len(matrix.data) or matrix.data.min() < 0:
            return super().top(k, then, stage)
        longest = max(k, int(xp.diff(matrix.indptr).max()))

        def work(rows: slice) -> Result:
            part = self.part(rows)
            places = xp.arange(len(part.data)) - part.indptr[sparse.row_of_entries(xp, part.indptr)]
            best = dense.best_of(self.backend, sparse.to_dense(xp, Csr(part.indptr, places, part.data, longest)), k)
            entries = xp.where(best.scores > 0, part.indptr[:-1, None] + best.columns, len(part.data))
            columns = xp.concatenate([part.indices, xp.full(1, -1, np.int32)])[entries]
            return then(rows, dense.fill_with_zeros(xp, Top(columns, best.scores)))

        return self.space.map(work, self.space.tiles(len(self), 2 * longest + 4 * k), stage)

    def pairs(self, least: float, stage: str) -> sp.csr_array:
        if not isinstance(self.matrix, Csr):
            return super().pairs(least, stage)

        def work(rows: slice) -> sp.csr_array:
            part = self.part(rows)
            kept = sparse.keep_entries(self.backend.xp, part, (part.data >= np.float32(least)) & (part.data != 0))
            found = sparse.to_host(self.backend, kept)
            found.sort_indices()
            return found

        return collect_pairs(self.space.map(work, sparse_tiles(self.space, self.matrix, len(self)), stage))

    def state(self) -> HeldRows:
        get = self.backend.get
        return HeldRows(moved(get, self.matrix), None if self.index is None else get(self.index))

    def rewritten(self, change: Callable[[slice, Csr], Csr]) -> Csr:
        """A new sparse matrix, from a `change` to each tile of a sparse one that adds no entries."""
        xp, tiles = self.backend.xp, sparse_tiles(self.space, self.matrix, len(self))
        entries = int(xp.diff(self.matrix.indptr)[self.held_at(xp.arange(len(self)))].sum())
        return sparse.stack_into(xp, self.space.map(lambda rows: change(rows, self.part(rows)), tiles), entries)

    def with_copies(self) -> Csr:
        """A sparse matrix with all the rows."""
        return self.matrix if self.index is None else self.rewritten(lambda _, part: part)

    def held_at(self, positions: Array) -> Array:
        return positions if self.index is None else self.index[positions]

    def filled(self) -> Array:
        """Whether each row has a value that is not zero."""
        xp, matrix = self.backend.xp, self.matrix
        if isinstance(matrix, Csr):
            filled = xp.diff(matrix.indptr) > 0
        else:
            filled = xp.concatenate(
                list(self.space.map(lambda at: matrix[at].any(axis=1), self.space.tiles(*matrix.shape)))
            )
        return filled if self.index is None else filled[self.index]


def moved(move: Callable[[Array], Array], matrix: Matrix) -> Matrix:
    """The matrix on the host or the device, by a backend's `get` or `put`."""
    if isinstance(matrix, Csr):
        return Csr(move(matrix.indptr), move(matrix.indices), move(matrix.data), matrix.width)
    return move(matrix)


def sparse_tiles(space: Workspace, matrix: Csr, rows: int) -> list[slice]:
    """Tiles for elementwise work on that many rows of a sparse matrix."""
    return space.tiles(rows, 2 * len(matrix.data) // len(matrix))


def column_counts(space: Workspace, matrix: Csr) -> Array:
    """In how many rows each column occurs."""
    xp, entries = space.backend.xp, len(matrix.data)
    spans = slices(entries, max(matrix.width, space.tile_rows(entries, planner.BYTES_PER_SCORE)))
    parts = space.map(lambda span: sparse.counts(xp, matrix.indices[span], matrix.width), spans)
    return sum(parts, xp.zeros(matrix.width, np.int64))


def take_rows(space: Workspace, matrix: Matrix, positions: Array) -> Matrix:
    return sparse.take(space.backend.xp, matrix, positions) if isinstance(matrix, Csr) else matrix[positions]


def as_dense(space: Workspace, matrix: Matrix) -> Array:
    if not isinstance(matrix, Csr):
        return matrix
    out = space.backend.xp.empty(matrix.shape, np.float32)
    Stored(space, matrix).fill(out, "")
    return out


def as_sparse(space: Workspace, matrix: Matrix) -> Csr:
    if isinstance(matrix, Csr):
        return matrix
    parts = space.map(lambda rows: sparse.from_dense(space.backend, matrix[rows]), space.tiles(*matrix.shape))
    return sparse.stack(space.backend.xp, list(parts))
