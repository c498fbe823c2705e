"""The public class. It checks its parameters, opens the device, and passes questions to its `Model`."""

from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from dataclasses import asdict, replace
from os import PathLike
from threading import Lock, RLock
from typing import TYPE_CHECKING, Any, Literal, Self, TypeAlias, TypedDict, TypeVar, Unpack, overload

import numpy as np
import scipy.sparse as sp

from gpusos import saving
from gpusos.backends.devices import device_of, open_backend
from gpusos.base import checks
from gpusos.base.checks import Estimator
from gpusos.base.errors import InputError, InputTypeError, Parameter, not_fitted
from gpusos.base.host import Progress
from gpusos.collection import Collection
from gpusos.engine.chunks import Runner
from gpusos.engine.state import Settings, State
from gpusos.engine.workspace import Plan, Route, Workspace
from gpusos.inputs import Column, Data, Ids, Positions, Shaped, array_of
from gpusos.io.frames import as_documents
from gpusos.model import Model
from gpusos.neighbor_graph import NeighborGraph
from gpusos.results import Explanation, Neighbors
from gpusos.runners import open_runner
from gpusos.updating import updated
from gpusos.vectorizers.protocol import VectorizerLike
from gpusos.vectorizers.tfidf import Tfidf, unfitted

if TYPE_CHECKING:
    from distributed import Client

Profile: TypeAlias = Literal["smooth", "local", "global", "hybrid", "mean", "full", "pearson"]
Diagonal: TypeAlias = Literal["nearest", "keep", "zero"]
Precision: TypeAlias = Literal["high", "fast"]
Out = TypeVar("Out", bound=Shaped)


class Runtime(TypedDict, total=False):
    """The parameters that change no result, and are not saved."""

    device: str
    memory: int | str | None
    threads: int | None
    progress: Progress | None
    client: "Client | str | None"
    checkpoint: str | PathLike[str] | None


class Options(Runtime, total=False):
    """What the functions that make a `Similarity` pass on to it."""

    order: int
    profile: Profile
    diagonal: Diagonal
    min_keep: int
    precomputed: bool
    approximate: bool
    vectorizer: VectorizerLike | None
    precision: Precision
    seed: int


RUNTIME = tuple(Runtime.__annotations__)
_restoring = Lock()
_updating = RLock()  # or of two updates at once, one would be lost


