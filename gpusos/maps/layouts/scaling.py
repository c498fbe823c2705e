"""Layouts that keep distances: ordinal MDS of all scores, and Isomap of the paths through the graph."""

import numpy as np
from scipy.sparse.csgraph import dijkstra

from gpusos.base import checks
from gpusos.base.host import slices
from gpusos.maps.jobs import reached
from gpusos.maps.links import Links

MOST_FOR_MDS = 3_000  # each of its hundreds of steps goes through all pairs
_LANDMARKS = 200
_PATHS_AT_ONCE = 2**18
_SHORTEST = 1e-3  # both SciPy and scikit-learn would take a distance of 0 for a missing one


def ordinal_mds(scores: np.ndarray, seed: int) -> np.ndarray:
    """Distances that follow the order of 1 − score as well as a plane allows."""
    checks.installed("sklearn", "this map")
    from sklearn.manifold import smacof

    scores = (scores.astype(np.float64) + scores.T) / 2
    distances = 1 - scores / scores.max(initial=1) + _SHORTEST
    np.fill_diagonal(distances, 0)
    start = _classical(distances, np.arange(len(distances)))
    start = np.column_stack([start.real, start.imag])
    start += np.random.default_rng(seed).normal(scale=_SHORTEST, size=start.shape)  # points that coincide never part
    points, _ = smacof(distances, metric=False, init=start, n_init=1, eps=1e-6)
    return points @ [1, 1j]


def isomap(graph: Links, seed: int, landmarks: int = _LANDMARKS) -> np.ndarray:
    """Of a connected graph. Paths are measured from a sample of landmarks, so that time and memory grow with N."""
    chosen = np.random.default_rng(seed).permutation(len(graph))[:landmarks]
    lengths = graph.matrix(1 - graph.scores + _SHORTEST)
    lengths = lengths.maximum(lengths.T).astype(np.float64)
    paths = np.empty((len(chosen), len(graph)))
    for span in slices(len(chosen), 1 + _PATHS_AT_ONCE // len(graph)):
        paths[span] = dijkstra(lengths, indices=chosen[span])
        reached(span.stop / _LANDMARKS)  # the few that start UMAP are a small share of its work
    return _classical(paths, chosen)


def _classical(distances: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    """Classical scaling of the landmarks, and all points by their (landmarks, N) distances to those."""
    squares = distances**2
    squares -= squares[:, landmarks].mean(axis=1, keepdims=True)
    products = -0.5 * (squares - squares.mean(axis=0))
    values, vectors = np.linalg.eigh(products[:, landmarks])
    y, x = (vectors[:, -2:] / np.sqrt(np.maximum(values[-2:], _SHORTEST**2))).T @ products
    return x + 1j * y
