"""The quality of each document's ranking of all the others. The first three measures are Cribbin's."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from types import ModuleType
from typing import Any

import numpy as np

from gpusos.backends.protocol import Array
from gpusos.engine.rows import Rows
from gpusos.evaluation.labels import Labels, Relation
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


def evaluate(model: Similarity, labels: Any) -> Evaluation:
    """How well a fitted model's neighbours agree with labels.

    `labels` has a label, a list of labels or None for each document, or names a column of the fitted Collection.
    """
    engine = fitted(model).engine
    levels = [Labels(labels, len(engine.data), model.collection_)]
    return engine.space.retrying(lambda: measure(engine.scores(None, None), levels, "evaluating"))[0]


def measure(scores: Rows, levels: Sequence[Labels], stage: str) -> list[Evaluation]:
    """Ranks the collection against itself once, and judges that by each labelling."""
    backend, xp = scores.backend, scores.backend.xp
    relations = [Relation(backend, labels) for labels in levels]

    def judge(rows: slice, tile: Array) -> np.ndarray:
        order = _ranking(xp, tile, scores.own_of(rows))
        order += xp.arange(len(tile))[:, None] * tile.shape[1]  # positions in the flattened tile
        return np.array([backend.get(_measures(xp, relation.tile(rows).take(order))) for relation in relations])

    found = np.concatenate(list(scores.each_tile(judge, stage)), axis=2)
    return [Evaluation(*np.where(labels.scored, values, np.nan)) for labels, values in zip(levels, found, strict=True)]


def _ranking(xp: ModuleType, tile: Array, own: Array) -> Array:
    """Each row's other columns: best first, ties to the lower. One sort of packed keys beats a stable argsort."""
    tile[xp.arange(len(tile)), own] = -np.inf
    bits = (np.float32(0) - tile).view(np.int32)  # also turns -0.0 into 0.0
    bits ^= (bits >> 31) & 0x7FFFFFFF  # now the integers are ordered as the floats are
    keys = bits.astype(np.int64)
    keys <<= 32
    keys |= xp.arange(tile.shape[1])
    keys.sort(axis=1)
    return keys[:, :-1] & 0xFFFFFFFF


def _measures(xp: ModuleType, hits: Array) -> Array:
    """(measures, rows), from whether the document at each rank is related."""
    others = hits.shape[1]
    near, far = min(NEAR, others), min(FAR, others)
    found = xp.cumsum(hits, axis=1, dtype=np.int32)
    related = xp.maximum(found[:, -1], 1)
    trustworthiness, continuity, precision = (
        found[:, near - 1] / near,
        found[:, far - 1] / related,
        found[:, far - 1] / far,
    )
    f = 2 * trustworthiness * continuity / xp.where(continuity > 0, trustworthiness + continuity, 1)
    found *= hits
    average = (found / xp.arange(1.0, others + 1)).sum(axis=1) / related
    return xp.stack([trustworthiness, continuity, f, precision, average])
