"""A user's neighbour graph, brought into the form that the engine's own has."""

from dataclasses import replace

import numpy as np

from gpusos.backends.protocol import Csr, Top
from gpusos.base.errors import InputError, InputTypeError, Parameter
from gpusos.engine import dense, sparse
from gpusos.engine.graph import Graph
from gpusos.engine.profiles import NEAREST
from gpusos.engine.scores.approximate import Sample
from gpusos.engine.scores.cosines import Cosines
from gpusos.engine.state import Settings
from gpusos.engine.workspace import Workspace
from gpusos.neighbor_graph import NeighborGraph

MOST_ERROR = 0.1  # of a given score, as a rule: quantised indexes stay well below it
_CHECKED_PLACES = 8


def settings_for(settings: Settings, given: NeighborGraph) -> Settings:
    """With a `keep` that the graph has the places for: its last neighbour is the smooth profile's floor."""
    if not isinstance(given, NeighborGraph):
        raise InputTypeError(Parameter("graph"), f" must be a NeighborGraph; got {type(given).__name__}")
    if settings.approximate:
        raise InputError(Parameter("approximate", True), " finds a graph, so it does not go with a given one")
    if settings.order == 1 or settings.profile not in NEAREST:
        if not settings.precomputed:
            raise InputError("beside vectors, a graph is for the smooth or local profile, at order 2 or 3")
        return settings
    count, places = given.indices.shape
    others = places - int(2 * np.count_nonzero(given.indices == np.arange(count)[:, None]) > count)
    most = count if others >= count - 1 else max(2, others + (settings.profile == "local"))
    if settings.rule(count).k <= most:
        return settings
    if settings.keep != "auto":
        raise InputError(Parameter("keep"), f" can be at most {most:,} with a graph of {others:,} neighbours a row")
    return replace(settings, keep=most)


def without_empty(given: NeighborGraph, filled: np.ndarray) -> NeighborGraph:
    """A vector of zeros is at a distance of 1 from every unit vector, which would pass for a cosine of a half."""
    if filled.all():
        return given
    _require_whole(given, len(filled))
    return NeighborGraph.unchecked(given.indices, given.scores * (filled[given.indices] & filled[:, None]))


def as_graph(space: Workspace, given: NeighborGraph, count: int, places: int) -> Graph:
    """Each row's own score is 1, unless it has no other; negative scores count as 0, as they do in profiles."""
    _require_whole(given, count)
    backend, shape = space.backend, (count, min(places, count))
    graph = Graph(backend.xp.empty(shape, np.int32), backend.xp.empty(shape, np.float32))

    def work(rows: slice) -> None:
        columns, scores, own = given.indices[rows], given.scores[rows], np.arange(rows.start, rows.stop)[:, None]
        is_own, is_filled = columns == own, scores.max(axis=1, keepdims=True) > 0
        spare = np.zeros((len(own), max(0, shape[1] - columns.shape[1])))
        columns = np.hstack([own, columns, spare], dtype=np.int32, casting="unsafe")
        scores = np.hstack([is_filled, np.where(is_own, 0, scores), spare], dtype=np.float32)
        columns, scores = dense.ranked(backend.xp, Top(backend.put(columns), backend.put(scores)), shape[1])
        top = Top(backend.xp.where(scores > 0, columns, np.int32(-1)), backend.xp.maximum(scores, np.float32(0)))
        backend.fill_with_zeros(top)
        graph.indices[rows], graph.scores[rows] = top

    space.run(work, space.tiles(count, 4 * max(places, given.indices.shape[1])))
    return graph


def as_scores(space: Workspace, given: NeighborGraph, count: int, whole: bool) -> Csr:
    """As precomputed scores: of the `whole` collection, or of new documents against it."""
    backend = space.backend
    if whole:
        columns, scores = as_graph(space, given, count, given.indices.shape[1] + 1).top(slice(None), count)
        return backend.sort_rows(sparse.from_top(backend, Top(columns, scores), count))
    _require_within(given, count)
    starts = np.arange(len(given) + 1) * given.indices.shape[1]
    entries = Csr(backend.put(starts), backend.put(given.indices.ravel()), backend.put(given.scores.ravel()), count)
    return backend.sort_rows(sparse.keep_entries(backend.xp, entries, entries.data > 0))


def recall_of(given: NeighborGraph, first: Cosines) -> float:
    """Against the exact neighbours of a sample. It refuses a graph that is not of these vectors."""
    sample = Sample.of(first.exact)
    columns, scores = given.indices[sample.rows], given.scores[sample.rows]
    rows, places = np.nonzero((columns >= 0) & (columns != sample.rows[:, None]))
    true = np.full((len(columns), columns.shape[1] + sample.k), -np.inf, np.float32)
    if len(rows):
        true[rows, places] = first.vectors.backend.get(
            first.at(first.vectors, sample.rows[rows], columns[rows, places])
        )
        errors = abs(true[rows, places] - scores[rows, places])[places < _CHECKED_PLACES]
        if len(errors) and (error := np.median(errors)) > MOST_ERROR:
            raise InputError(
                Parameter("graph"),
                f" does not hold the cosines of these documents, but is off by about {error:.2f}. Its rows must be in"
                " their order, and from the same vectors at unit length. To use the graph alone, set ",
                Parameter("precomputed", True),
            )
    return sample.recall(-np.sort(-true, axis=1))


def _require_whole(given: NeighborGraph, count: int) -> None:
    if len(given) != count:
        raise InputError(Parameter("graph"), f" has {len(given):,} rows for {count:,} documents")
    _require_within(given, count)


def _require_within(given: NeighborGraph, count: int) -> None:
    if (largest := int(given.indices.max())) >= count:
        row = int(given.indices.max(axis=1).argmax())
        raise InputError(
            f"the graph's indices must be below {count:,}, the number of documents; got {largest} in row {row}"
        )
