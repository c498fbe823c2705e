"""A fitted model, with what searching adds to it."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import pyarrow as pa

from gpusos.backends.protocol import Array
from gpusos.engine.model import ORDERS
from gpusos.engine.rows import Rows
from gpusos.engine.steps import fit_step
from gpusos.fitting.fitted import Fitted
from gpusos.intake.vectorizing import takes_matrices
from gpusos.retrieval.query import Query
from gpusos.retrieval.scores import mean_row, only_row
from gpusos.semantics.glsa import Glsa
from gpusos.semantics.multilevel import Multilevel
from gpusos.similarity import Similarity, fitted
from gpusos.vectors.tfidf import Tfidf

Part = TypeVar("Part")


class Index:
    """Its parts are built on first use, and last as long as the model. They are neither saved nor pickled."""

    def __init__(self, model: Fitted) -> None:
        self.engine, self.intake, self.vectorizer = model.engine, model.intake, model.intake.vectorizer
        self.space, self.backend, self.size = self.engine.space, self.engine.space.backend, len(model)
        self.collection, self.texts, seed = model.collection, model.texts, model.engine.method.seed
        self.weighting = self.vectorizer.vectorizer_ if takes_matrices(self.vectorizer) else self.vectorizer
        self.stop_words = self.weighting.stop_words if isinstance(self.weighting, Tfidf | Glsa) else "english"
        self.settings: dict[str, Any] = {"device": self.backend.name, "threads": model.threads, "seed": seed}
        self._parts: dict[Callable[[Index], Any], Any] = {}

    def part(self, build: Callable[["Index"], Part]) -> Part:
        if build not in self._parts:
            self._parts[build] = build(self)
        return self._parts[build]

    def new_tfidf(self) -> Tfidf:
        return Tfidf(stop_words=self.stop_words, threads=self.settings["threads"])

    @cached_property
    def second_order(self) -> Rows:
        engine, method = self.engine, self.engine.method
        if engine.steps:
            return engine.orders[1]
        return fit_step(engine.orders[0], engine.first, method.rule, method.seed, False, ORDERS[0]).above.rows

    def first_pass(self, query: Query) -> Array:
        """The first-order score of each document with the query, or its mean score with the seeds."""
        if query.text is None:
            return mean_row(self.engine.orders[0], query.seeds) / (self.intake.scale or 1.0)
        if self.weighting is None:
            raise TypeError(
                "this model was fitted on vectors, so it cannot read a typed query; search by seed documents"
            )
        if not isinstance(self.vectorizer, Multilevel):
            return only_row(self.engine.first_order(self.intake.queries(self.space, [query.text])))
        row, known = self.vectorizer.of_keywords(query.text)
        return only_row(self.engine.first_order(self.intake.queries(self.space, row))) * known[0]


def required_texts(texts: pa.ChunkedArray | pa.Array | None, purpose: str) -> pa.ChunkedArray | pa.Array:
    if texts is None:
        raise ValueError(f"{purpose} needs the documents' texts; this model was fitted or saved without them")
    return texts


_indexes: WeakKeyDictionary[Fitted, Index] = WeakKeyDictionary()


def index_of(model: Similarity) -> Index:
    if (key := fitted(model)) not in _indexes:
        _indexes[key] = Index(key)
    return _indexes[key]
