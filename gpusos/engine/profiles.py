"""The definitions of a profile: first the diagonal rule, then the cut or the centring."""

import math
from dataclasses import dataclass
from types import ModuleType

import numpy as np

from gpusos.backends.protocol import Array, Backend, Csr, Top
from gpusos.engine import dense, sparse

DIAGONALS = ("nearest", "keep", "zero")
PROFILES = ("local", "global", "hybrid", "mean", "full", "pearson")
THRESHOLDED = ("global", "hybrid", "mean")  # the cuts whose rows share a threshold
CONSTANT = 1e-6  # a row whose spread is below this share of its mean differs by rounding alone


def kept_per_row(profile: str, keep: int | float | str, count: int) -> int:
    """The `k` that `keep` stands for."""
    if isinstance(keep, str):
        keep = min(256, math.ceil(4 * math.sqrt(count))) if profile == "local" else 0.25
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
        return self.profile == "local" and self.k <= 256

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
        at = xp.arange(len(tile)), dense.best_of(backend, tile, 1).columns[:, 0] if own is None else own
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
        """Profiles under any rule but the local cut, in place, and not yet of unit length."""
        xp = backend.xp
        self.set_diagonal(backend, tile, own)
        if self.profile == "pearson":
            _centre(backend, tile)
        elif self.threshold is not None:
            safe = dense.best_of(backend, tile, min(self.min_keep, tile.shape[1])) if self.min_keep else None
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
