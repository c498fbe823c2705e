"""Budgets, failing allocations, interruptions and streaming."""

import threading
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from gpusos import Similarity
from gpusos.base import host
from tests.api.samples import words


def excess(work):
    """The peak of `work`, less what it leaves behind."""
    tracemalloc.start()
    try:
        kept = work()
        now, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    return kept, peak - now


@pytest.mark.parametrize("layout", ["sparse", "dense"])
@pytest.mark.parametrize("profile", ["local", "global", "hybrid", "pearson"])
def test_the_peak_stays_within_the_budget(profile, layout):
    random, budget = np.random.default_rng(0), 4_000_000
    if layout == "dense":
        data = random.standard_normal((2000, 24), dtype=np.float32)
    else:
        data = sparse.random_array((2000, 3000), density=0.01, format="csr", dtype=np.float32, random_state=random)
    data = data[np.r_[:1990, :10]]  # with copies
    model = Similarity(profile=profile, keep=0.05, memory=budget, device="cpu")
    model.fit(data).neighbors()  # compiles
    model, fitting = excess(lambda: Similarity(**model.get_params()).fit(data))
    _, asking = excess(model.neighbors)
    assert max(fitting, asking) <= budget < 4 * 2000**2


@pytest.mark.cuda
@pytest.mark.parametrize("profile", ["local", "pearson"])
def test_tiles_shrink_when_another_job_takes_the_memory(profile, pool):
    data = words(400)
    expected = Similarity(profile=profile, device="cpu").fit(data).matrix()
    model = Similarity(profile=profile, device="cuda")
    model._route = "factored"
    model.fit(data).matrix(rows=[0])  # which makes the postings
    pool.free_all_blocks()
    pool.set_limit(size=pool.used_bytes() + 400_000)  # less than the matrix
    try:
        found = model.matrix()
    finally:
        pool.set_limit(size=0)
    assert_allclose(found, expected, rtol=0, atol=0 if profile == "local" else 1e-5)
    assert model.plan.tile_rows < 400


@pytest.mark.parametrize("failing", [1, 3, 6])
def test_a_failed_allocation_changes_no_result(device, failing):
    data, calls = words(300), []
    expected = Similarity(device=device).fit(data).neighbors(100)

    def fail_once(stage, done, total):
        calls.append(stage)
        if calls.count(stage) == failing:
            raise MemoryError

    found = Similarity(device=device, memory="1MB", progress=fail_once).fit(data).neighbors(100)
    assert calls.count("first order") > failing < calls.count("second order")
    assert_array_equal(found.indices, expected.indices)
    assert_array_equal(found.scores, expected.scores)


def test_memory_that_does_not_come_back_is_an_error_for_that_call_alone():
    def fail(stage, done, total):
        raise MemoryError

    model = Similarity(order=1, device="cpu", progress=fail).fit(words(300))
    with pytest.raises(MemoryError, match="even with the smallest tiles"):
        model.neighbors()
    assert model.plan.tile_rows == Similarity(order=1, device="cpu").fit(words(300)).plan.tile_rows


@pytest.mark.cuda
def test_dense_input_reaches_a_gpu_by_tiles():
    import cupy

    data, pool = np.random.default_rng(0).standard_normal((2000, 100)), cupy.get_default_memory_pool()
    pool.free_all_blocks()
    pool.set_limit(size=pool.used_bytes() + data.nbytes)  # twice the vectors in float32
    try:
        model = Similarity(order=1, device="cuda").fit(data)
    finally:
        pool.set_limit(size=0)
    assert_allclose(model.cosines([0, 1999], [0, 1999]), 1, atol=1e-6)


def test_profiles_that_cannot_fit_are_refused_before_any_pass():
    stages = []
    data = np.random.default_rng(0).random((1_000_000, 2), dtype=np.float32)
    with pytest.raises(MemoryError, match=r'"global" profiles of 1,000,000 documents: \S+ TB needed.*"smooth"'):
        Similarity(profile="global", device="cpu", progress=lambda stage, *_: stages.append(stage)).fit(data)
    assert not stages


def test_an_interruption_ends_the_tiles_under_way():
    started, ended = threading.Event(), []

    def work(item):
        if item == 0:
            started.wait()
            raise KeyboardInterrupt
        started.set()
        try:
            for _ in range(1000):
                host.stop_if_abandoned()
                threading.Event().wait(0.01)
            ended.append("ran out")
        finally:
            ended.append("ended")

    with pytest.raises(KeyboardInterrupt):
        list(host.map_on_threads(work, range(2), threads=2))
    assert ended == ["ended"]


@pytest.mark.parametrize("rows", [None, [5, 3, 250]])
def test_batches_add_up_to_the_whole(device, rows, monkeypatch):
    monkeypatch.setattr("gpusos.questions.BATCH_PLACES", 100)
    model = Similarity(device=device, memory="200KB").fit(words(300)[np.r_[:280, :20]])
    whole, batches = model.neighbors(7, rows=rows), list(model.iter_neighbors(7, rows=rows))
    for name in ("indices", "scores", "rows"):
        assert_array_equal(np.concatenate([getattr(batch, name) for batch in batches]), getattr(whole, name))
    positions, parts = zip(*model.iter_pairs(0.2, rows=rows), strict=True)
    assert_array_equal(np.concatenate(positions), whole.rows)
    assert_array_equal(sparse.vstack(parts).toarray(), model.pairs(0.2, rows=rows).toarray())
    assert rows or min(len(batches), len(parts)) > 1
