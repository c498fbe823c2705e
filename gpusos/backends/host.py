"""This machine's cores and memory, as far as a container allows them, and the threads that use them."""

import math
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ExitStack
from functools import cache
from itertools import chain, islice
from pathlib import Path

import psutil
from threadpoolctl import ThreadpoolController

from gpusos.backends.protocol import Item, Result

CGROUPS = Path("/sys/fs/cgroup")
MEMBERSHIP = Path("/proc/self/cgroup")

# The limit, the use, and the entry of memory.stat that counts cache which the kernel would give up; versions 2 and 1.
_MEMORY_FILES = (
    ("memory.max", "memory.current", "inactive_file"),
    ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
)


def _words(path: Path) -> list[str]:
    try:
        return path.read_text().split()
    except OSError:
        return []


def _groups(controller: str) -> Iterator[Path]:
    """The folders whose limits may bind this process: its control group's, and those above it."""
    for line in _words(MEMBERSHIP):
        controllers, _, group = line.partition(":")[2].partition(":")
        if group and (not controllers or controller in controllers.split(",")):
            own = Path(group.lstrip("/"))
            yield from (CGROUPS / controllers / folder for folder in (own, *own.parents))


def free_bytes() -> int:
    free = int(psutil.virtual_memory().available)
    for group in _groups("memory"):
        for limit_file, use_file, reclaimable in _MEMORY_FILES:
            match _words(group / limit_file):
                case [limit] if limit.isdigit():
                    stat = _words(group / "memory.stat")
                    cached = int(stat[stat.index(reclaimable) + 1]) if reclaimable in stat else 0
                    used = sum(map(int, _words(group / use_file))) - cached
                    free = min(free, int(limit) - used)
    return max(free, 0)


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for group in _groups("cpu"):
        match _words(group / "cpu.max") or _words(group / "cpu.cfs_quota_us") + _words(group / "cpu.cfs_period_us"):
            case [quota, period] if quota.isdigit():
                cores = min(cores, math.ceil(int(quota) / int(period)))
    return cores


_thread = threading.local()


def _mark_worker(abandoned: threading.Event) -> None:
    _thread.abandoned = abandoned


def stop_if_abandoned() -> None:
    """Long tiles call this between their parts, so that Ctrl-C need not wait for them."""
    if hasattr(_thread, "abandoned") and _thread.abandoned.is_set():
        raise CancelledError


def map_on_threads(work: Callable[[Item], Result], items: Iterable[Item], threads: int) -> Iterator[Result]:
    """Each call has threads of its own, so none is left over to break a fork. A call from a worker starts no more."""
    items = iter(items)
    first = list(islice(items, threads + 1))
    if threads == 1 or len(first) < 2 or hasattr(_thread, "abandoned"):
        yield from map(work, chain(first, items))
        return
    abandoned = threading.Event()
    pool = ThreadPoolExecutor(threads, "gpusos", _mark_worker, (abandoned,))
    try:
        pending = deque(pool.submit(work, item) for item in first)
        while pending:
            yield pending.popleft().result()
            pending.extend(pool.submit(work, item) for item in islice(items, 1))
    finally:
        abandoned.set()
        pool.shutdown(cancel_futures=True)


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


class _SerialBlas:
    """Holds BLAS at one thread while anyone is inside: tiles are the unit of parallel work."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._limit = ExitStack()
        if hasattr(os, "register_at_fork"):  # a child must not inherit a lock that another thread holds
            release = self._lock.release
            os.register_at_fork(before=self._lock.acquire, after_in_parent=release, after_in_child=release)

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._limit.enter_context(_blas().limit(limits=1))
            self._users += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._limit.close()


serial_blas = _SerialBlas()
