"""Work in chunks that stand alone, so that they can run on other machines, or be kept for a later run.

A chunk is some rows, or a block of the triangle. Whoever has a `State` gets a chunk's result as
`request(Model.restore(space, state).scores(), chunk)`.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Literal, Protocol

import numpy as np
import scipy.sparse as sp

from gpusos.backends.protocol import Array, Top
from gpusos.base.host import Result, slices
from gpusos.engine.scores.cosines import RepeatedScores, repeated, without_repeats
from gpusos.engine.scores.matrix import NO_LIMIT, PairLimit, ScoreMatrix, WrappedScores, collect_pairs
from gpusos.engine.state import State
from gpusos.engine.triangle import Blocks, MergedScores

Arrays = tuple[np.ndarray, ...]
MOST_SCORES = 2**26  # in a chunk of the matrix or of its pairs


@dataclass(frozen=True)
class Request:
    """What to find for each chunk: its best `value` places, its pairs of at least `value`, or all its scores."""

    kind: Literal["top", "pairs", "matrix"]
    value: float = 0
    blocks: Blocks | None = None  # with these, a chunk is the number of one

    def __call__(self, scores: ScoreMatrix, chunk: slice) -> Arrays:
        if self.blocks:
            return tuple(self.blocks.graph(without_repeats(scores), chunk.start))
        backend, rows = scores.backend, scores.take(scores.own_of(chunk))
        if self.kind == "top":
            return tuple(map(backend.get, rows.best(int(self.value))))
        if self.kind == "pairs":
            found = rows.pairs(self.value, "")
            return found.data, found.indices, found.indptr
        out = np.empty(rows.shape, np.float32)
        rows.fill(out, "")
        return (out,)

    def could_give(self, arrays: Arrays, chunk: slice, width: int) -> bool:
        """Whether arrays from a file have the form of a result. Their columns reach kernels, which check no bounds."""
        height, places = chunk.stop - chunk.start, self.value
        if blocks := self.blocks:
            height, places, width = sum(map(len, blocks.members(chunk.start))), blocks.places, len(blocks.group_of)
        match self.kind, arrays:
            case "top", (columns, scores):
                is_shaped = columns.shape == scores.shape == (height, places) and columns.dtype == np.int32
            case "pairs", (scores, columns, starts) if starts.shape == (height + 1,) and starts.dtype.kind == "i":
                in_order = bool(starts[0] == 0 and (starts[:-1] <= starts[1:]).all())
                is_shaped = in_order and columns.shape == scores.shape == (starts[-1],) and columns.dtype.kind == "i"
            case "matrix", (scores,):
                is_shaped, columns = scores.shape == (height, width), np.empty(0)
            case _:
                return False
        if not is_shaped or scores.dtype != np.float32:
            return False
        return bool((np.abs(scores) <= 1).all() and ((columns >= 0) & (columns < width)).all())


@dataclass(frozen=True)
class Task:
    order: int  # of the model that asks; `state` may be a simpler model with the same scores
    state: State  # the same object for all tasks of one order of one model
    request: Request
    local: Callable[[slice], Arrays]  # works a chunk in this process


class Runner(Protocol):
    def begin(self, state: State) -> None:
        """Called once, before any work, with the model's input and method, and no steps."""

    def workers(self) -> int:
        """For how many the work should be cut."""

    def run(self, task: Task, chunks: list[slice]) -> Iterator[Arrays]:
        """The result for each chunk, in order and lazily."""


class ChunkedScores(WrappedScores):
    """The whole collection's scores, with their consumers' work handed to a runner."""

    def __init__(self, inner: ScoreMatrix, runner: Runner, order: int, state: Callable[[], State]) -> None:
        super().__init__(inner)
        self.runner, self.order, self.state = runner, order, cache(state)

    def top(self, k: int, then: Callable[[slice, Top], Result], stage: str) -> Iterator[Result]:
        product = without_repeats(self.inner)
        if blocks := Blocks.of(product, k, self.runner.workers()):
            results = self._results(Request("top", k, blocks), slices(len(blocks.pairs), 1))
            merged = MergedScores(product, blocks, (Top(*arrays) for arrays in results))
            return repeated(merged, self.inner.groups if isinstance(self.inner, RepeatedScores) else None).top(
                k, then, stage
            )
        chunks = self._run(Request("top", k), k, stage)
        return (then(rows, Top(*map(self.backend.put, arrays))) for rows, arrays in chunks)

    def fill(self, out: Array, stage: str) -> None:
        for rows, (tile,) in self._run(Request("matrix"), len(self), stage):
            out[rows] = tile if isinstance(out, np.ndarray) else self.backend.put(tile)

    def pairs(self, least: float, stage: str, limit: PairLimit = NO_LIMIT) -> sp.csr_array:
        return collect_pairs(part for _, part in self.pair_chunks(least, stage))

    def pair_chunks(self, least: float, stage: str) -> Iterator[tuple[slice, sp.csr_array]]:
        for rows, arrays in self._run(Request("pairs", least), len(self), stage):
            yield rows, sp.csr_array(arrays, shape=(rows.stop - rows.start, len(self)))

    def _run(self, request: Request, width: int, stage: str) -> Iterator[tuple[slice, Arrays]]:
        # Chunks depend on the sizes alone, so that a run can go on with other workers or another budget.
        chunks = slices(len(self), max(1, min(max(64, len(self) // 64), 8192, MOST_SCORES // width)))
        return zip(chunks, self.space.reported(self._results(request, chunks), chunks, stage), strict=True)

    def _results(self, request: Request, chunks: list[slice]) -> Iterator[Arrays]:
        def local(chunk: slice) -> Arrays:
            return self.space.retrying(lambda: request(self.inner, chunk))

        return self.runner.run(Task(self.order, self.state(), request, local), chunks)
