"""Leiden clusters of the neighbour graph."""

import math
from functools import partial, reduce
from numbers import Real
from operator import add

import numpy as np
import scipy.sparse as sp

from gpusos.base import checks
from gpusos.maps import extra
from gpusos.maps.atlas import UNCLUSTERED
from gpusos.maps.graph import Graph
from gpusos.maps.jobs import reached
from gpusos.maps.survey import Survey
from gpusos.similarity import Similarity, fitted


def cluster(model: Similarity, resolution: float = 1.0, *, seed: int = 0) -> np.ndarray:
    """Each document's cluster, from 0 for the largest; -1 for none. A higher `resolution` gives more of them."""
    check(resolution, seed)
    survey = Survey(fitted(model))
    return survey.crew.do("clusters", partial(leiden, graphs_of(survey), resolution, seed))


def check(resolution: float, seed: int) -> None:
    if isinstance(resolution, bool) or not isinstance(resolution, Real):
        raise TypeError(f"resolution must be a number; got {resolution!r}")
    if not 0 < float(resolution) < math.inf:
        raise ValueError(f"resolution must be above 0 and finite; got {resolution}")
    checks.whole_number("seed", seed, least=0)
    extra.require("graspologic_native")


def graphs_of(survey: Survey) -> list[Graph]:
    # Second-order neighbours close up into small cliques. First-order links hold the cliques of one topic together.
    return [part.graph.nearest(survey.reach) for part in (survey, survey.first_order)]


def leiden(graphs: list[Graph], resolution: float, seed: int) -> np.ndarray:
    from graspologic_native import leiden_csr

    count, links = len(graphs[0]), _links(graphs)
    if not links.nnz:
        return np.full(count, UNCLUSTERED)
    reached(0.1)
    arrays = links.indptr.astype(np.int64), links.indices.astype(np.int32, copy=False), links.data
    _, found = leiden_csr(*arrays, count, resolution=float(resolution), iterations=2, seed=int(seed) % 2**64)
    return _by_size(np.array([found[position] for position in range(count)]))


def _links(graphs: list[Graph]) -> sp.csr_array:
    """Symmetric float64 weights, to which each document gives one unit in each graph, so that they count alike."""

    def votes(graph: Graph) -> sp.csr_array:
        totals = graph.scores.sum(axis=1, keepdims=True, dtype=np.float64)
        return graph.matrix(graph.scores / np.where(totals > 0, totals, 1))

    given = reduce(add, map(votes, graphs))
    return given + given.T


def _by_size(groups: np.ndarray) -> np.ndarray:
    _, first, inverse, sizes = np.unique(groups, return_index=True, return_inverse=True, return_counts=True)
    ranks = np.argsort(np.lexsort((first, -sizes)))
    return np.where(sizes > 1, ranks, UNCLUSTERED)[inverse]
