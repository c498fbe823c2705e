"""The definitions of a profile: first the diagonal rule, then the cut or the centring."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from types import ModuleType

import numpy as np

from gpusos.backends.protocol import Array, Backend, Csr, Top, best_of
from gpusos.base.host import Result
from gpusos.engine import dense, sparse
from gpusos.engine.scores.matrix import ScoreMatrix

DIAGONALS = ("nearest", "keep", "zero")
PROFILES = ("smooth", "local", "global", "hybrid", "mean", "full", "pearson")
NEAREST = {"smooth": 6, "local": 4}  # the cuts that keep each row's best; "auto" is this many times √N
THRESHOLDED = ("global", "hybrid", "mean")  # the cuts whose rows share a threshold
CONSTANT = 1e-6  # a row whose spread is below this share of its mean differs by rounding alone
RADIX_PASSES = (12, 10, 9)  # the 31 bits of a positive float32
MOST_SAMPLED = 4096


def kept_per_row(profile: str, keep: int | float | str, count: int) -> int:
    """The `k` that `keep` stands for."""
    if isinstance(keep, str):
        keep = min(256, math.ceil(NEAREST[profile] * math.sqrt(count))) if profile in NEAREST else 0.25
    return min(count, keep if isinstance(keep, int) else max(1, math.ceil(keep * count - 1e-9)))


@dataclass(frozen=True)
class Rule:
    """How a row of scores becomes a profile. `own` is each row's own column, and None for new documents."""

    profile: str
    diagonal: str
    k: int
    min_keep: int
    threshold: float | None = None

    @property
    def is_small_cut(self) -> bool:
        """Under such a cut, sparse products are always in fixed point, and so give the same bits everywhere."""
        return self.profile in NEAREST and self.k <= 256

    @property
    def keeps_graph(self) -> bool:
        """Smooth profiles need theirs for new documents. A large one would only double the room of local profiles."""
        return self.profile == "smooth" or self.is_small_cut

    @property
    def places(self) -> int:
        """Of the neighbour graph that a profile is made from: one more for the diagonal, and one for the floor."""
        return self.k + 1 + (self.profile == "smooth")

    def touches(self, own: Array | None) -> bool:
        """Whether the diagonal rule changes anything. A new document has no diagonal, but it has a nearest."""
        return self.diagonal == "nearest" or (self.diagonal == "zero" and own is not None)

    def new_diagonal(self, xp: ModuleType, old: Array, nearest: Array, is_new: bool) -> Array:
        if self.diagonal != "nearest":
            return old if self.diagonal == "keep" or is_new else xp.zeros_like(old)
        damped = xp.maximum(nearest, old / 4)
        return damped if is_new else xp.maximum(damped, 0)

    def set_diagonal(self, backend: Backend, tile: Array, own: Array | None) -> tuple[Array, Array]:
        """Applies the diagonal rule in place. Returns the column that it concerns in each row, and the new value."""
        xp = backend.xp
        at = xp.arange(len(tile)), best_of(backend, tile, 1).columns[:, 0] if own is None else own
        old = nearest = tile[at]
        if self.diagonal == "nearest":
            tile[at] = -np.inf
            nearest = tile.max(axis=1)
        tile[at] = new = self.new_diagonal(xp, old, nearest, own is None)
        return at[1], new

    def ranked(self, backend: Backend, top: Top, own: Array | None, k: int) -> Top:
        """The best k of each row after the diagonal rule, from its best `k + 1` before it, or from all."""
        xp = backend.xp
        mine = top.columns[:, 0].astype(np.int64) if own is None else own
        # A diagonal that is not listed counts as 0: whatever it was, the rule has the same outcome.
        others, old = backend.without(top, mine)
        nearest = others.scores[:, 0] if others.scores.size else xp.zeros_like(old)
        # The diagonal takes its place by rank, so that copies get the very same row.
        return backend.insert(others, mine, self.new_diagonal(xp, old, nearest, own is None), k)

    def local(self, backend: Backend, top: Top, own: Array | None, width: int) -> Csr:
        """Unit profiles under the local cut."""
        return backend.unit_rows(sparse.from_top(backend, self.ranked(backend, top, own, self.k), width))

    def cut(self, backend: Backend, tile: Array, own: Array | None) -> Array:
        """Profiles under the rules that read whole rows, in place, and not yet of unit length."""
        xp = backend.xp
        self.set_diagonal(backend, tile, own)
        if self.profile == "pearson":
            _centre(backend, tile)
        elif self.threshold is not None:
            safe = best_of(backend, tile, min(self.min_keep, tile.shape[1])) if self.min_keep else None
            xp.maximum(tile, 0, out=tile)
            tile *= tile >= np.float32(self.threshold)
            if safe:
                tile[xp.arange(len(tile))[:, None], safe.columns] = xp.maximum(safe.scores, 0)
        return tile


