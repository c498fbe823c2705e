"""Each method against its formula, written out densely."""

import numpy as np
import pytest
import scipy.linalg
from scipy.stats import zscore
from sklearn.preprocessing import normalize

import gpusos
from tests.retrieval.conftest import TEXTS, dense

QUERY = "sea1 sea2 sea2 any4"


@pytest.mark.parametrize("settings", [{}, {"order": 1}, {"order": 3}, {"profile": "full"}])
def test_bullseye_ranks_by_the_sum_of_z_scores_after_the_best_hit(device, settings):
    model = gpusos.Similarity(device=device, **settings).fit(TEXTS)
    first = gpusos.Similarity(order=1, device="cpu").fit(TEXTS).matrix([QUERY])[0]
    profiles = gpusos.Similarity(device="cpu", **settings | {"order": 2}).fit(TEXTS).profiles().toarray()
    top = np.argsort(-first, kind="stable")[:5]
    expected = 0.3 * zscore(first) + 0.7 * zscore(profiles @ profiles[top].mean(axis=0))
    found = gpusos.search(model, QUERY, 60)
    assert found.indices[0, 0] == top[0]
    assert found.scores[0, 0] > found.scores[0, 1]
    assert np.corrcoef(found.scores[0, 1:], expected[found.indices[0, 1:]])[0, 1] == pytest.approx(1, abs=1e-6)


def test_a_word_of_one_document_puts_it_first_even_if_it_is_not_its_own_best_match():
    texts = [f"{text} only{position}" for position, text in enumerate(TEXTS + TEXTS[:10])]
    model = gpusos.Similarity(device="cpu", diagonal="zero").fit(texts)
    found = gpusos.search(model, [f"only{position}" for position in range(70)], 1)
    assert found.indices[:, 0].tolist() == list(range(70))


@pytest.mark.parametrize("background", [[], TEXTS[3::3]])
def test_translation_is_the_likelihood_under_translated_counts(device, background):
    texts, query = [*TEXTS, TEXTS[0], "sea1 lonely", "stranger", ""], f"{QUERY} lonely"
    model = gpusos.Similarity(vectorizer=gpusos.Glsa(rank=5, background=background or None), device=device).fit(texts)
    glsa, words = model.vectorizer_, gpusos.Tfidf().fit(texts)
    counts, asked = words.count(texts).toarray(), words.count([query]).toarray()[0]
    vectors, known = normalize(glsa.term_vectors_), np.searchsorted(words.terms_, glsa.terms_)
    table = np.eye(len(words.terms_))
    table[np.ix_(known, known)] = normalize(np.maximum(vectors @ vectors.T, 0) * glsa.term_counts_, "l1")
    everything = words.count(texts + background)
    expected, shares = 0.2 * counts + 0.8 * counts @ table, everything.sum(axis=0) / everything.sum()
    likelihood = np.log((expected + 200 * shares) / (counts.sum(axis=1, keepdims=True) + 200)) @ asked
    ratio = np.exp((likelihood - np.log(shares) @ asked) / asked.sum()) * (expected @ asked > 0)
    np.testing.assert_allclose(dense(gpusos.search(model, query, 100, "translation")), ratio, rtol=1e-4)
    assert not ratio[-2:].any()


@pytest.mark.parametrize("judged", [None, [3, 6, 9]])
def test_edges_solve_the_graph_with_a_clique_added(device, judged):
    model = gpusos.Similarity(vectorizer=gpusos.Lpp(rank=4), device=device).fit(TEXTS)
    lpp = model.vectorizer_
    z, query = (lpp.reduced(texts).astype(float) for texts in (TEXTS, [QUERY]))
    top = gpusos.search(model, QUERY, 5, "lpp", feedback=None).indices[0]
    linked = np.vstack([z[judged], query]) if judged else z[top]
    clique, identity = (1 - np.eye(len(linked))) / (len(linked) - 1), np.eye(len(linked))
    links, degrees = (3 * (clique - identity), 0 * identity) if judged else (clique, identity)
    affinity, degree = (lpp.mean_degree_ * linked.T @ change @ linked for change in (links, degrees))
    values, vectors = scipy.linalg.eigh(lpp.affinity_ + affinity, lpp.degree_ + degree)
    projection = (vectors * np.maximum(values, 0))[:, -4:]
    expected = np.maximum(normalize(z @ projection) @ normalize(query @ projection)[0], 0)
    expected[judged or []] = 0
    found = gpusos.search(model, QUERY, 60, "lpp", judged, feedback="edges")
    np.testing.assert_allclose(dense(found), expected, atol=1e-3)


def test_lpp_takes_its_best_hits_as_relevant(model):
    documents, query = (normalize(gpusos.Lpp(device="cpu").fit(TEXTS).transform(texts)) for texts in (TEXTS, [QUERY]))
    top = np.argsort(-documents @ query[0])[:5]
    expected = documents @ (query[0] + 2 * documents[top].mean(axis=0)) / 3
    np.testing.assert_allclose(dense(gpusos.search(model, QUERY, 60, "lpp")), np.maximum(expected, 0), atol=1e-3)
