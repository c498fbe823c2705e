"""One threshold for all rows. Each counts the diagonal as the rule leaves it."""

from collections.abc import Callable, Iterator

import numpy as np

from gpusos.backends.protocol import Array, Result
from gpusos.engine.profiles import Rule
from gpusos.engine.rows import Rows

RADIX_PASSES = (12, 10, 9)  # the 31 bits of a positive float32
MOST_SAMPLED = 4096


def threshold(below: Rows, rule: Rule, stage: str) -> float:
    """The threshold of these rows: for the hybrid cut, they are the sample."""
    if rule.profile == "global":
        return _kth_of_all(below, rule, stage)
    if rule.profile == "hybrid":
        kth = _each(below, rule, lambda tile: below.backend.kth(tile, rule.k), stage)
        return float(below.backend.get(below.backend.xp.concatenate(list(kth))).mean(dtype=np.float64))
    sums = _each(below, rule, lambda tile: below.backend.moments(tile)[0], stage)
    return float(below.backend.xp.concatenate(list(sums)).mean()) / below.shape[1]


def hybrid_sample(below: Rows, seed: int) -> Rows:
    size = min(MOST_SAMPLED, -(-len(below) // 5))
    return below.take(below.backend.put(np.sort(np.random.default_rng(seed).choice(len(below), size, replace=False))))


def _each(below: Rows, rule: Rule, work: Callable[[Array], Result], stage: str) -> Iterator[Result]:
    def adjusted(rows: slice, tile: Array) -> Result:
        rule.set_diagonal(below.backend, tile, below.own_of(rows))
        return work(tile)

    return below.each_tile(adjusted, stage)


def _kth_of_all(below: Rows, rule: Rule, stage: str) -> float:
    """The (k·M)-th largest value exactly, by radix selection; 0 if it is not positive, as cuts keep no less."""
    wanted, prefix, known = rule.k * len(below), 0, 1
    for bits in RADIX_PASSES:
        from_top = np.cumsum(_histogram(below, rule, prefix, known, bits, stage)[::-1])
        if from_top[-1] < wanted:
            return 0.0
        above = int(np.searchsorted(from_top, wanted))
        wanted -= int(from_top[above - 1]) if above else 0
        prefix, known = prefix << bits | (2**bits - 1 - above), known + bits
    return float(np.uint32(prefix).view(np.float32))


def _histogram(below: Rows, rule: Rule, prefix: int, known: int, bits: int, stage: str) -> np.ndarray:
    backend = below.backend
    return backend.get(sum(_each(below, rule, lambda tile: backend.histogram(tile, prefix, known, bits), stage)))
