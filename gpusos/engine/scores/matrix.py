"""The score matrix: what can be asked of any matrix that produces its rows a tile at a time, and the stored kind."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import dataclass
from threading import Lock
from typing import Any, Self, TypeAlias

import numpy as np
import scipy.sparse as sp

from gpusos.backends.protocol import Array, Backend, Csr, Top, best_of
from gpusos.base import host
from gpusos.base.errors import Message, Parameter
from gpusos.base.host import Result, require_room, slices
from gpusos.engine import dense, sparse, workspace
from gpusos.engine.workspace import Workspace

BYTES_PER_PLACE = 64  # a place in a selection, with the temporaries of a local cut
FEWEST_CHUNKS = 4  # with fewer, a sample costs too much of what it saves
SAMPLED_ROWS = 256
SAMPLING_MARGIN = 4
PROGRESS_STEPS = 32
Matrix: TypeAlias = Csr | Array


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


class ScoreMatrix(ABC):
    """M×N scores. Subclasses give `tile` and `take`, and override a consumer where they know a shortcut."""

    route: workspace.Route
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
    def take(self, positions: Array) -> "ScoreMatrix":
        """Only the rows at these positions."""

    def _with(self, rows: int, own: Array | None, **changes: Any) -> Self:
        """Other rows against the same columns."""
        other = copy(self)
        vars(other).update(changes, shape=(rows, self.shape[1]), whole=False, own=own)
        return other

    def own_of(self, rows: slice | Array) -> Array | None:
        return None if self.own is None else self.own[rows if isinstance(rows, slice) else self.backend.put(rows)]

    def tiles(self) -> list[slice]:
        return self.space.tiles(*self.shape)

    def each_tile(self, work: Callable[[slice, Array], Result], stage: str) -> Iterator[Result]:
        return self.space.map(lambda rows: work(rows, self.tile(rows)), self.tiles(), stage)

    def top(self, k: int, then: Callable[[slice, Top], Result], stage: str) -> Iterator[Result]:
        """`then` of the best k ≤ N of each tile of rows, in order."""
        return self.each_tile(lambda rows, tile: then(rows, best_of(self.backend, tile, k)), stage)

    def best(self, k: int, stage: str = "") -> Top:
        """The `top` of all rows at once."""
        return dense.join(self.backend.xp, self.top(k, lambda _, top: top, stage))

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

    def mean(self, positions: np.ndarray) -> Array:
        """The mean of the rows at these positions: for cosines, the scores of the mean of their vectors."""
        sums = self.take(self.backend.put(positions)).each_tile(lambda _, tile: tile.sum(axis=0, dtype=np.float64), "")
        return (sum(sums, self.backend.xp.zeros(self.shape[1])) / len(positions)).astype(np.float32)

    def at(self, rows: np.ndarray, columns: np.ndarray) -> Array:
        """Single scores, picked from whole rows."""
        put, (distinct, inverse) = self.backend.put, np.unique(rows, return_inverse=True)
        out = self.backend.xp.empty(len(rows), np.float32)

        def pick(span: slice, tile: Array) -> None:
            inside = np.flatnonzero((inverse >= span.start) & (inverse < span.stop))
            out[put(inside)] = tile[put(inverse[inside] - span.start), put(columns[inside])]

        list(self.take(put(distinct)).each_tile(pick, ""))
        return out

    def stored(self, stage: str = "") -> "StoredScores":
        """The collection's scores, computed once and held."""
        scores = self.backend.xp.empty(self.shape, np.float32)
        self.fill(scores, stage)
        return StoredScores(self.space, scores, whole=True)

    def _write(self, out: Array, where: tuple[slice, slice], block: Array) -> None:
        out[where] = self.backend.get(block) if isinstance(out, np.ndarray) else block

    def top_tiles(self, k: int) -> list[slice]:
        return slices(len(self), self.space.tile_rows(len(self), BYTES_PER_PLACE * k + 256))

    def _top_of(self, top: Top, then: Callable[[slice, Top], Result]) -> Iterator[Result]:
        """Hands out the best k of all rows by tiles."""
        tiles = self.top_tiles(top.columns.shape[1])
        return self.space.map(lambda rows: then(rows, Top(top.columns[rows], top.scores[rows])), tiles)


