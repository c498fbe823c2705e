import numpy as np
import pytest

import gpusos
from tests.retrieval.conftest import LABELS, METHODS, TEXTS, dense


def test_without_a_query_each_topic_gets_a_pick(model):
    picks = gpusos.select(model, 3).to_pydict()
    assert sorted(LABELS[picks["position"]]) == [0, 1, 2]
    assert picks["text"] == [TEXTS[position] for position in picks["position"]]
    assert picks["position"][0] == gpusos.Similarity(order=1, device="cpu").fit(TEXTS).matrix().sum(axis=0).argmax()


@pytest.mark.parametrize("method", METHODS)
def test_each_pick_is_the_most_relevant_less_its_greatest_similarity(model, method):
    relevance, scores, picked = dense(gpusos.search(model, "sea1 sky2", 60, method)), model.matrix(), []
    for pick in gpusos.select(model, 4, "sea1 sky2", method=method, novelty=0.5).to_pylist():
        gains = np.where(relevance > 0, relevance / relevance.max() - 0.5 * scores[picked].max(axis=0, initial=0), -9)
        gains[picked] = -9
        assert gains[pick["position"]] == pytest.approx(gains.max(), abs=1e-5)
        assert pick["relevance"] - 0.5 * pick["redundancy"] == pytest.approx(gains.max(), abs=1e-5)
        picked.append(pick["position"])
    assert len(picked) == 4


@pytest.mark.parametrize("query", [None, "oil ships"])
@pytest.mark.parametrize("novelty", [0, 1])
def test_a_repeat_or_an_empty_text_is_never_picked(device, query, novelty):
    texts = ["Oil prices rose.", "", "OIL PRICES ROSE!", "Oil prices rose.", "Ships carry oil.", "Ships sail."]
    picks = gpusos.select(gpusos.Similarity(device=device).fit(texts), 10, query, novelty=novelty)
    assert sorted(picks["position"].to_pylist()) == [0, 4, 5]


def test_a_scrap_of_common_words_is_not_central():
    texts = ["said", *(f"{text} said" for text in TEXTS)]
    assert 0 not in gpusos.select(gpusos.Similarity(device="cpu").fit(texts), 3)["position"].to_pylist()


@pytest.mark.parametrize("vectorizer", [None, gpusos.Lsa(6)])
def test_a_fragment_that_repeats_the_query_is_not_its_best_answer(device, vectorizer):
    model = gpusos.Similarity(vectorizer=vectorizer, device=device).fit(["Sea1.", *TEXTS])
    scores = dense(gpusos.search(model, "sea1", 60, "cosine"))
    assert scores.argmax() == 0
    picks = gpusos.select(model, 1, "sea1", method="cosine")
    assert picks["position"].to_pylist() == [1 + scores[1:].argmax()]


@pytest.mark.parametrize(
    ("options", "message"),
    [({"n": 0}, "n must be"), ({"novelty": -1}, "novelty"), ({"query": "zebra"}, "zebra"), ({"query": [1]}, "string")],
)
def test_mistakes_are_named(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        gpusos.select(gpusos.Similarity(device="cpu").fit(TEXTS), **options)