class Similarity(Estimator):
    """Finds which documents belong together: two are alike when they resemble the same others.

    Parameters
    ----------
    order : {1, 2, 3}
        1 is the cosine of the vectors; 2 is the cosine of the rows of that matrix; 3 takes one more step.
    profile : {"smooth", "local", "global", "hybrid", "mean", "full", "pearson"}
        What a document keeps of its row of scores before the next step. The default is "smooth".
    keep : int, float or "auto"
        How much a cut keeps: a count per row, or a share in (0, 1].
    diagonal : {"nearest", "keep", "zero"}
        A document's similarity to itself, in its profile.
    min_keep : int
        What each row keeps in any case under the global, hybrid and mean cuts.
    precomputed : bool
        Whether the input is already a square matrix of similarities.
    approximate : bool
        Whether a large collection's first-order neighbours are searched for among a few candidates.
    vectorizer : object, optional
        Turns texts into vectors: `Tfidf()` by default, `Lsa()`, or anything with `fit_transform` and `transform`.
    device : str
        "auto", "cpu", "cuda", "cuda:1", or "cuda:all" for every GPU of this machine.
    memory : int or str, optional
        The budget for working tiles, in bytes or as "2GB". By default half of what is free.
    precision : {"high", "fast"}
        "fast" lets a GPU compute the last product in half precision.
    threads : int, optional
        CPU threads. By default all.
    seed : int
        Draws the sample of the hybrid cut.
    progress : callable, optional
        Called as `progress(stage, done, total)` after each tile.
    client : distributed.Client or str, optional
        A Dask client or its scheduler's address. The workers then share the rows.
    checkpoint : path, optional
        A folder that keeps finished rows, so that the same run can go on after an interruption.

    Attributes
    ----------
    vectorizer_ : object or None
        The fitted copy of `vectorizer`; None if vectors were compared as they came.
    collection_ : Collection or None
        The documents, if they came as one.

    Examples
    --------
    >>> model = gpusos.Similarity().fit(["red apple", "green apple", "blue sky", "grey sky"])
    >>> model.neighbors(k=1).indices.tolist()
    [[1], [0], [3], [2]]
    """

    vectorizer_: Any
    collection_: Collection | None
    n_features_in_: int
    _given_vectorizer: Any
    _opened_with: list[Any] | None
    _route: Route | None = None  # lets tests and benchmarks compare routes
    _model: Model | None = None
    _state: State | None = None  # of a model that was loaded, which goes to its device when it is first needed

    def __init__(
        self,
        order: int = 2,
        *,
        profile: Profile = "smooth",
        keep: float | Literal["auto"] = "auto",
        diagonal: Diagonal = "nearest",
        min_keep: int = 10,
        precomputed: bool = False,
        approximate: bool = False,
        vectorizer: VectorizerLike | None = None,
        device: str = "auto",
        memory: int | str | None = None,
        precision: Precision = "high",
        threads: int | None = None,
        seed: int = 0,
        progress: Progress | None = None,
        client: "Client | str | None" = None,
        checkpoint: str | PathLike[str] | None = None,
    ) -> None:
        self.order = order
        self.profile = profile
        self.keep = keep
        self.diagonal = diagonal
        self.min_keep = min_keep
        self.precomputed = precomputed
        self.approximate = approximate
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
    def paper(cls, keep: float = 0.25, **others: Unpack[Options]) -> Self:
        """The setting of Cribbin's paper: its term weights, the diagonal kept, and one global cut.

        Parameters
        ----------
        keep : int or float
            A count per row, or the share of all scores that the cut keeps.
        **others
            Other parameters of `Similarity`.

        Returns
        -------
        Similarity

        Examples
        --------
        >>> gpusos.Similarity.paper(keep=0.1).profile
        'global'
        """
        chosen: dict[str, Any] = {"vectorizer": Tfidf.paper(), "profile": "global", "diagonal": "keep", "min_keep": 0}
        return cls(keep=keep, **{**chosen, **others})

    def fit(self, data: Data | NeighborGraph, y: object = None, *, graph: NeighborGraph | None = None) -> Self:
        """Learns a collection, which is never changed.

        Parameters
        ----------
        data : texts, table, Collection, matrix or NeighborGraph
            Texts in any container, a table of pandas, Polars or Arrow whose columns are found as by `read`, or a
            NumPy, SciPy, CuPy or torch matrix with one row per document. A table of numbers, with or without
            an `id`, is a matrix.
        y : ignored
        graph : NeighborGraph, optional
            The first-order neighbours of `data`, if you have them already.

        Returns
        -------
        Similarity
            This model.

        Examples
        --------
        >>> gpusos.Similarity().fit([[1.0, 0.0], [0.8, 0.6], [0.0, 1.0]]).plan.documents
        3
        """
        self._adopt(self._fit(data, graph=graph), copy(self.vectorizer))
        return self

    def add(self, documents: Data) -> Self:
        """Adds documents at the end, with the result of a new fit on the same vectors. A failure changes nothing.

        Known terms keep their weights, and new ones join the vocabulary.

        Parameters
        ----------
        documents : texts, table, Collection or matrix
            Of the kind that was fitted. Their ids must be new; without any, they are numbered on.

        Returns
        -------
        Similarity
            This model.

        Examples
        --------
        >>> gpusos.Similarity().fit(["red apple", "blue sky"]).add(["grey sky"]).neighbors(k=1, rows=2).indices.tolist()
        [[1]]
        """
        if documents is None:
            raise InputTypeError(Parameter("documents"), " must be texts, a table or a matrix, not None")
        update(self, documents)
        return self

    def remove(self, *, rows: Positions | None = None, ids: Ids | None = None) -> Self:
        """Removes documents, with the result of a new fit on the remaining vectors. Later positions move up.

        Parameters
        ----------
        rows, ids
            One of them, as for `neighbors`.

        Returns
        -------
        Similarity
            This model.

        Examples
        --------
        >>> gpusos.Similarity().fit(["red apple", "green apple", "blue sky"]).remove(rows=[0]).plan.documents
        2
        """
        if rows is None and ids is None:
            raise InputError("give ", Parameter("rows"), " or ", Parameter("ids"), " to remove")
        update(self, rows=rows, ids=ids)
        return self

    @property
    def plan(self) -> Plan:
        """The device, routes and tile size, the share kept, and the number of empty documents."""
        return fitted(self).plan

    @property
    def graph_(self) -> NeighborGraph:
        """The first-order neighbours that the profiles are made from, each row's own score among them."""
        return fitted(self).public_graph()

    def neighbors(
        self,
        k: int = 10,
        *,
        queries: Data | None = None,
        rows: Positions | None = None,
        ids: Ids | None = None,
        order: int | None = None,
        among: Positions | None = None,
        same: Column | None = None,
        different: Column | None = None,
    ) -> Neighbors:
        """The k nearest documents of every document, of some of them, or of new ones.

        Parameters
        ----------
        k : int
            The most neighbours in a row. A fitted document is never its own neighbour.
        queries : texts, table, Collection or matrix, optional
            New documents, of the kind that was fitted, which get the rows in place of the fitted ones.
        rows : int, list of int, slice or mask, optional
            The positions of the fitted documents that get a row. By default all. Strings are ids.
        ids : id or list of ids, optional
            The same by id, where an integer is an id too.
        order : int, optional
            Any order up to the model's own, which is the default.
        among : mask, list of int or list of str, optional
            Only these documents may be neighbours.
        same, different : str, list of str or array, optional
            Neighbours must, or must not, have the row's value in these columns, or in this array. A missing value
            equals nothing. With `queries`, a pair `(the queries', the documents')` gives each side its own.

        Returns
        -------
        Neighbors
            With `indices` and `scores` of shape (rows, k), best first.

        Examples
        --------
        >>> model = gpusos.Similarity(order=1).fit(["red apple", "green apple", "blue sky"])
        >>> model.neighbors(k=1, queries=["a clear sky"]).indices.tolist()
        [[2]]
        """
        return fitted(self).neighbors(
            _checked_k(k), queries=queries, rows=rows, ids=ids, order=order, among=among, same=same, different=different
        )

    def iter_neighbors(
        self,
        k: int = 10,
        *,
        queries: Data | None = None,
        rows: Positions | None = None,
        ids: Ids | None = None,
        order: int | None = None,
        among: Positions | None = None,
        same: Column | None = None,
        different: Column | None = None,
    ) -> Iterator[Neighbors]:
        """`neighbors` in batches of rows, at least one, for results too large to hold.

        Parameters
        ----------
        k, queries, rows, ids, order, among, same, different
            As for `neighbors`.

        Yields
        ------
        Neighbors

        Examples
        --------
        >>> model = gpusos.Similarity(order=1).fit(["red apple", "green apple", "blue sky"])
        >>> sum(len(batch) for batch in model.iter_neighbors(k=1))
        3
        """
        return fitted(self).neighbor_batches(
            _checked_k(k), queries=queries, rows=rows, ids=ids, order=order, among=among, same=same, different=different
        )

    @overload
    def matrix(
        self,
        queries: Data | None = None,
        *,
        rows: Positions | None = None,
        ids: Ids | None = None,
        order: int | None = None,
        out: None = None,
    ) -> np.ndarray: ...
    @overload
    def matrix(
        self,
        queries: Data | None = None,
        *,
        rows: Positions | None = None,
        ids: Ids | None = None,
        order: int | None = None,
        out: Out,
    ) -> Out: ...
    def matrix(
        self,
        queries: Data | None = None,
        *,
        rows: Positions | None = None,
        ids: Ids | None = None,
        order: int | None = None,
        out: Shaped | None = None,
    ) -> Any:
        """All scores. If they cannot fit in memory, it raises `MemoryError` before it starts.

        Parameters
        ----------
        queries, rows, ids, order
            As for `neighbors`.
        out : float32 array of shape (rows, documents), optional
            To be filled: a NumPy array, a memmap, or on a GPU a CuPy array.

        Returns
        -------
        float32 array of shape (rows, documents)
            `out`, if that is given.

        Examples
        --------
        >>> model = gpusos.Similarity(order=1).fit(["red apple", "green apple", "blue sky"])
        >>> model.matrix(rows=[0, 1]).shape
        (2, 3)
        """
        return fitted(self).ask(queries, rows, ids, order).matrix(out)

    def pairs(
        self,
        min_score: float,
        *,
        queries: Data | None = None,
        rows: Positions | None = None,
        ids: Ids | None = None,
        order: int | None = None,
        among: Positions | None = None,
        same: Column | None = None,
        different: Column | None = None,
    ) -> sp.csr_array:
        """The scores that reach a threshold, in both triangles, without a document's score with itself.

        Parameters
        ----------
        min_score : float
            Above 0.
        queries, rows, ids, order, among, same, different
            As for `neighbors`.

        Returns
        -------
        scipy.sparse.csr_array of shape (rows, documents)

        Examples
        --------
        >>> model = gpusos.Similarity(order=1).fit(["red apple", "green apple", "blue sky"])
        >>> model.pairs(min_score=0.1).nnz
        2
        """
        least = checks.min_score(min_score)
        return fitted(self).ask(queries, rows, ids, order, among, same, different).pairs(least)

    def iter_pairs(
        self,
        min_score: float,
        *,
        queries: Data | None = None,
        rows: Positions | None = None,
        ids: Ids | None = None,
        order: int | None = None,
        among: Positions | None = None,
        same: Column | None = None,
        different: Column | None = None,
    ) -> Iterator[tuple[np.ndarray, sp.csr_array]]:
        """`pairs` in batches of rows, for results too large to hold.

        Parameters
        ----------
        min_score, queries, rows, ids, order, among, same, different
            As for `pairs`.

        Yields
        ------
        positions : array of int
            Of the batch's rows.
        scores : scipy.sparse.csr_array of shape (len(positions), documents)

        Examples
        --------
        >>> model = gpusos.Similarity(order=1).fit(["red apple", "green apple", "blue sky"])
        >>> sum(scores.nnz for positions, scores in model.iter_pairs(min_score=0.1))
        2
        """
        least = checks.min_score(min_score)
        return fitted(self).ask(queries, rows, ids, order, among, same, different).pair_batches(least)

    def cosines(self, rows: Positions, columns: Positions, *, queries: Data | None = None) -> np.ndarray:
        """The first-order scores of chosen pairs.

        Parameters
        ----------
        rows, columns : lists of int or of str
            Equally long: the positions or ids of the two documents of each pair.
        queries : texts, Collection or matrix, optional
            New documents, among which `rows` then count.

        Returns
        -------
        float32 array of shape (pairs,)

        Examples
        --------
        >>> gpusos.Similarity().fit([[1, 0], [1, 0], [0, 1]]).cosines([0, 0], [1, 2]).tolist()
        [1.0, 0.0]
        """
        return fitted(self).cosines(rows, columns, queries)

    def scores(self, rows: Positions, columns: Positions, *, queries: Data | None = None) -> np.ndarray:
        """The scores of chosen pairs at the model's order, to re-rank candidates of your own.

        Parameters
        ----------
        rows, columns, queries
            As for `cosines`.

        Returns
        -------
        float32 array of shape (pairs,)

        Examples
        --------
        >>> gpusos.Similarity().fit([[1, 0], [1, 0], [0, 1]]).scores([0, 0], [1, 2]).round(2).tolist()
        [1.0, 0.0]
        """
        return fitted(self).pair_scores(rows, columns, queries)

    def profiles(self, step: int = 0) -> sp.csr_array:
        """The unit profiles, whose cosines are the scores of the next order.

        Parameters
        ----------
        step : {0, 1}
            0 gives those behind second order, and 1 those behind third order.

        Returns
        -------
        scipy.sparse.csr_array of shape (documents, documents)

        Examples
        --------
        >>> gpusos.Similarity().fit(["red apple", "green apple", "blue sky"]).profiles().shape
        (3, 3)
        """
        return fitted(self).profiles(checks.whole_number("step", step, least=0))

    def explain(self, i: int | str, j: int | str) -> Explanation:
        """The shared terms and shared neighbours behind the score of two documents.

        Parameters
        ----------
        i, j : int or str
            Their positions, or their ids.

        Returns
        -------
        Explanation

        Examples
        --------
        >>> model = gpusos.Similarity(order=1).fit(["red apple", "green apple", "blue sky"])
        >>> [term for term, contribution in model.explain(0, 1).terms]
        ['apple']
        """
        model = fitted(self)
        first, second = (
            int(model.catalog.positions(name, one if isinstance(one, str) else checks.whole_number(name, one, 0))[0])
            for name, one in (("i", i), ("j", j))
        )
        return model.explain(first, second)

    def save(
        self, path: str | PathLike[str], *, texts: bool = True, columns: str | Sequence[str] | None = None
    ) -> None:
        """Writes the model to a folder that `gpusos.load` opens.

        Parameters
        ----------
        path : path
            A new name, an empty folder, or an earlier model, which is replaced in one step.
        texts : bool
            False leaves out the documents' texts, and all columns but the bibliographic ones.
        columns : str or list of str, optional
            More columns to keep when `texts` is False. Otherwise all are kept.

        Examples
        --------
        >>> gpusos.Similarity().fit(["red apple", "green apple"]).save("fruit.model", texts=False)
        """
        state = self._state or fitted(self).state()
        saving.write_model(path, state, self._given_vectorizer, texts, columns)

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds host arrays, as a saved model does, and no connection to a cluster."""
        state = vars(self) | {"client": None, "_opened_with": None}
        return state if self._model is None else state | {"_model": None, "_state": self._state or self._model.state()}

    def _fit(self, data: Data | NeighborGraph, steps: bool = True, graph: NeighborGraph | None = None) -> Model:
        settings = Settings.checked(self.get_params(deep=False))
        data = as_documents(data)
        space, runner = self._open(array_of(data))
        vectorizer = unfitted(self.vectorizer, self._own_device(array_of(data)), space.threads)
        return Model.fit(space, settings, data, vectorizer, runner, steps, graph)

    def _adopt(self, fitted: Model | State, given_vectorizer: Any) -> None:
        """In one step, which neither another thread nor Ctrl-C can come between."""
        model, state = (fitted, None) if isinstance(fitted, Model) else (None, fitted)
        documents = fitted.documents
        vars(self).update(
            _model=model,
            _state=state,
            _given_vectorizer=given_vectorizer,
            _opened_with=self._runtime(),
            vectorizer_=documents.vectorizer and documents.vectorizer.as_given,
            collection_=documents.collection,
            n_features_in_=documents.width,
        )

    def _runtime(self) -> list[Any]:
        return [getattr(self, name) for name in RUNTIME if name != "progress"]

    def _own_device(self, array: Any = None) -> str:
        """With a client, only the workers need a GPU. Where no card is named, the one that holds the input works."""
        device = "cuda" if self.device == "cuda:all" else self.device
        if self.client is not None:
            return "auto" if device == "cuda" else device
        return (array is not None and self.device in ("auto", "cuda") and device_of(array)) or device

    def _open(self, array: Any = None, is_update: bool = False) -> tuple[Workspace, Runner | None]:
        """Where this process works, and who else does."""
        memory, threads = checks.memory(self.memory), checks.threads(self.threads)
        backend, fallback = open_backend(self._own_device(array), threads)
        space = Workspace(backend, memory, checks.progress(self.progress))
        space.fallback, space.threads, space.forced_route = fallback, threads, self._route
        if self.client is None and self.checkpoint is None and self.device != "cuda:all":
            return space, None
        return space, open_runner(self.client, self.checkpoint, self.device, memory, threads, is_update)

    def _here(self, state: State, given: Any) -> State:
        """With its vectorizer on this model's device and threads."""
        if (vectorizer := state.documents.vectorizer) is None:
            return state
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
                given = model._given_vectorizer
                model._adopt(Model.restore(space, model._here(state, given), runner), given)
    assert model._model is not None
    model._model.space.progress = checks.progress(model.progress)
    return model._model


