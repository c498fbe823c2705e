"""The running best k of many rows, fed from dense blocks, from sparse products, and from groups of equal columns.

An entry is one int64 key: its score above, its column inverted below, so that a larger key is a better entry. A row
keeps unsorted keys, and a floor that is known to be below its best k. When its buffer fills, it is cut back to k and
the floor rises. Most scores never become keys: they are compared with the floor a vector at a time.
"""

from threading import Lock
from typing import NamedTuple

import numpy as np

from gpusos.backends.cpu.dense import transpose_columns
from gpusos.backends.cpu.intrinsics import (
    LANES,
    LINE,
    RUN,
    above,
    at_least,
    bits_of,
    first_lane,
    float_of,
    line_reaching,
    load,
    maximum,
    prefetch,
    rounded,
    scatter_rounded_products,
    splat,
    store,
    try_lock,
    unlock,
)
from gpusos.backends.cpu.jit import CACHE_LINE, RawCsr, aligned_empty, frozen, helper, kernel, raw_csr
from gpusos.backends.cpu.rows import empty_top
from gpusos.backends.cpu.sparse import (
    Postings,
    Sweep,
    clear_line,
    new_sweep,
    score_band,
    score_of,
    sparse_tile,
    touch_lines,
    touches_few,
)
from gpusos.backends.protocol import Csr, Top
from gpusos.base.host import map_on_threads

_COLUMN_BITS = 0xFFFFFFFF
_NO_KEY = -0x7F800000 << 32  # a score of minus infinity, in column -1
_SPARE_KEYS = 24  # beyond 1.5 k, so that a small k is not cut back too often
_GROUPS_PER_PLACE = 3
MIRROR_WORK = 50  # multiply-adds that a row must have, per place selected, for one triangle to pay
_LINES_AHEAD = 12
_PROBED_ROWS, _PARTS = 4, 8
_PIECE = 1 << 17  # values handled at once, so that they stay in the cache
_ONE = np.float32(2.0**30)
_LEAST_POSITIVE = np.float32(2.0**-60)  # in fixed point


class Candidates(NamedTuple):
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


