"""UMAP (McInnes, Healy and Melville, 2018) in NumPy, since umap-learn takes long to compile before its first map.

Closeness on the map is 1 / (1 + d²), which is the paper's curve with a = b = 1 and needs no powers. Links are taken in
batches, where the paper takes them one by one.
"""

import numpy as np
import scipy.sparse as sp

from gpusos.maps.graph import Graph
from gpusos.maps.layouts.scaling import isomap

_REPELLERS = 5  # random documents that push, for each link that pulls
_LONGEST_PUSH = 4.0
_START_SPREAD = 4.0
_START_LANDMARKS = 50
_BATCH = 4096  # links; its arrays stay in the cache


def umap(graph: Graph, seed: int) -> np.ndarray:
    """Of a connected graph."""
    random, count = np.random.default_rng(seed), len(graph)
    links = memberships(graph).tocoo()
    shuffled = random.permutation(links.nnz)
    heads, tails = links.row[shuffled].astype(np.intp), links.col[shuffled].astype(np.intp)
    chances = links.data[shuffled]

    start = isomap(graph, seed, _START_LANDMARKS)
    noise = random.normal(scale=0.01, size=(count, 2)) @ [1, 1j]
    points = (start * _START_SPREAD / (start.std() or 1) + noise).astype(np.complex64)
    batch = min(max(count // 2, 64), _BATCH)  # few links of one document, or their steps would add up and overshoot
    for rate in np.linspace(1, 0, 500 if count <= 10_000 else 200, endpoint=False, dtype=np.float32):
        due = np.flatnonzero(random.random(len(chances), np.float32) < chances)
        for first in range(0, len(due), batch):
            chosen = due[first : first + batch]
            _step(points, heads[chosen], tails[chosen], random.integers(count, size=(_REPELLERS, len(chosen))), rate)
    return points


def memberships(graph: Graph) -> sp.csr_array:
    """How surely two documents are neighbours: 1 for the nearest, and falling so that a row adds up to log₂ k."""
    matched = graph.scores > 0
    beyond_nearest = graph.scores[:, :1] - graph.scores
    target = np.log2(matched.sum(axis=1, keepdims=True) + 1)
    log_width = np.full((len(graph), 1), -3, np.float32)
    for step in 4 * 0.5 ** np.arange(14, dtype=np.float32):  # bisection
        weights = np.exp(-beyond_nearest / np.exp(log_width)) * matched
        log_width += np.where(weights.sum(axis=1, keepdims=True) > target, -step, step)
    one_way = graph.matrix(weights)
    return one_way + one_way.T - one_way * one_way.T


def _step(points: np.ndarray, heads: np.ndarray, tails: np.ndarray, others: np.ndarray, rate: np.float32) -> None:
    here = points[heads]
    along = points[tails] - here
    pull = along * (2 * rate / (1 + np.abs(along) ** 2))

    away = here - points[others]
    distance = np.abs(away) + np.float32(1e-6)
    squared = distance**2
    push = away * np.minimum(2 / ((0.001 + squared) * (1 + squared)), _LONGEST_PUSH / distance)

    np.add.at(points, heads, pull + rate * push.sum(axis=0))
    np.subtract.at(points, tails, pull)
