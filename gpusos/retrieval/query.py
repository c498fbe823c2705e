"""A query, and the way from it to one score for each document and on to hits."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from gpusos.backends.protocol import Array, Backend, best_of
from gpusos.base.errors import InputError, InputTypeError, Parameter
from gpusos.catalog import Catalog
from gpusos.inputs import as_texts
from gpusos.model import Model, ScoreMatrix
from gpusos.vectorizers.tfidf import Tfidf
from gpusos.vectorizers.tokens import tokenize

_NAMED_WORDS = 20


@dataclass(frozen=True)
class Query:
    text: str | None  # None if the seeds are the query
    seeds: np.ndarray  # positions, ascending
    relevant: np.ndarray  # positions of the documents that the user judged relevant

    @property
    def seen(self) -> np.ndarray:
        """The documents that the user has already, and that are therefore not hits."""
        return np.union1d(self.seeds, self.relevant)

    def why_unmatched(self) -> str:
        words = list(dict.fromkeys(tokenize([self.text or ""])[0].to_pylist()))
        if not words:
            return f"the query {self.text!r} has no word of two or more letters or digits"
        named = ", ".join(words[:_NAMED_WORDS] + ["…"] * (len(words) > _NAMED_WORDS))
        return f"the query has no known term; unknown to the model, too common, or too rare for it: {named}"


def typed_query(text: Any) -> Query | None:
    if text is not None and not isinstance(text, str):
        raise InputTypeError(Parameter("query"), f" must be one string, or None; got {type(text).__name__}")
    return None if text is None else Query(text, np.empty(0, np.int64), np.empty(0, np.int64))


def queries_of(query: Any, like: Any, relevant: Any, documents: Catalog) -> list[Query]:
    def positions(name: str, value: Any) -> np.ndarray:
        return np.unique(documents.positions(name, [] if value is None else value))

    if (query is None) == (like is None):
        raise InputError("give either a query or like=, the positions of seed documents")
    seeds = positions("like", like)
    if like is not None and not len(seeds):
        raise InputError(Parameter("like"), " must hold the position of at least one document")
    if query is None or isinstance(query, str):
        return [Query(query, seeds, positions("relevant", relevant))]
    texts = as_texts(query).to_pylist()
    judged = [None] * len(texts) if relevant is None else relevant
    if not hasattr(judged, "__len__") or len(judged) != len(texts) or any(map(np.isscalar, judged)):
        raise InputError(
            f"with a list of queries, relevant must hold a list of positions for each of the {len(texts):,}"
        )
    return [Query(text, seeds, positions("relevant", own)) for text, own in zip(texts, judged, strict=True)]


def first_pass(model: Model, query: Query) -> Array:
    """The first-order score of each document with the query, or its mean score with the seeds."""
    if query.text is None:
        return model.scores(1).mean(query.seeds) / model.documents.scale
    if model.vectorizer is None or not model.vectorizer.reads_texts:
        raise InputTypeError(
            "this model was fitted on vectors, so it cannot read a typed query; search by seed documents"
        )
    return typed_scores(model, *model.vectorizer.transform_keywords(query.text))


def typed_scores(model: Model, row: Any, known: np.ndarray | None = None) -> Array:
    """The first-order score of each document with a vectorizer's row for one text."""
    return model.scores(1, model.placed(row, known)).tile(slice(0, 1))[0]


def best(backend: Backend, scores: Array, k: int, without: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The positions and scores of the best k, on the host. Those left out come last, if at all, with a score of 0."""
    tile = backend.xp.maximum(scores, 0).astype(np.float32)[None]
    tile[0, backend.put(without)] = -1
    columns, found = best_of(backend, tile, min(k, len(scores)))
    return backend.get(columns)[0].astype(np.int64), np.maximum(backend.get(found)[0], 0)


def hits(backend: Backend, scores: Array, k: int, without: np.ndarray) -> np.ndarray:
    """The positions of the best matches: at most k."""
    positions, found = best(backend, scores, k, without)
    return positions[found > 0]


def rocchio(scores: Array, documents: ScoreMatrix, relevant: np.ndarray) -> Array:
    """Ranks as the query `q + 2 · mean(relevant)` does, on the scale of a cosine."""
    return (scores + 2 * documents.mean(relevant)) / 3 if len(relevant) else scores


def required_texts(model: Model, purpose: str) -> pa.ChunkedArray | pa.Array:
    if model.texts is None:
        raise InputError(purpose, " needs the documents' texts; this model was fitted or saved without them")
    return model.texts


def new_tfidf(model: Model) -> Tfidf:
    """For words, in the model's language."""
    words = model.vectorizer.weighting if model.vectorizer else None
    same = {name: getattr(words, name) for name in ("language", "stem", "stop_words")} if words else {}
    return Tfidf(**same, threads=model.space.threads)


def runtime_of(model: Model) -> dict[str, Any]:
    """For a vectorizer that a method fits for itself."""
    return {"device": model.backend.name, "threads": model.space.threads, "seed": model.settings.seed}
