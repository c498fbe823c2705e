"""Operations on compressed rows, in NumPy or CuPy alike."""

from collections.abc import Iterable, Sequence
from types import ModuleType

import numpy as np
import scipy.sparse as sp

from gpusos.backends.protocol import Array, Backend, Csr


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


def take(xp: ModuleType, matrix: Csr, rows: Array) -> Csr:
    indptr = offsets(xp, matrix.indptr[rows + 1] - matrix.indptr[rows])
    source = (matrix.indptr[rows] - indptr[:-1])[row_of_entries(xp, indptr)]
    source += xp.arange(len(source))
    return Csr(indptr, matrix.indices[source], matrix.data[source], matrix.width)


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


def stack(xp: ModuleType, parts: Sequence[Csr]) -> Csr:
    if len(parts) == 1:
        return parts[0]
    indptr = offsets(xp, xp.concatenate([xp.diff(part.indptr) for part in parts]))
    indices, data = xp.concatenate([part.indices for part in parts]), xp.concatenate([part.data for part in parts])
    return Csr(indptr, indices, data, parts[0].width)


def stack_into(xp: ModuleType, parts: Iterable[Csr], room: int | Csr) -> Csr:
    """`stack`, holding one part at a time. `room` is the most entries there can be, or a matrix to overwrite."""
    if isinstance(room, Csr):
        indices, data = room.indices, room.data
    else:
        indices, data = xp.empty(room, np.int32), xp.empty(room, np.float32)
    lengths, end = [], 0
    for part in parts:
        entries = slice(end, end := end + len(part.data))
        indices[entries], data[entries] = part.indices, part.data
        lengths.append(xp.diff(part.indptr))
    return Csr(offsets(xp, xp.concatenate(lengths)), indices[:end], data[:end], part.width)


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
    return to_scipy(
        Csr(backend.get(matrix.indptr), backend.get(matrix.indices), backend.get(matrix.data), matrix.width)
    )


def to_scipy(matrix: Csr) -> sp.csr_array:
    narrow = matrix.indptr[-1] < 2**31  # with wide offsets, SciPy widens the columns to match
    indptr = matrix.indptr.astype(np.int32) if narrow else matrix.indptr
    return sp.csr_array((matrix.data, matrix.indices, indptr), shape=matrix.shape)
