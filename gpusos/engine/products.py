"""`left @ right.T`, by three routes."""

from collections.abc import Callable, Iterator
from functools import cache
from threading import Lock

import numpy as np
import scipy.sparse as sp

from gpusos.backends.protocol import Array, Csr, Postings, Result, Top
from gpusos.engine import dense, planner, sparse
from gpusos.engine.blocks import Blocks
from gpusos.engine.rows import Matrix, Rows, Stored, as_dense, as_sparse, collect_pairs
from gpusos.engine.workspace import Workspace, slices

ALWAYS_NARROW = 1024  # entries of a row: each rounds by at most 2^-31, so these stay within 5e-7
NEVER_NARROW = 65536
LONGEST_TILE = 3e8  # nanoseconds: progress and Ctrl-C wait for a tile


class SparseProduct(Rows):
    """Sparse unit rows, in fixed point: the bits depend on neither tiles nor threads nor the device."""

    route = "sparse"

    def __init__(self, space: Workspace, vectors: Csr, wide: bool) -> None:
        super().__init__(space, (len(vectors), len(vectors)), whole=True)
        self.left = Stored(space, vectors)
        self.wide = wide
        self.postings = _Once(lambda: space.backend.postings(vectors, wide))
        self.signed = self.right_is_signed = _has_negatives(vectors)

    def against(self, vectors: Matrix) -> "SparseProduct":
        left = as_sparse(self.space, vectors)
        return self._with(
            len(left), None, left=Stored(self.space, left), signed=self.right_is_signed or _has_negatives(left)
        )

    def take(self, positions: Array) -> "SparseProduct":
        return self._with(len(positions), self.own_of(positions), left=self.left.take(positions))

    def tile(self, rows: slice) -> Array:
        return self.backend.sparse_tile(self.left.part(rows), self.postings())

    def top(self, k: int, then: Callable[[slice, Top], Result], stage: str) -> Iterator[Result]:
        if self.signed:  # the fused product offers positive scores only
            return super().top(k, then, stage)
        backend = self.backend
        brief = int(LONGEST_TILE / (self.shape[1] * (self.time_per_score + backend.rates.scan))) + 1
        tiles = slices(len(self), min(self._top_tiles(k)[0].stop, brief))

        def complete(rows: slice, top: Top) -> Result:
            return then(rows, dense.fill_with_zeros(backend.xp, top))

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

    def pairs(self, least: float, stage: str) -> sp.csr_array:
        def work(rows: slice) -> sp.csr_array:
            return sparse.to_host(self.backend, self.backend.sparse_pairs(self.left.part(rows), self.postings(), least))

        return collect_pairs(self.space.map(work, self.tiles(), stage))


class _Once:
    """A value that is made on first use, by one thread."""

    def __init__(self, make: Callable[[], Postings]) -> None:
        self._make, self._lock = cache(make), Lock()

    def __call__(self) -> Postings:
        with self._lock:
            return self._make()


def _has_negatives(matrix: Csr) -> bool:
    return len(matrix.data) > 0 and bool(matrix.data.min() < 0)


def needs_wide_sums(space: Workspace, vectors: Csr, frequencies: Array) -> bool:
    """Whether 32-bit sums would be too coarse: for very long rows, or long ones whose terms all round the same way."""
    xp = space.backend.xp
    lengths = xp.diff(vectors.indptr)
    longest = int(lengths.max())
    if not ALWAYS_NARROW < longest <= NEVER_NARROW:
        return longest > NEVER_NARROW
    long = xp.flatnonzero(lengths > ALWAYS_NARROW)

    def drifts(at: slice) -> bool:
        rows = sparse.take(xp, vectors, long[at])
        terms = xp.square(rows.data) * np.float32(2**30) * (frequencies[rows.indices] > 1)
        drift = sparse.row_sums(xp, rows.indptr, ((xp.rint(terms) - terms) * 256).astype(np.int64))
        return int(xp.abs(drift).max()) > 256 * ALWAYS_NARROW // 2

    return any(space.map(drifts, space.tiles(len(long), 2 * longest)))


class DenseProduct(Blocks):
    """Dense rows, through GEMM. `filled` is 1 for a document that is similar to itself, and 0 for an empty one."""

    route: planner.Route = "dense"

    def __init__(self, space: Workspace, left: Array, right: Array, filled: Array, fast: bool) -> None:
        super().__init__(space, (len(left), len(right)), whole=True)
        self.left, self.right, self.fast = Stored(space, left), right, fast
        self.pinned = self.own, filled.astype(np.float32)
        self.time_per_score = self.backend.rates.gemm * right.shape[1]

    def against(self, vectors: Matrix, pinned: tuple[Array, Array] | None = None) -> "DenseProduct":
        return self._with(len(vectors), None, left=Stored(self.space, as_dense(self.space, vectors)), pinned=pinned)

    def take(self, positions: Array) -> "DenseProduct":
        left, pinned = self.left.take(positions), self._pinned_of(positions)
        return self._with(len(left), self.own_of(positions), left=left, pinned=pinned)

    def block_shape(self) -> tuple[int, int]:
        side = planner.block_side(self.backend.rates, self.space.tile_memory, self.backend.workers, *self.right.shape)
        return side, side * max(1, side // len(self))

    def products(self, rows: slice, columns: list[slice]) -> Iterator[Array]:
        left = self.left.part(rows)
        return (self.backend.product(left, self.right[span], self.fast) for span in columns)


class PanelProduct(Blocks):
    """A sparse matrix times a panel of dense rows: for vectors too full for the sparse route and too empty for GEMM."""

    route = "factored"

    def __init__(self, space: Workspace, left: Rows, right: Csr, filled: Array) -> None:
        super().__init__(space, (len(left), len(right)), whole=True)
        self.left, self.right = left, right
        self.pinned = self.own, filled.astype(np.float32)
        self.time_per_score = self.backend.rates.spmm * len(right.data) / len(right)

    def against(self, vectors: Matrix | Rows) -> "PanelProduct":
        left = vectors if isinstance(vectors, Rows) else Stored(self.space, vectors)
        return self._with(len(left), None, left=left, pinned=None)

    def take(self, positions: Array) -> "PanelProduct":
        left, pinned = self.left.take(positions), self._pinned_of(positions)
        return self._with(len(left), self.own_of(positions), left=left, pinned=pinned)

    def block_shape(self) -> tuple[int, int]:
        row_bytes = 4 * (3 * self.left.shape[1] + 2 * len(self.right) + self.right.width)
        height = min(self.backend.rates.panel, self.space.tile_rows(len(self), row_bytes, self.backend.rates.panel))
        return height, max(height, self.backend.rates.tile_bytes // (4 * height))

    def products(self, rows: slice, columns: list[slice]) -> Iterator[Array]:
        panel = self.backend.transpose(self.left.tile(rows))
        return (self.backend.sparse_times_dense(self.right[span], panel).T for span in columns)
