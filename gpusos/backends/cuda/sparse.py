"""Primitives on compressed rows, and the postings that sparse products read."""

import cupy as cp
import numpy as np

from gpusos.backends.cuda import launch
from gpusos.backends.cuda.launch import WARP, Card, ceil_div, per_block, per_thread, per_warp
from gpusos.backends.cuda.sources import BLOCK_SIZES, CSR, LINEAR, PRODUCTS
from gpusos.backends.protocol import Array, Csr, Statistics
from gpusos.base.buffers import offsets_of

MANY_ROWS = 400_000  # from here on, blocks and bands of twice the size were faster on an H100
STRIP = 4 * WARP  # columns that one warp of `sparse_times_dense` computes
PAIR_BYTES = 16


def block_shape(card: Card, rows: int, sum_bytes: int) -> tuple[int, int]:
    """The threads of a block and the most columns of its band, such that blocks fill a multiprocessor.

    One exception was faster on an H100: a single band for all rows, if 1,024 threads stay resident.
    """
    small, large = BLOCK_SIZES[1:]

    def band(threads: int, resident: int) -> int:
        share = card.shared_bytes // (resident // threads) - card.reserved_per_block
        most = card.shared_per_block - PRODUCTS[large, False].shared_bytes  # a large k needs a large block
        return min(share - PRODUCTS[threads, False].shared_bytes, most) // 16 * 16 // sum_bytes

    if rows <= band(small, large):
        return small, rows
    threads = large if rows >= MANY_ROWS or card.threads == large else small
    return threads, band(threads, card.threads)


