"""The definitions of docs/method.md in dense float64, with no arithmetic of the package, and checks against them."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.testing import assert_allclose
from scipy import sparse

from gpusos.similarity import fitted

CUTS = ("local", "global", "hybrid", "mean")
PROFILES = ("smooth", *CUTS, "full", "pearson")
DIAGONALS = ("nearest", "keep", "zero")

ACCURACY = 1e-4  # of one product
ROUNDING = 1e-5  # a value this close to a cut, relative to the largest, may fall on either side


def dense(matrix):
    return np.array(matrix.toarray() if sparse.issparse(matrix) else matrix, dtype=np.float64)


def unit(rows):
    rows = dense(rows)
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    return rows / np.where(lengths > 0, lengths, 1)


def cosines(left, right=None):
    return unit(left) @ unit(left if right is None else right).T


def first_order(data, queries=None, precomputed=False):
    rows = data if queries is None else queries
    return dense(rows) if precomputed else cosines(rows, data)


def with_diagonal(scores, rule):
    own = np.eye(len(scores), dtype=bool)
    nearest = np.maximum(np.where(own, 0, scores).max(axis=1), scores.diagonal() / 4)
    return np.where(own, {"nearest": nearest, "keep": scores.diagonal(), "zero": 0}[rule], scores)


def with_peak_lowered(scores):
    """The "nearest" rule for new documents, which have no diagonal."""
    lowered = scores.copy()
    lowered[np.arange(len(scores)), scores.argmax(axis=1)] = np.maximum(kth(scores, 2), kth(scores, 1) / 4)
    return lowered


def kth(scores, k):
    if not 1 <= k <= scores.shape[1]:
        return np.full(len(scores), np.inf if k < 1 else -np.inf)
    return np.sort(scores, axis=1)[:, -k]


def stable_top(scores, k, own=None):
    """Columns of the best k of each row, ties to the lower one, leaving out column `own[i]` of row i."""
    ranking = np.argsort(-scores, axis=1, kind="stable")
    if own is not None:
        ranking = ranking[ranking != np.asarray(own)[:, None]].reshape(len(scores), scores.shape[1] - 1)
    return ranking[:, :k]


class Step:
    """One step up, fitted on the square matrix `below`."""

    def __init__(self, below, profile="local", keep="auto", diagonal="nearest", min_keep=10, seed=0):
        n = len(below)
        self.profile, self.diagonal = profile, diagonal
        self.rows = with_diagonal(below, diagonal)
        self.margin = ROUNDING * np.abs(below).max()
        if keep == "auto":
            keep = min(256, math.ceil(4 * math.sqrt(n))) if profile == "local" else 0.25
        self.k = min(n, keep if isinstance(keep, int) else math.ceil(keep * n - 1e-9))
        self.best = self.k if profile == "local" else min_keep
        sample = np.random.default_rng(seed).choice(n, min(4096, math.ceil(n / 5)), replace=False)
        self.threshold = {
            "global": np.sort(self.rows, axis=None)[-self.k * n],
            "hybrid": kth(self.rows[sample], self.k).mean(),
            "mean": self.rows.mean(),
        }.get(profile, np.inf)

    def new_rows(self, scores):
        return with_peak_lowered(scores) if self.diagonal == "nearest" else scores

    def profiles(self, rows):
        if self.profile == "full":
            return unit(rows)
        if self.profile == "pearson":
            varies = np.ptp(rows, axis=1, keepdims=True) > 1e-12 * np.abs(rows).max(axis=1, keepdims=True)
            return unit((rows - rows.mean(axis=1, keepdims=True)) * varies)
        kept = rows >= self.threshold
        np.put_along_axis(kept, stable_top(rows, self.best), True, axis=1)
        return unit(rows * (kept & (rows > 0)))

    def must_keep(self, rows):
        bar = np.minimum(kth(rows, self.best + 1), self.threshold) if self.best else np.full(len(rows), self.threshold)
        return rows > np.maximum(bar, 0)[:, None] + self.margin

    def may_keep(self, rows):
        return rows >= np.maximum(np.minimum(kth(rows, self.best), self.threshold), 0)[:, None] - self.margin

    def is_clear(self, rows):
        """The rows that rounding cannot cut in another way."""
        doubtful = self.may_keep(rows) & ~self.must_keep(rows) & (rows > self.margin)
        return ~doubtful.any(axis=1) | (self.profile not in CUTS)

    def assert_valid(self, profiles):
        if self.profile not in CUTS:
            assert_allclose(profiles, self.profiles(self.rows), rtol=0, atol=ACCURACY)
            return
        kept = profiles != 0
        assert (profiles >= 0).all(), "a cut kept a negative value"
        assert not (self.must_keep(self.rows) & ~kept).any(), "a value above the cut was dropped"
        assert not (kept & ~self.may_keep(self.rows)).any(), "a value below the cut was kept"
        positive = self.rows > self.margin
        assert (kept.sum(axis=1) >= np.minimum(positive.sum(axis=1), self.best)).all(), "a row kept too few"
        if self.profile == "local":
            assert kept.sum(axis=1).max() <= self.k, "a row kept too many"
        if self.profile == "global":
            assert kept.sum() >= min(positive.sum(), self.k * len(kept)), "the threshold is too high"
        assert_allclose(profiles, unit(self.rows * kept), rtol=0, atol=ACCURACY)


def largest(rows, k):
    """Each row with only its k largest positive values."""
    kept = np.zeros(rows.shape, dtype=bool)
    np.put_along_axis(kept, stable_top(rows, k), True, axis=1)
    return rows * (kept & (rows > 0))


def excess(rows, k):
    return np.maximum(largest(rows, k) - 0.999 * np.maximum(kth(rows, k + 1), 0)[:, None], 0)


class SmoothStep(Step):
    def __init__(self, below, keep="auto", **rule):
        super().__init__(below, keep=min(256, math.ceil(6 * math.sqrt(len(below)))) if keep == "auto" else keep, **rule)
        self.averaged = min(self.k, math.ceil(self.k / 8) + 1)
        self.roots = unit(np.sqrt(excess(self.rows, self.k)))

    def averages(self, rows):
        weights = largest(excess(rows, self.k), self.averaged)
        weights /= np.maximum(weights.sum(axis=1, keepdims=True), 1e-300)
        return 0.2 * unit(np.sqrt(excess(rows, self.k))) + 0.8 * weights @ self.roots

    def profiles(self, rows):
        broad = unit(np.sqrt(largest(self.averages(rows), self.k)))
        return unit(broad + 0.35 * unit(excess(rows, min(self.k, 10))))

    def is_clear(self, rows):
        """Its scores are the model's own, so only the cut of the averages can fall another way. Equal ones tie."""
        averages = self.averages(rows)
        last = kth(averages, self.k)[:, None]
        near = (abs(averages - last) < 1e-7) & (averages > 0)
        return ~(near & (averages != last)).any(axis=1) & ((near.sum(axis=1) < 2) | self._are_copies(near))

    def _are_copies(self, near):
        """Whether the columns that tie in each row are equal in every root profile, and so tie in any precision."""
        _, kinds = np.unique(self.roots.T, axis=0, return_inverse=True)
        return np.array([len(set(kinds.ravel()[row])) < 2 for row in near])

    def assert_valid(self, profiles):
        expected, clear = self.profiles(self.rows), self.is_clear(self.rows)
        assert clear.any()
        assert_allclose(profiles[clear], expected[clear], rtol=0, atol=ACCURACY)
        assert ((profiles != 0).sum(axis=1) <= self.k + 10).all()
        assert_allclose(np.linalg.norm(profiles, axis=1), np.linalg.norm(expected, axis=1), atol=ACCURACY)


