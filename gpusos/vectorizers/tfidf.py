"""Texts as weighted term counts."""

import warnings
from collections.abc import Callable, Collection, Iterable, Sequence
from copy import copy, deepcopy
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral, Real
from typing import Any, Literal, NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike
from scipy.sparse import csr_array, vstack

from gpusos.base import checks, host
from gpusos.base.archive import FLOAT64, UINT64, Archive, Range, require, strings_in
from gpusos.base.buffers import flags, pack, to_arrow, to_numpy
from gpusos.base.errors import InputError, InputTypeError, InputWarning, Message, Parameter
from gpusos.base.host import Item, Result
from gpusos.inputs import Data, Texts, as_texts
from gpusos.vectorizers.languages import language_named, language_note, stems_of, stop_terms_of, with_own_cases
from gpusos.vectorizers.protocol import Vectorizer, adapted
from gpusos.vectorizers.tokens import Counts, batches, count_lines, count_terms, count_trigrams

_DROPPED = -1  # the column of a term that is not in the vocabulary
_EMPTY = pack([""])
_WEIGHTS: Range = (1e-15, 50)  # ln((N + 1) / df), for any N that can be counted


class _Tally(NamedTuple):
    """The terms of new texts, beside the vocabulary."""

    counts: list[Counts]  # for each batch
    places: list[np.ndarray]  # of each batch's terms among `terms`
    terms: np.ndarray  # distinct
    columns: np.ndarray  # of each of `terms` in the vocabulary


