"""The CUDA backend's own limits: small cards, scratch space, tensor cores, and memory that others want."""

import gc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import csr_array

from gpusos import Similarity
from gpusos.backends.devices import open_backend
from tests.backends.operands import (
    assert_same_bits,
    assert_sparse_form,
    assert_top,
    fixed_point_product,
    normal,
    put_csr,
    sparse_rows,
    unit,
)

pytestmark = pytest.mark.cuda

CARDS = {
    "H100": (132, 2048, 228 << 10, 227 << 10, 1024),
    "RTX 3060": (28, 1536, 100 << 10, 99 << 10, 1024),
    "T4": (40, 1024, 64 << 10, 64 << 10, 0),
}


@pytest.fixture
def backend():
    backend, _ = open_backend("cuda", None)
    with backend.active():
        yield backend


@pytest.fixture
def little_scratch(monkeypatch):
    monkeypatch.setattr("gpusos.backends.cuda.launch.SCRATCH_BYTES", 40_000)


@pytest.mark.parametrize("wide", [False, True])
@pytest.mark.parametrize("k", [10, 640])
@pytest.mark.parametrize("rows", [12_032, 40_001])
def test_products_fit_64_kb_of_shared_memory(backend, rows, k, wide):
    from gpusos.backends.cuda import launch, sparse
    from gpusos.backends.cuda.sources import PRODUCTS

    left, right = sparse_rows(5, 30, 0.3, seed=1), sparse_rows(rows, 30, 0.1, seed=2)
    postings = sparse.Postings(put_csr(backend, right), wide, launch.Card(*CARDS["T4"]))
    largest = launch._module(PRODUCTS[1024, wide], backend._card.threads).get_function("offer_product")
    assert postings.shared_bytes + largest.shared_size_bytes <= 64 << 10
    assert (postings.bands > 1) == (wide or rows > 12_032)
    selection = backend.selection(5, k)
    selection.offer_product(put_csr(backend, left), postings, 0, False)
    scores = fixed_point_product(left, right, wide)
    assert_top(backend, selection.finish(), np.where(scores > 0, scores, -np.inf), k)
    assert_same_bits(backend.get(backend.sparse_tile(put_csr(backend, left), postings)), scores)


@pytest.mark.parametrize("direction", [1, 0, -1], ids=["ascending", "copies", "descending"])
def test_sorted_scores_across_many_bands(backend, direction):
    right = csr_array(0.5 + direction * np.linspace(-0.4, 0.4, 400_001, dtype=np.float32)[:, None])
    left = csr_array(np.ones((1, 1), np.float32))
    postings = backend.postings(put_csr(backend, right), False)
    assert postings.bands > 16
    selection = backend.selection(1, 257)
    selection.offer_product(put_csr(backend, left), postings, 0, False)
    assert_top(backend, selection.finish(), fixed_point_product(left, right, False), 257)


@pytest.mark.parametrize("k", [5, 700])
def test_selection_in_several_slabs(backend, little_scratch, k):
    left, right = sparse_rows(40, 30, 0.3, seed=1), sparse_rows(900, 30, 0.3, seed=2)
    scores, more = fixed_point_product(left, right, False), normal(800, 40)
    selection = backend.selection(40, k)
    selection.offer(backend.put(more).T, 0, 900)
    selection.offer_product(put_csr(backend, left), backend.postings(put_csr(backend, right), False), 0, False)
    assert_top(backend, selection.finish(), np.hstack([np.where(scores > 0, scores, -np.inf), more.T]), k)


@pytest.mark.parametrize(("method", "error"), [("SINGLE", 1e-5), ("SPLIT", 3e-5), ("HALF", 1e-3)])
@pytest.mark.parametrize(("rows", "columns", "width"), [(1, 1, 1), (70, 75, 13), (7, 10, 6501)])
def test_each_gemm_method_in_several_slabs(backend, little_scratch, rows, columns, width, method, error):
    from gpusos.backends.cuda import gemm

    left, right = unit(normal(rows, width, seed=1) + 1), unit(normal(columns, width, seed=2) + 1)
    found = gemm.product(backend.put(left), backend.put(right), gemm.Precision[method])
    assert_allclose(backend.get(found), left.astype(np.float64) @ right.T, rtol=0, atol=error)


