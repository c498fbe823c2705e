"""The quality of each document's ranking of all the others. The first three measures are Cribbin's."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from gpusos.backends.protocol import Array
from gpusos.engine.planner import BYTES_PER_SCORE
from gpusos.engine.rows import Rows
from gpusos.engine.workspace import slices
from gpusos.evaluation.labels import Labels, relation
from gpusos.evaluation.ranking import Ranking
from gpusos.similarity import Similarity, fitted

NEAR, FAR = 5, 20


@dataclass(frozen=True, eq=False)
class Evaluation:
    """Arrays with a value per document; NaN for one that is related to no other.

    Attributes:
        trustworthiness: The share of its 5 nearest neighbours that are related.
        continuity: The share of its related documents that are among its 20 nearest.
        f: The harmonic mean of those two.
        precision_at_20: The share of its 20 nearest that are related.
        average_precision: The precision at the rank of each related document, averaged.
    """

    trustworthiness: np.ndarray
    continuity: np.ndarray
    f: np.ndarray
    precision_at_20: np.ndarray
    average_precision: np.ndarray

    @property
    def scored(self) -> np.ndarray:
        return ~np.isnan(self.f)

    @property
    def means(self) -> dict[str, float]:
        return {name: float(np.nanmean(getattr(self, name))) for name in MEASURES}

    def __repr__(self) -> str:
        means = ", ".join(f"{name} {mean:.3f}" for name, mean in self.means.items())
        return f"<Evaluation of {self.scored.sum():,} documents: {means}>"


MEASURES = tuple(field.name for field in fields(Evaluation))


def evaluate(model: Similarity, labels: Any, *, separator: str | None = None) -> Evaluation:
    """How well a fitted model's neighbours agree with labels.

    `labels` has a label, a list of labels or None for each document, or names a column of the fitted Collection.
    With a `separator`, such as ";", a string holds several labels.
    """
    engine = fitted(model).engine
    levels = [Labels(labels, len(engine.data), model.collection_, separator)]
    return engine.space.retrying(lambda: measure(engine.scores(None, None), levels, "evaluating"))[0]


def measure(scores: Rows, levels: Sequence[Labels], stage: str) -> list[Evaluation]:
    """Judges the rankings of the scored documents, by each labelling."""
    backend, xp = scores.backend, scores.backend.xp
    relations = [relation(backend, labels) for labels in levels]
    positions = np.flatnonzero(np.any([labels.scored for labels in levels], axis=0))
    on_device = backend.put(positions)
    judged = scores if len(positions) == len(scores) else scores.take(on_device)
    # Ranking goes over its rows many times, so it takes few enough to stay in a CPU's cache.
    height = scores.space.tile_rows(len(judged), 4 * BYTES_PER_SCORE * len(scores))

    def judge(rows: slice, tile: Array) -> np.ndarray:
        own = on_device[rows]
        by_level = [
            xp.hstack([_measures(Ranking(xp, tile[at], related(own[at]), own[at])) for at in slices(len(own), height)])
            for related in relations
        ]
        return backend.get(xp.stack(by_level))

    found = np.empty((len(levels), len(MEASURES), len(scores)))
    found[:, :, positions] = np.concatenate(list(judged.each_tile(judge, stage)), axis=2)
    return [Evaluation(*np.where(labels.scored, values, np.nan)) for labels, values in zip(levels, found, strict=True)]


def _measures(ranking: Ranking) -> Array:
    """(measures, rows)."""
    xp, others = ranking.xp, ranking.width - 1
    near, far, related = min(NEAR, others), min(FAR, others), xp.maximum(ranking.hits, 1)
    trustworthiness, found = ranking.hits_among_first(near) / near, ranking.hits_among_first(far)
    continuity = found / related
    f = 2 * trustworthiness * continuity / xp.where(continuity > 0, trustworthiness + continuity, 1)
    return xp.stack([trustworthiness, continuity, f, found / far, xp.minimum(ranking.summed_precision() / related, 1)])
