"""The CUDA backend's own limits: small cards, scratch space, tensor cores, and a SpGEMM that can fail in silence."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array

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
def test_products_fit_64_kb_of_shared_memory(backend, monkeypatch, rows, k, wide):
    from gpusos.backends.cuda.launch import _module
    from gpusos.backends.cuda.sources import PRODUCTS

    monkeypatch.setattr("gpusos.backends.cuda.backend.shared_limit", lambda device: 64 << 10)
    left, right = sparse_rows(5, 30, 0.3, seed=1), sparse_rows(rows, 30, 0.1, seed=2)
    postings = backend.postings(put_csr(backend, right), wide)
    largest = _module(PRODUCTS[1024, wide]).get_function("offer_product")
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
    found = gemm.product(backend.put(left), backend.put(right), gemm.Method[method])
    assert_allclose(backend.get(found), left.astype(np.float64) @ right.T, rtol=0, atol=error)


@pytest.mark.parametrize("size", [15.99, 1e-4])
def test_split_halves_keep_large_and_small_entries(backend, size):
    from gpusos.backends.cuda import gemm

    rows = (size * np.random.default_rng(0).uniform(0.5, 1, (9, 16))).astype(np.float32)
    found = gemm.product(backend.put(rows), backend.put(rows), gemm.Method.SPLIT)
    assert_allclose(backend.get(found), rows.astype(np.float64) @ rows.T, rtol=3e-6)


@pytest.mark.parametrize(
    ("rows", "fast", "capability", "method"),
    [(4096, False, 90, "SPLIT"), (4096, False, 86, "SINGLE"), (4096, True, 86, "HALF"), (1, True, 90, "SINGLE")],
)
def test_tensor_cores_are_used_where_they_pay(rows, fast, capability, method):
    from gpusos.backends.cuda import gemm

    assert gemm.choose_method(rows, 20_000, 384, fast, capability).name == method


def emptied(product):
    return type(product)(product.shape, dtype=product.dtype)


def halved(product):
    return product * 0.5


def refused(product):
    raise RuntimeError("CUSPARSE_STATUS_INSUFFICIENT_RESOURCES")


@pytest.mark.parametrize("fault", [None, emptied, halved, refused])
def test_spgemm_runs_in_chunks_and_a_faulty_one_is_redone(backend, monkeypatch, fault):
    from gpusos.backends.cuda import pairs

    spgemm, by_tiles, products, redone = pairs.cusparse.spgemm, pairs._by_tiles, [], []

    def watched_spgemm(a, b):
        products.append(np.diff(b.indptr.get())[a.indices.get()].sum())
        return fault(spgemm(a, b)) if fault and len(products) == 2 else spgemm(a, b)

    monkeypatch.setattr(pairs, "CHUNK_PRODUCTS", 200)
    monkeypatch.setattr(pairs.cusparse, "spgemm", watched_spgemm)
    monkeypatch.setattr(pairs, "_by_tiles", lambda *operands: redone.append(operands) or by_tiles(*operands))
    matrix = sparse_rows(200, 900, 0.004)
    given = put_csr(backend, matrix)
    found = backend.sparse_pairs(given, backend.postings(given, False), 0.05)
    scores = fixed_point_product(matrix, matrix, False)
    assert_sparse_form(backend, found, np.where(scores >= np.float32(0.05), scores, 0))
    assert len(products) > 3
    assert max(products) <= 200
    assert len(redone) == (fault is not None)
    assert_array_equal(backend.get(given.indices), matrix.indices)


def test_rows_beyond_a_chunk_never_reach_spgemm(backend, monkeypatch, little_scratch):
    monkeypatch.setattr("gpusos.backends.cuda.pairs.CHUNK_PRODUCTS", 0)
    monkeypatch.setattr("cupyx.cusparse.spgemm", lambda a, b: pytest.fail("SpGEMM was called"))
    matrix = sparse_rows(100, 900, 0.004)
    given = put_csr(backend, matrix)
    scores = fixed_point_product(matrix, matrix, False)
    found = backend.sparse_pairs(given, backend.postings(given, False), 0.25)
    assert_sparse_form(backend, found, np.where(scores >= 0.25, scores, 0))


def test_free_bytes_respects_the_limit_of_the_pool(backend):
    pool = backend.xp.get_default_memory_pool()
    limit = pool.get_limit()
    pool.set_limit(pool.used_bytes() + (1 << 20))
    try:
        assert 1 << 20 <= backend.free_bytes() <= pool.get_limit()
    finally:
        pool.set_limit(limit)
