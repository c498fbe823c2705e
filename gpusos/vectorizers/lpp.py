"""Locality preserving projection (He and Niyogi): the directions along which neighbours stay close."""

from copy import copy
from typing import Any, Protocol, Self

import numpy as np
import scipy.sparse as sp

from gpusos.backends.protocol import Array
from gpusos.base import checks
from gpusos.base.archive import FINITE, FLOAT32, FLOAT64, Archive, Range, require
from gpusos.base.errors import InputTypeError, Parameter
from gpusos.engine import dense
from gpusos.engine.scores.cosines import Cosines, held_once
from gpusos.engine.scores.matrix import neighbor_tiles
from gpusos.engine.workspace import Workspace
from gpusos.inputs import Data, array_of, as_texts
from gpusos.results import Neighbors
from gpusos.vectorizers.lsa import Lsa
from gpusos.vectorizers.protocol import DeviceVectorizer, NothingToLearnError, VectorizerLike
from gpusos.vectorizers.svd import RESOLUTION, inner, resolved_eigenpairs, times
from gpusos.vectorizers.tfidf import Tfidf

LSA_RANK = 200
_DEGREES: Range = (1e-30, 2**62)


class NeighborFinder(Protocol):
    """A `Similarity`, which imports the vectorizers and so cannot be named here."""

    def fit(self, data: Data) -> Self: ...

    def neighbors(self, k: int) -> Neighbors: ...


class Lpp(DeviceVectorizer):
    """Turns texts, or the rows of a matrix, into float32 vectors that keep each document near its neighbours.

    Parameters
    ----------
    rank : int
        The most dimensions. They are chosen within those of an LSA of rank 200, or of this rank if it is more.
    neighbors : int
        How many neighbours each document is linked to.
    graph : Similarity, optional
        Finds them; a copy of it is fitted. By default they come from the cosines of the LSA vectors.
    vectorizer, device, threads, seed
        As for `Lsa`.

    Examples
    --------
    >>> gpusos.Lpp(2, neighbors=1).fit_transform(["red apple", "green apple", "blue sky", "grey sky"]).shape
    (4, 2)
    """

    takes_matrices = True
    saved_settings = ("rank", "neighbors", "graph", "seed", "vectorizer")

    lsa_: Lsa  # its vectors, at unit length, are the rows of Z
    affinity_: np.ndarray  # ZᵀWZ, where W holds the scores of the links
    degree_: np.ndarray  # ZᵀDZ, where the diagonal D holds the row sums of W
    mean_degree_: float
    projection_: np.ndarray  # from Z to the result

    def __init__(
        self,
        rank: int = 100,
        *,
        neighbors: int = 15,
        graph: NeighborFinder | None = None,
        vectorizer: VectorizerLike | None = None,
        device: str | None = None,
        threads: int | None = None,
        seed: int = 0,
    ) -> None:
        self.rank = rank
        self.neighbors = neighbors
        self.graph = graph
        self.vectorizer = vectorizer
        self.device = device
        self.threads = threads
        self.seed = seed

    @property
    def vectorizer_(self) -> Any:
        """What weighs the terms; None if a matrix was fitted."""
        self._require_fitted()
        return self.lsa_.vectorizer_

    def fit_transform(self, data: Data, y: object = None) -> np.ndarray:
        rank, k = (checks.whole_number(name, getattr(self, name), least=1) for name in ("rank", "neighbors"))
        if self.graph is not None and not (hasattr(self.graph, "fit") and hasattr(self.graph, "neighbors")):
            raise InputTypeError(Parameter("graph"), f" must be a Similarity or None; got {self.graph!r}")
        data = as_texts(data) if array_of(data) is None else data  # an iterator could not be read twice
        space, lsa = self._open(), self._new_lsa().on(self.device, self.threads)
        reduced = dense.normalize(np, lsa.fit_transform(data))
        links = _cosine_links(space, reduced, k) if self.graph is None else _links(self.graph, data, k)
        if not links.nnz:
            raise NothingToLearnError("no two documents are alike, so LPP has no neighbours to keep close")
        links = links.maximum(links.T)
        degrees = links.sum(axis=1)
        with space.backend.active():
            z = space.backend.put(reduced)
            self.affinity_ = inner(space, z, times(space, links, z))
            self.degree_ = inner(space, z, z * space.backend.put(degrees)[:, None])
        self.lsa_, self.mean_degree_ = lsa, float(degrees.mean())
        self.projection_ = locality_projection(self.affinity_, self.degree_, rank)
        return self._projected(space, reduced)

    def transform(self, data: Data) -> np.ndarray:
        return self._projected(self._open(), self.reduced(data))

    def reduced(self, data: Data) -> np.ndarray:
        """The documents as rows of Z, before the projection."""
        self._require_fitted()
        lsa = copy(self.lsa_).set_params(device=self.device, threads=self.threads)
        return dense.normalize(np, lsa.transform(data))

    @property
    def reads_texts(self) -> bool:
        return self.lsa_.reads_texts

    @property
    def weighting(self) -> Tfidf | None:
        return self.lsa_.weighting

    def write(self, archive: Archive) -> None:
        archive.write_array("lpp.projection.npy", self.projection_, FLOAT32)
        archive.write_array("lpp.affinity.npy", self.affinity_, FLOAT64)
        archive.write_array("lpp.degree.npy", self.degree_, FLOAT64)
        archive.write_array("lpp.mean-degree.npy", np.array([self.mean_degree_]), FLOAT64)
        self.lsa_.write(archive)

    def read(self, archive: Archive, width: int) -> None:
        self.projection_ = archive.read_array("lpp.projection.npy", FLOAT32, None, width, within=FINITE)
        size = len(self.projection_)
        self.degree_ = archive.read_array("lpp.degree.npy", FLOAT64, size, size, within=(-_DEGREES[1], _DEGREES[1]))
        total = float(self.degree_.trace())  # the sum of the degrees, which bounds every affinity
        require(total >= _DEGREES[0], "lpp.degree.npy has no degrees")
        self.affinity_ = archive.read_array("lpp.affinity.npy", FLOAT64, size, size, within=(-2 * total, 2 * total))
        self.mean_degree_ = float(archive.read_array("lpp.mean-degree.npy", FLOAT64, 1, within=_DEGREES)[0])
        self.lsa_ = self._new_lsa()
        self.lsa_.read(archive, size)

    def _new_lsa(self) -> Lsa:
        return Lsa(max(LSA_RANK, self.rank), vectorizer=self.vectorizer, seed=self.seed)

    def _projected(self, space: Workspace, reduced: np.ndarray) -> np.ndarray:
        with space.backend.active():
            return space.backend.get(projected(space, space.backend.put(reduced), self.projection_))


