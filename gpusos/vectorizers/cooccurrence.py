"""A corpus that may not fit in memory, and how often its terms occur together."""

from collections.abc import Iterable, Iterator
from itertools import chain, groupby, islice
from os import PathLike
from typing import IO, Any, NamedTuple

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from gpusos.backends.protocol import Backend
from gpusos.base.buffers import offsets_of
from gpusos.base.errors import InputError, InputTypeError, Parameter
from gpusos.collection import Collection
from gpusos.inputs import as_texts
from gpusos.io.paths import matching
from gpusos.io.reading import read_files
from gpusos.vectorizers.tokens import Tokens, batches, list_tokens

IN_MEMORY = 2**28  # bytes
_TEXTS_AT_A_TIME = 4096
_DROPPED = -1
Batch = tuple[np.ndarray, ...]  # the columns of its tokens in order, and how many of them each text has

_PAIRS_AT_A_TIME = 2**23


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
        raise InputError("background has no texts; an iterator serves for one fit only")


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
        raise InputTypeError(Parameter("background"), f" must be texts, a path, or several paths; got {background!r}")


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


def cooccurrences(backend: Backend, batches: Iterable[Batch], terms: int, window: int) -> sp.csr_array:
    """The symmetric counts `C`."""
    upper = sp.csr_array((terms, terms), dtype=np.float64)
    for part in backend.map(lambda batch: _upper_counts(backend, batch, terms, window), _joined(batches, window)):
        upper = upper + part
    return upper + upper.T


def positive_pmi(counts: sp.csr_array) -> sp.csr_array:
    """`max(0, ln(C_ab · ΣC / (C_a · C_b)))` in float32, without its zeros."""
    totals = np.maximum(counts.sum(axis=1), 1)
    ratios = np.repeat(counts.data.sum() / totals, np.diff(counts.indptr))
    ratios *= counts.data
    ratios /= totals.take(counts.indices)
    kept = np.flatnonzero(ratios > 1 + 1e-9)
    starts = np.searchsorted(kept, counts.indptr).astype(counts.indptr.dtype)
    return sp.csr_array((np.log(ratios[kept], dtype=np.float32), counts.indices[kept], starts), shape=counts.shape)


def _joined(batches: Iterable[Batch], window: int) -> Iterator[Batch]:
    """Fewer and larger batches, since adding one to the total costs as much as the total is large."""
    held: list[Batch] = []
    for batch in batches:
        if window * sum(len(columns) for columns, _ in held) >= _PAIRS_AT_A_TIME:
            yield tuple(map(np.concatenate, zip(*held, strict=True)))
            held = []
        held.append(batch)
    yield tuple(map(np.concatenate, zip(*held, strict=True)))


def _upper_counts(backend: Backend, batch: Batch, terms: int, window: int) -> sp.csr_array:
    """Each pair of tokens becomes one number, with the lower column first. Sorting then brings equal pairs together."""
    columns, lengths = batch
    if lengths.max(initial=0) < 2:
        return sp.csr_array((terms, terms), dtype=np.float64)
    xp, key_type = backend.xp, np.int32 if terms**2 < 2**31 else np.int64
    tokens = backend.put(columns).astype(key_type)
    texts = backend.put(np.repeat(np.arange(len(lengths), dtype=np.int32), lengths))
    keys = []
    for gap in range(1, min(window + 1, lengths.max())):
        left, right = tokens[:-gap], tokens[gap:]
        keys.append((xp.minimum(left, right) * terms + xp.maximum(left, right))[texts[:-gap] == texts[gap:]])
    pairs = xp.sort(xp.concatenate(keys))
    firsts = xp.flatnonzero(xp.concatenate([xp.ones(1, bool), pairs[1:] != pairs[:-1]]))
    distinct, counts = backend.get(pairs[firsts]), np.diff(backend.get(firsts), append=len(pairs))
    starts = np.searchsorted(distinct, np.arange(terms + 1, dtype=key_type) * terms).astype(np.int32)
    return sp.csr_array((counts.astype(np.float64), distinct % terms, starts), shape=(terms, terms))
