"""A strict CPU stand-in for CuPy. Names that are not defined here are NumPy's, where the real CuPy has them too."""

import sys as _sys

import numpy as _np

from . import _array, _device
from ._array import array, asarray, asnumpy, ndarray, ufunc
from ._device import cuda, is_available
from ._raw import RawKernel, RawModule

__version__ = "14.2.0"
__getattr__ = _array.resolver("cupy", _np)
asanyarray = asarray


def _linalg(name):
    found = _array.resolver("cupy.linalg", _np.linalg)(name)

    def decompose(a, *args, **keywords):  # CuPy returns plain tuples, mostly of column-major factors
        result = found(a, *args, **keywords)
        order = "F" if a.ndim == 2 and (name != "svd" or a.shape[0] > a.shape[1]) else "C"
        return tuple(factor.copy(order) for factor in result) if isinstance(result, tuple) else result

    return decompose if name in ("qr", "eigh", "svd") else found


class _Generator:
    def __init__(self, seed=None):
        self._host = _np.random.default_rng(seed)

    def __getattr__(self, name):
        if name not in _array.API["Generator"]:
            raise AttributeError(f"CuPy's Generator has no attribute {name!r}")
        return _array.lift(getattr(self._host, name), name)


def _random(name):
    draw = _array.resolver("cupy.random", _np.random)(name)
    return lambda *args, dtype=None, **keywords: (
        draw(*args, **keywords).astype(dtype) if dtype else draw(*args, **keywords)
    )


linalg = _device.module("cupy.linalg", __getattr__=_linalg)
random = _device.module("cupy.random", default_rng=_Generator, __getattr__=_random)


def from_dlpack(source, *, device=None, copy=None):
    raise BufferError("the stand-in does not support DLPack: it cannot read a GPU's memory")


def get_default_memory_pool():
    return _device.pool


def get_default_pinned_memory_pool():
    return _device.Pool()


def get_array_module(*args):
    on_device = any(isinstance(a, ndarray) or type(a).__module__ == "cupyx.scipy.sparse" for a in args)
    return _sys.modules[__name__] if on_device else _np
