"""The same jobs done with other libraries, as a skilled user would write them. Nothing here calls gpusos."""

from math import ceil, sqrt
from typing import NamedTuple

import numpy as np

SHARE_KEPT = 0.25
MIN_KEEP = 10


class Top(NamedTuple):
    indices: np.ndarray
    scores: np.ndarray


def local_keep(documents: int) -> int:
    return min(documents, 256, ceil(4 * sqrt(documents)))


def without_self(indices: np.ndarray, scores: np.ndarray) -> Top:
    """Drop from each ranked row the document itself, or the last entry where the document is not listed."""
    dropped = indices == np.arange(len(indices))[:, None]
    dropped[:, -1] |= ~dropped.any(axis=1)
    return Top(indices[~dropped].reshape(len(indices), -1), scores[~dropped].reshape(len(indices), -1))
