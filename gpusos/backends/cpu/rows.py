"""Loops over whole rows: of a sparse matrix, and of ranked lists."""

import math

import numpy as np
import scipy.sparse as sp

from gpusos.backends.cpu.intrinsics import bits_of
from gpusos.backends.cpu.jit import RawCsr, frozen, helper, kernel, raw_csr
from gpusos.backends.protocol import Csr, Statistics, Top
from gpusos.base.host import map_on_threads

_SORTED_AT_ONCE = 2048  # rows


def statistics(matrix: Csr, count: bool) -> Statistics:
    frequencies = np.zeros(matrix.width * count, np.int32)
    rows = raw_csr(matrix)
    smallest, largest, highest, falls = _statistics(rows, rows.data.view(np.uint32))
    if count:
        count_features(rows.indices, frequencies)
    extremes = np.array([smallest, largest], np.uint32).view(np.float32).tolist()
    products = int(np.square(frequencies, dtype=np.int64).sum())
    return Statistics(extremes[0], extremes[1], highest > 0x80000000, not falls, frequencies, products)


@kernel
def _statistics(rows: RawCsr, words: np.ndarray) -> tuple[int, int, int, int]:
    """Magnitudes are in the order of their bits. Falls are counted everywhere, less those between two rows."""
    smallest, largest, highest, falls = np.uint32(0x7F800000), np.uint32(0), np.uint32(0), 0
    for entry in range(len(words)):
        magnitude = np.uint32(words[entry] & np.uint32(0x7FFFFFFF))
        smallest, largest, highest = min(smallest, magnitude), max(largest, magnitude), max(highest, words[entry])
    following = rows.indices[1:]
    for entry in range(len(following)):
        falls += following[entry] <= rows.indices[entry]
    for row in range(len(rows.indptr) - 1):
        first = np.int64(rows.indptr[row])
        if 0 < first < np.int64(rows.indptr[row + 1]):
            falls -= rows.indices[first] <= rows.indices[first - 1]
    return int(smallest), int(largest), int(highest), falls


@kernel
def count_features(features: np.ndarray, counts: np.ndarray) -> None:
    for entry in range(len(features)):
        counts[features[entry]] += 1


def sort_rows(matrix: Csr, threads: int) -> Csr:
    out = matrix.with_entries(np.empty_like(matrix.indices), np.empty_like(matrix.data))

    def sort(start: int) -> None:
        given, target = (rows[start : start + _SORTED_AT_ONCE] for rows in (matrix, out))
        part = sp.csr_array((given.data, given.indices, given.indptr), shape=given.shape).sorted_indices()
        target.indices[:], target.data[:] = part.indices, part.data

    list(map_on_threads(sort, range(0, len(matrix), _SORTED_AT_ONCE), threads))
    return out


def gather(indices: np.ndarray, data: np.ndarray, starts: np.ndarray, offsets: np.ndarray, width: int) -> Csr:
    out = Csr(offsets, np.empty(offsets[-1], np.int32), np.empty(offsets[-1], np.float32), width)
    for source, target in ((indices, out.indices), (data, out.data)):
        _gather(frozen(source).view(np.int32), frozen(starts), frozen(offsets), target.view(np.int32))
    return out


@helper
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    for place in range(len(target)):
        target[place] = source[place]


@kernel
def _gather(words: np.ndarray, starts: np.ndarray, offsets: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(starts)):
        _copy(words[starts[row] :], out[offsets[row] : offsets[row + 1]])


def first_copies(matrix: Csr) -> np.ndarray:
    firsts = np.empty(len(matrix), np.int32)
    _first_copies(raw_csr(matrix), np.full(2 * len(matrix), -1, np.int32), np.empty(len(matrix), np.int64), firsts)
    return firsts


