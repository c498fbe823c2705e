"""One triangle of a product, cut into blocks that stand alone. Their small neighbour graphs are merged.

The rows are dealt into groups at random, so each group has about its share of any row's best k, and a block keeps
little more than that share. The few rows for which that was not enough are worked again, whole.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from gpusos.backends.protocol import Top
from gpusos.base import host
from gpusos.base.host import Result
from gpusos.engine import dense
from gpusos.engine.locality import neighbors_together
from gpusos.engine.parts import part_of
from gpusos.engine.scores.dense import DenseScores
from gpusos.engine.scores.matrix import ScoreMatrix, WrappedScores
from gpusos.engine.scores.sparse import SparseScores

FEWEST_ROWS = 20_000  # with fewer, the blocks cost more than the other triangle
GROUP_ROWS, MOST_GROUPS = 100_000, 16
BLOCKS_PER_WORKER = 4  # to even out their loads
DEVIATIONS = 4  # above a group's share of the best k
FEW_PLACES = 32  # which a block can afford to keep in full


@dataclass(frozen=True)
class Blocks:
    group_of: np.ndarray  # of each row
    places: int  # that a block keeps for each of its rows

    @classmethod
    def of(cls, product: ScoreMatrix, k: int, workers: int) -> "Blocks | None":
        """None where chunks of whole rows do as well, or the graphs could not all be held. Fewer blocks cost less."""
        rows, is_sparse = len(product), isinstance(product, SparseScores) and not product.signed
        groups = (
            2 if workers <= 2 else math.ceil(math.sqrt(2 * BLOCKS_PER_WORKER * workers))
        )  # 2 is a whole, two halves
        groups = min(max(groups, rows // GROUP_ROWS), MOST_GROUPS)
        if groups**2 < 4 * (workers - 1):
            return None
        if not (is_sparse or isinstance(product, DenseScores)) or rows < FEWEST_ROWS or k > rows // groups // 8:
            return None
        if isinstance(product, SparseScores) and not product.right.counts.ascending and k <= FEW_PLACES:
            order, places = neighbors_together(product.backend, product.right.vectors), k  # to keep postings long
        else:
            order = np.random.default_rng(0).permutation(rows)
            places = min(k, math.ceil(k / groups + DEVIATIONS * math.sqrt(k * (groups - 1)) / groups) + 1)
        if 8 * rows * groups * places > host.free_bytes() // 2:
            return None
        group_of = np.empty(rows, np.uint8)
        group_of[order] = np.arange(rows) * groups // rows
        return cls(group_of, places)

    @property
    def pairs(self) -> list[tuple[int, int]]:
        """The groups of each block. Those on the diagonal are the smaller, and even out the end."""
        groups = range(int(self.group_of.max()) + 1)
        return [(one, other) for one in groups for other in groups[:one]] + [(one, one) for one in groups]

    def members(self, number: int) -> list[np.ndarray]:
        """The rows of a block's two groups, or of its one."""
        return [np.flatnonzero(self.group_of == group) for group in dict.fromkeys(self.pairs[number])]

    def graph(self, product: ScoreMatrix, number: int) -> Top:
        """On the host: for each of `members` in turn, its best among the block's other group."""
        members, get = self.members(number), product.backend.get
        part = part_of(product, members[0], members[-1])
        if len(members) == 1:
            tops = [part.best(self.places)]
        elif isinstance(part, DenseScores) or (isinstance(part, SparseScores) and part.backend.mirrors):
            tops = list(part.top_both_ways(self.places))
        else:
            tops = [part.best(self.places), part_of(product, members[1], members[0]).best(self.places)]
        named = (others.astype(np.int32)[get(top.columns)] for top, others in zip(tops, members[::-1], strict=True))
        return Top(np.concatenate(list(named)), np.concatenate([get(top.scores) for top in tops]))


class MergedScores(WrappedScores):
    """A product whose best k come from the `graphs` of its blocks."""

    def __init__(self, product: ScoreMatrix, blocks: Blocks, graphs: Iterable[Top]) -> None:
        super().__init__(product)
        self.blocks, self.graphs = blocks, graphs

    def top(self, k: int, then: Callable[[slice, Top], Result], stage: str) -> Iterator[Result]:
        blocks, put, pairs = self.blocks, self.backend.put, self.blocks.pairs
        shape = len(self), pairs[-1][0] + 1, blocks.places
        lists = Top(np.empty(shape, np.int32), np.empty(shape, np.float32))
        for number, graph in enumerate(self.graphs):
            start = 0
            for rows, other in zip(blocks.members(number), pairs[number][::-1], strict=False):
                at = slice(start, start := start + len(rows))
                lists.columns[rows, other], lists.scores[rows, other] = graph.columns[at], graph.scores[at]
            self.space.report(stage, len(self) * (number + 1) // len(pairs), len(self))

        def merged(rows: slice) -> Result:
            columns, scores = (put(part[rows]) for part in lists)
            top = dense.ranked(self.backend.xp, Top(*(part.reshape(len(part), -1) for part in (columns, scores))), k)
            kth, ends = Top(*(part[:, -1:] for part in top)), Top(columns[:, :, -1], scores[:, :, -1])
            may_have_more = (ends.scores > kth.scores) | ((ends.scores == kth.scores) & (ends.columns < kth.columns))
            if len(again := np.flatnonzero(self.backend.get(may_have_more).any(axis=1))):
                top.columns[put(again)], top.scores[put(again)] = self.inner.take(put(rows.start + again)).best(k)
            return then(rows, top)

        return self.space.map(merged, self.top_tiles(shape[1] * shape[2]))
