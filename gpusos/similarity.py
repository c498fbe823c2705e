"""The public class. It checks its parameters, opens the device, and passes questions to its `Model`."""

from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from dataclasses import asdict, replace
from os import PathLike
from threading import Lock
from typing import Any, Self

import numpy as np
import scipy.sparse as sp

from gpusos import saving
from gpusos.backends.devices import device_of, open_backend
from gpusos.base import checks
from gpusos.base.checks import Estimator
from gpusos.base.errors import InputTypeError, Parameter, not_fitted
from gpusos.base.host import Progress
from gpusos.collection import Collection
from gpusos.engine.chunks import Runner
from gpusos.engine.state import Settings, State
from gpusos.engine.workspace import Plan, Route, Workspace
from gpusos.inputs import array_of
from gpusos.model import Model
from gpusos.results import Explanation, Neighbors
from gpusos.runners import open_runner
from gpusos.vectorizers.tfidf import Tfidf, unfitted

RUNTIME = ("device", "memory", "threads", "progress", "client", "checkpoint")  # change no result, and are not saved

_restoring = Lock()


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
    _state: State | None = None  # of a model that was loaded, which goes to its device when it is first needed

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
        self._adopt(self._fit(data), copy(self.vectorizer))
        return self

    @property
    def plan(self) -> Plan:
        """The device, routes and tile size, the share kept, and the number of empty documents."""
        return fitted(self).plan

    def neighbors(self, k: int = 10, *, queries: Any = None, rows: Any = None) -> Neighbors:
        """The k nearest documents of every document, of those at the positions `rows`, or of new `queries`."""
        return fitted(self).neighbors(_checked_k(k), queries, rows)

    def iter_neighbors(self, k: int = 10, *, queries: Any = None, rows: Any = None) -> Iterator[Neighbors]:
        """`neighbors` in batches of rows, at least one, for results too large to hold."""
        return fitted(self).neighbor_batches(_checked_k(k), queries, rows)

    def matrix(self, queries: Any = None, *, rows: Any = None, out: Any = None) -> Any:
        """All scores, with one column per document. `out` may be a float32 array, a memmap or a CuPy array."""
        return fitted(self).matrix(queries, rows, out)

    def pairs(self, min_score: float, *, queries: Any = None, rows: Any = None) -> sp.csr_array:
        """The scores of at least `min_score`, in both triangles, without a document's score with itself."""
        return fitted(self).pairs(checks.min_score(min_score), queries, rows)

    def iter_pairs(
        self, min_score: float, *, queries: Any = None, rows: Any = None
    ) -> Iterator[tuple[np.ndarray, sp.csr_array]]:
        """`pairs` in batches of rows, each with the positions of its rows."""
        return fitted(self).pair_batches(checks.min_score(min_score), queries, rows)

    def cosines(self, rows: Any, columns: Any, *, queries: Any = None) -> np.ndarray:
        """The first-order score of each of `rows` with the document at the same place in `columns`."""
        return fitted(self).cosines(rows, columns, queries)

    def profiles(self, step: int = 0) -> sp.csr_array:
        """The unit profiles whose cosines are second order (step 0) or third order (step 1)."""
        return fitted(self).profiles(checks.whole_number("step", step, least=0))

    def explain(self, i: int, j: int) -> Explanation:
        """The shared terms and shared neighbours behind the score of documents `i` and `j`."""
        for name, position in (("i", i), ("j", j)):
            checks.positions(name, checks.whole_number(name, position, least=0), len(fitted(self)))
        return fitted(self).explain(int(i), int(j))

    def save(
        self, path: str | PathLike[str], *, texts: bool = True, columns: str | Sequence[str] | None = None
    ) -> None:
        """Writes the model to a folder that `gpusos.load` opens.

        Parameters
        ----------
        path : str or path
            A new name, an empty folder, or an earlier model, which is replaced in one step.
        texts : bool
            False leaves out the documents' texts, and all columns but the bibliographic ones.
        columns : str or list of str, optional
            More columns to keep when `texts` is False. Otherwise all are kept.

        Examples
        --------
        >>> from tempfile import TemporaryDirectory
        >>> with TemporaryDirectory() as folder:
        ...     Similarity(device="cpu").fit(["red apple", "green apple"]).save(folder, texts=False)
        ...     load(folder, device="cpu").neighbors(1).indices.tolist()
        [[1], [0]]
        """
        state = self._state or fitted(self).state()
        saving.write_model(path, state, self._given_vectorizer, texts, columns)

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds host arrays, as a saved model does, and no connection to a cluster."""
        state = vars(self) | {"client": None, "_opened_with": None}
        return state if self._model is None else state | {"_model": None, "_state": self._state or self._model.state()}

    def _fit(self, data: Any, steps: bool = True) -> Model:
        settings = Settings.checked(self.get_params(deep=False))
        space, runner = self._open(array_of(data))
        vectorizer = unfitted(self.vectorizer, self._own_device(array_of(data)), space.threads)
        return Model.fit(space, settings, data, vectorizer, runner, steps)

    def _adopt(self, fitted: Model | State, given_vectorizer: Any) -> None:
        self._model, self._state = (fitted, None) if isinstance(fitted, Model) else (None, fitted)
        self._given_vectorizer, self._opened_with, documents = given_vectorizer, self._runtime(), fitted.documents
        self.vectorizer_ = documents.vectorizer and documents.vectorizer.as_given
        self.collection_, self.n_features_in_ = documents.collection, documents.width

    def _runtime(self) -> list[Any]:
        return [getattr(self, name) for name in RUNTIME if name != "progress"]

    def _own_device(self, array: Any = None) -> str:
        """With a client, only the workers need a GPU. Where no card is named, the one that holds the input works."""
        device = "cuda" if self.device == "cuda:all" else self.device
        if self.client is not None:
            return "auto" if device == "cuda" else device
        return (array is not None and self.device in ("auto", "cuda") and device_of(array)) or device

    def _open(self, array: Any = None) -> tuple[Workspace, Runner | None]:
        """Where this process works, and who else does."""
        memory, threads = checks.memory(self.memory), checks.threads(self.threads)
        backend, fallback = open_backend(self._own_device(array), threads)
        space = Workspace(backend, memory, checks.progress(self.progress))
        space.fallback, space.threads, space.forced_route = fallback, threads, self._route
        if self.client is None and self.checkpoint is None and self.device != "cuda:all":
            return space, None
        return space, open_runner(self.client, self.checkpoint, self.device, memory, threads)

    def _here(self, state: State) -> State:
        """With its vectorizer on this model's device and threads."""
        if (vectorizer := state.documents.vectorizer) is None:
            return state
        given = self._given_vectorizer
        moved = vectorizer.on(self._own_device(), self.threads, own=Tfidf() if given is None else given)
        return replace(state, documents=replace(state.documents, vectorizer=moved))


