"""Many short texts: smooth profiles are made from the cosines under learnt term weights."""

import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

import gpusos
from gpusos import Similarity
from gpusos.engine import term_weights
from gpusos.similarity import fitted
from tests import reference


def titles(count, seed=0):
    """Each has two of its topic's six words, and two rare words that belong to no topic and weigh more."""
    random = np.random.default_rng(seed)
    topics = random.integers(5, size=count)
    columns = np.hstack(
        [6 * topics[:, None] + random.integers(6, size=(count, 2)), random.integers(30, 30 + count // 15, (count, 2))]
    )
    values = random.uniform(0.8, 1.2, columns.shape) * [1, 1, 2, 2]
    return sp.csr_array((values.ravel(), (np.repeat(np.arange(count), 4), columns.ravel()))), topics


@pytest.fixture
def small(monkeypatch):
    monkeypatch.setattr(term_weights, "FEWEST_DOCUMENTS", 201)
    monkeypatch.setattr(term_weights, "SAMPLED", 100)
    return titles(300)[0]


def test_they_follow_their_definition(device, small):
    model, weights = Similarity(profile="smooth", device=device).fit(small), reference.term_weights(small, 100)
    assert weights.max() > 1.2 * weights.min()
    assert_allclose(fitted(model).state().steps[0].term_weights, weights, rtol=1e-5)
    expected = reference.similarity(small.toarray() * weights)
    assert np.quantile(np.abs(model.matrix() - expected), 0.99) < reference.ACCURACY


def test_beside_embeddings_the_terms_learn_the_same_weights_and_keep_their_share(device, small):
    views = gpusos.Views([(small, 2), (np.random.default_rng(0).normal(size=(300, 48)), 1)])
    model = Similarity(vectorizer=views, device=device).fit(["text"] * 300)
    (found, rest), weights = (
        np.split(fitted(model).state().steps[0].term_weights, [-48]),
        reference.term_weights(small, 100),
    )
    unit = small.toarray() / np.linalg.norm(small.toarray(), axis=1, keepdims=True)
    assert_allclose(found, weights / np.sqrt(np.square(unit * weights).sum(axis=1).mean()), rtol=1e-4)
    assert (rest == 1).all()


def test_first_order_stays_the_plain_cosine(device, small):
    model, plain = (
        Similarity(profile="smooth", device=device).fit(small),
        Similarity(1, device=device).fit(small).neighbors(5),
    )
    assert_array_equal(model.cosines(np.arange(300), plain.indices[:, 0]), plain.scores[:, 0])
    assert_array_equal(fitted(model).nearest(5).columns, plain.indices)


def test_a_copy_gets_the_same_bits_however_the_model_came(device, small, tmp_path):
    model = Similarity(profile="smooth", device="cpu").fit(small)
    model.save(tmp_path / "model")
    others = (
        gpusos.load(tmp_path / "model", device=device),
        pickle.loads(pickle.dumps(model)),
        Similarity(profile="smooth", device=device, memory="300KB", checkpoint=tmp_path / "run").fit(small),
    )
    for other in others:
        assert_array_equal(other.matrix(small[:40]), model.matrix(rows=range(40)))


@pytest.mark.parametrize("change", [lambda rows: rows[:200], sp.csr_array.toarray, lambda rows: sp.hstack([rows] * 12)])
def test_few_documents_dense_vectors_and_long_texts_have_none(small, change):
    assert fitted(Similarity(profile="smooth", device="cpu").fit(change(small))).state().steps[0].term_weights is None


def test_accidental_matches_give_way_to_topics(monkeypatch):
    vectors, topics = titles(5000)

    def precision():
        return (
            topics[Similarity(profile="smooth", device="cpu").fit(vectors).neighbors(5).indices] == topics[:, None]
        ).mean()

    weighted = precision()
    monkeypatch.setattr(term_weights, "MOST_TERMS", 0)
    assert weighted > precision() + 0.02
