"""Generalised latent semantic analysis (Matveeva): vectors for the terms first, and for documents from those."""

from collections.abc import Collection, Iterable, Sequence
from tempfile import SpooledTemporaryFile
from typing import Any

import numpy as np
import scipy.sparse as sp

from gpusos.backends.protocol import Backend
from gpusos.base import checks
from gpusos.base.archive import FINITE, FLOAT32, INT64, Archive
from gpusos.base.errors import InputError, InputTypeError, Parameter
from gpusos.engine import dense, transfer
from gpusos.engine.workspace import Workspace
from gpusos.inputs import Texts, as_texts
from gpusos.vectorizers.cooccurrence import IN_MEMORY, Corpus, Vocabulary, cooccurrences, positive_pmi, stream, tallied
from gpusos.vectorizers.languages import stop_terms_of
from gpusos.vectorizers.protocol import Background, DeviceVectorizer, NothingToLearnError
from gpusos.vectorizers.svd import RESOLUTION, times, truncated_svd
from gpusos.vectorizers.tfidf import Tfidf, hashes_of
from gpusos.vectorizers.tokens import tokenize

_COUNTS = ("rank", "window", "max_terms")
_ITERATIONS = 14  # the last dimensions converge slowly, and unscaled they count as much as the first


class Glsa(DeviceVectorizer):
    """Turns texts into float32 unit vectors, which are close if their words keep the same company.

    Parameters
    ----------
    rank : int
        How many dimensions.
    window : int
        Two words occur together if they are at most this far apart, once stop and unknown words are dropped.
    background : texts, Collection, path or list of Path, optional
        More texts to learn words from.
    max_terms : int
        The vocabulary is this many of the commonest terms that two documents hold.
    stop_words : language, list of str or None
        As for `Tfidf`.
    device, threads, seed
        As for `Lsa`.

    Attributes
    ----------
    term_vectors_ : array of shape (terms, rank)

    Examples
    --------
    >>> texts = ["cat purrs", "kitten purrs", "ship sails", "boat sails"] * 2
    >>> gpusos.Glsa(4).fit_transform(texts).shape
    (8, 4)
    """

    saved_settings = ("rank", "window", "background", "max_terms", "stop_words", "seed")

    vectorizer_: Tfidf  # weighs the vocabulary, by its frequencies in the collection and the background together
    term_vectors_: np.ndarray
    term_counts_: np.ndarray  # each term's tokens, the background's included
    mean_: np.ndarray  # of the unit vectors before they are centred, the background's included

    def __init__(
        self,
        rank: int = 200,
        *,
        window: int = 8,
        background: Background | None = None,
        max_terms: int = 20_000,
        stop_words: str | Collection[str] | None = "english",
        device: str | None = None,
        threads: int | None = None,
        seed: int = 0,
    ) -> None:
        self.rank = rank
        self.window = window
        self.background = background
        self.max_terms = max_terms
        self.stop_words = stop_words
        self.device = device
        self.threads = threads
        self.seed = seed

    @property
    def terms_(self) -> np.ndarray:
        """The vocabulary, in the order of its code points."""
        self._require_fitted()
        return self.vectorizer_.terms_

    def fit_transform(self, texts: Texts, y: object = None) -> np.ndarray:
        rank, window, most = (checks.whole_number(name, getattr(self, name), least=1) for name in _COUNTS)
        space, seed, column = self._open(), self._checked_seed(), as_texts(texts)
        if not len(column):
            raise InputError("data has no documents")
        with space.backend.active(), SpooledTemporaryFile(IN_MEMORY) as store:
            corpus = Corpus(store, stop_terms_of(self.stop_words).to_pylist())
            for batch in space.backend.map(tallied, stream(column, self.background)):
                corpus.add(batch)
            vocabulary = corpus.vocabulary(most)
            pmi = transfer.checked(space, "data", associations(space.backend, corpus, vocabulary, window))
            svd = truncated_svd(space, pmi, rank, seed, symmetric=True, iterations=_ITERATIONS)
            self.term_vectors_, self.term_counts_ = _denoised(space.backend.get(svd.directions)), vocabulary.counts
            self.vectorizer_ = self._new_tfidf()
            self.vectorizer_.terms_ = vocabulary.terms
            self.vectorizer_.idf_ = np.log((corpus.documents + 1) / vocabulary.df)
            self.vectorizer_.pruned_ = np.sort(hashes_of(vocabulary.pruned))
            parts = (self._uncentred(space, self.vectorizer_.weigh(counts)) for counts in corpus.counts(vocabulary))
            vectors, self.mean_ = _first_and_mean(parts, len(column))
        return self._centred(vectors)

    def transform(self, texts: Texts) -> np.ndarray:
        self._require_fitted()
        weights = self.vectorizer_.on(self.device, self.threads).transform(texts)
        return self._centred(self._uncentred(self._open(), weights))

    @property
    def weighting(self) -> Tfidf:
        return self.vectorizer_

    def write(self, archive: Archive) -> None:
        archive.write_array("glsa.terms.npy", self.term_vectors_, FLOAT32)
        archive.write_array("glsa.counts.npy", self.term_counts_, INT64)
        archive.write_array("glsa.mean.npy", self.mean_, FLOAT32)
        self.vectorizer_.write(archive)

    def read(self, archive: Archive, width: int | None) -> None:
        self.term_vectors_ = archive.read_array("glsa.terms.npy", FLOAT32, None, width, within=FINITE)
        terms, rank = self.term_vectors_.shape
        self.term_counts_ = archive.read_array("glsa.counts.npy", INT64, terms, within=(1, 2**48))
        self.mean_ = archive.read_array("glsa.mean.npy", FLOAT32, rank, within=FINITE)
        self.vectorizer_ = self._new_tfidf()
        self.vectorizer_.read(archive, terms)

    def _new_tfidf(self) -> Tfidf:
        return Tfidf(stop_words=self.stop_words, min_df=2)

    def similar_terms(self, word: str, k: int = 10) -> list[tuple[str, float]]:
        """The terms nearest to a word.

        Parameters
        ----------
        word : str
        k : int
            How many.

        Returns
        -------
        list of (str, float)
            With their cosines, best first.

        Examples
        --------
        >>> texts = ["cat purrs", "kitten purrs", "ship sails", "boat sails"] * 2
        >>> [term for term, cosine in gpusos.Glsa(4).fit(texts).similar_terms("cat", k=1)]
        ['kitten']
        """
        column, k = self._known_column(word), checks.whole_number("k", k, least=1)
        cosines = self._cosines(column, slice(None))
        best = np.argsort(-cosines, kind="stable")
        return [(self.terms_[other], float(cosines[other])) for other in best[best != column][:k]]

    def best_synonym(self, word: str, choices: Sequence[str]) -> str:
        """The choice nearest to a word.

        Parameters
        ----------
        word : str
        choices : list of str
            One outside the vocabulary cannot win.

        Returns
        -------
        str

        Examples
        --------
        >>> texts = ["cat purrs", "kitten purrs", "ship sails", "boat sails"] * 2
        >>> gpusos.Glsa(4).fit(texts).best_synonym("ship", ["kitten", "boat"])
        'boat'
        """
        if isinstance(choices, str):
            raise InputTypeError(Parameter("choices"), f" must be a list of words, not the one string {choices!r}")
        column = self._known_column(word)
        known = {choice: place for choice in choices if (place := self._column(choice)) is not None}
        if not known:
            raise InputError(f"none of the choices {list(choices)} is in the vocabulary")
        return list(known)[self._cosines(column, list(known.values())).argmax()]

    def _uncentred(self, space: Workspace, weights: sp.csr_array) -> np.ndarray:
        with space.backend.active():
            vectors = times(space, weights, self.term_vectors_)
            return space.backend.get(dense.normalize(space.backend.xp, vectors))

    def _centred(self, vectors: np.ndarray) -> np.ndarray:
        np.subtract(vectors, self.mean_, out=vectors, where=vectors.any(axis=1, keepdims=True))
        return dense.normalize(np, vectors)

    def _cosines(self, column: int, others: Any) -> np.ndarray:
        own = dense.normalize(np, self.term_vectors_[[column]])[0]
        return dense.normalize(np, self.term_vectors_[others].copy()) @ own

    def _column(self, word: str) -> int | None:
        if not isinstance(word, str):
            raise InputTypeError(f"a word must be a string; got {word!r}")
        tokens = tokenize([word])[0].to_pylist()
        return int(np.searchsorted(self.terms_, tokens[0])) if len(tokens) == 1 and tokens[0] in self.terms_ else None

    def _known_column(self, word: str) -> int:
        self._require_fitted()
        if (column := self._column(word)) is None:
            raise InputError(f"{word!r} is not in the vocabulary, which holds single words found in two documents")
        return column