def fitted(model: Similarity) -> Model:
    """The model behind a `Similarity`, on the device and within the limits that its parameters now name."""
    if not isinstance(model, Similarity):
        raise InputTypeError(f"model must be a fitted Similarity; got {type(model).__name__}")
    if model._model is None or model._opened_with != model._runtime():
        with _restoring:
            if model._model is None or model._opened_with != model._runtime():
                if (state := model._state if model._model is None else model._model.state()) is None:
                    raise not_fitted(model)
                space, runner = model._open()
                model._adopt(Model.restore(space, model._here(state), runner), model._given_vectorizer)
    assert model._model is not None
    model._model.space.progress = checks.progress(model.progress)
    return model._model


def _checked_k(k: object) -> int:
    if isinstance(k, Iterable | Collection) and getattr(k, "ndim", 1):
        advice = "to find the neighbours of new documents, pass them as ", Parameter("queries", ...)
        raise InputTypeError(Parameter("k"), f" must be an integer; got {type(k).__name__}: ", *advice)
    return checks.whole_number("k", k, least=1)


def first_order_of(model: Similarity, data: Any) -> Model:
    """The data fitted as `model` would fit it, but with the steps up left to `Model.with_settings`."""
    return model._fit(data, steps=False)


def load(path: str | PathLike[str], *, device: str = "auto", vectorizer: Any = None, **runtime: Any) -> Similarity:
    """Opens a saved model. `runtime` takes `memory`, `threads`, `progress`, `client` and `checkpoint`.

    A vectorizer that is not one of ours was not saved: pass it again, fitted as it was.
    """
    if fixed := [name for name in runtime if name not in RUNTIME]:
        raise InputTypeError(
            f"load takes {', '.join(RUNTIME)} and vectorizer; {fixed[0]} cannot be set on a saved model"
        )
    state, model_vectorizer = saving.read_model(path, vectorizer)
    model = Similarity(**asdict(state.settings), vectorizer=model_vectorizer, device=device, **runtime)
    model._given_vectorizer = model_vectorizer
    model._adopt(model._here(state), model_vectorizer)
    return model
