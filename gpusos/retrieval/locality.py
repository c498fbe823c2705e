"""Search in the space of a locality preserving projection, with feedback on the query or on the graph."""

from functools import cached_property
from typing import Any

import numpy as np

from gpusos.backends.protocol import Array
from gpusos.model import Model
from gpusos.retrieval.query import Query, hits, new_tfidf, required_texts, rocchio, runtime_of, typed_scores
from gpusos.vectorizers import kind_of
from gpusos.vectorizers.lpp import Lpp, locality_projection, unit_projected
from gpusos.vectorizers.svd import times

FEEDBACK = ("rocchio", "edges", None)
ASSUMED_RELEVANT = 5  # hits, where the user judged none
JUDGED_WEIGHT = 3  # in mean degrees


class Locality:
    """Uses the model's own `Lpp`, or else fits one to its texts."""

    def __init__(self, model: Model) -> None:
        self.space, self.backend = model.space, model.backend
        self.lpp: Any = model.vectorizer
        if kind_of(self.lpp) == "lpp":
            self.projected = model.with_settings(order=1)
        else:
            self.lpp = Lpp(vectorizer=new_tfidf(model), **runtime_of(model))
            self.projected = model.of_vectors(self.lpp.fit_transform(required_texts(model, 'method="lpp"')))
        self.documents = self.projected.scores()

    def of_query(self, query: Query, feedback: str | None) -> Array:
        known = 1.0
        if query.text is None:
            scores = self.documents.mean(query.seeds)
        else:
            vector, [known] = self.lpp.transform_queries([query.text])
            scores = typed_scores(self.projected, vector) * known
        relevant = query.relevant if len(query.relevant) else hits(self.backend, scores, ASSUMED_RELEVANT, query.seeds)
        if feedback is None or not len(relevant):
            return scores
        if feedback == "edges":
            return self._relinked(query, relevant) * (1.0 if len(query.relevant) else known)
        if len(query.relevant):
            return rocchio(scores, self.documents, relevant)
        return rocchio(scores / known, self.documents, relevant) * known  # the hits are no surer than the query

    @cached_property
    def _reduced(self) -> Array:
        return self.backend.put(self.lpp.reduced(required_texts(self.projected, 'feedback="edges"')))

    def _relinked(self, query: Query, relevant: np.ndarray) -> Array:
        """Links the relevant documents to each other, a low-rank change to the two matrices, and solves again."""
        lpp, backend = self.lpp, self.backend
        seeds, linked = (backend.get(self._reduced[backend.put(rows)]) for rows in (query.seeds, relevant))
        asked = seeds.mean(axis=0, keepdims=True) if query.text is None else lpp.reduced([query.text])
        if len(query.relevant):  # the query is linked too, and the degrees stay as they are
            pull = JUDGED_WEIGHT * lpp.mean_degree_ * _scatter(np.vstack([linked, asked]))
            affinity, degree = lpp.affinity_ - pull, lpp.degree_
        else:
            added = lpp.mean_degree_ * linked.T.astype(np.float64) @ linked
            affinity, degree = lpp.affinity_ - lpp.mean_degree_ * _scatter(linked) + added, lpp.degree_ + added
        projection = locality_projection(affinity, degree, lpp.projection_.shape[1])
        documents = unit_projected(self.space, self._reduced, projection)
        moved = unit_projected(self.space, backend.put(asked), projection)
        return times(self.space, documents, moved.T)[:, 0]


def _scatter(rows: np.ndarray) -> np.ndarray:
    """`Gᵀ L G`, where L is the Laplacian of a clique in which every degree is 1."""
    centred = rows - rows.mean(axis=0, dtype=np.float64)
    return len(rows) / max(len(rows) - 1, 1) * centred.T @ centred
