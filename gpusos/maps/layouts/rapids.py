"""UMAP and t-SNE by cuML, from our graph. Written from cuML's documentation and source; not yet run on a GPU."""

from importlib import import_module
from threading import Lock
from typing import Any

import numpy as np

from gpusos.backends.devices import lent
from gpusos.backends.protocol import Backend
from gpusos.maps.links import Links

_turn = Lock()  # a page's two layouts take turns on the card


def umap(graph: Links, seed: int, gpu: Backend) -> np.ndarray:
    return _fitted("UMAP", graph, seed, gpu, a=1.0, b=1.0)


def tsne(graph: Links, seed: int, gpu: Backend) -> np.ndarray:
    # The default, "adaptive", would choose its own number of neighbours, whatever the graph holds.
    rate = {"learning_rate_method": "none", "learning_rate": max(len(graph) / 12, 200.0)}
    return _fitted("TSNE", graph, seed, gpu, perplexity=graph.indices.shape[1] / 3, **rate)


def with_selves(graph: Links) -> tuple[np.ndarray, np.ndarray]:
    """Positions and distances as cuML and umap-learn take them, with each document as its own first neighbour."""
    indices = np.column_stack([np.arange(len(graph)), graph.indices]).astype(np.int64)
    distances = np.column_stack([np.zeros(len(graph)), 1 - graph.scores]).astype(np.float32)
    return indices, distances


def _fitted(name: str, graph: Links, seed: int, gpu: Backend, **params: Any) -> np.ndarray:
    indices, distances = with_selves(graph)
    with _turn, lent(gpu):
        estimator = getattr(import_module("cuml.manifold"), name)
    with _turn, lent(gpu):  # anew, so that other threads have CuPy's allocator back during the long part
        model = estimator(
            n_neighbors=indices.shape[1],
            precomputed_knn=(indices, distances),
            random_state=seed % 2**32,
            output_type="numpy",
            **params,
        )
        return model.fit_transform(distances) @ [1, 1j]  # beside a ready graph, the data gives only the number of rows
