"""A user's script, for type checkers only. Each `ignore` marks a mistake: mypy fails on one that it does not catch."""

from pathlib import Path
from typing import assert_type

import numpy as np

import gpusos


def right(texts: list[str], vectors: np.ndarray, file: np.memmap) -> None:
    model = gpusos.Similarity(profile="pearson", keep=0.25, vectorizer=gpusos.Lsa("elbow")).fit(texts)
    assert_type(model, gpusos.Similarity)
    assert_type(model.neighbors(k=2, queries=["cat", None]), gpusos.Neighbors)
    assert_type(gpusos.load(Path("model"), device="cpu").explain(0, 1).score, float)
    assert_type(gpusos.dedupe(gpusos.read("a.ris"), threads=2), gpusos.Collection)
    assert_type(gpusos.write_map(model, "map.html"), gpusos.Atlas)
    gpusos.Similarity.paper(device="cpu").fit(vectors).matrix(rows=range(2), out=file).flush()
    gpusos.Similarity(vectorizer=gpusos.Lpp(graph=model)).fit([[1.0, 0.0], [0.0, 1.0]])
    gpusos.Similarity(vectorizer=gpusos.Tfidf()).fit(text.lower() for text in texts)
    model.add(texts).remove(ids=[7]).neighbors(rows=["p1"], among=vectors > 0, same="lang").to_table(["url"])
    gpusos.search(model, texts, relevant=[[0], [1]])
    gpusos.compare(vectors, {"topic": [0, 1]}, seed=1)


def wrong(model: gpusos.Similarity) -> None:
    gpusos.Similarty()  # type: ignore[attr-defined]
    model.neighbours()  # type: ignore[attr-defined]
    gpusos.Similarity(profil="full")  # type: ignore[call-arg]
    gpusos.Similarity(profile="ful")  # type: ignore[arg-type]
    gpusos.Similarity(vectorizer="lsa")  # type: ignore[arg-type]
    gpusos.load("model", thread=2)  # type: ignore[call-arg]
    gpusos.search(model, "cat", method="bulseye")  # type: ignore[arg-type]
    model.fit(Path("papers.csv"))  # type: ignore[arg-type]
    model.neighbors(["cat"])  # type: ignore[arg-type]
    model.neighbors(rows=[0.5])  # type: ignore[arg-type]
