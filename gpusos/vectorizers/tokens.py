"""What a token is, in any script, and how often many texts hold each.

After NFKC and case folding, a token is a run of two or more letters, marks and digits. Scripts that are written
without spaces give every pair of adjacent characters instead, and a character that stands alone is a token.

Counting goes at the speed of bytes. A batch of texts is first cut into *words* at ASCII spaces and punctuation, which
needs no knowledge of Unicode. Most words are ASCII letters and digits, and so are tokens already. The others go through
`tokenize`, once for each distinct word. The counts are then a product: (texts × words) @ (words × terms).
"""

import re
import sys
import unicodedata
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array, eye_array

from gpusos.base.buffers import cut, flags, offsets_of, pack, to_arrow, to_numpy, unpack

_UNSPACED_BLOCKS = (
    (0x0E00, 0x0EFF),  # Thai, Lao
    (0x1000, 0x109F),  # Burmese
    (0x1780, 0x17FF),  # Khmer
    (0x3005, 0x30FF),  # Han iteration marks and numerals, hiragana, katakana
    (0x31F0, 0x31FF),  # small katakana
    (0x3400, 0x9FFF),  # Han
    (0xA9E0, 0xA9FF),  # Burmese extensions
    (0xAA60, 0xAA7F),
    (0xF900, 0xFAFF),  # Han compatibility characters
    (0x1AFF0, 0x1B16F),  # historic kana
    (0x20000, 0x3FFFF),  # rare Han
)
_UNSEEN, _SEPARATOR, _SPACED, _UNSPACED = range(4)
_WINDOW = 2**16  # characters; a token takes far more room on its way than in the end
_ELIDED = re.compile("[\u0300-\u036f’]")  # accents, and the typographer's apostrophe
_ASCII_BREAK = re.compile(r"[\s!-/:-@\[-`{-~]")
_BREAK = re.compile(r"[\s,\u3001\u3002]")  # separators that even a text without spaces has

# Filled as characters are met: classifying all of Unicode would add a pause to every start.
_KINDS = np.full(sys.maxunicode + 1, _UNSEEN, np.uint8)
BATCH_BYTES = 2**21

_NOTHING, _SPACE = pack(["", " "])


def tokenize(texts: list[str]) -> tuple[pa.LargeStringArray, np.ndarray]:
    """The tokens of all the texts in order, and offsets: text `i` gave `tokens[offsets[i] : offsets[i + 1]]`."""
    folded = [unicodedata.normalize("NFKC", text).casefold() for text in texts]
    text_offsets = offsets_of(np.fromiter(map(len, folded), np.int64, len(folded)) + 1)
    tokens, offsets, count = [], np.empty_like(text_offsets), 0
    for first, window in _windows(" ".join(["", *folded, " "])):
        starts, stops = _token_spans(_kinds(np.frombuffer(window.encode("utf-32-le"), np.uint32)))
        inside = slice(*np.searchsorted(text_offsets, [first, first + len(window)]))
        offsets[inside] = count + np.searchsorted(starts, text_offsets[inside] - first)
        tokens.append(_substrings(window, starts, stops))
        count += len(starts)
    return pa.concat_arrays(tokens), offsets


def _windows(text: str) -> Iterator[tuple[int, str]]:
    """Pieces and where they start. Like the text, each opens and ends with a separator, which neighbours share."""
    first = 0
    while first < len(text) - 1:
        found = _BREAK.search(text, first + _WINDOW)
        last = found.start() if found else len(text) - 1
        yield first, text[first : last + 1]
        first = last


def _kind(code: int) -> int:
    if unicodedata.category(chr(code))[0] not in "LMN":
        return _SEPARATOR
    return _UNSPACED if any(first <= code <= last for first, last in _UNSPACED_BLOCKS) else _SPACED


def _kinds(codes: np.ndarray) -> np.ndarray:
    unseen = np.unique(codes[_KINDS.take(codes) == _UNSEEN])
    _KINDS[unseen] = [_kind(code) for code in unseen.tolist()]
    return _KINDS.take(codes)


