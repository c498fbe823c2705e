"""The default method on sparse input has the same bits however it is run."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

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


@pytest.mark.parametrize("profile", ["local", "global", "pearson"])
def test_one_model_serves_several_threads(device, profile):
    model = Similarity(profile=profile, memory=TINY, device=device).fit(words(201))
    jobs = [{"queries": words(11, seed=seed)} for seed in range(6)] + [{}, {}]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda job: model.neighbors(**job), jobs))
    for job, found in zip(jobs, together, strict=True):
        assert_same_bits(found, model.neighbors(**job))


FORK = """
import os, signal, numpy, scipy.sparse, gpusos

data = scipy.sparse.random_array((500, 200), density=0.05, random_state=0)
model = gpusos.Similarity(device="cpu", threads=2, memory="64KB")
{before}
if os.fork() == 0:
    signal.alarm(90)
    {child}
    os._exit(0)
status = os.wait()[1]
raise SystemExit(status != 0)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
@pytest.mark.parametrize(
    ("before", "child"),
    [
        ("", "assert model.fit(data).neighbors().scores.max() > 0"),
        ("found = model.fit(data).neighbors()", "assert (model.neighbors().indices == found.indices).all()"),
    ],
    ids=["after-import", "after-use"],
)
def test_a_forked_child_works(before, child):
    subprocess.run([sys.executable, "-c", FORK.format(before=before, child=child)], check=True, timeout=120)
