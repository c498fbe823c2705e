"""The one fitted model: documents, their vectors, the neighbour graph, and the profiles of each step up.

`Similarity` is its public face. Search, maps and evaluation use it, and nothing of the engine behind it.
"""

import logging
import sys
from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np
import scipy.sparse as sp

from gpusos import inputs
from gpusos.backends.protocol import Csr, Top
from gpusos.base import checks, host
from gpusos.base.errors import InputError, InputTypeError, Message, Parameter
from gpusos.base.host import require_room
from gpusos.catalog import Catalog
from gpusos.collection import Collection
from gpusos.engine import given_graph, sparse, transfer, updates
from gpusos.engine.chunks import ChunkedScores, Runner
from gpusos.engine.graph import Graph, GraphScores
from gpusos.engine.profiles import Rule
from gpusos.engine.scores.cosines import Cosines, Sums, held_once
from gpusos.engine.scores.matrix import Matrix, ScoreMatrix, StoredScores, as_dense, as_sparse
from gpusos.engine.state import ORDERS, Documents, Settings, State
from gpusos.engine.steps import Step, fit_step
from gpusos.engine.term_weights import WeightedCosines, learn_term_weights
from gpusos.engine.workspace import Plan, Workspace
from gpusos.io.frames import as_documents
from gpusos.neighbor_graph import NeighborGraph
from gpusos.questions import Question
from gpusos.results import SHOWN, Explanation, Neighbors
from gpusos.vectorizers.protocol import Vectorizer, reporting_to

__all__ = ["Model", "ScoreMatrix"]

Built = TypeVar("Built")
LONG_RUN = 180  # seconds

_log = logging.getLogger(__name__)


