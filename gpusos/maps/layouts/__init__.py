"""Places documents in the plane. Within this package a point is a complex number, x + iy."""

from collections.abc import Callable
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
    survey = Survey(fitted(model))
    planned = Layout(survey, method, seed)
    return planned.arranged(survey.crew.do("layout", planned.drafts), None)


def check(method: str, seed: int) -> None:
    checks.whole_number("seed", seed, least=0)
    if checks.choice("the layout method", method, METHODS) == "tsne" and find_spec("cuml") is None:
        raise ImportError('t-SNE needs a GPU and cuML: pip install cuml-cu13, or ".[cuml]" in the clone')


class Layout:
    """Asks the model for what the method needs, so that `drafts`, the long part, can be a job."""

    def __init__(self, survey: Survey, method: str, seed: int) -> None:
        if method == "auto":
            method = "mds" if len(survey) < _FEWEST_FOR_UMAP else "umap"
        if method == "mds" and len(survey) > MOST_FOR_MDS:
            raise ValueError(f"mds takes at most {MOST_FOR_MDS:,} documents, and there are {len(survey):,}; use umap")
        neighbors = min(_NEIGHBORS, max(survey.reach, _HANDFUL))
        graph = survey.graph if method == "tsne" else survey.graph.nearest(neighbors)
        self._parts = _parts(graph, joined=method == "mds")
        self._most_for_a_disc = 2 if method == "mds" else _HANDFUL
        if method == "mds":
            scores = survey.model.ask().matrix(None)
            self._draft = lambda members: ordinal_mds(scores[np.ix_(members, members)], seed)
        else:
            on_gpu = survey.plan.device.startswith("cuda") and find_spec("cuml") is not None
            methods: dict[str, Callable[[Graph, int], np.ndarray]]
            methods = {"umap": rapids.umap if on_gpu else umap, "isomap": isomap, "tsne": rapids.tsne}
            self._draft = lambda members: methods[method](graph.part(members), seed)

    def drafts(self) -> list[np.ndarray]:
        """The points of each part that is large enough to have a shape. Those parts come first."""
        return [self._draft(members) for members in self._parts if len(members) > self._most_for_a_disc]

    def arranged(self, drafts: list[np.ndarray], like: np.ndarray | None) -> np.ndarray:
        """All parts side by side. `like` is another layout of the same documents, which each is turned to resemble."""
        posed = [
            packing.posed(draft, None if like is None else like[members] @ [1, 1j])
            for draft, members in zip(drafts, self._parts, strict=False)
        ]
        discs = [packing.disc(len(members)) for members in self._parts[len(drafts) :] if len(members) > 1]
        order = np.concatenate(self._parts)
        points = np.empty(len(order), np.complex64)
        points[order] = packing.packed(posed + discs, isolated=len(self._parts) - len(posed + discs))
        return points.view(np.float32).reshape(-1, 2)


def _parts(graph: Graph, joined: bool) -> list[np.ndarray]:
    """The members of each connected part, the largest first. `joined` leaves only isolated documents apart."""
    _, labels = connected_components(graph.matrix(), directed=False)
    if joined:
        labels[np.bincount(labels)[labels] > 1] = -1
    order = np.argsort(labels, kind="stable")
    return sorted(np.split(order, np.flatnonzero(np.diff(labels[order])) + 1), key=len, reverse=True)
