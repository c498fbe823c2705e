"""Every public call and command, as the survey times it."""

import subprocess
import sys
from collections.abc import Callable
from functools import cached_property
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import gpusos
from benchmarks.data import accented
from benchmarks.untuned import KINDS

WORDS = ("titles", "accented")
MOST_FOR_SQUARE = 20_000  # documents, for work that ranks or returns all N² scores
MOST_FOR_PARSING = 200


class Subject:
    """An input file, and what is made from it. A use that makes one of these parts is timed as it does so."""

    def __init__(self, kind: str, path: Path, device: str) -> None:
        self.kind, self.path, self.device = kind, path, device
        self.label = "SC" if kind == "citations" else "topic"
        self.query = accented(["wheat exports fell"])[0] if kind == "accented" else "wheat exports fell"

    @cached_property
    def records(self) -> gpusos.Collection:
        return gpusos.read(self.path)

    @cached_property
    def documents(self) -> gpusos.Collection:
        return gpusos.coupling(self.records) if self.kind == "citations" else self.records

    @cached_property
    def model(self) -> gpusos.Similarity:
        return gpusos.Similarity(device=self.device).fit(self.documents)

    @cached_property
    def clusters(self) -> np.ndarray:
        return gpusos.cluster(self.model)

    @cached_property
    def saved(self) -> Path:
        self.model.save(path := self.path.with_suffix(".saved"))
        return path

    @cached_property
    def index(self) -> Path:
        self.command("index", self.path, "-o", path := self.path.with_suffix(".model"))
        return path

    def vectorized(self, name: str) -> Any:
        vectorizer = gpusos.Tfidf() if name == "Tfidf" else getattr(gpusos, name)(device=self.device)
        return vectorizer.fit_transform(self.documents.texts if self.kind in WORDS else self.documents.vectors)

    def command(self, name: str, source: Path, *options: Any) -> None:
        by = ["--by", "coupling"] if self.kind == "citations" and name in ("index", "compare") else []
        line = [sys.executable, "-m", "gpusos", name, source, *by, "--device", self.device, *options]
        if (
            run := subprocess.run(list(map(str, line)), capture_output=True, text=True, cwd=self.path.parent)
        ).returncode:
            raise RuntimeError(run.stderr)


class Use(NamedTuple):
    name: str
    run: Callable[[Subject], Any]
    needs: str = "model"  # the part of the subject that is made before the clock starts
    kinds: tuple[str, ...] = KINDS
    most: int = sys.maxsize  # documents


def _vectorizer(name: str, **limits: Any) -> Use:
    return Use(f"`{name}`", lambda s: s.vectorized(name), "documents", **limits)


def _search(method: str) -> Use:
    return Use(f"`search`, {method}", lambda s: gpusos.search(s.model, s.query, method=method), kinds=WORDS)


def _on_index(name: str, *options: Any, **limits: Any) -> Use:
    return Use(f"`gpusos {name} MODEL`", lambda s: s.command(name, s.index, *options), "index", **limits)


CALLS = [
    Use("`read`", attrgetter("records"), "path"),
    Use("`duplicates`", lambda s: gpusos.duplicates(s.records, device=s.device), "records"),
    Use("`find`, by id", lambda s: gpusos.find(s.records, s.records.ids[-1]), "records"),
    Use("`coupling`", attrgetter("documents"), "records", ("citations",)),
    Use("`cocitation`", lambda s: gpusos.cocitation(s.records), "records", ("citations",)),
    Use("`sentences`", lambda s: gpusos.sentences(s.records), "records", WORDS),
    _vectorizer("Tfidf", kinds=WORDS),
    _vectorizer("Lsa"),
    _vectorizer("Lpp"),
    _vectorizer("Glsa", kinds=WORDS),
    _vectorizer("Multilevel", kinds=("titles",), most=MOST_FOR_PARSING),
    Use("`fit`", attrgetter("model"), "documents"),
    Use("`neighbors`, `to_table`", lambda s: s.model.neighbors().to_table()),
    Use("`neighbors` of 100 queries", lambda s: s.model.neighbors(queries=s.documents.take(np.arange(100)))),
    Use("`pairs(0.9)`", lambda s: s.model.pairs(0.9)),
    Use("`matrix`", lambda s: s.model.matrix(), most=MOST_FOR_SQUARE),
    Use("`explain`", lambda s: s.model.explain(0, 1)),
    Use("`profiles`", lambda s: s.model.profiles()),
    Use("`save`", attrgetter("saved")),
    Use("`load`, one row", lambda s: gpusos.load(s.saved, device=s.device).neighbors(rows=[0]), "saved"),
    Use("`search`, three seeds", lambda s: gpusos.search(s.model, like=[0, 1, 2])),
    *map(_search, ("bullseye", "cosine", "translation", "lpp")),
    Use("`select`", lambda s: gpusos.select(s.model, 5)),
    Use("`evaluate`", lambda s: gpusos.evaluate(s.model, s.label), most=MOST_FOR_SQUARE),
    Use("`cluster`", attrgetter("clusters")),
    Use("`cluster_names`", lambda s: gpusos.cluster_names(s.model, s.clusters), "clusters"),
    Use("`layout`", lambda s: gpusos.layout(s.model)),
    Use("`NeighborsTransformer`", lambda s: gpusos.NeighborsTransformer(device=s.device).fit_transform(s.documents)),
]
COMMANDS = [
    Use("`gpusos dedupe FILE`", lambda s: s.command("dedupe", s.path, "-o", "out.parquet"), "path"),
    Use("`gpusos duplicates FILE`", lambda s: s.command("duplicates", s.path, "-o", "out.csv"), "path"),
    Use(
        "`gpusos compare FILE`",
        lambda s: s.command("compare", s.path, "--label", s.label),
        "path",
        most=MOST_FOR_SQUARE,
    ),
    Use("`gpusos index FILE`", attrgetter("index"), "path"),
    _on_index("neighbors", "-o", "out.csv"),
    _on_index("pairs", "--min-score", 0.9, "-o", "out.csv"),
    _on_index("matrix", "-o", "out.npy", most=MOST_FOR_SQUARE),
    Use("`gpusos search MODEL`", lambda s: s.command("search", s.index, "--query", s.query), "index", WORDS),
    _on_index("search", "--like", "d0", kinds=("embeddings",)),
    _on_index("search", "--like", f"WOS:{0:015}", kinds=("citations",)),
    _on_index("summarize", kinds=WORDS),
    _on_index("summarize", "--unit", "document", kinds=("citations", "embeddings")),
    _on_index("map", "-o", "out.html"),
]
