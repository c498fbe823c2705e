"""Primitives on a dense tile."""

import cupy as cp
import numpy as np

from gpusos.backends.cuda.launch import WARP, ceil_div, per_block, per_warp
from gpusos.backends.cuda.sources import RADIX, TILES
from gpusos.backends.protocol import Array, Csr

PIECE = 2048  # columns that one warp compacts
HISTOGRAM_SHARE = 1 << 16  # values that one block counts


def transpose(tile: Array, columns: slice = slice(None)) -> Array:
    """`tile[:, columns].T`, C-contiguous."""
    rows, stride = tile.shape
    first, stop, _ = columns.indices(stride)
    width = stop - first
    out = cp.empty((width, rows), np.float32)
    squares = ceil_div(rows, WARP) * ceil_div(width, WARP)
    per_block(TILES, "transpose", squares, tile, np.int32(rows), stride, np.int32(first), np.int32(width), out)
    return out


def moments(tile: Array) -> tuple[Array, Array]:
    rows, n = tile.shape
    sums, squares = cp.empty(rows), cp.empty(rows)
    per_warp(TILES, "moments", rows, tile, rows, np.int32(n), sums, squares)
    return sums, squares


def kth(tile: Array, k: int) -> Array:
    rows, n = tile.shape
    values = cp.empty(rows, np.float32)
    per_block(RADIX, "kth_of_rows", rows, cp.ascontiguousarray(tile), np.int32(n), np.int32(k), values)
    return values


def histogram(tile: Array, prefix: int, known: int, bits: int) -> Array:
    counts = cp.zeros(1 << bits, np.uint64)
    pattern = np.uint32(prefix), np.int32(known), np.int32(bits)
    blocks = ceil_div(tile.size, HISTOGRAM_SHARE)
    per_block(RADIX, "histogram", blocks, cp.ascontiguousarray(tile), tile.size, *pattern, counts)
    return counts.view(np.int64)


def compact(tile: Array, least: Array) -> Csr:
    rows, n = tile.shape
    pieces = max(1, ceil_div(n, PIECE))
    cut = cp.ascontiguousarray(tile), rows, np.int32(n), cp.ascontiguousarray(least), np.int32(pieces), np.int32(PIECE)
    counts = cp.zeros(1 + rows * pieces, np.int32)
    per_warp(TILES, "count_kept", rows * pieces, *cut, counts[1:])
    starts = cp.cumsum(counts, dtype=np.int64)
    kept = int(starts[-1])  # waits for the GPU
    columns, values = cp.empty(kept, np.int32), cp.empty(kept, np.float32)
    per_warp(TILES, "copy_kept", rows * pieces, *cut, starts, columns, values)
    return Csr(starts[::pieces].copy(), columns, values, n)
