"""Primitives on compressed rows, and the postings that sparse products read."""

from functools import cached_property

import cupy as cp
import numpy as np

from gpusos.backends.cuda.launch import WARP, ceil_div, per_block, per_warp
from gpusos.backends.cuda.sources import CSR, PRODUCTS, STATIC_SHARED_BYTES
from gpusos.backends.protocol import Array, Csr

BAND_BYTES = 48 << 10  # lets several blocks share a multiprocessor
MANY_ROWS = 400_000  # from here on, bands and blocks of twice the size are faster
MOST_LISTS = 2**31 - 1  # bands × features: the most that CuPy's cumsum takes
STRIP = 4 * WARP  # columns that one warp of `sparse_times_dense` computes


class Postings:
    """A matrix by feature, with its rows cut into bands whose sums fit a block's shared memory."""

    def __init__(self, matrix: Csr, wide: bool, shared_limit: int) -> None:
        self.matrix, self.wide = matrix, wide
        rows, sum_bytes = len(matrix), 8 if wide else 4
        self.threads = 1024 if rows >= MANY_ROWS else 512
        room = (shared_limit - STATIC_SHARED_BYTES) // sum_bytes
        usual = BAND_BYTES // sum_bytes
        longest = min(room, 2 * usual if rows <= 2 * usual or rows >= MANY_ROWS else usual)
        self.bands = ceil_div(rows, longest)
        self.band = ceil_div(rows, self.bands) if rows else 1
        self.shared_bytes = 16 * ceil_div(self.band * sum_bytes, 16)

        if self.bands * matrix.width >= MOST_LISTS:
            raise ValueError(
                f"{rows:,} documents with {matrix.width:,} features are too many for this GPU; "
                f'it takes {MOST_LISTS // matrix.width * longest:,}. Use fewer features, or device="cpu"'
            )
        layout = rows, np.int32(matrix.width), np.int32(self.band)
        counts = cp.zeros(1 + self.bands * matrix.width, np.int32)
        per_warp(CSR, "count_postings", rows, matrix.indptr, matrix.indices, *layout, counts[1:])
        self.starts = cp.cumsum(counts, dtype=np.int64)
        self.entries = cp.empty((len(matrix.data), 2), np.int32)
        per_warp(CSR, "fill_postings", rows, *_arrays(matrix), *layout, self.starts, counts[1:], self.entries)

    @cached_property
    def frequencies(self) -> Array:
        """In how many rows each feature occurs."""
        width = self.matrix.width
        return sum(cp.diff(self.starts[band * width : (band + 1) * width + 1]) for band in range(self.bands))

    def launch(self, name: str, blocks: int, left: Csr, *rest: object, least_threads: int = 0) -> None:
        """Runs a kernel of products.cu on `left` and these postings."""
        program = PRODUCTS[max(self.threads, least_threads), self.wide]
        layout = np.int32(self.matrix.width), np.int32(len(self.matrix)), np.int32(self.band)
        arguments = *_arrays(left), self.starts, self.entries, *layout, *rest
        per_block(program, name, blocks, *arguments, shared_bytes=self.shared_bytes)


def unit_rows(matrix: Csr) -> Csr:
    data = cp.empty_like(matrix.data)
    per_warp(CSR, "unit_rows", len(matrix), matrix.indptr, matrix.data, len(matrix), data)
    return Csr(matrix.indptr, matrix.indices, data, matrix.width)


def sparse_tile(left: Csr, right: Postings) -> Array:
    tile = cp.empty((len(left), len(right.matrix)), np.float32)
    right.launch("product_tile", len(left) * right.bands, left, np.int32(len(left)), tile)
    return tile


def sparse_scores(left: Csr, right: Csr, rows: Array, columns: Array, wide: bool) -> Array:
    scores = cp.empty(len(rows), np.float32)
    pairs = cp.ascontiguousarray(rows), cp.ascontiguousarray(columns), len(rows)
    per_warp(PRODUCTS[512, wide], "pair_scores", len(rows), *_arrays(left), *_arrays(right), *pairs, scores)
    return scores


def sparse_times_dense(left: Csr, right: Array) -> Array:
    rows, n = len(left), right.shape[1]
    out = cp.empty((rows, n), np.float32)
    per_warp(CSR, "sparse_times_dense", rows * ceil_div(n, STRIP), *_arrays(left), rows, right, np.int32(n), out)
    return out


def _arrays(matrix: Csr) -> tuple[Array, Array, Array]:
    return matrix.indptr, matrix.indices, matrix.data
