"""The paper's rules for a rank. Each takes all positive singular values, largest first, and gives at least 1."""

import math
from collections.abc import Callable

import numpy as np

Rule = Callable[[np.ndarray], int]


def elbow(spectrum: np.ndarray) -> int:
    """Up to the value that lies furthest below the line from the first to the last; all, if none lies below it."""
    depths = np.linspace(spectrum[0], spectrum[-1], len(spectrum)) - spectrum
    return int(depths.argmax()) + 1 if depths.max() > _rounding(spectrum) else len(spectrum)


def variance(spectrum: np.ndarray) -> int:
    """The fewest values whose squares make up 90% of all squares."""
    captured = np.cumsum(np.square(spectrum, dtype=np.float64))
    return int(np.searchsorted(captured, 0.9 * captured[-1])) + 1


def percentile(spectrum: np.ndarray) -> int:
    """75% of the full rank, rounded up."""
    return math.ceil(0.75 * len(spectrum))


def mean(spectrum: np.ndarray) -> int:
    """The values above their mean; all, if they are equal."""
    return int((spectrum > spectrum.mean() + _rounding(spectrum)).sum()) or len(spectrum)


def _rounding(spectrum: np.ndarray) -> float:
    return 1e-6 * float(spectrum[0])


RULES: dict[str, Rule] = {"elbow": elbow, "variance": variance, "percentile": percentile, "mean": mean}
