"""The rows that have no peer, on any device: a single query, pairs, and compiling the kernels."""

import json
import os
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.harness.timing import once, repeated
from benchmarks.speed.cases import NEIGHBORS, Bench, Case, Result

MIN_SCORE = 0.5
FEW = 200  # documents
WARM_UP_QUERIES = 20  # a model builds its inverted index only after several


def after_fit(bench: Bench, ask: Callable[[Any], Any], warm_ups: int = 1) -> Result:
    model = bench.model().fit(bench.data.texts())
    for _ in range(warm_ups):
        ask(model)
    return Result(model.plan.documents, repeated(partial(ask, model), bench.patience).seconds)


def one_query(bench: Bench) -> Result:
    query = bench.data.texts()[-1:]
    return after_fit(bench, lambda model: model.neighbors(k=NEIGHBORS, queries=query), WARM_UP_QUERIES)


def pairs(bench: Bench) -> Result:
    return after_fit(bench, lambda model: model.pairs(MIN_SCORE))


def compiling(bench: Bench) -> Result:
    """What `gpusos neighbors` takes with empty kernel caches, beyond its next run."""
    texts = bench.data.texts(FEW)
    with TemporaryDirectory() as folder:
        source, output = Path(folder, "documents.jsonl"), Path(folder, "neighbors.csv")
        source.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
        command = [sys.executable, "-m", "gpusos", "neighbors", source, "--device", bench.device, "-o", output]
        caches = dict.fromkeys(("NUMBA_CACHE_DIR", "CUPY_CACHE_DIR"), str(Path(folder, "cache")))
        run = partial(subprocess.run, command, check=True, env=os.environ | caches)
        return Result(len(texts), once(run).seconds - once(run).seconds)


def cases() -> list[Case]:
    return [
        Case("query", "One new text, after `fit`", one_query),
        Case("pairs", f"`pairs({MIN_SCORE})`, after `fit`", pairs),
        Case("compile", "Compiling, on the first run ever", compiling),
    ]
