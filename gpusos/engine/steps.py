"""One step up: from scores to profiles, and to their cosines."""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from gpusos.backends.protocol import Array, Csr
from gpusos.base.sizes import require_room
from gpusos.engine import dense, planner, sparse, thresholds
from gpusos.engine.copies import held_once
from gpusos.engine.cosines import Cosines
from gpusos.engine.factored import SparseFactored, factors_of_scores, factors_of_vectors
from gpusos.engine.gram import Gram
from gpusos.engine.profiles import THRESHOLDED, Rule
from gpusos.engine.rows import Rows
from gpusos.engine.state import StepState
from gpusos.engine.stored import Matrix, Stored
from gpusos.engine.unstored import Unstored

SAMPLED_ROWS = 4, 64  # enough to tell how full the profiles will be
SAMPLED_SCORES = 2**22  # few enough for a prompt refusal
ADVICE = 'use profile="local", or a smaller keep'


class Above(Protocol):
    rows: Rows

    def against(self, below: Rows, vectors: Matrix) -> Rows:
        """The scores of new documents, from their scores one order below and their unit vectors."""


@dataclass(frozen=True)
class Step:
    rule: Rule
    profiles: Rows
    kept: float  # the share of the N² values that the profiles keep
    above: Above

    def state(self) -> StepState:
        profiles = self.profiles.state() if isinstance(self.profiles, Stored) else None
        return StepState(self.rule.threshold, self.kept, profiles)


class Held:
    """The cosines of profiles that are stored."""

    def __init__(self, rule: Rule, profiles: Stored, fast: bool) -> None:
        self.rule, self.cosines = rule, Cosines(profiles, rule.is_small_cut, fast)
        self.rows = self.cosines.rows

    def against(self, below: Rows, vectors: Matrix) -> Rows:
        return self.cosines.against(unit_profiles(below, self.rule, self.rows.route == "dense", "")[0])


def fit_step(below: Rows, first: Cosines | None, rule: Rule, seed: int, fast: bool, stage: str) -> Step:
    """`first` is given where `below` is the cosines of the input's vectors."""
    whole = rule.profile in ("full", "pearson")
    if first and below is first.rows and rule.profile != "local":
        below = first.for_tiles()
    if whole and (above := _factored(below, first, rule, fast, stage)):
        return Step(rule, Unstored(below, rule), 1.0, above)
    as_dense = _check_room(below, rule)
    if rule.profile in THRESHOLDED:
        if rule.profile != "hybrid":
            below = _held_if_it_pays(below, stage)
        source = thresholds.hybrid_sample(below, seed) if rule.profile == "hybrid" else below
        rule = replace(rule, threshold=thresholds.threshold(source, rule, f"{stage}: threshold"))
    profiles, entries = unit_profiles(below, rule, as_dense, stage)
    return held_step(rule, held_once(below.space, profiles), 1.0 if whole else entries / len(below) ** 2, fast)


def held_step(rule: Rule, profiles: Stored, kept: float, fast: bool) -> Step:
    return Step(rule, profiles, kept, Held(rule, profiles, fast))


def unit_profiles(below: Rows, rule: Rule, as_dense: bool, stage: str) -> tuple[Matrix, int]:
    """The profiles of these rows, and how many of their values are not zero."""
    backend, width = below.backend, below.shape[1]
    xp = backend.xp
    if rule.profile == "local":
        places = min(rule.k + 1, width)
        parts = below.top(places, lambda rows, top: rule.local(backend, top, below.own_of(rows), width), stage)
        profiles = sparse.stack(xp, parts, len(below) * rule.k)
    elif as_dense:
        out = xp.empty(below.shape, np.float32)

        def store(rows: slice, tile: Array) -> int:
            out[rows] = tile
            return dense.count_nonzero(backend, tile)

        return out, int(sum(Unstored(below, rule).each_tile(store, stage)))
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


def _factored(below: Rows, first: Cosines | None, rule: Rule, fast: bool, stage: str) -> Above | None:
    """The factored route, if there is one and it is both the best and accurate."""
    space, rates, count = below.space, below.backend.rates, len(below)
    if first:
        source = first.vectors
    elif isinstance(below, Stored) and isinstance(below.matrix, Csr) and rule.profile == "pearson":
        source = below  # its full profiles would be as sparse as it is, but these are not
    else:
        return None
    if isinstance(source.matrix, Csr):
        time = planner.factored_time(rates, count, len(source.matrix.data)) + below.time_per_score
    else:
        time = planner.gram_time(rates, *source.shape)
    if space.choose(planner.whole_profile_options(rates, count, time)) != "factored":
        return None
    groups = first.groups if first and rule.diagonal != "zero" else None  # a zero sets copies' profiles apart
    above: Gram | SparseFactored
    if isinstance(source.matrix, Csr):
        factors = (factors_of_vectors if first else factors_of_scores)(source)
        above = SparseFactored(below, rule, factors, groups, stage)
    else:
        above = Gram(below, rule, source.part(slice(None)), groups, fast, stage)
    return above if above.accurate else None


def _check_room(below: Rows, rule: Rule) -> bool:
    """Refuses profiles that cannot fit, before the work starts. Returns whether to hold them densely."""
    space, backend, count = below.space, below.backend, len(below)
    if rule.is_small_cut:
        as_dense, needed = False, planner.BYTES_PER_ENTRY * count * rule.k
    else:
        size = np.clip(SAMPLED_SCORES // count, *SAMPLED_ROWS)
        sample = below.take(backend.put(np.unique(np.linspace(0, count - 1, size).astype(np.int64))))
        if rule.profile in THRESHOLDED:
            rule = replace(rule, threshold=thresholds.threshold(sample, rule, ""))
        cut, entries = unit_profiles(sample, rule, False, "")
        frequencies = sparse.counts(backend.xp, cut.indices, count)
        scale = count / len(sample)
        products = float((frequencies * (frequencies - 1)).sum()) * scale**2 + entries * scale
        options = planner.product_options(backend.rates, count, count, int(entries * scale), products)
        route = space.choose(options)
        as_dense, needed = route == "dense", options[route].bytes
    require_room(needed, backend.free_bytes(), f'"{rule.profile}" profiles of {count:,} documents', ADVICE)
    return as_dense


def _held_if_it_pays(below: Rows, stage: str) -> Rows:
    """Scores that will be read several times are computed once, if they fit and cost more than reading them."""
    backend = below.backend
    if 4 * len(below) ** 2 > below.space.tile_memory // 2 or below.time_per_score < backend.rates.scan:
        return below
    scores = backend.xp.empty(below.shape, np.float32)
    below.fill(scores, stage)
    return Stored(below.space, scores, whole=True)
