"""Matveeva's translation model: a language model of each document, in which related words count too."""

import numpy as np
import scipy.sparse as sp

from gpusos.backends.protocol import Array
from gpusos.engine import dense
from gpusos.engine.workspace import Workspace, slices
from gpusos.intake import placing
from gpusos.retrieval.index import Index
from gpusos.retrieval.query import Query
from gpusos.retrieval.scores import cosines_of, unit
from gpusos.semantics.glsa import Glsa
from gpusos.semantics.products import times

RELATED_WORDS = 200
OWN_SHARE = 0.2  # of a word's count, which is not handed to related words
PRIOR = 200  # words of the whole collection that are added to each document
_BLOCK = 2**24  # expected counts at a time


class Translation:
    def __init__(self, index: Index) -> None:
        texts, self.space = index.required_texts('method="translation"'), index.space
        glsa = index.vectorizer
        if not isinstance(glsa, Glsa):
            glsa = Glsa(stop_words=index.stop_words, **index.settings).fit(texts)
        self.words = index.new_tfidf().fit(texts)
        self.counts = self.words.count(texts).astype(np.float32)
        _, ours, theirs = np.intersect1d(self.words.terms_, glsa.terms_, assume_unique=True, return_indices=True)
        self.sources = _sources(self.space, glsa, ours, theirs, len(self.words.terms_))
        self.documents = cosines_of(self.space, self.counts)

        frequencies, put = self.counts.sum(axis=0, dtype=np.float64), self.space.backend.put
        total = frequencies.sum() - frequencies[ours].sum() + glsa.term_counts_.sum()
        frequencies[ours] = glsa.term_counts_[theirs]  # with the background, if there is one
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


def _sources(space: Workspace, glsa: Glsa, ours: np.ndarray, theirs: np.ndarray, size: int) -> sp.csr_array:
    """Row w: what an occurrence of each word adds to `c'(w)`. A word that has no vector stands for itself alone.

    `ours` and `theirs` are the places of the same words, among the collection's `size` terms and among GLSA's.
    """
    places = min(RELATED_WORDS, len(ours))
    translated = sp.csr_array((size, size), dtype=np.float32)
    if places:
        related = cosines_of(space, glsa.term_vectors_[theirs]).rows.top(places, lambda _, top: top, "related words")
        columns, cosines = map(space.backend.get, dense.join(space.backend.xp, related))
        weights = np.maximum(cosines, 0) * glsa.term_counts_[theirs][columns]
        entries = weights.ravel(), (np.repeat(ours, places), ours[columns].ravel())
        translated = (1 - OWN_SHARE) * _shares(sp.csr_array(entries, shape=(size, size)))
    return sp.csr_array(translated.T + sp.diags_array(1 - translated.sum(axis=1)), dtype=np.float32)


def _shares(counts: sp.csr_array) -> sp.csr_array:
    """Each row over its sum."""
    totals = counts.sum(axis=1)
    return sp.csr_array(sp.diags_array(1 / np.where(totals > 0, totals, 1)) @ counts, dtype=np.float32)


def _norms(matrix: sp.csr_array) -> np.ndarray:
    return np.sqrt(matrix.power(2).sum(axis=1))
