"""Leiden clusters of the neighbour graph, and their most typical documents."""

import math
from functools import partial, reduce
from numbers import Real
from operator import add

import numpy as np
import scipy.sparse as sp

from gpusos.base import checks
from gpusos.base.errors import InputError, InputTypeError, Parameter
from gpusos.maps.atlas import SHOWN, UNCLUSTERED, by_size, members_of
from gpusos.maps.jobs import Crew, reached
from gpusos.maps.links import Links, links_by_order, reach
from gpusos.model import Model
from gpusos.similarity import Similarity, fitted

_EVENING = 0.7  # a power of the scores, or a few close neighbours would split a topic into its stories
_VOTES = 1, 3  # of each document, in the graph of the model's order and in that of first order


def cluster(model: Similarity, resolution: float = 1.0, *, seed: int = 0) -> np.ndarray:
    """Groups the documents, by Leiden's method on their graph of neighbours.

    Parameters
    ----------
    model : Similarity
        A fitted model.
    resolution : float
        A higher one gives more clusters.
    seed : int
        The same seed gives the same clusters.

    Returns
    -------
    array of int of shape (documents,)
        Each document's cluster, from 0 for the largest; -1 for none.

    Examples
    --------
    >>> model = gpusos.Similarity().fit(["red apple", "green apple", "blue sky", "grey sky"])
    >>> gpusos.cluster(model).tolist()
    [0, 0, 1, 1]
    """
    check(resolution, seed)
    behind = fitted(model)
    graphs = graphs_of(behind, links_by_order(behind), behind.order)
    return Crew.of(behind).do("clusters", partial(leiden, graphs, resolution, seed))


def check(resolution: float, seed: int) -> None:
    if isinstance(resolution, bool) or not isinstance(resolution, Real):
        raise InputTypeError(Parameter("resolution"), f" must be a number; got {resolution!r}")
    if not 0 < float(resolution) < math.inf:
        raise InputError(Parameter("resolution"), f" must be above 0 and finite; got {resolution}")
    checks.whole_number("seed", seed, least=0)
    checks.installed("graspologic_native", "this map")


def graphs_of(model: Model, links: dict[int, Links], order: int) -> list[Links]:
    # Second-order neighbours close up into small cliques. First-order links hold the cliques of one topic together.
    return [links[part].nearest(reach(model)) for part in (order, 1)]


def leiden(graphs: list[Links], resolution: float, seed: int) -> np.ndarray:
    from graspologic_native import leiden_csr

    count, links = len(graphs[0]), _links(graphs)
    if not links.nnz:
        return np.full(count, UNCLUSTERED)
    reached(0.1)
    arrays = links.indptr.astype(np.int64), links.indices.astype(np.int32, copy=False), links.data
    _, found = leiden_csr(*arrays, count, resolution=float(resolution), iterations=2, seed=int(seed) % 2**64)
    return by_size(np.array([found[position] for position in range(count)]))


def _links(graphs: list[Links]) -> sp.csr_array:
    """Symmetric float64 weights, to which each document gives the same votes, whatever its scores."""

    def shared_out(votes: int, graph: Links) -> sp.csr_array:
        claims = graph.scores**_EVENING
        totals = claims.sum(axis=1, keepdims=True, dtype=np.float64)
        return graph.matrix(votes * claims / np.where(totals > 0, totals, 1))

    given = reduce(add, map(shared_out, _VOTES, graphs))
    return given + given.T


def most_typical(graphs: list[Links], labels: np.ndarray) -> list[list[int]]:
    """For each cluster, the members to which its other members are most strongly linked."""
    strength = np.zeros(len(labels))
    for graph in graphs:
        is_within = labels[graph.indices] == labels[:, None]
        strength += np.bincount(graph.indices[is_within], graph.scores[is_within], len(labels))
    return [members[np.argsort(-strength[members], kind="stable")[:SHOWN]].tolist() for members in members_of(labels)]
