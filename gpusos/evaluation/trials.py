"""Runs the methods on one collection. The vectors, the first-order scores and the SVD are computed once for all."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property, partial
from time import perf_counter
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from gpusos.base.host import TooLargeError
from gpusos.collection import Collection
from gpusos.evaluation.candidates import Candidate
from gpusos.evaluation.labels import Labels
from gpusos.evaluation.measures import Evaluation, measure
from gpusos.inputs import array_of, as_texts, is_sparse
from gpusos.model import Model
from gpusos.similarity import Similarity, first_order_of
from gpusos.vectorizers import class_of
from gpusos.vectorizers.lsa import RULES, Lsa
from gpusos.vectorizers.protocol import Vectorizer
from gpusos.vectorizers.svd import refusal_of_rules
from gpusos.vectorizers.tfidf import Tfidf, unfitted

MOST_FOR_CUBIC = {"cpu": 8_000, "cuda": 50_000}  # documents; beyond, ten such methods are a long wait
MOST_FOR_SQUARE = {"cpu": 50_000, "cuda": 500_000}  # and beyond these, so is every pass over all N² scores
SAMPLE = 5_000  # the documents that are then scored
_REHEARSED = 64
MATRICES = 4  # N×N at one time: first order, a method's profiles and its scores, and room to work


@dataclass(frozen=True)
class Trial:
    candidate: Candidate
    seconds: float  # from the vectors to all N² scores; with their ranking, if they are not held
    evaluations: list[Evaluation]  # one per labelling
    kept: float | None = None
    components: int | None = None
    rank: int | None = None


class Bench:
    """`model` is not fitted, and gives the settings that all methods share."""

    def __init__(self, model: Similarity, data: Any) -> None:
        is_lasting = isinstance(data, Collection) or array_of(data) is not None  # an iterator could not be read twice
        self.data = data if is_lasting else as_texts(data)
        self.vectorizer, self.progress = model.vectorizer, model.progress  # that counts methods here, not tiles
        terms, array = unfitted(model.vectorizer, model.device, model.threads), array_of(self.data)
        self.vectors_by: Vectorizer | None = None
        if array is None or terms.takes_matrices:
            self.vectors_by = terms
            array = terms.learn(terms.input_of(self.data) if array is None else array)
        self.shared = copy(model).set_params(order=2, profile="smooth", keep="auto", vectorizer=None, progress=None)
        self._rehearse(is_sparse(array))
        start, self.first = perf_counter(), first_order_of(self.shared, array)
        self.space, self.settings, self.count = self.first.space, self.first.settings, len(self.first)
        self.first_seconds = perf_counter() - start
        self.svd = SharedSvd(array, self.space.backend.name, self.space.threads, self.settings.seed)
        self.device = f"{self.space.backend.name} ({self.space.backend.description})"
        kind = self.space.backend.name.partition(":")[0]
        self.most_for_cubic, self.most_for_square = MOST_FOR_CUBIC[kind], MOST_FOR_SQUARE[kind]
        self.is_vast = self.count > self.most_for_square
        self.holds_scores = self.count <= self.most_for_cubic and MATRICES * 4 * self.count**2 <= self.space.memory

    def _rehearse(self, sparse: bool) -> None:
        """Loads the code on a toy collection, or the first method to need it would seem the slowest."""
        toy = np.random.default_rng(0).random((_REHEARSED, _REHEARSED), np.float32)
        toy = np.maximum(toy * (toy > 0.9), np.eye(_REHEARSED, dtype=np.float32))
        first = first_order_of(self.shared, sp.csr_array(toy) if sparse else toy)
        for changes in ({"order": 1}, {}, {"profile": "local"}, {"profile": "full"}):
            first.with_settings(**changes).store_scores()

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
            trial = self._judged(candidate, perf_counter() - seconds, self._first_order(vectors), levels)
            return replace(trial, rank=vectors.shape[1])
        if candidate.vectors:
            start, vectors = perf_counter(), self._vectorizer(candidate.vectors).fit_transform(self.data)
            return self._judged(candidate, start, self._first_order(vectors), levels)
        if candidate.order == 1:
            start, self.first = perf_counter() - self.first_seconds, self.first.with_settings(order=1)
            trial = self._judged(candidate, start, self.first, levels)
            if self.holds_scores:  # the steps up start from them, and are charged for them too
                self.first_seconds = trial.seconds
            return trial
        start = perf_counter() - self.first_seconds
        changes = {name: getattr(candidate, name) for name in ("order", "profile", "keep")}
        trial = self._judged(candidate, start, model := self.first.with_settings(**changes), levels)
        return replace(trial, kept=model.plan.kept[0], components=components(model) if candidate.is_cut else None)

    def _first_order(self, vectors: Any) -> Model:
        """In full precision, as the other methods start from."""
        return first_order_of(self.shared, vectors).with_settings(order=1)

    def _vectorizer(self, name: str) -> Any:
        """One that takes its terms as the other methods do, as far as it has that choice."""
        own = class_of(name)(device=self.space.backend.name, threads=self.space.threads, seed=self.settings.seed)
        terms: Any = getattr(self.vectorizer, "vectorizer", self.vectorizer)  # that within an `Lsa` or an `Lpp`
        if name == "glsa" and hasattr(terms, "stop_words"):
            own.set_params(stop_words=terms.stop_list if isinstance(terms, Tfidf) else terms.stop_words)
        if name == "lpp" and isinstance(terms, Tfidf):
            own.set_params(vectorizer=terms)
        return own

    def _judged(self, candidate: Candidate, start: float, model: Model, levels: Sequence[Labels]) -> Trial:
        if self.holds_scores:  # computed once, from one triangle, where the collection is small and there is room
            model.store_scores()
            model.matrix(rows=[0])  # waits for a GPU, so that the clock is right
        ready = perf_counter()
        evaluations = measure(model, levels, "")
        return Trial(candidate, (ready if self.holds_scores else perf_counter()) - start, evaluations)


class SharedSvd:
    """LSA under every rank rule from one decomposition."""

    def __init__(self, matrix: Any, device: str, threads: int | None, seed: int) -> None:
        self.matrix, self.lsa = matrix, Lsa(device=device, threads=threads, seed=seed)
        self.device = device

    def refusal(self, rank: int | str) -> str | None:
        return refusal_of_rules(self.matrix.shape, self.device) if rank in RULES else None

    def vectors(self, rank: int | str) -> tuple[np.ndarray, float]:
        """The documents, and the seconds of their decomposition."""
        if isinstance(rank, int):
            start = perf_counter()
            return copy(self.lsa).set_params(rank=rank).fit_transform(self.matrix), perf_counter() - start
        whole, seconds = self._whole
        kept, truncated = RULES[rank](whole.singular_values_), copy(whole)
        truncated.singular_values_ = whole.singular_values_[:kept]
        truncated.directions_ = np.ascontiguousarray(whole.directions_[:, :kept])
        return truncated.transform(self.matrix), seconds

    @cached_property
    def _whole(self) -> tuple[Lsa, float]:
        start = perf_counter()
        return copy(self.lsa).set_params(rank=min(self.matrix.shape)).fit(self.matrix), perf_counter() - start


def components(model: Model) -> int:
    """The pieces into which a cut breaks the collection: documents in different ones score 0 at every higher order."""
    count, piece = len(model), np.arange(len(model))
    for rows, links in model.profile_tiles():
        ours, theirs = np.repeat(piece[rows], np.diff(links.indptr)), piece[links.indices]
        apart = ours != theirs
        graph = sp.coo_array((np.ones(apart.sum(), bool), (ours[apart], theirs[apart])), (count, count))
        count, merged = connected_components(graph, directed=False)
        piece = merged[piece]
        if count == 1:
            break
    return int(count)
