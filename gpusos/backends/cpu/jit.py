"""How loops are compiled, and how arrays are handed to them.

A new user waits for the compiler, so loops are few and plain. They allocate nothing, and inputs reach them read-only,
so that a memory-mapped array needs no second specialisation. Numba checks its cache against a kernel's own file only:
after editing a helper that other files call, delete `__pycache__`.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import numba
import numpy as np
from numba import extending
from numba.core.caching import FunctionCache
from numpy.typing import DTypeLike

from gpusos.backends.protocol import Csr

CACHE_LINE = 64

# Without the runtime there are no reference counts, which threads that share an array would fight over.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_HELPER_OPTIONS: dict[str, Any] = {**_OPTIONS, "forceinline": True, "no_cpython_wrapper": True}


class _OptionalCache(FunctionCache):
    """A cache only saves time, so a full disk or another user's file in it must not end a job."""

    def load_overload(self, *arguments: Any) -> Any:
        with suppress(OSError):
            return super().load_overload(*arguments)
        return None

    def save_overload(self, *arguments: Any) -> None:
        with suppress(OSError):
            super().save_overload(*arguments)


def kernel(loop: Callable[..., Any]) -> Callable[..., Any]:
    """A loop that Python calls."""
    compiled = numba.njit(nogil=True, **_OPTIONS)(loop)
    with suppress(RuntimeError):  # neither the package's folder nor the user's home can be written to
        compiled._cache = _OptionalCache(loop)  # what `cache=True` does with Numba's own class
    return compiled


def helper(loop: Callable[..., Any]) -> Callable[..., Any]:
    """A loop that only other loops call."""
    return numba.njit(**_HELPER_OPTIONS)(loop)


def intrinsic(definition: Callable[..., Any]) -> Callable[..., Any]:
    """An operation written in LLVM's own instructions. Loops call it without its first argument."""
    return extending.intrinsic(definition)


def frozen(array: np.ndarray) -> np.ndarray:
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view


def aligned_empty(shape: tuple[int, ...], dtype: DTypeLike = np.float32) -> np.ndarray:
    """Starts on a cache line, which NumPy's arrays do not: a vector that straddles two lines costs two loads."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.empty(size + CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % CACHE_LINE
    return raw[start : start + size].view(dtype).reshape(shape)


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike = np.float32) -> np.ndarray:
    array = aligned_empty(shape, dtype)
    array.fill(0)
    return array


class RawCsr(NamedTuple):
    """A `Csr` as loops take it. Positions are unsigned, which spares each access a test for a negative index."""

    indptr: np.ndarray
    indices: np.ndarray
    data: np.ndarray


def raw_csr(matrix: Csr) -> RawCsr:
    return RawCsr(frozen(matrix.indptr).view(np.uint64), frozen(matrix.indices).view(np.uint32), frozen(matrix.data))
