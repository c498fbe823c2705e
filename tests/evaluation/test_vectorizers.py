import numpy as np
import pytest

from gpusos import Glsa, Lpp, Multilevel, Similarity, Tfidf, compare, evaluate
from tests.topics import topics
from tests.vectorizers.news import NEWS, needs_spacy


@pytest.mark.parametrize(
    ("name", "kind", "texts", "labels"),
    [
        ("glsa", Glsa, *topics()),
        ("lpp", Lpp, *topics()),
        pytest.param("multilevel", Multilevel, NEWS[:4], [0, 1, 0, 1], marks=needs_spacy),
    ],
)
def test_a_vectorizer_is_a_method_or_the_ground_of_all_methods(name, kind, texts, labels):
    expected = evaluate(Similarity(order=1, vectorizer=kind()).fit(texts), labels).means
    assert compare(iter(texts), labels, methods=[name])[name].means == pytest.approx(expected)
    assert compare(texts, labels, methods=["default"], vectorizer=kind())["first order"].means == pytest.approx(
        expected
    )


def test_only_lpp_takes_vectors():
    comparison = compare(np.random.default_rng(0).random((30, 5)), np.arange(30) % 2, methods=["glsa", "lpp"])
    assert comparison.left_out == {"glsa": "it needs texts"}


@pytest.mark.parametrize("name", ["glsa", "lpp"])
def test_the_stop_words_of_all_methods_hold_for_a_vectorizer_too(name):
    texts, labels = topics()
    words = sorted(set(" ".join(texts).split()))
    stop_words = [word for position, word in enumerate(words) if position % 8]
    own = Glsa(stop_words=stop_words) if name == "glsa" else Lpp(vectorizer=Tfidf(stop_words=stop_words))
    expected = evaluate(Similarity(order=1, vectorizer=own).fit(texts), labels).means
    found = compare(texts, labels, methods=[name], vectorizer=Tfidf(stop_words=stop_words))
    assert found[name].means == pytest.approx(expected)
    assert compare(texts, labels, methods=[name])[name].means != pytest.approx(expected)
