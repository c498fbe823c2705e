"""Users' arrays, checked and copied to the device in float32. Arrays that are on a GPU stay there."""

import math
import sys
from numbers import Real
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from gpusos.backends.protocol import Array, Csr
from gpusos.engine import dense, sparse
from gpusos.engine.rows import Matrix
from gpusos.engine.workspace import Workspace
from gpusos.sizes import require_room

MOST_INDICES = 2**31 - 1  # of documents, columns and sparse entries


def as_array(data: Any) -> Any | None:
    """`data` as a matrix of SciPy, NumPy, CuPy or CUDA torch; None if it is not numbers, and so may be texts."""
    torch = sys.modules.get("torch")
    if torch and isinstance(data, torch.Tensor):
        return _from_torch(torch, data.detach())
    if is_sparse(data) or hasattr(data, "__cuda_array_interface__"):
        return data
    if len(getattr(data, "shape", ())) >= 2:
        array = np.asarray(data)
        is_boxed = (
            array.dtype == object and array.size > 0 and isinstance(array.flat[0], Real)
        )  # as from nullable columns
        return array.astype(np.float64) if is_boxed else array
    if hasattr(data, "to_arrow"):  # Polars
        data = data.to_arrow()
    if isinstance(data, (pa.Array, pa.ChunkedArray)):
        return _from_arrow(data) if hasattr(data.type, "value_field") else None
    rows = getattr(data, "array", data)  # pandas, by position
    if not (isinstance(data, (list, tuple)) or getattr(data, "ndim", 0) == 1) or not len(rows) or not np.ndim(rows[0]):
        return None
    _require_one_width(np.array([np.size(row) for row in rows]))
    return np.asarray(list(rows))


def _from_arrow(column: pa.Array | pa.ChunkedArray) -> np.ndarray:
    widths = pc.list_value_length(column).fill_null(0).to_numpy()
    _require_one_width(widths)
    return pc.list_flatten(column).to_numpy(zero_copy_only=False).reshape(len(column), widths.max(initial=0))


def _require_one_width(widths: np.ndarray) -> None:
    if len(odd := np.flatnonzero(widths != widths[:1])):
        found = f"row {odd[0]} has {widths[odd[0]]:,} values, and row 0 has {widths[0]:,}"
        raise ValueError(f"{found}; pass vectors of one width, or each text as one string")


def _from_torch(torch: Any, tensor: Any) -> Any:
    if tensor.dtype == torch.bfloat16:
        tensor = tensor.float()
    if tensor.layout == torch.strided:
        return tensor if tensor.is_cuda else tensor.numpy()
    entries = tensor.to_sparse_coo().coalesce().cpu()
    return sp.coo_array((entries.values().numpy(), tuple(entries.indices().numpy())), shape=tuple(entries.shape))


def is_sparse(data: Any) -> bool:
    return sp.issparse(data) or type(data).__module__.startswith("cupyx.scipy.sparse")


def checked_shape(name: str, data: Any) -> tuple[int, int]:
    shape = tuple(data.shape)
    if len(shape) != 2 or shape[1] == 0:
        raise ValueError(f"{name} must have one row per document and at least one column; got shape {shape}")
    if max(*shape, data.nnz if is_sparse(data) else 0) > MOST_INDICES:
        raise ValueError(f"{name} may have at most {MOST_INDICES:,} rows, columns and sparse entries")
    if isinstance(data.dtype, np.dtype) and data.dtype.kind not in "biuf":
        raise TypeError(f"{name} must be real numbers, or one column of texts; got {data.dtype} of shape {shape}")
    return shape


def checked(space: Workspace, name: str, data: Any) -> Matrix:
    """The matrix in its own number type, perhaps sharing memory with `data`. NumPy arrays go to the device by tiles."""
    shape = checked_shape(name, data)
    backend = space.backend
    if not is_sparse(data):
        require_room(4 * math.prod(shape), backend.free_bytes(), f"{name} in float32", "use fewer rows or columns")
        return data if isinstance(data, np.ndarray) else backend.put(data)
    data = data.tocsr()
    if not data.has_canonical_format:
        data = data.copy()
        data.sum_duplicates()
    entries = slice(0, data.nnz)
    indptr, indices = backend.put(data.indptr).astype(np.int64), backend.put(data.indices[entries]).astype(np.int32)
    return Csr(indptr, indices, backend.put(data.data[entries]), shape[1])


def unit_vectors(space: Workspace, name: str, matrix: Matrix) -> Matrix:
    xp = space.backend.xp
    if isinstance(matrix, Csr):
        _require_finite(space, name, matrix)
        if matrix.data.dtype.itemsize > 4 and len(matrix.data):
            matrix = Csr(matrix.indptr, matrix.indices, _within_float32(space, matrix), matrix.width)
        return _without_zeros(space, space.backend.unit_rows(_scaled(matrix, 1.0)))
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


def _within_float32(space: Workspace, matrix: Csr) -> Array:
    """Rows of extreme size are moved by a power of two, which changes no cosine."""
    xp, values = space.backend.xp, matrix.data
    sizes = xp.abs(values)
    if values.dtype.kind != "f" or (sizes.max() < 1e30 and sizes.min() > 1e-30):
        return values
    rows, exponents = sparse.row_of_entries(xp, matrix.indptr), xp.full(len(matrix), -1100, np.int32)
    xp.maximum.at(exponents, rows[sizes > 0], xp.frexp(values[sizes > 0])[1])
    return xp.ldexp(values, -exponents[rows])


def scale_of_scores(space: Workspace, name: str, matrix: Matrix) -> float:
    """The power of two that brings the largest size among precomputed scores to between 1/2 and 1."""
    _require_finite(space, name, matrix)
    values = matrix.data if isinstance(matrix, Csr) else matrix
    largest = max(float(values.max()), -float(values.min())) if values.size else 0.0
    return 2.0 ** -max(math.frexp(largest)[1], -1000)


def scaled_scores(space: Workspace, name: str, matrix: Matrix, scale: float) -> Matrix:
    if scale / scale_of_scores(space, name, matrix) > 2.0**127:
        raise ValueError(f"{name} has scores too large for float32; divide them by a constant")
    if isinstance(matrix, Csr):
        return _without_zeros(space, _scaled(matrix, scale))
    out = space.backend.xp.empty(matrix.shape, np.float32)
    for rows in space.tiles(*matrix.shape):
        out[rows] = space.backend.put(matrix[rows]) * np.float64(scale)
    return out


def _scaled(matrix: Csr, scale: float) -> Csr:
    values = matrix.data if scale == 1 else matrix.data * np.float64(scale)
    return Csr(matrix.indptr, matrix.indices, values.astype(np.float32), matrix.width)


def _without_zeros(space: Workspace, matrix: Csr) -> Csr:
    kept = matrix.data != 0
    if kept.all():
        return matrix
    indptr = sparse.offsets(space.backend.xp, kept)[matrix.indptr]
    return Csr(indptr, matrix.indices[kept], matrix.data[kept], matrix.width)


def _require_finite(space: Workspace, name: str, matrix: Matrix, first_row: int = 0) -> None:
    xp = space.backend.xp
    values = matrix.data if isinstance(matrix, Csr) else matrix
    if not values.size or (math.isfinite(values.min()) and math.isfinite(values.max())):
        return
    if isinstance(matrix, Csr):
        row = sparse.row_of_entries(xp, matrix.indptr)[xp.isfinite(values).argmin()]
    else:
        row = np.isfinite(values).all(axis=1).argmin()
    raise ValueError(f"{name} has NaN or infinity in row {first_row + int(row)}")
