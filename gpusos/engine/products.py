"""`left @ right.T` in floating point: by GEMM, or by panels."""

from collections.abc import Iterator

from gpusos.backends.protocol import Array, Csr
from gpusos.engine import planner
from gpusos.engine.blocks import Blocks
from gpusos.engine.rows import Rows
from gpusos.engine.stored import Matrix, Stored, as_dense
from gpusos.engine.workspace import Workspace


class DenseProduct(Blocks):
    """Dense rows, through GEMM."""

    route: planner.Route = "dense"

    def __init__(self, space: Workspace, left: Array, right: Array, filled: Array, fast: bool) -> None:
        super().__init__(space, (len(left), len(right)), whole=True)
        self.left, self.right, self.fast = Stored(space, left), right, fast
        self._pin_diagonal(filled)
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
        self._pin_diagonal(filled)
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
