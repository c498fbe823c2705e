"""Matveeva's translation model: a language model of each document, in which related words count too."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from gpusos.backends.protocol import Array
from gpusos.base.errors import Message, Parameter
from gpusos.base.host import slices
from gpusos.model import Model
from gpusos.retrieval.query import Query, new_tfidf, required_texts, runtime_of
from gpusos.vectorizers import kind_of
from gpusos.vectorizers.glsa import Glsa
from gpusos.vectorizers.protocol import NothingToLearnError
from gpusos.vectorizers.svd import times

RELATED_WORDS = 200
OWN_SHARE = 0.2  # of a word's count, which is not handed to related words
PRIOR = 200  # words of the whole collection that are added to each document
_BLOCK = 2**24  # expected counts at a time
_NAME = Message(Parameter("method", "translation"))


class Translation:
    def __init__(self, model: Model) -> None:
        texts, self.space = required_texts(model, _NAME), model.space
        self.words = new_tfidf(model)
        self.counts = self.words.fit_count(texts).astype(np.float32)
        self.documents = model.of_vectors(self.counts)
        terms, vectors, occurrences = _learnt_terms(model)
        _, ours, theirs = np.intersect1d(self.words.terms_, terms, assume_unique=True, return_indices=True)
        self.sources = _sources(model, vectors[theirs], occurrences[theirs], ours, len(self.words.terms_))

        frequencies, put = self.counts.sum(axis=0, dtype=np.float64), self.space.backend.put
        total = frequencies.sum() - frequencies[ours].sum() + occurrences.sum()
        frequencies[ours] = occurrences[theirs]  # with the background, if there is one
        self.priors = PRIOR * frequencies / total
        self.norms = put(_norms(self.counts))
        self.dilution = put(np.log1p(self.counts.sum(axis=1) / PRIOR).astype(np.float32))

    def of_query(self, query: Query) -> Array:
        """Documents that were judged relevant add their words, and together weigh as much as the query."""
        asked = self._mean_shares(query.seeds) if query.text is None else _shares(self.words.count([query.text]))
        return self.scores(asked + self._mean_shares(query.relevant) if len(query.relevant) else asked)[0]

    def scores(self, counts: sp.csr_array) -> Array:
        """For each query and document: how many times likelier than the collection it makes each word, on average.

        That ranks as `Σ c(w, q) ln[(c' + 200 p(w)) / (|d| + 200)]` does. Without even a related word, it is 0.
        """
        space, xp, size = self.space, self.space.backend.xp, len(self.norms)
        shares, terms = _shares(counts), np.unique(counts.indices)
        gains = xp.zeros((counts.shape[0], size), np.float32)
        for span in slices(len(terms), max(1, min(_BLOCK, space.tile_memory // 16) // size)):
            gains += times(space, shares[:, terms[span]], xp.log1p(self._against_priors(terms[span])))
        return xp.exp(gains - self.dilution) * (gains > 0)

    def _against_priors(self, terms: np.ndarray) -> Array:
        """`c' / (200 p)` of these terms in each document. The engine gives cosines, so lengths are put back."""
        backend, sources = self.space.backend, self.sources[terms]
        cosines = backend.xp.empty((len(terms), len(self.norms)), np.float32)
        self.documents.scores(1, self.documents.placed(sources)).fill(cosines, "")
        cosines *= self.norms
        cosines *= backend.put((_norms(sources) / self.priors[terms]).astype(np.float32))[:, None]
        return cosines

    def _mean_shares(self, positions: np.ndarray) -> sp.csr_array:
        return sp.csr_array(_shares(self.counts[positions]).mean(axis=0)[None])


def _learnt_terms(model: Model) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """GLSA's terms, their vectors and their counts. Documents with too little in common give none."""
    glsa: Any = model.vectorizer
    if kind_of(glsa) != "glsa":
        try:
            glsa = Glsa(stop_words=new_tfidf(model).stop_list, **runtime_of(model)).fit(required_texts(model, _NAME))
        except NothingToLearnError:
            return np.empty(0, object), np.empty((0, 0), np.float32), np.empty(0, np.int64)
    return glsa.terms_, glsa.term_vectors_, glsa.term_counts_


def _sources(model: Model, vectors: np.ndarray, counts: np.ndarray, terms: np.ndarray, size: int) -> sp.csr_array:
    """Row w: what an occurrence of each word adds to `c'(w)`. A word that has no vector stands for itself alone.

    `terms` are the ascending places, among the collection's `size` terms, of the words that have these vectors.
    """
    places = min(RELATED_WORDS, len(terms))
    translated = sp.csr_array((size, size), dtype=np.float32)
    if places:
        related = model.of_vectors(vectors).graph(places, "related words")
        columns, cosines = model.backend.get(related.indices), model.backend.get(related.scores)
        weights = np.maximum(cosines, 0) * counts.astype(np.float32)[columns]
        totals = weights.sum(axis=1, keepdims=True)
        weights *= (1 - OWN_SHARE) / np.where(totals > 0, totals, 1)
        starts = places * np.searchsorted(terms, np.arange(size + 1))
        translated = sp.csr_array((weights.ravel(), terms[columns].ravel(), starts), shape=(size, size))
    return translated.T.tocsr() + sp.diags_array(1 - translated.sum(axis=1), format="csr")


def _shares(counts: sp.csr_array) -> sp.csr_array:
    """Each row over its sum."""
    totals = counts.sum(axis=1)
    return sp.csr_array(sp.diags_array(1 / np.where(totals > 0, totals, 1)) @ counts, dtype=np.float32)


def _norms(matrix: sp.csr_array) -> np.ndarray:
    return np.sqrt(matrix.power(2).sum(axis=1))
