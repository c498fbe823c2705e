"""A fitted model as plain values and host arrays: what is saved, pickled and sent to workers."""

from dataclasses import dataclass

import numpy as np

from gpusos.backends.protocol import Csr
from gpusos.engine.profiles import Rule


@dataclass(frozen=True)
class Method:
    order: int
    rule: Rule  # without a threshold: each step fits its own
    precomputed: bool
    fast: bool
    seed: int
    fixed_point: bool  # whether sparse vectors take the sparse route even where another is faster


@dataclass(frozen=True)
class HeldRows:
    """Row i is `matrix[index[i]]`, where distinct rows are numbered as they first occur; or `matrix[i]`."""

    matrix: Csr | np.ndarray
    index: np.ndarray | None


@dataclass(frozen=True)
class StepState:
    threshold: float | None
    kept: float
    profiles: HeldRows | None  # None on the factored route, which holds none


@dataclass(frozen=True)
class State:
    method: Method
    data: HeldRows  # unit vectors, or precomputed scores
    features: np.ndarray | None  # the input's columns that `data` has, if not all
    steps: tuple[StepState, ...]
