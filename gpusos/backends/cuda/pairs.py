"""The large entries of a sparse product, as a sparse matrix.

Where few pairs share a feature, cuSPARSE's SpGEMM finds them without visiting the others. Its float32 sums only pick
candidates, which are then scored in fixed point. It can return an empty matrix without an error when it runs out of
room, so it gets chunks of a counted size, and a chunk that fails its check is done again in dense tiles.
"""

from collections.abc import Iterator
from typing import Any
from weakref import WeakKeyDictionary

import cupy as cp
import numpy as np
from cupyx import cusparse
from cupyx.scipy.sparse import csr_matrix

from gpusos.backends.cuda.launch import slabs
from gpusos.backends.cuda.sparse import Postings, sparse_scores, sparse_tile
from gpusos.backends.cuda.tiles import compact
from gpusos.backends.protocol import Array, Csr

CHUNK_PRODUCTS = 1 << 24  # multiply-adds in one SpGEMM: some hundred megabytes, and far below where it goes wrong
CELLS_PER_PRODUCT = 16  # a multiply-add of SpGEMM costs about as much as this many cells of a tile
MOST_ENTRIES = 2**31 - 1  # of an operand of cuSPARSE


class _Operand:
    """The right side of a product in the forms that SpGEMM, its check and the scoring need."""

    def __init__(self, matrix: Csr) -> None:
        by_row = _sorted_copy(matrix)
        self.rows = Csr(matrix.indptr, by_row.indices, by_row.data, matrix.width)
        self.by_feature = by_row.T.tocsr()
        self.by_feature.sort_indices()
        self.sums = _row_sums(self.by_feature.data, self.by_feature.indptr)
        self.magnitudes = _row_sums(abs(self.by_feature.data), self.by_feature.indptr)


_operands: WeakKeyDictionary[Postings, _Operand | None] = WeakKeyDictionary()  # None where there was no room


def sparse_pairs(left: Csr, right: Postings, least: float) -> Csr:
    parts: list[Csr] = []
    for rows, suits_spgemm in _chunks(left, right):
        found = _by_spgemm(left[rows], right, least) if suits_spgemm else None
        parts.extend(_by_tiles(left[rows], right, least) if found is None else [found])
    return _stack(parts, len(right.matrix))


def _chunks(left: Csr, right: Postings) -> Iterator[tuple[slice, bool]]:
    """Runs of rows, and whether SpGEMM is both safe and worth while on each."""
    before = _products_before(left, right)
    cells = len(left) * len(right.matrix)
    if not 0 < CELLS_PER_PRODUCT * before[-1] <= cells or len(right.matrix.data) > MOST_ENTRIES:
        yield slice(None), False
        return
    start = 0
    while start < len(left):
        stop = max(start + 1, int(np.searchsorted(before, before[start] + CHUNK_PRODUCTS, side="right")) - 1)
        yield slice(start, stop), 0 < before[stop] - before[start] <= CHUNK_PRODUCTS
        start = stop


def _products_before(left: Csr, right: Postings) -> np.ndarray:
    """The multiply-adds that come before each row of the product, and then all of them."""
    return _running_sums(right.frequencies[left.indices], np.int64)[left.indptr].get()  # waits for the GPU


def _by_tiles(left: Csr, right: Postings, least: float) -> Iterator[Csr]:
    for rows in slabs(len(left), 4 * len(right.matrix)):
        tile = sparse_tile(left[rows], right)
        yield compact(tile, cp.full(len(tile), least, np.float32))


def _by_spgemm(left: Csr, right: Postings, least: float) -> Csr | None:
    """None if SpGEMM cannot be trusted with these rows."""
    rounding = (int(cp.diff(left.indptr).max()) + 2) * 2.0**-23  # the most that a float32 sum and ours differ by
    if least <= rounding:
        return None
    try:
        if right not in _operands:
            _operands[right] = None
            _operands[right] = _Operand(right.matrix)
        if (operand := _operands[right]) is None:
            return None
        rough = cusparse.spgemm(_sorted_copy(left), operand.by_feature)
    except (RuntimeError, MemoryError):  # cuSPARSE's errors, such as INSUFFICIENT_RESOURCES
        return None
    if not _is_complete(rough, left, operand):
        return None
    places = cp.flatnonzero(rough.data >= np.float32(least - rounding))
    rows = (cp.searchsorted(rough.indptr.astype(np.int64), places, side="right") - 1).astype(np.int32)
    columns = rough.indices[places].astype(np.int32, copy=False)
    scores = sparse_scores(left, operand.rows, rows, columns, right.wide)
    kept = cp.flatnonzero(scores >= np.float32(least))
    indptr = cp.searchsorted(rows[kept], cp.arange(len(left) + 1, dtype=np.int32))
    return Csr(indptr, columns[kept], scores[kept], len(right.matrix))


def _is_complete(product: Any, left: Csr, right: _Operand) -> bool:
    """Whether the row sums of A B are A (B 1). Signed sums can cancel, so no row may be empty without cause either."""
    expected = _row_sums(left.data * right.sums[left.indices], left.indptr)
    magnitudes = _row_sums(abs(left.data) * right.magnitudes[left.indices], left.indptr)
    agree = abs(_row_sums(product.data, product.indptr) - expected) <= 1e-5 * magnitudes + 1e-7
    filled = (cp.diff(product.indptr) > 0) | (magnitudes <= 1e-7)
    return bool((agree & filled).all())  # waits for the GPU


def _sorted_copy(matrix: Csr) -> Any:
    arrays = matrix.data.copy(), matrix.indices.copy(), matrix.indptr.astype(np.int32)
    copy = csr_matrix(arrays, shape=matrix.shape)
    copy.sort_indices()
    return copy


def _running_sums(values: Array, dtype: type) -> Array:
    """The sum of the values before each position, and then of all."""
    return cp.cumsum(cp.concatenate([cp.zeros(1, values.dtype), values]), dtype=dtype)


def _row_sums(values: Array, indptr: Array) -> Array:
    return cp.diff(_running_sums(values, np.float64)[indptr])


def _stack(parts: list[Csr], width: int) -> Csr:
    if len(parts) == 1:
        return parts[0]
    lengths = cp.concatenate([cp.empty(0, np.int64), *(cp.diff(part.indptr) for part in parts)])
    indices = cp.concatenate([cp.empty(0, np.int32), *(part.indices for part in parts)])
    data = cp.concatenate([cp.empty(0, np.float32), *(part.data for part in parts)])
    return Csr(_running_sums(lengths, np.int64), indices, data, width)
