"""The best cosines of each row, searched for among a few candidates. The scores that it gives are exact.

The effort is raised until a sample of rows finds nine in ten of its true neighbours. Where that would cost as much as
the exact product, that is used. Both depend on the vectors alone, not on the device or on which rows are asked for.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import count
from threading import Lock
from typing import Protocol

import numpy as np

from gpusos.backends.protocol import Array, Csr, Top, best_of
from gpusos.base.buffers import offsets_of
from gpusos.base.host import Result, slices
from gpusos.engine import dense, sparse
from gpusos.engine.scores.dense import DenseScores
from gpusos.engine.scores.matrix import Matrix, ScoreMatrix, WrappedScores, neighbor_tiles, sparse_tiles
from gpusos.engine.scores.sparse import SparseScores
from gpusos.engine.workspace import BYTES_PER_SCORE, Workspace

SAMPLED_ROWS, SAMPLED_PLACES = 500, 10
WANTED_RECALL = 0.9  # more costs much on embeddings, and changes little at second order
LEAST_SAVING = 1.0  # the exact product's cost, as a multiple of a search's, from which that is used
CANDIDATES = 384  # that a sparse row scores exactly
LEAST_WORK = 8192  # multiply-adds of a sparse row with the pruned postings
FEWEST_PROBES, SMALLEST_CELL = 8, 32
TRAINING_ROWS, TRAINING_ROUNDS = 32, 6  # for each centroid
ROWS_PER_PRODUCT = 512  # that should probe each cell in a tile, so that its vectors are worth gathering


@dataclass(frozen=True)
class Sample:
    """Some rows, and the exact scores of their nearest others."""

    rows: np.ndarray
    scores: np.ndarray

    @classmethod
    def of(cls, exact: ScoreMatrix) -> "Sample":
        rows = np.sort(np.random.default_rng(0).choice(len(exact), min(len(exact), SAMPLED_ROWS), replace=False))
        if not (k := min(SAMPLED_PLACES, len(exact) - 1)):
            return cls(rows, np.empty((1, 0), np.float32))
        found = neighbor_tiles(exact.take(exact.backend.put(rows)), k, "")
        return cls(rows, dense.join(np, (top for _, top in found)).scores)

    @property
    def k(self) -> int:
        return self.scores.shape[1]

    def recall(self, found: np.ndarray) -> float:
        """The share of the true neighbours among lists with these scores, best first. One that ties is as good."""
        wanted = self.scores > 0
        last = np.where(wanted, self.scores, np.inf).min(axis=1, keepdims=True, initial=np.inf)
        hits = wanted & (found[:, : self.k] > 0) & (found[:, : self.k] >= last - 1e-5)
        return float(hits.sum() / wanted.sum()) if wanted.any() else 1.0


class Search(Protocol):
    def top(self, left: Matrix, own: Array, k: int) -> Top:
        """The best k that it finds for these of the collection's rows."""

    def tile_rows(self, rows: int, k: int) -> int: ...


class ApproximateScores(WrappedScores):
    """Only `top` is approximate."""

    inner: SparseScores | DenseScores

    def __init__(self, exact: SparseScores | DenseScores) -> None:
        super().__init__(exact)
        self._lock, self._tuned = Lock(), cache(lambda: _tuned(exact))

    def tuned(self) -> tuple[Search | None, float]:
        """The search and its recall, found on first use."""
        with self._lock:
            return self._tuned()

    def take(self, positions: Array) -> "ApproximateScores":
        return self._with(len(positions), self.own_of(positions), inner=self.inner.take(positions))

    def top(self, k: int, then: Callable[[slice, Top], Result], stage: str) -> Iterator[Result]:
        search, _ = self.tuned()
        if search is None:
            return self.inner.top(k, then, stage)
        left, tiles = self.inner.left, slices(len(self), search.tile_rows(len(self), k))
        return self.space.map(lambda rows: then(rows, search.top(left.part(rows), self.own_of(rows), k)), tiles, stage)


def _tuned(exact: SparseScores | DenseScores) -> tuple[Search | None, float]:
    backend, sample = exact.backend, None
    for search in PrunedPostings.ever_longer(exact) if isinstance(exact, SparseScores) else Cells.ever_more(exact):
        sample = sample or Sample.of(exact)
        left, own = exact.left.take(sample.rows).part(slice(None)), backend.put(sample.rows)
        others, _ = backend.without(search.top(left, own, sample.k + 1), own)
        if (recall := sample.recall(backend.get(others.scores))) >= WANTED_RECALL:
            if isinstance(exact, SparseScores):
                exact.right.forget()
            return search, recall
    return None, 1.0


