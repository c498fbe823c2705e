"""Sparse products in fixed point.

One row at a time: each of its features adds to the sums of the columns that have the feature too. Those are found in a
list for each feature, or, for a feature that many columns have, in a dense vector, which is added many lanes at once.

Long lists are read in bands of columns. All rows of a tile pass through one band before the next, so that its sums stay
in the nearest cache, and its part of the lists and vectors is fetched from memory once.

A row that touches few of the columns is not banded. It marks the lines of sums that it adds to, and reads only those.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from gpusos.backends.cpu.dense import append_kept
from gpusos.backends.cpu.intrinsics import (
    LANES,
    LINE,
    LINE_BITS,
    RUN,
    add_rounded_products,
    first_lane,
    line_reaching,
    load_whole,
    prefetch,
    rounded,
    scatter_rounded_products,
    splat,
    take_marks,
)
from gpusos.backends.cpu.jit import CACHE_LINE, RawCsr, aligned_empty, aligned_zeros, frozen, helper, kernel, raw_csr
from gpusos.backends.cpu.rows import count_features
from gpusos.backends.protocol import Csr

DENSE_SHARE = 1 / 8  # of the columns, from which a feature is faster as a vector
NARROWEST_BAND = 4096  # columns
SHORTEST_PIECE = 400  # postings of a list in one band, on average
_AHEAD = 4  # features between a prefetch and its use
_PREFETCHED = 128  # postings of a list; the processor fetches the rest unasked
_PAIRS_PER_PIECE = 1 << 16
_SCAN_PER_VISIT = 8  # scores that can be scanned in the time of a posting whose line is marked and read


class Postings(NamedTuple):
    """Feature f is `vectors[slots[f]]`, or if that slot is -1, the list from `starts[f]` to `starts[f + 1]`.

    Columns are numbered by their places in `order`.
    """

    starts: np.ndarray
    columns: np.ndarray  # ascending in each list; 16 bits if they suffice
    weights: np.ndarray
    slots: np.ndarray
    vectors: np.ndarray  # padded to whole lanes
    width: int  # of a product
    band: int  # of its columns, in whole lanes
    bands: int
    one: np.float32
    work: float  # the mean number of multiply-adds in a row of the matrix times itself
    order: np.ndarray
    linear: bool  # whether every row marks its lines; there are then no vectors


def _one(wide: bool) -> np.float32:
    return np.float32(2.0**60 if wide else 2.0**30)


class Sweep(NamedTuple):
    """What one thread needs to take some rows through the bands, from left to right."""

    places: np.ndarray  # for each entry of those rows, how far its list has been read
    sums: np.ndarray  # of one row; whoever reads a sum puts its zero back
    scores: np.ndarray  # room for one band
    marks: np.ndarray  # a byte for each line of sums
    lines: np.ndarray  # room for where the marked ones start


def new_sweep(left: Csr, right: Postings) -> Sweep:
    sums = aligned_zeros(right.vectors.shape[1:], np.int64 if right.one == _one(wide=True) else np.int32)
    marks = np.zeros(len(sums) // LINE + LANES, np.uint8)
    places = right.starts[left.indices]
    return Sweep(places, sums, aligned_empty((right.band,)), marks, np.empty(len(marks), np.int64))


def postings(right: Csr, wide: bool, order: np.ndarray | None = None) -> Postings:
    rows, width = raw_csr(right), len(right)
    counts = np.zeros(right.width, np.int32)
    count_features(rows.indices, counts)
    work = float(np.square(counts, dtype=np.float64).sum()) / max(width, 1)

    padded = width + -width % LANES
    linear, order = order is not None, np.arange(width, dtype=np.int32) if order is None else order
    band = max(padded, LANES) if linear else _band(padded, work * width / max(len(right.data), 1))
    common = np.flatnonzero(counts > (padded if linear else DENSE_SHARE * padded))
    slots = np.full(right.width, -1, np.int32)
    slots[common] = np.arange(len(common))
    vectors = aligned_zeros((len(common), padded))
    counts[common] = 0

    starts = np.zeros(right.width + 1, np.int64)
    np.cumsum(counts, dtype=np.int64, out=starts[1:])
    columns = np.empty(starts[-1], np.uint16 if width <= 1 << 16 else np.uint32)
    weights = np.empty(starts[-1], np.float32)
    layout = width, band, math.ceil(width / band)
    result = Postings(
        starts.view(np.uint64), columns, weights, slots, vectors, *layout, _one(wide), work, frozen(order), linear
    )
    _fill_postings(rows, result, result.starts.copy())
    return result


def _band(width: int, list_length: float) -> int:
    """As narrow as suits the cache, unless that cuts the lists that are read into pieces too short to repay a visit."""
    bands = max(1, min(width // NARROWEST_BAND, int(list_length / SHORTEST_PIECE)))
    return max(1, math.ceil(width / bands / LANES)) * LANES


@kernel
def _fill_postings(rows: RawCsr, out: Postings, places: np.ndarray) -> None:
    for column in range(out.width):
        row = out.order[column]
        for entry in range(rows.indptr[row], rows.indptr[row + 1]):
            feature = rows.indices[entry]
            if out.slots[feature] >= 0:
                out.vectors[out.slots[feature], column] = rows.data[entry]
            else:
                place = places[feature]
                out.columns[place], out.weights[place] = column, rows.data[entry]
                places[feature] = place + np.uint64(1)


@helper
def _accumulate(left: RawCsr, row: int, right: Postings, first: int, stop: int, sweep: Sweep, marks: Any) -> None:
    """Adds a row's products to `sums[first:stop]`. Vectors also spoil the sums from there to the next whole `LANES`."""
    columns, weights, places, sums = right.columns, right.weights, sweep.places, sweep.sums
    one, last = np.uint64(1), np.uint64(RUN - 1)
    for entry in range(left.indptr[row], left.indptr[row + 1]):
        if entry + np.uint64(_AHEAD) < np.uint64(len(places)):
            coming = np.int64(places[entry + np.uint64(_AHEAD)])
            for step in range(0, _PREFETCHED, CACHE_LINE // 4):
                prefetch(columns, coming + step)
                prefetch(weights, coming + step)

        feature = left.indices[entry]
        weight = left.data[entry] * right.one  # a power of two, so scaling first changes no rounding
        if right.slots[feature] >= 0:
            vector = right.vectors[right.slots[feature]]
            for start in range(first, stop, LANES):
                add_rounded_products(sums, start, splat(weight), load_whole(vector, start))
            continue
        place, end = places[entry], right.starts[feature + one]
        while place + last < end and columns[place + last] < stop:  # one test for a run of postings
            scatter_rounded_products(sums, columns, weights, place, weight, marks)
            place += np.uint64(RUN)
        while place < end and columns[place] < stop:
            sums[columns[place]] += rounded(weight * weights[place])
            if marks is not None:
                marks[columns[place] >> LINE_BITS] = 1
            place += one
        places[entry] = place


@helper
def touches_few(left: RawCsr, row: int, right: Postings) -> bool:
    if right.linear:
        return True
    visits = 0
    for entry in range(left.indptr[row], left.indptr[row + 1]):
        feature = left.indices[entry]
        visits += right.starts[feature + 1] - right.starts[feature]
        if right.slots[feature] >= 0 or visits * _SCAN_PER_VISIT > right.width:
            return False
    return True


@kernel
def touch_lines(left: RawCsr, row: int, right: Postings, stop: int, sweep: Sweep) -> int:
    """Adds up a row that `touches_few`, as far as `stop`. Lists its lines, in order, and gives their number."""
    _accumulate(left, row, right, 0, stop, sweep, sweep.marks)
    count = 0
    for first in range(0, (stop + LINE - 1) // LINE, LANES):
        mask = take_marks(sweep.marks, first)
        while mask:
            sweep.lines[count] = (first + first_lane(mask)) * LINE
            count += 1
            mask &= mask - 1
    return count


@helper
def clear_line(sums: np.ndarray, start: int) -> None:
    for place in range(LINE):
        sums[np.uint64(start + place)] = 0


@helper
def score_of(total: int, one: np.float32) -> np.float32:
    score = np.float32(total) * (np.float32(1) / one)
    score = score if score < np.float32(1) else np.float32(1)
    return score if score > np.float32(-1) else np.float32(-1)


@kernel
def score_band(left: RawCsr, row: int, right: Postings, first: int, sweep: Sweep, scores: np.ndarray) -> None:
    """Fills `scores` with a row of the product, from column `first` on."""
    count, sums = len(scores), sweep.sums[first:]
    _accumulate(left, row, right, first, first + count, sweep, None)
    for column in range(count):
        scores[column] = score_of(sums[column], right.one)
        sums[column] = 0
    for column in range(count, count + -count % LANES):
        sums[column] = 0


def sparse_tile(left: Csr, right: Postings) -> np.ndarray:
    tile = aligned_empty((len(left), right.width))
    _sparse_tile(raw_csr(left), right, new_sweep(left, right), tile)
    if right.linear:
        for row in tile:
            row[right.order] = row.copy()
    return tile


@kernel
def _sparse_tile(left: RawCsr, right: Postings, sweep: Sweep, tile: np.ndarray) -> None:
    for first in range(0, right.width, right.band):
        for row in range(len(tile)):
            score_band(left, row, right, first, sweep, tile[row][first : first + right.band])


class _Pairs(NamedTuple):
    rows: np.ndarray
    columns: np.ndarray
    scores: np.ndarray


def sparse_pairs(left: Csr, right: Postings, least: float, most: int, first_row: int = -1) -> Csr | None:
    rows, sweep, room = raw_csr(left), new_sweep(left, right), right.band + _PAIRS_PER_PIECE
    piece = _Pairs(np.empty(room, np.int32), np.empty(room, np.int32), np.empty(room, np.float32))
    pieces, done = [[part[:0] for part in piece]], 0
    while done < len(left) * right.bands:
        done, count = _some_pairs(rows, right, first_row, done, np.float32(least), sweep, piece)
        if (most := most - count) < 0:
            return None
        pieces.append([part[:count].copy() for part in piece])
    found = _Pairs(*map(np.concatenate, zip(*pieces, strict=True)))
    pieces.clear()
    keys = found.rows.astype(np.int64) << 32 | found.columns if right.linear else found.rows
    by_row = np.argsort(keys, kind="stable") if right.linear or right.bands > 1 else slice(None)
    indptr = np.searchsorted(found.rows[by_row], np.arange(len(left) + 1, dtype=np.int32))
    return Csr(indptr, found.columns[by_row], found.scores[by_row], right.width)


@kernel
def _some_pairs(
    left: RawCsr, right: Postings, first_row: int, done: int, least: float, sweep: Sweep, out: _Pairs
) -> tuple[int, int]:
    """Goes on while another row would fit. Gives `done`, which counts the rows of each band in turn, and the pairs."""
    height, count = len(left.indptr) - 1, np.int64(0)
    for step in range(done, height * right.bands):
        if count + right.band > len(out.scores):
            return step, int(count)
        first, row, before = step // height * right.band, step % height, count
        stop = right.width if first_row < 0 else first_row + row + 1
        if right.linear:
            for start in sweep.lines[: touch_lines(left, row, right, stop, sweep)]:
                mask = line_reaching(sweep.sums, start, np.float32(1) / right.one, least)
                while mask:
                    column = start + first_lane(mask)
                    out.columns[count], out.scores[count] = column, score_of(sweep.sums[column], right.one)
                    count += out.scores[count] >= least
                    mask &= mask - 1
                clear_line(sweep.sums, start)
        elif first < stop:
            scores = sweep.scores[: stop - first]
            score_band(left, row, right, first, sweep, scores)
            count = append_kept(scores, least, out.columns, out.scores, count)
        for pair in range(before, count):
            out.rows[pair], out.columns[pair] = row, right.order[first + out.columns[pair]]
    return height * right.bands, int(count)


def sparse_scores(left: Csr, right: Csr, rows: np.ndarray, columns: np.ndarray, wide: bool) -> np.ndarray:
    scores = np.empty(len(rows), np.float32)
    weights = np.zeros(left.width, np.float32)
    _sparse_scores(raw_csr(left), raw_csr(right), frozen(rows), frozen(columns), _one(wide), weights, scores)
    return scores


@kernel
def _sparse_scores(
    left: RawCsr,
    right: RawCsr,
    rows: np.ndarray,
    columns: np.ndarray,
    one: np.float32,
    weights: np.ndarray,
    scores: np.ndarray,
) -> None:
    """A left row is spread out in `weights` for as long as the pairs stay with it."""
    pair = 0
    while pair < len(rows):
        row = rows[pair]
        for entry in range(left.indptr[row], left.indptr[row + 1]):
            weights[left.indices[entry]] = left.data[entry] * one
        while pair < len(rows) and rows[pair] == row:
            prefetch(right.indptr, columns[min(pair + 3 * _AHEAD, len(rows) - 1)])
            coming = columns[min(pair + _AHEAD, len(rows) - 1)]
            for entry in range(np.int64(right.indptr[coming]), np.int64(right.indptr[coming + 1]), CACHE_LINE // 4):
                prefetch(right.indices, entry)
                prefetch(right.data, entry)
            total = 0
            for entry in range(right.indptr[columns[pair]], right.indptr[columns[pair] + 1]):
                total += rounded(weights[right.indices[entry]] * right.data[entry])
            scores[pair] = score_of(total, one)
            pair += 1
        for entry in range(left.indptr[row], left.indptr[row + 1]):
            weights[left.indices[entry]] = 0
