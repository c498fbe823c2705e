"""First order and its steps up, for the collection and for new documents."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gpusos.backends.protocol import Array, Csr
from gpusos.engine import sparse
from gpusos.engine.cosines import Cosines
from gpusos.engine.planner import Plan
from gpusos.engine.profiles import Rule
from gpusos.engine.rows import Matrix, Rows, Stored, as_dense, as_sparse
from gpusos.engine.steps import Step, fit_step
from gpusos.engine.workspace import Workspace

ORDERS = ("first order", "second order", "third order")
MOST_FIXED_POINT = 256  # up to this local cut, sparse input gives the same bits everywhere


@dataclass(frozen=True)
class Method:
    order: int
    rule: Rule
    precomputed: bool
    fast: bool
    seed: int


class Model:
    """`data` is unit vectors, or the first-order scores if they are precomputed. The model takes it over."""

    def __init__(self, space: Workspace, data: Matrix, method: Method) -> None:
        self.space, self.method = space, method
        xp, rule = space.backend.xp, method.rule
        fixed_point = isinstance(data, Csr) and rule.profile == "local" and rule.k <= MOST_FIXED_POINT
        self.features: Array | None = None  # the columns in use, where those are few among many
        self.first: Cosines | None = None
        if method.precomputed:
            self.data = Stored(space, data, whole=True)
        else:
            if isinstance(data, Csr) and data.width > 2 * len(data.data) + 2**16:
                self.features = xp.union1d(data.indices, xp.zeros(1, np.int32))
            self.first = Cosines(space, self._narrowed(data), fixed_point, method.fast and method.order == 1)
            self.data = self.first.vectors
        self.orders: list[Rows] = [self.first.rows if self.first else self.data]
        self.steps: list[Step] = []
        for order in range(2, method.order + 1):
            step = fit_step(
                self.orders[-1],
                self.first if order == 2 else None,
                rule,
                seed=method.seed,
                fixed_point=fixed_point,
                fast=method.fast and order == method.order,
                stage=ORDERS[order - 2],
            )
            self.steps.append(step)
            self.orders.append(step.above.rows)

    def _narrowed(self, vectors: Matrix) -> Matrix:
        if self.features is None:
            return vectors
        return sparse.keep_columns(self.space.backend.xp, as_sparse(self.space, vectors), self.features)

    def _like_fitted(self, queries: Matrix) -> Matrix:
        if self.first is None:
            return queries
        return (as_sparse if isinstance(self.data.matrix, Csr) else as_dense)(self.space, self._narrowed(queries))

    def scores(self, queries: Matrix | None, positions: Array | None) -> Rows:
        """The scores at the model's order: of new documents, of the documents at `positions`, or of all."""
        if queries is None:
            return self.orders[-1] if positions is None else self.orders[-1].take(positions)
        queries = self._like_fitted(queries)
        rows = self.first.against(queries) if self.first else Stored(self.space, queries)
        for step in self.steps:
            rows = step.above.against(rows, queries)
        return rows

    def first_order_at(self, rows: Array, columns: Array, queries: Matrix | None) -> Array:
        """The first-order scores of single pairs."""
        space, xp = self.space, self.space.backend.xp
        left = None if queries is None else Stored(space, self._like_fitted(queries))
        if self.first is None:
            return _entries(left or self.data, rows, columns)
        right = self.data
        left = left or right
        rows, columns = left.held_at(rows), right.held_at(columns)
        if isinstance(right.matrix, Csr):
            wide = getattr(self.first.product, "wide", True)
            rows, columns = rows.astype(np.int32), columns.astype(np.int32)

            def work(at: slice) -> Array:
                return space.backend.sparse_scores(left.matrix, right.matrix, rows[at], columns[at], wide)

            return xp.concatenate(list(space.map(work, space.tiles(len(rows), 16))))

        def dot(at: slice) -> Array:
            return (left.matrix[rows[at]] * right.matrix[columns[at]]).sum(axis=1, dtype=np.float64)

        dots = xp.concatenate(list(space.map(dot, space.tiles(len(rows), right.shape[1]))))
        return xp.clip(dots, -1, 1).astype(np.float32)

    def shared(self, i: int, j: int) -> tuple[list[tuple[Any, float]], list[tuple[int, float]]]:
        """What each feature adds to the cosine of two documents, and what each document adds to their score."""
        both = self.space.backend.put(np.array([i, j]))
        terms = _contributions(self.data.take(both)) if self.first else []
        if self.features is not None:
            features = self.space.backend.get(self.features)
            terms = [(int(features[column]), share) for column, share in terms]
        return terms, _contributions(self.steps[-1].profiles.take(both)) if self.steps else []

    def plan(self, fallback: str | None, scale: float) -> Plan:
        """`scale` is what precomputed scores were multiplied by."""
        thresholds = [step.rule.threshold for step in self.steps]
        if thresholds and thresholds[0] is not None:
            thresholds[0] /= scale
        return Plan(
            device=self.space.backend.name,
            description=self.space.backend.description,
            fallback=fallback,
            documents=len(self.data),
            empty=int((~self.data.filled()).sum()),
            routes=tuple(rows.route for rows in self.orders),
            memory=self.space.memory,
            tile_rows=self.orders[-1].tiles()[0].stop,
            kept=tuple(step.kept for step in self.steps),
            thresholds=tuple(thresholds),
        )


def _contributions(two: Rows) -> list[tuple[int, float]]:
    first, second = two.backend.get(two.tile(slice(0, 2))).astype(np.float64)
    columns = np.flatnonzero(first * second)
    shares = first[columns] * second[columns]
    order = np.argsort(-shares, kind="stable")
    return list(zip(columns[order].tolist(), shares[order].tolist(), strict=True))


def _entries(scores: Rows, rows: Array, columns: Array) -> Array:
    xp = scores.backend.xp
    distinct, inverse = xp.unique(rows, return_inverse=True)
    out = xp.empty(len(rows), np.float32)

    def pick(span: slice, tile: Array) -> None:
        inside = xp.flatnonzero((inverse >= span.start) & (inverse < span.stop))
        out[inside] = tile[inverse[inside] - span.start, columns[inside]]

    list(scores.take(distinct).each_tile(pick, ""))
    return out
