"""The `Backend` protocol on one GPU. All work goes to CuPy's current stream, one tile after another."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from types import ModuleType
from typing import Any

import cupy as cp

from gpusos.backends.cuda import gemm, pairs, sparse, tiles
from gpusos.backends.cuda.launch import shared_limit
from gpusos.backends.cuda.selection import KeySelection, spread
from gpusos.backends.protocol import Array, Csr, Item, Rates, Result, Selection


class CudaBackend:
    xp: ModuleType = cp
    workers = 1

    def __init__(self, index: int) -> None:
        card = cp.cuda.runtime.getDeviceProperties(index)
        self.name = f"cuda:{index}"
        self.description: str = card["name"].decode()
        self._index = index
        self._capability = 10 * card["major"] + card["minor"]
        # From the times of prototype kernels on an H100, with 18,846 documents.
        self.rates = Rates(
            sparse=2e-3,
            spmm=5.5e-4,
            banded=5.5e-4,
            gemm=8e-6 if self._capability in gemm.STRONG_CARDS else 3.7e-5,
            scan=3e-3,
            mirror=3e-4,
            panel=1024,
            tile_bytes=2 << 30,
        )

    def active(self) -> AbstractContextManager[object]:
        return cp.cuda.Device(self._index)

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

    def postings(self, right: Csr, wide: bool) -> sparse.Postings:
        return sparse.Postings(right, bool(wide), shared_limit(self._index))

    def product(self, left: Array, right: Array, fast: bool) -> Array:
        method = gemm.choose_method(len(left), len(right), left.shape[1], fast, self._capability)
        return gemm.product(left, right, method)

    def moments(self, tile: Array) -> tuple[Array, Array]:
        return tile.sum(axis=1, dtype=cp.float64), cp.square(tile, dtype=cp.float64).sum(axis=1)

    def selection(self, rows: int, k: int) -> Selection:
        return KeySelection(rows, k)

    unit_rows = staticmethod(sparse.unit_rows)
    sparse_tile = staticmethod(sparse.sparse_tile)
    sparse_pairs = staticmethod(pairs.sparse_pairs)
    sparse_scores = staticmethod(sparse.sparse_scores)
    sparse_times_dense = staticmethod(sparse.sparse_times_dense)
    spread = staticmethod(spread)
    transpose = staticmethod(tiles.transpose)
    kth = staticmethod(tiles.kth)
    histogram = staticmethod(tiles.histogram)
    compact = staticmethod(tiles.compact)
