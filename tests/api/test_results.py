"""Neighbours, matrices, pairs and explanations are views of the same scores."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from gpusos import Similarity, Tfidf
from tests.api.samples import BUDGETS, TEXTS, TINY, counts, sample, words
from tests.reference import PROFILES, assert_neighbors, assert_pairs, assert_scores, cosines, dense, follow

ROWS = [120, 3, 7, 3, 64]


@pytest.fixture(
    scope="module",
    params=[
        ("sparse", {}),
        ("sparse", {"order": 1}),
        ("sparse", {"order": 3}),
        ("sparse", {"profile": "pearson"}),
        ("signed", {"order": 1}),
        ("signed", {"profile": "global"}),
        ("signed", {"profile": "full"}),
        ("given-sparse", {}),
    ],
    ids=lambda case: "-".join(map(str, [case[0], *case[1].values()])),
)
def fitted(request, device):
    kind, settings = request.param
    data, queries, precomputed = sample(kind)
    model = Similarity(precomputed=precomputed, memory=TINY, device=device, **settings).fit(data)
    return model, queries, model.matrix()


@pytest.mark.parametrize("k", [1, 33, 500])
def test_neighbors_are_the_top_of_the_matrix(fitted, k):
    model, queries, matrix = fitted
    assert_neighbors(model.neighbors(k), matrix, k, own=np.arange(len(matrix)), tolerance=1e-5)
    assert_neighbors(model.neighbors(k, queries=queries), model.matrix(queries=queries), k, tolerance=1e-5)


@pytest.mark.parametrize("k", [1, 10, 148])
@pytest.mark.parametrize("memory", BUDGETS)
@pytest.mark.parametrize("order", [1, 2, 3])
@pytest.mark.parametrize("kind", ["sparse", "sparse-signed", "binary"])
def test_default_neighbors_are_the_stable_top_to_the_bit(device, kind, order, memory, k):
    data = words(149, length=2) > 0 if kind == "binary" else sample(kind)[0]
    model = Similarity(order=order, memory=memory, device=device).fit(data)
    assert_neighbors(model.neighbors(k), model.matrix(), k, own=np.arange(data.shape[0]), tolerance=0)


@pytest.mark.parametrize("layout", ["tocsr", "toarray"])
def test_first_order_of_a_precomputed_matrix_is_that_matrix_unclipped(device, layout):
    data = 7 * counts(131)
    model = Similarity(order=1, precomputed=True, memory=TINY, device=device).fit(getattr(data, layout)())
    assert_array_equal(model.matrix(), data.toarray())
    assert_neighbors(model.neighbors(20), dense(data), 20, own=np.arange(131), tolerance=0)
    assert_pairs(model.pairs(14), dense(data), 14, tolerance=0)


def test_rows_pick_positions_in_the_order_given(fitted):
    model, _, matrix = fitted
    assert_scores(model.matrix(rows=ROWS), matrix[ROWS], 1e-5)
    assert_neighbors(model.neighbors(5, rows=np.array(ROWS)), matrix[ROWS], 5, own=ROWS, tolerance=1e-5)


def test_no_rows_or_no_queries_give_empty_results(fitted):
    model, queries, matrix = fitted
    for nothing in ({"rows": []}, {"queries": queries[:0]}):
        assert model.matrix(**nothing).shape == (0, len(matrix))
        assert model.neighbors(5, **nothing).indices.shape == (0, 5)


@pytest.mark.parametrize("least", [1e-3, 0.5, 1.0])
def test_pairs_are_the_high_scores_of_the_matrix(fitted, least):
    model, _, matrix = fitted
    assert_pairs(model.pairs(least), matrix, least, tolerance=1e-5)


def test_a_pair_that_scores_exactly_min_score_is_listed(device):
    model = Similarity(device=device).fit(words(131))
    least = float(model.neighbors(3).scores[0, 2])
    assert_pairs(model.pairs(least), model.matrix(), least, tolerance=0)


def test_matrix_fills_a_memmap(fitted, tmp_path):
    model, _, matrix = fitted
    out = np.lib.format.open_memmap(tmp_path / "scores.npy", "w+", np.float32, matrix.shape)
    out[:] = np.nan
    assert model.matrix(out=out) is out
    assert_array_equal(np.load(tmp_path / "scores.npy"), matrix)


def test_matrix_fills_a_strided_array(fitted):
    model, _, matrix = fitted
    out = np.full((len(matrix), len(ROWS)), np.nan, np.float32).T
    assert_scores(model.matrix(rows=ROWS, out=out), matrix[ROWS], 1e-5)


def test_changing_a_result_does_not_change_the_model(fitted):
    model, _, matrix = fitted
    model.matrix()[:] = 9
    if model.order > 1:
        model.profiles().data[:] = 9
    assert_array_equal(model.matrix(), matrix)


@pytest.mark.parametrize("order", [1, 2, 3])
@pytest.mark.parametrize("profile", ["local", "full", "pearson"])
def test_a_copy_of_a_fitted_document_gets_its_scores(device, profile, order):
    data = words(131)
    model = Similarity(order=order, profile=profile, device=device).fit(data)
    assert_scores(model.matrix(queries=data[:20]), model.matrix()[:20])
    assert_array_equal(model.neighbors(1, queries=data[:20]).indices[:, 0], np.arange(20))


def test_to_sparse_is_as_wide_as_the_collection_and_leaves_filler_out(device):
    found = Similarity(order=1, device=device).fit(np.eye(5)).neighbors(3, queries=np.array([[3, 4, -12, 0, 0]]))
    graph = found.to_sparse()
    assert isinstance(graph, sparse.csr_array)
    assert graph.nnz == 2
    assert_allclose(graph.toarray(), [[3 / 13, 4 / 13, 0, 0, 0]], atol=1e-6)


@pytest.mark.parametrize("asked", ["all", "rows", "queries"])
def test_the_table_shows_the_cosine_beside_the_score(device, asked):
    data, queries, _ = sample("sparse")
    arguments = {"all": {}, "rows": {"rows": ROWS}, "queries": {"queries": queries}}[asked]
    found = Similarity(device=device).fit(data).neighbors(4, **arguments)
    table = found.to_table()
    line, place = np.nonzero(found.scores > 0)
    rows = np.array(ROWS)[line] if asked == "rows" else line
    assert table.column_names == ["row", "rank", "neighbor", "score", "cosine"]
    assert_array_equal(table["row"], rows)
    assert_array_equal(table["rank"], place + 1)
    assert_array_equal(table["neighbor"], found.indices[line, place])
    assert_array_equal(table["score"], found.scores[line, place])
    first = cosines(queries if asked == "queries" else data, data)
    assert_allclose(table["cosine"], first[rows, found.indices[line, place]], atol=1e-6)


@pytest.mark.parametrize("kind", ["sparse", "signed"])
def test_cosines_of_chosen_pairs(device, kind):
    data, queries, _ = sample(kind)
    model = Similarity(device=device).fit(data)
    rows, columns = np.array([0, 16, 7, 3]), np.array([5, 130, 2, 3])
    assert_scores(model.cosines(rows, columns), cosines(data)[rows, columns], 1e-6)
    assert_scores(model.cosines(rows, columns, queries=queries), cosines(queries, data)[rows, columns], 1e-6)


@pytest.mark.parametrize("order", [2, 3])
@pytest.mark.parametrize("profile", PROFILES)
def test_explain_lists_the_largest_contributions(device, profile, order):
    data = words(131)
    model = Similarity(order=order, profile=profile, device=device).fit(data)
    j = int(model.neighbors(1).indices[0, 0])
    why = model.explain(0, j)
    assert why.score == pytest.approx(follow(model, data).scores[0, j], abs=1e-4)
    assert why.cosine == pytest.approx(cosines(data)[0, j], abs=1e-6)
    shares = dense(model.profiles(order - 2))[[0, j]].prod(axis=0)
    positions, listed = map(list, zip(*why.neighbors, strict=True))
    assert_allclose(listed, shares[positions], atol=1e-5)
    assert_allclose(listed[:5], np.sort(shares)[::-1][:5], atol=1e-5)
    assert listed == sorted(listed, reverse=True)


def test_explain_names_the_shared_words(device):
    model = Similarity(device=device).fit(list(TEXTS))
    why = model.explain(3, 5)
    assert {term for term, _ in why.terms} == {"interest", "rose"}
    assert sum(share for _, share in why.terms) == pytest.approx(why.cosine, abs=1e-6)
    assert sum(share for _, share in why.neighbors) == pytest.approx(why.score, abs=1e-6)
    unrelated = model.explain(0, 3)
    assert (unrelated.score, unrelated.cosine, unrelated.terms, unrelated.neighbors) == (0, 0, [], [])


def test_texts_give_the_scores_of_their_vectors(device):
    vectorizer, queries = Tfidf(), ["mortgage rates", "nothing known here"]
    data = vectorizer.fit_transform(list(TEXTS))
    model = Similarity(device=device).fit(list(TEXTS))
    expected = follow(model, data, vectorizer.transform(queries))
    assert_scores(model.matrix(), expected.scores)
    assert_scores(model.matrix(queries=queries), expected.query_scores)


def test_the_plan_describes_the_work(device):
    data, _, _ = sample("sparse")
    plan = Similarity(order=3, memory=TINY, device=device).fit(data).plan
    assert plan.device.startswith(device)
    assert (plan.documents, plan.empty, plan.fallback) == (149, 1, None)
    assert (len(plan.routes), len(plan.kept), list(plan.thresholds)) == (3, 2, [None, None])
    assert plan.tile_rows >= 1
    assert "149" in str(plan)


def test_progress_reaches_the_end_of_every_stage(device):
    last = {}

    def record(stage, done, total):
        assert 0 <= done <= total
        last[stage] = (done, total)

    Similarity(profile="global", memory=TINY, progress=record, device=device).fit(words(301)).neighbors()
    assert last
    assert all(done == total for done, total in last.values())
