"""Matrices that are held, dense or sparse."""

from collections.abc import Callable, Iterator
from typing import TypeAlias

import numpy as np
import scipy.sparse as sp

from gpusos.backends.protocol import Array, Csr, Result, Top
from gpusos.engine import dense, sparse
from gpusos.engine.rows import NO_LIMIT, PairLimit, Rows, collect_pairs
from gpusos.engine.state import HeldRows
from gpusos.engine.workspace import Workspace

Matrix: TypeAlias = Csr | Array


class Stored(Rows):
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

    def take(self, positions: Array) -> "Stored":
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
            best = dense.best_of(self.backend, sparse.to_dense(xp, Csr(part.indptr, places, part.data, longest)), k)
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

    def state(self) -> HeldRows:
        return HeldRows(moved(self.backend.get, self.matrix), self.index)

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
    return space.tiles(rows, 2 * len(matrix.data) // len(matrix))


def take_rows(space: Workspace, matrix: Matrix, positions: Array) -> Matrix:
    backend = space.backend
    return sparse.take(backend, matrix, positions) if isinstance(matrix, Csr) else matrix[backend.put(positions)]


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
    return sparse.stack(space.backend.xp, parts)