class Tfidf(Vectorizer):
    """Turns texts into float32 sparse rows of unit length, with the weights `(1 + ln tf) · ln((N + 1) / df)`.

    A text without any term of the vocabulary gives an empty row. Columns are in the order of their terms' code points.

    Parameters
    ----------
    language : str
        Its English name or its code, such as "german" or "de". It chooses the stop words and the stems.
    stem : bool
        Whether the terms are Snowball stems, so that "house" and "houses" are one.
    analyzer : {"word", "char"}
        "char" counts the trigrams of letters in each word, without accents: for names and misspelt texts.
    stop_words : "auto", language, list of str or None
        "auto" drops the function words of `language`, and for "char" nothing. A list drops its tokens.
    sublinear_tf : bool
        False weighs by `tf` in place of `1 + ln tf`.
    smooth_idf : bool
        False weighs by `ln(N / df)`, and so drops the terms that every document holds.
    min_df : int
        Terms in fewer documents than this are dropped.
    max_df : float
        Terms in more than this share of the documents are dropped.
    threads : int or None
        None uses every core. The result is the same for any number.

    Attributes
    ----------
    terms_, idf_ : arrays of shape (terms,)
        The vocabulary, and each term's weight.

    Examples
    --------
    >>> gpusos.Tfidf().fit(["the red apple", "a green apple"]).terms_.tolist()
    ['apple', 'green', 'red']
    """

    saved_settings = (
        *("language", "stem", "analyzer", "stop_words"),
        *("sublinear_tf", "smooth_idf", "min_df", "max_df", "threads"),
    )

    terms_: np.ndarray
    idf_: np.ndarray
    pruned_: ArrayLike | None  # sorted `hashes_of` the terms that were seen but not kept; None if they were not saved

    def __init__(
        self,
        *,
        language: str = "english",
        stem: bool = False,
        analyzer: Literal["word", "char"] = "word",
        stop_words: str | Collection[str] | None = "auto",
        sublinear_tf: bool = True,
        smooth_idf: bool = True,
        min_df: int = 1,
        max_df: float = 1.0,
        threads: int | None = None,
    ) -> None:
        self.language = language
        self.stem = stem
        self.analyzer = analyzer
        self.stop_words = stop_words
        self.sublinear_tf = sublinear_tf
        self.smooth_idf = smooth_idf
        self.min_df = min_df
        self.max_df = max_df
        self.threads = threads

    @classmethod
    def paper(cls, **params: Any) -> Self:
        """Cribbin's weights: `tf · ln(N / df)`, without the terms of one document or of more than 90% of them.

        Parameters
        ----------
        **params
            Parameters of `Tfidf` that are to differ.

        Returns
        -------
        Tfidf

        Examples
        --------
        >>> gpusos.Tfidf.paper(min_df=1)
        Tfidf(sublinear_tf=False, smooth_idf=False, max_df=0.9)
        """
        return cls(sublinear_tf=False, smooth_idf=False, min_df=2, max_df=0.9).set_params(**params)

    def fit(self, texts: Data, y: object = None) -> Self:
        self._learn(texts)
        return self

    def fit_transform(self, texts: Texts, y: object = None) -> csr_array:
        return self._weigh_all(self._learn(texts))

    def learn(self, data: Any) -> csr_array:
        rows = super().learn(data)
        if self._drops_function_words and (note := language_note(as_texts(data), language_named(self.language))):
            warnings.warn(InputWarning(note), stacklevel=2)
        return rows

    def fit_count(self, texts: Texts) -> csr_array:
        """`fit` and `count` in one pass."""
        return vstack(self._learn(texts), format="csr")

    def transform(self, texts: Texts) -> csr_array:
        return self._weigh_all(self._count_known(self._tally(texts)))

    def transform_queries(self, texts: Texts) -> tuple[csr_array, np.ndarray]:
        texts = as_texts(texts)  # an iterator could not be read twice
        if type(self).transform is not Tfidf.transform:  # a subclass may read other words than we would
            rows = self.transform(texts)
            return rows, np.ones(rows.shape[0], np.float32)
        tally = self._tally(texts)
        counts = self._count_known(tally)
        return self._weigh_all(counts), self._known_shares(tally, counts)

    def count(self, texts: Texts) -> csr_array:
        """How often each text holds each term of the vocabulary."""
        return vstack(self._count_known(self._tally(texts)), format="csr")

    def extended(self, texts: pa.ChunkedArray, documents: int) -> tuple[Self, np.ndarray | None]:
        """A term that was pruned stays out, since the documents that hold it have no column for it."""
        if type(self).transform is not Tfidf.transform:  # a subclass may read other words than we would
            return self, None
        tally = self._tally(texts)
        if not len(unknown := self._unknown_terms(tally)):
            return self, None
        unknown = unknown[np.argsort(tally.terms[unknown])]
        columns = _columns_of(unknown, len(tally.terms))
        counts = self._recount(tally.counts, [columns[place] for place in tally.places], len(unknown))
        kept, idf = self._kept_weights(counts, documents)
        terms, other = tally.terms[unknown], copy(self)
        places = np.searchsorted(self.terms_, terms[kept])
        other.terms_, other.idf_ = np.insert(self.terms_, places, terms[kept]), np.insert(self.idf_, places, idf)
        other.pruned_ = np.sort(np.concatenate([np.asarray(self.pruned_), hashes_of(np.delete(terms, kept))]))
        known = np.arange(len(self.terms_))
        return other, known + np.searchsorted(places, known, side="right")

    @property
    def stop_list(self) -> str | Collection[str] | None:
        """`stop_words`, with the language in place of "auto": for other vectorizers that are to drop the same."""
        return language_named(self.language) if self._follows_language else self.stop_words

    @property
    def _follows_language(self) -> bool:
        return isinstance(self.stop_words, str) and self.stop_words == "auto"

    @property
    def _drops_function_words(self) -> bool:
        return self._follows_language and self.analyzer == "word"

    def _count(self, texts: pa.ChunkedArray) -> Counts:
        if self.analyzer == "char":
            return count_trigrams(texts, stop_terms_of(None if self._follows_language else self.stop_words))
        return count_terms(with_own_cases(texts, language_named(self.language)))

    def _counted(self, texts: pa.ChunkedArray) -> tuple[list[Counts], pa.LargeStringArray, list[np.ndarray]]:
        """The counts of each batch, the distinct terms of all, and the places of each batch's terms among them."""
        counts = self._map(self._count, batches(texts))
        terms, places = _merge_terms(counts)
        if not self.stem:
            return counts, terms, places
        # Stop words become the empty term first, since the stem of "beings" is not the word "be".
        is_stop = pc.is_in(terms, stop_terms_of(self.stop_list))
        stems = pc.if_else(is_stop, _EMPTY[0], stems_of(terms, language_named(self.language))).dictionary_encode()
        return counts, stems.dictionary, [to_numpy(stems.indices, np.int32)[place] for place in places]

    def _stop_terms(self) -> pa.LargeStringArray:
        """The terms of `_counted` that stand for stop words."""
        return _EMPTY if self.stem or self.analyzer == "char" else stop_terms_of(self.stop_list)

    def _tally(self, texts: Any) -> _Tally:
        self._require_fitted()
        counts, terms, places = self._counted(as_texts(texts))
        wanted = np.array(terms.to_pylist(), object)
        columns = np.searchsorted(self.terms_[:-1], wanted)
        columns[self.terms_[columns] != wanted] = _DROPPED
        return _Tally(counts, places, wanted, columns)

    def _count_known(self, tally: _Tally) -> list[csr_array]:
        return self._recount(tally.counts, [tally.columns[place] for place in tally.places], len(self.terms_))

    def _known_shares(self, tally: _Tally, counts: list[csr_array]) -> np.ndarray:
        unknown = self._unknown_terms(tally)
        shares = np.ones(sum(batch.shape[0] for batch in counts), np.float32)
        if len(unknown):
            columns = _columns_of(unknown, len(tally.terms))
            others = self._recount(tally.counts, [columns[place] for place in tally.places], len(unknown))
            inside = self._squared_lengths(counts, self.idf_)
            outside = self._squared_lengths(others, np.full(len(unknown), self.idf_.max()))
            rows = outside > 0
            shares[rows] = np.sqrt(inside[rows] / (inside[rows] + outside[rows]))
        return shares

    def _unknown_terms(self, tally: _Tally) -> np.ndarray:
        """The places in a tally of the terms that were never seen. None is, if they cannot be told from pruned ones."""
        places = np.flatnonzero(tally.columns == _DROPPED)
        if not len(places) or self.pruned_ is None:
            return places[:0]
        stop_terms = set(self._stop_terms().to_pylist())
        places = places[[term not in stop_terms for term in tally.terms[places]]]
        if not len(pruned := np.asarray(self.pruned_)):
            return places
        hashes = hashes_of(tally.terms[places])
        return places[pruned[np.searchsorted(pruned[:-1], hashes)] != hashes]

    def _weights(self, counts: csr_array, idf: np.ndarray) -> np.ndarray:
        return (1 + np.log(counts.data) if self.sublinear_tf else counts.data) * idf.take(counts.indices)

    def _squared_lengths(self, counts: list[csr_array], idf: np.ndarray) -> np.ndarray:
        squares = (csr_array((self._weights(part, idf) ** 2, part.indices, part.indptr), part.shape) for part in counts)
        return np.concatenate([part.sum(axis=1) for part in squares])

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        """The term of each column.

        Parameters
        ----------
        input_features : ignored

        Returns
        -------
        array of str

        Examples
        --------
        >>> gpusos.Tfidf().fit(["red apple", "an apple"]).get_feature_names_out().tolist()
        ['apple', 'red']
        """
        self._require_fitted()
        return self.terms_.copy()

    def feature_names(self) -> np.ndarray:
        return self.get_feature_names_out()

    @property
    def weighting(self) -> "Tfidf":
        return self

    def write(self, archive: Archive, name: str = "tfidf") -> None:
        archive.write_table(f"{name}.terms.arrow", pa.Table.from_arrays([pack(self.terms_)], ["term"]))
        archive.write_array(f"{name}.weights.npy", self.idf_, FLOAT64)
        if self.pruned_ is not None:
            archive.write_array(f"{name}.pruned.npy", np.asarray(self.pruned_), UINT64)

    def read(self, archive: Archive, width: int, name: str = "tfidf") -> None:
        self._check_terms()
        file = f"{name}.terms.arrow"
        terms = strings_in(archive.read_table(file, width), file, "term")
        ascend = pc.all(pc.less(terms[:-1], terms[1:]), min_count=0).as_py()
        require(width and ascend, f"{file} is empty or out of order")
        self.terms_ = np.array(terms.to_pylist(), object)
        self.idf_ = archive.read_array(f"{name}.weights.npy", FLOAT64, width, within=_WEIGHTS)
        self.threads = None  # those of the machine that fitted it mean nothing here
        if (file := f"{name}.pruned.npy") in archive:
            self.pruned_ = hashes = archive.read_array(file, UINT64, None)
            require((hashes[:-1] <= hashes[1:]).all(), f"{file} is out of order")
        else:
            keeps_all = (self.min_df, self.max_df, self.smooth_idf) == (1, 1, True)
            self.pruned_ = np.empty(0, np.uint64) if keeps_all else None

    def find_pruned_in(self, texts: pa.Array | pa.ChunkedArray | None) -> None:
        """A vocabulary that was saved without its pruned terms, as in format 1, finds them in the fitted texts."""
        if self.pruned_ is None and texts is not None:
            self.pruned_ = _PrunedInTexts(self, texts)

    def _learn(self, texts: Any) -> list[csr_array]:
        """Sets the vocabulary and its weights, and returns the counts of each batch."""
        self._check_params()
        texts = as_texts(texts)
        counts, terms, places = self._counted(texts)
        order = to_numpy(pc.sort_indices(terms), np.int64)
        order = order[~flags(pc.is_in(terms, self._stop_terms()))[order]]
        columns = _columns_of(order, len(terms))
        matrices = self._recount(counts, [columns[place] for place in places], len(order))

        kept, idf = self._kept_weights(matrices, len(texts))
        if not len(kept):
            raise InputError("empty vocabulary: ", self._why_empty(len(texts), len(terms), len(order)))
        self.terms_ = np.array(terms.take(to_arrow(order[kept])).to_pylist(), object)
        self.idf_ = idf
        self.pruned_ = np.sort(hashes_of(terms.take(to_arrow(np.delete(order, kept))).to_pylist()))
        return matrices if len(kept) == len(order) else self._map(lambda matrix: matrix[:, kept], matrices)

    def _kept_weights(self, counts: list[csr_array], documents: int) -> tuple[np.ndarray, np.ndarray]:
        """The columns that are not pruned, and their weights."""
        df = np.bincount(np.concatenate([matrix.indices for matrix in counts]), minlength=counts[0].shape[1])
        total = documents + bool(self.smooth_idf)
        kept = np.flatnonzero((df >= self.min_df) & (df / documents <= self.max_df) & (df < total))
        return kept, np.log(total / df[kept])

    def _recount(self, counts: list[Counts], columns: list[np.ndarray], width: int) -> list[csr_array]:
        return self._map(lambda batch: _move_columns(counts[batch].matrix, columns[batch], width), range(len(counts)))

    def _weigh_all(self, counts: list[csr_array]) -> csr_array:
        parts = self._map(self.weigh, counts)
        return parts[0] if len(parts) == 1 else vstack(parts, format="csr")

    def weigh(self, counts: csr_array) -> csr_array:
        """The rows for texts that have been counted."""
        weights = self._weights(counts, self.idf_)
        lengths = np.diff(counts.indptr)
        filled = lengths > 0
        norms = np.sqrt(np.add.reduceat(weights**2, counts.indptr[:-1][filled]))
        weights /= np.repeat(norms, lengths[filled])
        return csr_array((weights.astype(np.float32), counts.indices, counts.indptr), shape=counts.shape)

    def _map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        return list(host.map_on_threads(function, items, self.threads or host.usable_cores()))

    def _check_terms(self) -> None:
        language, analyzer = language_named(self.language), checks.choice("analyzer", self.analyzer, ("word", "char"))
        stop_terms_of(self.stop_list)
        if checks.choice("stem", self.stem, (False, True)):
            if analyzer == "char":
                raise InputError(Parameter("stem", True), " is for words, not for trigrams of letters")
            stems_of(_EMPTY, language)

    def _check_params(self) -> None:
        self._check_terms()
        if not isinstance(self.min_df, Integral) or self.min_df < 1:
            raise InputError(Parameter("min_df"), f" must be a number of documents, at least 1, not {self.min_df!r}")
        if not isinstance(self.max_df, Real) or not 0 < self.max_df <= 1:
            raise InputError(Parameter("max_df"), f" must be a share of the documents, in (0, 1], not {self.max_df!r}")
        checks.threads(self.threads)

    def _why_empty(self, documents: int, terms: int, content_terms: int) -> str:
        if not documents:
            return "there are no texts"
        if not terms and self.analyzer == "char":
            return "no text holds a letter or a digit, outside stop words"
        if not terms:
            return "no text holds a word of two or more letters or digits"
        if not content_terms:
            return Message("the texts hold only stop words; ", Parameter("stop_words", None), " keeps them")
        return f"every term is in too few or too many of the {documents} texts for {self!r}"


