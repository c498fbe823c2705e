"""The words that documents share with a query."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from gpusos.backends.protocol import Array
from gpusos.model import Model
from gpusos.retrieval.query import Query, new_tfidf, required_texts, typed_scores
from gpusos.vectorizers.tokens import tokenize

SHOWN = 5


class Matches:
    """Words are weighed by the model's own TF-IDF, which needs no texts; or else by one that is fitted for this."""

    def __init__(self, model: Model) -> None:
        self.weights: Any = model.vectorizer
        self.vectors = None
        if not has_own_terms(model):
            self.weights = new_tfidf(model)
            self.vectors = self.weights.fit_transform(required_texts(model, "showing the matching words"))

    @staticmethod
    def are_known(model: Model) -> bool:
        return model.texts is not None or has_own_terms(model)

    def cosines(self, model: Model, text: str) -> Array:
        """Of each document's words with those of the text."""
        row, known = self.weights.transform_queries([text])
        if self.vectors is None:
            return typed_scores(model, row, known)
        return model.backend.put(self.vectors @ row.toarray()[0] * known[0])

    def words(self, model: Model, query: Query, hits: np.ndarray) -> list[str]:
        """For each hit, the shared words that weigh most."""
        if not len(hits):
            return []
        rows_of = model.vectors if self.vectors is None else self.vectors.__getitem__
        asked = rows_of(query.seeds) if query.text is None else self.weights.transform([query.text])
        shared = sp.csr_array(rows_of(hits).multiply(asked.sum(axis=0)))
        shared.eliminate_zeros()
        rows = zip(*(np.split(part, shared.indptr[1:-1]) for part in (shared.indices, shared.data)), strict=True)
        return [" ".join(self.weights.terms_[terms[np.lexsort((terms, -sizes))[:SHOWN]]]) for terms, sizes in rows]


def has_own_terms(model: Model) -> bool:
    """Whether the model's vectors are the weights of words or stems, by a `Tfidf` of ours."""
    words = model.vectorizer.weighting if model.vectorizer else None
    return words is not None and words is model.vectorizer and words.analyzer == "word"


def spelt_out(model: Model, query: Query) -> Query:
    """The query `with_longer_terms`, if the model compares terms of ours."""
    if query.text is None or not (model.vectorizer and model.vectorizer.weighting):
        return query
    return replace(query, text=with_longer_terms(query.text, lambda: model.built(_short_terms)))


def with_longer_terms(text: str, terms: Callable[[], Iterable[str]]) -> str:
    """The text with each lone character, such as 猫, as all the terms that hold it.

    Scripts without spaces are indexed by pairs of characters, so a word of one character is rarely a term itself.
    """
    tokens = [] if text.isascii() else tokenize([text])[0].to_pylist()
    if all(len(token) > 1 for token in tokens):
        return text
    holders = {token: " ".join(term for term in terms() if token in term) for token in set(tokens) if len(token) == 1}
    return " ".join(holders.get(token) or token for token in tokens)


def _short_terms(model: Model) -> list[str]:
    weights = model.built(Matches).weights if Matches.are_known(model) else model.documents.vectorizer.weighting
    return [term for term in weights.terms_ if len(term) <= 2]
