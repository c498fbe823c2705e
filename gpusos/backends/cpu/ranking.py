"""The running best k of many rows.

An entry is one int64 key: its score above, its column inverted below, so that a larger key is a better entry. A row
keeps unsorted keys, and a floor that is known to be below its best k. When its buffer fills, it is cut back to k and
the floor rises. Most scores never become keys: they are compared with the floor a vector at a time.
"""

from typing import NamedTuple

import numpy as np

from gpusos.backends.cpu.intrinsics import (
    LANES,
    above,
    at_least,
    bits_of,
    first_lane,
    float_of,
    load,
    maximum,
    splat,
    store,
    try_lock,
    unlock,
)
from gpusos.backends.cpu.jit import aligned_empty, helper, kernel

_COLUMN_BITS = 0xFFFFFFFF
_NO_KEY = -0x7F800000 << 32  # a score of minus infinity, in column -1
_SPARE_KEYS = 24  # beyond 1.5 k, so that a small k is not cut back too often
_GROUPS_PER_PLACE = 3


class Ranking(NamedTuple):
    k: int
    keys: np.ndarray  # (rows, capacity)
    counts: np.ndarray
    floors: np.ndarray  # keys that only ever rise, so a stale one, read without the lock, is merely cautious
    floor_scores: np.ndarray  # their scores, to compare by the vector
    locks: np.ndarray


class Scratch(NamedTuple):
    """What one thread needs for `offer_row`."""

    maxima: np.ndarray
    keys: np.ndarray


