"""UMAP (McInnes, Healy and Melville, 2018) in NumPy, since umap-learn takes long to compile before its first map.

Closeness on the map is 1 / (1 + d²), which is the paper's curve with a = b = 1 and needs no powers. Links are taken in
batches, where the paper takes them one by one. Random numbers would cost as much as the forces, so links and documents
are shuffled once, and after that any run of them is a random sample.
"""

from itertools import cycle

import numpy as np
import scipy.sparse as sp
from numpy.lib.stride_tricks import sliding_window_view

from gpusos.base.host import slices
from gpusos.maps.jobs import reached
from gpusos.maps.layouts.scaling import isomap
from gpusos.maps.links import Links

_REPELLERS = 5  # random documents that push, for each link that pulls
_SOFTENING = 1 / 16  # added to a squared distance, so that no push is longer than 4
_START_SPREAD = 4.0
_START_LANDMARKS = 20
_EPOCHS_DRAWN = 8  # later epochs take the same links again, with other repellers
_BATCH = 8192  # links; its arrays stay in the cache


def umap(graph: Links, seed: int) -> np.ndarray:
    """Of a connected graph."""
    random, count = np.random.default_rng(seed), len(graph)
    place = random.permutation(count)
    heads, tails = (place[ends] for ends in _drawn(memberships(graph).tocoo(), random))
    per_epoch = len(heads) // _EPOCHS_DRAWN
    batch = min(max(count // 2, 64), _BATCH, per_epoch)  # few links of one document, or their steps would overshoot
    batches = [(heads[span], tails[span]) for span in slices(len(heads), batch)]

    # The points, and then their beginning again, so that a run of repellers can start at any of them.
    ring, again = np.empty(count + batch, np.complex64), np.arange(batch) % count
    points, runs = ring[:count], sliding_window_view(ring, batch)
    points[place] = _start(graph, seed, random)

    steps = (500 if count <= 10_000 else 200) * per_epoch // batch
    starts = random.integers(count, size=(steps, _REPELLERS))
    for step, (heads, tails) in zip(range(steps), cycle(batches)):
        ring[count:] = points.take(again)
        _step(points, heads, tails, runs[starts[step], : len(heads)], rate=1 - step / steps)
        reached(step / steps)
    return points[place]


def _drawn(links: sp.coo_array, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The ends of the links of some epochs, shuffled. A link's weight is the share of the epochs that take it."""
    times = (links.data * _EPOCHS_DRAWN + random.random(links.nnz)).astype(np.intp)
    drawn = np.repeat(np.column_stack([links.row, links.col]).astype(np.int32), times, axis=0)
    random.shuffle(drawn.view(np.int64).ravel())  # both ends as one number, which is far quicker than rows
    return drawn[:, 0], drawn[:, 1]


def _start(graph: Links, seed: int, random: np.random.Generator) -> np.ndarray:
    points = isomap(graph, seed, _START_LANDMARKS)
    return points * _START_SPREAD / (points.std() or 1) + random.normal(scale=0.01, size=(len(graph), 2)) @ [1, 1j]


def memberships(graph: Links) -> sp.csr_array:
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


def _step(points: np.ndarray, heads: np.ndarray, tails: np.ndarray, repellers: np.ndarray, rate: float) -> None:
    """`repellers` is (_REPELLERS, links), and is overwritten."""
    here = points.take(heads)
    pull = points.take(tails) - here
    pull *= 2 * rate / (1 + _squared(pull))

    push = np.subtract(here, repellers, out=repellers)
    squared = _squared(push)
    push *= 2 * rate / ((_SOFTENING + squared) * (1 + squared))

    np.add.at(points, heads, pull + push.sum(axis=0))
    np.subtract.at(points, tails, pull)


def _squared(offsets: np.ndarray) -> np.ndarray:
    squares = np.square(offsets.view(np.float32))
    return squares[..., ::2] + squares[..., 1::2]
