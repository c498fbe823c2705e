"""Checks the arguments that users give."""

from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np

from gpusos.base.sizes import parse_size


def choice(name: str, value: Any, choices: Sequence[Any]) -> Any:
    if not isinstance(value, (str, Integral, np.bool_)) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}")
    return value


def whole_number(name: str, value: Any, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name} must be an integer; got {value!r}")
    if int(value) < least:
        raise ValueError(f"{name} must be at least {least}; got {value}")
    return int(value)


def threads(value: Any) -> int | None:
    return None if value is None else whole_number("threads", value, least=1)


def keep(value: Any) -> int | float | str:
    if isinstance(value, str) and value == "auto":
        return value
    if isinstance(value, Integral):
        if int(value) >= 2:
            return int(value)
    elif isinstance(value, Real) and 0 < float(value) <= 1:
        return float(str(value))  # np.float32(0.1) means a tenth
    raise ValueError(f'keep must be "auto", a count of at least 2, or a share in (0, 1] as a float; got {value!r}')


def memory(value: Any) -> int | None:
    if value is None:
        return None
    size = parse_size(str(value))
    if not size:
        raise ValueError(f'memory must be a positive number of bytes, or a size such as "2GB"; got {value!r}')
    return size


def min_score(value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"min_score must be a number; got {value!r}")
    if not float(value) > 0:
        raise ValueError(f"min_score must be above 0; got {value}")
    limits = np.finfo(np.float32)
    return min(max(float(value), float(limits.tiny)), float(limits.max))


def on_host(array: Any) -> Any:
    """An array of torch or CuPy, dense or sparse, as one of NumPy or SciPy. Anything else stays as it is."""
    if hasattr(array, "detach"):
        return np.asarray(array.detach().cpu())
    return array.get() if type(array).__module__.startswith("cupy") else array


def positions(name: str, value: Any, count: int) -> np.ndarray:
    """Positions among `count` documents, from integers, a slice or a mask."""
    if isinstance(value, slice):
        return np.arange(*value.indices(count))
    found = np.atleast_1d(on_host(value))
    if found.dtype == bool and found.shape == (count,):
        return np.flatnonzero(found)
    if found.ndim != 1 or (len(found) and found.dtype.kind not in "iu"):
        raise TypeError(f"{name} must be integer positions, a slice, or a mask of {count:,} booleans")
    outside = found[(found < 0) | (found >= count)]
    if len(outside):
        raise ValueError(f"{name} must lie from 0 to {count - 1:,}; got {outside[0]}")
    return found.astype(np.int64)
