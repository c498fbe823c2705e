"""The public class. It checks what it is given and holds the fitted state; the numerics are in `engine`."""

from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import replace
from os import PathLike
from threading import Lock
from typing import Any, Self

import numpy as np
import scipy.sparse as sp

from gpusos import inputs, saving, settings
from gpusos.backends import host
from gpusos.backends.devices import open_backend
from gpusos.collection import Collection
from gpusos.engine.chunks import Runner
from gpusos.engine.model import Model
from gpusos.engine.planner import Plan, Route
from gpusos.engine.profiles import DIAGONALS, PROFILES, Rule, kept_per_row
from gpusos.engine.state import Method
from gpusos.engine.workspace import Progress, Workspace
from gpusos.estimator import Estimator
from gpusos.fitted import Fitted
from gpusos.intake import Intake, array_of, new_vectorizer, share_runtime, takes_matrices, vectorized
from gpusos.question import Question
from gpusos.results import Explanation, Neighbors, Part
from gpusos.runners import open_runner
from gpusos.semantics.multilevel import Multilevel
from gpusos.sizes import require_room
from gpusos.vectors.texts import as_texts
from gpusos.vectors.tfidf import Tfidf

RUNTIME = (
    "device",
    "memory",
    "threads",
    "progress",
    "client",
    "checkpoint",
)  # these change no result, and are not saved
_restoring = Lock()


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
    vectorizer   Turns texts into vectors: `Tfidf()`, `Lsa()`, or anything with `fit_transform` and `transform`.
    device       "auto", "cpu", "cuda", "cuda:1", or "cuda:all" for every GPU of this machine.
    memory       The budget for working tiles, in bytes or as "2GB". None takes half of what is free.
    precision    "high", or "fast" to let a GPU compute the last product in half precision.
    threads      CPU threads; None uses all.
    seed         Draws the sample of the hybrid cut.
    progress     Called as `progress(stage, done, total)` after each tile.
    client       A Dask client, whose workers then share the rows.
    checkpoint   A folder that keeps finished rows, so that the same run can go on after an interruption.
    """

    _route: Route | None = None  # lets tests and benchmarks compare routes
    _model: Model | None = None
    _stored: Fitted | None = None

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
        client: Any = None,
        checkpoint: str | PathLike[str] | None = None,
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
        self.client = client
        self.checkpoint = checkpoint

    @classmethod
    def paper(cls, keep: int | float = 0.25, **others: Any) -> Self:
        """The setting of Cribbin's paper: its term weights, the diagonal kept, and one global cut."""
        chosen: dict[str, Any] = {"vectorizer": Tfidf.paper(), "profile": "global", "diagonal": "keep", "min_keep": 0}
        return cls(keep=keep, **(chosen | others))

    def fit(self, data: Any, y: Any = None) -> Self:
        """Fits texts, a `Collection`, or a matrix with one row per document. `y` is ignored."""
        method_for = self._checked_method()
        space, fallback, runner = self._open()
        given = array_of(data)
        vectorizer, texts = (self._new_vectorizer(), as_texts(data)) if given is None else (None, None)
        if given is not None and takes_matrices(self.vectorizer):
            vectorizer = self._new_vectorizer()
            given = vectorizer.fit_transform(given)

        def fit() -> tuple[Intake, Model]:
            array = vectorized(vectorizer, "fit_transform", texts) if given is None else given
            intake = Intake.of(space, array, vectorizer, bool(self.precomputed), keep_scale=self.order == 1)
            method = method_for(intake.shape[0], inputs.is_sparse(array))
            array = intake.prepared(space, "data", array)  # lets go of the vectorizer's matrix
            return intake, Model.fit(space, array, method, runner)

        intake, model = space.retrying(fit)
        collection = data if isinstance(data, Collection) else None
        self._adopt(intake, collection, texts if collection is None else None)
        self._model, self._fallback, self._settings = model, fallback, self._saved_params()
        return self

    @property
    def plan(self) -> Plan:
        """The device, routes and tile size, the share kept, and the number of empty documents."""
        model = self._engine()
        return model.space.retrying(lambda: model.plan(self._fallback, self._intake.scale or 1.0))

    def neighbors(self, k: int = 10, *, queries: Any = None, rows: Any = None) -> Neighbors:
        """The k nearest documents of every document, of those at the positions `rows`, or of new `queries`."""
        return self._ask(queries, rows).neighbors(settings.whole_number("k", k, least=1))

    def iter_neighbors(self, k: int = 10, *, queries: Any = None, rows: Any = None) -> Iterator[Neighbors]:
        """`neighbors` in batches of rows, at least one, for results too large to hold."""
        return self._ask(queries, rows).neighbor_batches(settings.whole_number("k", k, least=1))

    def matrix(self, queries: Any = None, *, rows: Any = None, out: Any = None) -> Any:
        """All scores, with one column per document. `out` may be a float32 array, a memmap or a CuPy array."""
        return self._ask(queries, rows).matrix(out)

    def pairs(self, min_score: float, *, queries: Any = None, rows: Any = None) -> sp.csr_array:
        """The scores of at least `min_score`, in both triangles, without a document's score with itself."""
        return self._ask(queries, rows).pairs(settings.min_score(min_score))

    def iter_pairs(
        self, min_score: float, *, queries: Any = None, rows: Any = None
    ) -> Iterator[tuple[np.ndarray, sp.csr_array]]:
        """`pairs` in batches of rows, each with the positions of its rows."""
        return self._ask(queries, rows).pair_batches(settings.min_score(min_score))

    def cosines(self, rows: Any, columns: Any, *, queries: Any = None) -> np.ndarray:
        """The first-order score of each of `rows` with the document at the same place in `columns`."""
        question = self._ask(queries, None)
        rows = settings.positions("rows", rows, question.shape[0])
        columns = settings.positions("columns", columns, question.shape[1])
        if len(rows) != len(columns):
            raise ValueError(f"rows and columns must be equally long; got {len(rows):,} and {len(columns):,}")
        return question.cosines(rows, columns)

    def profiles(self, step: int = 0) -> sp.csr_array:
        """The unit profiles whose cosines are second order (step 0) or third order (step 1)."""
        model = self._engine()
        if settings.whole_number("step", step, least=0) >= len(model.steps):
            raise ValueError(f"a model of order {model.method.order} has no profiles at step {step}")
        needed = 16 * model.steps[step].kept * len(model.data) ** 2
        require_room(needed, host.free_bytes(), "the profiles", "use explain to see those of two documents")
        return model.space.retrying(model.steps[step].profiles.entries)

    def explain(self, i: int, j: int) -> Explanation:
        """The shared terms and shared neighbours behind the score of documents `i` and `j`."""
        model = self._engine()
        for name, position in (("i", i), ("j", j)):
            settings.positions(name, settings.whole_number(name, position, least=0), len(model.data))
        terms, neighbors = model.space.retrying(lambda: model.shared(int(i), int(j)))
        parts: dict[str, Part] = {}
        if isinstance(self.vectorizer_, Multilevel):
            own = model.space.retrying(lambda: [model.shared(int(row), int(row))[0] for row in (i, j)])
            terms, parts = self.vectorizer_.explained(terms, *own)
        elif hasattr(self.vectorizer_, "get_feature_names_out"):
            names = self.vectorizer_.get_feature_names_out()
            terms = [(str(names[column]), share) for column, share in terms]
        score, cosine = float(self.matrix(rows=[i])[0, j]), float(self.cosines([i], [j])[0])
        return Explanation(score, cosine, terms, neighbors, parts)

    def save(self, path: str | PathLike[str], *, texts: bool = True) -> None:
        """Writes the model to a folder that `gpusos.load` opens. `texts=False` leaves the documents' texts out."""
        fitted = self._fitted()
        saving.write_model(path, self._settings, fitted, texts)

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds host arrays, as a saved model does, and no connection to a cluster."""
        state = vars(self) | {"client": None}
        return state | {"_model": None, "_stored": self._fitted()} if state.get("_model") else state

    def _adopt(self, intake: Intake, collection: Collection | None, texts: Any, stored: Fitted | None = None) -> None:
        self._intake, self._texts, self._stored = intake, texts, stored
        self.vectorizer_, self.collection_, self.n_features_in_ = intake.vectorizer, collection, intake.shape[1]

    def _engine(self) -> Model:
        """The model on its device. One that was loaded goes there when it is first needed."""
        if self._model is None:
            stored = self._fitted()
            with _restoring:
                if self._model is None:
                    space, self._fallback, runner = self._open()
                    self._model = space.retrying(lambda: Model.restore(space, stored.state, runner))
        return self._model

    def _first_order(self) -> Self:
        """This model without its steps. It works in this process, since a checkpoint holds one model's rows."""
        engine, first = self._engine(), object.__new__(type(self))
        model = engine.space.retrying(lambda: Model.restore(engine.space, engine.state(order=1)))
        vars(first).update(vars(self), order=1, _model=model, _stored=None)
        return first

    def _fitted(self) -> Fitted:
        if self._stored:
            return self._stored
        if self._model is None:
            raise NotFittedError("this Similarity is not fitted yet: call fit first")
        return Fitted(self._model.space.retrying(self._model.state), self._intake, self.collection_, self._texts)

    def _ask(self, queries: Any, rows: Any) -> Question:
        return Question(self._engine(), self._intake, self.collection_, queries, rows)

    def _saved_params(self) -> dict[str, Any]:
        params = {name: value for name, value in self.get_params(deep=False).items() if name not in RUNTIME}
        return params | {"vectorizer": copy(self.vectorizer)}  # as it was when fitted

    def _checked_method(self) -> Callable[[int, bool], Method]:
        """Checks the settings before any work is done. The method itself depends on the data's size and layout."""
        order = settings.choice("order", settings.whole_number("order", self.order, least=1), (1, 2, 3))
        profile = settings.choice("profile", self.profile, PROFILES)
        diagonal = settings.choice("diagonal", self.diagonal, DIAGONALS)
        keep, min_keep = settings.keep(self.keep), settings.whole_number("min_keep", self.min_keep, least=0)
        precomputed = bool(settings.choice("precomputed", self.precomputed, (False, True)))
        fast = settings.choice("precision", self.precision, ("high", "fast")) == "fast"
        seed = settings.whole_number("seed", self.seed, least=0)

        def method(count: int, is_sparse: bool) -> Method:
            rule = Rule(profile, diagonal, kept_per_row(profile, keep, count), min_keep)
            return Method(order, rule, precomputed, fast, seed, fixed_point=is_sparse and rule.is_small_cut)

        return method

    def _open(self) -> tuple[Workspace, str | None, Runner | None]:
        """Where this process works, why that is not a GPU if "auto" found none, and who else works."""
        if self.progress is not None and not callable(self.progress):
            raise TypeError(f"progress must be None, or a function of (stage, done, total); got {self.progress!r}")
        memory = settings.memory(self.memory)
        threads = None if self.threads is None else settings.whole_number("threads", self.threads, least=1)
        backend, fallback = open_backend(self._own_device(), threads)
        runner = open_runner(self.client, self.checkpoint, self.device, memory, threads)
        return Workspace(backend, memory, self.progress, self._route), fallback, runner

    def _own_device(self) -> str:
        device = "cuda" if self.device == "cuda:all" else self.device
        return "auto" if self.client is not None and device == "cuda" else device  # only the workers need a GPU

    def _new_vectorizer(self) -> Any:
        if self.precomputed:
            raise TypeError("with precomputed=True, data must be a square matrix of similarities, not texts or vectors")
        return new_vectorizer(self.vectorizer, self._own_device(), self.threads)


def load(path: str | PathLike[str], *, device: str = "auto", vectorizer: Any = None, **runtime: Any) -> Similarity:
    """Opens a saved model. `runtime` takes `memory`, `threads`, `progress`, `client` and `checkpoint`.

    A vectorizer that is not one of ours was not saved: pass it again, fitted as it was.
    """
    if fixed := [name for name in runtime if name not in RUNTIME]:
        raise TypeError(f"load takes {', '.join(RUNTIME)} and vectorizer; {fixed[0]} cannot be set on a saved model")
    params, fitted = saving.read_model(path, vectorizer)
    model = Similarity(**params, device=device, **runtime)
    vectorizer = share_runtime(fitted.intake.vectorizer, model._own_device(), model.threads)
    model._adopt(replace(fitted.intake, vectorizer=vectorizer), fitted.collection, fitted.texts, fitted)
    model._settings = params
    return model
