"""The runs behind the quality page. Each method's figures are cached, so an interrupted command goes on."""

import json
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

import gpusos
from benchmarks import minilm
from gpusos.evaluation.candidates import SHARES
from gpusos.semantics.ranks import RULES

CORPORA = {"bbc": "BBC", "reuters21578": "Reuters", "20newsgroups": "20 Newsgroups"}
LEVELS = {"topic": "topic", "aspect": "aspects"}
SAMPLE_SIZES = (300, 1_000, 2_000)
FIRST, PAPERS_CUT, THIRD = "first order", "global 25%", "third order full"
LSA_RULES = [f"lsa {rule}" for rule in RULES]
CUTS = [f"{cut} {share}%" for cut in ("local", "global", "hybrid") for share in SHARES]

Figures = dict[str, dict[str, Any]]  # an outcome of `compare` by level


@dataclass(frozen=True)
class Run:
    """`vectors` is "tfidf" or "minilm", or "paper" for the paper's weights; `paper` is its diagonal and `min_keep`."""

    corpus: str
    size: int | None
    vectors: str
    paper: bool

    @property
    def name(self) -> str:
        return f"{self.corpus}-{self.size or 'whole'}-{self.vectors}-{'paper' if self.paper else 'ours'}"


class Results:
    def __init__(self, data: Path, cache_folder: Path) -> None:
        self.data, self.folder = data, cache_folder

    def of(self, run: Run, methods: Sequence[str]) -> dict[str, Figures]:
        path = self.folder / f"{run.name}.json"
        known = json.loads(path.read_text(encoding="utf-8")) if path.exists() else {}
        if missing := [method for method in (FIRST, *methods) if method not in known]:
            print(f"{run.name}: {', '.join(missing)}", file=sys.stderr, flush=True)
            known |= self._computed(run, missing)
            self.folder.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps(known), encoding="utf-8")
        return known

    def _computed(self, run: Run, methods: Sequence[str]) -> dict[str, Figures]:
        whole = corpus(self.data, run.corpus)
        rows = sample(len(whole), run.size or len(whole))
        documents = whole.take(rows)
        found = gpusos.compare(
            minilm.embeddings(self.data, run.corpus)[rows] if run.vectors == "minilm" else documents,
            {level: documents.columns[column] for level, column in LEVELS.items()},
            methods=methods,
            paper=run.paper,
            vectorizer=gpusos.Tfidf.paper() if run.vectors == "paper" else None,
        )
        if found.left_out:
            raise MemoryError(f"{run.name}: {found.left_out}")
        return {
            method: {name: level.methods[method].to_dict() for name, level in found.levels.items()}
            for method in methods
        }


@cache
def corpus(folder: Path, name: str) -> gpusos.Collection:
    return gpusos.read(folder / f"{name}.jsonl.xz")


def sample(count: int, size: int) -> np.ndarray:
    return np.sort(np.random.default_rng(size).choice(count, size, replace=False))


def on_samples(results: Results) -> dict[Run, dict[str, Figures]]:
    """Every method of the paper, on collections of its size."""
    runs = [Run(name, size, "paper", True) for size in SAMPLE_SIZES for name in CORPORA]
    return {run: results.of(run, ["full", THIRD, "mean", *CUTS, *LSA_RULES]) for run in runs}


def on_corpora(results: Results) -> dict[Run, dict[str, Figures]]:
    """Those of its methods that a CPU can do on whole corpora in minutes."""
    runs = [Run(name, None, "paper", True) for name in CORPORA]
    return {run: results.of(run, ["full", THIRD, "mean", PAPERS_CUT, "local 25%", "hybrid 25%"]) for run in runs}


def contenders(results: Results, name: str, vectors: str) -> dict[str, Figures]:
    """Our default and its rivals on a whole corpus."""
    ours = results.of(Run(name, None, vectors, False), ["default", "lsa 100"])
    papers = results.of(Run(name, None, "paper" if vectors == "tfidf" else vectors, True), [PAPERS_CUT])
    return {
        FIRST: ours[FIRST],
        "default": ours["default"],
        "the paper's setting": papers[PAPERS_CUT],
        "LSA, rank 100": ours["lsa 100"],
    }
