"""Full and Pearson similarity of sparse vectors, without storing the N×N profiles.

The profiles are `P = B + D - m 1ᵀ`: `D` is what the diagonal rule adds, and `m` the row means (0 for "full"). Since
`B = X Xᵀ`, a product with `P` is a product with `X`. That takes differences of large terms, so the route reports
whether it is `accurate` for the data at hand; if not, the step stores its profiles.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from gpusos.backends.protocol import Array, Csr
from gpusos.engine import sparse
from gpusos.engine.copies import Groups, repeated
from gpusos.engine.products import PanelProduct
from gpusos.engine.profiles import Rule
from gpusos.engine.rows import Rows
from gpusos.engine.stored import Stored, sparse_tiles
from gpusos.engine.unstored import Measured, Unstored

MOST_GAIN = 100  # the factor by which a route may magnify float32 rounding


@dataclass(frozen=True)
class Factors:
    """Sparse matrices with `outer @ inner` equal to `B` off the diagonal. No `inner` stands for the identity."""

    outer: Csr
    inner: Csr | None
    diagonal: Array


def factors_of_vectors(vectors: Stored) -> Factors:
    """A feature of one document adds to the diagonal alone, so it is left out. The commonest features come first."""
    space, xp = vectors.space, vectors.backend.xp
    outer = vectors.with_copies()
    counts = space.backend.statistics(outer, count=True).frequencies.astype(np.int64)
    shared = xp.argsort(xp.arange(outer.width) - counts * outer.width)[
        : max(1, int((space.backend.get(counts) > 1).sum()))
    ]
    places = xp.full(outer.width, -1, np.int32)
    places[shared] = xp.arange(len(shared), dtype=np.int32)

    def renumbered(_: slice, part: Csr) -> Csr:
        place = places[part.indices]
        return sparse.keep_entries(xp, Csr(part.indptr, place, part.data, len(shared)), place >= 0)

    outer = Stored(space, outer).rewritten(renumbered)

    def squares(rows: slice) -> Array:
        part = outer[rows]
        terms = (xp.square(part.data, dtype=np.float64) * 2.0**60).astype(np.int64)  # so that order does not matter
        return sparse.row_sums(xp, part.indptr, terms) / 2.0**60

    tiles = sparse_tiles(space, outer, len(outer))
    turned = space.map(lambda rows: (rows, sparse.transpose(xp, outer[rows])), tiles)
    inner = sparse.side_by_side(xp, turned, sparse.offsets(xp, counts[shared]), len(outer))
    return Factors(outer, inner, xp.concatenate(list(space.map(squares, tiles))))


def factors_of_scores(scores: Stored) -> Factors:
    xp = scores.backend.xp

    def off_diagonal(rows: slice, part: Csr) -> Csr:
        return replace(part, data=part.data * (part.indices != rows.start + sparse.row_of_entries(xp, part.indptr)))

    return Factors(scores.rewritten(off_diagonal), None, xp.zeros(len(scores)))


class FactoredProduct(PanelProduct):
    """`P Tᵀ = X (Xᵀ Tᵀ) + D Tᵀ` for a panel `T` of profiles. The means drop out, as a centred row adds up to 0."""

    def __init__(self, measured: Measured, factors: Factors, documents: Array) -> None:
        xp, left = measured.backend.xp, measured.take(documents)

        def scaled(rows: slice, part: Csr) -> Csr:
            return replace(part, data=part.data * left.scales[rows][sparse.row_of_entries(xp, part.indptr)])

        right = Stored(measured.space, factors.outer, documents).rewritten(scaled)
        super().__init__(measured.space, left, right, left.scales > 0)
        self.inner, self.documents = factors.inner, documents
        self.shifts = ((left.diagonal - factors.diagonal[documents]) * left.scales).astype(np.float32)
        self.time_per_score *= 2

    def products(self, rows: slice, columns: list[slice]) -> Iterator[Array]:
        panel = self.backend.transpose(self.left.tile(rows))
        features = panel if self.inner is None else self.backend.sparse_times_dense(self.inner, panel)
        for span in columns:
            block = self.backend.sparse_times_dense(self.right[span], features)
            shifted = panel[self.documents[span]]
            shifted *= self.shifts[span, None]
            block += shifted
            yield block.T


class SparseFactored:
    """Second order on sparse input: N² time, and no N² memory."""

    def __init__(self, below: Rows, rule: Rule, factors: Factors, groups: Groups | None, stage: str) -> None:
        xp, measured = below.backend.xp, Measured(below, rule, stage)
        self.rule, self.groups = rule, groups
        scales = measured.scales.astype(np.float64)
        gain = xp.maximum(factors.diagonal * scales, len(below) * (measured.means * scales) ** 2)
        self.accurate = bool(gain.max() <= MOST_GAIN)
        self.product = FactoredProduct(measured, factors, groups.firsts if groups else below.own)
        self.rows = repeated(self.product, groups)

    def against(self, below: Rows, vectors: Array) -> Rows:
        return repeated(self.product.against(Unstored(below, self.rule)), self.groups)
