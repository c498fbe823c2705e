"""The cosines of sparse rows, through an inverted index. Fixed-point sums give the same bits on any device."""

import math
from collections.abc import Callable, Iterator
from functools import cache
from itertools import chain, count
from threading import RLock

import numpy as np
import scipy.sparse as sp

from gpusos.backends.protocol import Array, Backend, Csr, Postings, Statistics, Top
from gpusos.base.host import Result, slices
from gpusos.engine import sparse, workspace
from gpusos.engine.locality import neighbors_together
from gpusos.engine.scores.matrix import (
    NO_LIMIT,
    Matrix,
    PairLimit,
    ScoreMatrix,
    StoredScores,
    as_sparse,
    collect_pairs,
    sparse_tiles,
)
from gpusos.engine.workspace import Workspace

FEW_ROWS = 16
MANY_ENTRIES = 2**21  # below this, all lists are made in a moment
PASSES = 8  # over the entries, which together cost about as much as making all lists
ALWAYS_NARROW = 1024  # entries of a row: each rounds by at most 2^-31, so these stay within 5e-7
NEVER_NARROW = 65536
PAIR_ROWS = 256
BYTES_PER_CANDIDATE = 32  # a pair with its row, and the temporaries of sorting or scoring it
BYTES_PER_LEFT_ENTRY = 64  # with the temporaries of taking its row, and of finding that row's prefix
LONGEST_TILE = 3e8  # nanoseconds: progress and Ctrl-C wait for a tile
WIDEST = math.radians(70)  # θ + φ; beyond it, chance brings many candidates
ROUNDING = 1e-4
LEAST_SAVING = 4


class InvertedIndex:
    """The right side of a product, with the postings of each feature: the rows that have it.

    Making them is most of the wait for a first answer, so the first few queries get only those of their own features.
    """

    def __init__(self, space: Workspace, vectors: Csr, counts: Statistics, wide: bool) -> None:
        self.space, self.vectors, self.counts, self.wide = space, vectors, counts, wide
        self._passes, self._lock, self._all = count(), RLock(), None
        self.linear = workspace.is_linear(space.backend.rates, len(vectors), counts.products, not counts.ascending)
        self._order: np.ndarray | None = None

    def order(self) -> np.ndarray | None:
        """Of the rows in a linear product. Rows whose features do not ascend are profiles, in the order of rank."""
        with self._lock:
            if self.linear and self._order is None:
                rows, is_ranked = self.vectors, not self.counts.ascending
                self._order = (
                    neighbors_together(self.space.backend, rows) if is_ranked else np.arange(len(rows), dtype=np.int32)
                )
            return self._order

    def postings_for(self, left: StoredScores) -> Callable[[], Postings]:
        """They are made on first use, by one thread."""

        @cache
        def make() -> Postings:
            if self._all is None:
                is_brief = len(left) <= FEW_ROWS and len(self.vectors.data) >= MANY_ENTRIES
                if is_brief and next(self._passes) < PASSES:
                    return self.space.backend.postings(self._only(left.part(slice(None)).indices), self.wide)
                self._all = self.space.backend.postings(self.vectors, self.wide, self.order())
            return self._all

        def postings() -> Postings:
            with self._lock:
                return make()

        return postings

    def forget(self) -> None:
        """Frees the postings until they are needed again."""
        self._all = None

    def _only(self, features: Array) -> Csr:
        space, vectors, xp = self.space, self.vectors, self.space.backend.xp
        wanted = xp.zeros(vectors.width, bool)
        wanted[features] = True

        def work(rows: slice) -> Csr:
            part = vectors[rows]
            return sparse.keep_entries(xp, part, wanted.take(part.indices))

        return sparse.stack(xp, space.map(work, sparse_tiles(space, vectors, len(vectors))))


