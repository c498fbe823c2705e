"""Feeds a ranking from dense blocks, from sparse products, and from groups of equal columns."""

from threading import Lock

import numpy as np

from gpusos.backends.cpu.dense import kth, transpose_columns
from gpusos.backends.cpu.intrinsics import LANES
from gpusos.backends.cpu.jit import RawCsr, aligned_empty, frozen, helper, kernel, raw_csr
from gpusos.backends.cpu.ranking import (
    Ranking,
    Scratch,
    key_of,
    new_ranking,
    new_scratch,
    offer_column,
    offer_one,
    offer_row,
    read_best,
)
from gpusos.backends.cpu.rows import empty_top
from gpusos.backends.cpu.sparse import Postings, Sweep, accumulate, new_sweep, score_band, score_of, sparse_tile
from gpusos.backends.host import map_on_threads
from gpusos.backends.protocol import Csr, Top

MIRROR_WORK = 50  # multiply-adds that a row must have, per place selected, for one triangle to pay
_SCAN_PER_VISIT = 32  # scores that can be scanned in the time of one more visit to a posting
_PROBED_ROWS, _PARTS = 4, 8
_PIECE = 1 << 17  # values handled at once, so that they stay in the cache
_LEAST_POSITIVE = np.float32(2.0**-60)  # in fixed point


class CpuSelection:
    def __init__(self, rows: int, k: int, threads: int) -> None:
        self._ranking = new_ranking(rows, k)
        self._threads = threads
        self._triangle: bool | None = None  # the first tile decides for all
        self._deciding = Lock()

    def offer(self, block: np.ndarray, first_row: int, first_column: int, clip: bool = False) -> None:
        if block.flags.c_contiguous:
            block = np.clip(block, -1, 1, out=block) if clip else block
            _offer_block(self._ranking, frozen(block), first_row, first_column, new_scratch(self._ranking.k))
            return
        height, width = block.shape
        step = max(_PIECE // width // LANES, 1) * LANES
        turned = aligned_empty((min(step, height), width))
        for start in range(0, height, step):
            piece = turned[: height - start]
            transpose_columns(block.T, start, piece)
            self.offer(piece, first_row + start, first_column, clip)

    def offer_product(self, left: Csr, right: Postings, first_row: int, mirror: bool) -> None:
        k = self._ranking.k
        with self._deciding:
            if self._triangle is None:
                self._triangle = mirror and right.work >= MIRROR_WORK * k and not _scores_rise(left, right, k)
        rows, sweep, few = raw_csr(left), new_sweep(left, right), np.empty(len(left), bool)
        _offer_product(self._ranking, rows, right, first_row, self._triangle, sweep, few, new_scratch(k))

    def finish(self) -> Top:
        rows, k = len(self._ranking.keys), self._ranking.k
        top = empty_top(rows, k)
        step = max(_PIECE // k, 1)

        def read(start: int) -> None:
            read_best(self._ranking, start, top.columns[start : start + step], top.scores[start : start + step])

        list(map_on_threads(read, range(0, rows, step), self._threads))
        return top

    def offer_groups(self, top: Top, starts: np.ndarray, members: np.ndarray) -> None:
        """Offers the members of the groups that `top` ranks, each with its group's score."""
        _offer_groups(self._ranking, frozen(top.columns), frozen(top.scores), frozen(starts), frozen(members))


def _scores_rise(left: Csr, right: Postings, k: int) -> bool:
    """Whether later columns keep beating the best k, as in sorted data. In a triangle each would cost a cache miss."""
    step = right.width // _PARTS
    if step < _PARTS * k:
        return False
    scores, beaten = sparse_tile(left[:_PROBED_ROWS], right), 0
    for start in range(step, right.width, step):
        beaten += int(np.count_nonzero(scores[:, start : start + step] > kth(scores[:, :start], k)[:, None]))
    return beaten > scores.size / _PARTS


@kernel
def _offer_block(ranking: Ranking, block: np.ndarray, first_row: int, first_column: int, scratch: Scratch) -> None:
    for row in range(len(block)):
        offer_row(ranking, first_row + row, block[row], first_column, np.float32(-np.inf), scratch)


@helper
def _has_few_postings(left: RawCsr, row: int, right: Postings) -> bool:
    visits = 0
    for entry in range(left.indptr[row], left.indptr[row + 1]):
        feature = left.indices[entry]
        visits += right.starts[feature + 1] - right.starts[feature]
        if right.slots[feature] >= 0 or visits * _SCAN_PER_VISIT > right.width:
            return False
    return True


@kernel
def _offer_product(
    ranking: Ranking,
    left: RawCsr,
    right: Postings,
    first_row: int,
    triangle: bool,
    sweep: Sweep,
    few: np.ndarray,
    scratch: Scratch,
) -> None:
    """The triangle is the lower one, so a row has a floor from its own scores before later rows offer it theirs."""
    for first in range(0, right.width, right.band):
        for row in range(len(few)):
            own = first_row + row
            stop = own + 1 if triangle else right.width
            if first == 0:
                few[row] = _has_few_postings(left, row, right)
                if few[row]:
                    _offer_postings(ranking, left, row, right, own, stop, triangle, sweep)
            if first < stop and not few[row]:
                scores = sweep.scores[: stop - first]
                score_band(left, row, right, first, sweep, scores)
                offer_row(ranking, own, scores, first, _LEAST_POSITIVE, scratch)
                if triangle:
                    offer_column(ranking, own, scores[: own - first], first)


@helper
def _offer_postings(
    ranking: Ranking, left: RawCsr, row: int, right: Postings, own: int, stop: int, triangle: bool, sweep: Sweep
) -> None:
    """A whole row at once. Nearly all its sums are zero, and the postings know the others."""
    accumulate(left, row, right, np.int64(0), stop, sweep)
    for entry in range(left.indptr[row], left.indptr[row + 1]):
        for place in range(right.starts[left.indices[entry]], sweep.places[entry]):
            column = np.int64(right.columns[place])
            total, sweep.sums[column] = sweep.sums[column], 0
            if total > 0:
                score = score_of(total, right.one)
                offer_one(ranking, own, key_of(score, column))
                if triangle and column != own:
                    offer_one(ranking, column, key_of(score, own))


@kernel
def _offer_groups(
    ranking: Ranking, groups: np.ndarray, scores: np.ndarray, starts: np.ndarray, members: np.ndarray
) -> None:
    for row in range(len(groups)):
        offered = 0
        for place in range(groups.shape[1]):
            if offered >= ranking.k and scores[row, place] < scores[row, place - 1]:
                break
            group = groups[row, place]
            for member in range(starts[group], min(starts[group + 1], starts[group] + ranking.k)):
                offer_one(ranking, row, key_of(scores[row, place], np.int64(members[member])))
                offered += 1
