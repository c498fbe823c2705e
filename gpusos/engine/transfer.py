"""Users' arrays, checked and copied to the device in float32. Arrays that are on a GPU stay there."""

import math
from typing import Any

import numpy as np
import scipy.sparse as sp

from gpusos.backends.protocol import Array, Csr
from gpusos.base.errors import InputError
from gpusos.base.host import require_room
from gpusos.engine import dense, sparse
from gpusos.engine.scores.matrix import Matrix, StoredScores, as_sparse
from gpusos.engine.workspace import Workspace
from gpusos.inputs import checked_shape, is_sparse

ORDINARY = 1e-12, 1e12  # magnitudes between these stay far from float32's limits, and from 0 at unit length


def checked(space: Workspace, name: str, data: Any) -> Matrix:
    """The matrix in its own number type, perhaps sharing memory with `data`. NumPy arrays go to the device by tiles."""
    if isinstance(data, Csr):
        return data
    shape, backend = checked_shape(name, data), space.backend
    if not is_sparse(data):
        require_room(4 * math.prod(shape), backend.free_bytes(), f"{name} in float32", "use fewer rows or columns")
        return data if isinstance(data, np.ndarray) else backend.put(data)
    data = data.tocsr()
    if not data.has_canonical_format:
        data = data.copy()
        data.sum_duplicates()
    return _on_device(space, data)


def _on_device(space: Workspace, data: Any) -> Csr:
    put, entries = space.backend.put, slice(0, data.nnz)
    offsets = space.backend.get(data.indptr if sp.issparse(data) else put(data.indptr)).astype(np.int64)
    indices = put(data.indices[entries]).astype(np.int32)
    return Csr(put(offsets), indices, put(data.data[entries]), data.shape[1]).knowing(offsets)


def _unit_sparse(space: Workspace, name: str, data: Any) -> Csr:
    """Ordinary rows, sorted or not, are looked at once or twice, on the device."""
    backend, given = space.backend, _on_device(space, data.tocsr())
    with np.errstate(over="ignore"):
        matrix = _scaled(given, 1.0)
    found = backend.statistics(matrix, count=False)
    if not found.ascending:
        matrix = backend.sort_rows(matrix)
        found = backend.statistics(matrix, count=False)
    if found.ascending and ORDINARY[0] < found.smallest and found.largest < ORDINARY[1]:
        return backend.unit_rows(matrix)
    if not found.ascending:  # entries in one place add up
        given = checked(space, name, data)
    _require_finite(space, name, given)
    if given.data.dtype.itemsize > 4 and len(given.data):
        given = given.with_entries(given.indices, _within_float32(space, given))
    return _without_zeros(space, backend.unit_rows(backend.sort_rows(_scaled(given, 1.0))))


def unit_vectors(space: Workspace, name: str, data: Any) -> Matrix:
    """A copy of the rows, at unit length."""
    if is_sparse(data):
        checked_shape(name, data)
        return _unit_sparse(space, name, data)
    xp, matrix = space.backend.xp, checked(space, name, data)
    out = xp.empty(matrix.shape, np.float32)

    def work(rows: slice) -> None:
        tile = space.backend.put(matrix[rows])
        _require_finite(space, name, tile, rows.start)
        if tile.dtype.kind == "f" and tile.dtype.itemsize > 4:
            tile = xp.ldexp(tile, -xp.frexp(xp.abs(tile).max(axis=1, keepdims=True))[1])
        out[rows] = tile
        out[rows] += np.float32(0)  # no -0.0, so that equal rows have equal bits
        dense.normalize(xp, out[rows])

    space.run(work, space.tiles(*matrix.shape))
    return out


def shortened(space: Workspace, vectors: Matrix, lengths: np.ndarray | None) -> Matrix:
    """Unit vectors at these lengths."""
    if lengths is None or (lengths == 1).all():
        return vectors
    if not isinstance(vectors, Csr):
        return vectors * space.backend.put(lengths)[:, None]
    factors = space.backend.put(np.repeat(lengths, np.diff(vectors.offsets)))
    return vectors.with_entries(vectors.indices, vectors.data * factors)


