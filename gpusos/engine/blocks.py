"""Floating-point products, which come in blocks.

Of the collection against itself only the lower triangle is computed. That halves the work, and as every consumer reads
the same blocks, the matrix is exactly symmetric and the neighbours are exactly its best entries.
"""

import math
from abc import abstractmethod
from collections.abc import Callable, Iterator
from threading import Lock

import numpy as np
import scipy.sparse as sp

from gpusos.backends import host
from gpusos.backends.protocol import Array, Result, Top
from gpusos.base.sizes import TooLargeError
from gpusos.engine import sparse
from gpusos.engine.planner import BYTES_PER_SCORE, selection_fits
from gpusos.engine.rows import Rows, collect_pairs
from gpusos.engine.workspace import slices

FEWEST_ROWS = 64  # of a strip; with fewer, a product waits for memory
ALWAYS_MIRRORED = 64  # up to this k, a selection of all rows is about the size of the result
FEWEST_CHUNKS = 4  # with fewer, a sample of one chunk costs too much of what a triangle saves
SAMPLING_MARGIN = 4


class Blocks(Rows):
    # A column for each row, and its score, which is known better than the product gives it: 1 on the diagonal.
    pinned: tuple[Array, Array] | None = None

    @abstractmethod
    def block_shape(self) -> tuple[int, int]: ...

    @abstractmethod
    def products(self, rows: slice, columns: list[slice]) -> Iterator[Array]:
        """The raw product of these rows and each slice of columns: C-contiguous, or the `.T` of one that is."""

    def _pinned_of(self, positions: Array) -> tuple[Array, Array] | None:
        return self.pinned and (self.pinned[0][positions], self.pinned[1][positions])

    def _blocks(self, rows: slice, columns: list[slice]) -> Iterator[tuple[slice, Array]]:
        xp = self.backend.xp
        if self.pinned:
            at, score = self.pinned[0][rows], self.pinned[1][rows]
            first, last = int(at.min()), int(at.max())  # waits for a GPU
        for span, block in zip(columns, self.products(rows, columns), strict=True):
            host.stop_if_abandoned()
            if self.pinned and first < span.stop and last >= span.start:
                inside = xp.flatnonzero((at >= span.start) & (at < span.stop))
                block[inside, at[inside] - span.start] = score[inside]
            yield span, xp.clip(block, -1, 1, out=block)

    def _strip(self, rows: slice, triangle: bool) -> Iterator[tuple[slice, Array]]:
        """The blocks of these rows; of a `triangle`, those up to the diagonal, which comes last."""
        width = self.block_shape()[1]
        columns = [*slices(rows.start, width), rows] if triangle else slices(self.shape[1], width)
        for span, block in self._blocks(rows, columns):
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
            for span, block in self._strip(rows, triangle=False):
                selection.offer(block, 0, span.start)
            return then(rows, selection.finish())

        return self.space.map(work, self._strips(), stage)

    def _mirrored_top(self, k: int, stage: str) -> Top:
        selection = self.backend.selection(len(self), k)

        def work(rows: slice) -> None:
            for span, block in self._strip(rows, triangle=True):
                selection.offer(block, rows.start, span.start)
                if span != rows:
                    selection.offer(block.T, span.start, rows.start)

        self.space.run(work, _scrambled(self._strips()), stage)
        return selection.finish()

    def fill(self, out: Array, stage: str) -> None:
        def work(rows: slice) -> None:
            for span, block in self._strip(rows, self.whole):
                self._write(out, (rows, span), self._upright(block))
                if self.whole and span != rows:
                    self._write(out, (span, rows), self._upright(block.T))

        self.space.run(work, self._strips(), stage)

    def pairs(self, least: float, stage: str) -> sp.csr_array:
        return self._pairs(least, _Allowance(math.inf), stage)

    def few_pairs(self, least: float, most: int, stage: str) -> sp.csr_array | None:
        """From one triangle. A sample tells whether to try, and the attempt ends if the sample misled."""
        chunks = len(self) ** 2 // max(most, 1)
        if not self.whole or chunks < FEWEST_CHUNKS:
            return None
        sample = self.take(self.backend.xp.arange(0, len(self), chunks)).pairs(least, "")
        if SAMPLING_MARGIN * (sample.nnz + len(sample.indptr)) * chunks > most:
            return None
        try:
            return self._pairs(least, _Allowance(most // 2), stage)
        except TooLargeError:
            return None

    def _pairs(self, least: float, allowance: "_Allowance", stage: str) -> sp.csr_array:
        xp = self.backend.xp

        def work(rows: slice) -> sp.csr_array:
            found = []
            for span, block in self._strip(rows, self.whole):
                lower = xp.tril(block) if self.whole and span == rows else block
                kept = sparse.from_dense(self.backend, self._upright(lower), least)
                allowance.spend(len(kept.data))
                found.append((span, kept))
            indptr = sum(part.indptr for _, part in found)
            return sparse.to_host(self.backend, sparse.side_by_side(xp, found, indptr, self.shape[1]))

        found = collect_pairs(self.space.map(work, self._strips(), stage), copies=5 if self.whole else 2)
        return found.maximum(found.T) if self.whole else found


class _Allowance:
    """How many more pairs all threads together may find."""

    def __init__(self, pairs: float) -> None:
        self._left, self._lock = pairs, Lock()

    def spend(self, pairs: int) -> None:
        with self._lock:
            self._left -= pairs
            if self._left < 0:
                raise TooLargeError("the pairs outgrow the budget")


def _scrambled(tiles: list[slice]) -> list[slice]:
    """An order in which sorted data cannot make every tile beat all before it, and progress is even."""
    return [tiles[place] for place in np.random.default_rng(0).permutation(len(tiles))]
