"""A part of a score matrix, as a smaller product of the same kind. Sparse products keep their very bits.

The part that has the same documents as rows and as columns is whole again, so it is still worked as one triangle.
"""

import math
from collections.abc import Iterator
from copy import copy
from typing import NamedTuple, TypeVar

import numpy as np

from gpusos.backends.protocol import Array, Backend, Csr
from gpusos.engine.factored import FactoredScores
from gpusos.engine.scores.cosines import IdenticalRows, RepeatedScores, without_repeats
from gpusos.engine.scores.dense import BlockScores, DenseScores, PanelScores
from gpusos.engine.scores.matrix import ScoreMatrix, take_rows
from gpusos.engine.scores.sparse import SparseScores

Scores = TypeVar("Scores", bound=ScoreMatrix)
POSTING_COST, DENSE_COPY_COST = 50, 192  # in multiply-adds for each entry; in rows
PENALTY = -1.5  # takes any score below 0, and no sum beyond what 32 bits hold


class Groups(NamedTuple):
    """The group of each row and of each column, on the host, as int32 from 0."""

    of_rows: np.ndarray
    of_columns: np.ndarray

    def part(self, rows: np.ndarray | slice, columns: np.ndarray | slice) -> "Groups":
        return Groups(self.of_rows[rows], self.of_columns[columns])


def copy_cost(scores: ScoreMatrix) -> float:
    """Setting up a column of a part takes as long as its scores in this many rows. Stored scores have no parts."""
    inner, rates = without_repeats(scores), scores.backend.rates
    if isinstance(inner, SparseScores):
        vectors = inner.right.vectors
        return POSTING_COST * rates.sparse * len(vectors.data) / len(vectors) / (inner.time_per_score + 2 * rates.scan)
    return DENSE_COPY_COST if isinstance(inner, DenseScores | PanelScores) else math.inf


def can_part_groups(scores: ScoreMatrix) -> bool:
    """Whether `part_of` takes `apart`. A negative score and the penalty together would overflow."""
    inner = without_repeats(scores)
    return not (isinstance(inner, SparseScores) and inner.signed)


def part_of(scores: ScoreMatrix, rows: np.ndarray, columns: np.ndarray, apart: Groups | None = None) -> ScoreMatrix:
    """The scores of these rows and these columns.

    With `apart`, the part's own groups, no pair of one group has a score above 0. Only `top` may then be read.
    """
    whole = scores.whole and np.array_equal(rows, columns)
    if isinstance(scores, RepeatedScores):
        return _of_copies(scores, rows, columns, apart, whole)
    if isinstance(scores, SparseScores):
        return _of_sparse(scores, rows, columns, apart, whole)
    assert isinstance(scores, DenseScores | PanelScores)
    part = _of_blocks(scores, rows, columns, whole)
    return part if apart is None else BlocksApart(part, apart, columns)


def _of_copies(
    scores: RepeatedScores, rows: np.ndarray, columns: np.ndarray, apart: Groups | None, whole: bool
) -> ScoreMatrix:
    """Copies are still worked once, unless their groups tell them apart."""
    held = scores.groups.on_host.of_row
    keys = held[columns] if apart is None else held[columns].astype(np.int64) << 32 | apart.of_columns
    _, firsts, inverse = np.unique(keys, return_index=True, return_inverse=True)
    numbers, firsts = np.argsort(np.argsort(firsts)), np.sort(firsts)  # as they first occur
    distinct = held[columns[firsts]]
    if whole:
        inner = part_of(scores.inner, distinct, distinct, apart and apart.part(firsts, firsts))
    else:  # `take`, since other rows may be copies of just these columns, in other groups
        some = scores.take(scores.backend.put(rows)).inner
        inner = part_of(some, np.arange(len(rows)), distinct, apart and apart.part(slice(None), firsts))
    if len(firsts) == len(columns):
        return inner
    return RepeatedScores(inner, IdenticalRows.of(scores.backend, numbers[inverse]))


