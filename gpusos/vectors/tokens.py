"""What a token is, in any script.

After NFKC and case folding, a token is a run of two or more letters, marks and digits. Scripts that are written
without spaces give every pair of adjacent characters instead, and a character that stands alone is a token.
"""

import re
import sys
import unicodedata
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from gpusos.base.buffers import cut, offsets_of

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
_BREAK = re.compile(r"[\s,\u3001\u3002]")  # separators that even a text without spaces has

# Filled as characters are met: classifying all of Unicode would add a pause to every start.
_KINDS = np.full(sys.maxunicode + 1, _UNSEEN, np.uint8)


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
