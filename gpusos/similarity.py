"""The public class. It checks what it is given and holds the fitted state; the numerics are in `engine`."""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import replace
from os import PathLike
from threading import Lock
from typing import Any, Self

import numpy as np
import scipy.sparse as sp

from gpusos import saving
from gpusos.base import checks
from gpusos.base.estimator import Estimator
from gpusos.collection import Collection
from gpusos.engine.planner import Plan, Route
from gpusos.engine.workspace import Progress
from gpusos.fitting.fitted import Fitted
from gpusos.fitting.settings import RUNTIME, Settings, own_device
from gpusos.intake.intake import Intake
from gpusos.intake.vectorizing import share_runtime
from gpusos.results import Explanation, Neighbors
from gpusos.saving.snapshot import Snapshot
from gpusos.vectors.tfidf import Tfidf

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
    _fitted: Fitted | None = None
    _loaded: Snapshot | None = None  # of a model that was loaded, which goes to its device when it is first needed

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
        params = self.get_params(deep=False)
        self._fitted, self._loaded = Fitted.fit(Settings(params, self._route), data), None
        saved = {name: value for name, value in params.items() if name not in RUNTIME}
        self._adopt(saved | {"vectorizer": copy(self.vectorizer)}, self._fitted.intake, self._fitted.collection)
        return self

    @property
    def plan(self) -> Plan:
        """The device, routes and tile size, the share kept, and the number of empty documents."""
        return fitted(self).plan

    def neighbors(self, k: int = 10, *, queries: Any = None, rows: Any = None) -> Neighbors:
        """The k nearest documents of every document, of those at the positions `rows`, or of new `queries`."""
        return fitted(self).ask(queries, rows).neighbors(checks.whole_number("k", k, least=1))

    def iter_neighbors(self, k: int = 10, *, queries: Any = None, rows: Any = None) -> Iterator[Neighbors]:
        """`neighbors` in batches of rows, at least one, for results too large to hold."""
        return fitted(self).ask(queries, rows).neighbor_batches(checks.whole_number("k", k, least=1))

    def matrix(self, queries: Any = None, *, rows: Any = None, out: Any = None) -> Any:
        """All scores, with one column per document. `out` may be a float32 array, a memmap or a CuPy array."""
        return fitted(self).ask(queries, rows).matrix(out)

    def pairs(self, min_score: float, *, queries: Any = None, rows: Any = None) -> sp.csr_array:
        """The scores of at least `min_score`, in both triangles, without a document's score with itself."""
        return fitted(self).ask(queries, rows).pairs(checks.min_score(min_score))

    def iter_pairs(
        self, min_score: float, *, queries: Any = None, rows: Any = None
    ) -> Iterator[tuple[np.ndarray, sp.csr_array]]:
        """`pairs` in batches of rows, each with the positions of its rows."""
        return fitted(self).ask(queries, rows).pair_batches(checks.min_score(min_score))

    def cosines(self, rows: Any, columns: Any, *, queries: Any = None) -> np.ndarray:
        """The first-order score of each of `rows` with the document at the same place in `columns`."""
        question = fitted(self).ask(queries)
        rows = checks.positions("rows", rows, question.shape[0])
        columns = checks.positions("columns", columns, question.shape[1])
        if len(rows) != len(columns):
            raise ValueError(f"rows and columns must be equally long; got {len(rows):,} and {len(columns):,}")
        return question.cosines(rows, columns)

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
        snapshot = self._snapshot()
        saving.write_model(path, self._fitted_with, snapshot, texts, columns)

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds host arrays, as a saved model does, and no connection to a cluster."""
        state = vars(self) | {"client": None}
        return state if self._fitted is None else state | {"_fitted": None, "_loaded": self._snapshot()}

    def _adopt(self, params: dict[str, Any], intake: Intake, collection: Collection | None) -> None:
        self._fitted_with = params
        self.vectorizer_, self.collection_, self.n_features_in_ = intake.vectorizer, collection, intake.shape[1]

    def _snapshot(self) -> Snapshot:
        return self._loaded or fitted(self).snapshot()


def fitted(model: Similarity) -> Fitted:
    """What stands behind a fitted model: the one way in for the rest of the package."""
    if not isinstance(model, Similarity):
        raise TypeError(f"model must be a fitted Similarity; got {type(model).__name__}")
    if model._fitted is None:
        if model._loaded is None:
            raise NotFittedError("this Similarity is not fitted yet: call fit first")
        with _restoring:
            if model._fitted is None:
                params = model.get_params(deep=False) | model._fitted_with
                model._fitted = Fitted.restore(Settings(params, model._route), model._loaded)
    return model._fitted


def load(path: str | PathLike[str], *, device: str = "auto", vectorizer: Any = None, **runtime: Any) -> Similarity:
    """Opens a saved model. `runtime` takes `memory`, `threads`, `progress`, `client` and `checkpoint`.

    A vectorizer that is not one of ours was not saved: pass it again, fitted as it was.
    """
    if fixed := [name for name in runtime if name not in RUNTIME]:
        raise TypeError(f"load takes {', '.join(RUNTIME)} and vectorizer; {fixed[0]} cannot be set on a saved model")
    params, snapshot = saving.read_model(path, vectorizer)
    model = Similarity(**params, device=device, **runtime)
    vectorizer = share_runtime(snapshot.intake.vectorizer, own_device(model.get_params(deep=False)), model.threads)
    model._loaded = replace(snapshot, intake=replace(snapshot.intake, vectorizer=vectorizer))
    model._adopt(params, model._loaded.intake, snapshot.collection)
    return model
