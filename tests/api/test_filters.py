"""A filtered answer is the unfiltered matrix, masked."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import gpusos
from gpusos import Similarity
from gpusos.engine import filters
from tests.api.samples import TINY, counts, embeddings, signed_words, words

N, QUERIES, K = 157, 23, 6
MODELS = {
    "smooth": (words, {}),
    "first": (words, {"order": 1}),
    "signed": (signed_words, {"order": 1}),
    "dense": (embeddings, {"order": 1}),
    "panel": (words, {"order": 1, "profile": "full", "_route": "factored"}),
    "pearson": (words, {"profile": "pearson", "_route": "factored"}),
    "dense full": (embeddings, {"profile": "full", "_route": "factored"}),
}


WAYS = {
    "masks": {},
    "blocks": {"FEW_ROWS": 0, "FEW_SCORES": 0, "MASKING": np.inf, "SMALLEST_BLOCK": 20, "MOST_RESTRICTED": np.inf},
    "linear": {"FEW_ROWS": 0, "FEW_SCORES": 0, "MASKING": np.inf, "MOST_RESTRICTED": np.inf},
    "sifting": {"FEW_SCORES": 0, "PROBED_ROWS": 2},
}


@pytest.fixture(params=WAYS)
def way(request, monkeypatch):
    for name, value in WAYS[request.param].items():
        monkeypatch.setattr(filters, name, value)
    monkeypatch.setattr("gpusos.engine.workspace.is_linear", lambda *_: request.param == "linear")


def cases(count):
    """Each with a value for every document and query. None is missing."""
    rng = np.random.default_rng(0)
    two, many = rng.choice(["de", "en"], count), rng.integers(40, size=count)
    skewed = np.array([None if value == 3 else value for value in rng.geometric(0.4, count)], object)
    few, most = rng.random(N) < 0.05, rng.random(N) < 0.9
    return [
        {"among": few},
        {"among": most, "different": two},
        {"among": np.zeros(N, bool)},
        {"same": two, "different": many},
        {"same": many},
        {"same": skewed, "among": most},
        {"different": skewed},
    ]


def allowed_by(case, rows):
    allowed = np.ones((len(rows), N), bool) & case.get("among", True)
    for name in {"same", "different"} & set(case):
        values = case[name]
        equal = np.array([[ours is not None and ours == theirs for theirs in values[:N]] for ours in values[rows]])
        allowed &= equal == (name == "same")
    return allowed & (rows[:, None] != np.arange(N))


def check(model, case, rows, matrix, rounding, /, **asked):
    expected = np.maximum(matrix, 0) * allowed_by(case, rows)
    for name, values in case.items():
        asked[name] = values if name == "among" else (values[N:], values[:N]) if "queries" in asked else values[:N]
    found = model.neighbors(K, **asked)
    best = np.argsort(-expected, axis=1, kind="stable")[:, : found.indices.shape[1]]
    scores = np.take_along_axis(expected, best, axis=1)
    assert found.indices.shape[1] == min(K, np.sum(case.get("among", K)))
    np.testing.assert_allclose(found.scores, scores, atol=rounding, rtol=0)
    np.testing.assert_array_equal(found.indices == -1, found.scores == 0)
    np.testing.assert_allclose(found.to_sparse().multiply(expected).sum(axis=1), (scores**2).sum(axis=1), atol=1e-4)
    if not rounding:
        np.testing.assert_array_equal(found.indices, np.where(scores > 0, best, -1))
    clear = np.abs(expected - 0.3) > rounding
    pairs = sparse.vstack([part for _, part in model.iter_pairs(0.3, **asked)]).toarray()
    np.testing.assert_allclose(pairs * clear, expected * (expected >= 0.3) * clear, atol=rounding, rtol=0)


@pytest.mark.parametrize(
    ("way", "name"),
    [*(("blocks", name) for name in MODELS), *product(["masks", "sifting"], ["smooth", "dense"]), ("linear", "smooth")],
    indirect=["way"],
)
def test_filters_give_the_best_of_the_allowed(device, way, name):
    make, settings = MODELS[name]
    order = np.arange(N + QUERIES)
    if name != "first":
        order[[30, 31, 90, 100, 101, N + 1]] = [2, 2, 2, 50, 50, 2]  # copies, which the filters tell apart
    data = make(N + QUERIES)[order]
    model = Similarity(device=device)
    vars(model).update(settings)
    model.fit(data[:N])
    rounding = 0 if model.plan.routes[-1] == "sparse" else 2e-5
    matrix, of_queries, some = model.matrix(), model.matrix(data[N:]), np.array([100, 2, 2, 31, 5])
    for case in cases(N + QUERIES):
        check(model, case, np.arange(N), matrix, rounding)
        check(model, case, some, matrix[some], rounding, rows=some)
        check(model, case, np.arange(N, N + QUERIES), of_queries, rounding, queries=data[N:])


@pytest.mark.parametrize("layout", [sparse.csr_array, sparse.csr_array.toarray])
def test_precomputed_scores_are_filtered_at_either_order(device, layout):
    scores = layout(counts(N).astype(np.float32))
    model = Similarity(precomputed=True, device=device).fit(scores)
    for case in cases(N):
        check(model, case, np.arange(N), sparse.csr_array(scores).toarray(), 0, order=1)


@pytest.mark.parametrize("way", ["sifting"], indirect=True)
def test_lists_that_the_budget_cannot_hold_come_in_chunks(device, way):
    small, large = (Similarity(1, memory=memory, device=device).fit(words(N)) for memory in (TINY, None))
    asked = {"k": 40, "different": np.arange(N) % 7}
    found = np.concatenate([batch.indices for batch in small.iter_neighbors(**asked)])
    np.testing.assert_array_equal(found, large.neighbors(**asked).indices)


@pytest.mark.parametrize("way", ["blocks"], indirect=True)
def test_an_approximate_model_filters_exactly(device, way):
    model = Similarity(order=1, approximate=True, device=device).fit(words(N)[np.arange(N) % 150])
    for case in cases(N)[:2]:
        check(model, case, np.arange(N), model.matrix(), 0)


FRAME = pd.DataFrame(
    {
        "id": list("abcde"),
        "text": ["red apple", "red apple pie", "green apple", "apple tree", "apple juice"],
        "lang": ["en", "en ", "de", "de", None],
        "year": [2020, 2021, 2020, 2020, 2021],
        "shop": [1, 2, 1, 2, 3],
    }
)


def links(found):
    return " ".join(sorted(found.to_pandas().eval("id + neighbor_id", engine="python")))


def test_columns_by_name(device):
    model = Similarity(device=device).fit(FRAME)
    assert links(model.neighbors(same="lang")) == "ab ba cd dc"
    assert links(model.neighbors(same=["lang", "year"])) == "cd dc"
    assert links(model.neighbors(ids="a", different=["lang", "shop"])) == "ad ae"
    assert links(model.neighbors(ids="a", among=["b", "e"], same=FRAME["lang"])) == "ab"
    queries = pd.DataFrame({"id": list("xyz"), "text": "apple", "lang": ["de", "fr", None], "built": 2021.0})
    assert links(model.neighbors(queries=queries, same="lang")) == "xc xd"
    assert links(model.neighbors(queries=queries[:1], same=("built", "year"))) == "xb xe"


@pytest.mark.parametrize(
    ("asked", "words"),
    [
        ({"same": "tongue"}, "no column 'tongue'; its columns are 'id'"),
        ({"different": [1, 2]}, r"a value for each of the documents \(5\)"),
        ({"same": 3}, "a column's name"),
        ({"among": [True, False]}, "a mask of 5"),
        ({"among": ["a", "zz"]}, "no document has the id 'zz'"),
        ({"same": "lang", "queries": ["apple"]}, "the queries has no column 'lang'"),
        ({"same": FRAME["lang"], "queries": ["apple"]}, "or be a pair"),
        ({"same": [[1], [2], [], [], []]}, "several values in a cell"),
        ({"order": 3}, "at most the model's own, 2"),
    ],
)
def test_mistakes_are_named(asked, words):
    with pytest.raises(gpusos.UserError, match=words):
        Similarity(device="cpu").fit(FRAME).iter_neighbors(**asked)


@pytest.mark.parametrize("make", [words, embeddings])
def test_a_lower_order_is_that_of_a_lower_model(device, make):
    data = make(N)
    model = Similarity(order=3, device=device).fit(data[:140])
    for order in (1, 2):
        lower = Similarity(order, device=device).fit(data[:140])
        for asked in ({}, {"rows": [4, 2]}, {"queries": data[140:]}):
            found, expected = model.neighbors(K, order=order, **asked), lower.neighbors(K, **asked)
            assert found.to_table().equals(expected.to_table())
            np.testing.assert_array_equal(model.matrix(order=order, **asked), lower.matrix(**asked))
            assert (model.pairs(0.3, order=order, **asked) != lower.pairs(0.3, **asked)).nnz == 0