@pytest.mark.parametrize("size", [15.99, 1e-4])
def test_split_halves_keep_large_and_small_entries(backend, size):
    from gpusos.backends.cuda import gemm

    rows = (size * np.random.default_rng(0).uniform(0.5, 1, (9, 16))).astype(np.float32)
    found = gemm.product(backend.put(rows), backend.put(rows), gemm.Precision.SPLIT)
    assert_allclose(backend.get(found), rows.astype(np.float64) @ rows.T, rtol=3e-6)


@pytest.mark.parametrize(
    ("rows", "fast", "capability", "method"),
    [(4096, False, 90, "SPLIT"), (4096, False, 86, "SINGLE"), (4096, True, 86, "HALF"), (1, True, 90, "SINGLE")],
)
def test_tensor_cores_are_used_where_they_pay(rows, fast, capability, method):
    from gpusos.backends.cuda import gemm

    assert gemm.choose_precision(rows, 20_000, 384, fast, capability).name == method


@pytest.mark.parametrize("sum_bytes", [4, 8])
@pytest.mark.parametrize("rows", [1000, 18_846, 100_000, 1_000_000])
@pytest.mark.parametrize("name", CARDS)
def test_blocks_keep_a_multiprocessor_busy(name, rows, sum_bytes):
    from gpusos.backends.cuda import launch, sources, sparse

    card = launch.Card(*CARDS[name])
    threads, band = sparse.block_shape(card, rows, sum_bytes)
    shared = band * sum_bytes + sources.PRODUCTS[threads, False].shared_bytes + card.reserved_per_block
    resident = threads * min(card.shared_bytes // shared, card.threads // threads)
    assert resident >= 1024
    assert resident == card.threads // threads * threads or band >= rows


def test_pairs_that_outgrow_the_scratch_space(backend, little_scratch):
    matrix = sparse_rows(200, 30, 0.3)
    given, scores = put_csr(backend, matrix), fixed_point_product(matrix, matrix, False)
    assert 16 * (scores >= 0.125).sum() > 40_000
    found = backend.sparse_pairs(given, backend.postings(given, False), 0.125, 200**2)
    assert_sparse_form(backend, found, np.where(scores >= 0.125, scores, 0))


def test_spare_memory_goes_back_after_each_call_and_with_the_model(monkeypatch):
    import cupy

    monkeypatch.setattr("gpusos.backends.cuda.backend.SPARE_BYTES", 0)
    pool = cupy.get_default_memory_pool()
    gc.collect()
    pool.free_all_blocks()
    pinned = pool.free_bytes()  # parts of blocks that others hold
    model = Similarity(order=1, device="cuda").fit(normal(700, 1000))
    for call in (model.neighbors, model.matrix):
        call()
        assert pool.free_bytes() < pinned + 4 * 700**2 / 2
    held = pool.total_bytes()
    del model, call
    gc.collect()
    assert pool.total_bytes() <= held - 4 * 700 * 1000


def test_the_budget_is_kept_in_cupys_pool_whatever_allocator_is_set():
    import cupy

    with cupy.cuda.using_allocator(lambda size: pytest.fail("another allocator was asked")):
        assert Similarity(device="cuda").fit(normal(30, 4)).neighbors(3).indices.shape == (30, 3)


def test_free_bytes_respects_the_limit_of_the_pool(backend):
    pool = backend.xp.get_default_memory_pool()
    limit = pool.get_limit()
    pool.set_limit(pool.used_bytes() + (1 << 20))
    try:
        assert 1 << 20 <= backend.free_bytes() <= pool.get_limit()
    finally:
        pool.set_limit(limit)


def test_the_card_that_holds_the_input_does_the_work():
    import cupy

    for index in range(cupy.cuda.runtime.getDeviceCount()):
        with cupy.cuda.Device(index):
            vectors = cupy.asarray(normal(30, 4))
        assert Similarity().fit(vectors).plan.device == f"cuda:{index}"


def test_only_common_features_have_a_list_for_each_band(backend):
    count, rare = 60_000, np.arange(60_000) // 2 + 1
    right = csr_array((np.full(2 * count, 0.5, np.float32), np.c_[0 * rare, rare].ravel(), 2 * np.arange(count + 1)))
    postings, left = backend.postings(put_csr(backend, right), False), right[[0, count - 1]]
    assert postings.bands > 1
    assert len(postings.starts) == right.shape[1] + postings.bands
    assert_same_bits(backend.get(backend.sparse_tile(put_csr(backend, left), postings)), (left @ right.T).toarray())
