"""The running best k of each row, held as 64-bit keys that sort by score and then by lower column; and the primitives
on the ranked lists that come of them."""

from copy import copy

import cupy as cp
import numpy as np

from gpusos.backends.cuda.launch import per_block, per_thread, per_warp, slabs
from gpusos.backends.cuda.sources import BLOCK_SIZES, RADIX, SELECT, SUMS, TOP
from gpusos.backends.cuda.sparse import Postings, sparse_tile
from gpusos.backends.cuda.tiles import transpose
from gpusos.backends.protocol import Array, Csr, Top

SLOT_BYTES, MOST_SLOTS = 8, 6016  # a hash table of which an H100's multiprocessor holds four
SORT_BYTES = 40  # what CuPy's sort of rows needs for each key, at most


class KeySelection:
    """Where a block can hold k keys, it selects in one pass and keeps them in order. Any larger k goes through radix
    selection, and is sorted at the end."""

    def __init__(self, rows: int, k: int) -> None:
        self._keys = cp.zeros((rows, k), np.uint64)
        self._k = k
        self._threads = next((threads for threads in BLOCK_SIZES if 8 * k <= 5 * threads), None)

    def offer(self, block: Array, first_row: int, first_column: int, clip: bool = False) -> None:
        if block.flags.c_contiguous:
            self._offer_tile(block, first_row, first_column, clip)
            return
        for rows in slabs(len(block), 4 * block.shape[1]):
            self._offer_tile(transpose(block.T, rows), first_row + rows.start, first_column, clip)

    def offer_to(self, rows: Array, block: Array, first_column: int) -> None:
        some = copy(self)
        some._keys = self._keys[rows]
        some.offer(block, 0, first_column)
        self._keys[rows] = some._keys

    def offer_product(self, left: Csr, right: Postings, first_row: int, mirror: bool, names: Array = None) -> None:
        """Computes whole rows even with `mirror`, because each row's keys belong to one block."""
        best = self._keys[first_row:], np.int32(self._k)
        if self._threads and right.linear:
            right.launch_linear("offer_linear", left, *best, least_threads=self._threads)
        elif self._threads:
            right.launch("offer_product", len(left), left, *best, least_threads=self._threads)
        else:
            for rows in slabs(len(left), 4 * len(right.matrix)):
                self._offer_tile(sparse_tile(left[rows], right), first_row + rows.start, 0, clip=False, positive=True)

    def offer_sums(self, own: Top, share: float, picks: Top, rows: Top, rest: float, width: int) -> None:
        """Offers what `Backend.best_of_sums` adds up."""

        def terms(part: slice) -> tuple[object, ...]:
            ours, picked, theirs = (
                (*map(cp.ascontiguousarray, top), np.int32(top.columns.shape[1]))
                for top in (Top(*(array[part] for array in own)), Top(*(array[part] for array in picks)), rows)
            )
            return *ours, np.float32(share), *picked, *theirs, np.float32(rest)

        count, most = len(self._keys), min(width, own.columns.shape[1] + picks.columns.shape[1] * rows.columns.shape[1])
        slots = min(2 * most, MOST_SLOTS)
        if self._threads and self._threads <= SUMS.threads:
            table = np.int32(slots), self._keys, np.int32(self._k)
            per_block(SUMS, "offer_sums", count, *terms(slice(None)), *table, shared_bytes=SLOT_BYTES * slots)
            return
        for part in slabs(count, 4 * width):
            tile = cp.zeros((part.stop - part.start, width), np.float32)
            per_block(SUMS, "sums_tile", len(tile), *terms(part), np.int32(width), tile)
            self._offer_tile(tile, part.start, 0, clip=False, positive=True)

    def finish(self) -> Top:
        keys = self._keys
        if not self._threads:
            for rows in slabs(len(keys), SORT_BYTES * self._k):
                keys[rows] = cp.sort(keys[rows], axis=1)[:, ::-1]
        top = _empty_top(*keys.shape)
        per_thread(TOP, "unpack_keys", keys.size, keys, keys.size, *top)
        return top

    def _offer_tile(self, tile: Array, first_row: int, first_column: int, clip: bool, positive: bool = False) -> None:
        source = tile, np.int32(tile.shape[1]), np.int32(first_column), np.bool_(clip), np.bool_(positive)
        program, name = (SELECT[self._threads], "offer_rows") if self._threads else (RADIX, "offer_rows_unordered")
        per_block(program, name, len(tile), *source, self._keys[first_row:], np.int32(self._k))


def best_of_sums(own: Top, share: float, picks: Top, rows: Top, rest: float, k: int, width: int) -> Top:
    selection = KeySelection(len(own.columns), k)
    selection.offer_sums(own, share, picks, rows, rest, width)
    return selection.finish()


def without(top: Top, columns: Array) -> tuple[Top, Array]:
    rows, k = top.columns.shape
    out, left = _empty_top(rows, k - 1), cp.empty(rows, np.float32)
    per_warp(TOP, "without", rows, *_lists(top), cp.ascontiguousarray(columns), *out, left)
    return out, left


def insert(top: Top, columns: Array, scores: Array, k: int) -> Top:
    out, entries = _empty_top(len(columns), k), map(cp.ascontiguousarray, (columns, scores))
    per_warp(TOP, "insert", len(columns), *_lists(top), *entries, np.int32(k), *out)
    return out


def fill_with_zeros(top: Top) -> None:
    rows, k = top.columns.shape
    per_warp(TOP, "fill_with_zeros", rows, top.columns, rows, np.int32(k), cp.zeros((rows, k), bool))


def count_positive(tile: Array) -> Array:
    counts = cp.empty(len(tile), np.int32)
    per_warp(TOP, "count_positive", len(tile), tile, len(tile), np.int32(tile.shape[1]), counts)
    return counts


def spread(top: Top, starts: Array, members: Array, k: int) -> Top:
    groups, scores, rows, ranked = _lists(top)
    ahead, out = cp.empty(groups.shape, np.int64), _empty_top(rows, k)
    per_warp(TOP, "count_ahead", rows, groups, rows, ranked, starts, ahead)
    ranking = groups, scores, ahead, rows, ranked
    per_thread(TOP, "spread_groups", groups.size, *ranking, starts, members, np.int32(k), *out)
    return out


def _lists(top: Top) -> tuple[Array, Array, int, np.int32]:
    rows, k = top.columns.shape
    return cp.ascontiguousarray(top.columns), cp.ascontiguousarray(top.scores), rows, np.int32(k)


def _empty_top(rows: int, k: int) -> Top:
    return Top(cp.empty((rows, k), np.int32), cp.empty((rows, k), np.float32))
