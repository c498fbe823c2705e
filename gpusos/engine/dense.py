"""Operations on dense tiles and on lists of the best k, in NumPy or CuPy alike."""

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


def best_of(backend: Backend, tile: Array, k: int) -> Top:
    selection = backend.selection(len(tile), k)
    selection.offer(tile, 0, 0)
    return selection.finish()


def join(xp: ModuleType, tops: Iterable[Top]) -> Top:
    return Top(*(xp.concatenate(parts) for parts in zip(*tops, strict=True)))


def without(xp: ModuleType, top: Top, own: Array) -> Top:
    """One place fewer: each row loses its `own` column, or its last place if that column is not listed."""
    before = xp.cumsum(top.columns[:, :-1] == own[:, None], axis=1, dtype=np.int8) == 0
    return Top(*(xp.where(before, part[:, :-1], part[:, 1:]) for part in top))


def inserted(xp: ModuleType, lists: Array, values: Array, places: Array) -> Array:
    """Each list with one value more, at its place."""
    longer, reach = xp.hstack([values[:, None], lists]), int(places.max())
    longer[:, :reach] = xp.where(xp.arange(reach) < places[:, None], lists[:, :reach], longer[:, :reach])
    longer[xp.arange(len(lists)), places] = values
    return longer


def fill_with_zeros(xp: ModuleType, top: Top) -> Top:
    """Gives unfilled places the lowest columns that a row does not list: the right ones if no score is negative."""
    short = xp.flatnonzero(top.columns[:, -1] < 0)
    if len(short):
        columns, k = top.columns[short], top.columns.shape[1]
        free = xp.ones((len(short), k + 1), bool)
        free[xp.arange(len(short))[:, None], xp.where((columns >= 0) & (columns < k), columns, k)] = False
        wanted = (columns < 0).sum(axis=1)
        columns[columns < 0] = xp.nonzero(free & (xp.cumsum(free, axis=1) <= wanted[:, None]))[1].astype(np.int32)
        top.columns[short] = columns
    return top