class WrappedScores(ScoreMatrix):
    """Another matrix's scores, for subclasses that get some of them in another way."""

    def __init__(self, inner: ScoreMatrix) -> None:
        super().__init__(inner.space, inner.shape, whole=True)
        self.inner, self.route, self.time_per_score = inner, inner.route, inner.time_per_score

    def tile(self, rows: slice) -> Array:
        return self.inner.tile(rows)

    def tiles(self) -> list[slice]:
        return self.inner.tiles()

    def take(self, positions: Array) -> ScoreMatrix:
        return self.inner.take(positions)

    def fill(self, out: Array, stage: str) -> None:
        self.inner.fill(out, stage)

    def pairs(self, least: float, stage: str, limit: PairLimit = NO_LIMIT) -> sp.csr_array:
        return self.inner.pairs(least, stage, limit)

    def at(self, rows: np.ndarray, columns: np.ndarray) -> Array:
        return self.inner.at(rows, columns)


def collect_pairs(parts: Iterator[sp.csr_array], copies: int = 2) -> sp.csr_array:
    """Joins tiles of pairs, and stops as soon as that many `copies` of them will not fit."""
    free, entries, kept = host.free_bytes(), 0, []
    for part in parts:
        entries += part.nnz
        require_room_for_pairs(copies * entries, free)
        kept.append(part)
    return sp.vstack(kept, format="csr")


def require_room_for_pairs(entries: int, free: int) -> None:
    advice = Message("choose a higher ", Parameter("min_score"), ", or use neighbors")
    require_room(12 * entries, free, "the pairs found so far", advice)


@dataclass(frozen=True)
class DistinctRows:
    """On the host. Row i is `matrix[index[i]]`, with distinct rows numbered as they first occur; or `matrix[i]`."""

    matrix: Csr | np.ndarray
    index: np.ndarray | None

    def __len__(self) -> int:
        return len(self.matrix if self.index is None else self.index)

    def on(self, space: Workspace, whole: bool = False) -> "StoredScores":
        return StoredScores(space, moved(space.backend.put, self.matrix), self.index, whole)


class StoredScores(ScoreMatrix):
    """Row i is `matrix[index[i]]`, so that copies are held once. The index stays on the host."""

    route = "stored"

    def __init__(self, space: Workspace, matrix: Matrix, index: Array | None = None, whole: bool = False) -> None:
        super().__init__(space, (len(matrix if index is None else index), matrix.shape[1]), whole)
        self.matrix, self.index = matrix, None if index is None else self.backend.get(index)

    def part(self, rows: slice) -> Matrix:
        """These rows as they are held: not to be changed."""
        return self.matrix[rows] if self.index is None else take_rows(self.space, self.matrix, self.index[rows])

    def tile(self, rows: slice) -> Array:
        part = self.part(rows)
        return sparse.to_dense(self.backend.xp, part) if isinstance(part, Csr) else part.copy()

    def take(self, positions: Array) -> "StoredScores":
        return self._with(len(positions), self.own_of(positions), index=self.held_at(positions))

    def top(self, k: int, then: Callable[[slice, Top], Result], stage: str) -> Iterator[Result]:
        """Sparse rows without negative values are ranked without their zeros.

        Ties go to the earlier entry: the columns of scores ascend, and local profiles are in the order of their ranks.
        """
        matrix, xp = self.matrix, self.backend.xp
        if not isinstance(matrix, Csr) or not len(matrix.data) or matrix.data.min() < 0:
            return super().top(k, then, stage)
        longest = max(k, int(np.diff(matrix.offsets).max()))

        def work(rows: slice) -> Result:
            part = self.part(rows)
            places = xp.arange(len(part.data)) - part.indptr[sparse.row_of_entries(xp, part.indptr)]
            best = best_of(self.backend, sparse.to_dense(xp, Csr(part.indptr, places, part.data, longest)), k)
            entries = xp.where(best.scores > 0, part.indptr[:-1, None] + best.columns, len(part.data))
            columns = xp.concatenate([part.indices, xp.full(1, -1, np.int32)])[entries]
            self.backend.fill_with_zeros(top := Top(columns, best.scores))
            return then(rows, top)

        return self.space.map(work, self.space.tiles(len(self), 2 * longest + 4 * k), stage)

    def pairs(self, least: float, stage: str, limit: PairLimit = NO_LIMIT) -> sp.csr_array:
        if not isinstance(self.matrix, Csr):
            return super().pairs(least, stage, limit)

        def work(rows: slice) -> sp.csr_array:
            part = self.part(rows)
            kept = sparse.keep_entries(self.backend.xp, part, (part.data >= np.float32(least)) & (part.data != 0))
            found = limit.to_host(self.backend, kept)
            found.sort_indices()
            return found

        return collect_pairs(self.space.map(work, sparse_tiles(self.space, self.matrix, len(self)), stage))

    def state(self) -> DistinctRows:
        return DistinctRows(moved(self.backend.get, self.matrix), self.index)

    def stored(self, stage: str = "") -> "StoredScores":
        return self

    def rewritten(self, change: Callable[[slice, Csr], Csr]) -> Csr:
        """A new sparse matrix, from a `change` to each tile of a sparse one that adds no entries."""
        xp, tiles = self.backend.xp, sparse_tiles(self.space, self.matrix, len(self))
        entries = int(np.diff(self.matrix.offsets)[self.held_at(np.arange(len(self)))].sum())
        return sparse.stack(xp, self.space.map(lambda rows: change(rows, self.part(rows)), tiles), entries)

    def with_copies(self) -> Csr:
        """A sparse matrix with all the rows."""
        return self.matrix if self.index is None else self.rewritten(lambda _, part: part)

    def held_at(self, positions: Array) -> np.ndarray:
        positions = self.backend.get(positions)
        return positions if self.index is None else self.index[positions]

    def filled(self) -> np.ndarray:
        """Whether each row has a value that is not zero."""
        backend, matrix = self.backend, self.matrix
        if isinstance(matrix, Csr):
            filled = np.diff(matrix.offsets) > 0
        else:
            squares = self.space.map(lambda at: backend.moments(matrix[at])[1], self.space.tiles(*matrix.shape))
            filled = np.concatenate(list(map(backend.get, squares))) > 0
        return filled if self.index is None else filled[self.index]


