"""Matveeva's translation model: a language model of each document, in which related words count too."""

import numpy as np
import scipy.sparse as sp

from gpusos.backends.protocol import Array
from gpusos.engine import dense
from gpusos.engine.workspace import Workspace, slices
from gpusos.intake import placing
from gpusos.retrieval.index import Index, required_texts
from gpusos.retrieval.query import Query
from gpusos.retrieval.scores import cosines_of, unit
from gpusos.semantics.glsa import Glsa
from gpusos.semantics.products import times
from gpusos.semantics.vectorizer import NothingToLearnError

RELATED_WORDS = 200
OWN_SHARE = 0.2  # of a word's count, which is not handed to related words
PRIOR = 200  # words of the whole collection that are added to each document
_BLOCK = 2**24  # expected counts at a time


class Translation:
    def __init__(self, index: Index) -> None:
        texts, self.space = required_texts(index.texts, 'method="translation"'), index.space
        self.words = index.new_tfidf()
        self.counts = self.words.fit_count(texts).astype(np.float32)
        self.documents = cosines_of(self.space, self.counts)
        terms, vectors, occurrences = _learnt_terms(index)
        _, ours, theirs = np.intersect1d(self.words.terms_, terms, assume_unique=True, return_indices=True)
        self.sources = _sources(self.space, vectors[theirs], occurrences[theirs], ours, len(self.words.terms_))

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
            weights = placing.checked(space, "query", shares[:, terms[span]])
            gains += times(space, weights, xp.log1p(self._against_priors(terms[span])))
        return xp.exp(gains - self.dilution) * (gains > 0)

    def _against_priors(self, terms: np.ndarray) -> Array:
        """`c' / (200 p)` of these terms in each document. The engine gives cosines, so lengths are put back."""
        backend, sources = self.space.backend, self.sources[terms]
        cosines = backend.xp.empty((len(terms), len(self.norms)), np.float32)
        self.documents.against(unit(self.space, sources)).fill(cosines, "")
        cosines *= self.norms
        cosines *= backend.put((_norms(sources) / self.priors[terms]).astype(np.float32))[:, None]
        return cosines

    def _mean_shares(self, positions: np.ndarray) -> sp.csr_array:
        return sp.csr_array(_shares(self.counts[positions]).mean(axis=0)[None])


def _learnt_terms(index: Index) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """GLSA's terms, their vectors and their counts. Documents with too little in common give none."""
    glsa = index.vectorizer
    if not isinstance(glsa, Glsa):
        try:
            glsa = Glsa(stop_words=index.stop_words, **index.settings).fit(index.texts)
        except NothingToLearnError:
            return np.empty(0, object), np.empty((0, 0), np.float32), np.empty(0, np.int64)
    return glsa.terms_, glsa.term_vectors_, glsa.term_counts_


def _sources(space: Workspace, vectors: np.ndarray, counts: np.ndarray, terms: np.ndarray, size: int) -> sp.csr_array:
    """Row w: what an occurrence of each word adds to `c'(w)`. A word that has no vector stands for itself alone.

    `terms` are the ascending places, among the collection's `size` terms, of the words that have these vectors.
    """
    places = min(RELATED_WORDS, len(terms))
    translated = sp.csr_array((size, size), dtype=np.float32)
    if places:
        related = cosines_of(space, vectors).rows.top(places, lambda _, top: top, "related words")
        columns, cosines = map(space.backend.get, dense.join(space.backend.xp, related))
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
