"""Operations on compressed rows, in NumPy or CuPy alike."""

from collections.abc import Iterable
from types import ModuleType

import numpy as np
import scipy.sparse as sp

from gpusos.backends.protocol import Array, Backend, Csr, Top
from gpusos.base.buffers import offsets_of


def offsets(xp: ModuleType, lengths: Array) -> Array:
    """Where each of some consecutive runs starts, and where the last ends."""
    return xp.concatenate([xp.zeros(1, np.int64), xp.cumsum(lengths, dtype=np.int64)])


def counts(xp: ModuleType, values: Array, size: int) -> Array:
    """How often each of 0 to `size - 1` occurs. CuPy's `bincount` would take gigabytes for many bins."""
    found = xp.zeros(size, np.int32)
    if len(values):
        xp.add.at(found, values, np.int32(1))
    return found.astype(np.int64)


def row_of_entries(xp: ModuleType, indptr: Array) -> Array:
    entries = int(indptr[-1])
    return xp.cumsum(counts(xp, indptr[1:], entries + 1)[:entries])


def row_sums(xp: ModuleType, indptr: Array, values: Array) -> Array:
    """Sums of integers, in their own type."""
    running = xp.concatenate([xp.zeros(1, values.dtype), xp.cumsum(values, dtype=values.dtype)])
    return xp.diff(running[indptr])


def take(backend: Backend, matrix: Csr, rows: Array) -> Csr:
    rows = backend.get(rows)
    starts = matrix.offsets[rows]
    return backend.gather(
        matrix.indices, matrix.data, starts, offsets_of(matrix.offsets[rows + 1] - starts), matrix.width
    )


def from_top(backend: Backend, top: Top, width: int) -> Csr:
    """The positive scores of ranked lists, in that order."""
    rows, k = top.columns.shape
    lengths = backend.get(backend.count_positive(top.scores))
    return backend.gather(top.columns.ravel(), top.scores.ravel(), np.arange(rows) * k, offsets_of(lengths), width)


def keep_entries(xp: ModuleType, matrix: Csr, kept: Array) -> Csr:
    places = xp.flatnonzero(kept)
    return Csr(xp.searchsorted(places, matrix.indptr), matrix.indices[places], matrix.data[places], matrix.width)


def keep_columns(xp: ModuleType, matrix: Csr, columns: Array) -> Csr:
    """Only these columns, which are ascending and not none, numbered afresh."""
    place = xp.minimum(xp.searchsorted(columns, matrix.indices), len(columns) - 1)
    renumbered = Csr(matrix.indptr, place.astype(np.int32), matrix.data, len(columns))
    return keep_entries(xp, renumbered, columns[place] == matrix.indices)


def transpose(xp: ModuleType, matrix: Csr) -> Csr:
    order = xp.sort(matrix.indices.astype(np.int64) << 32 | xp.arange(len(matrix.data))) & 0xFFFFFFFF
    rows = row_of_entries(xp, matrix.indptr)[order].astype(np.int32)
    return Csr(offsets(xp, counts(xp, matrix.indices, matrix.width)), rows, matrix.data[order], len(matrix))


def stack(xp: ModuleType, parts: Iterable[Csr], room: int | Csr | None = None) -> Csr:
    """The parts, one below the other.

    With `room`, only one is held at a time. It is the most entries that there can be, or a matrix to overwrite.
    """
    if room is None:
        parts = list(parts)
        if len(parts) == 1:
            return parts[0]
        room = sum(len(part.data) for part in parts)
    if isinstance(room, Csr):
        indices, data = room.indices, room.data
    else:
        indices, data = xp.empty(room, np.int32), xp.empty(room, np.float32)
    lengths, end = [], 0
    for part in parts:
        entries = slice(end, end := end + len(part.data))
        indices[entries], data[entries] = part.indices, part.data
        lengths.append(np.diff(part.offsets))
    starts = offsets_of(np.concatenate(lengths))
    return Csr(xp.asarray(starts), indices[:end], data[:end], part.width).knowing(starts)


def side_by_side(xp: ModuleType, parts: Iterable[tuple[slice, Csr]], indptr: Array, width: int) -> Csr:
    """The same rows from several spans of columns, left to right. `indptr` is that of the result."""
    total = int(indptr[-1])
    joined = Csr(indptr, xp.empty(total, np.int32), xp.empty(total, np.float32), width)
    free = joined.indptr[:-1].copy()
    for span, part in parts:
        if len(part.data):
            target = (free - part.indptr[:-1])[row_of_entries(xp, part.indptr)] + xp.arange(len(part.data))
            joined.indices[target], joined.data[target] = part.indices + np.int32(span.start), part.data
            free += xp.diff(part.indptr)
    return joined


def to_dense(xp: ModuleType, matrix: Csr) -> Array:
    dense = xp.zeros(matrix.shape, np.float32)
    dense.ravel()[row_of_entries(xp, matrix.indptr) * matrix.width + matrix.indices] = matrix.data
    return dense


def from_dense(backend: Backend, tile: Array, least: float = -np.inf) -> Csr:
    return backend.compact(tile, backend.xp.full(len(tile), least, np.float32))


def to_host(backend: Backend, matrix: Csr) -> sp.csr_array:
    return to_scipy(Csr(matrix.offsets, backend.get(matrix.indices), backend.get(matrix.data), matrix.width))


def to_scipy(matrix: Csr) -> sp.csr_array:
    narrow = matrix.indptr[-1] < 2**31  # with wide offsets, SciPy widens the columns to match
    indptr = matrix.indptr.astype(np.int32) if narrow else matrix.indptr
    return sp.csr_array((matrix.data, matrix.indices, indptr), shape=matrix.shape)
