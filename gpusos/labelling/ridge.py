"""Kernel ridge regression on a weighted mean of the cosine and the second-order score.

Both are products of unit rows that the model holds already, so no kernel matrix is made: the solver only multiplies
by the labelled rows and their transpose. The work is on the host, and linear in the number of labels.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from gpusos.base.host import slices
from gpusos.model import Model

TOLERANCE, MOST_STEPS = 0.01, 24  # of the residual; rankings settle long before it vanishes
MANY_KNOWN = 25_000  # from here on half the steps do, for under half a point of accuracy
TARGETS_AT_ONCE = 16


class Kernel:
    """`share` is the weight of second order. A model without vectors gives it all the weight."""

    def __init__(self, model: Model, share: float) -> None:
        self.model = model.built(_with_smooth_profiles) or model
        self.shares = {2: 1.0} if model.settings.precomputed else {1: 1 - share, 2: share}
        self._rows = {order: self.model.unit_rows(order) for order, weight in self.shares.items() if weight}

    def predict(
        self, known: np.ndarray, targets: np.ndarray, penalties: np.ndarray, asked: np.ndarray | None = None
    ) -> np.ndarray:
        """Fits a column of `targets` at a time to the `known` documents, and scores those `asked`, or else all.

        Each known document has its own penalty: the higher it is, the less the fit need agree with that document.
        """
        ours, theirs = self._taken(known), self._rows if asked is None else self._taken(asked)
        penalties = penalties.astype(np.float32)[:, None]
        steps = MOST_STEPS if len(known) < MANY_KNOWN else MOST_STEPS // 2

        def product(left: dict[int, Any], weights: np.ndarray) -> Any:
            return sum(np.float32(self.shares[order]) * (left[order] @ (ours[order].T @ weights)) for order in ours)

        def work(columns: slice) -> None:
            wanted = np.ascontiguousarray(targets[:, columns], np.float32)
            weights = _solve(lambda step: product(ours, step) + penalties * step, wanted, 1 + penalties, steps)
            scores[:, columns] = product(theirs, weights)

        scores = np.empty((len(self.model) if asked is None else len(asked), targets.shape[1]), np.float32)
        width = targets.shape[1]  # in equal parts, for the threads
        self.model.space.run(work, slices(width, -(-width // -(-width // TARGETS_AT_ONCE))))
        return scores

    def mean_with(self, documents: Any) -> np.ndarray:
        """Each fitted document's mean score with some new ones."""
        model, vectors = self.model, self.model.query_vectors(documents)

        def mean(order: int) -> np.ndarray:
            return model.backend.get(model.scores(order, vectors).mean(np.arange(len(vectors))))

        return model.space.retrying(lambda: np.sum([self.shares[order] * mean(order) for order in self._rows], axis=0))

    def _taken(self, positions: np.ndarray) -> dict[int, Any]:
        return {order: rows[positions] for order, rows in self._rows.items()}


def _with_smooth_profiles(model: Model) -> Model | None:
    """None if the model has them: it must not hold itself."""
    if model.order > 1 and model.settings.profile == "smooth":
        return None
    return model.with_settings(order=2, profile="smooth", keep="auto", diagonal="nearest", precision="high")


def _solve(
    times: Callable[[np.ndarray], np.ndarray], wanted: np.ndarray, diagonal: np.ndarray, steps: int
) -> np.ndarray:
    """Conjugate residuals for each column of `wanted`, preconditioned by the matrix's diagonal.

    Unlike those of conjugate gradients, its residuals shrink at every step, so it may be stopped early.
    """

    def dot(one: np.ndarray, other: np.ndarray) -> np.ndarray:
        return np.einsum("ij,ij->j", one, other) + np.float32(1e-30)  # a column may be 0, or solved already

    found, residual = np.zeros_like(wanted), wanted / diagonal
    step, change, size = np.zeros_like(wanted), np.zeros_like(wanted), np.ones_like(wanted[0])
    enough = TOLERANCE**2 * dot(residual, residual) + 1e-30
    for _ in range(steps):
        image = times(residual)
        size, before = dot(residual, image), size
        step, change = residual + size / before * step, image + size / before * change
        length = size / dot(change, change / diagonal)
        found += length * step
        residual -= length * change / diagonal
        if (dot(residual, residual) <= enough).all():
            break
    return found
