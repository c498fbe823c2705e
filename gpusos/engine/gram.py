"""Full and Pearson similarity of dense vectors, at about the cost of first order.

With `Y` the vectors less their mean (for "full", as they are), `P = X Yᵀ + D - d 1ᵀ/N`. In the eigenbasis of
`YᵀY = diag(λ)`, and with `b = d y`, the product of two different profiles is `Σ (λ x x' + x b' + b x') - d d'/N`.
That equals `Σ (p q' + q p') - d d'/N` for `p = t x` and `q = (λ x / 2 + b) / t`: one GEMM of twice the width.
With `t² = λ / 2` neither is large. All but that GEMM is in float64.
"""

import numpy as np

from gpusos.backends.protocol import Array
from gpusos.base.sizes import require_room
from gpusos.engine import dense, profiles
from gpusos.engine.copies import Groups, repeated
from gpusos.engine.factored import MOST_GAIN
from gpusos.engine.products import DenseProduct
from gpusos.engine.profiles import Rule
from gpusos.engine.rows import Rows
from gpusos.engine.stored import Stored


class Gram:
    """Like `SparseFactored`, it reports whether it is `accurate` for the data at hand."""

    def __init__(self, below: Rows, rule: Rule, vectors: Array, groups: Groups | None, fast: bool, stage: str) -> None:
        xp, space, count = below.backend.xp, below.space, len(vectors)
        self.rule, self.groups, self.vectors, self.space = rule, groups, vectors, space
        self.shifted = rule.diagonal != "keep"
        self.width = 2 * vectors.shape[1] + 1 if self.shifted else vectors.shape[1]
        needed, what = 4 * count * self.width * (1 + self.shifted), f'"{rule.profile}" profiles of {count:,} documents'
        require_room(needed, below.backend.free_bytes(), what, 'use profile="local", or narrower vectors')
        self.centring = 1 / count if rule.profile == "pearson" else 0.0
        self.mean = vectors.sum(axis=0, dtype=np.float64) * self.centring
        centred = (vectors[rows] - self.mean for rows in space.tiles(*vectors.shape))
        spectrum, self.basis = xp.linalg.eigh(sum(part.T @ part for part in centred))
        self.spectrum = xp.maximum(spectrum, 0)

        _, self.shifts = self._diagonal_change(below, stage)
        self.balance = xp.sqrt(self.spectrum / 2 + 1e-12 * self.spectrum.max() + 1e-60)
        documents = groups.firsts if groups else below.own
        left, self.scales = self._operand(Stored(space, vectors, documents), documents, self.shifts[documents])
        self.accurate = all(
            dense.squared_lengths(xp, left[rows]).max() <= MOST_GAIN for rows in space.tiles(*left.shape)
        )
        width = vectors.shape[1]
        right = xp.hstack([left[:, width:-1], left[:, :width], -left[:, -1:]]) if self.shifted else left
        self.product = DenseProduct(space, left, right, self.scales > 0, fast)
        self.product.route = "factored"
        self.rows = repeated(self.product, groups)

    def _diagonal_change(self, below: Rows, stage: str) -> tuple[Array, Array]:
        """The column that the diagonal rule concerns in each row, and what it adds there."""
        xp, own = below.backend.xp, below.own
        if not self.rule.touches(own):
            return xp.zeros(len(below), np.int64), xp.zeros(len(below))
        if own is not None:
            old = nearest = xp.asarray(Stored(self.space, self.vectors).filled(), np.float32)
        if self.rule.diagonal == "nearest":
            top = dense.join(xp, below.top(2, lambda _, top: top, stage))
            if own is None:
                old = top.scores[:, 0]
            column = top.columns[:, 0] if own is None else own
            nearest = below.backend.without(top, column.astype(np.int64))[0].scores[:, 0]
        new = self.rule.new_diagonal(xp, old, nearest, own is None)
        return top.columns[:, 0] if own is None else own, new.astype(np.float64) - old

    def _operand(self, vectors: Stored, columns: Array, shifts: Array) -> tuple[Array, Array]:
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

    def against(self, below: Rows, vectors: Array) -> Rows:
        columns, shifts = self._diagonal_change(below, "")
        left, scales = self._operand(Stored(self.space, vectors), columns, shifts)
        # Where a new document and its nearest change the same column, their product has one term more.
        nearest = self.groups.of_row[columns] if self.groups else columns
        score = (left.astype(np.float64) * self.product.right[nearest]).sum(axis=1)
        score += shifts * scales * self.shifts[columns] * self.scales[nearest]
        pinned = below.backend.get(nearest), below.backend.get(score).astype(np.float32)
        return repeated(self.product.against(left, pinned), self.groups)