def _token_spans(kinds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where tokens start and stop, among characters of which the first and the last are separators."""
    continued = np.append(kinds[:-1] == kinds[1:], False)
    opens_run = ~np.roll(continued, 1)
    opens_word = (kinds == _SPACED) & opens_run & continued
    closes_word = (kinds == _SPACED) & ~opens_run & ~continued
    opens_gram = (kinds == _UNSPACED) & (opens_run | continued)

    starts = np.flatnonzero(opens_word | opens_gram)
    stops = starts + 1 + continued[starts]
    stops[opens_word[starts]] = np.flatnonzero(closes_word) + 1
    return starts, stops


def _substrings(text: str, starts: np.ndarray, stops: np.ndarray) -> pa.LargeStringArray:
    """`text[start:stop]` for each span. Spans may overlap, and end before the text does."""
    utf8 = np.frombuffer(text.encode(), np.uint8)
    first_bytes = np.flatnonzero(utf8 & 0xC0 != 0x80)
    starts = first_bytes[starts]
    lengths = first_bytes[stops] - starts
    offsets = offsets_of(lengths)
    return cut(utf8.take(np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], lengths)), offsets)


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


def count_trigrams(texts: pa.ChunkedArray, stop_terms: pa.LargeStringArray) -> Counts:
    """`count_terms` for spelling: every three adjacent characters, with one space before, between and after words."""
    spelt = _spelt(texts.combine_chunks())
    if stop_words := set(_spelt(stop_terms).to_pylist()):
        words = map(_ASCII_BREAK.split, spelt.to_pylist())
        spelt = pack(" ".join(word for word in own if word not in stop_words) for own in words)
    utf8, _ = unpack(pc.binary_join_element_wise(spelt, _SPACE, _NOTHING))
    codes = np.frombuffer(f" {utf8.tobytes().decode()}".encode("utf-32-le"), np.uint32)
    is_letter = _kinds(codes) != _SEPARATOR
    places = np.flatnonzero(is_letter | np.append(True, is_letter[:-1]))  # of several separators, the first stays
    codes = np.where(is_letter, codes, ord(" ")).take(places).astype(np.int64)
    # A code point has 21 bits, so a trigram is one integer. Each text has those from its first letter to its last.
    trigrams = codes[:-2] << 42 | codes[1:-1] << 21 | codes[2:]
    lengths = to_numpy(pc.utf8_length(spelt), np.int64)
    spans = np.diff(np.searchsorted(places, offsets_of(lengths + 1) + 1))  # each with the space that follows it
    trigrams = np.delete(trigrams, np.cumsum(spans[spans > 0])[:-1] - 1)
    encoded = to_arrow(trigrams).dictionary_encode()
    letters = to_numpy(encoded.dictionary, np.int64)[:, None] >> [42, 21, 0] & 2**21 - 1
    starts = 3 * np.arange(len(letters))
    terms = _substrings(letters.astype("<u4").tobytes().decode("utf-32-le") + " ", starts, starts + 3)
    occurrences = _ones(to_numpy(encoded.indices, np.int32), offsets_of(np.maximum(spans - 1, 0)), len(terms))
    return Counts(terms, occurrences @ eye_array(len(terms), dtype=np.int32, format="csr"))  # adds up, without a sort


def _spelt(texts: pa.LargeStringArray) -> pa.LargeStringArray:
    """Without case, accents, full stops and apostrophes, so that "I.B.M." is "ibm" and "O'Néil" is "oneil"."""
    is_other = pc.invert(pc.string_is_ascii(texts))
    decomposed = (unicodedata.normalize("NFKD", text).casefold() for text in texts.filter(is_other).to_pylist())
    others = pack(unicodedata.normalize("NFC", _ELIDED.sub("", text)) for text in decomposed)
    folded = pc.ascii_lower(pc.replace_with_mask(texts, is_other, others))
    return pc.replace_substring(pc.replace_substring(folded, ".", ""), "'", "")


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
    is_plain = flags(pc.ascii_is_alnum(words))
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