def step_up(below, profile="smooth", **rule):
    return (SmoothStep if profile == "smooth" else Step)(below, profile=profile, **rule)


def term_weights(vectors, sampled=2048):
    vectors, sample = unit(vectors), np.arange(sampled) * vectors.shape[0] // sampled
    scores = vectors[sample] @ vectors.T
    scores[np.arange(sampled), sample] = 0
    one, other = np.nonzero(largest(scores, 16))
    shares = vectors[sample[one]] * vectors[other] / scores[one, other, None]
    support = (((shares > 0) * (1 - shares)).sum(axis=0) + 4) / ((vectors[sample] != 0).sum(axis=0) + 3)
    fragile = (shares.max(axis=1) > 0.5).mean()
    return 1 - fragile + fragile * support**0.25


def similarity(data, order=2, precomputed=False, **rule):
    """The whole method. Fit for comparison only where no value lies within rounding of a cut; else see `follow`."""
    scores = first_order(data, precomputed=precomputed)
    for _ in range(order - 1):
        step = step_up(scores, **rule)
        scores = cosines(step.profiles(step.rows))
    return scores


@dataclass
class Expected:
    scores: np.ndarray
    query_scores: np.ndarray | None
    clear_queries: np.ndarray | None  # the queries with no value near a cut, whose scores are therefore certain


