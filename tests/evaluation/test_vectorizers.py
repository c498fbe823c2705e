import numpy as np
import pytest

from gpusos import Glsa, Lpp, Multilevel, Similarity, compare, evaluate
from tests.semantics.news import NEWS, needs_spacy
from tests.topics import topics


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