class Postings:
    """A matrix by feature, with its rows cut into bands whose sums fit a block's shared memory.

    Only a common feature has a list for each band, so lists are fewer than features and entries together. `linear`
    products add up in a hash table instead, and read each feature's postings whole.
    """

    def __init__(self, matrix: Csr, wide: bool, card: Card, linear: bool = False) -> None:
        self.matrix, self.wide, self.linear = matrix, wide, linear
        rows, sum_bytes = len(matrix), 8 if wide else 4
        self.threads, longest = block_shape(card, max(rows, 1), sum_bytes)
        self.bands = ceil_div(rows, longest)
        self.band = ceil_div(rows, self.bands) if rows else 1
        self.shared_bytes = 16 * ceil_div(self.band * sum_bytes, 16)

        self.lists = cp.asarray(np.arange(matrix.width + 1, dtype=np.int32))  # the first of each feature
        counts = self._counts(matrix.width)
        if self.bands > 1 and not linear:
            more = (counts > max(WARP, 2 * self.bands)) * np.int32(self.bands - 1)
            self.lists += cp.cumsum(more, dtype=np.int64).astype(np.int32)
            counts = self._counts(int(self.lists[-1]))
        self.starts = cp.cumsum(counts, dtype=np.int64)
        self.entries = cp.empty((len(matrix.data), 2), np.int32)
        layout = rows, self.lists, np.int32(self.band)
        per_warp(CSR, "fill_postings", rows, *_arrays(matrix), *layout, self.starts, counts[1:], self.entries)

    def _counts(self, lists: int) -> Array:
        """The length of each list, after a zero."""
        matrix, counts = self.matrix, cp.zeros(1 + lists, np.int32)
        layout = len(matrix), self.lists, np.int32(self.band)
        per_warp(CSR, "count_postings", len(matrix), matrix.indptr, matrix.indices, *layout, counts[1:])
        return counts

    def launch(self, name: str, blocks: int, left: Csr, *rest: object, least_threads: int = 0) -> None:
        """Runs a kernel of products.cu on `left` and these postings."""
        program = PRODUCTS[max(self.threads, least_threads), self.wide]
        layout = self.lists, np.int32(len(self.matrix)), np.int32(self.band)
        arguments = *_arrays(left), self.starts, self.entries, *layout, *rest
        per_block(program, name, blocks, *arguments, shared_bytes=self.shared_bytes)

    def launch_linear(self, name: str, left: Csr, *rest: object, least_threads: int = 0) -> None:
        """Runs a kernel of linear.cu, with a block for each row of `left`."""
        program, shared_bytes = LINEAR[max(self.threads, least_threads), self.wide], max(self.shared_bytes, 1024)
        slots = np.int32(shared_bytes // (16 if self.wide else 8))
        per_block(
            program, name, len(left), *_arrays(left), self.starts, self.entries, slots, *rest, shared_bytes=shared_bytes
        )


def statistics(matrix: Csr, count: bool) -> Statistics:
    frequencies, totals = cp.zeros(matrix.width * count, np.int32), cp.zeros(5, np.uint64)
    per_warp(CSR, "statistics", len(matrix), *_arrays(matrix), len(matrix), np.bool_(count), frequencies, totals)
    inverted, largest, signed, unsorted, products = totals.get().tolist()  # waits for the GPU
    extremes = np.array([inverted ^ 0xFFFFFFFF, largest], np.uint32).view(np.float32).tolist()
    return Statistics(extremes[0] if inverted else np.inf, extremes[1], signed > 0, not unsorted, frequencies, products)


def sort_rows(matrix: Csr) -> Csr:
    return _sorted_in_place(matrix.with_entries(matrix.indices.copy(), matrix.data.copy()))


def _sorted_in_place(matrix: Csr) -> Csr:
    per_warp(CSR, "sort_rows", len(matrix), *_arrays(matrix), len(matrix))
    return matrix


def _empty(offsets: np.ndarray, width: int) -> Csr:
    entries = int(offsets[-1])
    return Csr(cp.asarray(offsets), cp.empty(entries, np.int32), cp.empty(entries, np.float32), width).knowing(offsets)


def gather(indices: Array, data: Array, starts: np.ndarray, offsets: np.ndarray, width: int) -> Csr:
    out, rows = _empty(offsets, width), len(starts)
    per_warp(CSR, "gather", rows, indices, data, cp.asarray(starts), out.indptr, rows, out.indices, out.data)
    return out


def first_copies(matrix: Csr) -> Array:
    rows = len(matrix)
    table, slots, firsts = cp.zeros(2 * rows, np.int32), cp.empty(rows, np.int64), cp.empty(rows, np.int32)
    words = matrix.data.view(np.uint32)
    per_warp(CSR, "enter_rows", rows, matrix.indptr, matrix.indices, words, rows, table, len(table), slots)
    per_thread(CSR, "read_first_copies", rows, table, slots, rows, firsts)
    return firsts


def unit_rows(matrix: Csr) -> Csr:
    data = cp.empty_like(matrix.data)
    per_warp(CSR, "unit_rows", len(matrix), matrix.indptr, matrix.data, len(matrix), data)
    return matrix.with_entries(matrix.indices, data)


def sparse_tile(left: Csr, right: Postings) -> Array:
    tile = cp.empty((len(left), len(right.matrix)), np.float32)
    right.launch("product_tile", len(left) * right.bands, left, np.int32(len(left)), tile)
    return tile


def sparse_pairs(left: Csr, right: Postings, least: float, most: int, first_row: int = -1) -> Csr | None:
    """Where the pairs outgrow the scratch space, the product is made again with room for just that many."""
    rows, width = len(left), len(right.matrix)
    room = min(most, rows * width, launch.SCRATCH_BYTES // PAIR_BYTES)
    while True:
        counts, pairs = cp.zeros(rows + 1, np.uint64), cp.empty((room, 4), np.int32)
        out = np.int32(rows), np.float32(least), counts, pairs, room
        if right.linear:
            right.launch_linear("linear_pairs", left, *out)
        else:
            right.launch("product_pairs", rows * right.bands, left, *out)
        lengths = counts.get().view(np.int64)  # waits for the GPU
        if (found := int(lengths[-1])) > most:
            return None
        if found <= room:
            break
        room = found
    placed = _empty(offsets_of(lengths[:-1]), width)
    per_thread(CSR, "place_pairs", found, pairs, found, *_arrays(placed))
    return _sorted_in_place(placed)


def sparse_scores(left: Csr, right: Csr, rows: Array, columns: Array, wide: bool) -> Array:
    scores = cp.empty(len(rows), np.float32)
    pairs = cp.ascontiguousarray(rows), cp.ascontiguousarray(columns), len(rows)
    per_warp(PRODUCTS[BLOCK_SIZES[1], wide], "pair_scores", len(rows), *_arrays(left), *_arrays(right), *pairs, scores)
    return scores


def sparse_times_dense(left: Csr, right: Array) -> Array:
    rows, n = len(left), right.shape[1]
    out = cp.empty((rows, n), np.float32)
    per_warp(CSR, "sparse_times_dense", rows * ceil_div(n, STRIP), *_arrays(left), rows, right, np.int32(n), out)
    return out


def _arrays(matrix: Csr) -> tuple[Array, Array, Array]:
    return matrix.indptr, matrix.indices, matrix.data
