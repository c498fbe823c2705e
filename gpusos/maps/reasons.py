"""What `Similarity.explain` says of one pair, in brief and for every link of a graph."""

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp

from gpusos.base.host import slices
from gpusos.maps.jobs import reached
from gpusos.maps.links import Links

SHOWN = 3
_ENTRIES_AT_ONCE = 2**19


def shared_terms(weights: sp.csr_array, graph: Links) -> np.ndarray:
    return _shared(weights, graph, _products)


def shared_neighbors(profiles: sp.csr_array, graph: Links) -> np.ndarray:
    return _shared(profiles, graph, _products_at_others)


def _products(vectors: sp.csr_array, these: np.ndarray, those: np.ndarray) -> sp.csr_array:
    return vectors[these] * vectors[those]


def _products_at_others(profiles: sp.csr_array, these: np.ndarray, those: np.ndarray) -> sp.csr_array:
    """A document that both are unlike is no reason, and neither is one of the two."""
    alike = profiles[these]
    np.maximum(alike.data, 0, out=alike.data)
    products = alike * profiles[those]
    for own in (these, those):
        products.data[products.indices == np.repeat(own.astype(np.int32), np.diff(products.indptr))] = 0
    return products


def _shared(vectors: sp.csr_array, graph: Links, products_of: Callable[..., sp.csr_array]) -> np.ndarray:
    """For each link, the columns that add most to the product of its two rows; -1 where there are too few."""
    if not vectors.shape[1]:
        return np.empty((*graph.indices.shape, 0), np.int32)
    links = np.nonzero(graph.scores)
    ends = links[0], graph.indices[links]
    pairs, pair_of_link = np.unique(np.minimum(*ends) * len(graph) + np.maximum(*ends), return_inverse=True)
    best = np.empty((len(pairs), SHOWN), np.int32)
    for span in slices(len(pairs), max(_ENTRIES_AT_ONCE * len(graph) // (vectors.nnz + 1), 1)):
        these, those = np.divmod(pairs[span], len(graph))
        best[span] = _largest(products_of(vectors, these, those))
        reached(span.stop / len(pairs))
    found = np.full((*graph.indices.shape, SHOWN), -1, np.int32)
    found[links] = best[pair_of_link]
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
