import pickle

import numpy as np
import pytest
import scipy.sparse as sp

from gpusos import Lsa, Similarity, Tfidf
from gpusos.vectorizers import svd
from gpusos.vectorizers.lsa import RULES
from tests.saving.samples import QUERIES, TEXTS


@pytest.fixture(params=["exact", "randomised"])
def method(request, monkeypatch):
    if request.param == "randomised":
        monkeypatch.setattr(svd, "_ALWAYS_EXACT", 0)


def decaying(rows=120, columns=150, rank=60):
    random = np.random.default_rng(0)
    left, right = (np.linalg.qr(random.standard_normal((size, rank)))[0] for size in (rows, columns))
    return (left * 0.85 ** np.arange(rank)) @ right.T


@pytest.mark.parametrize("layout", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("shape", [(120, 150), (150, 120)])
def test_vectors_are_u_times_sigma(device, method, layout, shape):
    matrix, lsa = decaying(*shape), Lsa(5, device=device)
    vectors = lsa.fit_transform(layout(matrix))
    left, values, _ = np.linalg.svd(matrix)
    expected = left[:, :5] * values[:5]
    assert (lsa.rank_, vectors.dtype) == (5, np.float32)
    np.testing.assert_allclose(lsa.singular_values_, values[:5], rtol=1e-5)
    np.testing.assert_allclose(vectors, expected * np.sign((vectors * expected).sum(axis=0)), atol=2e-5)


def test_signs_depend_on_no_method_seed_or_device(device, monkeypatch):
    exact = Lsa(5, device="cpu").fit_transform(decaying())
    monkeypatch.setattr(svd, "_ALWAYS_EXACT", 0)
    for seed in (0, 1):
        np.testing.assert_allclose(Lsa(5, device=device, seed=seed).fit_transform(decaying()), exact, atol=2e-5)


def test_threads_change_no_bit():
    matrix = sp.random_array((2500, 3000), density=0.003, random_state=np.random.default_rng(0))
    one, three = (Lsa(5, device="cpu", threads=threads).fit_transform(matrix) for threads in (1, 3))
    np.testing.assert_array_equal(one, three)


@pytest.mark.parametrize("scale", [1e-25, 1, 1e25])
def test_a_rank_above_that_of_the_matrix_is_reduced(device, method, scale):
    lsa = Lsa(8, device=device).fit(scale * decaying(rank=3))
    np.testing.assert_allclose(lsa.singular_values_, scale * 0.85 ** np.arange(3), rtol=1e-5)


def test_full_rank_equals_first_order(device):
    model = Similarity(order=1, vectorizer=Lsa(), device=device).fit(TEXTS)
    assert model.vectorizer_.rank_ == 8  # one text is a copy, and one is empty
    np.testing.assert_allclose(model.matrix(), Similarity(order=1, device=device).fit(TEXTS).matrix(), atol=1e-5)


@pytest.mark.parametrize("name", RULES)
def test_a_rule_keeps_the_first_dimensions_of_the_whole_spectrum(device, name):
    whole, lsa = Lsa(device=device), Lsa(name, device=device)
    vectors = whole.fit_transform(TEXTS)[:, : RULES[name](whole.singular_values_)]
    np.testing.assert_allclose(lsa.fit_transform(TEXTS), vectors, atol=1e-6)


def test_a_rule_is_refused_beyond_the_limit(device):
    size = 1 + (5_000 if device == "cpu" else 20_000)
    with pytest.raises(ValueError, match=f"whole spectrum.*got {size:,}.*as a number"):
        Lsa("elbow", device=device).fit(sp.eye_array(size))


def test_the_limit_is_on_the_shorter_side():
    assert Lsa("percentile", device="cpu").fit(decaying(6000, 4, rank=4)).rank_ == 3


def test_new_texts_are_folded_in_as_the_fitted_ones_were(device):
    lsa = Lsa(3, device=device)
    vectors = lsa.fit_transform(TEXTS)
    np.testing.assert_array_equal(lsa.transform([TEXTS[4], "unheard", TEXTS[0]]), vectors[[7, 9, 0]])
    assert not vectors[9].any()
    assert lsa.transform([]).shape == (0, 3)


def test_a_document_outside_every_dimension_is_zero_and_not_noise(device, method):
    matrix = sp.block_diag([sp.csr_array(decaying()), [[0.05]]], format="csr")
    assert Lsa(5, device=device).fit_transform(matrix).any(axis=1).tolist() == [True] * 120 + [False]


def test_similarity_lends_its_device_and_threads_unless_they_are_set(device):
    given = Lsa(3, vectorizer=Tfidf(min_df=2))
    lsa = Similarity(vectorizer=given, device=device, threads=1).fit(TEXTS).vectorizer_
    assert (lsa.device, lsa.threads, lsa.vectorizer_.threads, lsa.vectorizer_.min_df) == (device, 1, 1, 2)
    assert (given.device, given.threads, hasattr(given, "rank_")) == (None, None, False)
    lsa = Similarity(vectorizer=Lsa(3, device="cpu", threads=2), device=device, threads=1).fit(TEXTS).vectorizer_
    assert (lsa.device, lsa.threads) == ("cpu", 2)


def test_similarity_reduces_a_matrix_and_its_queries(device):
    matrix, lsa = decaying(), Lsa(5, device=device)
    model = Similarity(vectorizer=lsa, device=device).fit(matrix[:100])
    expected = Similarity(device=device).fit(lsa.fit_transform(matrix[:100])).matrix(lsa.transform(matrix[100:]))
    np.testing.assert_array_equal(model.matrix(matrix[100:]), expected)


def test_a_pickle_gives_the_same_vectors():
    lsa = Lsa(3, device="cpu").fit(TEXTS)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(lsa)).transform(QUERIES), lsa.transform(QUERIES))


@pytest.mark.parametrize(
    ("settings", "data", "error", "message"),
    [
        ({"rank": 0}, TEXTS, ValueError, "rank must be at least 1"),
        ({"rank": 0.5}, TEXTS, TypeError, "rank must be an integer"),
        ({"rank": "knee"}, TEXTS, ValueError, "'elbow', 'variance', 'percentile', 'mean'; got 'knee'"),
        ({"vectorizer": "tfidf"}, TEXTS, TypeError, "vectorizer must have"),
        ({}, [], ValueError, "no documents"),
        ({}, np.ones((0, 3)), ValueError, "no documents"),
        ({}, np.array([[1, 0], [0, np.nan]]), ValueError, "NaN or infinity in row 1"),
    ],
)
def test_bad_input_is_named(settings, data, error, message):
    with pytest.raises(error, match=message):
        Lsa(device="cpu", **settings).fit(data)


def test_zeros_are_refused(device, method):
    with pytest.raises(ValueError, match="only zeros"):
        Lsa(2, device=device).fit(sp.csr_array((120, 150)))


def test_transform_needs_what_was_fitted():
    lsa = Lsa(2, device="cpu")
    with pytest.raises(ValueError, match="not fitted"):
        lsa.transform(TEXTS)
    with pytest.raises(TypeError, match="150 columns, not texts"):
        lsa.fit(decaying()).transform(TEXTS)
    with pytest.raises(ValueError, match="fitted on 150 columns"):
        lsa.transform(np.ones((2, 3)))
