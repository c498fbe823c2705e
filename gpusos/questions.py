"""A question to a model, and its answers on the host: neighbours, pairs or the matrix."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp

from gpusos.backends.protocol import Top
from gpusos.base import host
from gpusos.base.errors import InputError, InputTypeError, Message, Parameter
from gpusos.base.host import require_room
from gpusos.collection import Collection
from gpusos.engine import dense
from gpusos.engine.filters import Filter, filtered
from gpusos.engine.scores.matrix import ScoreMatrix, neighbor_tiles, other_pair_chunks, other_pairs
from gpusos.engine.state import ORDERS
from gpusos.engine.workspace import Workspace
from gpusos.results import Neighbors

BATCH_PLACES = 2**18  # neighbours in a batch: enough to write efficiently


@dataclass(frozen=True)
class Question:
    """Made by `Model.ask`, which has read the queries and checked the rest. Nothing is computed before an answer."""

    space: Workspace
    order: int
    rows: np.ndarray  # the position of each row of the answer: in the collection, or among the queries
    are_queries: bool
    documents: int
    all_scores: Callable[[], ScoreMatrix]
    scale: float  # what those were multiplied by, a power of two
    allowed: Filter | None
    cosines: Callable[[np.ndarray, np.ndarray], np.ndarray]
    subjects: Collection | None  # that `rows` count in
    collection: Collection | None

    def scores(self) -> ScoreMatrix:
        scores, allowed = self.all_scores(), self.allowed
        return scores if allowed is None else self.space.retrying(partial(filtered, scores, allowed))

    def neighbors(self, k: int) -> Neighbors:
        k, count = self._places(k), len(self.rows)
        advice = Message("choose a smaller ", Parameter("k"), ", or use iter_neighbors")
        require_room(12 * count * k, host.free_bytes(), f"{k:,} neighbours of {count:,} documents", advice)
        found = Top(np.empty((count, k), np.int64), np.empty((count, k), np.float32))
        for at, top in neighbor_tiles(self.scores(), k, self._stage) if count and k else ():
            found.columns[at], found.scores[at] = top
        return self._result(found, slice(None))

    def neighbor_batches(self, k: int) -> Iterator[Neighbors]:
        """At least one batch."""
        if not len(self.rows) or not (k := self._places(k)):
            yield self.neighbors(k)
            return
        start, tops = 0, []
        for at, top in neighbor_tiles(self.scores(), k, self._stage):
            tops.append(top)
            if (at.stop - start) * k >= BATCH_PLACES or at.stop == len(self.rows):
                yield self._result(dense.join(np, tops), slice(start, at.stop))
                start, tops = at.stop, []

    def matrix(self, out: Any = None) -> Any:
        shape = count, width = len(self.rows), self.documents
        if out is None:
            advice = "use neighbors or pairs, ask for some rows, or pass a memmap as out="
            require_room(4 * count * width, host.free_bytes(), f"a {count:,} × {width:,} matrix", advice)
            out = np.empty(shape, np.float32)
        elif not isinstance(out, (np.ndarray, self.space.backend.xp.ndarray)):
            raise InputTypeError(
                Parameter("out"), f" must be a NumPy array, or a CuPy array if the device is a GPU; got {type(out)}"
            )
        elif out.shape != shape or out.dtype != np.float32 or not getattr(out.flags, "writeable", True):
            raise InputError(
                Parameter("out"), f" must be writable float32 of shape {shape}; got {out.dtype} of shape {out.shape}"
            )
        if count:
            self.space.retrying(partial(self.scores().fill, out, self._stage))
        return self.space.retrying(partial(self._unscaled, out))

    def pairs(self, least: float) -> sp.csr_array:
        if not len(self.rows):
            return sp.csr_array((0, self.documents), dtype=np.float32)
        found = other_pairs(self.scores(), self._scaled(least), self._stage)
        self._unscaled(found.data)
        return found

    def pair_batches(self, least: float) -> Iterator[tuple[np.ndarray, sp.csr_array]]:
        for at, found in other_pair_chunks(self.scores(), self._scaled(least), self._stage) if len(self.rows) else ():
            self._unscaled(found.data)
            yield self.rows[at], found

    @property
    def _stage(self) -> str:
        return ORDERS[self.order - 1]

    def _places(self, k: int) -> int:
        among = None if self.allowed is None else self.allowed.among
        return min(k, self.documents - (not self.are_queries), k if among is None else int(among.sum()))

    def _scaled(self, least: float) -> float:
        return float(np.clip(least * self.scale, np.finfo(np.float32).tiny, np.finfo(np.float32).max))

    def _unscaled(self, scores: Any) -> Any:
        if self.scale != 1:
            scores /= np.float64(self.scale)
        return scores

    def _result(self, top: Top, at: slice) -> Neighbors:
        columns, scores = top.columns.astype(np.int64, copy=False), top.scores
        if self.allowed is not None:  # filler could name a document that is not allowed
            columns, scores = np.where(scores > 0, columns, -1), np.where(scores > 0, scores, np.float32(0))
        elif self.scale != 1:
            scores = scores.copy()
        cosines = self.cosines if self.order > 1 else None
        named = self.subjects, self.collection
        return Neighbors(columns, self._unscaled(scores), self.rows[at], self.documents, cosines, *named)
