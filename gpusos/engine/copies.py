"""Identical rows are worked once. That saves time, and gives copies the very same scores, so that they tie."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from gpusos.backends import host
from gpusos.backends.protocol import Array, Backend, Csr, Result, Top
from gpusos.engine import sparse
from gpusos.engine.planner import BYTES_PER_SCORE
from gpusos.engine.rows import Rows, require_room_for_pairs
from gpusos.engine.stored import Matrix, sparse_tiles
from gpusos.engine.workspace import Workspace, slices


@dataclass(frozen=True)
class Groups:
    """Identical rows, numbered in the order of their first members."""

    of_row: Array
    firsts: Array
    starts: Array
    members: Array
    get: Callable[[Array], np.ndarray]

    @cached_property
    def on_host(self) -> "Groups":
        get = self.get
        return Groups(get(self.of_row), get(self.firsts), get(self.starts), get(self.members), np.asarray)

    @classmethod
    def of(cls, backend: Backend, of_row: Array) -> "Groups":
        xp = backend.xp
        members = xp.argsort(of_row * len(of_row) + xp.arange(len(of_row)))
        starts = sparse.offsets(xp, sparse.counts(xp, of_row, int(of_row.max()) + 1))
        return cls(of_row, members[starts[:-1]], starts, members.astype(np.int32), backend.get)


def find_copies(space: Workspace, vectors: Matrix) -> Groups | None:
    xp, count = space.backend.xp, len(vectors)
    width = 2 * len(vectors.data) // count if isinstance(vectors, Csr) else vectors.shape[1]
    prints = xp.concatenate(
        list(space.map(lambda rows: _fingerprints(space, vectors[rows]), space.tiles(count, width)))
    )
    _, seen_at, inverse = xp.unique(prints, return_index=True, return_inverse=True)
    if len(seen_at) == count:
        return None
    positions, first = xp.arange(count), seen_at[inverse]
    later = xp.flatnonzero(first != positions)
    same = space.map(lambda at: _equal(space, vectors, later[at], first[later[at]]), space.tiles(len(later), width))
    first[later] = xp.where(xp.concatenate(list(same)), first[later], later)
    return Groups.of(space.backend, xp.searchsorted(xp.flatnonzero(first == positions), first))


def _fingerprints(space: Workspace, vectors: Matrix) -> Array:
    """Sums that wrap around, and so do not depend on the order of addition."""
    xp = space.backend.xp
    if isinstance(vectors, Csr):
        terms = _scattered(vectors.indices.astype(np.uint64))
        terms *= vectors.data.view(np.uint32)
        return sparse.row_sums(xp, vectors.indptr, terms)
    return (vectors.view(np.uint32) * _scattered(xp.arange(vectors.shape[1], dtype=np.uint64))).sum(axis=1)


def _scattered(columns: Array) -> Array:
    columns += np.uint64(1)
    columns *= np.uint64(0x9E3779B97F4A7C15)
    columns ^= columns >> np.uint64(29)
    return columns


def _equal(space: Workspace, vectors: Matrix, these: Array, those: Array) -> Array:
    xp = space.backend.xp
    if not isinstance(vectors, Csr):
        return (vectors[these] == vectors[those]).all(axis=1)
    equal = vectors.indptr[these + 1] - vectors.indptr[these] == vectors.indptr[those + 1] - vectors.indptr[those]
    a, b = sparse.take(xp, vectors, these[equal]), sparse.take(xp, vectors, those[equal])
    differences = ((a.indices != b.indices) | (a.data != b.data)).astype(np.int64)
    equal[xp.flatnonzero(equal)] = sparse.row_sums(xp, a.indptr, differences) == 0
    return equal


def distinct_rows(space: Workspace, vectors: Matrix, groups: Groups) -> Matrix:
    """The first row of each group, moved up in place."""
    if isinstance(vectors, Csr):
        xp = space.backend.xp
        parts = space.map(
            lambda rows: sparse.take(xp, vectors, groups.firsts[rows]), sparse_tiles(space, vectors, len(groups.firsts))
        )
        return sparse.stack_into(xp, parts, vectors)
    for rows in space.tiles(len(groups.firsts), vectors.shape[1]):
        vectors[rows] = vectors[groups.firsts[rows]]
    return vectors[: len(groups.firsts)]


class Repeated(Rows):
    """All documents, from the scores of one per group. If `inner` is not whole, its rows are ours one for one."""

    def __init__(self, inner: Rows, groups: Groups, own: Array | None = None) -> None:
        count = len(groups.of_row)
        super().__init__(inner.space, (count if inner.whole else len(inner), count), inner.whole)
        self.inner, self.groups = inner, groups
        self.route, self.time_per_score = inner.route, inner.time_per_score
        if not inner.whole:
            self.own = own

    def take(self, positions: Array) -> "Repeated":
        inner = self.inner.take(self.groups.of_row[positions] if self.whole else positions)
        return Repeated(inner, self.groups, self.own_of(positions))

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
        xp, groups, height = self.backend.xp, self.groups, self._top_tiles(k)[0].stop
        has_copies = xp.diff(groups.starts) > 1
        slots = xp.cumsum(has_copies) - 1
        held = [xp.empty((int(slots[-1]) + 1, k), dtype) for dtype in (np.int32, np.float32)]
        bounds = np.append(groups.on_host.firsts, len(self)).tolist()
        for span, top in of_groups:
            lasting = xp.flatnonzero(has_copies[span])
            for store, part in zip(held, top, strict=True):
                store[slots[span][lasting]] = part[lasting]
            for start in range(bounds[span.start], bounds[span.stop], height):
                rows = slice(start, min(start + height, bounds[span.stop]))
                group = groups.of_row[rows]
                earlier = xp.flatnonzero(group < span.start)
                tile = Top(*(part[xp.maximum(group - span.start, 0)] for part in top))
                for store, part in zip(held, tile, strict=True):
                    part[earlier] = store[slots[group[earlier]]]
                yield rows, tile

    def fill(self, out: Array, stage: str) -> None:
        if self.route == "sparse":  # no triangle to gain, and tiles are spread out while they are in the cache
            super().fill(out, stage)
            return
        height, width = self.inner.shape
        self.inner.fill(out[:height, :width], stage)
        of_row = (self.groups.on_host if isinstance(out, np.ndarray) else self.groups).of_row
        for rows in reversed(self.space.tiles(*self.shape)):  # in place: no group is numbered above its members
            out[rows] = out[of_row[rows] if self.whole else rows, :width].take(of_row, axis=1)

    def pairs(self, least: float, stage: str) -> sp.csr_array:
        return self._spread_pairs(self.inner.pairs(least, stage))

    def few_pairs(self, least: float, most: int, stage: str) -> sp.csr_array | None:
        among_copies = np.square(np.diff(self.groups.on_host.starts)).sum()
        found = self.inner.few_pairs(least, most, stage) if among_copies <= most else None
        return None if found is None or self._count_spread(found) > most else self._spread_pairs(found)

    def _count_spread(self, found: sp.csr_array) -> int:
        """How many pairs of documents these pairs of groups stand for."""
        members = np.diff(self.groups.on_host.starts)
        by_row = sparse.row_sums(np, found.indptr, members[found.indices])
        return int(by_row @ members if self.whole else by_row.sum())

    def _spread_pairs(self, found: sp.csr_array) -> sp.csr_array:
        require_room_for_pairs(3 * self._count_spread(found), host.free_bytes())
        groups = self.groups.on_host
        sizes = groups.starts[found.indices + 1] - groups.starts[found.indices]
        ends = sparse.offsets(np, sizes)
        columns = groups.members[np.repeat(groups.starts[found.indices] - ends[:-1], sizes) + np.arange(ends[-1])]
        found = sparse.to_scipy(Csr(ends[found.indptr], columns, np.repeat(found.data, sizes), self.shape[1]))
        found.sort_indices()
        return found[groups.of_row] if self.whole else found


def repeated(inner: Rows, groups: Groups | None) -> Rows:
    return inner if groups is None else Repeated(inner, groups)
