"""First order and its steps up, for the collection and for new documents."""

import sys
from dataclasses import replace
from typing import Any

import numpy as np

from gpusos.backends.protocol import Array, Csr, Top
from gpusos.engine import dense, sparse
from gpusos.engine.chunks import Chunked, Runner
from gpusos.engine.copies import held_once
from gpusos.engine.cosines import Cosines
from gpusos.engine.fixed_point import SparseProduct
from gpusos.engine.planner import Plan
from gpusos.engine.rows import Rows
from gpusos.engine.state import HeldRows, Method, State
from gpusos.engine.steps import Held, Step, fit_step, held_step
from gpusos.engine.stored import Matrix, Stored, as_dense, as_sparse, moved
from gpusos.engine.workspace import Workspace

ORDERS = ("first order", "second order", "third order")


class Model:
    """The scores at each order. Made by `fit` or `restore`."""

    def __init__(self, method: Method, data: Stored, features: Array | None, runner: Runner | None) -> None:
        self.space, self.method, self.data, self.features, self.runner = data.space, method, data, features, runner
        self.steps: list[Step] = []
        self.orders: list[Rows] = []
        self.first = None if method.precomputed else Cosines(data, method.fixed_point, self._is_fast(1))
        if runner:
            runner.begin(self.state())
        self._add_order(self.first.rows if self.first else data, self.first)

    def __del__(self) -> None:
        """A GPU's pool would keep this model's memory from other libraries in the process."""
        backend = self.space.backend
        vars(self).clear()
        if not sys.is_finalizing():
            backend.release()

    @classmethod
    def fit(cls, space: Workspace, data: Matrix, method: Method, runner: Runner | None = None) -> "Model":
        """`data` is unit vectors, or the first-order scores if they are precomputed. The model takes it over."""
        xp, features = space.backend.xp, None
        if method.precomputed:
            held = Stored(space, data, whole=True)
        else:
            if isinstance(data, Csr) and (features := _few_columns(space, data)) is not None:
                data = Stored(space, data).rewritten(lambda _, part: sparse.keep_columns(xp, part, features))
            held = held_once(space, data)
        model = cls(method, held, features, runner)
        while len(model.orders) < method.order:
            model._add_step(model._next_step())
        return model

    @classmethod
    def restore(cls, space: Workspace, state: State, runner: Runner | None = None) -> "Model":
        put, method = space.backend.put, state.method

        def stored(held: HeldRows, whole: bool = False) -> Stored:
            return Stored(space, moved(put, held.matrix), held.index, whole)

        features = None if state.features is None else put(state.features)
        model = cls(method, stored(state.data, method.precomputed), features, runner)
        for order, step in enumerate(state.steps, 2):
            if step.profiles is None:
                model._add_step(model._next_step())
            else:
                rule = replace(method.rule, threshold=step.threshold)
                model._add_step(held_step(rule, stored(step.profiles), step.kept, model._is_fast(order)))
        return model

    def state(self, order: int | None = None) -> State:
        """The model on the host; with `order`, as if it ended there."""
        method, steps = self.method, self.steps
        if order is not None:
            method, steps = replace(method, order=order, fast=self._is_fast(order)), steps[: order - 1]
        features = None if self.features is None else self.space.backend.get(self.features)
        return State(method, self.data.state(), features, tuple(step.state() for step in steps))

    def _is_fast(self, order: int) -> bool:
        return self.method.fast and order == self.method.order

    def _next_step(self) -> Step:
        order, method = len(self.orders) + 1, self.method
        first = self.first if order == 2 else None
        return fit_step(self.orders[-1], first, method.rule, method.seed, self._is_fast(order), ORDERS[order - 2])

    def _add_step(self, step: Step) -> None:
        self.steps.append(step)
        self._add_order(step.above.rows, step.above.cosines if isinstance(step.above, Held) else None)

    def _add_order(self, rows: Rows, cosines: Cosines | None) -> None:
        order = len(self.orders) + 1
        if self.runner and not isinstance(rows, Stored):
            if cosines:  # the cosines of any vectors are a first order, so workers need those vectors alone
                method = Method(1, self.method.rule, False, self._is_fast(order), 0, rows.route == "sparse")
                rows = Chunked(rows, self.runner, order, lambda: State(method, cosines.vectors.state(), None, ()))
            else:
                rows = Chunked(rows, self.runner, order, lambda: self.state(order))
        self.orders.append(rows)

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
        rows = self._against(queries)
        for step in self.steps:
            rows = step.above.against(rows, queries)
        return rows

    def first_order(self, queries: Matrix) -> Rows:
        """The first-order scores of new documents."""
        return self._against(self._like_fitted(queries))

    def _against(self, queries: Matrix) -> Rows:
        return self.first.against(queries) if self.first else Stored(self.space, queries)

    def first_order_at(self, rows: Array, columns: Array, queries: Matrix | None) -> Array:
        """The first-order scores of single pairs."""
        space, xp, put = self.space, self.space.backend.xp, self.space.backend.put
        left = None if queries is None else Stored(space, self._like_fitted(queries))
        if self.first is None:
            return _entries(left or self.data, put(rows), put(columns))
        right = self.data
        left = left or right
        rows, columns = left.held_at(rows), right.held_at(columns)
        if isinstance(right.matrix, Csr):
            wide = not isinstance(self.first.product, SparseProduct) or self.first.product.right.wide
            rows, columns = put(rows.astype(np.int32)), put(columns.astype(np.int32))

            def work(at: slice) -> Array:
                return space.backend.sparse_scores(left.matrix, right.matrix, rows[at], columns[at], wide)

            return xp.concatenate(list(space.map(work, space.tiles(len(rows), 16))))

        def dot(at: slice) -> Array:
            return space.backend.moments(left.matrix[put(rows[at])] * right.matrix[put(columns[at])])[0]

        dots = xp.concatenate(list(space.map(dot, space.tiles(len(rows), right.shape[1]))))
        return xp.clip(dots, -1, 1).astype(np.float32)

    def nearest_in_profiles(self, k: int) -> Top | None:
        """Each document's k first-order neighbours, on the host, if local profiles hold them: no product is needed.

        The scores are right to within rounding, and places beyond a row's positive scores are filler.
        """
        backend, profiles = self.space.backend, self.steps[0].profiles if self.steps else None
        if profiles is None or self.method.rule.profile != "local" or k >= self.method.rule.k:
            return None
        xp, own = backend.xp, backend.xp.arange(len(profiles))
        columns, weights = dense.join(xp, profiles.top(k + 1, lambda rows, top: backend.without(top, own[rows])[0], ""))
        lengths = self.first_order_at(own, columns[:, 0].astype(np.int64), None) / xp.maximum(weights[:, 0], 1e-30)
        return Top(backend.get(columns), backend.get(weights * lengths[:, None]))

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


def _few_columns(space: Workspace, vectors: Csr) -> Array | None:
    """The columns in use, if they are few among many, as after hashing: postings take room for every column."""
    if vectors.width <= 2**16 + len(vectors.data) // 16:
        return None
    xp = space.backend.xp
    used = xp.unique(xp.concatenate([vectors.indices, xp.zeros(1, np.int32)]))  # never none
    return used if 2 * len(used) < vectors.width else None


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
