"""The public class. It checks what it is given and holds the fitted state; the numerics are in `engine`."""

from collections.abc import Callable
from copy import deepcopy
from functools import partial
from typing import Any, Self

import numpy as np
import scipy.sparse as sp

from gpusos import inputs, settings
from gpusos.backends.cpu.host import free_bytes as free_host_bytes
from gpusos.backends.devices import open_backend
from gpusos.collection import Collection
from gpusos.engine import answers
from gpusos.engine.model import ORDERS, Method, Model
from gpusos.engine.planner import Plan, Route
from gpusos.engine.profiles import DIAGONALS, PROFILES, Rule, kept_per_row
from gpusos.engine.rows import Matrix, Rows
from gpusos.engine.workspace import Progress, Workspace
from gpusos.estimator import Estimator
from gpusos.results import Explanation, Neighbors
from gpusos.sizes import require_room
from gpusos.vectors.texts import as_texts
from gpusos.vectors.tfidf import Tfidf


class NotFittedError(ValueError, AttributeError):
    """Both kinds, as in scikit-learn."""


class Similarity(Estimator):
    """Finds which documents belong together: two are alike when they resemble the same others.

    order        1 is the cosine of the vectors; 2 is the cosine of the rows of that matrix; 3 takes one more step.
    profile      What a row keeps: "local", "global", "hybrid", "mean", "full" or "pearson".
    keep         How much a cut keeps: a count per row, a share in (0, 1], or "auto".
    diagonal     A document's similarity to itself, in its profile: "nearest", "keep" or "zero".
    min_keep     What each row keeps in any case under the global, hybrid and mean cuts.
    precomputed  Whether the input is already a square matrix of similarities.
    vectorizer   Turns texts into vectors: `Tfidf()`, or anything with `fit_transform` and `transform`.
    device       "auto", "cpu", "cuda" or "cuda:1".
    memory       The budget for working tiles, in bytes or as "2GB". None takes half of what is free.
    precision    "high", or "fast" to let a GPU compute the last product in half precision.
    threads      CPU threads; None uses all.
    seed         Draws the sample of the hybrid cut.
    progress     Called as `progress(stage, done, total)` after each tile.
    """

    _route: Route | None = None  # lets tests and benchmarks compare routes

    def __init__(
        self,
        order: int = 2,
        *,
        profile: str = "local",
        keep: int | float | str = "auto",
        diagonal: str = "nearest",
        min_keep: int = 10,
        precomputed: bool = False,
        vectorizer: Any = None,
        device: str = "auto",
        memory: int | str | None = None,
        precision: str = "high",
        threads: int | None = None,
        seed: int = 0,
        progress: Progress | None = None,
    ) -> None:
        self.order = order
        self.profile = profile
        self.keep = keep
        self.diagonal = diagonal
        self.min_keep = min_keep
        self.precomputed = precomputed
        self.vectorizer = vectorizer
        self.device = device
        self.memory = memory
        self.precision = precision
        self.threads = threads
        self.seed = seed
        self.progress = progress

    @classmethod
    def paper(cls, keep: int | float = 0.25, **others: Any) -> Self:
        """The setting of Cribbin's paper: its term weights, the diagonal kept, and one global cut."""
        chosen = {"vectorizer": Tfidf.paper(), "profile": "global", "diagonal": "keep", "min_keep": 0}
        return cls(keep=keep, **(chosen | others))

    def fit(self, data: Any, y: Any = None) -> Self:
        """Fits texts, a `Collection`, or a matrix with one row per document. `y` is ignored."""
        method_for = self._checked_method()
        space, fallback = self._open_workspace()
        vectorizer, array = None, _array_of(data)
        if array is None:
            vectorizer = self._new_vectorizer()
            array = _vectorized(vectorizer, "fit_transform", data)
        with space.backend.active():
            matrix = inputs.checked(space, "data", array)
            count, width = matrix.shape
            if count == 0:
                raise ValueError("data has no documents")
            if self.precomputed and count != width:
                raise ValueError(f"a precomputed matrix must be square, {(count, count)}; got shape {(count, width)}")
            scale = inputs.scale_of_scores(space, "data", matrix) if self.precomputed and self.order > 1 else 1.0
            method = method_for(count)
            model = Model(space, _prepared(space, "data", matrix, method, scale), method)
            self.plan_ = model.plan(fallback, scale)
        self.model_, self.vectorizer_, self.n_features_in_, self._scale = model, vectorizer, width, scale
        return self

    @property
    def plan(self) -> Plan:
        """The device, routes and tile size, the share kept, and the number of empty documents."""
        self._fitted()
        return self.plan_

    def neighbors(self, k: int = 10, *, queries: Any = None, rows: Any = None) -> Neighbors:
        """The k nearest documents of every document, of those at the positions `rows`, or of new `queries`."""
        k, model = settings.whole_number("k", k, least=1), self._fitted()
        with model.space.backend.active():
            vectors, positions = self._asked(queries, rows)
            shape = len(positions), min(k, self.plan.documents - (queries is None))
            what = f"{shape[1]:,} neighbours of {shape[0]:,} documents"
            require_room(12 * shape[0] * shape[1], free_host_bytes(), what, "choose a smaller k, or ask for some rows")
            indices, scores = np.empty(shape, np.int64), np.empty(shape, np.float32)
            if indices.size:
                for at, top in answers.neighbors(self._scores(vectors, positions, rows), k, self._stage):
                    indices[at], scores[at] = top
        cosines = partial(_cosines, model, self._scale, vectors) if model.steps else None
        return Neighbors(indices, scores, positions, self.plan.documents, cosines)

    def matrix(self, queries: Any = None, *, rows: Any = None, out: Any = None) -> Any:
        """All scores, with one column per document. `out` may be a float32 array, a memmap or a CuPy array."""
        backend = self._fitted().space.backend
        with backend.active():
            vectors, positions = self._asked(queries, rows)
            shape = len(positions), self.plan.documents
            if out is None:
                advice = "use neighbors or pairs, ask for some rows, or pass a memmap as out="
                require_room(
                    4 * shape[0] * shape[1], free_host_bytes(), f"a {shape[0]:,} × {shape[1]:,} matrix", advice
                )
                out = np.empty(shape, np.float32)
            elif not isinstance(out, (np.ndarray, backend.xp.ndarray)):
                raise TypeError(f"out must be a NumPy array, or a CuPy array if the device is a GPU; got {type(out)}")
            elif out.shape != shape or out.dtype != np.float32 or not getattr(out.flags, "writeable", True):
                raise ValueError(f"out must be writable float32 of shape {shape}; got {out.dtype} of shape {out.shape}")
            if out.size:
                self._scores(vectors, positions, rows).fill(out, self._stage)
        return out

    def pairs(self, min_score: float, *, queries: Any = None, rows: Any = None) -> sp.csr_array:
        """The scores of at least `min_score`, in both triangles, without a document's score with itself."""
        least = settings.min_score(min_score)
        with self._fitted().space.backend.active():
            vectors, positions = self._asked(queries, rows)
            if not len(positions):
                return sp.csr_array((0, self.plan.documents), dtype=np.float32)
            return answers.pairs(self._scores(vectors, positions, rows), least, self._stage)

    def cosines(self, rows: Any, columns: Any, *, queries: Any = None) -> np.ndarray:
        """The first-order score of each of `rows` with the document at the same place in `columns`."""
        model = self._fitted()
        with model.space.backend.active():
            vectors, positions = self._asked(queries, None)
        rows = settings.positions("rows", rows, len(positions))
        columns = settings.positions("columns", columns, self.plan.documents)
        if len(rows) != len(columns):
            raise ValueError(f"rows and columns must be equally long; got {len(rows):,} and {len(columns):,}")
        return _cosines(model, self._scale, vectors, rows, columns)

    def profiles(self, step: int = 0) -> sp.csr_array:
        """The unit profiles whose cosines are second order (step 0) or third order (step 1)."""
        model = self._fitted()
        if settings.whole_number("step", step, least=0) >= len(model.steps):
            raise ValueError(f"a model of order {model.method.order} has no profiles at step {step}")
        needed = 16 * self.plan.kept[step] * self.plan.documents**2
        require_room(needed, free_host_bytes(), "the profiles", "use explain to see those of two documents")
        with model.space.backend.active():
            return model.steps[step].profiles.entries()

    def explain(self, i: int, j: int) -> Explanation:
        """The shared terms and shared neighbours behind the score of documents `i` and `j`."""
        model = self._fitted()
        i, j = (self._position(name, value) for name, value in (("i", i), ("j", j)))
        with model.space.backend.active():
            terms, neighbors = model.shared(i, j)
        if hasattr(self.vectorizer_, "get_feature_names_out"):
            names = self.vectorizer_.get_feature_names_out()
            terms = [(str(names[column]), share) for column, share in terms]
        return Explanation(float(self.matrix(rows=[i])[0, j]), float(self.cosines([i], [j])[0]), terms, neighbors)

    def _position(self, name: str, value: Any) -> int:
        return int(settings.positions(name, settings.whole_number(name, value, least=0), self.plan.documents)[0])

    def _fitted(self) -> Model:
        if not hasattr(self, "model_"):
            raise NotFittedError("this Similarity is not fitted yet: call fit first")
        return self.model_

    @property
    def _stage(self) -> str:
        return ORDERS[len(self.model_.steps)]

    def _checked_method(self) -> Callable[[int], Method]:
        """Checks the settings before any work is done. The method itself depends on the number of documents."""
        order = settings.choice("order", settings.whole_number("order", self.order, least=1), (1, 2, 3))
        profile = settings.choice("profile", self.profile, PROFILES)
        diagonal = settings.choice("diagonal", self.diagonal, DIAGONALS)
        keep, min_keep = settings.keep(self.keep), settings.whole_number("min_keep", self.min_keep, least=0)
        precomputed = bool(settings.choice("precomputed", self.precomputed, (False, True)))
        fast = settings.choice("precision", self.precision, ("high", "fast")) == "fast"
        seed = settings.whole_number("seed", self.seed, least=0)
        return lambda count: Method(
            order, Rule(profile, diagonal, kept_per_row(profile, keep, count), min_keep), precomputed, fast, seed
        )

    def _open_workspace(self) -> tuple[Workspace, str | None]:
        if self.progress is not None and not callable(self.progress):
            raise TypeError(f"progress must be None, or a function of (stage, done, total); got {self.progress!r}")
        memory = settings.memory(self.memory)
        threads = None if self.threads is None else settings.whole_number("threads", self.threads, least=1)
        backend, fallback = open_backend(self.device, threads)
        with backend.active():
            free = backend.free_bytes()
        return Workspace(backend, min(memory or free // 2, free), self.progress, self._route), fallback

    def _new_vectorizer(self) -> Any:
        if self.precomputed:
            raise TypeError("with precomputed=True, data must be a square matrix of similarities, not texts")
        if self.vectorizer is None:
            return Tfidf(threads=self.threads)
        if not (hasattr(self.vectorizer, "fit_transform") and hasattr(self.vectorizer, "transform")):
            raise TypeError(f"vectorizer must have fit_transform and transform; got {self.vectorizer!r}")
        vectorizer = deepcopy(self.vectorizer)
        if isinstance(vectorizer, Tfidf) and vectorizer.threads is None:
            vectorizer.threads = self.threads
        return vectorizer

    def _asked(self, queries: Any, rows: Any) -> tuple[Matrix | None, np.ndarray]:
        """The vectors of the queries, if there are any, and the positions of the rows that are asked for."""
        model, count = self.model_, self.plan.documents
        if queries is None:
            return None, np.arange(count) if rows is None else settings.positions("rows", rows, count)
        if rows is not None:
            raise ValueError("give either queries or rows, not both")
        array = _array_of(queries)
        if array is None:
            if self.vectorizer_ is None:
                raise TypeError(f"queries must be a matrix of {self.n_features_in_:,} columns, as the fitted data was")
            array = _vectorized(self.vectorizer_, "transform", queries)
        if tuple(array.shape)[1:] != (self.n_features_in_,):
            shapes = f"got shape {tuple(array.shape)}, and the fitted data has shape {(count, self.n_features_in_)}"
            raise ValueError(f"queries must have the width of the fitted data; {shapes}")
        matrix = inputs.checked(model.space, "queries", array)
        return _prepared(model.space, "queries", matrix, model.method, self._scale), np.arange(len(matrix))

    def _scores(self, vectors: Matrix | None, positions: np.ndarray, rows: Any) -> Rows:
        return self.model_.scores(vectors, None if rows is None else self.model_.space.backend.put(positions))


def _array_of(data: Any) -> Any | None:
    return inputs.as_array(data.vectors if isinstance(data, Collection) else data)


def _vectorized(vectorizer: Any, method: str, data: Any) -> Any:
    texts = as_texts(data)
    if method == "fit_transform" and not len(texts):
        raise ValueError("data has no documents")
    array = inputs.as_array(getattr(vectorizer, method)(texts if isinstance(vectorizer, Tfidf) else texts.to_pylist()))
    if array is None or array.shape[0] != len(texts):
        raise ValueError(
            f"the vectorizer's {method} must return a matrix with one row for each of {len(texts):,} texts"
        )
    return array


def _prepared(space: Workspace, name: str, matrix: Matrix, method: Method, scale: float) -> Matrix:
    if method.precomputed:
        return inputs.scaled_scores(space, name, matrix, scale)
    return inputs.unit_vectors(space, name, matrix)


def _cosines(model: Model, scale: float, queries: Matrix | None, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    if not len(rows):
        return np.empty(0, np.float32)
    backend = model.space.backend
    with backend.active():
        cosines = backend.get(model.first_order_at(backend.put(rows), backend.put(columns), queries))
    return (cosines / np.float64(scale)).astype(np.float32)
