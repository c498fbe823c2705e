"""cupy.ndarray, and the lifting of NumPy's functions to it."""

import json
import operator
import sys
from pathlib import Path

import numpy as np

from ._device import Device, MemoryPointer, OutOfMemoryError, live, pool

API = json.loads(Path(__file__).with_name("api.json").read_text())
SCALARS = (int, float, complex, np.generic)
ARRAY_PARAMETERS = {"a", "ar", "arr", "ary", "x", "condition", "keys"}
HOST_RESULTS = set(
    """item tolist tobytes ndim shape size isscalar can_cast result_type common_type min_scalar_type
    iscomplexobj isrealobj isfortran may_share_memory shares_memory array_repr array_str array2string
    broadcast_shapes isdtype issubdtype iterable""".split()
)
UFUNC_METHODS = {"reduce": "add multiply", "accumulate": "add multiply", "reduceat": "add"}
UFUNC_METHODS["at"] = "add subtract multiply maximum minimum bitwise_and bitwise_or bitwise_xor"


def supported(dtype):
    dtype = np.dtype(dtype)
    if dtype.kind not in "biufcV" or dtype.char in "gG" or dtype.hasobject:
        raise ValueError(f"Unsupported dtype {dtype}")
    return dtype


def owner(array):
    while hasattr(array.base, "base"):
        array = array.base
    return array


def wrap(value, keep_order=True):
    """Declares NumPy results to be on the device. New arrays are row-major, as CuPy's are, unless `keep_order`."""
    if isinstance(value, (tuple, list)):
        items = [wrap(item, keep_order) for item in value]
        return type(value)(*items) if hasattr(value, "_fields") else type(value)(items)
    if not isinstance(value, (np.ndarray, *SCALARS)):
        return value
    value = np.asarray(value)
    supported(value.dtype)
    if id(owner(value)) not in live:
        value = value if keep_order else np.asarray(value, order="C")
        pool._track(owner(value))
    array = object.__new__(ndarray)
    array._a = value
    return array


def unwrap(value, host=False):
    """The NumPy arrays behind device arrays. Host arrays are refused unless `host`."""
    if isinstance(value, np.ndarray) and not host:
        raise TypeError(f"Unsupported type {type(value)}: a host array where a device array is needed")
    if isinstance(value, (tuple, list)):
        return (list if isinstance(value, list) else tuple)(unwrap(item, host) for item in value)
    return value._a if isinstance(value, ndarray) else value


def check_keywords(name, parameters, keywords):
    if parameters is not None and (unknown := set(keywords) - set(parameters)):
        raise TypeError(f"{name}() got an unexpected keyword argument {unknown.pop()!r} (CuPy does not have it)")


def lift(function, name, parameters=None):
    """`function` on device arrays, with only the keywords that CuPy's function has."""
    keep_order = "order" in (parameters or ()) or "fortran" in name

    def lifted(*args, **keywords):
        check_keywords(name, parameters, keywords)
        for parameter, value in zip(parameters or (), args[:1], strict=False):
            listed = parameter in ARRAY_PARAMETERS and isinstance(value, (list, tuple)) and name not in HOST_RESULTS
            listed = listed or (parameter in ("tup", "arrays") and not all(isinstance(item, ndarray) for item in value))
            if listed or (
                parameter == "shape"
                and any(isinstance(n, ndarray) for n in (value if type(value) is tuple else [value]))
            ):
                raise TypeError(f"{name}(): unsupported type in {parameter}={value!r}")
        if name in ("sort", "argsort"):
            if keywords.get("kind") not in (None, "stable"):
                raise ValueError("kind can only be None or 'stable'")
            keywords["kind"] = "stable"
        host = name in HOST_RESULTS or name.endswith("_like")
        try:
            with np.errstate(all="ignore"):
                result = function(*unwrap(args, host), **{key: unwrap(value) for key, value in keywords.items()})
        except MemoryError:
            raise OutOfMemoryError(0, pool.used_bytes()) from None
        if name in HOST_RESULTS:
            return result
        same = [a for a in (*args, *keywords.values()) if isinstance(a, ndarray) and a._a is result]
        result = same[0] if same else wrap(result, keep_order)
        return poison(result) if name in ("empty", "empty_like") else result

    lifted.__name__ = name
    return lifted


def poison(array):
    """Fills a new array with NaNs or huge integers."""
    flat = unwrap(array, True).ravel("K")
    flat.view("u1" if flat.itemsize % 2 else "u2")[...] = (
        1 if flat.dtype == bool else 0x7D if flat.itemsize % 2 else 0x7FFD
    )
    return array


class ufunc:
    def __init__(self, function):
        self._function, self.__name__ = function, function.__name__

    def __call__(self, *args, **keywords):
        for value in args:
            if not isinstance(value, (ndarray, *SCALARS, type(None))):
                raise TypeError(f"Unsupported type {type(value)}")
        return lift(self._function, self.__name__, ["out", "dtype", "casting"])(*args, **keywords)

    def __getattr__(self, name):
        if name not in (*UFUNC_METHODS, "outer"):
            raise AttributeError(name)
        if name != "outer" and self.__name__ not in UFUNC_METHODS[name].split():
            raise NotImplementedError(f"`cupy_{self.__name__}.{name}` is not supported yet")
        return lift(getattr(self._function, name), name)


def index(key):
    """Indices may be on the host or the device."""
    return tuple(
        slice(*(int(n) if isinstance(n, ndarray) else n for n in (k.start, k.stop, k.step))) if isinstance(k, slice)
        else unwrap(k, True) for k in (key if isinstance(key, tuple) else (key,))
    )  # fmt: skip


