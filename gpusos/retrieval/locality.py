"""Search in the space of a locality preserving projection, with feedback on the query or on the graph."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from gpusos.backends.protocol import Array
from gpusos.engine import dense
from gpusos.engine.rows import Rows
from gpusos.engine.stored import Matrix
from gpusos.retrieval.index import Index, required_texts
from gpusos.retrieval.query import Query
from gpusos.retrieval.scores import cosines_of, hits, mean_row, only_row, rocchio, unit
from gpusos.semantics.lpp import Lpp, locality_projection, projected
from gpusos.semantics.products import times

FEEDBACK = ("rocchio", "edges", None)
ASSUMED_RELEVANT = 5  # hits, where the user judged none
JUDGED_WEIGHT = 3  # in mean degrees


class Locality:
    """Uses the model's own `Lpp`, or else fits one to its texts."""

    _against: Callable[[Matrix], Rows]

    def __init__(self, index: Index) -> None:
        self.space, self.backend, self.texts = index.space, index.backend, index.texts
        if isinstance(index.vectorizer, Lpp):
            self.lpp, self.documents, self._against = index.vectorizer, index.engine.orders[0], index.engine.first_order
        else:
            self.lpp = Lpp(vectorizer=index.new_tfidf(), **index.settings)
            cosines = cosines_of(self.space, self.lpp.fit_transform(required_texts(index.texts, 'method="lpp"')))
            self.documents, self._against = cosines.rows, cosines.against

    def of_query(self, query: Query, feedback: str | None) -> Array:
        known = 1.0
        if query.text is None:
            scores = mean_row(self.documents, query.seeds)
        else:
            vector, [known] = self.lpp.transform_queries([query.text])
            scores = only_row(self._against(unit(self.space, vector))) * known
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
        return self.backend.put(self.lpp.reduced(required_texts(self.texts, 'feedback="edges"')))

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
        documents = dense.normalize(backend.xp, projected(self.space, self._reduced, projection))
        moved = dense.normalize(backend.xp, projected(self.space, backend.put(asked), projection))
        return times(self.space, documents, moved.T)[:, 0]


def _scatter(rows: np.ndarray) -> np.ndarray:
    """`Gᵀ L G`, where L is the Laplacian of a clique in which every degree is 1."""
    centred = rows - rows.mean(axis=0, dtype=np.float64)
    return len(rows) / max(len(rows) - 1, 1) * centred.T @ centred
