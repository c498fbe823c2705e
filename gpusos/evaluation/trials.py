"""Runs the methods on one collection. The vectors, the first-order scores and the SVD are computed once for all."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from time import perf_counter
from typing import Any

import numpy as np

from gpusos.base.sizes import TooLargeError
from gpusos.engine.model import Model
from gpusos.engine.profiles import kept_per_row
from gpusos.engine.rows import Rows
from gpusos.engine.steps import Step, fit_step
from gpusos.engine.stored import Stored
from gpusos.evaluation.candidates import Candidate
from gpusos.evaluation.connectivity import components
from gpusos.evaluation.labels import Labels
from gpusos.evaluation.measures import Evaluation, measure
from gpusos.evaluation.shared_svd import SharedSvd
from gpusos.fitting.settings import Settings
from gpusos.intake import arrays
from gpusos.intake.arrays import array_of
from gpusos.intake.intake import Intake
from gpusos.semantics.kinds import VECTORIZERS
from gpusos.similarity import Similarity
from gpusos.vectors.texts import as_texts
from gpusos.vectors.tfidf import Tfidf

MOST_FOR_CUBIC = {"cpu": 8_000, "cuda": 50_000}  # documents; beyond, ten such methods are a long wait
MOST_FOR_SQUARE = {"cpu": 50_000, "cuda": 500_000}  # and beyond these, so is every pass over all N² scores
SAMPLE = 5_000  # the documents that are then scored
_FIRST_ORDER = {"order": 1, "profile": "local", "keep": "auto"}
MATRICES = 4  # N×N at one time: first order, a method's profiles and its scores, and room to work


@dataclass(frozen=True)
class Trial:
    candidate: Candidate
    seconds: float  # of its own work, up to all N² scores; with their ranking, if they are not held
    evaluations: list[Evaluation]  # one per labelling
    kept: float | None = None
    components: int | None = None
    rank: int | None = None


class Bench:
    """`model` is not fitted, and gives the settings that all methods share."""

    def __init__(self, model: Similarity, data: Any) -> None:
        self.settings = settings = Settings(model.get_params(deep=False) | _FIRST_ORDER)
        self.space = settings.open().space
        self.progress, self.space.progress = self.space.progress, None  # it counts methods here, not tiles
        self.data = as_texts(data) if array_of(data) is None else data  # an iterator could not be read twice
        self.array = settings.vectors(self.data)[0]
        self.svd = SharedSvd(self.array, self.space.backend.name, settings.threads, settings.seed)
        self.count = arrays.checked_shape("data", self.array)[0]
        self.device = f"{self.space.backend.name} ({self.space.backend.description})"
        kind = self.space.backend.name.partition(":")[0]
        self.most_for_cubic, self.most_for_square = MOST_FOR_CUBIC[kind], MOST_FOR_SQUARE[kind]
        self.is_vast = self.count > self.most_for_square
        self.holds_scores = self.count <= self.most_for_cubic and MATRICES * 4 * self.count**2 <= self.space.memory

    def run(
        self, candidates: Sequence[Candidate], levels: Sequence[Labels], spare_time: bool
    ) -> tuple[list[Trial], dict[str, str]]:
        """The trials, and why the other methods were left out. The first candidate is first order."""
        if self.is_vast:
            levels = [labels.sampled(SAMPLE, self.settings.seed) for labels in levels]
        trials, left_out = [], {}
        for done, candidate in enumerate(candidates):
            if self.progress:
                self.progress(candidate.name, done, len(candidates))
            if reason := self._objection(candidate, spare_time):
                left_out[candidate.name] = reason
                continue
            try:
                trials.append(self.space.retrying(partial(self._trial, candidate, levels)))
            except TooLargeError as error:
                if not trials:
                    raise
                left_out[candidate.name] = str(error)
        if self.progress:
            self.progress("compared", len(candidates), len(candidates))
        return trials, left_out

    def _objection(self, candidate: Candidate, spare_time: bool) -> str | None:
        if spare_time and candidate.is_cubic and self.count > self.most_for_cubic:
            return f"its time grows with N³, so above {self.most_for_cubic:,} documents it runs only when it is named"
        if spare_time and candidate.is_uncut and self.is_vast:
            return f"it needs all N² scores, so above {self.most_for_square:,} documents it runs only when it is named"
        if candidate.vectors == "lpp" and self.settings.precomputed:
            return "it needs vectors, not precomputed scores"
        if candidate.vectors not in (None, "lpp") and array_of(self.data) is not None:
            return "it needs texts"
        if candidate.rank is None:
            return None
        if self.settings.precomputed:
            return "LSA needs vectors, not precomputed scores"
        return self.svd.refusal(candidate.rank)

    def _trial(self, candidate: Candidate, levels: Sequence[Labels]) -> Trial:
        if candidate.rank is not None:
            vectors, seconds = self.svd.vectors(candidate.rank)
            start = perf_counter()
            trial = self._judged(candidate, self._fitted(vectors).orders[0], start, levels)
            return replace(trial, seconds=trial.seconds + seconds, rank=vectors.shape[1])
        start = perf_counter()
        if candidate.vectors:
            vectors = self._vectorizer(candidate.vectors).fit_transform(self.data)
            return self._judged(candidate, self._fitted(vectors).orders[0], start, levels)
        if candidate.order == 1:
            return self._judged(candidate, self._first_scores, start, levels)
        steps = self._steps(candidate)
        trial = self._judged(candidate, steps[-1].above.rows, start, levels)
        profiles = steps[0].profiles
        pieces = components(profiles) if candidate.is_cut and isinstance(profiles, Stored) else None
        return replace(trial, kept=steps[0].kept, components=pieces)

    def _vectorizer(self, name: str) -> Any:
        """One that takes its terms as the other methods do, as far as it has that choice."""
        settings, shared = self.settings, self.settings.params["vectorizer"]
        own = VECTORIZERS[name](device=self.space.backend.name, threads=settings.threads, seed=settings.seed)
        terms = getattr(shared, "vectorizer", shared)  # that within an `Lsa` or an `Lpp`
        if name == "glsa" and hasattr(terms, "stop_words"):
            own.set_params(stop_words=terms.stop_words)
        if name == "lpp" and isinstance(terms, Tfidf):
            own.set_params(vectorizer=terms)
        return own

    def _judged(self, candidate: Candidate, scores: Rows, start: float, levels: Sequence[Labels]) -> Trial:
        scores = self._held(scores)
        ready = perf_counter()
        evaluations = measure(scores, levels, "")
        return Trial(candidate, (ready if self.holds_scores else perf_counter()) - start, evaluations)

    def _steps(self, candidate: Candidate) -> list[Step]:
        method, k = self._first.method, kept_per_row(candidate.profile, candidate.keep, self.count)
        rule = replace(method.rule, profile=candidate.profile, k=k)

        def fast(order: int) -> bool:
            return self.settings.fast and order == candidate.order

        steps = [fit_step(self._first_scores, self._first.first, rule, method.seed, fast(2), "")]
        if candidate.order == 3:
            steps.append(fit_step(steps[0].above.rows, None, rule, method.seed, fast(3), ""))
        return steps

    @cached_property
    def _first(self) -> Model:
        return self._fitted(self.array)

    @cached_property
    def _first_scores(self) -> Rows:
        return self._held(self._first.orders[0])

    def _fitted(self, array: Any) -> Model:
        """First order, in full precision because cuts follow."""
        intake = Intake.of(self.space, array, None, self.settings.precomputed, False, self.settings.diagonal)
        method = replace(self.settings.method(self.count, arrays.is_sparse(array)), fast=False)
        return Model.fit(self.space, intake.prepared(self.space, "data", array), method)

    def _held(self, scores: Rows) -> Rows:
        """Computed once, from one triangle, where the collection is small and there is room."""
        if not self.holds_scores or isinstance(scores, Stored):
            return scores
        matrix = self.space.backend.xp.empty(scores.shape, np.float32)
        scores.fill(matrix, "")
        self.space.backend.get(matrix[-1])  # waits for a GPU, so that the clock is right
        return Stored(self.space, matrix, whole=True)
