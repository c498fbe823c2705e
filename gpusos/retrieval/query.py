"""What is asked for, checked."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gpusos.base import checks
from gpusos.vectors.texts import as_texts
from gpusos.vectors.tokens import tokenize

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
        raise TypeError(f"query must be one string, or None; got {type(text).__name__}")
    return None if text is None else Query(text, np.empty(0, np.int64), np.empty(0, np.int64))


def queries_of(query: Any, like: Any, relevant: Any, documents: int) -> list[Query]:
    def positions(name: str, value: Any) -> np.ndarray:
        return np.unique(checks.positions(name, [] if value is None else value, documents))

    if (query is None) == (like is None):
        raise ValueError("give either a query or like=, the positions of seed documents")
    seeds = positions("like", like)
    if like is not None and not len(seeds):
        raise ValueError("like must hold the position of at least one document")
    if query is None or isinstance(query, str):
        return [Query(query, seeds, positions("relevant", relevant))]
    texts = as_texts(query).to_pylist()
    judged = [None] * len(texts) if relevant is None else relevant
    if not hasattr(judged, "__len__") or len(judged) != len(texts) or any(map(np.isscalar, judged)):
        raise ValueError(
            f"with a list of queries, relevant must hold a list of positions for each of the {len(texts):,}"
        )
    return [Query(text, seeds, positions("relevant", own)) for text, own in zip(texts, judged, strict=True)]