def update(model: Similarity, added: Any = None, rows: Any = None, ids: Any = None) -> None:
    """Removes and then adds, in one step."""
    with _updating:
        changed = updated(fitted(model), lambda: model._open(is_update=True)[1], added, rows, ids)
        model._adopt(changed, model._given_vectorizer)


def _checked_k(k: object) -> int:
    if isinstance(k, Iterable | Collection) and getattr(k, "shape", None) != ():
        advice = "to find the neighbours of new documents, pass them as ", Parameter("queries", ...)
        raise InputTypeError(Parameter("k"), f" must be an integer; got {type(k).__name__}: ", *advice)
    return checks.whole_number("k", k, least=1)


def first_order_of(model: Similarity, data: Data) -> Model:
    """The data fitted as `model` would fit it, but with the steps up left to `Model.with_settings`."""
    return model._fit(data, steps=False)


def load(
    path: str | PathLike[str], *, vectorizer: VectorizerLike | None = None, **runtime: Unpack[Runtime]
) -> Similarity:
    """Opens a saved model.

    Parameters
    ----------
    path : path
        The folder that `Similarity.save` or `gpusos index` wrote.
    vectorizer : object, optional
        One that is not ours was not saved: pass it again, fitted as it was.
    **runtime
        `device`, `memory`, `threads`, `progress`, `client` and `checkpoint`, as for `Similarity`.

    Returns
    -------
    Similarity
        Fitted.

    Examples
    --------
    >>> gpusos.Similarity().fit(["red apple", "green apple"]).save("fruit.model")
    >>> gpusos.load("fruit.model", device="cpu").neighbors(k=1).indices.tolist()
    [[1], [0]]
    """
    if fixed := [name for name in runtime if name not in RUNTIME]:
        raise InputTypeError(
            f"load takes {', '.join(RUNTIME)} and vectorizer; {fixed[0]} cannot be set on a saved model"
        )
    state, model_vectorizer = saving.read_model(path, vectorizer)
    model = Similarity(**asdict(state.settings), vectorizer=model_vectorizer, **runtime)
    model._adopt(model._here(state, model_vectorizer), model_vectorizer)
    return model