def _of_sparse(
    scores: SparseScores, rows: np.ndarray, columns: np.ndarray, apart: Groups | None, whole: bool
) -> SparseScores:
    """A group is one more feature, which pulls the sums of its own pairs below 0 and leaves all others as they are."""
    space, backend, vectors = scores.space, scores.backend, scores.right.vectors
    right = vectors if np.array_equal(columns, np.arange(len(vectors))) else take_rows(space, vectors, columns)
    left = right if whole else take_rows(space, scores.left.matrix, scores.left.held_at(rows))
    if apart is not None:
        count = int(max(apart.of_rows.max(), apart.of_columns.max())) + 1
        right = _with_groups(backend, right, apart.of_columns, count)
        left = right if whole else _with_groups(backend, left, apart.of_rows, count)
        left = left.with_entries(left.indices, left.data.copy())
        left.data[left.indptr[1:] - 1] = PENALTY
    part = SparseScores(space, right, backend.statistics(right, count=True), scores.right.wide)
    part.time_per_score = scores.time_per_score
    if left is not right:
        part = part.against(left)
        part.signed = scores.signed
    return _made_whole(part) if whole else part


def _with_groups(backend: Backend, matrix: Csr, groups: np.ndarray, count: int) -> Csr:
    """With one more entry at the end of each row: a 1 for its group."""
    xp, offsets = backend.xp, matrix.offsets + np.arange(len(matrix) + 1)
    lasts, entries = backend.put(offsets[1:] - 1), int(offsets[-1])
    indices, data, is_old = xp.empty(entries, np.int32), xp.ones(entries, np.float32), xp.ones(entries, bool)
    is_old[lasts], indices[lasts] = False, backend.put((groups + matrix.width).astype(np.int32))
    indices[is_old], data[is_old] = matrix.indices, matrix.data
    return Csr(backend.put(offsets), indices, data, matrix.width + count).knowing(offsets)


def _of_blocks(
    scores: DenseScores | PanelScores, rows: np.ndarray, columns: np.ndarray, whole: bool
) -> DenseScores | PanelScores:
    put, part = scores.backend.put, copy(scores.take(scores.backend.put(rows)))
    part.shape, part.own = (len(rows), len(columns)), None
    if not np.array_equal(columns, np.arange(scores.shape[1])):
        part.right = take_rows(scores.space, scores.right, columns)
        if isinstance(part, FactoredScores):
            part.documents, part.shifts = part.documents[put(columns)], part.shifts[put(columns)]
        if part.pinned:
            places = np.full(scores.shape[1], -1)
            places[columns] = np.arange(len(columns))
            part.pinned = places[part.pinned[0]], part.pinned[1]
    return _made_whole(part) if whole else part


def _made_whole(part: Scores) -> Scores:
    part.whole, part.own = True, part.backend.xp.arange(len(part))
    return part


class BlocksApart(BlockScores):
    """Blocks in which the pairs of one group score 0. `sources` names each column: copies in several groups recur."""

    def __init__(self, inner: DenseScores | PanelScores, groups: Groups, sources: np.ndarray) -> None:
        super().__init__(inner.space, inner.shape, inner.whole)
        self.inner, self.route, self.groups, self.sources = inner, inner.route, groups, sources
        self._on_device = Groups(*map(self.backend.put, narrowest(groups)))
        self._recurs = np.append(np.bincount(sources)[sources] > 1, False)  # the last is for column -1

    def take(self, positions: Array) -> "BlocksApart":
        groups = self.groups.part(self.backend.get(positions), slice(None))
        return BlocksApart(self.inner.take(positions), groups, self.sources)

    def block_shape(self) -> tuple[int, int]:
        return self.inner.block_shape()

    def products(self, rows: slice, columns: list[slice]) -> Iterator[Array]:
        of_rows, of_columns = self._on_device
        for span, block in self.inner._blocks(rows, columns, clip=False):
            self._pin_copies(block, rows, span)
            if block.flags.c_contiguous:
                block *= of_rows[rows, None] != of_columns[span]
            else:  # a mask in the block's own order
                block *= (of_columns[span, None] != of_rows[rows]).T
            yield block

    def _pin_copies(self, block: Array, rows: slice, span: slice) -> None:
        """A pinned score holds for every copy of its column."""
        if self.inner.pinned:
            put, (at, scores) = self.backend.put, (part[rows] for part in self.inner.pinned)
            some = np.flatnonzero(self._recurs[at])
            row, column = np.nonzero(self.sources[at[some], None] == self.sources[span])
            if len(row):
                block[put(some[row]), put(column)] = put(scores[some[row]])


def narrowest(groups: Groups) -> Groups:
    """In the smallest type that holds them, which is the quickest to compare."""
    kind = np.min_scalar_type(max(int(part.max(initial=0)) for part in groups))
    return Groups(*(part.astype(kind) for part in groups))
