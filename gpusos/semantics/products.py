"""Products with a narrow dense matrix, tile by tile. The tiles, and so the bits, do not depend on the threads."""

import numpy as np

from gpusos.backends.protocol import Array, Csr
from gpusos.engine import sparse
from gpusos.engine.stored import Matrix
from gpusos.engine.workspace import Workspace, slices

_ROW_BYTES = 4096  # generous, so that a CPU has tiles enough for all its threads


def times(space: Workspace, left: Matrix, right: Array) -> Array:
    """`left @ right` in float32."""
    backend = space.backend
    right = backend.xp.ascontiguousarray(backend.put(right), np.float32)
    out = backend.xp.empty((len(left), right.shape[1]), np.float32)

    def work(rows: slice) -> None:
        tile = left[rows]
        # Not `Backend.product`, whose half precision suits only entries of about unit size.
        out[rows] = backend.sparse_times_dense(tile, right) if isinstance(tile, Csr) else tile @ right

    space.run(work, _tiles(space, len(left)))
    return out


def inner(space: Workspace, left: Array, right: Array) -> np.ndarray:
    """`left.T @ right` in float64, on the host."""

    def work(rows: slice) -> Array:
        tile = left[rows].astype(np.float64)
        return tile.T @ (tile if right is left else right[rows].astype(np.float64))

    return sum(map(space.backend.get, space.map(work, _tiles(space, len(left)))))


def transposed(space: Workspace, matrix: Matrix) -> Matrix:
    return sparse.transpose(space.backend.xp, matrix) if isinstance(matrix, Csr) else matrix.T


def _tiles(space: Workspace, rows: int) -> list[slice]:
    return slices(rows, space.backend.rates.tile_bytes // _ROW_BYTES)
