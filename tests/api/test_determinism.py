"""The default method on sparse input has the same bits however it is run."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from gpusos import Similarity
from tests.api.samples import LARGE, TINY, embeddings, words
from tests.reference import PROFILES, assert_same_bits

# Rows this full would be faster as a dense product, which the default must not take.
COLLECTIONS = {
    "words": lambda: words(401),
    "ties": lambda: words(401, length=2) > 0,
    "full-rows": lambda: sparse.csr_array(embeddings(201)),
}


@pytest.mark.parametrize(("memory", "threads"), [(TINY, 1), (TINY, 3), ("300KB", 2), (None, None)])
@pytest.mark.parametrize("order", [1, 2, 3])
@pytest.mark.parametrize("collection", COLLECTIONS)
def test_bits_depend_on_no_budget_threads_or_device(device, collection, order, memory, threads):
    data = COLLECTIONS[collection]()
    plain = Similarity(order=order, memory=LARGE, threads=1, device="cpu").fit(data)
    model = Similarity(order=order, memory=memory, threads=threads, device=device).fit(data)
    assert_same_bits(model.neighbors(), plain.neighbors())
    assert_array_equal(model.matrix(), plain.matrix())
    assert_array_equal(model.pairs(0.3).toarray(), plain.pairs(0.3).toarray())


@pytest.mark.parametrize("order", [1, 2, 3])
def test_bits_do_not_depend_on_how_queries_or_rows_are_batched(device, order):
    data = words(340)
    queries = data[301:]
    model = Similarity(order=order, device=device).fit(data[:301])
    asked, own = model.neighbors(queries=queries), model.neighbors()
    for batch in (slice(0, 1), slice(1, 8), slice(8, 39)):
        for part, whole in (
            (model.neighbors(queries=queries[batch]), asked),
            (model.neighbors(rows=np.arange(301)[batch]), own),
        ):
            assert_array_equal(part.indices, whole.indices[batch])
            assert_array_equal(part.scores, whole.scores[batch])


@pytest.mark.parametrize("profile", PROFILES)
def test_the_same_settings_give_the_same_bits(device, profile):
    model = Similarity(profile=profile, memory=TINY, threads=3, device=device)
    assert_same_bits(model.fit(embeddings(201)).neighbors(), model.fit(embeddings(201)).neighbors())
