import gc
import pickle
import weakref

import numpy as np
import pytest

import gpusos
from gpusos.retrieval.searching import UnknownWordsWarning
from tests.retrieval.conftest import LABELS, METHODS, TEXTS, dense


@pytest.fixture(scope="module")
def plain():
    return gpusos.Similarity(device="cpu", keep=10).fit(TEXTS)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_finds_the_topic_and_shows_the_plain_cosine(model, method):
    found = gpusos.search(model, "sky3 sky7", 5, method)
    assert found.indices.shape == (1, 5)
    assert set(LABELS[found.indices[0]]) == {1}
    cosines = model.cosines([0] * 5, found.indices[0], queries=["sky3 sky7"])
    np.testing.assert_allclose(found.to_table()["cosine"], cosines, atol=1e-6)


@pytest.mark.parametrize("method", METHODS)
def test_seeds_find_their_topic_and_not_themselves(model, method):
    found = gpusos.search(model, like=[2, 5], k=100, method=method)
    assert sorted(found.indices[0]) == sorted(set(range(60)) - {2, 5})
    assert set(LABELS[found.indices[0, :5]]) == {2}


@pytest.mark.parametrize(
    "options", [*({"method": method} for method in METHODS), {"method": "lpp", "feedback": "edges"}]
)
def test_judged_documents_pull_the_hits_their_way_and_are_left_out(model, options):
    unaided = {"feedback": None} if options["method"] == "lpp" else {}
    for topic in (0, 1):
        judged = np.flatnonzero(topic == LABELS)[:6]
        before = dense(gpusos.search(model, "sea1 sky1", 60, **options | unaided))
        after = dense(gpusos.search(model, "sea1 sky1", 60, relevant=judged, **options))
        unseen = np.setdiff1d(np.arange(60), judged)
        is_wanted = LABELS[unseen] == topic
        assert not after[judged].any()
        assert after[unseen][is_wanted].sum() / after.sum() > before[unseen][is_wanted].sum() / before[unseen].sum()


def test_cosine_is_first_order_and_its_feedback_is_rocchio(model):
    vectors, query = (model.vectorizer_.transform(texts).toarray() for texts in (TEXTS, ["sea1 any4"]))
    np.testing.assert_allclose(dense(gpusos.search(model, "sea1 any4", 60, "cosine")), vectors @ query[0], atol=1e-6)
    expected = vectors @ (query[0] + 2 * vectors[:2].mean(axis=0)) / 3
    np.testing.assert_allclose(
        dense(gpusos.search(model, "sea1 any4", 60, "cosine", [0, 1]))[2:], expected[2:], atol=1e-6
    )


@pytest.mark.parametrize("method", METHODS)
def test_a_loaded_or_pickled_model_gives_the_same_hits(plain, method, tmp_path):
    expected = gpusos.search(plain, "soil2 any1", method=method)
    plain.save(tmp_path / "model")
    for other in (gpusos.load(tmp_path / "model", device="cpu"), pickle.loads(pickle.dumps(plain))):
        found = pickle.loads(pickle.dumps(gpusos.search(other, "soil2 any1", method=method)))
        assert found.to_table() == expected.to_table()


@pytest.mark.parametrize("vectorizer", ["Lsa", "Glsa", "Lpp"])
def test_every_method_works_on_other_vectors(vectorizer):
    model = gpusos.Similarity(vectorizer=getattr(gpusos, vectorizer)(rank=3), device="cpu").fit(TEXTS)
    for options in [*({"method": method} for method in METHODS), {"method": "lpp", "feedback": "edges"}]:
        assert set(LABELS[gpusos.search(model, "sky3 sky7", 5, **options).indices[0]]) == {1}


def test_a_model_without_its_texts_says_what_it_cannot_do(plain, tmp_path):
    plain.save(tmp_path / "model", texts=False)
    loaded = gpusos.load(tmp_path / "model", device="cpu")
    assert gpusos.search(loaded, "sea1").to_table() == gpusos.search(plain, "sea1").to_table()
    for method in ("translation", "lpp"):
        with pytest.raises(ValueError, match=f"{method}.* needs the documents' texts"):
            gpusos.search(loaded, "sea1", method=method)


@pytest.mark.parametrize("precomputed", [False, True])
def test_a_model_of_numbers_takes_seeds_but_no_words(precomputed):
    vectors = gpusos.Tfidf().fit_transform(TEXTS)
    cosines = (vectors @ vectors.T).toarray()
    model = gpusos.Similarity(precomputed=precomputed, device="cpu").fit(cosines if precomputed else vectors)
    found = gpusos.search(model, like=1, k=5)
    assert set(LABELS[found.indices[0]]) == {1}
    np.testing.assert_allclose(found.to_table()["cosine"], cosines[1, found.indices[0]], atol=1e-6)
    with pytest.raises(TypeError, match="fitted on vectors"):
        gpusos.search(model, "sea1")


@pytest.mark.parametrize("method", METHODS)
def test_unknown_words_are_named(plain, method):
    with pytest.raises(ValueError, match=r"no known term.*: the, zebra"):
        gpusos.search(plain, "The zebra", method=method)
    with pytest.warns(UnknownWordsWarning, match=r"query 1: .*zebra"):
        found = gpusos.search(plain, ["sea1", "zebra", "sky1"], 2, method)
    assert found.to_table()["row"].to_pylist() == [0, 0, 2, 2]


@pytest.mark.parametrize("method", METHODS)
def test_every_method_follows_the_model_in_its_stop_words(method):
    model = gpusos.Similarity(vectorizer=gpusos.Tfidf(stop_words=None), device="cpu")
    model.fit([text.replace("sky3", "the") for text in TEXTS])
    assert LABELS[gpusos.search(model, "the", 1, method).indices[0, 0]] == 1


def test_each_of_several_queries_has_its_own_judgements(plain):
    together = gpusos.search(plain, ["sea1", "sky1"], relevant=[[], [4]])
    np.testing.assert_array_equal(together.scores[0], gpusos.search(plain, "sea1").scores[0])
    np.testing.assert_array_equal(together.scores[1], gpusos.search(plain, "sky1", relevant=4).scores[0])
    assert len(gpusos.search(plain, []).to_table()) == 0


def test_what_was_built_goes_with_the_fit():
    model = gpusos.Similarity(order=1, device="cpu").fit(TEXTS)
    gpusos.search(model, "sea1")
    assert gpusos.search(model.fit(["one ship"]), "ship").indices.tolist() == [[0]]
    assert gpusos.search(model, like=0).indices.shape == (1, 0)
    engine = weakref.ref(model._model)
    del model
    gc.collect()
    assert engine() is None


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "either a query or like"),
        ({"query": "sea1", "like": 1}, "either a query or like"),
        ({"query": "?"}, "has no word"),
        ({"like": []}, "at least one document"),
        ({"like": 60}, "like must lie from 0 to 59"),
        ({"query": "sea1", "k": 0}, "k must be at least 1"),
        ({"query": "sea1", "method": "bm25"}, "method must be one of"),
        ({"query": "sea1", "feedback": "edges"}, 'a choice of the method "lpp"'),
        ({"query": "sea1", "method": "lpp", "feedback": "some"}, "feedback must be"),
        ({"query": "sea1", "method": "lpp", "feedback": None, "relevant": [1]}, "need feedback"),
        ({"query": ["sea1", "sky1"], "relevant": [1, 2]}, "a list of positions for each"),
    ],
)
def test_mistakes_are_named(plain, options, message):
    with pytest.raises(ValueError, match=message):
        gpusos.search(plain, **options)
