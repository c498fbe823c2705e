"""Counting the tokens of many texts at the speed of bytes.

A batch of texts is first cut into *words* at ASCII spaces and punctuation, which needs no knowledge of Unicode.
Most words are ASCII letters and digits, and so are tokens already. The others go through `tokenize`, once for each
distinct word. The counts are then a product: (texts × words) @ (words × terms).
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from gpusos.base.buffers import cut, offsets_of, pack, to_arrow, to_numpy, unpack
from gpusos.vectors.tokens import tokenize

BATCH_BYTES = 2**21

_NOTHING, _SPACE = pack(["", " "])


class Counts(NamedTuple):
    """How often each text of a batch holds each term."""

    terms: pa.LargeStringArray  # one for each column; a term may have several columns
    matrix: csr_array


class Tokens(NamedTuple):
    """The tokens of a batch in their order: text `i` gave `places[offsets[i] : offsets[i + 1]]`."""

    terms: pa.LargeStringArray  # distinct
    places: np.ndarray  # of each token among `terms`
    offsets: np.ndarray


def batches(texts: pa.ChunkedArray) -> list[pa.ChunkedArray]:
    """Consecutive slices of about `BATCH_BYTES`. A text is never divided."""
    sizes = to_numpy(pc.binary_length(texts).combine_chunks(), np.int64) + 1
    firsts = np.flatnonzero(np.diff(offsets_of(sizes)[:-1] // BATCH_BYTES)) + 1
    return [texts[start:stop] for start, stop in pairwise([0, *firsts.tolist(), len(texts)])]


def count_terms(texts: pa.ChunkedArray) -> Counts:
    words, words_of_texts = _split_words(texts)
    terms, terms_of_words = _spell_out(words)
    return Counts(terms, words_of_texts @ terms_of_words)


def list_tokens(texts: pa.ChunkedArray) -> Tokens:
    words, words_of_texts = _split_words(texts)
    terms, terms_of_words = _spell_out(words)
    spelt, distinct = terms_of_words[words_of_texts.indices], terms.dictionary_encode()
    places = to_numpy(distinct.indices, np.int32)[spelt.indices]
    return Tokens(distinct.dictionary, places, spelt.indptr[words_of_texts.indptr])


def count_lines(texts: pa.ChunkedArray) -> Counts:
    """`count_terms` for texts in which each line is one term, such as a name."""
    lines = [text.splitlines() for text in texts.to_pylist()]
    terms = pack(line for own in lines for line in own)
    return Counts(terms, _ones(np.arange(len(terms)), offsets_of(np.array([*map(len, lines)], np.int64)), len(terms)))


def _split_words(texts: pa.ChunkedArray) -> tuple[pa.LargeStringArray, csr_array]:
    """The distinct words, and a texts × words matrix with an entry for each occurrence."""
    padded = pc.binary_join_element_wise(_SPACE, texts, _SPACE, _NOTHING)
    utf8, text_offsets = unpack(pc.ascii_lower(padded).combine_chunks())
    inside = _in_word(utf8)
    edges = np.flatnonzero(inside[1:] != inside[:-1])
    if not len(edges):
        return pack([]), csr_array((len(texts), 0), dtype=np.int32)
    # Words and gaps alternate. With the gaps marked as null, Arrow hashes the words where they lie.
    every_other = np.full(len(edges) // 8 + 1, 0b01010101, np.uint8)
    encoded = cut(utf8[1:], edges, every_other).dictionary_encode()
    occurrences = to_numpy(encoded.indices, np.int32)[::2]
    return encoded.dictionary, _ones(occurrences, np.searchsorted(edges, text_offsets) // 2, len(encoded.dictionary))


def _in_word(utf8: np.ndarray) -> np.ndarray:
    """Which bytes of lower-case text are left for `tokenize` to judge, or are letters and digits."""
    # Subtraction wraps around, so each comparison tests a range. NFKC can fuse <, = and > with a mark that follows.
    return (utf8 - ord("a") < 26) | (utf8 - ord("0") < 10) | (utf8 - ord("<") < 3) | (utf8 >= 0x80)


def _spell_out(words: pa.LargeStringArray) -> tuple[pa.LargeStringArray, csr_array]:
    """Terms, and a words × terms matrix with an entry for each token of a word."""
    is_plain = to_numpy(pc.ascii_is_alnum(words).cast(pa.uint8()), np.bool_)
    is_token = is_plain & (to_numpy(pc.binary_length(words), np.int64) >= 2)
    plain, other = np.flatnonzero(is_token), np.flatnonzero(~is_plain)
    tokens, offsets = tokenize(words.take(to_arrow(other)).to_pylist())
    encoded = tokens.dictionary_encode()
    del tokens

    lengths = is_token.astype(np.int64)
    lengths[other] = np.diff(offsets)
    from_plain = np.repeat(is_token, lengths)
    columns = np.empty(len(from_plain), np.int32)
    columns[from_plain] = np.arange(len(plain))
    columns[~from_plain] = len(plain) + to_numpy(encoded.indices, np.int32)
    terms = pa.concat_arrays([words.take(to_arrow(plain)), encoded.dictionary])
    return terms, _ones(columns, offsets_of(lengths), len(terms))


def _ones(columns: np.ndarray, offsets: np.ndarray, width: int) -> csr_array:
    offsets = offsets.astype(np.int32 if len(columns) < 2**31 else np.int64)  # or SciPy widens the columns too
    return csr_array((np.ones(len(columns), np.int32), columns, offsets), shape=(len(offsets) - 1, width))
