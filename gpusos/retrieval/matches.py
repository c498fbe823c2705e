"""The words that documents share with a query."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from gpusos.backends.protocol import Array
from gpusos.engine import sparse
from gpusos.engine.stored import as_sparse, take_rows
from gpusos.retrieval.index import Index, required_texts
from gpusos.retrieval.query import Query
from gpusos.retrieval.scores import only_row
from gpusos.semantics.glsa import Glsa
from gpusos.vectors.tfidf import Tfidf
from gpusos.vectors.tokens import tokenize

SHOWN = 5


class Matches:
    """Words are weighed by the model's own TF-IDF, which needs no texts; or else by one that is fitted for this."""

    def __init__(self, index: Index) -> None:
        self.space, self.engine, self.intake = index.space, index.engine, index.intake
        self.weights: Any = index.vectorizer
        self.vectors = None
        if not isinstance(self.weights, Tfidf) or index.engine.features is not None:
            self.weights = index.new_tfidf()
            self.vectors = self.weights.fit_transform(required_texts(index.texts, "showing the matching words"))

    @staticmethod
    def are_known(index: Index) -> bool:
        return index.texts is not None or (isinstance(index.vectorizer, Tfidf) and index.engine.features is None)

    def cosines(self, text: str) -> Array:
        """Of each document's words with those of the text."""
        if self.vectors is None:
            return only_row(self.engine.first_order(self.intake.queries(self.space, [text])))
        row, known = self.weights.transform_queries([text])
        return self.space.backend.put(self.vectors @ row.toarray()[0] * known[0])

    def words(self, query: Query, hits: np.ndarray) -> list[str]:
        """For each hit, the shared words that weigh most."""
        if not len(hits):
            return []
        asked = self._rows(query.seeds) if query.text is None else self.weights.transform([query.text])
        shared = sp.csr_array(self._rows(hits).multiply(asked.sum(axis=0)))
        shared.eliminate_zeros()
        rows = zip(*(np.split(part, shared.indptr[1:-1]) for part in (shared.indices, shared.data)), strict=True)
        return [" ".join(self.weights.terms_[terms[np.lexsort((terms, -sizes))[:SHOWN]]]) for terms, sizes in rows]

    def _rows(self, positions: np.ndarray) -> sp.csr_array:
        if self.vectors is not None:
            return self.vectors[positions]
        space, backend = self.space, self.space.backend
        with backend.active():
            rows = take_rows(space, self.engine.data.matrix, self.engine.data.held_at(backend.put(positions)))
            return sparse.to_host(backend, as_sparse(space, rows))


def spelt_out(index: Index, query: Query) -> Query:
    """The query `with_longer_terms`, if the model compares terms of ours."""
    if query.text is None or not isinstance(index.weighting, Tfidf | Glsa):
        return query
    return replace(query, text=with_longer_terms(query.text, lambda: index.part(_short_terms)))


def with_longer_terms(text: str, terms: Callable[[], Iterable[str]]) -> str:
    """The text with each lone character, such as 猫, as all the terms that hold it.

    Scripts without spaces are indexed by pairs of characters, so a word of one character is rarely a term itself.
    """
    tokens = [] if text.isascii() else tokenize([text])[0].to_pylist()
    if all(len(token) > 1 for token in tokens):
        return text
    holders = {token: " ".join(term for term in terms() if token in term) for token in set(tokens) if len(token) == 1}
    return " ".join(holders.get(token) or token for token in tokens)


def _short_terms(index: Index) -> list[str]:
    weights = index.part(Matches).weights if Matches.are_known(index) else index.weighting
    return [term for term in weights.terms_ if len(term) <= 2]
