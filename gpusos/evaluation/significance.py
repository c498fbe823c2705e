"""Whether differences between methods, document by document, are more than chance."""

from collections.abc import Sequence

import numpy as np

LEVEL = 0.05
_DIGITS = 12  # equal fractions that were reached by different sums must tie


def differences(values: np.ndarray, baseline: np.ndarray) -> np.ndarray:
    return np.round(values - baseline, _DIGITS)


def wilcoxon(changes: np.ndarray) -> float:
    """The two-sided signed-rank p, with unchanged documents left out."""
    from scipy import stats  # slow to load

    return float(stats.wilcoxon(changes[changes != 0]).pvalue) if changes.any() else 1.0


def holm(p_values: Sequence[float]) -> list[float]:
    """Corrected for being that many tests."""
    order = np.argsort(p_values)
    corrected = np.empty(len(order))
    corrected[order] = np.maximum.accumulate(np.take(p_values, order) * np.arange(len(order), 0, -1))
    return np.minimum(corrected, 1).tolist()


def friedman(by_method: Sequence[np.ndarray]) -> tuple[float, float] | tuple[None, None]:
    """The statistic and p for all methods being alike. The test needs three."""
    from scipy import stats

    if len(by_method) < 3:
        return None, None
    values = np.round(by_method, _DIGITS)
    if (values == values[0]).all():
        return 0.0, 1.0
    statistic, p = stats.friedmanchisquare(*values)
    return float(statistic), float(p)
