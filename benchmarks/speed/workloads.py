"""Every kind of job at three sizes, so that nothing is slow for want of being timed."""

import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from benchmarks.harness.data import Data, count, rising, shuffled
from benchmarks.harness.timing import once, repeated, warmed
from benchmarks.speed.cases import NEIGHBORS, Bench, Case, Result, Rival
from gpusos.engine.scores import sparse

SMALL, MEDIUM, LARGE = SIZES = 200, 20_000, 100_000
MIN_SCORE = 0.5
MATRIX_ROWS = 1000


def neighbors(bench: Bench, size: int, *, load: Callable[[Data, int], Any] = Data.vectors, **settings: Any) -> Result:
    documents = load(bench.data, size)
    return Result(count(documents), warmed(bench.neighbors(**settings), documents, bench.patience).seconds)


def after_fit(bench: Bench, size: int, *, ask: Callable[[Any], Any]) -> Result:
    if size not in bench.fitted:
        bench.fitted[size] = bench.model().fit(bench.data.texts(size))
    model = bench.fitted[size]
    return Result(model.plan.documents, repeated(partial(ask, model), bench.patience).seconds)


def one_query(bench: Bench, size: int) -> Result:
    query = bench.data.texts()[-1:]
    ask = partial(after_fit, bench, size, ask=lambda model: model.neighbors(k=NEIGHBORS, queries=query))
    for _ in range(sparse.PASSES + 1):  # until the model has made all its lists
        ask()
    return ask()


def matrix_rows(model: Any) -> Any:
    return model.matrix(rows=np.arange(min(MATRIX_ROWS, model.plan.documents)))


def refusal(bench: Bench, size: int) -> Result:
    """How soon `matrix()` says no. The model is trivial, as the answer depends on the size alone."""
    model = bench.model(order=1).fit(np.ones((size, 1), np.float32))

    def be_refused() -> None:
        try:
            model.matrix()
        except MemoryError:
            return
        raise AssertionError(f"matrix() of {size:,} documents was not refused")

    return Result(size, repeated(be_refused, bench.patience).seconds)


def awkward(bench: Bench, hard: Any, easy: Any, name: str, **settings: Any) -> Result:
    """An input that could be slow, beside an ordinary one of the same size."""
    hard_time, easy_time = (warmed(bench.neighbors(**settings), rows, bench.patience).seconds for rows in (hard, easy))
    return Result(count(hard), hard_time, rivals=[Rival(name, easy_time)])


def sorted_rows(bench: Bench, size: int, *, load: Callable[[Data, int], Any], **settings: Any) -> Result:
    vectors = rising(load(bench.data, size))
    return awkward(bench, vectors, shuffled(vectors), "shuffled", **settings)


def copies(bench: Bench, size: int) -> Result:
    distinct = bench.data.vectors(size)
    rows = np.arange(count(distinct))
    lengths = np.diff(distinct.indptr)
    rows[rows % 5 > 0] = np.abs(lengths - lengths.mean()).argmin()  # four in five become one text of average length
    return awkward(bench, distinct[rows], distinct, "distinct")


@contextmanager
def command_line(bench: Bench, size: int) -> Iterator[Callable[..., Any]]:
    """A call that runs `gpusos neighbors` from file to file, in a new process."""
    with TemporaryDirectory() as folder:
        source, output = Path(folder, "documents.jsonl"), Path(folder, "neighbors.csv")
        source.write_text("".join(json.dumps({"text": text}) + "\n" for text in bench.data.texts(size)))
        command: list[str | Path] = [
            sys.executable,
            "-m",
            "gpusos",
            "neighbors",
            source,
            "--device",
            bench.device,
            "-o",
            output,
        ]
        yield partial(subprocess.run, command, check=True)


def file_to_file(bench: Bench, size: int) -> Result:
    with command_line(bench, size) as run:
        return Result(bench.data.scaled(size), repeated(run, bench.patience).seconds)


def compiling(bench: Bench, size: int) -> Result:
    """What a run with empty kernel caches takes beyond the next one."""
    with command_line(bench, size) as run, TemporaryDirectory() as cache:
        fresh = partial(run, env=os.environ | dict.fromkeys(("NUMBA_CACHE_DIR", "CUPY_CACHE_DIR"), cache))
        return Result(bench.data.scaled(size), once(fresh).seconds - once(fresh).seconds)


def cases(device: str) -> list[Case]:
    def rows(
        name: str,
        title: str,
        run: Callable[..., Result],
        sizes: tuple[int, ...] = SIZES,
        weight: float = 1,
        target: str = "",
    ) -> list[Case]:
        """One case per size. `weight` is roughly the time beside the default method's."""
        return [
            Case(f"{name}-{size}", "workloads", title, partial(run, size=size), target, weight * size**2)
            for size in sizes
        ]

    on_cpu = device == "cpu"
    cubic = (SMALL, MEDIUM) if on_cpu else SIZES
    from_texts = partial(neighbors, load=Data.texts)
    titles = partial(neighbors, load=partial(Data.vectors, titles=True))
    sorted_texts = partial(sorted_rows, load=Data.vectors)
    sorted_embeddings = partial(sorted_rows, load=Data.embeddings, order=1)
    pairs = partial(after_fit, ask=lambda model: model.pairs(MIN_SCORE))
    matrix = partial(after_fit, ask=lambda model: model.matrix())
    return [
        *rows("texts", "Default method, from texts", from_texts, (SMALL,), target="20 ms"),
        *rows("texts", "Default method, from texts", from_texts, (MEDIUM, LARGE)),
        *rows("command", "Command line, file to file", file_to_file, weight=1.5),
        *rows("titles", "Default method, titles only", titles, weight=0.2),
        *rows("order1", "First order", partial(neighbors, order=1), weight=0.5),
        *rows("order3", "Third order", partial(neighbors, order=3), weight=1.5),
        *rows("profile-full", "Full profiles", partial(neighbors, profile="full"), weight=4),
        *rows("profile-pearson", "Pearson profiles", partial(neighbors, profile="pearson"), weight=4),
        # The peer table already has this cut at the middle size.
        *rows("profile-global", "Global cut", partial(neighbors, profile="global"), (SMALL,) if on_cpu else SIZES, 30),
        *rows("profile-hybrid", "Hybrid cut", partial(neighbors, profile="hybrid"), cubic, 30),
        *rows("profile-mean", "Mean cut", partial(neighbors, profile="mean"), cubic, 30),
        *rows("query", "One new text, after the first few", one_query, weight=0.5),
        *rows("pairs", f"`pairs({MIN_SCORE})`, after `fit`", pairs, weight=0.6),
        *rows("matrix", "`matrix()`, after `fit`", matrix, (SMALL, MEDIUM)),
        *rows(
            "matrix-rows",
            f"`matrix(rows=)` of {MATRIX_ROWS:,}, after `fit`",
            partial(after_fit, ask=matrix_rows),
            (LARGE,),
            0.5,
        ),
        *rows("refusal", "`matrix()` refused", refusal, (1_000_000,), 0),
        *rows("sorted", "Rising scores, default method", sorted_texts, (SMALL, MEDIUM) if on_cpu else SIZES, 3, "3×"),
        *rows("sorted-embeddings", "Rising scores, embeddings, first order", sorted_embeddings, (MEDIUM,), 3, "3×"),
        *rows("copies", "Four in five are copies of one text", copies, (25_000,), 5, "3×"),
        *rows("compile", "Compiling, on the first run ever", compiling, (SMALL,), 1e4, "10 s"),
    ]
