"""Sparse products in fixed point.

One row at a time: each of its features adds to the sums of the columns that have the feature too. Those are found in a
list for each feature, or, for a feature that many columns have, in a dense vector, which is added many lanes at once.
"""

import math
from typing import NamedTuple

import numpy as np

from gpusos.backends.cpu.dense import append_kept
from gpusos.backends.cpu.intrinsics import LANES, add_rounded_products, load, prefetch, rounded, splat
from gpusos.backends.cpu.jit import CACHE_LINE, Rows, aligned_empty, aligned_zeros, frozen, helper, kernel, rows_of
from gpusos.backends.protocol import Csr

DENSE_SHARE = 1 / 8  # of the columns, from which a feature is faster as a vector
_AHEAD = 4  # features between a prefetch and its use
_PREFETCHED = 128  # postings of a list; the processor fetches the rest unasked
_PAIRS_PER_PIECE = 1 << 18


class Postings(NamedTuple):
    """Feature f is `vectors[slots[f]]`, or if that slot is -1, the list from `starts[f]` to `starts[f + 1]`."""

    starts: np.ndarray
    columns: np.ndarray  # ascending in each list; 16 bits if they suffice
    weights: np.ndarray
    slots: np.ndarray
    vectors: np.ndarray  # padded to whole lanes
    width: int  # of a product
    one: np.float32
    work: float  # the mean number of multiply-adds in a row of the matrix times itself


def _one(wide: bool) -> np.float32:
    return np.float32(2.0**60 if wide else 2.0**30)


def new_sums(right: Postings) -> np.ndarray:
    """Zeros for `accumulate`. Whoever reads a sum puts its zero back."""
    return aligned_zeros(right.vectors.shape[1:], np.int64 if right.one == _one(wide=True) else np.int32)


def postings(right: Csr, wide: bool) -> Postings:
    rows, width = rows_of(right), len(right)
    counts = np.zeros(right.width, np.int64)
    _count_features(rows.indices, counts)
    work = float(np.square(counts, dtype=np.float64).sum()) / max(width, 1)

    padded = width + -width % LANES
    common = np.flatnonzero(counts > DENSE_SHARE * padded)
    slots = np.full(right.width, -1, np.int32)
    slots[common] = np.arange(len(common))
    vectors = aligned_zeros((len(common), padded))
    counts[common] = 0

    starts = np.zeros(right.width + 1, np.int64)
    np.cumsum(counts, out=starts[1:])
    columns = np.empty(starts[-1], np.uint16 if width <= 1 << 16 else np.uint32)
    weights = np.empty(starts[-1], np.float32)
    result = Postings(starts.view(np.uint64), columns, weights, slots, vectors, width, _one(wide), work)
    _fill_postings(rows, result, result.starts.copy())
    return result


@kernel
def _count_features(features: np.ndarray, counts: np.ndarray) -> None:
    for entry in range(len(features)):
        counts[features[entry]] += 1


@kernel
def _fill_postings(rows: Rows, out: Postings, places: np.ndarray) -> None:
    for row in range(out.width):
        for entry in range(rows.indptr[row], rows.indptr[row + 1]):
            feature = rows.indices[entry]
            if out.slots[feature] >= 0:
                out.vectors[out.slots[feature], row] = rows.data[entry]
            else:
                place = places[feature]
                out.columns[place], out.weights[place] = row, rows.data[entry]
                places[feature] = place + np.uint64(1)


