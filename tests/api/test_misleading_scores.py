"""Input that would give confident and wrong scores."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer
from sklearn.metrics import pairwise_distances
from sklearn.neighbors import KNeighborsTransformer
from sklearn.pipeline import make_pipeline

from gpusos import Similarity, Tfidf, load

POINTS = np.random.default_rng(0).normal(size=(60, 5))[np.r_[:58, 0, 1]]


def test_unknown_words_count_in_the_length_of_a_query(device):
    model = Similarity(1, device=device).fit(["Acme Widgets Inc", "Globex Inc", "H&M Inc"])
    common, rare = np.log(4 / 3), np.log(4)
    found = model.neighbors(1, queries=["Zzyzx Inc", "the Inc"])
    assert_array_equal(found.indices, [[2], [2]])
    assert_allclose(found.scores[:, 0], [common / np.hypot(common, rare), 1], rtol=1e-6)


@pytest.mark.parametrize(
    "distances",
    [
        KNeighborsTransformer(n_neighbors=8).fit_transform(POINTS),
        KNeighborsTransformer(n_neighbors=8, metric="manhattan").fit_transform(
            POINTS.round() * 3 + POINTS.round(1) * 10
        ),
        pairwise_distances(POINTS, metric="cosine"),
        pairwise_distances(POINTS).astype(np.float32) + 1e-7 * np.eye(60),
    ],
    ids=["graph", "graph of whole numbers", "matrix", "rounded"],
)
def test_distances_are_not_taken_for_similarities(distances):
    with pytest.raises(ValueError, match=r"looks like distances.*1 - d"):
        Similarity(precomputed=True, device="cpu").fit(distances)


@pytest.mark.parametrize("least", [0, 1], ids=["with zeros", "all cited together"])
@pytest.mark.parametrize("layout", [np.asarray, sp.csr_array])
def test_cocitations_may_have_a_cleared_diagonal(layout, least):
    counts = np.random.default_rng(1).integers(least, 4, (20, 20))
    counts = layout(counts + counts.T + np.eye(20, dtype=int))
    counts[np.arange(20), np.arange(20)] = 0
    assert Similarity(precomputed=True, device="cpu").fit(counts).neighbors(3).scores.min() > 0


def test_other_similarities_may_have_one_if_the_user_says_so():
    scores = np.exp(-pairwise_distances(POINTS)) - np.eye(60)
    assert Similarity(precomputed=True, diagonal="zero", device="cpu").fit(scores).neighbors(3).scores.min() > 0


def test_another_librarys_transformer_is_applied_to_a_matrix(tmp_path):
    reducer = TruncatedSVD(2, random_state=0)
    model = Similarity(1, vectorizer=reducer, device="cpu").fit(POINTS)
    expected = Similarity(1, device="cpu").fit(reduced := reducer.fit_transform(POINTS))
    assert_array_equal(model.matrix(), expected.matrix())
    model.save(tmp_path / "model")
    for asked in (model, load(tmp_path / "model", device="cpu", vectorizer=reducer)):
        assert_allclose(asked.matrix(POINTS[:3]), expected.matrix(reduced[:3]), atol=1e-6)


def test_a_vectorizer_of_texts_is_passed_over_or_refused_for_a_matrix():
    class Lengths:
        def fit_transform(self, texts):
            return [[len(text.split())] for text in texts]

        transform = fit_transform

    hashed = Similarity(vectorizer=make_pipeline(HashingVectorizer(), TfidfTransformer()), device="cpu")
    assert_array_equal(hashed.fit(POINTS).matrix(), Similarity(device="cpu").fit(POINTS).matrix())
    hashed.fit(["red apple", "green apple"])
    assert len(hashed.explain(0, 1).terms) == 1 and hashed.matrix([]).shape == (0, 2)
    with pytest.raises(TypeError, match=r"vectorizer cannot take a matrix.*leave it out"):
        Similarity(vectorizer=Lengths(), device="cpu").fit(POINTS)


def test_a_subclass_that_rewrites_words_keeps_its_scores():
    class French(Tfidf):
        def transform(self, texts):
            return super().transform([str(text).replace("pomme", "apple") for text in texts])

    model = Similarity(1, vectorizer=French(), device="cpu").fit(["red apple", "blue sky"])
    assert model.matrix(["pomme"])[0, 0] == pytest.approx(0.5**0.5)
