"""Places documents in the plane. Within this package a point is a complex number, x + iy."""

from importlib.util import find_spec

import numpy as np
from scipy.sparse.csgraph import connected_components

from gpusos.base import checks
from gpusos.maps.graph import Graph
from gpusos.maps.layouts import packing, rapids
from gpusos.maps.layouts.scaling import MOST_FOR_MDS, isomap, ordinal_mds
from gpusos.maps.layouts.umap import umap
from gpusos.maps.survey import Survey
from gpusos.similarity import Similarity, fitted

METHODS = ("auto", "umap", "mds", "isomap", "tsne")
_FEWEST_FOR_UMAP = 50
_NEIGHBORS = 15
_HANDFUL = 8  # a part of this size has no inner structure that a graph of neighbours could show


def layout(model: Similarity, method: str = "auto", *, seed: int = 0) -> np.ndarray:
    """(N, 2) coordinates at which similar documents lie close. "auto" is UMAP, or MDS below 50 documents."""
    check(method, seed)
    return layout_of(Survey(fitted(model)), method, seed)


def check(method: str, seed: int) -> None:
    checks.whole_number("seed", seed, least=0)
    if checks.choice("the layout method", method, METHODS) == "tsne" and find_spec("cuml") is None:
        raise ImportError('t-SNE needs a GPU and cuML: pip install cuml-cu13, or ".[cuml]" in the clone')


def layout_of(survey: Survey, method: str, seed: int, like: np.ndarray | None = None) -> np.ndarray:
    """`like` is another layout of the same documents, which this one is turned to resemble."""
    if method == "auto":
        method = "mds" if len(survey) < _FEWEST_FOR_UMAP else "umap"
    if method == "mds" and len(survey) > MOST_FOR_MDS:
        raise ValueError(f"mds takes at most {MOST_FOR_MDS:,} documents, and there are {len(survey):,}; use umap")
    graph = survey.graph if method == "tsne" else survey.graph.nearest(min(_NEIGHBORS, max(survey.reach, _HANDFUL)))
    on_gpu = survey.plan.device.startswith("cuda") and find_spec("cuml") is not None

    def place(members: np.ndarray) -> np.ndarray:
        if len(members) <= (2 if method == "mds" else _HANDFUL):
            return packing.disc(len(members))
        if method == "mds":
            points = ordinal_mds(survey.model.ask(rows=members).matrix(None)[:, members], seed)
        elif method == "isomap":
            points = isomap(graph.part(members), seed)
        elif method == "tsne":
            points = rapids.tsne(graph.part(members), seed)
        else:
            points = (rapids.umap if on_gpu else umap)(graph.part(members), seed)
        return packing.posed(points, None if like is None else like[members] @ [1, 1j])

    parts = _parts(graph, joined=method == "mds")
    points = np.empty(len(survey), np.complex64)
    points[np.concatenate(parts)] = packing.shelved([place(members) for members in parts])
    return points.view(np.float32).reshape(-1, 2)


def _parts(graph: Graph, joined: bool) -> list[np.ndarray]:
    """The members of each connected part, the largest first. `joined` leaves only isolated documents apart."""
    _, labels = connected_components(graph.matrix(), directed=False)
    if joined:
        labels[np.bincount(labels)[labels] > 1] = -1
    order = np.argsort(labels, kind="stable")
    return sorted(np.split(order, np.flatnonzero(np.diff(labels[order])) + 1), key=len, reverse=True)
