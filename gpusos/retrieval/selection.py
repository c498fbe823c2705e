"""`gpusos.select`: maximal marginal relevance."""

import math
from numbers import Real

import numpy as np
import pyarrow as pa

from gpusos.backends.protocol import Array
from gpusos.base import checks
from gpusos.base.buffers import pack, to_arrow
from gpusos.base.errors import InputError, Parameter
from gpusos.inputs import as_texts
from gpusos.model import Model, ScoreMatrix
from gpusos.retrieval.matches import has_own_terms, spelt_out
from gpusos.retrieval.methods import Ranker, SearchMethod, method_named, scores_by
from gpusos.retrieval.query import Query, first_pass, typed_query
from gpusos.similarity import Similarity, fitted
from gpusos.vectorizers.tokens import batches, count_terms

SAME = 0.995  # a cosine at which two documents repeat each other, even in half precision
JUDGES = 2_000  # documents against which centrality is measured
AMPLE = 8  # terms with which an answer to a query is no fragment


def select(
    model: Similarity, n: int = 5, query: str | None = None, *, method: SearchMethod = "bullseye", novelty: float = 1.0
) -> pa.Table:
    """Picks documents that are relevant and do not repeat each other.

    Each pick has the highest `relevance - novelty * redundancy`. Relevance is a share of the highest, and a fragment
    counts for less. Redundancy is the model's greatest score with an earlier pick.

    Parameters
    ----------
    model : Similarity
        A fitted model. For a summary, fit it on `sentences`.
    n : int
        The most picks.
    query : str, optional
        Relevance is the score of a search for it, or else centrality in the collection.
    method
        As for `search`.
    novelty : float
        0 or more.

    Returns
    -------
    pyarrow.Table
        `rank`, `position`, `relevance` and `redundancy`, and `id`, `source` and `text` where the model has them.

    Examples
    --------
    >>> model = gpusos.Similarity(order=1).fit(["red apple", "red apple", "green apple", "blue sky"])
    >>> sorted(gpusos.select(model, 2, "apple")["text"].to_pylist())
    ['green apple', 'red apple']
    """
    n, score = checks.whole_number("n", n, least=1), method_named(method)
    if isinstance(novelty, bool) or not isinstance(novelty, Real) or not 0 <= float(novelty) < math.inf:
        raise InputError(Parameter("novelty"), f" must be a number, 0 or more; got {novelty!r}")
    asked, behind = typed_query(query), fitted(model)
    return _table(behind, behind.space.retrying(lambda: _picks(behind, *_relevance(behind, asked, score), n, novelty)))


def _relevance(model: Model, query: Query | None, score: Ranker) -> tuple[Array, Array]:
    """Of each document, and whether it may be picked."""
    if query is None:
        return _centrality(model.scores(1)) * _substance(model), model.backend.put(model.filled())
    spelt = spelt_out(model, query)
    relevance = scores_by(score, model, spelt, first_pass(model, spelt))
    if not relevance.any():
        raise InputError(query.why_unmatched())
    return relevance * _substance(model, AMPLE), relevance > 0


def _centrality(scores: ScoreMatrix) -> Array:
    """Each document's positive scores with others, added up. Among many, evenly spaced ones stand for all."""
    xp, positions = scores.backend.xp, np.arange(0, len(scores), math.ceil(len(scores) / JUDGES))
    judges = scores.take(scores.backend.put(positions))

    def total(rows: slice, tile: Array) -> Array:
        tile[xp.arange(len(tile)), judges.own_of(rows)] = 0
        return xp.maximum(tile, 0).sum(axis=0, dtype=np.float64)

    return sum(judges.each_tile(total, "centrality"))


def _substance(model: Model, ample: float = math.inf) -> Array:
    """Less than 1 for a text with fewer terms than most, unless they are `ample`.

    Or else "he said" would be the heart of all news, and "Oil." the best answer to "oil".
    """
    xp, terms = model.backend.xp, model.built(_term_counts)
    if terms is None:
        return 1.0
    terms = xp.maximum(terms, 1)
    return xp.minimum(terms / min(float(xp.median(terms)), ample), 1)


def _term_counts(model: Model) -> Array | None:
    if has_own_terms(model):
        return model.backend.put(np.diff(model.vectors().indptr))
    if model.vectorizer is None or model.texts is None:
        return None
    counted = map(count_terms, batches(as_texts(model.texts)))
    return model.backend.put(np.concatenate([np.diff(counts.matrix.indptr) for counts in counted]))


def _picks(model: Model, relevance: Array, is_open: Array, n: int, novelty: float) -> list[tuple[int, float, float]]:
    xp = model.backend.xp
    relevance = relevance / (abs(float(relevance.max())) or 1.0)
    redundancy = xp.zeros(len(model), np.float32)
    picks: list[tuple[int, float, float]] = []
    while len(picks) < n and is_open.any():
        pick = int(xp.where(is_open, relevance - float(novelty) * redundancy, -np.inf).argmax())
        is_open[pick] = False
        if _repeats_a_text(model, pick, [position for position, _, _ in picks]):
            continue
        picks.append((pick, float(relevance[pick]), float(redundancy[pick])))
        redundancy = xp.maximum(redundancy, model.scores().mean(np.array([pick])))
        if not model.settings.precomputed:  # precomputed scores have no value that means "the same"
            is_open &= model.scores(1).mean(np.array([pick])) < SAME
    return picks


def _repeats_a_text(model: Model, pick: int, earlier: list[int]) -> bool:
    """A method with words of its own can match a text whose vector is zero, and so has no cosine with its copy."""
    texts = model.texts
    return texts is not None and any(texts[pick] == texts[position] for position in earlier)


def _table(model: Model, picks: list[tuple[int, float, float]]) -> pa.Table:
    positions = np.array([pick[0] for pick in picks], np.int64)
    relevance, redundancy = np.array([pick[1:] for pick in picks], np.float32).reshape(-1, 2).T.copy()
    numbers: dict[str, np.ndarray] = {
        "rank": np.arange(len(picks)) + 1,
        "position": positions,
        "relevance": relevance,
        "redundancy": redundancy,
    }
    columns = {name: to_arrow(values) for name, values in numbers.items()}
    if model.collection is not None:
        for name, values in (("id", model.collection.ids), ("source", model.collection.sources)):
            columns[name] = pack([values[position] for position in positions])
    if model.texts is not None:
        columns["text"] = model.texts.take(columns["position"])
    return pa.Table.from_arrays(list(columns.values()), list(columns))
