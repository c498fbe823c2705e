"""`gpusos.sentences`: documents as their sentences, or as many of those as a summary needs."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from gpusos.base import checks
from gpusos.base.buffers import pack
from gpusos.base.errors import Message, Parameter
from gpusos.collection import Collection
from gpusos.inputs import Texts, as_texts
from gpusos.model import Model
from gpusos.retrieval.matches import spelt_out, with_longer_terms
from gpusos.retrieval.methods import method_named, scores_by
from gpusos.retrieval.query import Query, first_pass, required_texts, typed_query
from gpusos.similarity import Similarity, fitted
from gpusos.vectorizers.tfidf import Tfidf

Split = dict[int, list[str]]  # sentences, by the position of their document
_CLOSER = r"""["')\]\u2019\u201d\u300d]"""
_STOPS = r"\u3002\uff01\uff1f\u0964"  # of Chinese, Japanese and Hindi
# One for each length, since a pattern can look behind by a fixed length only.
_ABBREVIATIONS = ("[A-Z]", "(?i:mr|ms|dr|st|vs|cf|eq|al)", r"\w\.\w|(?i:mrs|fig)", "(?i:prof|figs)", "(?i:approx)")
_NOT_ABBREVIATED = "".join(rf"(?<!(?<![\w'\u2019])(?:{words})\.)" for words in _ABBREVIATIONS)
# It opens with one set of characters, to which the search can skip, and then looks back at which it was.
_END = re.compile(
    rf"""[.!?{_STOPS}\n] (?:
        (?<=\.) (?:{_CLOSER}+ | (?=\s) {_NOT_ABBREVIATED}) (?=\s)
      | (?<=[!?]) {_CLOSER}* (?=\s+[^\sa-z])  # not in: "Why?" she asked.
      | (?<=[{_STOPS}]) [{_STOPS}]* {_CLOSER}*
      | (?<=\n) \s*\n
    )""",
    re.VERBOSE,
)


def sentences(
    documents: Texts | Similarity,
    query: str | None = None,
    *,
    max_sentences: int | None = None,
    threads: int | None = None,
) -> Collection:
    """Splits documents into their sentences. A title is a sentence too.

    Parameters
    ----------
    documents : texts, Collection or Similarity
        The positions of bare texts serve as ids. A model stands for the texts that it was fitted on.
    query : str, optional
        Half of `max_sentences` then come from the documents that match it best, which a model finds at once.
    max_sentences : int, optional
        If there are more, this many are taken from a fixed random sample of the documents.
    threads : int, optional
        For finding the matches without a model. By default all.

    Returns
    -------
    Collection
        One record for each sentence, with the id, title and source of its document.

    Examples
    --------
    >>> gpusos.sentences(["Owls hunt. Dr. Doe watches."]).texts.to_pylist()
    ['Owls hunt.', 'Dr. Doe watches.']
    """
    most = np.inf if max_sentences is None else checks.whole_number("max_sentences", max_sentences, least=1)
    asked, threads = typed_query(query), checks.threads(threads)
    whole, texts = _named(documents)

    def of_document(row: int) -> list[str]:
        return split(texts[row].as_py(), None if whole.titles is None else whole.titles[row].as_py())

    def by_words(texts: Any) -> np.ndarray:
        words = Tfidf(threads=threads)
        rows = words.fit_transform(texts)
        return (rows @ words.transform([with_longer_terms(query or "", lambda: words.terms_)]).T).toarray().ravel()

    def relevance() -> np.ndarray:
        return _by_model(fitted(documents), asked) if asked and isinstance(documents, Similarity) else by_words(texts)

    chosen = _chosen(of_document, len(texts), most, relevance if query else None)
    owners = np.repeat(np.array([*chosen], np.int64), [*map(len, chosen.values())] or 0)
    found = [sentence for own in chosen.values() for sentence in own]
    is_whole = len(chosen) == len(texts) and len(found) <= most
    if len(found) > most:  # the last document may be a book, so its best sentences are not simply its first
        kept = _chosen(lambda row: [found[row]], len(found), most, partial(by_words, found) if query else None)
        owners, found = owners[[*kept]], [found[row] for row in kept]
    notes = whole.notes if is_whole else [*whole.notes, _note(owners, len(texts), bool(query))]
    names = Collection(whole.ids, titles=whole.titles, notes=notes, sources=whole.sources)
    return replace(names.take(owners), texts=pack(found))


def _named(documents: Any) -> tuple[Collection, pa.ChunkedArray]:
    if isinstance(documents, Similarity):
        model = fitted(documents)
        texts = as_texts(required_texts(model, "splitting into sentences"))
        return model.collection or Collection.numbered(len(model)), texts
    texts = as_texts(documents)
    return documents if isinstance(documents, Collection) else Collection.numbered(len(texts)), texts


def _chosen(
    of_document: Callable[[int], list[str]], count: int, most: float, relevance: Callable[[], np.ndarray] | None
) -> Split:
    """Whole documents in their order: all, or just enough to have `most` sentences."""

    def filled(chosen: Split, rows: Iterable[int], enough: float) -> Split:
        total = sum(map(len, chosen.values()))
        for row in rows:
            if total >= enough:
                break
            if row not in chosen:
                chosen[row] = of_document(row)
                total += len(chosen[row])
        return chosen

    shuffled = np.random.default_rng(0).permutation(count).tolist()
    chosen = filled({}, shuffled, most)
    if relevance and len(chosen) < count:
        # The other half shows which words are common, and holds sentences that are related without matching.
        scores = relevance()
        best = np.argsort(-scores, kind="stable")[: np.count_nonzero(scores > 0)].tolist()
        chosen = filled(filled({}, best, most / 2), shuffled, most)
    return dict(sorted(chosen.items()))


def _by_model(model: Model, query: Query) -> np.ndarray:
    query, cosine = spelt_out(model, query), method_named("cosine")
    return model.space.retrying(lambda: model.backend.get(scores_by(cosine, model, query, first_pass(model, query))))


def _note(owners: np.ndarray, documents: int, has_query: bool) -> str:
    which = "those that best match the query, and a random sample" if has_query else "a random sample"
    taken = f"{len(owners):,} sentences were taken from {len(np.unique(owners)):,} of {documents:,} documents"
    return Message(f"{taken}: {which}; a higher ", Parameter("max_sentences"), " takes more")


def split(text: str, title: str | None = None) -> list[str]:
    """The sentences of a text, with single spaces between their words. A title that opens the text is one of them."""
    if title and text.startswith(f"{title} "):
        text = f"{title}\n\n{text[len(title) :]}"
    ends = [found.end() for found in _END.finditer(text)]
    parts = (text[start:end].strip() for start, end in zip([0, *ends], [*ends, None], strict=True))
    # The space is the only printable white space, so most parts need not be taken apart.
    return [part if part.isprintable() and "  " not in part else " ".join(part.split()) for part in parts if part]
