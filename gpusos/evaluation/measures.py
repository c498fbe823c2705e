"""The quality of each document's ranking of all the others. The first three measures are Cribbin's.

Equal scores have no order. Taking them by position would let a file that is sorted by label decide the result, so what
depends on their order is averaged over all orders (McSherry and Najork, 2008). That leaves only the scores to be
sorted, each with one bit for being related, and only the related documents and the ties to be looked at afterwards.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from types import ModuleType
from typing import NamedTuple

import numpy as np

from gpusos.backends.protocol import Array
from gpusos.base.host import slices
from gpusos.evaluation.labels import GivenLabels, Labels, relation
from gpusos.model import Model
from gpusos.similarity import Similarity, fitted

NEAR, FAR = 5, 20


@dataclass(frozen=True, eq=False)
class Evaluation:
    """What `evaluate` returns: arrays with a value per document, which is NaN for one that is related to no other.

    Attributes
    ----------
    trustworthiness : array
        The share of its 5 nearest neighbours that are related.
    continuity : array
        The share of its related documents that are among its 20 nearest.
    f : array
        The harmonic mean of those two.
    precision_at_20 : array
        The share of its 20 nearest that are related.
    average_precision : array
        The precision at the rank of each related document, averaged.

    Examples
    --------
    >>> model = gpusos.Similarity(order=1).fit(["red apple", "green apple", "blue sky"])
    >>> gpusos.evaluate(model, ["fruit", "fruit", "weather"]).average_precision.tolist()
    [1.0, 1.0, nan]
    """

    trustworthiness: np.ndarray
    continuity: np.ndarray
    f: np.ndarray
    precision_at_20: np.ndarray
    average_precision: np.ndarray

    @property
    def scored(self) -> np.ndarray:
        """Whether each document is related to another, and so has values."""
        return ~np.isnan(self.f)

    @property
    def means(self) -> dict[str, float]:
        """The mean of each measure over the scored documents, by its name."""
        return {name: float(np.nanmean(getattr(self, name))) for name in MEASURES}

    def __repr__(self) -> str:
        means = ", ".join(f"{name} {mean:.3f}" for name, mean in self.means.items())
        return f"<Evaluation of {self.scored.sum():,} documents: {means}>"


MEASURES = tuple(field.name for field in fields(Evaluation))


def evaluate(model: Similarity, labels: GivenLabels, *, separator: str | None = None) -> Evaluation:
    """Measures how well a model's neighbours agree with labels. Documents that share a label are related.

    Parameters
    ----------
    model : Similarity
        A fitted model.
    labels : sequence or str
        A label, a list of labels or None for each document; or the name of a column of the fitted `Collection`.
    separator : str, optional
        Such as ";", if a string holds several labels.

    Returns
    -------
    Evaluation

    Examples
    --------
    >>> model = gpusos.Similarity(order=1).fit(["red apple", "green apple", "blue sky"])
    >>> gpusos.evaluate(model, ["fruit", "fruit", "weather"]).means["average_precision"]
    1.0
    """
    behind = fitted(model)
    levels = [Labels(labels, len(behind), behind.collection, separator)]
    return behind.space.retrying(lambda: measure(behind, levels, "evaluating"))[0]


def measure(model: Model, levels: Sequence[Labels], stage: str) -> list[Evaluation]:
    """Judges the rankings of the scored documents, by each labelling."""
    scores, backend, xp = model.scores(), model.backend, model.backend.xp
    relations = [relation(model, labels) for labels in levels]
    positions = np.flatnonzero(np.any([labels.scored for labels in levels], axis=0))
    on_device = backend.put(positions)
    judged = scores if len(positions) == len(scores) else scores.take(on_device)
    # Ranking goes over its rows many times, so it takes few enough to stay in a CPU's cache.
    height = model.space.tiles(len(judged), 4 * len(scores))[0].stop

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


def _measures(ranking: "Ranking") -> Array:
    """(measures, rows)."""
    xp, others = ranking.xp, ranking.width - 1
    near, far, related = min(NEAR, others), min(FAR, others), xp.maximum(ranking.hits, 1)
    trustworthiness, found = ranking.hits_among_first(near) / near, ranking.hits_among_first(far)
    continuity = found / related
    f = 2 * trustworthiness * continuity / xp.where(continuity > 0, trustworthiness + continuity, 1)
    return xp.stack([trustworthiness, continuity, f, found / far, xp.minimum(ranking.summed_precision() / related, 1)])


class _Ties(NamedTuple):
    """Runs of two or more equal scores, with a hit among them."""

    rows: Array
    before: Array  # documents that rank higher
    size: Array
    hits_before: Array
    hits: Array


class Ranking:
    """Of a tile of scores. `related` has its shape, and `own` is each row's own column.

    A *hit* is a related document, and a *place* is a position in the sorted and flattened tile.
    """

    def __init__(self, xp: ModuleType, tile: Array, related: Array, own: Array) -> None:
        self.xp, (self.height, self.width) = xp, tile.shape
        keys = _sorted_keys(xp, tile, related, own).ravel()
        is_hit = (keys.astype(np.uint8) & 1).view(bool)
        keys >>= 1
        repeats = xp.zeros(len(keys) + 1, bool)  # whether a place has the score of the one before
        xp.equal(keys[1:], keys[:-1], out=repeats[1:-1])

        self._hit_places = xp.flatnonzero(is_hit)
        self._first_hits = xp.searchsorted(self._hit_places, xp.arange(self.height + 1) * self.width)
        self._is_untied_hit = is_hit & ~(repeats[1:] | repeats[:-1])
        self._ties = self._ties_of(repeats, is_hit)

    @property
    def hits(self) -> Array:
        return self.xp.diff(self._first_hits)

    def hits_among_first(self, k: int) -> Array:
        ties, untied = self._ties, self._is_untied_hit.reshape(self.height, -1)[:, :k].sum(axis=1)
        inside = self.xp.minimum(self.xp.maximum(k - ties.before, 0), ties.size)
        return untied + self._by_row(ties.rows, ties.hits * inside / ties.size)

    def summed_precision(self) -> Array:
        """The precision at the rank of each hit, added up."""
        xp, ties = self.xp, self._ties
        numbers = xp.flatnonzero(self._is_untied_hit[self._hit_places])
        places = self._hit_places[numbers]
        rows = places // self.width
        untied = (numbers - (self._first_hits - 1)[rows]) / (places - rows * self.width + 1)

        # A tie's j-th place is a hit with chance hits / size. Then each of the j - 1 before it is one with chance
        # `others`, and its precision is (hits_before + 1 + (j - 1) others) / (before + j). This sums over j.
        harmonic = xp.concatenate([xp.zeros(1), xp.cumsum(1 / xp.arange(1.0, self.width + 1))])
        others = (ties.hits - 1) / (ties.size - 1)
        inverse_ranks = harmonic[ties.before + ties.size] - harmonic[ties.before]
        tied = (ties.hits_before + 1 - others * (ties.before + 1)) * inverse_ranks + others * ties.size
        return self._by_row(rows, untied) + self._by_row(ties.rows, tied * ties.hits / ties.size)

    def _ties_of(self, repeats: Array, is_hit: Array) -> _Ties:
        xp = self.xp
        edges = xp.flatnonzero(repeats[1:] != repeats[:-1])
        matters = is_hit[edges[1::2]]  # hits come last among equals
        starts, stops = edges[::2][matters], edges[1::2][matters] + 1
        rows = starts // self.width
        first, last = xp.searchsorted(self._hit_places, starts), xp.searchsorted(self._hit_places, stops)
        return _Ties(rows, starts - rows * self.width, stops - starts, first - self._first_hits[rows], last - first)

    def _by_row(self, rows: Array, values: Array) -> Array:
        # CuPy's bincount refuses an empty array.
        return self.xp.bincount(rows, values, self.height) if len(rows) else self.xp.zeros(self.height)


def _sorted_keys(xp: ModuleType, tile: Array, related: Array, own: Array) -> Array:
    """Integers that rise as the scores fall, with the last bit set for a hit. A row's own column ends it, as no hit."""
    bits, least = tile.view(np.int32), float(tile.min())
    is_wide = max(-least, float(tile.max())) > 1  # only precomputed scores need a 33rd bit
    factors = -2 if least >= 0 else (bits >> 31 | 1) * np.int32(-2)
    keys = ((bits & 0x7FFFFFFF).astype(np.int64) if is_wide else bits) * factors  # doubling drops the sign bit
    keys |= related
    keys[xp.arange(len(tile)), own] = np.iinfo(keys.dtype).max - 1
    keys.sort(axis=1)
    return keys
