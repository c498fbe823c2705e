"""The definitions of tokens and weights, a character at a time."""

import math
import unicodedata
from collections import Counter
from itertools import groupby, pairwise

import numpy as np

UNSPACED = ("CJK", "IDEOGRAPHIC", "HIRAGANA", "KATAKANA", "THAI", "LAO", "KHMER", "MYANMAR", "COMBINING KATAKANA")


def kind(character):
    if unicodedata.category(character)[0] not in "LMN":
        return None
    return "unspaced" if unicodedata.name(character, "").startswith(UNSPACED) else "spaced"


def tokens(text):
    found = []
    for key, characters in groupby(unicodedata.normalize("NFKC", text or "").casefold(), kind):
        run = "".join(characters)
        if key == "spaced" and len(run) > 1:
            found.append(run)
        elif key == "unspaced":
            found += [first + second for first, second in pairwise(run)] or [run]
    return found


def tfidf(texts, queries, stop_words, paper):
    """The terms of `texts`, and the dense rows of `queries`."""
    n = len(texts)
    df = Counter(term for text in texts for term in set(tokens(text)) - stop_words)
    terms = sorted(term for term in df if not paper or 1 < df[term] <= 0.9 * n)

    def weight(term, tf):
        if not tf:
            return 0.0
        return tf * math.log(n / df[term]) if paper else (1 + math.log(tf)) * math.log((n + 1) / df[term])

    rows = np.zeros((len(queries), len(terms)))
    for row, query in zip(rows, queries, strict=True):
        counts = Counter(tokens(query))
        row[:] = [weight(term, counts[term]) for term in terms]
        row /= np.linalg.norm(row) or 1
    return terms, rows
