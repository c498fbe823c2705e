"""`left @ right.T` of sparse unit rows, in fixed point."""

import math
from collections.abc import Callable, Iterator
from itertools import chain

import numpy as np
import scipy.sparse as sp

from gpusos.backends.protocol import Array, Csr, Result, Statistics, Top
from gpusos.engine import planner, sparse
from gpusos.engine.heads import pairs_by_heads
from gpusos.engine.lists import Lists
from gpusos.engine.rows import NO_LIMIT, PairLimit, Rows, collect_pairs
from gpusos.engine.stored import Matrix, Stored, as_sparse
from gpusos.engine.workspace import Workspace, slices

ALWAYS_NARROW = 1024  # entries of a row: each rounds by at most 2^-31, so these stay within 5e-7
NEVER_NARROW = 65536
PAIR_ROWS = 256
BYTES_PER_CANDIDATE = 32  # a pair with its row, and the temporaries of sorting or scoring it
BYTES_PER_LEFT_ENTRY = 64  # with the temporaries of taking its row, and of finding that row's head
LONGEST_TILE = 3e8  # nanoseconds: progress and Ctrl-C wait for a tile


class SparseProduct(Rows):
    """Sparse unit rows, in fixed point: the bits depend on neither tiles nor threads nor the device."""

    route = "sparse"

    def __init__(self, space: Workspace, vectors: Csr, counts: Statistics, wide: bool) -> None:
        super().__init__(space, (len(vectors), len(vectors)), whole=True)
        self.left, self.right = Stored(space, vectors), Lists(space, vectors, counts, wide)
        self.postings = self.right.postings_for(self.left)
        self.signed = counts.signed

    def against(self, vectors: Matrix) -> "SparseProduct":
        left = as_sparse(self.space, vectors)
        signed = self.right.counts.signed or self.backend.statistics(left, count=False).signed
        return self._of(Stored(self.space, left), None, signed)

    def take(self, positions: Array) -> "SparseProduct":
        return self._of(self.left.take(positions), self.own_of(positions), self.signed)

    def _of(self, left: Stored, own: Array | None, signed: bool) -> "SparseProduct":
        return self._with(len(left), own, left=left, signed=signed, postings=self.right.postings_for(left))

    def tiles(self) -> list[slice]:
        return self._tiles_up_to(self.space.tile_rows(len(self), planner.BYTES_PER_SCORE * self.shape[1]))

    def _tiles_up_to(self, height: int) -> list[slice]:
        """Long rows take more room than their scores do, and no tile may take long."""
        left = self.left.matrix
        row_bytes = BYTES_PER_LEFT_ENTRY * (len(left.data) // max(len(left), 1) + 1)
        brief = int(LONGEST_TILE / (self.shape[1] * (self.time_per_score + self.backend.rates.scan))) + 1
        return slices(len(self), min(height, brief, self.space.tile_rows(len(self), row_bytes, height)))

    def tile(self, rows: slice) -> Array:
        return self.backend.sparse_tile(self.left.part(rows), self.postings())

    def top(self, k: int, then: Callable[[slice, Top], Result], stage: str) -> Iterator[Result]:
        if self.signed:  # the fused product offers positive scores only
            return super().top(k, then, stage)
        backend = self.backend
        tiles = self._tiles_up_to(self._top_tiles(k)[0].stop)

        def complete(rows: slice, top: Top) -> Result:
            backend.fill_with_zeros(top)
            return then(rows, top)

        pays = backend.rates.mirror * k < self.time_per_score
        if self.whole and pays and planner.selection_fits(self.space.tile_memory, len(self), k):
            selection = backend.selection(len(self), k)
            self.space.run(
                lambda rows: selection.offer_product(self.left.part(rows), self.postings(), rows.start, True),
                tiles,
                stage,
            )
            return self._top_of(selection.finish(), complete)

        def work(rows: slice) -> Result:
            selection = backend.selection(rows.stop - rows.start, k)
            selection.offer_product(self.left.part(rows), self.postings(), 0, False)
            return complete(rows, selection.finish())

        return self.space.map(work, tiles, stage)

    def pairs(self, least: float, stage: str, limit: PairLimit = NO_LIMIT) -> sp.csr_array:
        """Few scores are pairs as a rule, so a tile's budget is for those found. A tile that has more is split."""
        backend, width = self.backend, self.shape[1]
        most = max(width, self.space.tile_bytes // BYTES_PER_CANDIDATE)

        def of(left: Csr) -> Iterator[sp.csr_array]:
            found = pairs_by_heads(left, self.right, self.postings(), least, most)
            if found is None:
                found = backend.sparse_pairs(left, self.postings(), least, most)
            if found is not None:
                yield limit.to_host(backend, found)
                return
            for rows in slices(len(left), max(most // width, len(left) // 8)):
                yield from of(left[rows])

        tall = min(max(PAIR_ROWS, self._top_tiles(1)[0].stop), math.ceil(len(self) / backend.workers))
        parts = self.space.map(lambda rows: list(of(self.left.part(rows))), self._tiles_up_to(tall), stage)
        return collect_pairs(chain.from_iterable(parts))


def needs_wide_sums(space: Workspace, vectors: Csr, frequencies: Array, has_copies: bool) -> bool:
    """Whether 32-bit sums would be too coarse: for very long rows, or long ones whose terms all round the same way."""
    xp = space.backend.xp
    lengths = np.diff(vectors.offsets)
    longest = int(lengths.max())
    if not ALWAYS_NARROW < longest <= NEVER_NARROW:
        return longest > NEVER_NARROW
    long = np.flatnonzero(lengths > ALWAYS_NARROW)

    def drifts(at: slice) -> bool:
        rows = sparse.take(space.backend, vectors, long[at])
        terms = (
            xp.square(rows.data) * np.float32(2**30) * (frequencies[rows.indices] > int(not has_copies))
        )  # those shared
        drift = sparse.row_sums(xp, rows.indptr, ((xp.rint(terms) - terms) * 256).astype(np.int64))
        return int(xp.abs(drift).max()) > 256 * ALWAYS_NARROW // 2

    return any(space.map(drifts, space.tiles(len(long), 2 * longest)))