def projected(space: Workspace, reduced: Array, projection: np.ndarray) -> Array:
    """What is left of a document outside all the directions is rounding, to which a cosine would give full weight."""
    vectors, usual = times(space, reduced, projection), float(dense.squared_lengths(np, projection).mean())
    vectors[dense.squared_lengths(space.backend.xp, vectors) < RESOLUTION**2 * usual] = 0
    return vectors


def unit_projected(space: Workspace, reduced: Array, projection: np.ndarray) -> Array:
    return dense.normalize(space.backend.xp, projected(space, reduced, projection))


def locality_projection(affinity: np.ndarray, degree: np.ndarray, rank: int) -> np.ndarray:
    """The columns `max(λ, 0) v` for the largest λ of `affinity v = λ degree v`. `degree` may be singular."""
    squares, axes = resolved_eigenpairs(None, degree)
    whitening = axes / np.sqrt(squares)
    values, mixture = np.linalg.eigh(whitening.T @ affinity @ whitening)
    projection = (whitening @ mixture * np.maximum(values, 0))[:, ::-1][:, :rank]
    largest = projection[np.abs(projection).argmax(axis=0), np.arange(projection.shape[1])]
    return np.ascontiguousarray(projection * np.sign(largest), np.float32)


def _links(graph: NeighborFinder, data: Data, k: int) -> sp.csr_array:
    return copy(graph).fit(data).neighbors(k).to_sparse()


def _cosine_links(space: Workspace, vectors: np.ndarray, k: int) -> sp.csr_array:
    count = len(vectors)
    if count == 1:
        return sp.csr_array((1, 1))
    cosines = space.retrying(lambda: Cosines(held_once(space, space.backend.put(vectors.copy())), "any", False))
    top = dense.join(np, (top for _, top in neighbor_tiles(cosines.scores, min(k, count - 1), "")))
    return Neighbors(top.columns, top.scores, np.arange(count), count).to_sparse()