class Model:
    """Made by `fit`, `restore` or `updated`, and never changed by a question or an update."""

    def __init__(
        self, settings: Settings, documents: Documents, vectors: StoredScores, sums: Sums, runner: Runner | None
    ) -> None:
        """Only first order; the steps up follow."""
        self.space, self.backend, self.settings, self.documents = vectors.space, vectors.backend, settings, documents
        self.vectorizer: Vectorizer | None = documents.vectorizer
        self.collection, self.texts = documents.collection, documents.texts
        self.catalog = Catalog(documents.collection, len(vectors))
        self._vectors, self._sums, self._runner = vectors, sums, runner
        self._first = (
            None if settings.precomputed else Cosines(vectors, sums, settings.is_fast(1), settings.approximate)
        )
        self._graph: Graph | None = None
        self._steps: list[Step] = []
        self._orders: list[ScoreMatrix] = []
        self._built: dict[Callable[[Model], Any], Any] = {}
        if runner:
            runner.begin(self._numbers(self.order))
        self._orders.append(self._shared_out(self._first.scores if self._first else vectors, 1, self._first))

    def __del__(self, is_finalizing: Callable[[], bool] = sys.is_finalizing) -> None:
        """A GPU's pool would keep this model's memory from other libraries in the process."""
        backend = self.backend
        vars(self).clear()
        if not is_finalizing():
            backend.release()

    # Fitting, and the way to the host and back.

    @classmethod
    def fit(
        cls,
        space: Workspace,
        settings: Settings,
        data: Any,
        vectorizer: Vectorizer | None = None,
        runner: Runner | None = None,
        steps: bool = True,
        graph: NeighborGraph | None = None,
    ) -> "Model":
        """`vectorizer` is fitted here, if the data needs it. Without `steps`, `with_settings` is to add them."""
        if isinstance(data, NeighborGraph):
            if graph is not None:
                raise InputError("give the graph either as the data or beside it, not both")
            settings, graph = replace(settings, precomputed=True), data
        if graph is not None:
            settings = given_graph.settings_for(settings, graph)
            if settings.precomputed:
                return cls._of_graph(space, settings, data, graph, runner)._stepped_up()
        array, collection = inputs.array_of(data), data if isinstance(data, Collection) else None
        texts = inputs.as_texts(data) if array is None else None  # an iterator could not be read twice
        if array is not None and vectorizer and vectorizer.reads_records:
            raise InputError(
                "Views and References read documents, but the data holds vectors; fit the texts, as in "
                "gpusos.read(table, text=...), and give the vectors as a view"
            )
        if array is not None and not (vectorizer and vectorizer.takes_matrices):
            vectorizer = None
        elif settings.precomputed:
            raise InputTypeError(
                "with ",
                Parameter("precomputed", True),
                ", data must be a square matrix of similarities, without a vectorizer",
            )
        documents = Documents(0, None, 1.0, vectorizer, collection, texts if collection is None else collection.texts)

        def first_order() -> Model:
            with reporting_to(space.progress):
                read = collection if collection is not None and vectorizer and vectorizer.reads_records else texts
                matrix = vectorizer.learn(array if texts is None else read) if vectorizer else array
            count, width = inputs.checked_shape("data", matrix)
            if count == 0:
                raise InputError("data has no documents")
            is_sparse = inputs.is_sparse(matrix) and not (vectorizer and vectorizer.has_embeddings)
            sums = settings.sums(is_sparse and settings.rule(count).is_small_cut)
            if settings.precomputed:
                scale = _scale_of_precomputed(space, settings, matrix)
                scores = StoredScores(space, transfer.scaled_scores(space, "data", matrix, scale), whole=True)
                return cls(settings, replace(documents, width=width, scale=scale), scores, sums, runner)
            matrix = transfer.unit_vectors(space, "data", matrix)  # lets go of the vectorizer's own
            features = transfer.used_columns(space, matrix)
            vectors = held_once(space, transfer.narrowed(space, matrix, features))
            return cls(settings, replace(documents, width=width, features=features), vectors, sums, runner)

        model = space.retrying(first_order)
        if graph is not None:
            return model._stepped_up_from(graph)
        if model.order > 1:
            model._announce_long_run()
        return model._stepped_up() if steps else model

    @classmethod
    def _of_graph(
        cls, space: Workspace, settings: Settings, data: Any, graph: NeighborGraph, runner: Runner | None
    ) -> "Model":
        """A graph without vectors is a sparse matrix of precomputed scores. A collection beside it gives the names."""
        collection = replace(data, vectors=None) if isinstance(data, Collection) else None
        if collection is None and data is not graph:
            raise InputError("with ", Parameter("precomputed", True), ", only a Collection can stand beside a graph")
        count = len(data)
        documents = Documents(count, collection=collection, texts=None if collection is None else collection.texts)
        scores = space.retrying(lambda: given_graph.as_scores(space, graph, count, whole=True))
        sums = settings.sums(settings.rule(count).is_small_cut)
        return space.retrying(lambda: cls(settings, documents, StoredScores(space, scores, whole=True), sums, runner))

    @classmethod
    def restore(cls, space: Workspace, state: State, runner: Runner | None = None) -> "Model":
        def restored() -> Model:
            settings, vectors = state.settings, state.vectors.on(space, whole=state.settings.precomputed)
            model, rule = (
                cls(settings, state.documents, vectors, state.sums, runner),
                settings.rule(len(vectors)),
            )
            for order, step in enumerate(state.steps, 2):
                first, fast = model._first if order == 2 else None, settings.is_fast(order)
                model._add_step(Step.restore(space, rule, step, first, fast) if step.profiles else model._next_step())
            return model

        return space.retrying(restored)

    def updated(
        self, documents: Documents, kept: np.ndarray, added: Any, columns: np.ndarray | None, runner: Runner | None
    ) -> "Model":
        """Another model, of the `kept` vectors and then the `added` ones. `columns` says where ours have moved."""
        space, settings, features = self.space, self.settings, self.documents.features
        # As for `fit`, rows that are partly embeddings do not count as sparse. A saved model tells that by its sums.
        is_sparse = self.is_sparse and not (self._sums == "any" and settings.rule(len(self)).is_small_cut)
        if features is not None:
            columns = features if columns is None else columns[features]

        def first_order() -> Model:
            new = None if added is None else transfer.unit_vectors(space, "documents", added)
            matrix = updates.updated_vectors(self._vectors, kept, columns, documents.width, new)
            sums = settings.sums(is_sparse and settings.rule(len(matrix)).is_small_cut)
            used = transfer.used_columns(space, matrix)
            vectors = held_once(space, transfer.narrowed(space, matrix, used))
            return Model(settings, replace(documents, features=used), vectors, sums, runner)

        def merged(after: Cosines, rule: Rule) -> Graph | None:
            """What a search finds depends on all the vectors, so an approximate graph is made anew."""
            step = self._steps[0]
            before = step.weighted or self._first
            if step.graph is None or before is None or settings.approximate or not rule.keeps_graph:
                return None
            if not updates.scores_hold(before, after, to_the_bit=is_sparse, rows_moved=len(kept) < len(self)):
                return None
            return updates.updated_graph(step.graph, kept, after.scores, rule.places, ORDERS[0])

        space.regrow()
        model = space.retrying(first_order)
        if self._steps:
            model._add_step(space.retrying(partial(model._next_step, merged)))
        return model._stepped_up()

    def state(self) -> State:
        return replace(self.space.retrying(lambda: self._numbers(self.order)), documents=self.documents)

    def with_settings(self, **changes: Any) -> "Model":
        """Other steps up from the same first order. It works in this process: a checkpoint holds one model's rows."""
        other, first = copy(self), self._orders[0]
        other.settings, other._runner = replace(self.settings, **changes), None
        other._steps, other._orders = [], [first.inner if isinstance(first, ChunkedScores) else first]
        other._built = {}
        return other._stepped_up()

    def of_vectors(self, vectors: Any) -> "Model":
        """A first-order model of other vectors for the same documents, or for their terms, in the same workspace."""
        held = held_once(self.space, transfer.unit_vectors(self.space, "vectors", vectors))
        return Model(Settings(), Documents(held.shape[1], texts=self.texts), held, "fixed", None)

    def store_scores(self) -> None:
        """Holds all N² scores of the last order, for a caller that will read them often."""
        self._orders[-1] = self._orders[-1].stored()

    def built(self, build: Callable[["Model"], Built]) -> Built:
        """What an application makes of this model, on first use. It is neither saved nor pickled."""
        if build not in self._built:
            self._built[build] = build(self)
        return self._built[build]

    def _stepped_up(self) -> "Model":
        while len(self._orders) < self.order:
            self._add_step(self.space.retrying(self._next_step))
        return self

    def _stepped_up_from(self, given: NeighborGraph) -> "Model":
        space, rule, first = self.space, self.settings.rule(len(self)), self._first
        assert first is not None
        given = given_graph.without_empty(given, self.filled())
        graph = space.retrying(lambda: given_graph.as_graph(space, given, len(self), rule.places))
        recall, fast = space.retrying(lambda: given_graph.recall_of(given, first)), self.settings.is_fast(2)
        step = space.retrying(lambda: fit_step(first.scores, first, graph, rule, 0, fast, ORDERS[0]))
        self._add_step(replace(step, recall=recall))
        return self._stepped_up()

    def _announce_long_run(self) -> None:
        """Before all exact first-order neighbours are found."""
        settings, first = self.settings, self._first
        if first is None or settings.approximate or (self.order > 1 and not settings.rule(len(self)).keeps_graph):
            return
        if (seconds := first.seconds()) > LONG_RUN:
            duration = f"{seconds / 60:.0f} minutes" if seconds < 7200 else f"{seconds / 3600:.0f} hours"
            estimate = (
                f"the exact neighbours of {len(self):,} documents take roughly {duration} on {self.backend.name}; "
            )
            _log.warning(Message(estimate, Parameter("approximate", True), " finds nearly all of them much sooner"))

    def _next_step(self, known_graph: Callable[[Cosines, Rule], Graph | None] | None = None) -> Step:
        settings, order = self.settings, len(self._orders) + 1
        first, graph = (self._first, self._graph) if order == 2 else (None, None)
        below, weighted = self._orders[-1], None
        if first and settings.profile == "smooth" and (weights := learn_term_weights(first)) is not None:
            weighted = WeightedCosines(first, weights)
            below, graph = self._shared_out(weighted.scores, 1, weighted), None
        rule, fast = settings.rule(len(self)), settings.is_fast(order)
        if first and known_graph:
            graph = known_graph(weighted or first, rule)
        step = fit_step(below, first, graph, rule, settings.seed, fast, ORDERS[order - 2])
        return replace(step, weighted=weighted, recall=(weighted or first).recall() if first else None)

    def _add_step(self, step: Step) -> None:
        if not self._steps and step.graph and not step.weighted:
            self._graph = step.graph
        self._steps.append(step)
        cosines = step.above if isinstance(step.above, Cosines) else None
        self._orders.append(self._shared_out(step.above.scores, len(self._orders) + 1, cosines))

    def _shared_out(self, scores: ScoreMatrix, order: int, cosines: Cosines | None) -> ScoreMatrix:
        """The scores, worked by the runner if there is one."""
        if self._runner is None or isinstance(scores, StoredScores):
            return scores
        # The cosines of any vectors are a first order, so workers need those vectors alone.
        alone = cosines and partial(_state_of, cosines, self.settings.is_fast(order))
        return ChunkedScores(scores, self._runner, order, alone or partial(self._numbers, order))

    def _numbers(self, order: int) -> State:
        """The state up to this order, with no more of the documents than their scores depend on."""
        settings, documents = self.settings, self.documents
        if order < settings.order:
            settings = replace(settings, order=order, precision="high")
        steps = tuple(step.state() for step in self._steps[: order - 1])
        bare = Documents(documents.width, documents.features, documents.scale)
        return State(settings, bare, self._vectors.state(), self._sums, steps)

    # What the model holds.

    def __len__(self) -> int:
        return len(self._vectors)

    @property
    def order(self) -> int:
        return self.settings.order

    @property
    def is_sparse(self) -> bool:
        return isinstance(self._vectors.matrix, Csr)

    @property
    def has_given_graph(self) -> bool:
        return bool(self._steps) and self._steps[0].recall is not None and not self.settings.approximate

    @property
    def plan(self) -> Plan:
        first, thresholds = self._first, [step.rule.threshold for step in self._steps]
        if thresholds and thresholds[0] is not None:
            thresholds[0] /= self.documents.scale
        return Plan(
            device=self.backend.name,
            description=self.backend.description,
            fallback=self.space.fallback,
            documents=len(self),
            empty=int((~self.filled()).sum()),
            routes=tuple(scores.route for scores in self._orders),
            memory=self.space.memory,
            tile_rows=self._orders[-1].tiles()[0].stop,
            kept=tuple(step.kept for step in self._steps),
            thresholds=tuple(thresholds),
            recall=self._steps[0].recall if self._steps else self.space.retrying(first.recall) if first else None,
        )

    def filled(self) -> np.ndarray:
        """Whether each document has a vector that is not zero."""
        return self.space.retrying(self._vectors.filled)

    def vectors(self, rows: np.ndarray | None = None) -> sp.csr_array:
        """The unit vectors of the documents, on the host, in the columns of the input."""
        held, features = self._vectors if rows is None else self._vectors.take(rows), self.documents.features
        found = self.space.retrying(held.entries)
        columns = found.indices if features is None else features[found.indices]
        return sp.csr_array((found.data, columns, found.indptr), shape=(len(held), self.documents.width))

    def unit_rows(self, order: int) -> sp.csr_array | np.ndarray:
        """Rows on the host whose products are the scores of an order. They may be the model's own: do not change them.

        Above first order, the profiles must be of a kind that is stored, as the smooth ones are.
        """
        held = self._vectors if order == 1 else self._steps[order - 2].profiles
        assert isinstance(held, StoredScores)
        distinct = self.space.retrying(held.state)
        rows = sparse.to_scipy(distinct.matrix) if isinstance(distinct.matrix, Csr) else distinct.matrix
        return rows if distinct.index is None else rows[distinct.index]

    def graph(self, places: int, stage: str = ORDERS[0]) -> Graph:
        """The first-order graph, with at least this many places. It is computed only if the profiles needed less."""
        if self._graph is None or not self._graph.has(places):
            first = self.with_settings(order=1).scores()
            self._graph = self.space.retrying(lambda: Graph.of(first, places, stage))
        return self._graph

    def public_graph(self) -> NeighborGraph:
        """The graph that the profiles were made from; or else one from which the default's could be."""
        held = self._steps[0].graph if self._steps else None
        graph = held or self.graph(replace(self.settings, profile="smooth", keep="auto").rule(len(self)).places)
        indices, scores = self.space.retrying(lambda: list(map(self.backend.get, (graph.indices, graph.scores))))
        return NeighborGraph.unchecked(indices.copy(), scores / np.float32(self.documents.scale))

    def profiles(self, step: int) -> sp.csr_array:
        if step >= len(self._steps):
            raise InputError(f"a model of order {self.order} has no profiles at step {step}")
        needed = 16 * self._steps[step].kept * len(self) ** 2
        require_room(needed, host.free_bytes(), "the profiles", "use explain to see those of two documents")
        return self.space.retrying(self._steps[step].profiles.entries)

    def profile_tiles(self) -> Iterator[tuple[slice, sp.csr_array]]:
        """The profiles of second order, a tile of rows at a time."""
        profiles = self._steps[0].profiles
        for rows in self.space.tiles(len(self), int(2 * self._steps[0].kept * len(self))):
            yield rows, self.space.retrying(profiles.take(np.arange(rows.start, rows.stop)).entries)

    # Scores on the device.

    def query_vectors(self, queries: Any) -> Matrix:
        """New documents, as the fitted ones are held."""
        if isinstance(queries, NeighborGraph):
            if self._first is not None:
                raise InputTypeError(Parameter("queries"), " can be a graph only if the model has no vectors")
            scores = self.space.retrying(lambda: given_graph.as_scores(self.space, queries, len(self), whole=False))
            return self.space.retrying(
                lambda: transfer.scaled_scores(self.space, "queries", scores, self.documents.scale)
            )
        vectorizer, array = self.vectorizer, inputs.array_of(queries)
        if array is None:
            if vectorizer is None:
                wanted = f"a matrix of {self.documents.width:,} columns, as the fitted data was"
                raise InputTypeError(Parameter("queries"), f" must be {wanted}; put a single vector in a list")
            if len(read := vectorizer.input_of(queries)):
                with reporting_to(self.space.progress):
                    return self.placed(*vectorizer.transform_queries(read))
            return self.placed(sp.csr_array((0, self.documents.width), dtype=np.float32))
        return self.placed(vectorizer.transform(array) if vectorizer and not vectorizer.reads_texts else array)

    def placed(self, array: Any, known: np.ndarray | None = None) -> Matrix:
        """`query_vectors` of rows in the model's own columns. `known` shortens those of texts with other words."""
        space, documents = self.space, self.documents
        if tuple(array.shape)[1:] != (documents.width,):
            shapes = f"got shape {tuple(array.shape)}, and the fitted data has shape {(len(self), documents.width)}"
            raise InputError(Parameter("queries"), f" must have the width of the fitted data; {shapes}")

        def prepared() -> Matrix:
            if self._first is None:
                return transfer.scaled_scores(space, "queries", array, documents.scale)
            vectors = transfer.shortened(space, transfer.unit_vectors(space, "queries", array), known)
            like_ours = as_sparse if self.is_sparse else as_dense
            return like_ours(space, transfer.narrowed(space, vectors, documents.features)) if len(vectors) else vectors

        return space.retrying(prepared)

    def scores(
        self, order: int | None = None, vectors: Matrix | None = None, rows: np.ndarray | None = None
    ) -> ScoreMatrix:
        """The score matrix at any order up to the model's own: of `query_vectors`, of some `rows`, or of all."""
        order = order or self.order

        def matrix() -> ScoreMatrix:
            if vectors is None:
                fitted = self._orders[order - 1]
                return fitted if rows is None else fitted.take(self.backend.put(rows))
            scores = self._first.of(vectors) if self._first else StoredScores(self.space, vectors)
            for step in self._steps[: order - 1]:
                scores = step.of_new(scores, vectors)
            return scores

        return self.space.retrying(matrix)

    # Answers on the host.

    def ask(
        self,
        queries: Any = None,
        rows: Any = None,
        ids: Any = None,
        order: int | None = None,
        among: Any = None,
        same: Any = None,
        different: Any = None,
    ) -> Question:
        """The arguments are those of `Similarity.neighbors`."""
        order = self.order if order is None else checks.whole_number("order", order, least=1)
        if order > self.order:
            raise InputError(Parameter("order"), f" must be at most the model's own, {self.order}; got {order}")
        if queries is not None and (rows is not None or ids is not None):
            raise InputError(
                "give either ", Parameter("queries"), " or ", Parameter("ids" if rows is None else "rows"), ", not both"
            )
        some, (vectors, subjects) = self.catalog.chosen(rows, ids), self._subjects(queries)
        positions = np.arange(subjects.count) if some is None else some
        allowed = self.catalog.filter(among, same, different, positions, None if vectors is None else subjects)
        scores: Callable[[], ScoreMatrix] = partial(self.scores, order, vectors, some)
        if order == 1 and vectors is None and some is None and allowed is None:
            scores = self._first_order
        scale, cosines = self.documents.scale if order == 1 else 1.0, partial(self._cosines, vectors)
        named = subjects.collection, self.collection
        return Question(
            self.space, order, positions, vectors is not None, len(self), scores, scale, allowed, cosines, *named
        )

    def neighbors(self, k: int, **asked: Any) -> Neighbors:
        return self._ask_for_neighbors(asked).neighbors(k)

    def neighbor_batches(self, k: int, **asked: Any) -> Iterator[Neighbors]:
        """The queries are read now, and the batches found as they are taken."""
        return self._ask_for_neighbors(asked).neighbor_batches(k)

    def _ask_for_neighbors(self, asked: dict[str, Any]) -> Question:
        question = self.ask(**asked)
        if self.order == 1 and question.all_scores == self._first_order:
            self._announce_long_run()
        return question

    def nearest(self, k: int) -> Top:
        """Every document's k first-order neighbours, from the graph."""
        graph, backend = self.graph(k + 1), self.backend
        with backend.active():
            top, _ = backend.without(graph.top(slice(None), k + 1), backend.xp.arange(len(self)))
            return Top(backend.get(top.columns), backend.get(top.scores) / np.float32(self.documents.scale))

    def matrix(self, queries: Any = None, rows: Any = None) -> Any:
        return self.ask(queries, rows).matrix()

    def cosines(self, rows: Any, columns: Any, queries: Any = None) -> np.ndarray:
        return self._cosines(*self._asked_pairs(rows, columns, queries))

    def pair_scores(self, rows: Any, columns: Any, queries: Any = None) -> np.ndarray:
        vectors, rows, columns = self._asked_pairs(rows, columns, queries)
        if self.order == 1 or not len(rows):
            return self._cosines(vectors, rows, columns)
        return self.space.retrying(lambda: self.backend.get(self.scores(None, vectors).at(rows, columns)))

    def _asked_pairs(self, rows: Any, columns: Any, queries: Any) -> tuple[Matrix | None, np.ndarray, np.ndarray]:
        vectors, subjects = self._subjects(queries)
        rows, columns = subjects.positions("rows", rows), self.catalog.positions("columns", columns)
        if len(rows) != len(columns):
            raise InputError(f"rows and columns must be equally long; got {len(rows):,} and {len(columns):,}")
        return vectors, rows, columns

    def explain(self, i: int, j: int) -> Explanation:
        def terms(*two: int) -> list[tuple[int, float]]:
            return _contributions(self.vectors(np.array(two))) if self._first else []

        both = np.array([i, j])
        named, parts = self.vectorizer.explain(terms, i, j) if self.vectorizer else (list(terms(i, j)), {})
        neighbors = []
        if self._steps:
            profiles = self._steps[-1].profiles
            neighbors = _contributions(self.space.retrying(lambda: profiles.take(self.backend.put(both)).entries()))
        score, cosine = self.matrix(rows=[i])[0, j], self._cosines(None, both[:1], both[1:])[0]
        ids = [str(self.collection.ids[position]) for position, _ in neighbors[:SHOWN]] if self.collection else []
        return Explanation(float(score), float(cosine), named, neighbors, parts, ids)

    def _subjects(self, queries: Any) -> tuple[Matrix | None, Catalog]:
        """The vectors of the queries, and the documents that the rows of an answer count in."""
        self.space.regrow()
        if queries is None:
            return None, self.catalog
        vectors = self.query_vectors(queries := as_documents(queries, self.collection))
        return vectors, Catalog(queries if isinstance(queries, Collection) else None, len(vectors))

    def _first_order(self) -> ScoreMatrix:
        """With its best scores read from the graph, if we made one."""
        scores, graph = self.scores(1), None if self.has_given_graph or self._first is None else self._graph
        return scores if graph is None else self.space.retrying(lambda: GraphScores(scores, graph))

    def _cosines(self, vectors: Matrix | None, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        def found() -> np.ndarray:
            left = self._vectors if vectors is None else StoredScores(self.space, vectors)
            return self.backend.get(self._first.at(left, rows, columns) if self._first else left.at(rows, columns))

        scores = self.space.retrying(found) if len(rows) else np.empty(0)
        return (scores / np.float64(self.documents.scale)).astype(np.float32)


def _scale_of_precomputed(space: Workspace, settings: Settings, scores: Any) -> float:
    """First order is given back as it is; a step up needs scores of about unit size."""
    if scores.shape[0] != scores.shape[1]:
        raise InputError(
            f"a precomputed matrix must be square, {(scores.shape[0],) * 2}; got shape {tuple(scores.shape)}"
        )
    if settings.diagonal != "zero":
        inputs.refuse_distances(scores)
    return 1.0 if settings.order == 1 else transfer.scale_of_scores(space, "data", scores)


def _state_of(cosines: Cosines, fast: bool) -> State:
    settings = Settings(precision="fast" if fast else "high", approximate=cosines.approximate is not None)
    vectors = cosines.vectors
    is_fixed = cosines.sums == "any" and cosines.scores.route == "sparse"  # or a worker might choose another route
    return State(settings, Documents(vectors.shape[1]), vectors.state(), "fixed" if is_fixed else cosines.sums)


def _contributions(two: sp.csr_array) -> list[tuple[int, float]]:
    """What each column adds to the product of two rows, largest first."""
    first, second = two[[0]], two[[1]]
    columns, ours, theirs = np.intersect1d(first.indices, second.indices, return_indices=True)
    shares = first.data[ours].astype(np.float64) * second.data[theirs]
    order = np.argsort(-shares, kind="stable")
    return list(zip(columns[order].tolist(), shares[order].tolist(), strict=True))
