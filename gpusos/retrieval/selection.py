"""`gpusos.select`: maximal marginal relevance."""

import math
from numbers import Real

import numpy as np
import pyarrow as pa

from gpusos.backends.protocol import Array, Csr
from gpusos.base import checks
from gpusos.base.buffers import pack, to_arrow
from gpusos.engine.rows import Rows
from gpusos.retrieval.index import Index, index_of
from gpusos.retrieval.matches import spelt_out
from gpusos.retrieval.methods import method_named, scores_by
from gpusos.retrieval.query import typed_query
from gpusos.retrieval.scores import mean_row
from gpusos.similarity import Similarity
from gpusos.vectors.counting import batches, count_terms
from gpusos.vectors.texts import as_texts
from gpusos.vectors.tfidf import Tfidf

SAME = 0.995  # a cosine at which two documents repeat each other, even in half precision
JUDGES = 2_000  # documents against which centrality is measured
AMPLE = 8  # terms with which an answer to a query is no fragment


def select(
    model: Similarity, n: int = 5, query: str | None = None, *, method: str = "bullseye", novelty: float = 1.0
) -> pa.Table:
    """Picks up to n documents, each the one with the highest `relevance - novelty * redundancy`, and none twice.

    Relevance is the score of a search for `query` by `method`, or else centrality, as a share of the highest; a
    fragment counts for less. Redundancy is the model's greatest score with an earlier pick. The table has rank,
    position, relevance and redundancy, and id, source and text where the model has them.
    """
    n, score = checks.whole_number("n", n, least=1), method_named(method)
    if isinstance(novelty, bool) or not isinstance(novelty, Real) or not 0 <= float(novelty) < math.inf:
        raise ValueError(f"novelty must be a number, 0 or more; got {novelty!r}")
    asked, index = typed_query(query), index_of(model)

    def pick() -> list[tuple[int, float, float]]:
        if asked is None:
            central = _centrality(index.engine.orders[0]) * _substance(index)
            return _picks(index, central, index.engine.data.filled(), n, float(novelty))
        spelt = spelt_out(index, asked)
        relevance = scores_by(score, index, spelt, index.first_pass(spelt))
        if not relevance.any():
            raise ValueError(asked.why_unmatched())
        return _picks(index, relevance * _substance(index, AMPLE), relevance > 0, n, float(novelty))

    return _table(index, index.space.retrying(pick))


def _centrality(scores: Rows) -> Array:
    """Each document's positive scores with others, added up. Among many, evenly spaced ones stand for all."""
    xp, positions = scores.backend.xp, np.arange(0, len(scores), math.ceil(len(scores) / JUDGES))
    judges = scores.take(scores.backend.put(positions))

    def total(rows: slice, tile: Array) -> Array:
        tile[xp.arange(len(tile)), judges.own_of(rows)] = 0
        return xp.maximum(tile, 0).sum(axis=0, dtype=np.float64)

    return sum(judges.each_tile(total, "centrality"))


def _substance(index: Index, ample: float = math.inf) -> Array:
    """Less than 1 for a text with fewer terms than most, unless they are `ample`.

    Or else "he said" would be the heart of all news, and "Oil." the best answer to "oil".
    """
    xp, terms = index.backend.xp, index.part(_term_counts)
    if terms is None:
        return 1.0
    terms = xp.maximum(terms, 1)
    return xp.minimum(terms / min(float(xp.median(terms)), ample), 1)


def _term_counts(index: Index) -> Array | None:
    xp, data = index.backend.xp, index.engine.data
    if isinstance(index.vectorizer, Tfidf) and isinstance(data.matrix, Csr):
        return xp.diff(data.matrix.indptr)[data.held_at(xp.arange(index.size))]
    if index.vectorizer is None or index.texts is None:
        return None
    counted = map(count_terms, batches(as_texts(index.texts)))
    return index.backend.put(np.concatenate([np.diff(counts.matrix.indptr) for counts in counted]))


def _picks(index: Index, relevance: Array, is_open: Array, n: int, novelty: float) -> list[tuple[int, float, float]]:
    xp, orders = index.backend.xp, index.engine.orders
    relevance = relevance / (abs(float(relevance.max())) or 1.0)
    redundancy = xp.zeros(index.size, np.float32)
    picks: list[tuple[int, float, float]] = []
    while len(picks) < n and is_open.any():
        pick = int(xp.where(is_open, relevance - novelty * redundancy, -np.inf).argmax())
        is_open[pick] = False
        if _repeats_a_text(index, pick, [position for position, _, _ in picks]):
            continue
        picks.append((pick, float(relevance[pick]), float(redundancy[pick])))
        redundancy = xp.maximum(redundancy, mean_row(orders[-1], np.array([pick])))
        if index.engine.first:  # precomputed scores have no value that means "the same"
            is_open &= mean_row(orders[0], np.array([pick])) < SAME
    return picks


def _repeats_a_text(index: Index, pick: int, earlier: list[int]) -> bool:
    """A method with words of its own can match a text whose vector is zero, and so has no cosine with its copy."""
    texts = index.texts
    return texts is not None and any(texts[pick] == texts[position] for position in earlier)


def _table(index: Index, picks: list[tuple[int, float, float]]) -> pa.Table:
    positions = np.array([pick[0] for pick in picks], np.int64)
    relevance, redundancy = np.array([pick[1:] for pick in picks], np.float32).reshape(-1, 2).T.copy()
    numbers: dict[str, np.ndarray] = {
        "rank": np.arange(len(picks)) + 1,
        "position": positions,
        "relevance": relevance,
        "redundancy": redundancy,
    }
    columns = {name: to_arrow(values) for name, values in numbers.items()}
    if index.collection is not None:
        for name, values in (("id", index.collection.ids), ("source", index.collection.sources)):
            columns[name] = pack([values[position] for position in positions])
    if index.texts is not None:
        columns["text"] = index.texts.take(columns["position"])
    return pa.Table.from_arrays(list(columns.values()), list(columns))
