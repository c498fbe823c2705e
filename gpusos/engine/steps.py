"""One step up: from scores to profiles, and to their cosines."""

from dataclasses import dataclass, replace

import numpy as np

from gpusos.backends.protocol import Array, Csr, Top
from gpusos.base.errors import Message, Parameter
from gpusos.base.host import require_room
from gpusos.engine import dense, sparse, workspace
from gpusos.engine.factored import DenseFactored, SparseFactored, factors_of_scores, factors_of_vectors
from gpusos.engine.graph import Graph
from gpusos.engine.profiles import NEAREST, THRESHOLDED, LazyProfiles, Rule, hybrid_sample, shared_threshold
from gpusos.engine.scores.cosines import Cosines, held_once
from gpusos.engine.scores.matrix import Matrix, ScoreMatrix, StoredScores
from gpusos.engine.smooth import smooth_profiles
from gpusos.engine.state import StepState
from gpusos.engine.term_weights import WeightedCosines
from gpusos.engine.workspace import Workspace

SAMPLED_ROWS = 4, 64  # enough to tell how full the profiles will be
SAMPLED_SCORES = 2**22  # few enough for a prompt refusal
ADVICE = Message("use ", Parameter("profile", "smooth"), ", or a smaller ", Parameter("keep"))


@dataclass(frozen=True)
class Step:
    rule: Rule
    profiles: ScoreMatrix
    kept: float  # the share of the N² values that the profiles keep
    above: Cosines | SparseFactored | DenseFactored  # the cosines of the profiles
    graph: Graph | None = None  # that the profiles were made from, if they were
    weighted: WeightedCosines | None = None  # what that is the graph of, if not of the scores below
    recall: float | None = None  # of that graph, if it was given or is approximate

    @classmethod
    def restore(cls, space: Workspace, rule: Rule, state: StepState, first: Cosines | None, fast: bool) -> "Step":
        assert state.profiles is not None
        rule, profiles = replace(rule, threshold=state.threshold), state.profiles.on(space)
        graph = state.graph and state.graph.moved(space.backend.put)
        weighted = None if first is None or state.term_weights is None else WeightedCosines(first, state.term_weights)
        return cls(rule, profiles, state.kept, _cosines(rule, profiles, fast), graph, weighted, state.recall)

    def state(self) -> StepState:
        get = self.profiles.backend.get
        profiles = self.profiles.state() if isinstance(self.profiles, StoredScores) else None
        graph, weights = self.graph and self.graph.moved(get), get(self.weighted.weights) if self.weighted else None
        return StepState(self.rule.threshold, self.kept, profiles, graph, weights, self.recall)

    def of_new(self, below: ScoreMatrix, vectors: Matrix) -> ScoreMatrix:
        """The scores of new documents, from their scores one order below and their unit vectors."""
        if not isinstance(self.above, Cosines):
            return self.above.against(below, vectors)
        below, as_dense = self.weighted.of(vectors) if self.weighted else below, self.above.scores.route == "dense"
        return self.above.of(unit_profiles(below, self.rule, self.graph, as_dense, "")[0])


def fit_step(
    below: ScoreMatrix,
    first: Cosines | None,
    graph: Graph | None,
    rule: Rule,
    seed: int,
    fast: bool,
    stage: str,
) -> Step:
    """`first` is given where `below` is the cosines of the input's vectors, and `graph` where it has one already."""
    whole = rule.profile in ("full", "pearson")
    if first and below is first.scores and (graph is None or rule.profile not in NEAREST):
        below = first.for_top(rule.places) if rule.profile in NEAREST else first.for_tiles()
    if whole and (above := _factored(below, first, rule, fast, stage)):
        return Step(rule, LazyProfiles(below, rule), 1.0, above)
    as_dense = _check_room(below, rule)
    if rule.profile in THRESHOLDED:
        if rule.profile != "hybrid" and _is_worth_storing(below):
            below = below.stored(stage)
        source = hybrid_sample(below, seed) if rule.profile == "hybrid" else below
        rule = replace(rule, threshold=shared_threshold(source, rule, f"{stage}: threshold"))
    if rule.profile not in NEAREST or (graph and not graph.has(rule.places)):
        graph = None
    if graph is None and rule.keeps_graph:
        graph = Graph.of(below, rule.places, stage)
    matrix, entries = unit_profiles(below, rule, graph, as_dense, stage)
    profiles, kept = held_once(below.space, matrix), 1.0 if whole else entries / len(below) ** 2
    return Step(rule, profiles, kept, _cosines(rule, profiles, fast), graph)


def _cosines(rule: Rule, profiles: StoredScores, fast: bool) -> Cosines:
    return Cosines(profiles, "fixed" if rule.is_small_cut else "any", fast)