class ndarray:
    __slots__, __module__, __array_priority__, __hash__ = ("_a", "__weakref__"), "cupy", 100, None
    data = property(lambda self: MemoryPointer(self._a))
    device = property(lambda self: Device(0))
    __cuda_array_interface__ = property(lambda self: self._a.__array_interface__ | {"stream": 1})
    __class_getitem__ = classmethod(lambda cls, item: cls)

    def __init__(self, shape, dtype=float, *, order="C"):
        self._a = poison(wrap(np.empty(shape, dtype, order)))._a

    def __iter__(self):
        return (self[i] for i in range(len(self)))

    def __reduce__(self):
        return array, (self.get(order="A"),)

    def __dlpack_device__(self):
        return 2, 0  # CUDA device 0

    def __array__(self, dtype=None, copy=None):
        raise TypeError("Implicit conversion to a NumPy array is not allowed. Please use `.get()`.")

    def __dlpack__(self, **keywords):
        raise BufferError("the stand-in does not support DLPack: its arrays are not in a GPU's memory")

    def __getitem__(self, key):
        result = self._a[index(key)]
        return wrap(result if isinstance(result, np.ndarray) else self._a[(*index(key), ...)], False)

    def __setitem__(self, key, value):
        if not isinstance(value, ndarray) and np.ndim(value):
            raise ValueError("non-scalar numpy.ndarray cannot be used for fill")
        self._a[index(key)] = unwrap(value, True)

    def get(self, stream=None, order="C", out=None, blocking=True):
        if out is None:
            return self._a.copy(order)
        check_transfer(out, self)
        if not (out.flags.c_contiguous or out.flags.f_contiguous):
            raise RuntimeError("`out` cannot be specified when copying to non-contiguous ndarray")
        out[...] = self._a
        return out

    def set(self, arr, stream=None):
        check_transfer(arr, self)
        if not (self.flags.c_contiguous or self.flags.f_contiguous):
            raise RuntimeError("Cannot set to non-contiguous array")
        self._a[...] = arr

    def __array_ufunc__(self, function, method, *args, **keywords):
        if function.__name__ not in API["cupy"]:
            return NotImplemented
        if function.__name__.startswith(("less", "greater", "equal", "not_equal")):  # NumPy turned a scalar into 0-d
            args = [a[()] if isinstance(a, np.ndarray) and not a.ndim else a for a in args]
        keywords |= {"out": keywords["out"][0]} if len(keywords.get("out", ())) == 1 else {}
        return getattr(getattr(sys.modules["cupy"], function.__name__), method)(*args, **keywords)

    def __array_function__(self, function, types, args, keywords):
        found = getattr(sys.modules.get(function.__module__.replace("numpy", "cupy")), function.__name__, None)
        return found(*args, **keywords) if found else NotImplemented


def check_transfer(host, device):
    if not isinstance(host, np.ndarray) or host.dtype != device.dtype:
        raise TypeError(f"a numpy.ndarray of {device.dtype} is needed")
    if host.shape != device.shape:
        raise ValueError(f"Shape mismatch: {host.shape} on the host, {device.shape} on the device")


def binary(name):
    lifted = lift(getattr(np.ndarray, name), name)

    def method(self, other):
        if isinstance(other, (list, tuple)):
            raise TypeError(f"Unsupported type {type(other)}")
        return lifted(self, other) if isinstance(other, (ndarray, np.ndarray, *SCALARS)) else NotImplemented

    return method


for name in "add sub mul truediv floordiv mod divmod pow matmul and or xor lshift rshift eq ne lt le gt ge".split():
    for special in (f"__{prefix}{name}__" for prefix in ("", "r", "i")):
        if hasattr(np.ndarray, special):
            setattr(ndarray, special, binary(special))
for name in ("__neg__", "__pos__", "__abs__", "__invert__", "__copy__"):
    setattr(ndarray, name, lift(getattr(np.ndarray, name), name))
for name in ("__len__", "__bool__", "__int__", "__float__", "__complex__", "__repr__", "__str__", "__format__"):
    setattr(ndarray, name, lambda self, *args, name=name: getattr(self._a, name)(*args))
for name in ("shape", "dtype", "ndim", "size", "itemsize", "nbytes", "strides", "flags"):
    setattr(ndarray, name, property(operator.attrgetter(f"_a.{name}")))
for name in ("T", "mT", "real", "imag", "base"):
    setattr(ndarray, name, property(lift(operator.attrgetter(name), name)))
for name, parameters in API["ndarray"].items():
    if not hasattr(ndarray, name) and callable(getattr(np.ndarray, name, None)):
        setattr(ndarray, name, lift(getattr(np.ndarray, name), name, parameters))


def array(obj, dtype=None, copy=True, order="K", subok=False, ndmin=0, *, blocking=False):
    resident = isinstance(obj, ndarray)
    result = np.array(unwrap(obj, True), dtype, copy=copy or (None if resident else True), order=order, ndmin=ndmin)
    return obj if resident and result is obj._a else wrap(result)


def asarray(a, dtype=None, order=None, *, copy=None, blocking=False):
    return array(a, dtype, copy, order or "K")


def asnumpy(a, stream=None, order="C", out=None, *, blocking=True):
    return a.get(order=order, out=out) if isinstance(a, ndarray) else np.asarray(a, order=order)


def resolver(module, source):
    """A module's __getattr__: what NumPy's `source` and CuPy's `module` both have."""

    def resolve(name):
        if name not in API[module]:
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        found, parameters = getattr(source, name, None), API[module][name]
        if isinstance(found, type(np)) or name not in vars(source) or name == "RandomState":
            raise AttributeError(f"{module}.{name} exists in CuPy but not in the stand-in")
        if parameters == "ufunc":
            return ufunc(found)
        return (
            lift(found, name, parameters) if callable(found) and (parameters or not isinstance(found, type)) else found
        )

    return resolve
