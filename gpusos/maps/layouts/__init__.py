"""Places documents in the plane. Within this package a point is a complex number, x + iy."""

from importlib.util import find_spec
from typing import Literal, TypeAlias, get_args

import numpy as np
from scipy.sparse.csgraph import connected_components

from gpusos.backends.devices import open_backend
from gpusos.base import checks
from gpusos.base.errors import InputError, MissingPackageError
from gpusos.inputs import ArrowColumn as ArrowColumn
from gpusos.inputs import Data as Data
from gpusos.inputs import Positions as Positions
from gpusos.inputs import Shaped as Shaped
from gpusos.inputs import Texts as Texts
from gpusos.maps.atlas import by_size, members_of
from gpusos.maps.jobs import Crew
from gpusos.maps.layouts import packing, rapids
from gpusos.maps.layouts.scaling import MOST_FOR_MDS, isomap, ordinal_mds
from gpusos.maps.layouts.umap import umap
from gpusos.maps.links import Links, links, reach
from gpusos.model import Model
from gpusos.similarity import Similarity, fitted

LayoutMethod: TypeAlias = Literal["auto", "umap", "mds", "isomap", "tsne", "cuml-umap"]
METHODS = get_args(LayoutMethod)
_BY_CUML = {"tsne": rapids.tsne, "cuml-umap": rapids.umap}
_FEWEST_FOR_UMAP = 50
_NEIGHBORS = 15
_SAME = 1 - 1e-4  # the least cosine of copies, after rounding
_HANDFUL = 8  # a part of this size has no inner structure that a graph of neighbours could show


def layout(model: Similarity, method: LayoutMethod = "auto", *, seed: int = 0) -> np.ndarray:
    """Place the documents in the plane, so that similar ones lie close.

    Parameters
    ----------
    model : Similarity
        A fitted model.
    method : {"auto", "umap", "mds", "isomap", "tsne", "cuml-umap"}
        "auto" is UMAP, or MDS below 50 documents. The last two need cuML, and run on the model's GPU.
    seed : int
        The same seed gives the same layout.

    Returns
    -------
    numpy.ndarray of shape (documents, 2)
        The coordinates, as float32.

    Examples
    --------
    >>> model = gpusos.Similarity().fit(["red apple", "green apple", "red wine"])
    >>> gpusos.layout(model).shape
    (3, 2)
    """
    check(method, seed)
    behind = fitted(model)
    planned = Layout(behind, behind.order, links(behind, behind.order), method, seed)
    return planned.arranged(Crew.of(behind).do("layout", planned.drafts), None)


def check(method: str, seed: int) -> None:
    checks.whole_number("seed", seed, least=0)
    if checks.choice("method", method, METHODS) in _BY_CUML and find_spec("cuml") is None:
        raise MissingPackageError(f'{method} needs a GPU and cuML: pip install cuml-cu13, or ".[cuml]" in the clone')


def chosen(method: str, count: int) -> str:
    return method if method != "auto" else "mds" if count < _FEWEST_FOR_UMAP else "umap"


class Layout:
    """Asks the model for what the method needs, so that `drafts`, the long part, can be a job."""

    def __init__(self, model: Model, order: int, graph: Links, method: str, seed: int) -> None:
        method = chosen(method, len(model))
        if method == "mds" and len(model) > MOST_FOR_MDS:
            raise InputError(f"mds takes at most {MOST_FOR_MDS:,} documents, and there are {len(model):,}; use umap")
        neighbors = min(_NEIGHBORS, max(reach(model), _HANDFUL))
        graph = graph if method == "tsne" else graph.nearest(neighbors)
        self._parts = _parts(graph, joined=method == "mds")
        self._copies = _copies(model)
        self._most_for_a_disc = 2 if method == "mds" else _HANDFUL
        if method == "mds":
            scores = (model if order == model.order else model.with_settings(order=order)).matrix()
            self._draft = lambda members: ordinal_mds(scores[np.ix_(members, members)], seed)
        elif method in _BY_CUML:
            gpu, _ = open_backend(device if (device := model.backend.name).startswith("cuda") else "cuda", None)
            self._draft = lambda members: _BY_CUML[method](graph.part(members), seed, gpu)
        else:
            place = umap if method == "umap" else isomap
            self._draft = lambda members: place(graph.part(members), seed)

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
        return packing.gathered(points, self._copies).view(np.float32).reshape(-1, 2)


def _parts(graph: Links, joined: bool) -> list[np.ndarray]:
    """The members of each connected part, the largest first. `joined` leaves only isolated documents apart."""
    _, labels = connected_components(graph.matrix(), directed=False)
    if joined:
        labels[np.bincount(labels)[labels] > 1] = -1
    order = np.argsort(labels, kind="stable")
    return sorted(np.split(order, np.flatnonzero(np.diff(labels[order])) + 1), key=len, reverse=True)


def _copies(model: Model) -> list[np.ndarray]:
    """The members of each group with the same vector. Precomputed scores have no value that says so."""
    if model.settings.precomputed:
        return []
    nearest = links(model, 1)
    same = Links.of(nearest.indices, nearest.scores * (nearest.scores >= _SAME))
    _, labels = connected_components(same.matrix(), directed=False)
    return members_of(by_size(labels))
