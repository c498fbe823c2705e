"""What `Similarity.explain` says of one pair, in brief and for every link of a graph."""

import numpy as np
import scipy.sparse as sp

from gpusos.maps.graph import Graph
from gpusos.maps.survey import Survey

SHOWN = 3
_ENTRIES_AT_ONCE = 2**21
_LONGEST_PROFILE = 1024


def shared_terms(weights: sp.csr_array, graph: Graph) -> np.ndarray:
    return _shared(weights, graph) if weights.shape[1] else _none(graph)


def shared_neighbors(survey: Survey, graph: Graph) -> np.ndarray:
    if survey.order == 1:
        return _none(graph)
    if survey.plan.kept[-1] * len(survey) > _LONGEST_PROFILE:  # too much to hold; the nearest weigh most in any case
        return _shared(survey.first_order.graph.matrix(), graph)
    profiles = survey.model.profiles(survey.order - 2).maximum(0)
    return _shared(profiles - sp.diags_array(profiles.diagonal()), graph)


def _none(graph: Graph) -> np.ndarray:
    return np.empty((*graph.indices.shape, 0), np.int32)


def _shared(vectors: sp.csr_array, graph: Graph) -> np.ndarray:
    """For each link, the columns that add most to the product of its two rows; -1 where there are too few."""
    vectors = vectors.sorted_indices()
    found = np.full((*graph.indices.shape, SHOWN), -1, np.int32)
    rows, places = np.nonzero(graph.scores)
    step = max(_ENTRIES_AT_ONCE * len(graph) // (vectors.nnz + 1), 1)
    for start in range(0, len(rows), step):
        links = rows[start : start + step], places[start : start + step]
        found[links] = _largest(vectors[links[0]] * vectors[graph.indices[links]])
    return found


def _largest(products: sp.csr_array) -> np.ndarray:
    columns = np.full((products.shape[0], SHOWN), -1, np.int32)
    lengths = np.diff(products.indptr)
    filled = np.flatnonzero(lengths)
    starts, values = products.indptr[filled], products.data
    for place in range(SHOWN if len(filled) else 0):
        best = np.maximum.reduceat(values, starts)
        hits = np.flatnonzero(values == np.repeat(best, lengths[filled]))
        first = hits[np.searchsorted(hits, starts)]
        columns[filled, place] = np.where(best > 0, products.indices[first], -1)
        values[first] = 0
    return columns
