import numpy as np
import pytest

import gpusos
from gpusos.retrieval.searching import UnknownWordsWarning
from tests.retrieval.conftest import METHODS
from tests.retrieval.conftest import TEXTS as TOPICS
from tests.saving.samples import TEXTS, inputs_of
from tests.vectorizers.news import NEWS, needs_spacy


@pytest.mark.parametrize("method", METHODS)
def test_judged_documents_do_not_hide_a_misspelt_query(method):
    model = gpusos.Similarity().fit(TEXTS)
    with pytest.raises(ValueError, match=r"no known term.*beees"):
        gpusos.search(model, "beees", method=method, relevant=[0])
    with pytest.warns(UnknownWordsWarning, match="beees"):
        found = gpusos.search(model, ["beees", "bees"], method=method, relevant=[[0], [0]])
    assert found.scores.any(axis=1).tolist() == [False, True]


def test_a_repeat_without_a_vector_is_picked_once():
    model = gpusos.Similarity(vectorizer=gpusos.Tfidf(min_df=3)).fit(TEXTS + ["zebra stripes"] * 2)
    assert gpusos.select(model, 20, "zebra", method="translation")["text"].to_pylist().count("zebra stripes") == 1


def test_a_projection_of_vectors_refuses_a_typed_query():
    model = gpusos.Similarity(vectorizer=gpusos.Lpp(2)).fit(inputs_of("dense")[0])
    with pytest.raises(TypeError, match="search by seed documents"):
        gpusos.search(model, "bees")


@needs_spacy
def test_multilevel_understands_a_bare_noun():
    model = gpusos.Similarity(vectorizer=gpusos.Multilevel()).fit(NEWS)
    assert "striker" in NEWS[gpusos.search(model, "striker").indices[0, 0]]


@pytest.mark.parametrize("method", METHODS)
def test_documents_that_share_no_word_can_be_searched(method, device):
    model = gpusos.Similarity(device=device).fit(["red apple", "blue whale", "tall tree"])
    assert gpusos.search(model, "whale", method=method).to_table()["neighbor"].to_pylist() == [1]
    assert len(gpusos.search(model, like=0, method=method).to_table()) == 0


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("vectorizer", [None, gpusos.Lsa(3), gpusos.Glsa(3), gpusos.Lpp(3)], ids=repr)
def test_a_word_of_one_lone_document_finds_it(vectorizer, method, device):
    model = gpusos.Similarity(vectorizer=vectorizer, device=device).fit([*TOPICS[:9], "zebra stripes", *TOPICS[9:]])
    assert gpusos.search(model, "zebra", method=method).to_table()["neighbor"].to_pylist() == [9]
    assert gpusos.select(model, 3, "zebra", method=method)["position"].to_pylist() == [9]
    with pytest.raises(ValueError, match=r"no known term.*zebu"):
        gpusos.search(model, "zebu", method=method)


def test_methods_follow_the_stop_words_inside_a_projection():
    model = gpusos.Similarity(vectorizer=gpusos.Lsa(3, vectorizer=gpusos.Tfidf(stop_words=None)), device="cpu")
    assert gpusos.search(model.fit(["the the", *TOPICS]), "the", method="translation").indices[0, 0] == 0


CATS = ["黒猫が庭で眠る", "犬が庭で走る", "私の猫は魚が好き", "犬は魚が好き", "船が港を出る"]


@pytest.mark.parametrize("method", ["cosine", "bullseye", "translation"])
@pytest.mark.parametrize("alone", [[], ["猫"]])
def test_one_character_is_found_within_longer_runs(method, alone):
    model = gpusos.Similarity(device="cpu").fit(CATS + alone)
    hits = gpusos.search(model, "猫", k=len(CATS), method=method).to_table()["neighbor"].to_pylist()
    holders = {0, 2, 5} if alone else {0, 2}
    assert holders == set(hits) if method == "cosine" else holders <= set(hits)


def test_one_character_is_found_by_select_and_in_learnt_vectors():
    model = gpusos.Similarity(vectorizer=gpusos.Lsa(5), device="cpu").fit(CATS)
    assert set(gpusos.select(model, 2, "猫", method="cosine")["position"].to_pylist()) == {0, 2}
    with pytest.raises(ValueError, match=r"no known term.*鳥"):
        gpusos.search(model, "鳥")


@pytest.mark.parametrize("feedback", ["rocchio", "edges", None])
def test_an_unknown_word_lowers_the_scores_of_lpp_and_keeps_their_order(feedback):
    model = gpusos.Similarity(device="cpu").fit(["Acme Widgets Inc", "Globex Inc", "Globex Widgets", "Initech Inc"])
    plain, misspelt = (gpusos.search(model, q, 2, "lpp", feedback=feedback) for q in ("Inc", "Zzyzx Inc"))
    share = np.log(5 / 3) / np.hypot(np.log(5 / 3), np.log(5))
    np.testing.assert_allclose(misspelt.scores, share * plain.scores, rtol=1e-4)