class SparseScores(ScoreMatrix):
    """Sparse unit rows, in fixed point: the bits depend on neither tiles nor threads nor the device."""

    route = "sparse"

    def __init__(self, space: Workspace, vectors: Csr, counts: Statistics, wide: bool) -> None:
        super().__init__(space, (len(vectors), len(vectors)), whole=True)
        self.left, self.right = StoredScores(space, vectors), InvertedIndex(space, vectors, counts, wide)
        self.postings = self.right.postings_for(self.left)
        self.signed = counts.signed

    def against(self, vectors: Matrix) -> "SparseScores":
        left = as_sparse(self.space, vectors)
        signed = self.right.counts.signed or self.backend.statistics(left, count=False).signed
        return self._of(StoredScores(self.space, left), None, signed)

    def take(self, positions: Array) -> "SparseScores":
        return self._of(self.left.take(positions), self.own_of(positions), self.signed)

    def _of(self, left: StoredScores, own: Array | None, signed: bool) -> "SparseScores":
        return self._with(len(left), own, left=left, signed=signed, postings=self.right.postings_for(left))

    def tiles(self) -> list[slice]:
        return self._tiles_up_to(self.space.tile_rows(len(self), workspace.BYTES_PER_SCORE * self.shape[1]))

    def _tiles_up_to(self, height: int) -> list[slice]:
        """Long rows take more room than their scores do, and no tile may take long."""
        left = self.left.matrix
        row_bytes = BYTES_PER_LEFT_ENTRY * (len(left.data) // max(len(left), 1) + 1)
        rates = self.backend.rates
        reading = self.time_per_score * rates.visit / rates.sparse if self.right.linear else rates.scan
        brief = int(LONGEST_TILE / (1 + self.shape[1] * (self.time_per_score + reading))) + 1
        return slices(len(self), min(height, brief, self.space.tile_rows(len(self), row_bytes, height)))

    def tile(self, rows: slice) -> Array:
        return self.backend.sparse_tile(self.left.part(rows), self.postings())

    def at(self, rows: np.ndarray, columns: np.ndarray) -> Array:
        backend, right, held = self.backend, self.right, self.left.held_at(rows).astype(np.int32)

        def work(at: slice) -> Array:
            vectors, those = right.vectors, columns[at]
            if not right.counts.ascending:  # as profiles are not
                distinct, those = np.unique(those, return_inverse=True)
                vectors = backend.sort_rows(sparse.take(backend, vectors, distinct))
            pairs = backend.put(held[at]), backend.put(those.astype(np.int32))
            return backend.sparse_scores(self.left.matrix, vectors, *pairs, right.wide)

        return backend.xp.concatenate(list(self.space.map(work, sparse_tiles(self.space, right.vectors, len(rows)))))

    def top(self, k: int, then: Callable[[slice, Top], Result], stage: str) -> Iterator[Result]:
        if self.signed:  # the fused product offers positive scores only
            return super().top(k, then, stage)
        backend = self.backend
        tiles = self._tiles_up_to(self.top_tiles(k)[0].stop)

        def complete(rows: slice, top: Top) -> Result:
            backend.fill_with_zeros(top)
            return then(rows, top)

        pays = backend.rates.mirror * k < self.time_per_score
        if self.whole and pays and workspace.selection_fits(self.space.tile_memory, len(self), k):
            selection, left, postings = backend.selection(len(self), k), self._in_order(), self.postings
            self.space.run(
                lambda rows: selection.offer_product(left.part(rows), postings(), rows.start, True),
                _tapered(tiles, backend.workers),
                stage,
            )
            found = selection.finish()
            if left.index is None:
                return self._top_of(found, complete)
            places = backend.put(np.argsort(left.index))
            return self.space.map(
                lambda at: complete(at, Top(*(part[places[at]] for part in found))), self.top_tiles(k)
            )

        def work(rows: slice) -> Result:
            selection = backend.selection(rows.stop - rows.start, k)
            selection.offer_product(self.left.part(rows), self.postings(), 0, False)
            return complete(rows, selection.finish())

        return self.space.map(work, tiles, stage)

    def top_both_ways(self, k: int) -> tuple[Top, Top]:
        """The best k of each row and of each column, from one product on a backend that `mirrors`."""
        backend, (height, width), order = self.backend, self.shape, self.right.order()
        left, names = self.left.part(slice(None)), np.arange(height, dtype=np.int32)
        if not self.right.counts.ascending:
            names = neighbors_together(backend, left)
        selection, ordered = backend.selection(width + height, k), StoredScores(self.space, left, names)

        def offer(rows: slice) -> None:
            selection.offer_product(ordered.part(rows), self.postings(), width + rows.start, True, names[rows])

        self.space.run(offer, self._tiles_up_to(self.top_tiles(k)[0].stop))
        columns, scores = selection.finish()
        places = width + np.argsort(names), slice(width) if order is None else np.argsort(order)
        tops = Top(columns[places[0]], scores[places[0]]), Top(columns[places[1]], scores[places[1]])
        for top in tops:
            backend.fill_with_zeros(top)
        return tops

    def _in_order(self) -> StoredScores:
        """The whole collection's rows, in the order of the postings."""
        return StoredScores(self.space, self.left.matrix, self.right.order())

    def pairs(self, least: float, stage: str, limit: PairLimit = NO_LIMIT) -> sp.csr_array:
        """Few scores are pairs as a rule, so a tile's budget is for those found. A tile that has more is split."""
        backend, width = self.backend, self.shape[1]
        most = max(width, self.space.tile_bytes // BYTES_PER_CANDIDATE)

        triangle = self.whole and backend.mirrors and self.right.linear and not self.right.counts.ascending
        rows = self._in_order() if triangle else self.left

        def of(left: Csr, start: int) -> Iterator[sp.csr_array]:
            found = pairs_by_prefix(left, self.right, self.postings(), least, most)
            if found is None:
                found = backend.sparse_pairs(left, self.postings(), least, most, start if triangle else -1)
            if found is not None:
                limit.spend(len(found.data) * triangle)
                yield limit.to_host(backend, found)
                return
            for some in slices(len(left), max(most // width, len(left) // 8)):
                yield from of(left[some], start + some.start)

        tall = min(max(PAIR_ROWS, self.top_tiles(1)[0].stop), math.ceil(len(self) / backend.workers))
        parts = self.space.map(lambda at: list(of(rows.part(at), at.start)), self._tiles_up_to(tall), stage)
        found = collect_pairs(chain.from_iterable(parts), copies=5 if triangle else 2)
        if not triangle:
            return found
        found = found[np.argsort(rows.held_at(np.arange(len(rows))))]
        return found.maximum(found.T)


def _tapered(tiles: list[slice], workers: int) -> list[slice]:
    """A triangle's last tiles take longest, and would leave threads idle at the end. They are cut in four."""
    if workers == 1 or len(tiles) < 4 * workers:
        return tiles
    kept, step = tiles[: -workers - 1], math.ceil(tiles[0].stop / 4)
    return kept + [slice(at, min(at + step, tiles[-1].stop)) for at in range(kept[-1].stop, tiles[-1].stop, step)]


def needs_wide_sums(space: Workspace, vectors: Csr, frequencies: Array, has_copies: bool, coarse: bool) -> bool:
    """Whether 32-bit sums would be too coarse: for very long rows, or long ones whose terms all round the same way."""
    xp = space.backend.xp
    lengths = np.diff(vectors.offsets)
    longest = int(lengths.max())
    if coarse or not ALWAYS_NARROW < longest <= NEVER_NARROW:
        return longest > NEVER_NARROW
    long = np.flatnonzero(lengths > ALWAYS_NARROW)

    def drifts(at: slice) -> bool:
        rows = sparse.take(space.backend, vectors, long[at])
        terms = (
            xp.square(rows.data) * np.float32(2**30) * (frequencies[rows.indices] > int(not has_copies))
        )  # those shared
        drift = sparse.row_sums(xp, rows.indptr, ((xp.rint(terms) - terms) * 256).astype(np.int64))
        return int(xp.abs(drift).max()) > 256 * ALWAYS_NARROW // 2

    return any(space.map(drifts, space.tiles(len(long), 2 * longest)))


def pairs_by_prefix(left: Csr, right: InvertedIndex, postings: Postings, least: float, most: int) -> Csr | None:
    """The scores of at least `least`, by a prefix filter; None where the whole product is quicker or smaller.

    A row's prefix is the row without those common features that cost the most for their weight, as many as turn it by
    an angle φ. Whatever lies within θ of the row lies within θ + φ of its prefix. So the prefixes' product, which reads
    only short postings, finds every pair among a few candidates, and those are then scored in full, to the same bits.
    """
    backend, vectors, frequencies = right.space.backend, right.vectors, right.counts.frequencies
    xp, turn = backend.xp, WIDEST - math.acos(min(least, 1) - ROUNDING)
    if turn <= 0 or not right.counts.ascending:
        return None
    costs = frequencies[left.indices].astype(np.int64)
    work = int(costs.sum())
    if 2 * work <= len(left) * len(vectors):  # the time would go on reading the scores, of prefixes too
        return None
    prefixes = _prefixes(backend, left, costs, math.sin(turn) ** 2)
    if LEAST_SAVING * int(frequencies[prefixes.indices].astype(np.int64).sum()) > work:
        return None
    worth_scoring = work * len(vectors) // len(vectors.data)
    near = backend.sparse_pairs(prefixes, postings, math.cos(WIDEST) - ROUNDING, min(most, worth_scoring))
    if near is None:
        return None
    rows = sparse.row_of_entries(xp, near.indptr).astype(np.int32)
    scores = backend.sparse_scores(left, vectors, rows, near.indices, right.wide)
    return sparse.keep_entries(xp, Csr(near.indptr, near.indices, scores, near.width), scores >= np.float32(least))


def _prefixes(backend: Backend, left: Csr, costs: Array, spare: float) -> Csr:
    """Unit rows, less entries whose squares add up to at most `spare`."""
    xp = backend.xp
    rows, squares = sparse.row_of_entries(xp, left.indptr), xp.square(left.data, dtype=np.float64)
    worth = (squares / (costs + 1)).astype(np.float32)
    order = xp.argsort(rows << 32 | worth.view(np.int32))  # the patterns of positive floats are in their order
    running = xp.concatenate([xp.zeros(1), xp.cumsum(squares[order])])
    kept = xp.empty(len(order), bool)
    kept[order] = running[1:] - running[left.indptr][rows] > spare
    return backend.unit_rows(sparse.keep_entries(xp, left, kept))
