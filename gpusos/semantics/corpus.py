"""Texts of any number, read once and kept as numbers: in memory while they are few, and then in a temporary file."""

from collections.abc import Iterable, Iterator
from itertools import chain, groupby, islice
from os import PathLike
from typing import IO, Any, NamedTuple

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from gpusos.base.buffers import offsets_of
from gpusos.collection import Collection
from gpusos.io.paths import matching
from gpusos.io.reading import read_files
from gpusos.vectors.counting import Tokens, batches, list_tokens
from gpusos.vectors.texts import as_texts

IN_MEMORY = 2**28  # bytes
_TEXTS_AT_A_TIME = 4096
_DROPPED = -1


class Vocabulary(NamedTuple):
    terms: np.ndarray  # in the order of their code points
    counts: np.ndarray  # of tokens
    df: np.ndarray
    columns: np.ndarray  # by a term's number in the corpus; -1 for one that is left out
    pruned: np.ndarray  # the terms that are left out


class Tally(NamedTuple):
    tokens: Tokens
    counts: np.ndarray  # for each of their terms
    df: np.ndarray


def tallied(texts: pa.ChunkedArray) -> Tally:
    """The part of adding a batch to a corpus that any thread can do."""
    tokens = terms, places, offsets = list_tokens(texts)
    # By columns, a term's texts come in order, so its repeats add up without a sort.
    by_term = sp.csr_array((np.ones(len(places), bool), places, offsets), (len(texts), len(terms))).tocsc()
    counts = np.diff(by_term.indptr)
    by_term.sum_duplicates()
    return Tally(tokens, counts, np.diff(by_term.indptr))


def stream(texts: pa.ChunkedArray, background: Any) -> Iterator[pa.ChunkedArray]:
    """The texts and then the background, in batches."""
    yield from batches(texts)
    if background is None:
        return
    count = 0
    for part in _parts(background):
        count += len(part)
        yield from batches(part)
    if not count:
        raise ValueError("background has no texts; an iterator serves for one fit only")


def _parts(background: Any) -> Iterator[pa.ChunkedArray]:
    if isinstance(background, str | PathLike):
        yield from (as_texts(read_files([path])) for path in matching(background))
    elif isinstance(background, Collection | pa.Array | pa.ChunkedArray) or hasattr(background, "shape"):
        yield as_texts(background)
    elif isinstance(background, Iterable):
        for are_files, run in groupby(background, lambda item: isinstance(item, PathLike)):
            if are_files:
                yield from chain.from_iterable(map(_parts, run))
            while some := list(islice(run, _TEXTS_AT_A_TIME)):
                yield as_texts(some)
    else:
        raise TypeError(f"background must be texts, a path, or several paths; got {background!r}")


class Corpus:
    """Numbers the terms as they come. `store` is an empty binary file."""

    def __init__(self, store: IO[bytes], stop_terms: Iterable[str]) -> None:
        self.documents, self._batches, self._store = 0, 0, store
        self._numbers = {term: number for number, term in enumerate(set(stop_terms))}
        self._stops = len(self._numbers)
        self._counts, self._df = np.zeros((2, 0), np.int64)

    def add(self, batch: Tally) -> None:
        known, tokens = self._numbers, batch.tokens
        numbers = np.array([known.setdefault(term, len(known)) for term in tokens.terms.to_pylist()], np.int32)
        self._counts, self._df = (np.pad(tally, (0, len(known) - len(tally))) for tally in (self._counts, self._df))
        self._counts[numbers] += batch.counts
        self._df[numbers] += batch.df
        np.save(self._store, numbers[tokens.places])
        np.save(self._store, tokens.offsets)
        self.documents, self._batches = self.documents + len(tokens.offsets) - 1, self._batches + 1

    def vocabulary(self, most: int) -> Vocabulary:
        """The commonest terms that two documents hold, stop words aside. Ties go to the earlier code points."""
        shared = self._stops + np.flatnonzero(self._df[self._stops :] >= 2)
        terms = np.array(list(self._numbers), object)
        shared = shared[np.argsort(terms[shared])]
        kept = shared[np.sort(np.argsort(-self._counts[shared], kind="stable")[:most])]
        columns = np.full(len(terms), _DROPPED, np.int32)
        columns[kept] = np.arange(len(kept))
        return Vocabulary(terms[kept], self._counts[kept], self._df[kept], columns, terms[columns == _DROPPED])

    def in_columns(self, vocabulary: Vocabulary) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Batch by batch: the column of each token that has one, and how many of them each text has."""
        self._store.seek(0)
        for _ in range(self._batches):
            columns, offsets = vocabulary.columns[np.load(self._store)], np.load(self._store)
            kept = columns != _DROPPED
            yield columns[kept], np.diff(offsets_of(kept)[offsets])

    def counts(self, vocabulary: Vocabulary) -> Iterator[sp.csr_array]:
        """Batch by batch: how often each text holds each term."""
        for columns, lengths in self.in_columns(vocabulary):
            entries = np.ones(len(columns), np.int32), columns, offsets_of(lengths)
            counts = sp.csr_array(entries, shape=(len(lengths), len(vocabulary.terms)))
            counts.sum_duplicates()
            yield counts
