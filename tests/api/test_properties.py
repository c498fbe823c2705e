"""Small collections with zeros, copies and ties, under any mixture of settings."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from gpusos import Similarity
from tests.api.samples import BUDGETS, ROUTES
from tests.reference import CUTS, DIAGONALS, PROFILES, assert_neighbors, assert_pairs, assert_scores, follow

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=120)


@st.composite
def collections(draw):
    """Non-negative, as a profile that is all cancellation error has no direction to compare."""
    rng = np.random.default_rng(draw(st.integers(0, 2**16)))
    n, width = draw(st.integers(1, 40)), draw(st.integers(1, 12))
    data = rng.integers(1, 4, (n, width)) * (rng.random((n, width)) < draw(st.sampled_from([0.1, 0.4, 1])))
    if draw(st.booleans()):
        data = data[rng.integers(n, size=n)]
    return draw(st.sampled_from([np.asarray, sparse.csr_array]))(data)


rules = st.fixed_dictionaries(
    {
        "order": st.integers(1, 3),
        "profile": st.sampled_from(PROFILES),
        "diagonal": st.sampled_from(DIAGONALS),
        "keep": st.just("auto") | st.integers(2, 50) | st.floats(0.05, 1),
        "min_keep": st.integers(0, 12),
        "seed": st.integers(0, 9),
        "memory": st.sampled_from(BUDGETS),
    }
)


@seeded
@given(data=collections(), rule=rules, route=st.sampled_from([None, *ROUTES]), k=st.integers(1, 45))
def test_any_settings_follow_the_definitions(device, data, rule, route, k):
    model = Similarity(device=device, **rule)
    model._route = route
    scores = follow(model.fit(data), data).scores
    assert_scores(model.matrix(), scores)
    assert_neighbors(model.neighbors(k), scores, k, own=np.arange(len(scores)))
    assert_pairs(model.pairs(0.3), scores, 0.3)


@seeded
@given(data=collections(), rule=rules)
def test_scores_are_symmetric_and_bounded(device, data, rule):
    matrix = Similarity(device=device, **rule).fit(data).matrix()
    assert_scores(matrix, matrix.T, 1e-5)
    assert (0 if rule["profile"] in CUTS else -1) <= matrix.min() <= matrix.max() <= 1
    assert np.minimum(np.abs(matrix.diagonal()), 1 - matrix.diagonal()).max() <= 1e-5
