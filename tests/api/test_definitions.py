"""Every rule, on every kind of input, against the float64 reference."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gpusos import Similarity
from tests import reference
from tests.api.samples import BUDGETS, KINDS, LARGE, ROUTES, TINY, clustered, counts, embeddings, sample, words
from tests.reference import DIAGONALS, PROFILES, assert_neighbors, assert_pairs, assert_scores, follow

EXAMPLE = [[1, 0.42, 0.09, 0.06], [0.42, 1, 0.38, 0.11], [0.09, 0.38, 1, 0.09], [0.06, 0.11, 0.09, 1]]
EXAMPLE_SCORES = [
    ({"profile": "full"}, [0.700, 0.294, 0.158, 0.649, 0.239, 0.208]),
    ({"profile": "local", "keep": 2}, [0.714, 0.138, 0.042, 0.328, 0.101, 0.039]),
    ({"profile": "global", "keep": 0.5, "min_keep": 0}, [0.674, 0.138, 0, 0.618, 0, 0]),
]


def check(kind, route=None, **settings):
    data, queries, precomputed = sample(kind)
    # Tiny tiles on two threads only fight over the GIL, and test_determinism holds that threads change nothing.
    threads = 1 if settings.get("memory") == TINY and settings.get("order") == 3 else None
    model = Similarity(precomputed=precomputed, threads=threads, **settings)
    model._route = route
    expected = follow(model.fit(data), data, queries, crowded=kind == "clustered")
    matrix = model.matrix()
    assert_scores(matrix, expected.scores)
    assert np.abs(matrix).max() <= 1 or (precomputed and model.order == 1)
    assert_neighbors(model.neighbors(7), expected.scores, 7, own=np.arange(len(matrix)))
    clear = expected.clear_queries
    assert clear.any()
    assert_scores(model.matrix(queries=queries)[clear], expected.query_scores[clear])
    return model, expected


@pytest.mark.parametrize(("rule", "scores"), EXAMPLE_SCORES)
def test_worked_example(device, rule, scores):
    settings = {"precomputed": True, "diagonal": "keep", **rule}
    for matrix in (
        Similarity(device=device, **settings).fit(np.array(EXAMPLE)).matrix(),
        reference.similarity(EXAMPLE, **settings),
    ):
        assert_allclose(matrix[np.triu_indices(4, 1)], scores, atol=5e-4)
        assert_allclose(matrix.diagonal(), 1, atol=1e-6)


@pytest.mark.parametrize("memory", BUDGETS)
@pytest.mark.parametrize("kind", KINDS)
def test_first_order(device, kind, memory):
    model, expected = check(kind, order=1, memory=memory, device=device)
    assert_pairs(model.pairs(0.3), expected.scores, 0.3)


@pytest.mark.parametrize("memory", BUDGETS)
@pytest.mark.parametrize("order", [2, 3])
@pytest.mark.parametrize("diagonal", DIAGONALS)
@pytest.mark.parametrize("profile", PROFILES)
@pytest.mark.parametrize("kind", KINDS)
def test_higher_orders(device, kind, profile, diagonal, order, memory):
    check(kind, order=order, profile=profile, diagonal=diagonal, memory=memory, device=device)


@pytest.mark.parametrize(
    ("order", "diagonal", "memory"), [(2, "nearest", TINY), (2, "zero", LARGE), (2, "keep", TINY), (3, "nearest", TINY)]
)
@pytest.mark.parametrize(
    ("route", "profile"),
    [
        (route, profile)
        for route in ROUTES
        for profile in PROFILES
        if route != "factored" or profile in ("full", "pearson")
    ],
)
@pytest.mark.parametrize("kind", ["sparse", "signed", "clustered", "given-sparse"])
def test_every_route_gives_the_same_answers(device, kind, route, profile, order, diagonal, memory):
    model, expected = check(kind, route, order=order, profile=profile, diagonal=diagonal, memory=memory, device=device)
    assert_pairs(model.pairs(0.4), expected.scores, 0.4)


@pytest.mark.parametrize(("route", "profile"), [("sparse", "global"), ("dense", "global"), ("factored", "full")])
def test_a_forced_route_is_taken(device, route, profile):
    model, _ = check("sparse", route, profile=profile, device=device)
    assert route in model.plan.routes[-1]


@pytest.mark.parametrize("keep", [2, 13, 10_000, 0.001, 0.1, 1.0])
@pytest.mark.parametrize("profile", ["smooth", "local", "global", "hybrid"])
def test_keep_is_a_count_or_a_share(device, profile, keep):
    data = words(131)
    model = Similarity(profile=profile, keep=keep, min_keep=0, device=device).fit(data)
    assert_scores(model.matrix(), follow(model, data).scores)


@pytest.mark.parametrize(
    ("n", "keep", "k"), [(100, 0.07, 7), (100, 0.071, 8), (9, "auto", 9), (101, "auto", 41), (4201, "auto", 256)]
)
def test_size_of_a_local_profile(device, n, keep, k):
    profiles = Similarity(profile="local", keep=keep, device=device).fit(clustered(n)).profiles()
    assert_array_equal(np.diff(profiles.indptr), k)


@pytest.mark.parametrize("min_keep", [0, 3, 60, 10_000])
@pytest.mark.parametrize("profile", ["global", "hybrid", "mean"])
def test_min_keep(device, profile, min_keep):
    check("signed", profile=profile, keep=0.05 if profile != "mean" else "auto", min_keep=min_keep, device=device)


@pytest.mark.parametrize(("profile", "seed"), [("global", 0), ("mean", 0), ("hybrid", 0), ("hybrid", 5)])
def test_the_plan_reports_the_threshold_and_the_share_kept(device, profile, seed):
    data = embeddings(131)
    model = Similarity(profile=profile, seed=seed, memory=TINY, device=device).fit(data)
    step = reference.Step(reference.cosines(data), profile, seed=seed)
    assert model.plan.thresholds[0] == pytest.approx(step.threshold, abs=1e-6)
    assert model.plan.kept[0] == pytest.approx(model.profiles().count_nonzero() / 131**2)


@pytest.mark.parametrize("memory", BUDGETS)
@pytest.mark.parametrize("layout", ["tocsr", "toarray"])
@pytest.mark.parametrize("diagonal", DIAGONALS)
@pytest.mark.parametrize("profile", ["local", "global", "mean"])
def test_exact_ties_at_a_cut_follow_the_definition(device, profile, diagonal, layout, memory):
    data = getattr(counts(133), layout)()
    settings = {"precomputed": True, "profile": profile, "diagonal": diagonal, "min_keep": 4}
    settings |= {} if profile == "mean" else {"keep": 5}
    model = Similarity(memory=memory, device=device, **settings).fit(data)
    assert_scores(model.matrix(), reference.similarity(data, **settings))


@pytest.mark.parametrize("scale", [1e-30, 1e30])
@pytest.mark.parametrize("profile", PROFILES)
def test_the_scale_of_a_precomputed_matrix_does_not_matter(device, profile, scale):
    data, queries, _ = sample("given-asymmetric")
    data, queries = data * np.float32(scale), queries * np.float32(scale)
    model = Similarity(precomputed=True, profile=profile, device=device).fit(data)
    expected = follow(model, data, queries)
    clear = expected.clear_queries
    assert_scores(model.matrix(), expected.scores)
    assert_scores(model.matrix(queries=queries)[clear], expected.query_scores[clear])


@pytest.mark.parametrize("route", [None, *ROUTES])
@pytest.mark.parametrize("order", [2, 3])
def test_a_constant_row_has_an_empty_pearson_profile(device, order, route):
    model = Similarity(order=order, profile="pearson", device=device)
    model._route = route
    assert_array_equal(model.fit(np.tile(embeddings(1), (37, 1))).matrix(), 0)


@pytest.mark.parametrize("order", [1, 2, 3])
@pytest.mark.parametrize("profile", ["smooth", "local", "hybrid", "pearson"])
def test_fast_precision_touches_only_the_last_product(device, profile, order):
    data = embeddings(131)
    model = Similarity(order=order, profile=profile, precision="fast", device=device).fit(data)
    assert_scores(model.matrix(), follow(model, data).scores, 1e-3)


@pytest.mark.parametrize("keep", [0.25, 0.1])
def test_the_papers_setting(device, keep):
    data = words(131)
    model = Similarity.paper(keep=keep).set_params(device=device)
    assert (model.order, model.profile, model.keep, model.diagonal, model.min_keep) == (2, "global", keep, "keep", 0)
    assert_scores(model.fit(data).matrix(), follow(model, data).scores)
