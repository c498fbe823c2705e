"""The inputs: real corpora, and collections of any size made from them."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.datasets import fetch_20newsgroups
from sklearn.preprocessing import normalize

import gpusos

SMOKE_SIZE = 300
EMBEDDING_WIDTH = 384
ACCENTS = str.maketrans("aeouc", "àéôüç")


class MissingCorpus(Exception):
    """The row needs a corpus that is not at hand."""


class Data:
    """Seeded inputs. A `size` of None is 20 Newsgroups as it stands; in a smoke run every input is small."""

    def __init__(self, folder: Path | None, *, smoke: bool = False) -> None:
        self.folder = folder
        self.smoke = smoke
        self._vectors: dict[tuple[int | None, bool], sp.csr_array] = {}

    def scaled(self, size: int) -> int:
        return min(size, SMOKE_SIZE) if self.smoke else size

    def texts(self, size: int | None = None, *, titles: bool = False) -> list[str]:
        real = self._newsgroups["titles" if titles else "texts"]
        if size is None:
            return real
        if (size := self.scaled(size)) > len(real):
            return from_halves(real, size)
        return [real[row] for row in np.random.default_rng(0).permutation(len(real))[:size]]

    def vectors(self, size: int | None = None, *, titles: bool = False) -> sp.csr_array:
        if (size, titles) not in self._vectors:
            self._vectors[size, titles] = tfidf(self.texts(size, titles=titles))
        return self._vectors[size, titles]

    def embeddings(self, size: int | None = None) -> np.ndarray:
        """A random projection of the TF-IDF vectors: the shape of sentence embeddings, without a model to fetch."""
        vectors = self.vectors(size)
        directions = np.random.default_rng(0).standard_normal((vectors.shape[1], EMBEDDING_WIDTH), dtype=np.float32)
        return normalize(vectors @ directions + 1e-4)  # like a real encoder, give an empty text a direction too

    def cosines(self, size: int, *, titles: bool = False) -> np.ndarray:
        vectors = self.vectors(size, titles=titles)
        return (vectors @ vectors.T).toarray()

    def reuters(self) -> sp.csr_array:
        return tfidf(self._thinned(self._read("reuters21578").texts.to_pylist()))

    @cached_property
    def _newsgroups(self) -> dict[str, list[str]]:
        if self.folder is None:
            posts = fetch_20newsgroups(subset="all").data
            titles = [post.partition("Subject: ")[2].partition("\n")[0] for post in posts]
            bodies = [post.partition("\n\n")[2] for post in posts]
            texts = [f"{title} {body}" for title, body in zip(titles, bodies, strict=True)]
        else:
            collection = self._read("20newsgroups")
            texts, titles = collection.texts.to_pylist(), collection.titles.to_pylist()
        return {"texts": self._thinned(texts), "titles": self._thinned(titles)}

    def _read(self, name: str) -> Any:
        paths = sorted(self.folder.glob(f"{name}.*")) if self.folder else []
        if not paths:
            raise MissingCorpus(f"--data must name a folder that holds {name}.jsonl")
        return gpusos.read(paths[0])

    def _thinned(self, texts: Sequence[str | None]) -> list[str]:
        return [text or "" for text in texts[:: len(texts) // self.scaled(len(texts))]]


def tfidf(texts: list[str]) -> sp.csr_array:
    return gpusos.Tfidf().fit_transform(texts)


def from_halves(texts: list[str], size: int) -> list[str]:
    """`size` new texts, each a random half of one real text and of another, which keeps real term frequencies."""
    doubled = [text.split() * 2 for text in texts]  # so that a half may run past the end and wrap round

    def half(source: int, position: float) -> str:
        length = len(doubled[source]) // 2
        start = int(position * length)
        return " ".join(doubled[source][start : start + (length + 1) // 2])

    halves = map(half, *halves_of(len(texts), size))
    return [f"{next(halves)} {next(halves)}" for _ in range(size)]


def halves_of(texts: int, size: int) -> tuple[np.ndarray, np.ndarray]:
    """For both halves of each new text in turn: its source, and how far into that it starts."""
    random = np.random.default_rng(0)
    return random.integers(texts, size=2 * size), random.random(2 * size)


def accented(texts: list[str]) -> list[str]:
    return [text.lower().translate(ACCENTS) for text in texts]


def rising(vectors: Any) -> Any:
    """Add a shared feature that grows down the rows, so that every row's scores rise from first column to last."""
    shared = np.linspace(1, 3, vectors.shape[0], dtype=np.float32)[:, None]
    if sp.issparse(vectors):
        return sp.hstack([vectors, sp.csr_array(shared)], format="csr")
    return np.hstack([vectors, shared])


def shuffled(vectors: Any) -> Any:
    return vectors[np.random.default_rng(0).permutation(vectors.shape[0])]


def count(documents: Any) -> int:
    return documents.shape[0] if hasattr(documents, "shape") else len(documents)