class LineTfidf(Tfidf):
    """`Tfidf` for texts in which each line is one term, exactly as it is written."""

    def _count(self, texts: pa.ChunkedArray) -> Counts:
        return count_lines(texts)


@dataclass(eq=False)
class _PrunedInTexts:
    """An array that is made when a query first needs it, since counting the texts would slow every opening."""

    tfidf: Tfidf
    texts: pa.Array | pa.ChunkedArray

    @cached_property
    def _hashes(self) -> np.ndarray:
        tally = self.tfidf._tally(self.texts)
        return np.sort(hashes_of(tally.terms[tally.columns == _DROPPED]))

    def __array__(self, *_: Any, **__: Any) -> np.ndarray:
        return self._hashes


def unfitted(given: Any, device: str | None, threads: int | None) -> Vectorizer:
    """A copy to fit, so that the user's own vectorizer stays as it is. None stands for `Tfidf()`."""
    if given is not None and not (hasattr(given, "fit_transform") and hasattr(given, "transform")):
        raise InputTypeError(Parameter("vectorizer"), f" must have fit_transform and transform; got {given!r}")
    return adapted(Tfidf() if given is None else deepcopy(given)).on(device, threads)


def hashes_of(terms: Iterable[str]) -> np.ndarray:
    """The 64-bit XXH3 of each term's UTF-8. A saved model has these in place of the rare words of private texts."""
    import xxhash

    return np.fromiter((xxhash.xxh3_64_intdigest(term.encode()) for term in terms), np.uint64)


def _merge_terms(counts: list[Counts]) -> tuple[pa.LargeStringArray, list[np.ndarray]]:
    """The distinct terms of all batches, and for each batch the places of its terms among them."""
    encoded = pa.concat_arrays([batch.terms for batch in counts]).dictionary_encode()
    ends = np.cumsum([len(batch.terms) for batch in counts])
    return encoded.dictionary, np.split(to_numpy(encoded.indices, np.int32), ends[:-1])


def _columns_of(order: np.ndarray, terms: int) -> np.ndarray:
    columns = np.full(terms, _DROPPED, np.int32)
    columns[order] = np.arange(len(order))
    return columns


def _move_columns(counts: csr_array, columns: np.ndarray, width: int) -> csr_array:
    """Moves column `i` to `columns[i]`, adding up those that meet. The result has sorted columns."""
    moved = columns.astype(np.int32).take(counts.indices)
    kept = np.flatnonzero(moved != _DROPPED)
    offsets = np.searchsorted(kept, counts.indptr).astype(counts.indptr.dtype)
    matrix = csr_array((counts.data[kept], moved[kept], offsets), shape=(counts.shape[0], width))
    matrix.sum_duplicates()
    return matrix
