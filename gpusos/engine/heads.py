"""High scores of a sparse product, from a small part of its work.

A row's head is the row without those common features that cost the most for their weight, as many as turn it by an
angle φ. Whatever lies within θ of the row lies within θ + φ of its head. So the heads' product, which reads only short
lists, finds every pair among a few candidates, and those are then scored in full, to the same bits.
"""

import math

import numpy as np

from gpusos.backends.protocol import Array, Backend, Csr, Postings
from gpusos.engine import sparse
from gpusos.engine.lists import Lists

WIDEST = math.radians(70)  # θ + φ; beyond it, chance brings many candidates
ROUNDING = 1e-4
LEAST_SAVING = 4


def pairs_by_heads(left: Csr, right: Lists, postings: Postings, least: float, most: int) -> Csr | None:
    """The scores of at least `least`; None where the whole product is the quicker way, or candidates pass `most`."""
    backend, vectors, frequencies = right.space.backend, right.vectors, right.counts.frequencies
    xp, turn = backend.xp, WIDEST - math.acos(min(least, 1) - ROUNDING)
    if turn <= 0 or not right.counts.ascending:
        return None
    costs = frequencies[left.indices].astype(np.int64)
    work = int(costs.sum())
    if 2 * work <= len(left) * len(vectors):  # the time would go on reading the scores, of heads too
        return None
    heads = _heads(backend, left, costs, math.sin(turn) ** 2)
    if LEAST_SAVING * int(frequencies[heads.indices].astype(np.int64).sum()) > work:
        return None
    worth_scoring = work * len(vectors) // len(vectors.data)
    near = backend.sparse_pairs(heads, postings, math.cos(WIDEST) - ROUNDING, min(most, worth_scoring))
    if near is None:
        return None
    rows = sparse.row_of_entries(xp, near.indptr).astype(np.int32)
    scores = backend.sparse_scores(left, vectors, rows, near.indices, right.wide)
    return sparse.keep_entries(xp, Csr(near.indptr, near.indices, scores, near.width), scores >= np.float32(least))


def _heads(backend: Backend, left: Csr, costs: Array, spare: float) -> Csr:
    """Unit rows, less entries whose squares add up to at most `spare`."""
    xp = backend.xp
    rows, squares = sparse.row_of_entries(xp, left.indptr), xp.square(left.data, dtype=np.float64)
    worth = (squares / (costs + 1)).astype(np.float32)
    order = xp.argsort(rows << 32 | worth.view(np.int32))  # the patterns of positive floats are in their order
    running = xp.concatenate([xp.zeros(1), xp.cumsum(squares[order])])
    kept = xp.empty(len(order), bool)
    kept[order] = running[1:] - running[left.indptr][rows] > spare
    return backend.unit_rows(sparse.keep_entries(xp, left, kept))