def unit_profiles(
    below: ScoreMatrix, rule: Rule, graph: Graph | None, as_dense: bool, stage: str
) -> tuple[Matrix, int]:
    """The profiles of these rows, and how many of their values are not zero. `graph` is the collection's."""
    backend, width = below.backend, below.shape[1]
    xp = backend.xp
    if rule.profile == "smooth":
        assert graph is not None
        new = None if below.whole else Graph.of(below, rule.places, stage)
        profiles = smooth_profiles(below.space, rule, graph, stage, new)
    elif rule.profile == "local":

        def cut(rows: slice, top: Top) -> Csr:
            return rule.local(backend, top, below.own_of(rows), width)

        places = min(rule.places, width)
        if graph and below.whole:
            parts = below.space.map(lambda rows: cut(rows, graph.top(rows, places)), below.top_tiles(places))
        else:
            parts = below.top(places, cut, stage)
        profiles = sparse.stack(xp, parts, len(below) * rule.k)
    elif as_dense:
        out = xp.empty(below.shape, np.float32)

        def store(rows: slice, tile: Array) -> int:
            out[rows] = tile
            return dense.count_nonzero(backend, tile)

        return out, int(sum(LazyProfiles(below, rule).each_tile(store, stage)))
    else:

        def compact(rows: slice, tile: Array) -> Csr:
            return backend.unit_rows(sparse.from_dense(backend, rule.cut(backend, tile, below.own_of(rows))))

        def count(rows: slice, tile: Array) -> int:
            return dense.count_nonzero(backend, rule.cut(backend, tile, below.own_of(rows)))

        if 16 * len(below) * width <= below.space.tile_memory // 2:
            profiles = sparse.stack(xp, below.each_tile(compact, stage))
        else:  # joining parts takes twice their room, so count first and write them in place
            entries = int(sum(below.each_tile(count, stage and f"{stage}: size")))
            profiles = sparse.stack(xp, below.each_tile(compact, stage), entries)
    return profiles, len(profiles.data)


def _factored(
    below: ScoreMatrix, first: Cosines | None, rule: Rule, fast: bool, stage: str
) -> SparseFactored | DenseFactored | None:
    """The factored route, if there is one and it is both the best and accurate."""
    space, rates, count = below.space, below.backend.rates, len(below)
    if first:
        source = first.vectors
    elif isinstance(below, StoredScores) and isinstance(below.matrix, Csr) and rule.profile == "pearson":
        source = below  # its full profiles would be as sparse as it is, but these are not
    else:
        return None
    if isinstance(source.matrix, Csr):
        time = workspace.factored_time(rates, count, len(source.matrix.data)) + below.time_per_score
    else:
        time = workspace.gram_time(rates, *source.shape)
    if space.choose(workspace.whole_profile_options(rates, count, time)) != "factored":
        return None
    groups = first.groups if first and rule.diagonal != "zero" else None  # a zero sets copies' profiles apart
    above: DenseFactored | SparseFactored
    if isinstance(source.matrix, Csr):
        factors = (factors_of_vectors if first else factors_of_scores)(source)
        above = SparseFactored(below, rule, factors, groups, stage)
    else:
        above = DenseFactored(below, rule, source.part(slice(None)), groups, fast, stage)
    return above if above.accurate else None


def _check_room(below: ScoreMatrix, rule: Rule) -> bool:
    """Refuses profiles that cannot fit, before the work starts. Returns whether to hold them densely."""
    space, backend, count = below.space, below.backend, len(below)
    if rule.keeps_graph:
        as_dense, needed = False, (workspace.BYTES_PER_ENTRY + 8) * count * rule.k  # with the graph
    else:
        size = np.clip(SAMPLED_SCORES // count, *SAMPLED_ROWS)
        sample = below.take(backend.put(np.unique(np.linspace(0, count - 1, size).astype(np.int64))))
        if rule.profile in THRESHOLDED:
            rule = replace(rule, threshold=shared_threshold(sample, rule, ""))
        cut, entries = unit_profiles(sample, rule, None, False, "")
        frequencies = sparse.counts(backend.xp, cut.indices, count)
        scale = count / len(sample)
        products = float((frequencies * (frequencies - 1)).sum()) * scale**2 + entries * scale
        options = workspace.product_options(backend.rates, count, count, int(entries * scale), products)
        route = space.choose(options)
        as_dense, needed = route == "dense", options[route].bytes
    require_room(needed, backend.free_bytes(), f'"{rule.profile}" profiles of {count:,} documents', ADVICE)
    return as_dense


def _is_worth_storing(below: ScoreMatrix) -> bool:
    """Scores that will be read several times are computed once, if they fit and cost more than reading them."""
    return 4 * len(below) ** 2 <= below.space.tile_memory // 2 and below.time_per_score >= below.backend.rates.scan
