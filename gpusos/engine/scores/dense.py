"""Floating-point products, which come in blocks.

Of the collection against itself only the lower triangle is computed. That halves the work, and as every consumer reads
the same blocks, the matrix is exactly symmetric and the neighbours are exactly its best entries.
"""

import math
from abc import abstractmethod
from collections.abc import Callable, Iterator

import numpy as np
import scipy.sparse as sp

from gpusos.backends.protocol import Array, Csr, Top
from gpusos.base import host
from gpusos.base.host import Result, slices
from gpusos.engine import sparse, workspace
from gpusos.engine.scores.matrix import NO_LIMIT, Matrix, PairLimit, ScoreMatrix, StoredScores, as_dense, collect_pairs
from gpusos.engine.workspace import BYTES_PER_SCORE, Workspace, selection_fits

FEWEST_ROWS = 64  # of a strip; with fewer, a product waits for memory
ALWAYS_MIRRORED = 64  # up to this k, a selection of all rows is about the size of the result


class BlockScores(ScoreMatrix):
    # On the host: a column for each row, and its score, which is known better than the product gives it.
    pinned: tuple[np.ndarray, np.ndarray] | None = None

    @abstractmethod
    def block_shape(self) -> tuple[int, int]: ...

    @abstractmethod
    def products(self, rows: slice, columns: list[slice]) -> Iterator[Array]:
        """The raw product of these rows and each slice of columns: C-contiguous, or the `.T` of one that is."""

    def _pin_diagonal(self, filled: Array) -> None:
        """`filled` is true for a document that is similar to itself, and false for an empty one."""
        self.pinned = np.arange(len(self)), self.backend.get(filled).astype(np.float32)

    def _pinned_of(self, positions: Array) -> tuple[np.ndarray, np.ndarray] | None:
        rows = self.backend.get(positions)
        return self.pinned and (self.pinned[0][rows], self.pinned[1][rows])

    def _blocks(self, rows: slice, columns: list[slice], clip: bool = True) -> Iterator[tuple[slice, Array]]:
        """A selection clips as it reads, which spares the block two crossings of memory."""
        put = self.backend.put
        for span, block in zip(columns, self.products(rows, columns), strict=True):
            host.stop_if_abandoned()
            if self.pinned:
                at, score = self.pinned[0][rows], self.pinned[1][rows]
                if len(inside := np.flatnonzero((at >= span.start) & (at < span.stop))):
                    block[put(inside), put(at[inside] - span.start)] = put(score[inside])
            yield span, self.backend.xp.clip(block, -1, 1, out=block) if clip else block

    def _strip(self, rows: slice, triangle: bool, clip: bool = True) -> Iterator[tuple[slice, Array]]:
        """The blocks of these rows; of a `triangle`, those up to the diagonal, which comes last."""
        width = self.block_shape()[1]
        columns = [*slices(rows.start, width), rows] if triangle else slices(self.shape[1], width)
        for span, block in self._blocks(rows, columns, clip):
            if triangle and span == rows:
                block = self.backend.xp.maximum(self._upright(block), self._upright(block.T))
            yield span, block

    def _strips(self) -> list[slice]:
        height = self.block_shape()[0]
        if not self.whole:  # a few rows are still shared among the workers
            height = min(height, max(FEWEST_ROWS, math.ceil(len(self) / self.backend.workers)))
        return slices(len(self), height)

    def _upright(self, block: Array) -> Array:
        return block if block.flags.c_contiguous else self.backend.transpose(block.T)

    def tiles(self) -> list[slice]:
        row_bytes = BYTES_PER_SCORE * self.shape[1]
        return slices(len(self), self.space.tile_rows(len(self), row_bytes, min(256, self.block_shape()[0])))

    def tile(self, rows: slice) -> Array:
        return self._upright(next(self._blocks(rows, [slice(0, self.shape[1])]))[1])

    def top(self, k: int, then: Callable[[slice, Top], Result], stage: str) -> Iterator[Result]:
        if self.whole and (k <= ALWAYS_MIRRORED or selection_fits(self.space.tile_memory, len(self), k)):
            return self._top_of(self._mirrored_top(k, stage), then)

        def work(rows: slice) -> Result:
            selection = self.backend.selection(rows.stop - rows.start, k)
            for span, block in self._strip(rows, triangle=False, clip=False):
                selection.offer(block, 0, span.start, clip=True)
            return then(rows, selection.finish())

        return self.space.map(work, self._strips(), stage)

    def _mirrored_top(self, k: int, stage: str) -> Top:
        selection = self.backend.selection(len(self), k)

        def work(rows: slice) -> None:
            for span, block in self._strip(rows, triangle=True, clip=False):
                selection.offer(block, rows.start, span.start, clip=True)
                if span != rows:
                    selection.offer(block.T, span.start, rows.start, clip=True)

        self.space.run(work, _scrambled(self._strips()), stage)
        return selection.finish()

    def top_both_ways(self, k: int) -> tuple[Top, Top]:
        """The best k of each row and of each column."""
        of_rows, of_columns = (self.backend.selection(size, k) for size in self.shape)

        def work(rows: slice) -> None:
            for span, block in self._strip(rows, triangle=False, clip=False):
                of_rows.offer(block, rows.start, span.start, clip=True)
                of_columns.offer(block.T, span.start, rows.start, clip=True)

        self.space.run(work, _scrambled(self._strips()))
        return of_rows.finish(), of_columns.finish()

    def fill(self, out: Array, stage: str) -> None:
        def work(rows: slice) -> None:
            for span, block in self._strip(rows, self.whole):
                self._write(out, (rows, span), self._upright(block))
                if self.whole and span != rows:
                    self._write(out, (span, rows), self._upright(block.T))

        self.space.run(work, self._strips(), stage)

    def pairs(self, least: float, stage: str, limit: PairLimit = NO_LIMIT) -> sp.csr_array:
        xp = self.backend.xp

        def work(rows: slice) -> sp.csr_array:
            found = []
            for span, block in self._strip(rows, self.whole):
                lower = xp.tril(block) if self.whole and span == rows else block
                kept = sparse.from_dense(self.backend, self._upright(lower), least)
                limit.spend(len(kept.data) * (1 + self.whole))
                found.append((span, kept))
            indptr = sum(part.indptr for _, part in found)
            return sparse.to_host(self.backend, sparse.side_by_side(xp, found, indptr, self.shape[1]))

        found = collect_pairs(self.space.map(work, self._strips(), stage), copies=5 if self.whole else 2)
        return found.maximum(found.T) if self.whole else found


