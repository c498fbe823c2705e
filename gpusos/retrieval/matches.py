"""The words that documents share with a query."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from gpusos.backends.protocol import Array
from gpusos.engine import sparse
from gpusos.engine.stored import as_sparse, take_rows
from gpusos.retrieval.index import Index, required_texts
from gpusos.retrieval.query import Query
from gpusos.retrieval.scores import only_row
from gpusos.vectors.tfidf import Tfidf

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
        return self.space.backend.put(self.vectors @ self.weights.transform([text]).toarray()[0])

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