@kernel
def accumulate(left: Rows, row: int, right: Postings, stop: int, sums: np.ndarray) -> None:
    """Adds a row's products to `sums[:stop]`. Vectors also spoil the sums from there to the next whole `LANES`."""
    columns, weights = right.columns, right.weights
    one, three, four = np.uint64(1), np.uint64(3), np.uint64(4)
    for entry in range(left.indptr[row], left.indptr[row + 1]):
        if entry + np.uint64(_AHEAD) < np.uint64(len(left.indices)):
            coming = np.int64(right.starts[left.indices[entry + np.uint64(_AHEAD)]])
            for step in range(0, _PREFETCHED, CACHE_LINE // 4):
                prefetch(columns, coming + step)
                prefetch(weights, coming + step)

        feature = left.indices[entry]
        weight = left.data[entry] * right.one  # a power of two, so scaling first changes no rounding
        if right.slots[feature] >= 0:
            vector = right.vectors[right.slots[feature]]
            for start in range(0, stop, LANES):
                add_rounded_products(sums, start, splat(weight), load(vector, start))
            continue
        place, end = right.starts[feature], right.starts[feature + one]
        while place + three < end and columns[place + three] < stop:  # one test for four postings
            for step in range(4):
                at = place + np.uint64(step)
                sums[columns[at]] += rounded(weight * weights[at])
            place += four
        while place < end and columns[place] < stop:
            sums[columns[place]] += rounded(weight * weights[place])
            place += one


@helper
def score_of(total: int, one: np.float32) -> np.float32:
    score = np.float32(total) * (np.float32(1) / one)
    score = score if score < np.float32(1) else np.float32(1)
    return score if score > np.float32(-1) else np.float32(-1)


@kernel
def score_row(left: Rows, row: int, right: Postings, sums: np.ndarray, scores: np.ndarray) -> None:
    """Fills `scores` with a row of the product, or with as much of its beginning as fits."""
    stop = len(scores)
    accumulate(left, row, right, stop, sums)
    for column in range(stop):
        scores[column] = score_of(sums[column], right.one)
        sums[column] = 0
    for column in range(stop, stop + -stop % LANES):
        sums[column] = 0


def sparse_tile(left: Csr, right: Postings) -> np.ndarray:
    tile = aligned_empty((len(left), right.width))
    _sparse_tile(rows_of(left), right, new_sums(right), tile)
    return tile


@kernel
def _sparse_tile(left: Rows, right: Postings, sums: np.ndarray, tile: np.ndarray) -> None:
    for row in range(len(tile)):
        score_row(left, row, right, sums, tile[row])


def sparse_pairs(left: Csr, right: Postings, least: float) -> Csr:
    rows, sums, scores = rows_of(left), new_sums(right), aligned_empty((right.width,))
    room = right.width + _PAIRS_PER_PIECE
    indices, data = np.empty(room, np.int32), np.empty(room, np.float32)
    indptr = np.zeros(len(left) + 1, np.int64)
    index_pieces, data_pieces = [indices[:0]], [data[:0]]
    done = 0
    while done < len(left):
        done, count = _some_pairs(rows, done, right, np.float32(least), sums, scores, indptr, indices, data)
        index_pieces.append(indices[:count].copy())
        data_pieces.append(data[:count].copy())
    return Csr(indptr, np.concatenate(index_pieces), np.concatenate(data_pieces), right.width)


@kernel
def _some_pairs(
    left: Rows,
    row: int,
    right: Postings,
    least: float,
    sums: np.ndarray,
    scores: np.ndarray,
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
) -> tuple[int, int]:
    """Goes on from `row` while another whole row would fit. Gives the next row, and the number of pairs written."""
    before, count = indptr[row], np.int64(0)
    while row < len(indptr) - 1 and count + right.width <= len(data):
        score_row(left, row, right, sums, scores)
        count = append_kept(scores, least, indices, data, count)
        row += 1
        indptr[row] = before + count
    return row, int(count)


def sparse_scores(left: Csr, right: Csr, rows: np.ndarray, columns: np.ndarray, wide: bool) -> np.ndarray:
    scores = np.empty(len(rows), np.float32)
    weights = np.zeros(left.width, np.float32)
    _sparse_scores(rows_of(left), rows_of(right), frozen(rows), frozen(columns), _one(wide), weights, scores)
    return scores


@kernel
def _sparse_scores(
    left: Rows,
    right: Rows,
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
            total = 0
            for entry in range(right.indptr[columns[pair]], right.indptr[columns[pair] + 1]):
                total += rounded(weights[right.indices[entry]] * right.data[entry])
            scores[pair] = score_of(total, one)
            pair += 1
        for entry in range(left.indptr[row], left.indptr[row + 1]):
            weights[left.indices[entry]] = 0


def unit_rows(matrix: Csr) -> Csr:
    data = np.empty(len(matrix.data), np.float32)
    _unit_rows(rows_of(matrix), data)
    return Csr(matrix.indptr, matrix.indices, data, matrix.width)


@kernel
def _unit_rows(rows: Rows, out: np.ndarray) -> None:
    for row in range(len(rows.indptr) - 1):
        squares = 0.0
        for entry in range(rows.indptr[row], rows.indptr[row + 1]):
            value = np.float64(rows.data[entry])
            squares += value * value
        length = math.sqrt(squares) if squares else 1.0
        for entry in range(rows.indptr[row], rows.indptr[row + 1]):
            out[entry] = rows.data[entry] / length