def _scrambled(tiles: list[slice]) -> list[slice]:
    """An order in which sorted data cannot make every tile beat all before it, and progress is even."""
    return [tiles[place] for place in np.random.default_rng(0).permutation(len(tiles))]


class DenseScores(BlockScores):
    """Dense rows, through GEMM."""

    route: workspace.Route = "dense"

    def __init__(self, space: Workspace, left: Array, right: Array, filled: Array, fast: bool) -> None:
        super().__init__(space, (len(left), len(right)), whole=True)
        self.left, self.right, self.fast = StoredScores(space, left), right, fast
        self._pin_diagonal(filled)
        self.time_per_score = self.backend.rates.gemm * right.shape[1]

    def against(self, vectors: Matrix, pinned: tuple[Array, Array] | None = None) -> "DenseScores":
        return self._with(
            len(vectors), None, left=StoredScores(self.space, as_dense(self.space, vectors)), pinned=pinned
        )

    def take(self, positions: Array) -> "DenseScores":
        left, pinned = self.left.take(positions), self._pinned_of(positions)
        return self._with(len(left), self.own_of(positions), left=left, pinned=pinned)

    def block_shape(self) -> tuple[int, int]:
        side = self.space.block_side(*self.right.shape)
        return side, side * max(1, side // len(self))

    def products(self, rows: slice, columns: list[slice]) -> Iterator[Array]:
        left = self.left.part(rows)
        return (self.backend.product(left, self.right[span], self.fast) for span in columns)


class PanelScores(BlockScores):
    """A sparse matrix times a panel of dense rows: for vectors too full for the sparse route and too empty for GEMM."""

    route = "factored"

    def __init__(self, space: Workspace, left: ScoreMatrix, right: Csr, filled: Array) -> None:
        super().__init__(space, (len(left), len(right)), whole=True)
        self.left, self.right = left, right
        self._pin_diagonal(filled)
        self.time_per_score = self.backend.rates.spmm * len(right.data) / len(right)

    def against(self, vectors: Matrix | ScoreMatrix) -> "PanelScores":
        left = vectors if isinstance(vectors, ScoreMatrix) else StoredScores(self.space, vectors)
        return self._with(len(left), None, left=left, pinned=None)

    def take(self, positions: Array) -> "PanelScores":
        left, pinned = self.left.take(positions), self._pinned_of(positions)
        return self._with(len(left), self.own_of(positions), left=left, pinned=pinned)

    def block_shape(self) -> tuple[int, int]:
        row_bytes = 4 * (3 * self.left.shape[1] + 2 * len(self.right) + self.right.width)
        height = min(self.backend.rates.panel, self.space.tile_rows(len(self), row_bytes, self.backend.rates.panel))
        return height, max(height, self.backend.rates.tile_bytes // (4 * height))

    def products(self, rows: slice, columns: list[slice]) -> Iterator[Array]:
        panel = self.backend.transpose(self.left.tile(rows))
        return (self.backend.sparse_times_dense(self.right[span], panel).T for span in columns)
