"""Whether a peer gave our answer, as the share of it that matches."""

from typing import Any

import numpy as np
import scipy.sparse as sp

SCORE_TOLERANCE = 2e-3  # two half-precision answers may each be 1e-3 off
WEIGHT_TOLERANCE = 1e-4


def of_neighbors(ours: Any, theirs: Any) -> float:
    """The share of places with the same score and a neighbour that the peer lists too, or that ties for last."""
    our_scores, their_scores = np.maximum(ours.scores, 0), np.maximum(theirs.scores, 0)  # some peers list no filler
    same_score = np.abs(our_scores - their_scores) <= SCORE_TOLERANCE
    listed = np.array([np.isin(mine, other) for mine, other in zip(ours.indices, theirs.indices, strict=True)])
    ties_for_last = our_scores - their_scores[:, -1:] <= SCORE_TOLERANCE
    return float(np.mean(same_score & (listed | ties_for_last)))


def of_variance(ours: np.ndarray, theirs: np.ndarray) -> float:
    """The share of the peer's captured variance that we capture too. Both approximate, so we may capture more."""
    mine, other = (float(np.square(vectors, dtype=np.float64).sum()) for vectors in (ours, theirs))
    return min(mine / other, 1.0)


def of_vectors(ours: sp.csr_array, theirs: sp.csr_array) -> float:
    """The share of documents with as many terms and the same total weight; the order of the columns is free."""
    same_terms = np.diff(ours.indptr) == np.diff(theirs.indptr)
    same_weight = np.isclose(ours.sum(axis=1), theirs.sum(axis=1), rtol=WEIGHT_TOLERANCE)
    return float(np.mean(same_terms & same_weight))