def moved(move: Callable[[Array], Array], matrix: Matrix) -> Matrix:
    """The matrix on the host or the device, by a backend's `get` or `put`."""
    if isinstance(matrix, Csr):
        offsets = matrix.offsets
        return Csr(move(offsets), move(matrix.indices), move(matrix.data), matrix.width).knowing(offsets)
    return move(matrix)


def sparse_tiles(space: Workspace, matrix: Csr, rows: int) -> list[slice]:
    """Tiles for elementwise work on that many rows of a sparse matrix."""
    return space.tiles(rows, 2 * len(matrix.data) // max(len(matrix), 1))


def take_rows(space: Workspace, matrix: Matrix, positions: Array) -> Matrix:
    backend = space.backend
    return sparse.take(backend, matrix, positions) if isinstance(matrix, Csr) else matrix[backend.put(positions)]


def as_dense(space: Workspace, matrix: Matrix) -> Array:
    if not isinstance(matrix, Csr):
        return matrix
    out = space.backend.xp.empty(matrix.shape, np.float32)
    StoredScores(space, matrix).fill(out, "")
    return out


def as_sparse(space: Workspace, matrix: Matrix) -> Csr:
    if isinstance(matrix, Csr):
        return matrix
    parts = space.map(lambda rows: sparse.from_dense(space.backend, matrix[rows]), space.tiles(*matrix.shape))
    return sparse.stack(space.backend.xp, parts)


def neighbor_tiles(scores: ScoreMatrix, k: int, stage: str) -> Iterator[tuple[slice, Top]]:
    """The best k other documents of each tile of rows. There must be that many."""
    backend = scores.backend

    def of(rest: ScoreMatrix) -> Iterator[tuple[slice, Top]]:
        def finish(rows: slice, top: Top) -> tuple[slice, Top]:
            if rest.own is not None:
                top, _ = backend.without(top, rest.own[rows])
            return rows, Top(*map(backend.get, top))

        return rest.top(k + (rest.own is not None), finish, stage)

    return _resuming(scores, of)


def other_pairs(scores: ScoreMatrix, least: float, stage: str) -> sp.csr_array:
    """`ScoreMatrix.pairs`, without a document's score with itself."""
    return scores.space.retrying(lambda: _without_own(scores, scores.pairs(least, stage), slice(0, len(scores))))


def other_pair_chunks(scores: ScoreMatrix, least: float, stage: str) -> Iterator[tuple[slice, sp.csr_array]]:
    def of(rest: ScoreMatrix) -> Iterator[tuple[slice, sp.csr_array]]:
        for rows, found in rest.pair_chunks(least, stage):
            yield rows, _without_own(rest, found, rows)

    return _resuming(scores, of)


def _without_own(scores: ScoreMatrix, found: sp.csr_array, rows: slice) -> sp.csr_array:
    if scores.own is not None:
        own = np.arange(rows.start, rows.stop) if scores.whole else scores.backend.get(scores.own[rows])
        found.data[found.indices == np.repeat(own.astype(np.int32), np.diff(found.indptr))] = 0
        found.eliminate_zeros()
    return found


def _resuming(
    scores: ScoreMatrix, of: Callable[[ScoreMatrix], Iterator[tuple[slice, Result]]]
) -> Iterator[tuple[slice, Result]]:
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
