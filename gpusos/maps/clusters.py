"""Leiden clusters of the neighbour graph, and their names."""

import math
from functools import partial, reduce
from numbers import Real
from operator import add

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike

from gpusos.base import checks
from gpusos.base.errors import InputError, InputTypeError, Parameter
from gpusos.maps.atlas import UNCLUSTERED
from gpusos.maps.jobs import Crew, reached
from gpusos.maps.links import Links, Terms, links_by_order, reach, terms_of
from gpusos.model import Model
from gpusos.similarity import Similarity, fitted

TERMS = 3
_VOTES = 1, 2  # of each document, in the graph of the model's order and in that of first order
_STEM = 5  # two terms that begin with this many letters alike count as one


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
    return _by_size(np.array([found[position] for position in range(count)]))


def _links(graphs: list[Links]) -> sp.csr_array:
    """Symmetric float64 weights, to which each document gives the same votes, whatever its scores."""

    def shared_out(votes: int, graph: Links) -> sp.csr_array:
        totals = graph.scores.sum(axis=1, keepdims=True, dtype=np.float64)
        return graph.matrix(votes * graph.scores / np.where(totals > 0, totals, 1))

    given = reduce(add, map(shared_out, _VOTES, graphs))
    return given + given.T


def _by_size(groups: np.ndarray) -> np.ndarray:
    _, first, inverse, sizes = np.unique(groups, return_index=True, return_inverse=True, return_counts=True)
    ranks = np.argsort(np.lexsort((first, -sizes)))
    return np.where(sizes > 1, ranks, UNCLUSTERED)[inverse]


def cluster_names(model: Similarity, labels: ArrayLike, *, terms: int = TERMS) -> list[str]:
    """Names groups of documents by their most telling terms.

    Parameters
    ----------
    model : Similarity
        A fitted model.
    labels : array of int of shape (documents,)
        As `cluster` returns them.
    terms : int
        How many in a name.

    Returns
    -------
    list of str
        For each label from 0 to the highest, such as "film, award, oscar"; "cluster 3" where no terms exist.

    Examples
    --------
    >>> model = gpusos.Similarity().fit(["red apple", "green apple", "blue sky", "grey sky"])
    >>> gpusos.cluster_names(model, [0, 0, 1, 1], terms=1)
    ['apple', 'sky']
    """
    behind, labels = fitted(model), np.asarray(labels)
    if labels.dtype.kind not in "iu":
        raise InputTypeError(Parameter("labels"), f" must be integers, as `cluster` returns them; got {labels.dtype}")
    if labels.shape != (len(behind),):
        raise InputError(
            Parameter("labels"), f" must be one for each of {len(behind):,} documents; got shape {labels.shape}"
        )
    if labels.min() < UNCLUSTERED or labels.max() >= len(behind):
        raise InputError(
            Parameter("labels"), f" must lie from -1 to {len(behind) - 1:,}; got {labels.min()} to {labels.max()}"
        )
    return names_of(terms_of(behind), labels, checks.whole_number("terms", terms, least=1))


def names_of(words: Terms, labels: np.ndarray, terms: int = TERMS) -> list[str]:
    members = np.flatnonzero(labels != UNCLUSTERED)
    sizes = np.bincount(labels[members].astype(np.intp))
    shares = 1 / sizes[labels[members]], (labels[members], members)
    weights = abs(words.weights)
    means = sp.csr_array(shares, shape=(len(sizes), len(labels))) @ weights
    overall = weights.sum(axis=0) / len(labels)

    def name(label: int) -> str:
        row = slice(*means.indptr[label : label + 2])
        columns, inside = means.indices[row], means.data[row]
        # Weighty inside the cluster, and more so than elsewhere. The 1 keeps a lone cluster's terms in order.
        merit = inside * np.log(1 + inside / overall[columns])
        return ", ".join(_distinct(words.terms[columns[np.lexsort((columns, -merit))]], terms))

    return [name(label) or f"cluster {label}" for label in range(len(sizes))]


def _distinct(ranked: np.ndarray, count: int) -> list[str]:
    """The first terms that are neither numbers nor forms of an earlier one."""
    chosen: dict[str, str] = {}
    for term in map(str, ranked):
        if any(map(str.isalpha, term)):
            chosen.setdefault(term.removesuffix("s")[:_STEM], term)
        if len(chosen) == count:
            break
    return list(chosen.values())