def as_the_model_has(expected, model, order, queries=None, certain=slice(None)):
    behind = fitted(model)
    scores = behind.scores(order, None if queries is None else behind.query_vectors(queries))
    found = np.empty(scores.shape, np.float32)
    with behind.backend.active():
        scores.fill(found, "")
    found = found / np.float64(behind.documents.scale if order == 1 else 1)
    assert_allclose(found[certain], expected[certain], rtol=0, atol=ACCURACY * max(np.abs(expected).max(), 1e-30))
    return found


def follow(model, data, queries=None, crowded=False):
    """Asserts that each of a fitted model's cuts is valid, and returns the scores that follow from those cuts.

    Smooth profiles have many cuts, and `crowded` scores lie within rounding of any cut. So these start from the model's
    own scores, once those are checked.
    """
    rule = {name: getattr(model, name) for name in ("profile", "keep", "diagonal", "min_keep", "seed")}
    expected = Expected(first_order(data, precomputed=model.precomputed), None, None)
    if queries is not None:
        expected.query_scores = first_order(data, queries, model.precomputed)
        expected.clear_queries = np.ones(queries.shape[0], dtype=bool)
    for number in range(model.order - 1):
        if model.profile == "smooth" or crowded:
            expected.scores = as_the_model_has(expected.scores, model, number + 1)
            if queries is not None:
                clear = expected.clear_queries
                expected.query_scores = as_the_model_has(expected.query_scores, model, number + 1, queries, clear)
        step = step_up(expected.scores, **rule)
        profiles = dense(model.profiles(number))
        step.assert_valid(profiles)
        step.margin /= 100 if crowded else 1
        if model.profile in ("full", "pearson"):
            profiles = step.profiles(step.rows)
        expected.scores = cosines(profiles)
        if queries is not None:
            rows = step.new_rows(expected.query_scores)
            expected.query_scores = cosines(step.profiles(rows), profiles)
            expected.clear_queries &= step.is_clear(rows)
    return expected


def assert_scores(found, expected, tolerance=ACCURACY):
    assert found.dtype == np.float32
    assert found.shape == expected.shape
    assert np.isfinite(found).all()
    assert_allclose(found, expected, rtol=0, atol=tolerance)


def assert_neighbors(found, scores, k, own=None, tolerance=ACCURACY):
    """`found` is a top k of `scores`, where scores within `tolerance` may swap. With 0 it is the stable top k."""
    best = stable_top(scores, k, own)
    assert found.indices.shape == best.shape
    assert ((found.indices >= 0) & (found.indices < scores.shape[1])).all()
    assert (np.diff(np.sort(found.indices, axis=1), axis=1) > 0).all(), "a neighbour is listed twice"
    if own is not None:
        assert (found.indices != np.asarray(own)[:, None]).all(), "a document is its own neighbour"
    assert_scores(found.scores, np.take_along_axis(scores, found.indices, axis=1), tolerance)
    assert_scores(found.scores, np.take_along_axis(scores, best, axis=1), tolerance)
    falls, moves = np.diff(found.scores, axis=1), np.diff(found.indices.astype(np.int64), axis=1)
    assert ((falls < 0) | ((falls == 0) & (moves > 0))).all(), "not best first, with ties to the lower index"
    if tolerance == 0:
        np.testing.assert_array_equal(found.indices, best)


def assert_pairs(found, scores, least, tolerance=ACCURACY):
    assert isinstance(found, sparse.csr_array)
    listed = found.toarray() != 0
    assert found.nnz == listed.sum(), "a pair is stored twice, or as zero"
    assert not listed.diagonal().any()
    assert (found.data >= np.float32(least)).all()
    assert listed[(scores >= least + tolerance) & ~np.eye(len(scores), dtype=bool)].all(), "a pair is missing"
    assert_scores(found.toarray(), scores * listed, tolerance)


def assert_same_bits(found, other):
    np.testing.assert_array_equal(found.indices, other.indices)
    np.testing.assert_array_equal(found.scores, other.scores)
