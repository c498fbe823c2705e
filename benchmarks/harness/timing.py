"""The stopwatch, shared by gpusos and every peer."""

import gc
from collections.abc import Callable
from statistics import median
from time import perf_counter
from typing import Any, NamedTuple

WARM_UP_DOCUMENTS = 500
MOST_REPEATS = 15


class Timing(NamedTuple):
    seconds: float
    answer: Any


def once(call: Callable[[], Any]) -> Timing:
    start = perf_counter()
    answer = call()
    return Timing(perf_counter() - start, answer)


def repeated(call: Callable[[], Any], patience: float) -> Timing:
    """The median of as many calls as start within `patience` seconds, so slow work runs once."""
    if patience:  # a smoke run need not wait for this
        gc.collect()
    last = once(call)
    times = [last.seconds]
    while sum(times) < patience and len(times) < MOST_REPEATS:
        last = once(call)
        times.append(last.seconds)
    return Timing(median(times), last.answer)


def warmed(work: Callable[[Any], Any], documents: Any, patience: float) -> Timing:
    """Time `work(documents)` after a small run has loaded its code and started its threads."""
    work(documents[:WARM_UP_DOCUMENTS])
    return repeated(lambda: work(documents), patience)
