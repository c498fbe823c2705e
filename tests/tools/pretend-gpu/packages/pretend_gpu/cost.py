"""Counts what is asked of the device, by the source line that asks."""

import os
import sys
import threading
import time
from collections import Counter, defaultdict
from contextlib import contextmanager
from functools import wraps
from pathlib import Path

FIELDS = ("launches", "library_calls", "syncs", "copies", "bytes_up", "bytes_down", "allocations", "compilations",
          "compile_seconds")  # fmt: skip
INSIDE = {"cupy", "cupyx", "cupy_backends", "pretend_gpu"}
counting, lock = [], threading.RLock()


class Cost:
    """Has each of `FIELDS` as an attribute, and `host_seconds` once the count has ended."""

    def __init__(self):
        vars(self).update(dict.fromkeys(FIELDS, 0))
        self.host_seconds = None
        self.lines = defaultdict(Counter)  # by (file, line number)
        self._emulated_seconds = 0.0

    def report(self, by="launches", top=None):
        """A table of the totals and then of the source lines, those with the most of `by` first."""
        if by not in FIELDS:
            raise ValueError(f"by must be one of {', '.join(FIELDS)}, not {by!r}")

        def row(values, label):
            cells = (f"{values[name]:{len(name) + 1},.{2 * name.endswith('seconds')}f}" for name in FIELDS)
            return f"{' '.join(cells)}  {label}"

        lines = sorted(self.lines.items(), key=lambda item: (-item[1][by], item[0]))[:top]
        host = "" if self.host_seconds is None else f", with {self.host_seconds:.4f} s of host CPU"
        rows = [row(values, f"{file.removeprefix(str(Path.cwd()) + os.sep)}:{line}") for (file, line), values in lines]
        return "\n".join([" " + "  ".join(FIELDS), row(vars(self), f"in all{host}"), *rows])


@contextmanager
def count():
    """Yields the `Cost` of the block, over all threads of this process. Counts can be nested."""
    if not hasattr(sys.modules.get("sitecustomize"), "ADAPTERS"):
        raise RuntimeError("the pretend GPU is not active: start Python through pretend-gpu/run")
    cost, start = Cost(), time.process_time()
    counting.append(cost)
    try:
        yield cost
    finally:
        counting.remove(cost)
        cost.host_seconds = time.process_time() - start - cost._emulated_seconds


def note(**amounts):
    if not counting:
        return
    frame = sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] in INSIDE:
        frame = frame.f_back
    with lock:
        for cost in tuple(counting):
            cost.lines[frame.f_code.co_filename, frame.f_lineno].update(amounts)
            for name, amount in amounts.items():
                vars(cost)[name] += amount


class Clock(threading.local):
    running = False


clock = Clock()


def off_the_clock(function):
    """Leaves the time spent in `function` out of `host_seconds`."""

    @wraps(function)
    def timed(*args, **kwargs):
        if not counting or clock.running:
            return function(*args, **kwargs)
        clock.running, start = True, time.thread_time()
        try:
            return function(*args, **kwargs)
        finally:
            clock.running = False
            with lock:
                for cost in tuple(counting):
                    cost._emulated_seconds += time.thread_time() - start

    return timed
