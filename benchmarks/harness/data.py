"""The inputs: real corpora, and collections of any size made from them."""

import json
import lzma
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
POSTS = 18_846  # in 20 Newsgroups
EMBEDDING_WIDTH = 384


class MissingCorpus(Exception):
    """The corpus is not at hand."""


class Data:
    """Seeded inputs. A `size` of None is 20 Newsgroups as it stands; in a smoke run every input is small.

    Without a folder, scikit-learn fetches that corpus; or, if it may not `fetch`, texts of its shape are made up.
    """

    def __init__(self, folder: Path | None, *, smoke: bool = False, fetch: bool = True) -> None:
        self.folder = folder
        self.made_up = folder is None and not fetch
        self.smoke = smoke
        self._vectors: dict[int | None, sp.csr_array] = {}

    def __str__(self) -> str:
        return f"Input: {'made-up texts, not ' * self.made_up}20 Newsgroups; sparse rows unsorted."

    def scaled(self, size: int) -> int:
        return min(size, SMOKE_SIZE) if self.smoke else size

    def texts(self, size: int | None = None) -> list[str]:
        real = self._newsgroups
        if size is None:
            return real
        if (size := self.scaled(size)) > len(real):
            return from_halves(real, size)
        return [real[row] for row in np.random.default_rng(0).permutation(len(real))[:size]]

    def vectors(self, size: int | None = None) -> sp.csr_array:
        if size not in self._vectors:
            self._vectors[size] = unsorted(tfidf(self.texts(size)))
        return self._vectors[size]

    def summed_halves(self, size: int) -> sp.csr_array:
        """Like `vectors`, but quick for millions: each adds up random halves of the terms of two real texts."""
        random, halves = np.random.default_rng(0), sp.vstack([self.vectors()] * 50, format="csr")
        halves.data *= random.random(halves.nnz) < 0.5
        halves.eliminate_zeros()
        halves.sort_indices()
        first, second = random.integers(halves.shape[0], size=(2, self.scaled(size)))
        return halves[first] + halves[second]

    def embeddings(self, size: int | None = None) -> np.ndarray:
        """A random projection of the TF-IDF vectors: the shape of sentence embeddings, without a model to fetch."""
        vectors = self.vectors(size)
        directions = np.random.default_rng(0).standard_normal((vectors.shape[1], EMBEDDING_WIDTH), dtype=np.float32)
        return normalize(vectors @ directions + 1e-4)  # like a real encoder, give an empty text a direction too

    @cached_property
    def _newsgroups(self) -> list[str]:
        if self.made_up:
            titles, bodies = made_up_posts(self.scaled(POSTS))
        elif self.folder is None:
            posts = fetch_20newsgroups(subset="all").data
            titles = [post.partition("Subject: ")[2].partition("\n")[0] for post in posts]
            bodies = [post.partition("\n\n")[2] for post in posts]
        else:
            titles, bodies = self._read("20newsgroups")
        return self._thinned(_joined(titles, bodies))

    def _read(self, name: str) -> tuple[list[str], list[str]]:
        """Titles and bodies. Not by `gpusos.read`, whose libraries the GPU report must do without."""
        paths = sorted(self.folder.glob(f"{name}.jsonl*")) if self.folder else []
        if not paths:
            raise MissingCorpus(f"--data must name a folder that holds {name}.jsonl or {name}.jsonl.xz")
        with (lzma.open if paths[0].suffix == ".xz" else open)(paths[0], "rt", encoding="utf-8") as lines:
            records = [json.loads(line) for line in lines]
        return [record["title"] or "" for record in records], [record["text"] or "" for record in records]

    def _thinned(self, texts: Sequence[str]) -> list[str]:
        return list(texts[:: len(texts) // self.scaled(len(texts))])


def _joined(titles: list[str], bodies: list[str]) -> list[str]:
    return [f"{title} {body}" for title, body in zip(titles, bodies, strict=True)]


def made_up_posts(count: int) -> tuple[list[str], list[str]]:
    """Titles and bodies whose words follow Zipf's law, within the language and within each of twenty topics."""
    random, vocabulary, commonest = np.random.default_rng(0), 100_000, 40  # ranks above that would be stop words
    lengths = 8 + random.lognormal(4.3, 0.9, count).astype(int)
    ranks = (commonest * (vocabulary / commonest) ** random.random(lengths.sum())).astype(int)
    shifts = np.repeat(random.integers(20, size=count), lengths) * (random.random(len(ranks)) < 0.3) * vocabulary // 20
    words = np.array([f"w{term}" for term in range(vocabulary)], object)[(ranks + shifts) % vocabulary]
    posts = np.split(words, np.cumsum(lengths)[:-1])
    return [" ".join(post[:5]) for post in posts], [" ".join(post[5:]) for post in posts]


def unsorted(vectors: sp.csr_array) -> sp.csr_array:
    """As scikit-learn's vectorizers leave them: the terms are renumbered last, and the rows are not sorted again."""
    return vectors[:, np.random.default_rng(0).permutation(vectors.shape[1])]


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


def count(documents: Any) -> int:
    return documents.shape[0] if hasattr(documents, "shape") else len(documents)