def _within_float32(space: Workspace, matrix: Csr) -> Array:
    """Rows of extreme size are moved by a power of two, which changes no cosine."""
    xp, values = space.backend.xp, matrix.data
    sizes = xp.abs(values)
    if values.dtype.kind != "f" or (sizes.max() < 1e30 and sizes.min() > 1e-30):
        return values
    rows, exponents = sparse.row_of_entries(xp, matrix.indptr), xp.full(len(matrix), -1100, np.int32)
    xp.maximum.at(exponents, rows[sizes > 0], xp.frexp(values[sizes > 0])[1])
    return xp.ldexp(values, -exponents[rows])


def scale_of_scores(space: Workspace, name: str, data: Any) -> float:
    """The power of two that brings the largest size among precomputed scores to between 1/2 and 1."""
    return 2.0 ** -max(math.frexp(_largest(space, name, checked(space, name, data)))[1], -1000)


def _largest(space: Workspace, name: str, matrix: Matrix) -> float:
    _require_finite(space, name, matrix)
    values = matrix.data if isinstance(matrix, Csr) else matrix
    return max(float(values.max()), -float(values.min())) if values.size else 0.0


def scaled_scores(space: Workspace, name: str, data: Any, scale: float) -> Matrix:
    """A copy in float32, times `scale`."""
    matrix = checked(space, name, data)
    if _largest(space, name, matrix) * scale >= 2.0**127:
        raise InputError(f"{name} has scores too large for float32; divide them by a constant")
    if isinstance(matrix, Csr):
        return _without_zeros(space, _scaled(matrix, scale))
    out = space.backend.xp.empty(matrix.shape, np.float32)
    for rows in space.tiles(*matrix.shape):
        out[rows] = space.backend.put(matrix[rows]) * np.float64(scale)
    return out


def _scaled(matrix: Csr, scale: float) -> Csr:
    values = matrix.data if scale == 1 else matrix.data * np.float64(scale)
    return matrix.with_entries(matrix.indices, values.astype(np.float32))


def _without_zeros(space: Workspace, matrix: Csr) -> Csr:
    has_none = space.backend.statistics(matrix, count=False).smallest > 0
    return matrix if has_none else sparse.keep_entries(space.backend.xp, matrix, matrix.data != 0)


def _require_finite(space: Workspace, name: str, matrix: Matrix, first_row: int = 0) -> None:
    xp = space.backend.xp
    values = matrix.data if isinstance(matrix, Csr) else matrix
    if not values.size or (math.isfinite(values.min()) and math.isfinite(values.max())):
        return
    if isinstance(matrix, Csr):
        row = sparse.row_of_entries(xp, matrix.indptr)[xp.isfinite(values).argmin()]
    else:
        row = np.isfinite(values).all(axis=1).argmin()
    raise InputError(f"{name} has NaN or infinity in row {first_row + int(row)}")


def used_columns(space: Workspace, vectors: Matrix) -> np.ndarray | None:
    """The columns in use, if they are few among many, as after hashing: postings take room for every column."""
    if not isinstance(vectors, Csr) or vectors.width <= 2**16 + len(vectors.data) // 16:
        return None
    xp = space.backend.xp
    used = xp.unique(xp.concatenate([vectors.indices, xp.zeros(1, np.int32)]))  # never none
    return space.backend.get(used) if 2 * len(used) < vectors.width else None


def narrowed(space: Workspace, vectors: Matrix, columns: np.ndarray | None) -> Matrix:
    """With only these columns; None stands for all."""
    if columns is None:
        return vectors
    kept = space.backend.put(columns)
    rows = StoredScores(space, as_sparse(space, vectors))
    return rows.rewritten(lambda _, part: sparse.keep_columns(space.backend.xp, part, kept))