def new_ranking(rows: int, k: int) -> Ranking:
    return Ranking(
        k=int(k),
        keys=np.empty((rows, k + k // 2 + _SPARE_KEYS), np.int64),
        counts=np.zeros(rows, np.int64),
        floors=np.full(rows, _NO_KEY, np.int64),
        floor_scores=np.full(rows, -np.inf, np.float32),
        locks=np.zeros(rows, np.int32),
    )


def new_scratch(k: int) -> Scratch:
    groups = -(-_GROUPS_PER_PLACE * k // LANES) * LANES
    return Scratch(aligned_empty((groups,)), np.empty(groups, np.int64))


@helper
def key_of(score: float, column: int) -> int:
    bits = bits_of(score)
    ordered = bits if bits >= 0 else -(bits & 0x7FFFFFFF)  # which also makes -0.0 equal to 0.0
    return int((ordered << 32) | (_COLUMN_BITS - column))


@helper
def _score_of(key: int) -> float:
    ordered = key >> 32
    return float_of(ordered if ordered >= 0 else -ordered | 0x80000000)


@helper
def _column_of(key: int) -> int:
    return _COLUMN_BITS - (key & _COLUMN_BITS)


@kernel
def _partition(keys: np.ndarray, count: int, k: int) -> int:
    """Moves the largest k of `keys[:count]` to the front, and gives the least of them. No branch depends on a key."""
    low, high, random = 0, count - 1, count
    while low < high:
        random = (random * 1103515245 + 12345) & 0x7FFFFFFF
        chosen = low + ((high - low + 1) * random >> 31)
        pivot = keys[chosen]
        keys[chosen] = keys[high]
        rank = low
        for place in range(np.uint64(low), np.uint64(high)):
            key = keys[place]
            keys[place] = keys[np.uint64(rank)]
            keys[np.uint64(rank)] = key
            rank += key > pivot
        keys[high] = keys[rank]
        keys[rank] = pivot
        if rank < k:
            low = rank + 1
        if rank >= k - 1:
            high = rank - 1
    return keys[k - 1]


@helper
def _raise_floor(ranking: Ranking, row: int, floor: int) -> None:
    if floor > ranking.floors[row]:
        ranking.floors[row], ranking.floor_scores[row] = floor, _score_of(floor)


@helper
def _lock(ranking: Ranking, row: int) -> None:
    while not try_lock(ranking.locks, row):
        pass


@helper
def _push(ranking: Ranking, row: int, key: int) -> None:
    """The caller holds the row's lock."""
    count = ranking.counts[row]
    ranking.keys[row, count] = key
    count += key > ranking.floors[row]
    if count == ranking.keys.shape[1]:
        _raise_floor(ranking, row, _partition(ranking.keys[row], count, ranking.k))
        count = ranking.k
    ranking.counts[row] = count


@helper
def offer_one(ranking: Ranking, row: int, key: int) -> None:
    if key > ranking.floors[row]:
        _lock(ranking, row)
        _push(ranking, row, key)
        unlock(ranking.locks, row)


@helper
def _bound(scores: np.ndarray, least: float, k: int, scratch: Scratch) -> float:
    """A score that k of `scores` reach, or else `least`: the k-th largest of the maxima of some groups of them.

    Few other scores pass it, whatever their order. The groups interleave, so a run of high scores is spread over all.
    """
    maxima, keys = scratch
    count = 0
    for first in range(0, len(maxima), LANES):
        largest = splat(-np.inf)
        for start in range(first, len(scores), len(maxima)):
            largest = maximum(load(scores, start), largest)
        store(maxima, first, largest)
        mask = above(largest, splat(least))
        while mask:
            group = first + first_lane(mask)
            keys[count] = key_of(maxima[group], group)
            count += 1
            mask &= mask - 1
    return _score_of(_partition(keys, count, k)) if count >= k else least


@kernel
def offer_row(
    ranking: Ranking, row: int, scores: np.ndarray, first_column: int, least: float, scratch: Scratch
) -> None:
    """Offers the scores that are at least `least`."""
    _lock(ranking, row)
    least = max(least, ranking.floor_scores[row])
    if len(scores) >= 2 * len(scratch.maxima):
        bound = _bound(scores, least, ranking.k, scratch)
        if bound > least:
            least = bound
            _raise_floor(ranking, row, key_of(bound, np.int64(_COLUMN_BITS)))
    for start in range(0, len(scores), LANES):
        vector = load(scores, start)
        mask = at_least(vector, splat(least))
        if mask and first_column + start > _column_of(ranking.floors[row]):  # from here on, a tie loses
            mask &= above(vector, splat(ranking.floor_scores[row]))
        while mask:
            column = start + first_lane(mask)
            _push(ranking, row, key_of(scores[column], first_column + column))
            mask &= mask - 1
    unlock(ranking.locks, row)


@helper
def offer_column(ranking: Ranking, column: int, scores: np.ndarray, first_row: int) -> None:
    """Offers each positive score to its row."""
    for start in range(0, len(scores), LANES):
        vector = load(scores, start)
        mask = at_least(vector, load(ranking.floor_scores, first_row + start)) & above(vector, splat(0.0))
        while mask:
            row = start + first_lane(mask)
            offer_one(ranking, first_row + row, key_of(scores[row], column))
            mask &= mask - 1


def read_best(ranking: Ranking, first_row: int, columns: np.ndarray, scores: np.ndarray) -> None:
    """Fills `columns` and `scores` with the best of the rows from `first_row` on, best first."""
    keys = np.empty(columns.shape, np.int64)
    _best_keys(ranking, first_row, keys)
    keys.sort(axis=1)
    _decode(keys, columns, scores)


@kernel
def _best_keys(ranking: Ranking, first_row: int, out: np.ndarray) -> None:
    for row in range(len(out)):
        keys, count = ranking.keys[first_row + row], ranking.counts[first_row + row]
        if count > ranking.k:
            _partition(keys, count, ranking.k)
        for place in range(ranking.k):
            out[row, place] = keys[place] if place < count else _NO_KEY


@kernel
def _decode(ascending: np.ndarray, columns: np.ndarray, scores: np.ndarray) -> None:
    rows, k = ascending.shape
    for row in range(rows):
        for place in range(k):
            key = ascending[row, np.uint64(k - 1 - place)]
            columns[row, place] = _column_of(key)
            scores[row, place] = _score_of(key) if key != _NO_KEY else np.float32(0)
