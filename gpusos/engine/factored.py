"""Full and Pearson similarity without storing the N×N profiles.

The profiles are `P = B + D - m 1ᵀ`: `D` is what the diagonal rule adds, and `m` the row means (0 for "full"). Since
`B = X Xᵀ`, a product with `P` is a product with `X`. That takes differences of large terms, so each route reports
whether it is `accurate` for the data at hand; if not, the step stores its profiles.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from gpusos.backends.protocol import Array, Csr
from gpusos.base.errors import Message, Parameter
from gpusos.base.host import require_room
from gpusos.engine import dense, profiles, sparse
from gpusos.engine.profiles import LazyProfiles, MeasuredProfiles, Rule
from gpusos.engine.scores.cosines import IdenticalRows, repeated
from gpusos.engine.scores.dense import DenseScores, PanelScores
from gpusos.engine.scores.matrix import ScoreMatrix, StoredScores, sparse_tiles

MOST_GAIN = 100  # the factor by which a route may magnify float32 rounding


@dataclass(frozen=True)
class Factors:
    """Sparse matrices with `outer @ inner` equal to `B` off the diagonal. No `inner` stands for the identity."""

    outer: Csr
    inner: Csr | None
    diagonal: Array


def factors_of_vectors(vectors: StoredScores) -> Factors:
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

    outer = StoredScores(space, outer).rewritten(renumbered)

    def squares(rows: slice) -> Array:
        part = outer[rows]
        terms = (xp.square(part.data, dtype=np.float64) * 2.0**60).astype(np.int64)  # so that order does not matter
        return sparse.row_sums(xp, part.indptr, terms) / 2.0**60

    tiles = sparse_tiles(space, outer, len(outer))
    turned = space.map(lambda rows: (rows, sparse.transpose(xp, outer[rows])), tiles)
    inner = sparse.side_by_side(xp, turned, sparse.offsets(xp, counts[shared]), len(outer))
    return Factors(outer, inner, xp.concatenate(list(space.map(squares, tiles))))


def factors_of_scores(scores: StoredScores) -> Factors:
    xp = scores.backend.xp

    def off_diagonal(rows: slice, part: Csr) -> Csr:
        return replace(part, data=part.data * (part.indices != rows.start + sparse.row_of_entries(xp, part.indptr)))

    return Factors(scores.rewritten(off_diagonal), None, xp.zeros(len(scores)))


class FactoredScores(PanelScores):
    """`P Tᵀ = X (Xᵀ Tᵀ) + D Tᵀ` for a panel `T` of profiles. The means drop out, as a centred row adds up to 0."""

    def __init__(self, measured: MeasuredProfiles, factors: Factors, documents: Array) -> None:
        xp, left = measured.backend.xp, measured.take(documents)

        def scaled(rows: slice, part: Csr) -> Csr:
            return replace(part, data=part.data * left.scales[rows][sparse.row_of_entries(xp, part.indptr)])

        right = StoredScores(measured.space, factors.outer, documents).rewritten(scaled)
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

    def __init__(
        self, below: ScoreMatrix, rule: Rule, factors: Factors, groups: IdenticalRows | None, stage: str
    ) -> None:
        xp, measured = below.backend.xp, MeasuredProfiles(below, rule, stage)
        self.rule, self.groups = rule, groups
        scales = measured.scales.astype(np.float64)
        gain = xp.maximum(factors.diagonal * scales, len(below) * (measured.means * scales) ** 2)
        self.accurate = bool(gain.max() <= MOST_GAIN)
        self.product = FactoredScores(measured, factors, groups.firsts if groups else below.own)
        self.scores = repeated(self.product, groups)

    def against(self, below: ScoreMatrix, vectors: Array) -> ScoreMatrix:
        return repeated(self.product.against(LazyProfiles(below, self.rule)), self.groups)


class DenseFactored:
    """Second order on dense input, at about the cost of first order.

    With `Y` the vectors less their mean (for "full", as they are), `P = X Yᵀ + D - d 1ᵀ/N`. In the eigenbasis of
    `YᵀY = diag(λ)`, and with `b = d y`, the product of two different profiles is `Σ (λ x x' + x b' + b x') - d d'/N`.
    That equals `Σ (p q' + q p') - d d'/N` for `p = t x` and `q = (λ x / 2 + b) / t`: one GEMM of twice the width.
    With `t² = λ / 2` neither is large. All but that GEMM is in float64.
    """

    def __init__(
        self, below: ScoreMatrix, rule: Rule, vectors: Array, groups: IdenticalRows | None, fast: bool, stage: str
    ) -> None:
        xp, space, count = below.backend.xp, below.space, len(vectors)
        self.rule, self.groups, self.vectors, self.space = rule, groups, vectors, space
        self.shifted = rule.diagonal != "keep"
        self.width = 2 * vectors.shape[1] + 1 if self.shifted else vectors.shape[1]
        needed, what = 4 * count * self.width * (1 + self.shifted), f'"{rule.profile}" profiles of {count:,} documents'
        advice = Message("use ", Parameter("profile", "smooth"), ", or narrower vectors")
        require_room(needed, below.backend.free_bytes(), what, advice)
        self.centring = 1 / count if rule.profile == "pearson" else 0.0
        self.mean = vectors.sum(axis=0, dtype=np.float64) * self.centring
        centred = (vectors[rows] - self.mean for rows in space.tiles(*vectors.shape))
        spectrum, self.basis = xp.linalg.eigh(sum(part.T @ part for part in centred))
        self.spectrum = xp.maximum(spectrum, 0)

        _, self.shifts = self._diagonal_change(below, stage)
        self.balance = xp.sqrt(self.spectrum / 2 + 1e-12 * self.spectrum.max() + 1e-60)
        documents = groups.firsts if groups else below.own
        left, self.scales = self._operand(StoredScores(space, vectors, documents), documents, self.shifts[documents])
        self.accurate = all(
            dense.squared_lengths(xp, left[rows]).max() <= MOST_GAIN for rows in space.tiles(*left.shape)
        )
        width = vectors.shape[1]
        right = xp.hstack([left[:, width:-1], left[:, :width], -left[:, -1:]]) if self.shifted else left
        self.product = DenseScores(space, left, right, self.scales > 0, fast)
        self.product.route = "factored"
        self.scores = repeated(self.product, groups)

    def _diagonal_change(self, below: ScoreMatrix, stage: str) -> tuple[Array, Array]:
        """The column that the diagonal rule concerns in each row, and what it adds there."""
        xp, own = below.backend.xp, below.own
        if not self.rule.touches(own):
            return xp.zeros(len(below), np.int64), xp.zeros(len(below))
        if own is not None:
            old = nearest = xp.asarray(StoredScores(self.space, self.vectors).filled(), np.float32)
        if self.rule.diagonal == "nearest":
            top = below.best(2, stage)
            if own is None:
                old = top.scores[:, 0]
            column = top.columns[:, 0] if own is None else own
            nearest = below.backend.without(top, column.astype(np.int64))[0].scores[:, 0]
        new = self.rule.new_diagonal(xp, old, nearest, own is None)
        return top.columns[:, 0] if own is None else own, new.astype(np.float64) - old

    def _operand(self, vectors: StoredScores, columns: Array, shifts: Array) -> tuple[Array, Array]:
        """The GEMM's left operand for these vectors, and the scales that give their profiles unit length."""
        xp = self.space.backend.xp
        operand = xp.empty((len(vectors), self.width), np.float32)

        def work(rows: slice) -> Array:
            x, d = xp.asarray(vectors.part(rows), np.float64) @ self.basis, shifts[rows]
            squares, parts = xp.square(x) @ self.spectrum, [x * xp.sqrt(self.spectrum)]
            if self.shifted:
                b = d[:, None] * ((self.vectors[columns[rows]] - self.mean) @ self.basis)
                squares += 2 * (x * b).sum(axis=1) + d * d * (1 - self.centring)
                parts = [x * self.balance, (x * self.spectrum / 2 + b) / self.balance, d[:, None] * self.centring**0.5]
            constant = profiles.is_constant(squares, x @ (self.mean @ self.basis), len(self.vectors))
            scales = dense.inverse_lengths(xp, squares * ~constant)
            operand[rows] = xp.hstack(parts) * scales[:, None]
            return scales

        return operand, xp.concatenate(list(self.space.map(work, self.space.tiles(len(vectors), 4 * len(self.mean)))))

    def against(self, below: ScoreMatrix, vectors: Array) -> ScoreMatrix:
        columns, shifts = self._diagonal_change(below, "")
        left, scales = self._operand(StoredScores(self.space, vectors), columns, shifts)
        # Where a new document and its nearest change the same column, their product has one term more.
        nearest = self.groups.of_row[columns] if self.groups else columns
        score = (left.astype(np.float64) * self.product.right[nearest]).sum(axis=1)
        score += shifts * scales * self.shifts[columns] * self.scales[nearest]
        pinned = below.backend.get(nearest), below.backend.get(score).astype(np.float32)
        return repeated(self.product.against(left, pinned), self.groups)
