"""The cosines of unit vectors, by the route that suits them.

Identical rows are worked once. That saves time, and gives copies the very same scores, so that they tie.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import scipy.sparse as sp

from gpusos.backends.protocol import Array, Backend, Csr, Top
from gpusos.base import host
from gpusos.base.buffers import offsets_of
from gpusos.base.host import Result, slices
from gpusos.engine import sparse, workspace
from gpusos.engine.scores.approximate import ApproximateScores
from gpusos.engine.scores.dense import DenseScores, PanelScores
from gpusos.engine.scores.matrix import (
    NO_LIMIT,
    Matrix,
    PairLimit,
    ScoreMatrix,
    StoredScores,
    as_dense,
    require_room_for_pairs,
    sparse_tiles,
)
from gpusos.engine.scores.sparse import SparseScores, needs_wide_sums
from gpusos.engine.workspace import BYTES_PER_SCORE, Workspace

FEW_COPIES = 0.9  # the share of rows that are distinct
SPREADING = 10  # scores that can be scanned while one place of a list is spread to copies

# How products of sparse vectors add up: by the fastest route; or always in fixed point, for the same bits everywhere;
# or that, and in 32 bits even if long rows are then off by up to 3e-5, as does not matter where scores are averaged.
Sums = Literal["any", "fixed", "coarse"]


@dataclass(frozen=True)
class IdenticalRows:
    """Identical rows, numbered in the order of their first members."""

    of_row: Array
    firsts: Array
    starts: Array
    members: Array
    on_host: "IdenticalRows" = field(init=False, repr=False)

    @classmethod
    def of(cls, backend: Backend, of_row: np.ndarray) -> "IdenticalRows":
        """They are worked out on the host, which needs them to cut tiles."""
        members, starts = np.argsort(of_row, kind="stable"), offsets_of(np.bincount(of_row))
        arrays = of_row, members[starts[:-1]], starts, members.astype(np.int32)
        groups = cls(*map(backend.put, arrays))
        object.__setattr__(groups, "on_host", cls(*arrays))
        return groups


def first_copies(backend: Backend, vectors: Matrix) -> np.ndarray:
    """For each row, the first that is identical to it."""
    if not isinstance(vectors, Csr):  # the values stand in for the columns too
        starts, values = backend.put(np.arange(len(vectors) + 1) * vectors.shape[1]), vectors.ravel()
        vectors = Csr(starts, values.view(np.int32), values, vectors.shape[1])
    return backend.get(backend.first_copies(vectors))


def held_once(space: Workspace, vectors: Matrix) -> StoredScores:
    """Takes over `vectors`, and moves the first of each set of identical rows up in place."""
    backend, first = space.backend, first_copies(space.backend, vectors)
    is_first = first == np.arange(len(first))
    firsts = np.flatnonzero(is_first)
    if len(firsts) == len(first):
        return StoredScores(space, vectors)
    if isinstance(vectors, Csr):
        tiles = sparse_tiles(space, vectors, len(firsts))
        distinct = sparse.stack(
            backend.xp, space.map(lambda at: sparse.take(backend, vectors, firsts[at]), tiles), vectors
        )
    else:
        for rows in space.tiles(len(firsts), vectors.shape[1]):
            vectors[rows] = vectors[backend.put(firsts[rows])]
        distinct = vectors[: len(firsts)]
    return StoredScores(space, distinct, (np.cumsum(is_first) - 1)[first])


class RepeatedScores(ScoreMatrix):
    """All documents, from the scores of one per group. If `inner` is not whole, its rows are ours one for one."""

    def __init__(self, inner: ScoreMatrix, groups: IdenticalRows, own: Array | None = None) -> None:
        count = len(groups.of_row)
        super().__init__(inner.space, (count if inner.whole else len(inner), count), inner.whole)
        self.inner, self.groups = inner, groups
        self.route, self.time_per_score = inner.route, inner.time_per_score
        if not inner.whole:
            self.own = own

    def take(self, positions: Array) -> "RepeatedScores":
        inner = self.inner.take(self.groups.of_row[positions] if self.whole else positions)
        return RepeatedScores(inner, self.groups, self.own_of(positions))

    def tiles(self) -> list[slice]:
        height = self.inner.tiles()[0].stop * self.inner.shape[1] // self.shape[1]
        return slices(len(self), max(height, self.space.tile_rows(len(self), BYTES_PER_SCORE * self.shape[1])))

    def tile(self, rows: slice) -> Array:
        xp = self.backend.xp
        if not self.whole:
            return xp.take(self.inner.tile(rows), self.groups.of_row, axis=1)
        distinct, inverse = xp.unique(self.groups.of_row[rows], return_inverse=True)
        return xp.take(self.inner.take(distinct).tile(slice(0, len(distinct)))[inverse], self.groups.of_row, axis=1)

    def top(self, k: int, then: Callable[[slice, Top], Result], stage: str) -> Iterator[Result]:
        groups, places = self.groups, min(k, self.inner.shape[1])

        def spread(top: Top) -> Top:
            return self.backend.spread(top, groups.starts, groups.members, k)

        if not self.whole:
            return self.inner.top(places, lambda rows, top: then(rows, spread(top)), stage)
        of_groups = self.inner.top(places, lambda rows, top: (rows, spread(top)), stage)
        return self.backend.map(lambda tile: then(*tile), self._of_members(of_groups, k))

    def _of_members(self, of_groups: Iterator[tuple[slice, Top]], k: int) -> Iterator[tuple[slice, Top]]:
        """Tiles of documents from tiles of groups. Only the lists of groups with later members are held."""
        xp, put, groups, height = self.backend.xp, self.backend.put, self.groups.on_host, self.top_tiles(k)[0].stop
        has_copies = np.diff(groups.starts) > 1
        slots, lasts = np.cumsum(has_copies) - 1, groups.members[groups.starts[1:] - 1]
        held = [xp.empty((slots[-1] + 1, k), dtype) for dtype in (np.int32, np.float32)]
        bounds = np.append(groups.firsts, len(self))
        for span, top in of_groups:
            first, end = int(bounds[span.start]), int(bounds[span.stop])
            if len(lasting := np.flatnonzero(lasts[span] >= end)):
                for store, part in zip(held, top, strict=True):
                    store[put(slots[span][lasting])] = part[put(lasting)]
            for start in range(first, end, height):
                rows = slice(start, min(start + height, end))
                group = groups.of_row[rows]
                within = put(np.maximum(group - span.start, 0))
                tile = Top(*(part[within] for part in top))
                if len(earlier := np.flatnonzero(group < span.start)):
                    for store, part in zip(held, tile, strict=True):
                        part[put(earlier)] = store[put(slots[group[earlier]])]
                yield rows, tile

    def at(self, rows: np.ndarray, columns: np.ndarray) -> Array:
        of_row = self.groups.on_host.of_row
        return self.inner.at(of_row[rows] if self.whole else rows, of_row[columns])

    def fill(self, out: Array, stage: str) -> None:
        if self.route == "sparse":  # no triangle to gain, and tiles are spread out while they are in the cache
            super().fill(out, stage)
            return
        height, width = self.inner.shape
        self.inner.fill(out[:height, :width], stage)
        of_row = (self.groups.on_host if isinstance(out, np.ndarray) else self.groups).of_row
        for rows in reversed(self.space.tiles(*self.shape)):  # in place: no group is numbered above its members
            out[rows] = out[of_row[rows] if self.whole else rows, :width].take(of_row, axis=1)

    def pairs(self, least: float, stage: str, limit: PairLimit = NO_LIMIT) -> sp.csr_array:
        found, groups = self.inner.pairs(least, stage, limit), self.groups.on_host
        members = np.diff(groups.starts)
        by_row = sparse.row_sums(np, found.indptr, members[found.indices])
        of_documents = int(by_row @ members if self.whole else by_row.sum())
        limit.spend(of_documents - found.nnz)
        require_room_for_pairs(3 * of_documents, host.free_bytes())
        sizes = members[found.indices]
        ends = sparse.offsets(np, sizes)
        columns = groups.members[np.repeat(groups.starts[found.indices] - ends[:-1], sizes) + np.arange(ends[-1])]
        found = sparse.to_scipy(Csr(ends[found.indptr], columns, np.repeat(found.data, sizes), self.shape[1]))
        found.sort_indices()
        return found[groups.of_row] if self.whole else found


def repeated(inner: ScoreMatrix, groups: IdenticalRows | None) -> ScoreMatrix:
    return inner if groups is None else RepeatedScores(inner, groups)


def without_repeats(scores: ScoreMatrix) -> ScoreMatrix:
    """The product that `repeated` was given."""
    return scores.inner if isinstance(scores, RepeatedScores) else scores


class Cosines:
    """The scores of a collection of unit vectors, and of other vectors against it."""

    def __init__(self, held: StoredScores, sums: Sums, fast: bool, approximate: bool = False) -> None:
        space, vectors = held.space, held.matrix
        self.groups = None if held.index is None else IdenticalRows.of(held.backend, held.index)
        route: workspace.Route = "dense"
        if isinstance(vectors, Csr):
            counts = space.backend.statistics(vectors, count=True)
            options = workspace.product_options(space.backend.rates, *vectors.shape, len(vectors.data), counts.products)
            route = space.choose(options) if sums == "any" and not approximate else "sparse"

        self.product: SparseScores | DenseScores | PanelScores
        if route == "sparse":
            wide = needs_wide_sums(space, vectors, counts.frequencies, self.groups is not None, sums == "coarse")
            self.product = SparseScores(space, vectors, counts, wide)
            self.product.time_per_score = options["sparse"].time
        elif route == "factored":
            self.product = PanelScores(
                space, StoredScores(space, vectors), vectors, StoredScores(space, vectors).filled()
            )
        else:
            dense = as_dense(space, vectors)
            self.product = DenseScores(space, dense, dense, StoredScores(space, vectors).filled(), fast)
        self.vectors, self.sums = held, sums
        self.scores = self.exact = repeated(self.product, self.groups)
        self.approximate: ApproximateScores | None = None
        if approximate and not isinstance(self.product, PanelScores):
            self.approximate = ApproximateScores(self.product)
            self.scores = repeated(self.approximate, self.groups)

    def seconds(self) -> float:
        """Roughly what the exact best scores of all rows take."""
        product = self.product
        return len(product) ** 2 * (product.time_per_score + product.backend.rates.scan) / 2e9 / product.backend.workers

    def recall(self) -> float | None:
        """Of `scores.top`, if that is approximate."""
        return None if self.approximate is None else self.approximate.tuned()[1]

    def of(self, vectors: Matrix) -> ScoreMatrix:
        """The cosines of other unit vectors with these."""
        return repeated(self.product.against(vectors), self.groups)

    def at(self, left: StoredScores, rows: np.ndarray, columns: np.ndarray) -> Array:
        """The cosines of single pairs: of these `rows` of `left`, and these `columns` of the collection."""
        space, backend, right = left.space, left.backend, self.vectors.matrix
        held = left.held_at(rows), self.vectors.held_at(columns)
        these, those = (backend.put(positions.astype(np.int32)) for positions in held)
        wide = not isinstance(self.product, SparseScores) or self.product.right.wide

        def work(at: slice) -> Array:
            if isinstance(right, Csr):
                return backend.sparse_scores(left.matrix, right, these[at], those[at], wide)
            dots, _ = backend.moments(left.matrix[these[at]] * right[those[at]])
            return backend.xp.clip(dots, -1, 1).astype(np.float32)

        tiles = space.tiles(len(rows), 16 if isinstance(right, Csr) else right.shape[1])
        return backend.xp.concatenate(list(space.map(work, tiles)))

    def for_tiles(self) -> ScoreMatrix:
        """`scores`, for reading whole tiles. A few copies cost less to work than to spread scores to."""
        return self._with_copies() if len(self.product) > FEW_COPIES * len(self.scores) else self.scores

    def for_top(self, k: int) -> ScoreMatrix:
        """The same for one pass over the best k."""
        scan, copies = self.product.backend.rates.scan, len(self.scores) - len(self.product)
        are_few = copies * (self.product.time_per_score + scan) < SPREADING * scan * k
        return self._with_copies() if are_few and self.approximate is None else self.scores

    def _with_copies(self) -> ScoreMatrix:
        if self.groups is None or not isinstance(self.product, SparseScores):
            return self.scores
        right = self.product.right
        product = SparseScores(right.space, self.vectors.with_copies(), right.counts, right.wide)
        product.time_per_score = self.product.time_per_score
        return product
