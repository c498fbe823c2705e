"""Gathers the primitives behind the `Backend` protocol."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from types import ModuleType
from typing import Any

import numpy as np

from gpusos.backends.cpu import dense, rows, sparse
from gpusos.backends.cpu.intrinsics import LANES
from gpusos.backends.cpu.selection import CpuSelection
from gpusos.backends.protocol import Csr, Rates, Top
from gpusos.base import host
from gpusos.base.checks import on_host
from gpusos.base.errors import InputError, Parameter
from gpusos.base.host import Item, Result


class CpuBackend:
    name = "cpu"
    xp: ModuleType = np
    mirrors = True
    # Mirroring costs the planner nothing, as `offer_product` declines it where it does not pay.
    rates = Rates(
        sparse=0.3, spmm=0.04, banded=0.02, gemm=0.01, scan=0.4, visit=0.25, mirror=0.0, panel=LANES, tile_bytes=8 << 20
    )

    def __init__(self, threads: int | None = None) -> None:
        if threads is not None and threads < 1:
            raise InputError(Parameter("threads"), f" must be at least 1, not {threads}")
        self.workers = threads or host.usable_cores()
        self.description = "1 thread" if self.workers == 1 else f"{self.workers} threads"

    def active(self) -> AbstractContextManager[object]:
        return host.serial_blas

    def put(self, array: Any) -> np.ndarray:
        return np.asarray(on_host(array))

    def get(self, array: np.ndarray) -> np.ndarray:
        return array

    def release(self) -> None:
        """NumPy keeps no pool."""

    def map(self, work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        return host.map_on_threads(work, items, self.workers)

    def sort_rows(self, matrix: Csr) -> Csr:
        return rows.sort_rows(matrix, self.workers)

    def product(self, left: np.ndarray, right: np.ndarray, fast: bool) -> np.ndarray:
        return left @ right.T

    def selection(self, rows: int, k: int) -> CpuSelection:
        return CpuSelection(rows, k, self.workers)

    def best_of_sums(self, own: Top, share: float, picks: Top, rows: Top, rest: float, k: int, width: int) -> Top:
        selection = self.selection(len(own.columns), k)
        selection.offer_sums(own, share, picks, rows, rest, width)
        return selection.finish()

    def spread(self, top: Top, starts: np.ndarray, members: np.ndarray, k: int) -> Top:
        selection = self.selection(len(top.columns), k)
        selection.offer_groups(top, starts, members)
        return selection.finish()

    free_bytes = staticmethod(host.free_bytes)
    statistics = staticmethod(rows.statistics)
    gather = staticmethod(rows.gather)
    first_copies = staticmethod(rows.first_copies)
    unit_rows = staticmethod(rows.unit_rows)
    without = staticmethod(rows.without)
    insert = staticmethod(rows.insert)
    fill_with_zeros = staticmethod(rows.fill_with_zeros)
    count_positive = staticmethod(rows.count_positive)
    postings = staticmethod(sparse.postings)
    sparse_tile = staticmethod(sparse.sparse_tile)
    sparse_pairs = staticmethod(sparse.sparse_pairs)
    sparse_scores = staticmethod(sparse.sparse_scores)
    sparse_times_dense = staticmethod(dense.sparse_times_dense)
    transpose = staticmethod(dense.transpose)
    moments = staticmethod(dense.moments)
    kth = staticmethod(dense.kth)
    histogram = staticmethod(dense.histogram)
    compact = staticmethod(dense.compact)