def _centre(backend: Backend, tile: Array) -> None:
    """Takes each row's mean from it, in place, and empties constant rows."""
    xp, means = backend.xp, backend.moments(tile)[0] / tile.shape[1]
    tile -= means.astype(np.float32)[:, None]
    tile[xp.flatnonzero(is_constant(dense.squared_lengths(xp, tile), means, tile.shape[1]))] = 0


def is_constant(squares: Array, means: Array, width: int) -> Array:
    return squares <= width * (CONSTANT * means) ** 2


def shared_threshold(below: ScoreMatrix, rule: Rule, stage: str) -> float:
    """One threshold for all these rows, with the diagonal as the rule leaves it. For "hybrid" they are the sample."""
    if rule.profile == "global":
        return _kth_of_all(below, rule, stage)
    if rule.profile == "hybrid":
        kth = _each(below, rule, lambda tile: below.backend.kth(tile, rule.k), stage)
        return float(below.backend.get(below.backend.xp.concatenate(list(kth))).mean(dtype=np.float64))
    sums = _each(below, rule, lambda tile: below.backend.moments(tile)[0], stage)
    return float(below.backend.xp.concatenate(list(sums)).mean()) / below.shape[1]


def hybrid_sample(below: ScoreMatrix, seed: int) -> ScoreMatrix:
    size = min(MOST_SAMPLED, -(-len(below) // 5))
    return below.take(below.backend.put(np.sort(np.random.default_rng(seed).choice(len(below), size, replace=False))))


def _each(below: ScoreMatrix, rule: Rule, work: Callable[[Array], Result], stage: str) -> Iterator[Result]:
    def adjusted(rows: slice, tile: Array) -> Result:
        rule.set_diagonal(below.backend, tile, below.own_of(rows))
        return work(tile)

    return below.each_tile(adjusted, stage)


def _kth_of_all(below: ScoreMatrix, rule: Rule, stage: str) -> float:
    """The (k·M)-th largest value exactly, by radix selection; 0 if it is not positive, as cuts keep no less."""
    wanted, prefix, known = rule.k * len(below), 0, 1
    for bits in RADIX_PASSES:
        from_top = np.cumsum(_histogram(below, rule, prefix, known, bits, stage)[::-1])
        if from_top[-1] < wanted:
            return 0.0
        above = int(np.searchsorted(from_top, wanted))
        wanted -= int(from_top[above - 1]) if above else 0
        prefix, known = prefix << bits | (2**bits - 1 - above), known + bits
    return float(np.uint32(prefix).view(np.float32))


def _histogram(below: ScoreMatrix, rule: Rule, prefix: int, known: int, bits: int, stage: str) -> np.ndarray:
    backend = below.backend
    return backend.get(sum(_each(below, rule, lambda tile: backend.histogram(tile, prefix, known, bits), stage)))


class LazyProfiles(ScoreMatrix):
    """Unit profiles, made again from the scores below whenever they are read."""

    def __init__(self, below: ScoreMatrix, rule: Rule) -> None:
        super().__init__(below.space, below.shape, whole=False)
        self.below, self.rule = below, rule

    def take(self, positions: Array) -> "LazyProfiles":
        return LazyProfiles(self.below.take(positions), self.rule)

    def tiles(self) -> list[slice]:
        return self.below.tiles()

    def tile(self, rows: slice) -> Array:
        tile = self.rule.cut(self.backend, self.below.tile(rows), self.below.own_of(rows))
        return dense.normalize(self.backend.xp, tile)


class MeasuredProfiles(ScoreMatrix):
    """`LazyProfiles` for the collection, with each row's diagonal, mean and scale found once."""

    def __init__(self, below: ScoreMatrix, rule: Rule, stage: str) -> None:
        super().__init__(below.space, below.shape, whole=True)
        xp, self.below, self.centred = self.backend.xp, below, rule.profile == "pearson"

        def measure(rows: slice, tile: Array) -> Array:
            _, diagonal = rule.set_diagonal(self.backend, tile, below.own_of(rows))
            sums, squares = self.backend.moments(tile)
            means = sums * (self.centred / tile.shape[1])
            squares -= sums * means  # in float64; where that loses too much, the route is not `accurate` anyway
            squares *= ~is_constant(squares, means, tile.shape[1])
            return xp.stack([diagonal.astype(np.float64), means, dense.inverse_lengths(xp, squares)])

        self.diagonal, self.means, self.scales = xp.hstack(list(below.each_tile(measure, stage))).astype(np.float32)

    def take(self, positions: Array) -> "MeasuredProfiles":
        parts = {name: getattr(self, name)[positions] for name in ("diagonal", "means", "scales")}
        return self._with(len(positions), self.own_of(positions), below=self.below.take(positions), **parts)

    def tile(self, rows: slice) -> Array:
        tile = self.below.tile(rows)
        tile[self.backend.xp.arange(len(tile)), self.own_of(rows)] = self.diagonal[rows]
        if self.centred:
            tile -= self.means[rows, None]
        tile *= self.scales[rows, None]
        return tile
