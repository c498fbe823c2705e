import sys

import numpy as np
import pytest

from gpusos import Multilevel, Similarity
from gpusos.inputs import as_texts
from gpusos.vectorizers.multilevel import normalised, parse
from tests.vectorizers.news import NEWS, needs_spacy


def first_order(weight):
    return Similarity(order=1, vectorizer=Multilevel(weight)).fit(NEWS)


@needs_spacy
def test_the_parser_finds_names_and_content_words():
    texts = as_texts(["On Monday, Angela Merkel visited two factories\nin Berlin. Workers sat in a cold hall at noon."])
    assert parse(texts, "en_core_web_sm", False) == (["angela merkel\nberlin"], ["factory worker cold hall"])
    assert parse(texts, "en_core_web_sm", True)[1] == ["visit factory worker sit cold hall"]


def test_spellings_of_a_name_are_one():
    assert {normalised(name) for name in ("the U.S.'s", "US", "U.S.")} == {"us"}
    assert normalised("The  Rolls-Royce Trust’s") == "rolls royce trust"


@needs_spacy
def test_the_score_is_the_weighted_mean_of_who_and_what():
    who, what, mixed = (first_order(weight).matrix()[:4, :4] for weight in (1, 0, 0.3))
    np.testing.assert_allclose(who[0], [1, 1, 0, 0], atol=1e-5)
    assert what[0, 2] == pytest.approx(1, abs=1e-5) and what[0, 1] < 0
    np.testing.assert_allclose(mixed, 0.3 * who + 0.7 * what, atol=1e-5)


@needs_spacy
def test_explain_shows_both_parts():
    model, what = first_order(0.3), first_order(0).matrix()
    explanation = model.explain(0, 1)
    assert explanation.parts["entities"] == pytest.approx((1, 0.3), abs=1e-5)
    assert explanation.parts["content"] == pytest.approx((what[0, 1], 0.7 * what[0, 1]), abs=1e-5)
    assert dict(explanation.terms) == pytest.approx({"angela merkel": 0.15, "berlin": 0.15})
    assert "entities: cosine 1.000, adds 0.300" in repr(explanation)
    assert model.explain(0, 5).parts == {"entities": (0, 0), "content": (0, 0)}


@needs_spacy
def test_a_text_without_entities_consists_of_its_content():
    model = first_order(0.3)
    assert model.matrix()[4, 1] == pytest.approx(np.sqrt(0.7) * first_order(0).matrix()[4, 1], abs=1e-5)
    assert not model.matrix()[5].any()
    np.testing.assert_allclose(model.matrix(NEWS), model.matrix(), atol=1e-5)
    np.testing.assert_allclose(model.matrix(NEWS[4:]), model.matrix()[4:], atol=1e-5)


@needs_spacy
def test_a_collection_without_entities_is_sent_to_glsa():
    with pytest.raises(ValueError, match="use Glsa"):
        Multilevel().fit([NEWS[4]] * 2)


@needs_spacy
def test_a_missing_model_says_what_to_install():
    with pytest.raises(ImportError, match="python -m spacy download xx_absent"):
        Multilevel(pipeline="xx_absent").fit(NEWS)


def test_missing_spacy_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "spacy", None)
    with pytest.raises(ImportError, match="pip install spacy"):
        Multilevel(pipeline="xx_absent").fit(NEWS)


@pytest.mark.parametrize("weight", [-0.1, 1.5, float("nan"), "half", True])
def test_the_weight_is_a_share(weight):
    with pytest.raises(ValueError, match="entity_weight must be a number from 0 to 1"):
        Multilevel(weight).fit(NEWS)
