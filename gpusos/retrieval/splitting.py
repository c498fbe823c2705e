"""Documents as their sentences."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from gpusos.base.buffers import pack
from gpusos.collection import Collection
from gpusos.vectors.texts import as_texts

_CLOSERS = r"""["')\]\u2019\u201d\u300d]*"""
_END = re.compile(
    rf"""\.{_CLOSERS}(?=\s)
    | [!?]{_CLOSERS}(?=\s+[^\sa-z])  # not in: "Why?" she asked.
    | [\u3002\uff01\uff1f\u0964]+{_CLOSERS}  # the stops of Chinese, Japanese and Hindi
    | \n\s*\n""",
    re.VERBOSE,
)
_ABBREVIATION = re.compile(r"(?<![\w'\u2019])(?:[A-Z]|\w\.\w|(?i:mrs?|ms|dr|prof|st|vs|cf|figs?|eq|al|approx))\.\Z")
_LONGEST_ABBREVIATION = 8


def sentences(documents: Any) -> Collection:
    """One record for each sentence, with the id, title and source of its document. A title is a sentence too.

    `documents` is a `Collection`, or texts, whose positions then serve as ids.
    """
    texts = as_texts(documents).to_pylist()
    whole = documents if isinstance(documents, Collection) else Collection(list(map(str, range(len(texts)))))
    titles = [None] * len(texts) if whole.titles is None else whole.titles.to_pylist()
    split = [list(_of_document(text, title or "")) for text, title in zip(texts, titles, strict=True)]
    owners = np.repeat(np.arange(len(texts)), [len(own) for own in split] or 0)
    names = Collection(whole.ids, titles=whole.titles, notes=whole.notes, sources=whole.sources)
    return replace(names.take(owners), texts=pack(sentence for own in split for sentence in own))


def _of_document(text: str, title: str) -> Iterator[str]:
    if title and text.startswith(f"{title} "):
        text = f"{title}\n\n{text[len(title) :]}"
    start = 0
    for end in [*(found.end() for found in _END.finditer(text)), len(text)]:
        if end == len(text) or not _ABBREVIATION.search(text, max(0, end - _LONGEST_ABBREVIATION), end):
            if sentence := " ".join(text[start:end].split()):
                yield sentence
            start = end
