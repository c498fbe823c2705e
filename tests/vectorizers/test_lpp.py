import numpy as np
import pytest
from scipy.linalg import eigh
from sklearn.preprocessing import normalize

from gpusos import Lpp, Lsa, Similarity
from tests.topics import topics

TEXTS, LABELS = topics()
MATRIX = np.random.default_rng(0).standard_normal((80, 12))


@pytest.mark.parametrize("graph", [Similarity(order=1), Similarity(keep=8)])
def test_vectors_follow_the_definition(device, graph):
    model = Lpp(5, neighbors=6, graph=graph, device=device)
    vectors = model.fit_transform(MATRIX)
    assert not hasattr(graph, "vectorizer_")

    z = normalize(Lsa(200, device=device).fit_transform(MATRIX).astype(float))
    w = Similarity(**graph.get_params()).fit(MATRIX).neighbors(6).to_sparse().toarray()
    w = np.maximum(w, w.T)
    affinity, degree = z.T @ w @ z, z.T @ np.diag(w.sum(axis=1)) @ z
    values, directions = eigh(affinity, degree)
    expected = z @ (directions * np.maximum(values, 0))[:, -5:]
    np.testing.assert_allclose(model.affinity_, affinity, atol=1e-3)
    np.testing.assert_allclose(model.degree_, degree, atol=1e-3)
    assert model.mean_degree_ == pytest.approx(w.sum() / 80)
    np.testing.assert_allclose(vectors @ vectors.T, expected @ expected.T, atol=1e-5)
    np.testing.assert_allclose(model.transform(MATRIX[:7]), vectors[:7], atol=1e-6)


def test_the_default_graph_is_that_of_the_cosines_in_lsa(device):
    same = Lpp(5, graph=Similarity(order=1, vectorizer=Lsa(200)), device=device).fit_transform(MATRIX)
    np.testing.assert_allclose(Lpp(5, device=device).fit_transform(MATRIX), same, atol=1e-4)


def test_topics_stay_together_and_an_empty_or_lone_text_does_no_harm():
    model = Similarity(order=1, vectorizer=Lpp(3, neighbors=5)).fit(iter([*TEXTS, "", "quite unrelated"]))
    assert (LABELS[model.neighbors(10).indices[:60]] == LABELS[:, None]).all()
    assert not model.matrix()[60].any()
    assert LABELS[model.neighbors(3, queries=["soil1 soil2"]).indices].tolist() == [[2, 2, 2]]


@pytest.mark.parametrize(
    ("params", "texts", "message"),
    [
        ({}, ["one text"], "no two documents are alike"),
        ({}, ["red apple", "blue sky"], "no two documents are alike"),
        ({"neighbors": 0}, TEXTS, "neighbors must be at least 1"),
        ({"rank": "elbow"}, TEXTS, "rank must be an integer"),
        ({"graph": np.eye(60)}, TEXTS, "graph must be a Similarity"),
    ],
)
def test_mistakes_are_named(params, texts, message):
    with pytest.raises((ValueError, TypeError), match=message):
        Lpp(**params).fit(texts)
