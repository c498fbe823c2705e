"""How good the default's neighbours are: beside its rivals, against people's ratings, and without its term weights."""

import sys
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
from sklearn.preprocessing import MultiLabelBinarizer

import gpusos
from benchmarks.harness.pages import table
from benchmarks.quality import minilm, rerankers
from benchmarks.quality.corpora import TITLES, corpus, rating_correlation, sample
from gpusos.base.host import slices
from gpusos.engine import term_weights
from gpusos.evaluation.measures import FAR, NEAR, Ranking

JUDGED, JUDGED_IN_DEBIAN = 2_000, 1_000
FIRST, DEFAULT = "First order", "`smooth`, the default"
RECIPROCAL_SETTINGS, GNN_SETTINGS = [(60, 15), (20, 6)], [(60, 10), (26, 7)]  # k1 and k2; the second are the papers'
OPENING = 12  # words

Figures = np.ndarray  # precision at 5, at 20, and MAP


class Task:
    """A sample of the documents each rank all the others. Those that share a label with it are relevant."""

    def __init__(self, data: Any, documents: gpusos.Collection, judged: int = JUDGED) -> None:
        self.data, self.rows = data, sample(len(documents), judged)
        self.labels = MultiLabelBinarizer().fit_transform(documents.columns["aspects"].to_pylist()).astype(np.float32)

    @classmethod
    def on_words(cls, folder: Path, name: str, cut: Callable[[gpusos.Collection], list[str]] | None = None) -> "Task":
        documents = corpus(folder, name)
        vectors = gpusos.Tfidf().fit_transform(cut(documents) if cut else documents)
        return cls(vectors, documents, JUDGED_IN_DEBIAN if name == "debian" else JUDGED)

    @classmethod
    def on_embeddings(cls, folder: Path, name: str) -> "Task":
        return cls(minilm.embeddings(folder, name), minilm.documents(folder, name))

    def judge(self, scores: np.ndarray) -> Figures:
        """As `gpusos.evaluate` does, for the scores of `rows`."""
        found = []
        for part in slices(len(self.rows), 64):
            own = self.rows[part]
            ranking = Ranking(np, scores[part].astype(np.float32), self.labels[own] @ self.labels.T > 0, own)
            precisions = [ranking.hits_among_first(k) / k for k in (NEAR, FAR)]
            average = ranking.summed_precision() / np.maximum(ranking.hits, 1)
            found.append(np.stack([*precisions, average])[:, ranking.hits > 0])
        return np.hstack(found).mean(axis=1)

    def of(self, **settings: Any) -> Figures:
        return self.judge(gpusos.Similarity(**settings).fit(self.data).matrix(rows=self.rows))


def contenders(data: Any, rows: np.ndarray, judge: Callable[[np.ndarray], Any]) -> dict[str, Any]:
    """Each method's figures. A re-ranker gets the setting whose figures have the higher mean."""
    first = gpusos.Similarity(order=1).fit(data)
    graph, cosines = rerankers.Graph.of(first), first.matrix(rows=rows)
    reciprocal = (judge(rerankers.k_reciprocal(graph, rows, cosines, *ks)) for ks in RECIPROCAL_SETTINGS)
    return {
        FIRST: judge(cosines),
        "`local`": judge(gpusos.Similarity(profile="local").fit(data).matrix(rows=rows)),
        "k-reciprocal": max(reciprocal, key=np.mean),
        "GNN": max((judge(rerankers.gnn(graph, rows, *ks)) for ks in GNN_SETTINGS), key=np.mean),
        DEFAULT: judge(gpusos.Similarity().fit(data).matrix(rows=rows)),
    }


def tasks(folder: Path) -> Iterator[tuple[str, Task]]:
    for name, title in TITLES.items():
        yield title, Task.on_words(folder, name)
    for name, title in TITLES.items():
        if name != "debian":
            yield f"{title}, embeddings", Task.on_embeddings(folder, name)


def rivals(folder: Path) -> dict[str, str]:
    return {
        "rivals": figure_table((title, contenders(task.data, task.rows, task.judge)) for title, task in tasks(folder))
    }


def classics(folder: Path) -> dict[str, str]:
    def figures(name: str) -> dict[str, Figures]:
        task, documents = Task.on_words(folder, name), corpus(folder, name)
        return {
            "The paper's setting": task.judge(gpusos.Similarity.paper().fit(documents).matrix(rows=task.rows)),
            "LSA, rank 100": task.of(order=1, vectorizer=gpusos.Lsa(100)),
            DEFAULT: task.of(),
        }

    return {"classics": figure_table((TITLES[name], figures(name)) for name in ("bbc", "20newsgroups", "reuters21578"))}


def people(folder: Path) -> dict[str, str]:
    lee = corpus(folder, "lee")
    rate, rows = partial(rating_correlation, folder=folder), np.arange(len(lee))
    inputs = {"Words": lee, "Embeddings": minilm.embeddings(folder, "lee")}
    found = {title: contenders(data, rows, rate) for title, data in inputs.items()}
    cells = ([title, *(f"{r:.3f}" for r in by_method.values())] for title, by_method in found.items())
    return {"people": table(["r with Lee's ratings", *found["Words"]], cells)}


def titles(documents: gpusos.Collection) -> list[str]:
    return [title or "" for title in documents.titles.to_pylist()]


def first_lines(documents: gpusos.Collection) -> list[str]:
    return [text.partition("\n")[0] for text in documents.texts.to_pylist()]


def openings(documents: gpusos.Collection) -> list[str]:
    """The first words after the title."""
    pairs = zip(documents.texts.to_pylist(), titles(documents), strict=True)
    return [" ".join(text.removeprefix(title).split()[:OPENING]) for text, title in pairs]


SHORT_TEXTS = {
    "Reuters, titles": ("reuters21578", titles),
    f"Reuters, first {OPENING} words": ("reuters21578", openings),
    "20 Newsgroups, subject lines": ("20newsgroups", titles),
    f"20 Newsgroups, first {OPENING} words": ("20newsgroups", openings),
    "Debian, summary lines": ("debian", first_lines),
}


def short_texts(folder: Path) -> dict[str, str]:
    def figures(task: Task) -> dict[str, Figures]:
        with patch.object(term_weights, "MOST_TERMS", 0):
            without = task.of()
        return {FIRST: task.of(order=1), "Without term weights": without, "With them, the default": task.of()}

    return {
        "short-texts": figure_table((title, figures(Task.on_words(folder, *how))) for title, how in SHORT_TEXTS.items())
    }


def figure_table(measured: Iterable[tuple[str, dict[str, Figures]]]) -> str:
    """With a last row of means. The best of each measure in a row is bold."""
    rows = {}
    for title, by_method in measured:
        rows[title] = np.array(list(by_method.values()))
        print(title, *_cells(rows[title]), sep=" | ", file=sys.stderr, flush=True)
    rows["**Mean**"] = np.mean(list(rows.values()), axis=0)
    return table(["Input", *by_method], ([title, *_cells(figures)] for title, figures in rows.items()))


def _cells(figures: np.ndarray) -> list[str]:
    rounded = np.rint(1000 * figures).astype(int)
    marked = np.where(rounded == rounded.max(axis=0), np.char.mod("**%d**", rounded), rounded.astype(str))
    return [" / ".join(method) for method in marked]
