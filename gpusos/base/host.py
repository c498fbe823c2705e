"""This machine's cores and memory, as far as a container allows them, and the threads that use them."""

import math
import os
import re
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ExitStack
from functools import cache
from itertools import chain, islice
from pathlib import Path
from typing import Self, TypeVar

import psutil
from threadpoolctl import ThreadpoolController

from gpusos.base.errors import UserError

Item = TypeVar("Item")
Result = TypeVar("Result")
Progress = Callable[[str, int, int], object]  # takes a stage, the rows done, and all its rows

CGROUPS = Path("/sys/fs/cgroup")
MEMBERSHIP = Path("/proc/self/cgroup")

# The limit, the use, and the entry of memory.stat that counts cache which the kernel would give up; versions 2 and 1.
_MEMORY_FILES = (
    ("memory.max", "memory.current", "inactive_file"),
    ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
)
_UNITS = ("B", "KB", "MB", "GB", "TB", "PB")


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


def slices(count: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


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


class TooLargeError(UserError, MemoryError):
    """Work that was refused, where a plain `MemoryError` is an allocation that failed."""

    def __new__(cls, *parts: object) -> Self:
        """Dask unpickles an error through `__new__`, and `MemoryError`'s refuses a class with another base first."""
        return Exception.__new__(cls)


def parse_size(text: str) -> int | None:
    """The bytes in "2GB", "512 MiB" or "1e9"; None if `text` is not a size."""
    match = re.fullmatch(r"\s*(\d+\.?\d*(?:E\d\d?)?)\s*(?:([KMGTP])(I?))?B?\s*", text.upper())
    if not match:
        return None
    number, prefix, binary = match.groups()
    return int(float(number) * (1024 if binary else 1000) ** _UNITS.index(f"{prefix or ''}B"))


def format_size(size: float) -> str:
    power = next((power for power in range(len(_UNITS)) if size < 999.5 * 1000**power), len(_UNITS) - 1)
    return f"{size / 1000**power:.3g} {_UNITS[power]}"


def require_room(needed: float, free: int, what: str, advice: str) -> None:
    if needed > free:
        raise TooLargeError(f"{what}: {format_size(needed)} needed, {format_size(free)} free; ", advice)
