"""Cribbin's bull's-eye search: the best hits of a first pass bring in the documents that share their neighbours."""

import numpy as np

from gpusos.backends.protocol import Array
from gpusos.retrieval.index import Index
from gpusos.retrieval.query import Query
from gpusos.retrieval.scores import hits, mean_row, rocchio

CENTRE = 5  # hits that are taken to be relevant
FIRST_PASS_SHARE = 0.3


def bullseye(index: Index, query: Query, first: Array) -> Array:
    """Ranks as `0.3 z(first) + 0.7 z(f)` does, where `f` is the mean second-order score with the centre."""
    if len(query.relevant):
        return _blend(rocchio(first, index.engine.orders[0], query.relevant), mean_row(index.second_order, query.seen))
    top = hits(index.backend, first, CENTRE, query.seen)
    if not len(top):
        return first
    scores = _blend(first, mean_row(index.second_order, np.union1d(top, query.seeds)))
    # Feedback is a guess, and must not displace the one document that has the query's rare word.
    scores[index.backend.put(query.seen)] = scores[top[0]]
    if int((scores >= scores[top[0]]).sum()) > 1 + len(query.seen):
        scores[top[0]] = float(np.nextafter(np.float32(float(scores.max())), np.float32(np.inf)))
    return scores


def _blend(first: Array, feedback: Array) -> Array:
    """A weighted mean. Unlike a sum of z-scores, it leaves 0 to a document that is unrelated to both."""
    ours, theirs = FIRST_PASS_SHARE * float(feedback.std()), (1 - FIRST_PASS_SHARE) * float(first.std())
    share = ours / (ours + theirs) if ours and theirs else FIRST_PASS_SHARE
    return share * first + (1 - share) * feedback
