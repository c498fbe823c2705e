"""`gpusos.sentences`: documents as their sentences, or as many of those as a summary needs."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from gpusos.base import checks
from gpusos.base.buffers import pack
from gpusos.collection import Collection
from gpusos.retrieval.index import index_of, required_texts
from gpusos.retrieval.matches import spelt_out, with_longer_terms
from gpusos.retrieval.methods import method_named, scores_by
from gpusos.retrieval.query import Query, typed_query
from gpusos.retrieval.splitting import split
from gpusos.similarity import Similarity, fitted
from gpusos.vectors.texts import as_texts
from gpusos.vectors.tfidf import Tfidf

Split = dict[int, list[str]]  # sentences, by the position of their document


def sentences(
    documents: Any, query: str | None = None, *, max_sentences: int | None = None, threads: int | None = None
) -> Collection:
    """One record for each sentence, with the id, title and source of its document. A title is a sentence too.

    documents      A `Collection`; texts, whose positions then serve as ids; or a model that was fitted on either.
    max_sentences  If there are more, this many are taken from a fixed random sample of the documents.
    query          Half of those then come from the documents that match it best, which a model finds at once.
    threads        For finding them without a model; None uses all.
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
        return _by_model(documents, asked) if asked and isinstance(documents, Similarity) else by_words(texts)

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
        texts = as_texts(required_texts(model.texts, "splitting into sentences"))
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


def _by_model(model: Similarity, query: Query) -> np.ndarray:
    index, cosine = index_of(model), method_named("cosine")
    query = spelt_out(index, query)
    return index.space.retrying(lambda: index.backend.get(scores_by(cosine, index, query, index.first_pass(query))))


def _note(owners: np.ndarray, documents: int, has_query: bool) -> str:
    which = "those that best match the query, and a random sample" if has_query else "a random sample"
    taken = f"{len(owners):,} sentences were taken from {len(np.unique(owners)):,} of {documents:,} documents"
    return f"{taken}: {which}; a higher max_sentences takes more"