def associations(backend: Backend, corpus: Corpus, vocabulary: Vocabulary, window: int) -> sp.csr_array:
    """The positive PMI of the terms."""
    advice = "GLSA needs more texts, or a background corpus"
    if not len(vocabulary.terms):
        raise NothingToLearnError(f"empty vocabulary: no two documents share a word that is not a stop word; {advice}")
    pmi = positive_pmi(cooccurrences(backend, corpus.in_columns(vocabulary), len(vocabulary.terms), window))
    if not pmi.nnz:
        raise NothingToLearnError(f"no two words occur together more often than by chance; {advice}")
    return pmi


def _denoised(term_vectors: np.ndarray) -> np.ndarray:
    """What is left of a term outside all the dimensions is rounding, to which a cosine would give full weight."""
    squares = dense.squared_lengths(np, term_vectors)
    return term_vectors * (squares > RESOLUTION**2 * squares.mean())[:, None]


def _first_and_mean(parts: Iterable[np.ndarray], count: int) -> tuple[np.ndarray, np.ndarray]:
    """The first `count` vectors, and the mean of all that are not zero."""
    first, sums, filled = [], [], 0
    for part in parts:
        if count > 0:
            first.append(part[:count])
        sums.append(part.sum(axis=0, dtype=np.float64))
        count, filled = count - len(part), filled + int(part.any(axis=1).sum())
    mean = np.sum(sums, axis=0) / max(filled, 1)
    varies = mean @ mean < 1 - RESOLUTION**2  # if all point one way, taking the mean away would leave only rounding
    return np.concatenate(first), (mean * varies).astype(np.float32)
