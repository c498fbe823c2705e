import cupy as _cupy
import numpy as _np

from . import scipy


def empty_pinned(shape, dtype=float, order="C"):
    return _cupy._array.poison(_np.empty(shape, dtype, order))


def zeros_pinned(shape, dtype=float, order="C"):
    return _np.zeros(shape, dtype, order)


def scatter_add(a, slices, value):
    _cupy.add.at(a, slices, value)


def rsqrt(x):
    return 1 / _cupy.sqrt(x)