@kernel
def _first_copies(rows: RawCsr, table: np.ndarray, hashes: np.ndarray, firsts: np.ndarray) -> None:
    """A hash table with open addressing holds the first row of each kind."""
    for row in range(len(firsts)):
        first, length, total = rows.indptr[row], rows.indptr[row + 1] - rows.indptr[row], 0
        for place in range(length):
            term = (np.int64(rows.indices[first + place]) << 32) + bits_of(rows.data[first + place])
            term = (term + np.int64(place) * 0x1E3779B97F4A7C15) * 0x3F58476D1CE4E5B9
            total += term ^ (term >> 32)
        hashes[row], slot = total, (total * 0x14D049BB133111EB >> 16) % len(table)
        while table[slot] >= 0 and not (hashes[table[slot]] == total and _are_equal(rows, table[slot], row)):
            slot = (slot + 1) % len(table)
        if table[slot] < 0:
            table[slot] = row
        firsts[row] = table[slot]


@helper
def _are_equal(rows: RawCsr, one: int, other: int) -> bool:
    a, b, length = rows.indptr[one], rows.indptr[other], rows.indptr[one + 1] - rows.indptr[one]
    same = length == rows.indptr[other + 1] - b
    for place in range(length if same else np.uint64(0)):
        same &= rows.indices[a + place] == rows.indices[b + place]
        same &= bits_of(rows.data[a + place]) == bits_of(rows.data[b + place])
    return same


def unit_rows(matrix: Csr) -> Csr:
    data = np.empty(len(matrix.data), np.float32)
    _unit_rows(raw_csr(matrix), data)
    return matrix.with_entries(matrix.indices, data)


@kernel
def _unit_rows(rows: RawCsr, out: np.ndarray) -> None:
    for row in range(len(rows.indptr) - 1):
        squares = 0.0
        for entry in range(rows.indptr[row], rows.indptr[row + 1]):
            value = np.float64(rows.data[entry])
            squares += value * value
        length = math.sqrt(squares) if squares else 1.0
        for entry in range(rows.indptr[row], rows.indptr[row + 1]):
            out[entry] = rows.data[entry] / length


def empty_top(rows: int, k: int) -> Top:
    return Top(np.empty((rows, k), np.int32), np.empty((rows, k), np.float32))


def without(top: Top, columns: np.ndarray) -> tuple[Top, np.ndarray]:
    rows, k = top.columns.shape
    out, left = empty_top(rows, k - 1), np.zeros(rows, np.float32)
    _without(Top(*map(frozen, top)), frozen(columns), out, left)
    return out, left


@kernel
def _without(top: Top, columns: np.ndarray, out: Top, left: np.ndarray) -> None:
    for row in range(len(columns)):
        skipped = 0
        for place in range(top.columns.shape[1]):
            if top.columns[row, place] == columns[row]:
                skipped, left[row] = 1, top.scores[row, place]
            elif place - skipped < out.columns.shape[1]:
                target = place - skipped
                out.columns[row, target], out.scores[row, target] = top.columns[row, place], top.scores[row, place]


def insert(top: Top, columns: np.ndarray, scores: np.ndarray, k: int) -> Top:
    out = empty_top(len(columns), k)
    _insert(Top(*map(frozen, top)), frozen(columns), frozen(scores), out)
    return out


@kernel
def _insert(top: Top, columns: np.ndarray, scores: np.ndarray, out: Top) -> None:
    for row in range(len(columns)):
        column, score, rank = columns[row], scores[row], 0
        for place in range(top.columns.shape[1]):
            other = top.scores[row, place]
            rank += (other > score) | ((other == score) & (top.columns[row, place] < column))
        for place in range(out.columns.shape[1]):
            source = place - (place > rank)
            out.columns[row, place] = column if place == rank else top.columns[row, source]
            out.scores[row, place] = score if place == rank else top.scores[row, source]


def fill_with_zeros(top: Top) -> None:
    _fill_with_zeros(top.columns, np.full(top.columns.shape[1], -1))


@kernel
def _fill_with_zeros(columns: np.ndarray, listed_by: np.ndarray) -> None:
    k = columns.shape[1]
    for row in range(len(columns)):
        vacant = 0
        for place in range(k if columns[row, k - 1] < 0 else 0):
            if columns[row, place] < 0:
                while listed_by[vacant] == row:
                    vacant += 1
                columns[row, place] = vacant
            if columns[row, place] < k:
                listed_by[columns[row, place]] = row


def count_positive(tile: np.ndarray) -> np.ndarray:
    return (tile > 0).sum(axis=1, dtype=np.int32)
