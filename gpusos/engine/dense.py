"""Operations on dense tiles and on lists of the best k, in NumPy or CuPy alike.

CuPy takes three seconds to compile `all`, `any`, `count_nonzero`, `argmax` along rows, or a sum in another type than
its terms. So the engine counts and adds up with the backend's primitives, or on the host.
"""

from collections.abc import Iterable
from types import ModuleType

import numpy as np

from gpusos.backends.protocol import Array, Backend, Top


def squared_lengths(xp: ModuleType, tile: Array) -> Array:
    return xp.square(tile, dtype=np.float64).sum(axis=1)


def inverse_lengths(xp: ModuleType, squares: Array) -> Array:
    """What scales each row to unit length; 0 for an empty row."""
    return (squares > 0) / xp.sqrt(xp.where(squares > 0, squares, 1.0))


def normalize(xp: ModuleType, tile: Array) -> Array:
    """Scales rows to unit length, in place."""
    return xp.multiply(tile, inverse_lengths(xp, squared_lengths(xp, tile))[:, None], out=tile)


def count_nonzero(backend: Backend, tile: Array) -> int:
    return int(backend.get(backend.count_positive(abs(tile))).sum(dtype=np.int64))


def join(xp: ModuleType, tops: Iterable[Top]) -> Top:
    return Top(*(xp.concatenate(parts) if len(parts) > 1 else parts[0] for parts in zip(*tops, strict=True)))


def ranked(xp: ModuleType, lists: Top, k: int) -> Top:
    """The best k of lists in any order."""
    bits = lists.scores.view(np.int32)
    falling = xp.where(bits < 0, bits & 0x7FFFFFFF, -bits)
    keys = xp.sort(falling.astype(np.int64) << 32 | lists.columns.view(np.uint32), axis=1)[:, :k]
    falling = (keys >> 32).astype(np.int32)
    return Top(keys.astype(np.int32), xp.where(falling > 0, falling | np.int32(-(2**31)), -falling).view(np.float32))
