"""Sparse matrices whose parts are device arrays. Each operation runs on a SciPy matrix that shares their memory."""

import cupy as _cupy
import numpy as _np
import scipy.sparse as _sp
from cupy import _array

_PARTS = {"csr": "data indices indptr", "csc": "data indices indptr", "coo": "data row col", "dia": "data offsets"}
_IN_PLACE = ("sum_duplicates", "sort_indices", "eliminate_zeros", "setdiag", "prune", "__setitem__")
_FLAGS = ("has_canonical_format", "has_sorted_indices")


def _down(value):
    if _sp.issparse(value):
        raise TypeError("a SciPy matrix where a device matrix is needed")
    if isinstance(value, (tuple, list)):
        return type(value)(map(_down, value))
    return value._host() if issparse(value) else _array.unwrap(value)


def _up(value, keep_order=False):
    if _sp.issparse(value):
        value = value if value.format in _PARTS else value.tocsr()
        return object.__new__(globals()[type(value).__name__])._adopt(value)
    return value if isinstance(value, (int, str)) else _array.wrap(value, keep_order)


def _keep_wide(result, source):
    """Where SciPy narrows 64-bit indices, CuPy keeps them."""
    if all(_sp.issparse(x) and x.format in ("csr", "csc") for x in (result, source)) and source.indices.itemsize == 8:
        result.indices, result.indptr = (x.astype(_np.int64, copy=False) for x in (result.indices, result.indptr))
    return result


class _spbase:
    __array_priority__, __hash__ = 101, None
    shape = property(lambda self: self._shape)
    device = property(lambda self: _cupy.cuda.Device(0))

    def __init__(self, arg1, shape=None, dtype=None, copy=False):
        if isinstance(arg1, list) or (isinstance(arg1, tuple) and isinstance(arg1[0], list)):
            raise ValueError("Unsupported initializer format")
        source, copy = (arg1, True) if _sp.issparse(arg1) else (_down(arg1), copy)
        self._adopt(_keep_wide(self._scipy(source, shape=shape, dtype=dtype, copy=copy), source))

    def _adopt(self, host):
        if host.dtype.char not in "?fdFD":
            raise ValueError("Only bool, float32, float64, complex64 and complex128 are supported")
        vars(self).update({part: _array.wrap(getattr(host, part)) for part in _PARTS[self.format].split()})
        self._shape = host.shape
        if self.format == "coo":
            self.has_canonical_format = host.has_canonical_format
        return self

    def _host(self):
        host = self._scipy(self.shape)
        for part in _PARTS[self.format].split():
            setattr(host, part, _array.unwrap(getattr(self, part)))
        for flag in set(_FLAGS) & set(vars(self)):
            setattr(host, flag, vars(self)[flag])
        return host

    def _apply(self, name, *args, **keywords):
        _array.check_keywords(name, _array.API[type(self).__name__].get(name), keywords)
        if name == "getnnz" and any(axis is not None for axis in (*args, *keywords.values())):
            raise NotImplementedError("CuPy's getnnz does not take an axis")
        host = self._host()
        args = (_array.index(args[0]), *_down(args[1:])) if name.endswith("item__") else _down(args)
        args = (args[0][0], *args[1:]) if name.endswith("item__") and len(args[0]) == 1 else args
        result = getattr(host, name)(*args, **{key: _down(value) for key, value in keywords.items()})
        if name in _IN_PLACE:
            vars(self).update({flag: getattr(host, flag) for flag in set(_FLAGS) & set(vars(self))})
            self._adopt(host)
        if name in ("__matmul__", "__mul__", "dot") and isinstance(result, _np.ndarray):
            return _up(_np.array(result, order="F"), True)  # cuSPARSE's dense results are column-major
        if name in ("__matmul__", "__mul__", "dot") and _sp.issparse(result) and _sp.issparse(args[0]):
            result = result.tocsr().sorted_indices()
        if name == "multiply" and self.format == "csr":
            result = result.tocsr()
        return self if result is host else _up(_keep_wide(result, host), bool(keywords.get("order")))

    def __getattr__(self, name):
        if name not in _array.API[type(self).__name__] or name in ("tobsr", "todok", "tolil"):
            raise AttributeError(f"CuPy's {type(self).__name__} does not implement {name!r}")
        host = self._host()
        found = getattr(host, name)
        if callable(found):
            return lambda *args, **keywords: self._apply(name, *args, **keywords)
        return _up(_keep_wide(found, host))

    def get(self, stream=None):
        return self._host().copy()

    def __repr__(self):
        return f"<device {type(self).__name__} of shape {self.shape}>"

    def __iter__(self):
        return (self[i] for i in range(self.shape[0]))


for _name in """add radd sub rsub mul rmul matmul rmatmul truediv pow neg abs eq ne lt le gt ge
    bool len getitem setitem""".split():
    setattr(_spbase, f"__{_name}__", lambda self, *args, name=f"__{_name}__": self._apply(name, *args))


class spmatrix: ...


class sparray: ...


def issparse(x):
    return isinstance(x, _spbase)


def isspmatrix(x):
    return isinstance(x, spmatrix)


for _format in _PARTS:
    for _name, _base in ((f"{_format}_matrix", spmatrix), (f"{_format}_array", sparray)):
        globals()[_name] = type(_name, (_spbase, _base), {"format": _format, "_scipy": getattr(_sp, _name)})
    globals()[f"isspmatrix_{_format}"] = lambda x, format=_format: isspmatrix(x) and x.format == format


def __getattr__(name):
    if name not in _array.API[__name__]:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    found = getattr(_sp, name)

    def lifted(*args, **keywords):
        _array.check_keywords(name, _array.API[__name__][name], keywords)
        return _up(found(*_down(args), **{key: _down(value) for key, value in keywords.items()}))

    return found if isinstance(found, type) else lifted
