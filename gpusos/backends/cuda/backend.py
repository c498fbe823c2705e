"""The `Backend` protocol on one GPU. All work goes to CuPy's current stream, one tile after another."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any

import cupy as cp

from gpusos.backends.cuda import gemm, ranking, sparse, tiles
from gpusos.backends.cuda.launch import card
from gpusos.backends.protocol import Array, Csr, Rates, Selection
from gpusos.base.host import Item, Result

H100_MULTIPROCESSORS = 132
SPARE_BYTES = 256 << 20  # that CuPy's pool may keep between calls, so that small ones need not wait for the driver


class _Nesting(threading.local):
    depth = 0


class CudaBackend:
    xp: ModuleType = cp
    workers, mirrors = 1, False

    def __init__(self, index: int) -> None:
        properties = cp.cuda.runtime.getDeviceProperties(index)
        self.name = f"cuda:{index}"
        self.description: str = properties["name"].decode()
        self._index, self._card, self._nesting = index, card(index), _Nesting()
        self._capability = 10 * properties["major"] + properties["minor"]
        is_strong = self._capability in gemm.STRONG_CARDS
        # The times are those of prototype kernels on an H100. Other cards are taken to be slower by their share of its
        # multiprocessors, and twice that without its memory, so that no tile comes near a display's watchdog.
        slower = max(1, H100_MULTIPROCESSORS / self._card.multiprocessors) * (1 if is_strong else 2)
        self.rates = Rates(
            sparse=2e-3 * slower,
            spmm=5.5e-4 * slower,
            banded=5.5e-4 * slower,
            gemm=(8e-6 if is_strong else 3.7e-5 / 2) * slower,
            scan=3e-3 * slower,
            visit=5e-2 * slower,  # not measured: a hash table, filled in a few passes
            mirror=3e-4 * slower,
            panel=1024,
            tile_bytes=int((2 << 30) / slower),
        )

    @contextmanager
    def active(self) -> Iterator[None]:
        """The budget is counted in CuPy's own pool, so that is used even if cuML has set another allocator."""
        self._nesting.depth += 1
        try:
            with cp.cuda.Device(self._index), cp.cuda.using_allocator(cp.get_default_memory_pool().malloc):
                yield
        finally:
            self._nesting.depth -= 1

    def release(self) -> None:
        if not self._nesting.depth:
            with cp.cuda.Device(self._index):
                if (pool := cp.get_default_memory_pool()).free_bytes() > SPARE_BYTES:
                    pool.free_all_blocks()

    def put(self, array: Any) -> Array:
        if hasattr(array, "detach"):  # torch, whose stream only DLPack waits for
            array = cp.from_dlpack(array.detach())
        return cp.asarray(array)

    def get(self, array: Array) -> Any:
        return cp.asnumpy(array)

    def free_bytes(self) -> int:
        pool = cp.get_default_memory_pool()
        free = cp.cuda.Device(self._index).mem_info[0] + pool.free_bytes()
        limit = pool.get_limit()
        return max(0, min(free, limit - pool.used_bytes())) if limit else free

    def map(self, work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        for item in items:
            with self.active():  # the results may be taken after the caller's context has ended
                result = work(item)
            yield result
            del result  # or two tiles would be held while the next is made

    def postings(self, right: Csr, wide: bool, order: Array | None = None) -> sparse.Postings:
        return sparse.Postings(right, bool(wide), self._card, linear=order is not None)

    def product(self, left: Array, right: Array, fast: bool) -> Array:
        method = gemm.choose_precision(len(left), len(right), left.shape[1], fast, self._capability)
        return gemm.product(left, right, method)

    def selection(self, rows: int, k: int) -> Selection:
        return ranking.KeySelection(rows, k)

    statistics = staticmethod(sparse.statistics)
    sort_rows = staticmethod(sparse.sort_rows)
    gather = staticmethod(sparse.gather)
    first_copies = staticmethod(sparse.first_copies)
    unit_rows = staticmethod(sparse.unit_rows)
    sparse_tile = staticmethod(sparse.sparse_tile)
    sparse_pairs = staticmethod(sparse.sparse_pairs)
    sparse_scores = staticmethod(sparse.sparse_scores)
    sparse_times_dense = staticmethod(sparse.sparse_times_dense)
    best_of_sums = staticmethod(ranking.best_of_sums)
    without = staticmethod(ranking.without)
    insert = staticmethod(ranking.insert)
    fill_with_zeros = staticmethod(ranking.fill_with_zeros)
    count_positive = staticmethod(ranking.count_positive)
    spread = staticmethod(ranking.spread)
    transpose = staticmethod(tiles.transpose)
    moments = staticmethod(tiles.moments)
    kth = staticmethod(tiles.kth)
    histogram = staticmethod(tiles.histogram)
    compact = staticmethod(tiles.compact)