def new_candidates(rows: int, k: int) -> Candidates:
    return Candidates(
        k=int(k),
        keys=np.empty((rows, k + k // 2 + _SPARE_KEYS), np.int64),
        counts=np.zeros(rows, np.int64),
        floors=np.full(rows, _NO_KEY, np.int64),
        floor_scores=np.full(rows + LINE, -np.inf, np.float32),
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
def _raise_floor(kept: Candidates, row: int, floor: int) -> None:
    if floor > kept.floors[row]:
        kept.floors[row], kept.floor_scores[row] = floor, _score_of(floor)


@helper
def _lock(kept: Candidates, row: int) -> None:
    while not try_lock(kept.locks, row):
        pass


@helper
def _push(kept: Candidates, row: int, key: int) -> None:
    """The caller holds the row's lock."""
    count = kept.counts[row]
    kept.keys[row, count] = key
    count += key > kept.floors[row]
    if count == kept.keys.shape[1]:
        _raise_floor(kept, row, _partition(kept.keys[row], count, kept.k))
        count = kept.k
    kept.counts[row] = count


@helper
def offer_one(kept: Candidates, row: int, key: int) -> None:
    if key > kept.floors[row]:
        _lock(kept, row)
        _push(kept, row, key)
        unlock(kept.locks, row)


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
    kept: Candidates, row: int, scores: np.ndarray, first_column: int, least: float, scratch: Scratch
) -> None:
    """Offers the scores that are at least `least`."""
    _lock(kept, row)
    least = max(least, kept.floor_scores[row])
    if len(scores) >= 2 * len(scratch.maxima):
        bound = _bound(scores, least, kept.k, scratch)
        if bound > least:
            least = bound
            _raise_floor(kept, row, key_of(bound, np.int64(_COLUMN_BITS)))
    for start in range(0, len(scores), LANES):
        vector = load(scores, start)
        mask = at_least(vector, splat(least))
        if mask and first_column + start > _column_of(kept.floors[row]):  # from here on, a tie loses
            mask &= above(vector, splat(kept.floor_scores[row]))
        while mask:
            column = start + first_lane(mask)
            _push(kept, row, key_of(scores[column], first_column + column))
            mask &= mask - 1
    unlock(kept.locks, row)


@helper
def offer_column(kept: Candidates, column: int, scores: np.ndarray, first_row: int) -> None:
    """Offers each positive score to its row."""
    for start in range(0, len(scores), LANES):
        vector = load(scores, start)
        mask = at_least(vector, load(kept.floor_scores, first_row + start)) & above(vector, splat(0.0))
        while mask:
            row = start + first_lane(mask)
            offer_one(kept, first_row + row, key_of(scores[row], column))
            mask &= mask - 1


def read_best(kept: Candidates, first_row: int, columns: np.ndarray, scores: np.ndarray) -> None:
    """Fills `columns` and `scores` with the best of the rows from `first_row` on, best first."""
    keys = np.empty(columns.shape, np.int64)
    _best_keys(kept, first_row, keys)
    keys.sort(axis=1)
    _decode(keys, columns, scores)


@kernel
def _best_keys(kept: Candidates, first_row: int, out: np.ndarray) -> None:
    for row in range(len(out)):
        keys, count = kept.keys[first_row + row], kept.counts[first_row + row]
        if count > kept.k:
            _partition(keys, count, kept.k)
        for place in range(kept.k):
            out[row, place] = keys[place] if place < count else _NO_KEY


@kernel
def _decode(ascending: np.ndarray, columns: np.ndarray, scores: np.ndarray) -> None:
    rows, k = ascending.shape
    for row in range(rows):
        for place in range(k):
            key = ascending[row, np.uint64(k - 1 - place)]
            columns[row, place] = _column_of(key)
            scores[row, place] = _score_of(key) if key != _NO_KEY else np.float32(0)


class CpuSelection:
    def __init__(self, rows: int, k: int, threads: int) -> None:
        self._kept = new_candidates(rows, k)
        self._threads = threads
        self._triangle: bool | None = None  # the first tile decides for all
        self._deciding = Lock()

    def offer(self, block: np.ndarray, first_row: int, first_column: int, clip: bool = False) -> None:
        if block.flags.c_contiguous:
            block = np.clip(block, -1, 1, out=block) if clip else block
            self.offer_to(np.arange(first_row, first_row + len(block)), block, first_column)
            return
        height, width = block.shape
        step = max(_PIECE // width // LANES, 1) * LANES
        turned = aligned_empty((min(step, height), width))
        for start in range(0, height, step):
            piece = turned[: height - start]
            transpose_columns(block.T, start, piece)
            self.offer(piece, first_row + start, first_column, clip)

    def offer_to(self, rows: np.ndarray, block: np.ndarray, first_column: int) -> None:
        _offer_block(self._kept, frozen(block), frozen(rows), first_column, new_scratch(self._kept.k))

    def offer_product(
        self, left: Csr, right: Postings, first_row: int, mirror: bool, names: np.ndarray | None = None
    ) -> None:
        k = self._kept.k
        with self._deciding:
            if self._triangle is None:
                pays = mirror and right.work >= MIRROR_WORK * k and (right.linear or not _scores_rise(left, right, k))
                self._triangle = pays or names is not None
        rows, sweep, few = raw_csr(left), new_sweep(left, right), np.empty(len(left), bool)
        names = frozen(right.order[first_row:] if names is None else names)
        _offer_product(self._kept, rows, right, first_row, names, self._triangle, sweep, few, new_scratch(k))

    def finish(self) -> Top:
        rows, k = len(self._kept.keys), self._kept.k
        top = empty_top(rows, k)
        step = max(_PIECE // k, 1)

        def read(start: int) -> None:
            read_best(self._kept, start, top.columns[start : start + step], top.scores[start : start + step])

        list(map_on_threads(read, range(0, rows, step), self._threads))
        return top

    def offer_sums(self, own: Top, share: float, picks: Top, rows: Top, rest: float, width: int) -> None:
        """Offers what `Backend.best_of_sums` adds up."""
        own, picks, rows = (Top(frozen(top.columns).view(np.uint32), frozen(top.scores)) for top in (own, picks, rows))
        _offer_sums(self._kept, own, np.float32(share), picks, rows, np.float32(rest), np.zeros(width, np.int32))

    def offer_groups(self, top: Top, starts: np.ndarray, members: np.ndarray) -> None:
        """Offers the members of the groups that `top` ranks, each with its group's score."""
        _offer_groups(self._kept, frozen(top.columns), frozen(top.scores), frozen(starts), frozen(members))


def _scores_rise(left: Csr, right: Postings, k: int) -> bool:
    """Whether later columns keep beating the best k, as in sorted data. In a triangle each would cost a cache miss."""
    step = right.width // _PARTS
    if step < _PARTS * k:
        return False
    scores, beaten = sparse_tile(left[:_PROBED_ROWS], right), 0
    for start in range(step, right.width, step):
        beaten += int(np.count_nonzero(scores[:, start : start + step] > np.partition(scores[:, :start], -k)[:, [-k]]))
    return beaten > scores.size / _PARTS


@kernel
def _offer_block(kept: Candidates, block: np.ndarray, rows: np.ndarray, first_column: int, scratch: Scratch) -> None:
    for row in range(len(block)):
        offer_row(kept, rows[row], block[row], first_column, np.float32(-np.inf), scratch)


@kernel
def _offer_product(
    kept: Candidates,
    left: RawCsr,
    right: Postings,
    first_row: int,
    names: np.ndarray,
    triangle: bool,
    sweep: Sweep,
    few: np.ndarray,
    scratch: Scratch,
) -> None:
    """The triangle is the lower one, so a row has a floor from its own scores before later rows offer it theirs."""
    for first in range(0, right.width, right.band):
        for row in range(len(few)):
            own = first_row + row
            stop, name = (min(own + 1, right.width), np.int64(names[row])) if triangle else (right.width, -1)
            if first == 0:
                few[row] = touches_few(left, row, right)
                if few[row]:
                    _offer_lines(kept, touch_lines(left, row, right, stop, sweep), right, own, name, sweep)
            if first < stop and not few[row]:
                scores = sweep.scores[: stop - first]
                score_band(left, row, right, first, sweep, scores)
                offer_row(kept, own, scores, first, _LEAST_POSITIVE, scratch)
                if triangle:
                    offer_column(kept, name, scores[: own - first], first)


@helper
def _offer_lines(kept: Candidates, lines: int, right: Postings, own: int, name: int, sweep: Sweep) -> None:
    """To the columns' rows too, unless `name` is -1. The last come first: a triangle's best lie by the diagonal."""
    sums, scale, triangle = sweep.sums, np.float32(1) / right.one, name >= 0
    for line in range(lines - 1, -1, -1):
        start = sweep.lines[line]
        mask = line_reaching(sums, start, scale, kept.floor_scores[own])
        if triangle:
            prefetch(kept.floor_scores, sweep.lines[max(line - _LINES_AHEAD, 0)])
            mask |= line_reaching(sums, start, scale, kept.floor_scores)
        while mask:
            column = start + first_lane(mask)
            score = score_of(sums[column], right.one)
            if score >= kept.floor_scores[own]:
                offer_one(kept, own, key_of(score, np.int64(right.order[column])))
            if triangle and column != own:
                offer_one(kept, column, key_of(score, name))
            mask &= mask - 1
        clear_line(sums, start)


@helper
def _filled(values: np.ndarray) -> int:
    """How many places of a list come before its unfilled ones, which name no column."""
    end = len(values)
    while end and values[end - 1] == 0:
        end -= 1
    return end


@helper
def _add_list(columns: np.ndarray, values: np.ndarray, weight: np.float32, sums: np.ndarray) -> None:
    end, weight = _filled(values), weight * _ONE
    for start in range(0, end - RUN + 1, RUN):
        scatter_rounded_products(sums, columns, values, start, weight, None)
    for place in range(end - end % RUN, end):
        sums[columns[place]] += rounded(weight * values[place])


@helper
def _offer_list(kept: Candidates, row: int, columns: np.ndarray, values: np.ndarray, sums: np.ndarray) -> None:
    """Offers the sums of these columns, and puts their zeros back. The test in integers is a little cautious."""
    least = np.int32(max(kept.floor_scores[row], np.float32(0)) * np.float32(0.9999) * _ONE)
    for place in range(np.uint64(_filled(values))):
        total, sums[columns[place]] = sums[columns[place]], 0
        if total > least:
            _push(kept, row, key_of(score_of(total, _ONE), np.int64(columns[place])))


@kernel
def _offer_sums(
    kept: Candidates, own: Top, share: np.float32, picks: Top, rows: Top, rest: np.float32, sums: np.ndarray
) -> None:
    """The lists are read twice, which is quicker than noting the columns. The largest sums come first."""
    for row in range(len(own.columns)):
        picked, weights = picks.columns[row], picks.scores[row]
        for place in range(_filled(weights)):
            for start in range(0, rows.columns.shape[1], CACHE_LINE // 4):
                prefetch(rows.columns[picked[min(place + 1, len(picked) - 1)]], start)
                prefetch(rows.scores[picked[min(place + 1, len(picked) - 1)]], start)
            _add_list(rows.columns[picked[place]], rows.scores[picked[place]], rest * weights[place], sums)
        _add_list(own.columns[row], own.scores[row], share, sums)
        _offer_list(kept, row, own.columns[row], own.scores[row], sums)
        for place in range(_filled(weights)):
            _offer_list(kept, row, rows.columns[picked[place]], rows.scores[picked[place]], sums)


@kernel
def _offer_groups(
    kept: Candidates, groups: np.ndarray, scores: np.ndarray, starts: np.ndarray, members: np.ndarray
) -> None:
    for row in range(len(groups)):
        offered = 0
        for place in range(groups.shape[1]):
            if offered >= kept.k and scores[row, place] < scores[row, place - 1]:
                break
            group = groups[row, place]
            for member in range(starts[group], min(starts[group + 1], starts[group] + kept.k)):
                offer_one(kept, row, key_of(scores[row, place], np.int64(members[member])))
                offered += 1
