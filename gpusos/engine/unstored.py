"""Profiles that are made again whenever they are read."""

import numpy as np

from gpusos.backends.protocol import Array
from gpusos.engine import dense, profiles
from gpusos.engine.profiles import Rule
from gpusos.engine.rows import Rows


class Unstored(Rows):
    """Unit profiles, made again from the scores below whenever they are read."""

    def __init__(self, below: Rows, rule: Rule) -> None:
        super().__init__(below.space, below.shape, whole=False)
        self.below, self.rule = below, rule

    def take(self, positions: Array) -> "Unstored":
        return Unstored(self.below.take(positions), self.rule)

    def tiles(self) -> list[slice]:
        return self.below.tiles()

    def tile(self, rows: slice) -> Array:
        tile = self.rule.cut(self.backend, self.below.tile(rows), self.below.own_of(rows))
        return dense.normalize(self.backend.xp, tile)


class Measured(Rows):
    """`Unstored` for the collection, with each row's diagonal, mean and scale found once."""

    def __init__(self, below: Rows, rule: Rule, stage: str) -> None:
        super().__init__(below.space, below.shape, whole=True)
        xp, self.below, self.centred = self.backend.xp, below, rule.profile == "pearson"

        def measure(rows: slice, tile: Array) -> Array:
            _, diagonal = rule.set_diagonal(self.backend, tile, below.own_of(rows))
            sums, squares = self.backend.moments(tile)
            means = sums * (self.centred / tile.shape[1])
            squares -= sums * means  # in float64; where that loses too much, the route is not `accurate` anyway
            squares *= ~profiles.is_constant(squares, means, tile.shape[1])
            return xp.stack([diagonal.astype(np.float64), means, dense.inverse_lengths(xp, squares)])

        self.diagonal, self.means, self.scales = xp.hstack(list(below.each_tile(measure, stage))).astype(np.float32)

    def take(self, positions: Array) -> "Measured":
        parts = {name: getattr(self, name)[positions] for name in ("diagonal", "means", "scales")}
        return self._with(len(positions), self.own_of(positions), below=self.below.take(positions), **parts)

    def tile(self, rows: slice) -> Array:
        tile = self.below.tile(rows)
        tile[self.backend.xp.arange(len(tile)), self.own_of(rows)] = self.diagonal[rows]
        if self.centred:
            tile -= self.means[rows, None]
        tile *= self.scales[rows, None]
        return tile
