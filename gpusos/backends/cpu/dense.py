"""Loops over dense tiles."""

import numpy as np

from gpusos.backends.cpu.intrinsics import (
    LANES,
    SQUARE,
    above,
    at_least,
    bits_of,
    count_lanes,
    first_lane,
    float_of,
    load,
    load_whole,
    multiply_add,
    prefetch,
    splat,
    store,
    transpose_square,
)
from gpusos.backends.cpu.jit import CACHE_LINE, RawCsr, aligned_empty, frozen, helper, kernel, raw_csr
from gpusos.backends.protocol import Csr

_AHEAD = 24  # entries between a prefetch and its use
_BANDS = 160, 4096  # rows of a dense operand, from what fits the nearest cache to what fits the second
_BAND_ROWS = 512  # sparse rows that go through the bands together, so that their sums stay in the cache
_PER_BAND = 40  # entries that a sparse row needs in a band, to repay loading and storing its sums
_PREFETCHED = 128  # entries of a coming row's band
_INFINITY_BITS = 0x7F800000


def sparse_times_dense(left: Csr, right: np.ndarray) -> np.ndarray:
    out = aligned_empty((len(left), right.shape[1]))
    flat, done = frozen(right).ravel(), 0
    while done < len(left) and right.shape[1] == LANES:  # by bands, for as long as the rows are well filled
        part = left[done : done + _BAND_ROWS]
        band = max(_BANDS[0], _PER_BAND * left.width * len(part) // max(len(part.data), 1))
        if band > _BANDS[1]:
            break
        reached = part.indptr[:-1].astype(np.uint64)
        _times_dense_by_bands(raw_csr(part), flat, band, reached, out[done : done + len(part)])
        done += len(part)
    _sparse_times_dense(raw_csr(left[done:]), flat, out[done:])
    return out


@kernel
def _times_dense_by_bands(left: RawCsr, right: np.ndarray, band: int, reached: np.ndarray, out: np.ndarray) -> None:
    """For well-filled rows: all use one band of `right` while it is in the cache. Two sums hide latency."""
    features, weights, one = left.indices, left.data, np.uint64(1)
    for limit in range(band, len(right) // LANES + band, band):
        for row in range(len(out)):
            coming = np.int64(reached[min(row + 2, len(out) - 1)])
            for step in range(0, _PREFETCHED, CACHE_LINE // 4):
                prefetch(features, coming + step)
                prefetch(weights, coming + step)
            even, odd = splat(0.0), splat(0.0)
            entry, end = reached[row], left.indptr[row + 1]
            while entry + one < end and features[entry + one] < limit:
                even = multiply_add(splat(weights[entry]), load_whole(right, features[entry] * LANES), even)
                odd = multiply_add(splat(weights[entry + one]), load_whole(right, features[entry + one] * LANES), odd)
                entry += one + one
            if entry < end and features[entry] < limit:
                even = multiply_add(splat(weights[entry]), load_whole(right, features[entry] * LANES), even)
                entry += one
            reached[row] = entry
            sums = multiply_add(splat(1.0), even, odd)
            store(out[row], 0, sums if limit == band else multiply_add(splat(1.0), sums, load(out[row], 0)))


@kernel
def _sparse_times_dense(left: RawCsr, right: np.ndarray, out: np.ndarray) -> None:
    """A vector of sums stays in registers for a whole row. `right` is flat, so spare lanes just read the next row."""
    height, width = out.shape
    last = np.uint64(len(left.indices) - 1)
    for start in range(0, width, LANES):
        for row in range(height):
            sums = splat(0.0)
            for entry in range(left.indptr[row], left.indptr[row + 1]):
                coming = left.indices[min(entry + np.uint64(_AHEAD), last)] * width + start
                for lane in range(0, LANES, CACHE_LINE // 4):
                    prefetch(right, coming + lane)
                sums = multiply_add(splat(left.data[entry]), load(right, left.indices[entry] * width + start), sums)
            store(out[row], start, sums)


def transpose(tile: np.ndarray) -> np.ndarray:
    out = aligned_empty(tile.shape[::-1])
    transpose_columns(tile, 0, out)
    return out


def transpose_columns(tile: np.ndarray, first: int, out: np.ndarray) -> None:
    """Fills the rows of `out` with the tile's columns from `first` on."""
    _transpose_columns(frozen(tile), first, out)


@kernel
def _transpose_columns(tile: np.ndarray, first: int, out: np.ndarray) -> None:
    width, height = out.shape
    if min(width, height) < SQUARE:
        for column in range(width):
            for row in range(height):
                out[column, row] = tile[row, first + column]
        return
    stride = tile.shape[1]
    for band in range(0, height, LANES):
        for left in range(0, width, SQUARE):
            column = min(left, width - SQUARE)  # the last square overlaps the one before
            for top in range(band, min(band + LANES, height), SQUARE):
                row = min(top, height - SQUARE)
                transpose_square(tile, row * stride + first + column, stride, out, column * height + row, height)


def moments(tile: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    sums, squares = np.empty((2, len(tile)))
    _moments(frozen(tile), np.empty((2, LANES)), sums, squares)
    return sums, squares


@kernel
def _moments(tile: np.ndarray, lanes: np.ndarray, sums: np.ndarray, squares: np.ndarray) -> None:
    """Separate sums for each lane let the compiler use vectors without reordering any addition."""
    for row in range(len(tile)):
        for lane in range(LANES):
            lanes[0, lane] = lanes[1, lane] = 0
        for start in range(0, tile.shape[1], LANES):
            values = tile[row, start : start + LANES]
            for lane in range(len(values)):
                value = np.float64(values[lane])
                lanes[0, lane] += value
                lanes[1, lane] += value * value
        sums[row] = squares[row] = 0
        for lane in range(LANES):
            sums[row] += lanes[0, lane]
            squares[row] += lanes[1, lane]


def kth(tile: np.ndarray, k: int) -> np.ndarray:
    """Row by row, since `np.partition` copies what it is given."""
    return np.fromiter((np.partition(row, -k)[-k] for row in tile), np.float32, len(tile))


def histogram(tile: np.ndarray, prefix: int, known: int, bits: int) -> np.ndarray:
    counts = np.zeros(1 << bits, np.int64)
    lowest = max(prefix << (32 - known), 1)
    highest = min(((prefix + 1) << (32 - known)) - 1, _INFINITY_BITS)
    if lowest <= highest:
        _histogram(frozen(tile).ravel(), lowest, highest, 32 - known - bits, counts)
    return counts


@kernel
def _histogram(values: np.ndarray, lowest: int, highest: int, shift: int, counts: np.ndarray) -> None:
    """Positive floats are in the order of their patterns, so those with one prefix are a range."""
    low, high = splat(float_of(lowest)), splat(float_of(highest))
    for start in range(0, len(values), LANES):
        vector = load(values, start)
        mask = at_least(vector, low) & at_least(high, vector)
        while mask:
            pattern = bits_of(values[np.uint64(start + first_lane(mask))])
            counts[np.uint64((pattern >> shift) & (len(counts) - 1))] += 1
            mask &= mask - 1


def compact(tile: np.ndarray, least: np.ndarray) -> Csr:
    tile, least = frozen(tile), frozen(least)
    indptr = np.zeros(len(tile) + 1, np.int64)
    _count_kept(tile, least, indptr)
    indices, data = np.empty(indptr[-1], np.int32), np.empty(indptr[-1], np.float32)
    _compact(tile, least, indices, data)
    return Csr(indptr, indices, data, tile.shape[1])


@helper
def _kept_lanes(values: np.ndarray, start: int, least: float) -> int:
    vector, zero = load(values, start), splat(0.0)
    return int(at_least(vector, splat(least)) & (above(vector, zero) | above(zero, vector)))


@kernel
def _count_kept(tile: np.ndarray, least: np.ndarray, indptr: np.ndarray) -> None:
    count = 0
    for row in range(len(tile)):
        for start in range(0, tile.shape[1], LANES):
            count += count_lanes(_kept_lanes(tile[row], start, least[row]))
        indptr[row + 1] = count


@helper
def append_kept(values: np.ndarray, least: float, indices: np.ndarray, data: np.ndarray, count: int) -> int:
    """Writes the values that are at least `least` and not zero from place `count` on, and gives the new count."""
    for start in range(0, len(values), LANES):
        mask = _kept_lanes(values, start, least)
        while mask:
            column = np.uint64(start + first_lane(mask))
            indices[np.uint64(count)], data[np.uint64(count)] = column, values[column]
            count += 1
            mask &= mask - 1
    return count


@kernel
def _compact(tile: np.ndarray, least: np.ndarray, indices: np.ndarray, data: np.ndarray) -> None:
    count = 0
    for row in range(len(tile)):
        count = append_kept(tile[row], least[row], indices, data, count)
