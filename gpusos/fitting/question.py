"""The rows that a user asks about, and the answers for them on the host."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.sparse as sp

from gpusos.backends import host
from gpusos.backends.protocol import Top
from gpusos.base import checks
from gpusos.base.sizes import require_room
from gpusos.collection import Collection
from gpusos.engine import answers, dense
from gpusos.engine.model import ORDERS, Model
from gpusos.engine.rows import Rows
from gpusos.intake.intake import Intake
from gpusos.results import Neighbors

BATCH_PLACES = 2**18  # neighbours in a batch: enough to write efficiently


class Question:
    """New `queries`, or the fitted documents at the positions `rows`, or else all of them."""

    def __init__(self, model: Model, intake: Intake, collection: Collection | None, queries: Any, rows: Any) -> None:
        if queries is not None and rows is not None:
            raise ValueError("give either queries or rows, not both")
        model.space.regrow()
        self.model, self.scale, self.stage = model, intake.scale or 1.0, ORDERS[len(model.steps)]
        self.vectors = None if queries is None else intake.queries(model.space, queries)
        count = len(model.data if self.vectors is None else self.vectors)
        self.positions = np.arange(count) if rows is None else checks.positions("rows", rows, count)
        self.is_subset = rows is not None
        self.shape = len(self.positions), len(model.data)
        named = collection if queries is None else queries
        self.ids = [documents.ids if isinstance(documents, Collection) else None for documents in (named, collection)]

    def neighbors(self, k: int) -> Neighbors:
        shape = rows, k = self.shape[0], self._places(k)
        what = f"{k:,} neighbours of {rows:,} documents"
        require_room(12 * rows * k, host.free_bytes(), what, "choose a smaller k, or use iter_neighbors")
        found = Top(np.empty(shape, np.int64), np.empty(shape, np.float32))
        if rows and k:
            for at, top in answers.neighbors(self._scores(), k, self.stage):
                found.columns[at], found.scores[at] = top
        return self._result(found, self.positions)

    def neighbor_batches(self, k: int) -> Iterator[Neighbors]:
        k = self._places(k)
        if not (self.shape[0] and k):
            yield self.neighbors(k)
            return
        start, tops = 0, []
        for at, top in answers.neighbors(self._scores(), k, self.stage):
            tops.append(top)
            if (at.stop - start) * k >= BATCH_PLACES or at.stop == self.shape[0]:
                yield self._result(dense.join(np, tops), self.positions[start : at.stop])
                start, tops = at.stop, []

    def matrix(self, out: Any) -> Any:
        space, (rows, columns) = self.model.space, self.shape
        if out is None:
            advice = "use neighbors or pairs, ask for some rows, or pass a memmap as out="
            require_room(4 * rows * columns, host.free_bytes(), f"a {rows:,} × {columns:,} matrix", advice)
            out = np.empty(self.shape, np.float32)
        elif not isinstance(out, (np.ndarray, space.backend.xp.ndarray)):
            raise TypeError(f"out must be a NumPy array, or a CuPy array if the device is a GPU; got {type(out)}")
        elif out.shape != self.shape or out.dtype != np.float32 or not getattr(out.flags, "writeable", True):
            raise ValueError(
                f"out must be writable float32 of shape {self.shape}; got {out.dtype} of shape {out.shape}"
            )
        if rows:
            scores = self._scores()
            space.retrying(lambda: scores.fill(out, self.stage))
        return out

    def pairs(self, least: float) -> sp.csr_array:
        if not self.shape[0]:
            return sp.csr_array(self.shape, dtype=np.float32)
        return answers.pairs(self._scores(), least, self.stage)

    def pair_batches(self, least: float) -> Iterator[tuple[np.ndarray, sp.csr_array]]:
        if self.shape[0]:
            for at, found in answers.pair_chunks(self._scores(), least, self.stage):
                yield self.positions[at], found

    def cosines(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        if not len(rows):
            return np.empty(0, np.float32)
        model = self.model
        found = model.space.retrying(lambda: model.first_order_at(rows, columns, self.vectors))
        return (model.space.backend.get(found) / np.float64(self.scale)).astype(np.float32)

    def _places(self, k: int) -> int:
        return min(k, self.shape[1] - (self.vectors is None))

    def _scores(self) -> Rows:
        model, put = self.model, self.model.space.backend.put
        return model.space.retrying(lambda: model.scores(self.vectors, put(self.positions) if self.is_subset else None))

    def _result(self, top: Top, rows: np.ndarray) -> Neighbors:
        cosines = self.cosines if self.model.steps else None
        return Neighbors(top.columns.astype(np.int64, copy=False), top.scores, rows, self.shape[1], cosines, *self.ids)