class PrunedPostings:
    """For sparse vectors. Each feature keeps its heaviest postings; the best sums from those are scored in full."""

    def __init__(self, exact: SparseScores, pruned: Csr) -> None:
        self.space, self.right = exact.space, exact.right
        self.postings = exact.backend.postings(pruned, False, np.arange(len(pruned), dtype=np.int32))

    @classmethod
    def ever_longer(cls, exact: SparseScores) -> Iterator["PrunedPostings"]:
        """While they cost less than the exact product, counted in multiply-adds of that."""
        vectors, counts, xp = exact.right.vectors, exact.right.counts, exact.backend.xp
        rows, lengths, ordered = len(vectors), exact.backend.get(counts.frequencies).astype(np.int64), None
        rescoring = CANDIDATES * (200 + 3 * len(vectors.data) / rows)
        for work in (LEAST_WORK << doubling for doubling in count()):
            if (
                work * rows >= 2 * counts.products
                or LEAST_SAVING * (6 * work + rescoring) > counts.products / rows / 2 + rows
            ):
                return
            if ordered is None:
                ordered = xp.concatenate(list(exact.space.map(lambda at: _keys(xp, vectors, at), _tiles(exact))))
                ordered.sort()
            kept = np.minimum(lengths, _longest_list(lengths, work * rows))
            last = ordered[exact.backend.put(np.maximum(offsets_of(lengths)[:-1] + kept - 1, 0))]

            def pruned(at: slice, last: Array = last) -> Csr:
                return sparse.keep_entries(xp, vectors[at], _keys(xp, vectors, at) <= last[vectors[at].indices])

            yield cls(exact, sparse.stack(xp, exact.space.map(pruned, _tiles(exact))))

    def tile_rows(self, rows: int, k: int) -> int:
        return self.space.tile_rows(rows, 64 * max(CANDIDATES, 2 * k), 1024)

    def top(self, left: Csr, own: Array, k: int) -> Top:
        backend, xp, vectors = self.space.backend, self.space.backend.xp, self.right.vectors
        places = min(max(CANDIDATES, k + k // 4), len(vectors))
        selection = backend.selection(len(left), places)
        selection.offer_product(left, self.postings, 0, False)
        backend.fill_with_zeros(found := selection.finish())
        others, _ = backend.without(found, own)  # its own postings may all have been pruned
        columns = xp.concatenate([others.columns, own[:, None].astype(np.int32)], axis=1)
        rows = backend.put(np.repeat(np.arange(len(left), dtype=np.int32), places))
        scores = backend.sparse_scores(left, vectors, rows, columns.ravel(), self.right.wide)
        return dense.ranked(xp, Top(columns, scores.reshape(columns.shape)), k)


def _tiles(exact: SparseScores) -> list[slice]:
    return sparse_tiles(exact.space, exact.right.vectors, len(exact))


def _keys(xp: Array, vectors: Csr, rows: slice) -> Array:
    """Entries sort by feature, and then by falling size. The last bits break ties, which 0/1 vectors are full of."""
    part, first = vectors[rows], int(vectors.offsets[rows.start]) % 4096
    places = xp.arange(first, first + len(part.data), dtype=np.int32) & 4095
    return part.indices.astype(np.int64) << 32 | (~part.data.view(np.int32) & 0x7FFFFFFF ^ places)


def _longest_list(lengths: np.ndarray, work: float) -> int:
    """The most postings that each feature may keep, for all rows' products to take about this many multiply-adds."""
    ascending = np.sort(lengths).astype(np.float64)
    longer = np.cumsum(ascending[::-1])[::-1]
    works = np.cumsum(ascending**2) + ascending * (longer - ascending)
    whole = min(int(np.searchsorted(works, work)), len(lengths) - 1)  # this many lists stay whole
    return max(1, math.ceil((work - np.square(ascending[:whole]).sum()) / longer[whole]))


@dataclass(frozen=True)
class Cells:
    """For dense vectors. Each lies in the cell of its nearest centroid, and a row reads those of its nearest few."""

    exact: DenseScores
    centroids: Array
    members: Array  # of each cell in turn
    starts: np.ndarray
    probes: int

    @classmethod
    def ever_more(cls, exact: DenseScores) -> Iterator["Cells"]:
        """While they cost less than the exact product, counted in its scores."""
        rows, layout = len(exact), None
        cells = max(1, min(2 * math.isqrt(rows), rows // (4 * SMALLEST_CELL)))
        for probes in (round(FEWEST_PROBES * 2 ** (step / 2)) for step in count()):
            if probes >= cells or LEAST_SAVING * (2 * probes * rows / cells + 4 * cells) > rows / 2:
                return
            layout = layout or _cells_of(exact.space, exact.right, cells)
            yield cls(exact, *layout, probes)

    def tile_rows(self, rows: int, k: int) -> int:
        space, row_bytes = self.exact.space, 32 * k + 512 + 32 * self.probes
        worthwhile = ROWS_PER_PRODUCT * len(self.centroids) // self.probes
        return space.tile_rows(rows, row_bytes, min(worthwhile, math.ceil(rows / space.backend.workers / 4)))

    def top(self, left: Array, own: Array, k: int) -> Top:
        space, backend, vectors = self.exact.space, self.exact.backend, self.exact.right
        enough = int(np.searchsorted(np.sort(np.diff(self.starts)).cumsum(), k)) + 1  # of the smallest, to fill a list
        probes = min(max(self.probes, enough), len(self.centroids))
        probed = backend.get(_nearest(space, left, self.centroids, probes)).ravel()
        by_cell = backend.put(
            np.argsort(probed.astype(np.min_scalar_type(len(self.centroids))), kind="stable") // probes
        )
        ends = offsets_of(np.bincount(probed, minlength=len(self.centroids))).tolist()
        selection, starts = backend.selection(len(left), k), self.starts.tolist()
        side = space.block_side(*vectors.shape)
        for cell in np.flatnonzero(np.diff(ends)).tolist():
            for first in range(starts[cell], starts[cell + 1], side):
                right = vectors[self.members[first : min(first + side, starts[cell + 1])]]
                for start in range(ends[cell], ends[cell + 1], side):
                    rows = by_cell[start : min(start + side, ends[cell + 1])]
                    selection.offer_to(rows, backend.product(left[rows], right, self.exact.fast), first)
        found = selection.finish()
        others, _ = backend.without(Top(self.members[found.columns], backend.xp.clip(found.scores, -1, 1)), own)
        assert self.exact.pinned is not None
        top = backend.insert(others, own, backend.put(self.exact.pinned[1][backend.get(own)]), k)
        return dense.ranked(backend.xp, top, k)  # ties were in the order of the cells


def _cells_of(space: Workspace, vectors: Array, cells: int) -> tuple[Array, Array, np.ndarray]:
    """Spherical k-means on a sample: the centroids, and the members and start of each one's cell."""
    backend, rows = space.backend, len(vectors)
    sample = vectors[backend.put(np.random.default_rng(0).permutation(rows)[: TRAINING_ROWS * cells])]

    def cell_of(points: Array, centroids: Array) -> np.ndarray:
        tiles = slices(len(points), space.block_side(*vectors.shape))
        found = space.map(lambda at: backend.get(_nearest(space, points[at], centroids, 1)).ravel(), tiles)
        return np.concatenate(list(found))

    def members_of(cell: np.ndarray) -> tuple[Array, np.ndarray]:
        sizes = np.bincount(cell)
        return backend.put(np.argsort(cell, kind="stable").astype(np.int32)), offsets_of(sizes[sizes > 0])

    centroids, ones = sample[:cells], backend.xp.ones(len(sample), np.float32)
    for _ in range(TRAINING_ROUNDS):
        members, starts = members_of(cell_of(sample, centroids))
        sums = backend.sparse_times_dense(Csr(backend.put(starts), members, ones, len(sample)), sample)
        centroids = dense.normalize(backend.xp, sums)
    cell = cell_of(vectors, centroids)
    is_kept = np.bincount(cell, minlength=len(centroids)) >= SMALLEST_CELL  # so that a few cells fill any list
    centroids, strays = centroids[backend.put(np.flatnonzero(is_kept))], np.flatnonzero(~is_kept[cell])
    cell = (np.cumsum(is_kept) - 1)[cell]
    if len(strays):
        cell[strays] = cell_of(vectors[backend.put(strays)], centroids)
    return centroids, *members_of(cell)


def _nearest(space: Workspace, points: Array, centroids: Array, k: int) -> Array:
    backend, height = space.backend, space.tile_rows(len(points), BYTES_PER_SCORE * len(centroids))
    found = (best_of(backend, backend.product(points[at], centroids, True), k) for at in slices(len(points), height))
    return dense.join(backend.xp, found).columns
