"""Exact filters: a score matrix in which every pair that is not allowed scores 0.

There are three ways to a row's best, with one result:

    masking       any tile can be masked, which is quickest for a few rows
    restricting   rows and the columns that they may meet form blocks, each a smaller product, so the work falls with
                  the number of pairs that pass
    sifting       where most neighbours pass, a slightly longer unfiltered list holds the answer, and shows if it does
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from gpusos.backends.protocol import Array, Csr, Top, best_of
from gpusos.base import host
from gpusos.base.host import Result, slices
from gpusos.engine import dense, sparse
from gpusos.engine.parts import Groups, can_part_groups, copy_cost, narrowest, part_of
from gpusos.engine.scores.cosines import RepeatedScores
from gpusos.engine.scores.matrix import (
    NO_LIMIT,
    PairLimit,
    ScoreMatrix,
    StoredScores,
    WrappedScores,
    require_room_for_pairs,
)

MASKING = 1.5  # its work, as a multiple of the whole product's
FEW_ROWS, FEW_SCORES = 16, 2**16
MOST_RESTRICTED = 0.8  # of the whole product's work; beyond it, sifting is tried
PROBED_ROWS, LONGEST_SIFTED = 16, 4  # the second as a multiple of k
SMALLEST_BLOCK, MOST_BLOCKS = 512, 48


@dataclass(frozen=True)
class Filter:
    """Which columns each row may meet."""

    among: np.ndarray | None = None  # whether each column may be met at all
    same: Groups | None = None
    different: tuple[Groups, ...] = ()

    def part(self, rows: np.ndarray | slice, columns: np.ndarray | slice) -> "Filter":
        among, same = None if self.among is None else self.among[columns], self.same and self.same.part(rows, columns)
        return Filter(among, same, tuple(groups.part(rows, columns) for groups in self.different))

    def moved(self, put: Callable[[np.ndarray], Array]) -> "Filter":
        same, *different = (groups and Groups(*map(put, narrowest(groups))) for groups in (self.same, *self.different))
        return Filter(None if self.among is None else put(self.among), same, tuple(filter(None, different)))

    def allows(self, rows: Array, columns: Array) -> Array:
        """Both are indices, which are broadcast together."""
        tests = [groups.of_rows[rows] != groups.of_columns[columns] for groups in self.different]
        if self.same:
            tests.append(self.same.of_rows[rows] == self.same.of_columns[columns])
        if self.among is not None:
            tests.append(self.among[columns])
        for test in tests[1:]:
            tests[0] &= test
        return tests[0]


class Block(NamedTuple):
    rows: np.ndarray
    columns: np.ndarray  # ascending, so that ties fall as they do without a filter
    is_mixed: bool  # of several groups of `same`


def filtered(scores: ScoreMatrix, allowed: Filter) -> ScoreMatrix:
    """It is worked in this process, and exactly, whatever runner or search the scores have."""
    scores = _unwrapped(scores)
    if not isinstance(scores, StoredScores) or not isinstance(scores.matrix, Csr):
        return FilteredScores(scores, allowed)
    xp, on_device = scores.backend.xp, allowed.moved(scores.backend.put)

    def kept(rows: slice, part: Csr) -> Csr:
        of_entries = rows.start + sparse.row_of_entries(xp, part.indptr)
        return sparse.keep_entries(xp, part, on_device.allows(of_entries, part.indices) & (part.data > 0))

    fewer = StoredScores(scores.space, scores.rewritten(kept))
    fewer.own = scores.own
    return fewer


def _unwrapped(scores: ScoreMatrix) -> ScoreMatrix:
    if isinstance(scores, RepeatedScores):
        return RepeatedScores(_unwrapped(scores.inner), scores.groups, scores.own)
    return _unwrapped(scores.inner) if isinstance(scores, WrappedScores) else scores


class FilteredScores(ScoreMatrix):
    """In its best k, the places of scores that are not above 0 may name any column, or -1."""

    _only_masks = False

    def __init__(self, inner: ScoreMatrix, allowed: Filter) -> None:
        super().__init__(inner.space, inner.shape, whole=False)
        self.inner, self.allowed, self.own = inner, allowed, inner.own
        self.route, self.time_per_score = inner.route, inner.time_per_score
        self._on_device = allowed.moved(self.backend.put)

    def take(self, positions: Array) -> "FilteredScores":
        return FilteredScores(self.inner.take(positions), self.allowed.part(self.backend.get(positions), slice(None)))

    def tiles(self) -> list[slice]:
        return self.inner.tiles()

    def tile(self, rows: slice) -> Array:
        tile = self.inner.tile(rows)
        tile *= self._on_device.allows((rows, None), slice(None))
        return tile

    def top(self, k: int, then: Callable[[slice, Top], Result], stage: str) -> Iterator[Result]:
        if self._only_masks or math.prod(self.shape) <= FEW_SCORES:
            return super().top(k, then, stage)
        height = max(1, self.space.tile_memory // 4 // (8 * k))  # rows are finished in any order, so all are held
        if height >= len(self):
            places = self._places_to_sift(k)
            return self._top_of(self._sifted(k, places, stage) if places else self._restricted(k, stage), then)
        xp, chunks = self.backend.xp, slices(len(self), height)

        def of(rows: slice) -> Result:
            return then(rows, self.take(xp.arange(rows.start, rows.stop)).best(k))

        return self.space.reported(map(of, chunks), chunks, stage)

    def _unfilled(self, k: int) -> Top:
        xp = self.backend.xp
        return Top(xp.full((len(self), k), -1, np.int32), xp.zeros((len(self), k), np.float32))

    def _places_to_sift(self, k: int) -> int | None:
        """How long unfiltered lists must be for most to hold k allowed, going by a sample; None if that is too long."""
        (height, width), longest = self.shape, LONGEST_SIFTED * k + 16
        if longest >= width:
            return None
        if self._blocks is not None and self._work_of(self._blocks) < MOST_RESTRICTED:
            return None
        if height < 8 * PROBED_ROWS:  # too few to repay a sample: go by the share of all columns that pass
            passing = self.allowed.allows((slice(None), None), slice(None, None, width // 256 + 1))
            return longest if passing.mean() * longest > 2 * k else None
        backend, rows = self.backend, np.arange(PROBED_ROWS) * height // PROBED_ROWS
        columns, scores = map(backend.get, self.inner.take(backend.put(rows)).best(longest))
        lacking = (np.cumsum(self.allowed.allows(rows[:, None], columns), axis=1) < k) & (scores > 0)
        needed = int(np.sort(lacking.sum(axis=1))[-1 - PROBED_ROWS // 8]) + 1
        return None if needed > longest else max(k, needed) * 5 // 4 + 2

    def _sifted(self, k: int, places: int, stage: str) -> Top:
        """A list that holds k allowed, or runs out of matches, is proof of its row's best. Others are done again."""
        backend, xp, best = self.backend, self.backend.xp, self._unfilled(k)

        def sift(rows: slice, top: Top) -> np.ndarray:
            passing = self._on_device.allows((rows, None), top.columns)
            kept = best_of(backend, top.scores * passing, k)
            best.columns[rows], best.scores[rows] = xp.take_along_axis(top.columns, kept.columns, axis=1), kept.scores
            return backend.get((kept.scores[:, -1] <= 0) & (top.scores[:, -1] > 0))

        unproven = np.flatnonzero(np.concatenate(list(self.inner.top(min(places, self.shape[1]), sift, stage))))
        if len(unproven):
            rows = backend.put(unproven)
            best.columns[rows], best.scores[rows] = self.take(rows)._restricted(k, "")
        return best

    def _restricted(self, k: int, stage: str) -> Top:
        if self._blocks is None:
            return dense.join(self.backend.xp, super().top(k, lambda _, top: top, stage))
        put, best = self.backend.put, self._unfilled(k)
        for block, part in self._with_stages(stage):
            rows, columns, places = put(block.rows), put(block.columns.astype(np.int32)), min(k, len(block.columns))
            for at, top in self._scores_of(block).top(places, lambda *found: found, part):
                best.columns[rows[at], :places], best.scores[rows[at], :places] = columns[top.columns], top.scores
        return best

    def _scores_of(self, block: Block) -> ScoreMatrix:
        rest = self.allowed.part(block.rows, block.columns)
        if not block.is_mixed and len(rest.different) <= can_part_groups(self.inner):
            return part_of(self.inner, block.rows, block.columns, *rest.different)
        masked = FilteredScores(part_of(self.inner, block.rows, block.columns), Filter(None, rest.same, rest.different))
        masked._only_masks = True
        return masked

    def pairs(self, least: float, stage: str, limit: PairLimit = NO_LIMIT) -> sp.csr_array:
        if self._blocks is None or (self.allowed.among is None and not self.allowed.same):
            return self._allowed_of(self.inner.pairs(least, stage, limit), self.allowed)
        free, parts = host.free_bytes(), [sp.csr_array((0, self.shape[1]), dtype=np.float32)]
        places = np.full(len(self), -1)  # of each row among the parts; the last, which is empty, for those without any
        for block, part in self._with_stages(stage):
            found = part_of(self.inner, block.rows, block.columns).pairs(least, part, limit)
            found = self._allowed_of(found, self.allowed.part(block.rows, block.columns))
            places[block.rows] = sum(earlier.shape[0] for earlier in parts) + np.arange(len(block.rows))
            columns = block.columns.astype(np.int32)[found.indices]
            parts.append(sparse.to_scipy(Csr(found.indptr, columns, found.data, self.shape[1])))
            require_room_for_pairs(3 * sum(earlier.nnz for earlier in parts), free)
        return sp.vstack([*parts, sp.csr_array((1, self.shape[1]), dtype=np.float32)], format="csr")[places]

    @staticmethod
    def _allowed_of(found: sp.csr_array, allowed: Filter) -> sp.csr_array:
        found.data *= allowed.allows(np.repeat(np.arange(found.shape[0]), np.diff(found.indptr)), found.indices)
        found.eliminate_zeros()
        return found

    def _with_stages(self, stage: str) -> Iterator[tuple[Block, str]]:
        blocks = self._blocks or []
        for number, block in enumerate(blocks, 1):
            yield block, f"{stage}: part {number} of {len(blocks)}" if stage and len(blocks) > 1 else stage

    def _work_of(self, blocks: list[Block]) -> float:
        """As a share of the whole product's."""
        copying = copy_cost(self.inner)
        return sum((len(block.rows) + copying) * len(block.columns) for block in blocks) / math.prod(self.shape)

    @cached_property
    def _blocks(self) -> list[Block] | None:
        """None where masking whole rows is quicker."""
        (height, width), among, same = self.shape, self.allowed.among, self.allowed.same
        if height < FEW_ROWS or height * width <= FEW_SCORES:
            return None
        columns = np.arange(width) if among is None else np.flatnonzero(among)
        if same:
            columns = columns[np.isin(same.of_columns[columns], same.of_rows, kind="table")]
        if not copy_cost(self.inner) * len(columns) < MASKING * height * width:
            return None
        blocks = _of_groups(same, columns, width) if same else [Block(np.arange(height), columns, False)]
        if self._work_of(blocks) > MASKING:
            return None
        if self.inner.whole and among is not None:  # the rows that are columns too make a square, worked as a triangle
            sides = (among, ~among)
            blocks = [block._replace(rows=block.rows[side[block.rows]]) for block in blocks for side in sides]
        return [block for block in blocks if len(block.rows) and len(block.columns)]


def _of_groups(same: Groups, columns: np.ndarray, width: int) -> list[Block]:
    """A large group is a block of its own. Small ones share a block, as each product has a cost however small it is."""
    count = int(max(same.of_rows.max(), same.of_columns.max())) + 1
    sizes, enough = np.bincount(same.of_columns[columns], minlength=count), max(SMALLEST_BLOCK, width // MOST_BLOCKS)
    is_large = sizes >= enough
    shared = np.cumsum(sizes * ~is_large) // enough
    block_of = np.where(is_large, shared[-1] + np.cumsum(is_large), shared)
    block_of[sizes == 0] = -1
    of_rows, of_columns = block_of[same.of_rows], block_of[same.of_columns[columns]]
    return [
        Block(np.flatnonzero(of_rows == block), columns[of_columns == block], bool(block <= shared[-1]))
        for block in np.unique(of_columns)
    ]
