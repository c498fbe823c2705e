"""What only the CPU backend has: its threads, its view of the machine, and the branches of its loops."""

import multiprocessing
import threading

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from threadpoolctl import threadpool_info, threadpool_limits

from gpusos.backends.cpu import CpuBackend, selection, sparse
from gpusos.backends.cpu.selection import new_candidates, new_scratch, offer_row
from gpusos.backends.protocol import Csr
from gpusos.base import host


def unit_csr(dense):
    matrix = scipy.sparse.csr_array(dense, dtype=np.float32)
    rows = Csr(matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32), matrix.data, matrix.shape[1])
    return CpuBackend(1).unit_rows(rows)


def assert_is_stable_top(top, scores, k, positive_only=False):
    columns = np.argsort(-scores, axis=1, kind="stable")[:, :k]
    best = np.take_along_axis(scores, columns, axis=1)
    unfilled = (best <= 0) & positive_only
    assert_array_equal(top.columns, np.where(unfilled, -1, columns))
    assert_array_equal(top.scores, np.where(unfilled, 0, best))


@pytest.mark.parametrize("k", [1, 10, 150])
@pytest.mark.parametrize("order", ["shuffled", "rising", "falling", "tied", "constant"])
def test_threads_offering_to_the_same_rows_lose_nothing(order, k):
    scores = np.random.default_rng(0).standard_normal((70, 5000), np.float32)
    scores = {
        "shuffled": scores,
        "rising": np.sort(scores),
        "falling": -np.sort(scores),
        "tied": scores.round(),
        "constant": scores * 0,
    }[order]
    backend = CpuBackend(4)
    best = backend.selection(len(scores), k)

    def offer(piece):
        start, stop, layout = piece
        best.offer(np.array(scores[:, start:stop], order=layout), 0, start)

    list(backend.map(offer, [(3000, 5000, "F"), (7, 1500, "C"), (0, 7, "F"), (1500, 1600, "F"), (1600, 3000, "C")]))
    assert_is_stable_top(best.finish(), scores, k)


@pytest.mark.parametrize("mirror_work", [0, np.inf], ids=["triangle", "square"])
@pytest.mark.parametrize("wide", [False, True])
@pytest.mark.parametrize("bands", [1, 6])
def test_short_long_and_common_features_give_the_same_top_and_pairs(monkeypatch, mirror_work, wide, bands):
    monkeypatch.setattr(sparse, "NARROWEST_BAND", 1024 // bands)
    monkeypatch.setattr(sparse, "SHORTEST_PIECE", 1)
    monkeypatch.setattr(sparse, "_PAIRS_PER_PIECE", 500)
    monkeypatch.setattr(selection, "MIRROR_WORK", mirror_work)
    rng = np.random.default_rng(1)
    shares = np.r_[[0.3, 0.2], [0.05] * 8, [0.004] * 300]
    dense = (rng.random((1000, len(shares))) < shares) * rng.choice([-1, 1, 2], (1000, len(shares)))
    rows, backend = unit_csr(dense), CpuBackend(4)
    right = backend.postings(rows, wide)
    best = backend.selection(len(rows), 7)
    list(backend.map(lambda row: best.offer_product(rows[row : row + 90], right, row, True), range(0, 1000, 90)))

    tile = backend.sparse_tile(rows, right)
    unit = dense / np.maximum(np.linalg.norm(dense, axis=1, keepdims=True), 1)
    assert_allclose(tile, unit @ unit.T, atol=1e-6)
    assert_is_stable_top(best.finish(), tile, 7, positive_only=True)
    assert right.bands == bands
    pairs, expected = (
        backend.sparse_pairs(rows, right, 0.3, 10**9),
        scipy.sparse.csr_array(tile * (tile >= np.float32(0.3))),
    )
    for part in ("indptr", "indices", "data"):
        assert_array_equal(getattr(pairs, part), getattr(expected, part))


@pytest.mark.parametrize("order", ["shuffled", "rising", "falling"])
def test_only_rising_scores_forgo_the_triangle(order):
    rng, backend = np.random.default_rng(3), CpuBackend(1)
    shared = {"shuffled": rng.permutation, "rising": np.sort, "falling": np.flip}[order](np.linspace(1, 3, 1000))
    rows = unit_csr(np.c_[np.eye(1000), shared])
    right, best = backend.postings(rows, False), backend.selection(1000, 5)
    for row in range(0, 1000, 100):
        best.offer_product(rows[row : row + 100], right, row, True)
    assert best._triangle == (order != "rising")
    assert_is_stable_top(best.finish(), backend.sparse_tile(rows, right), 5, positive_only=True)


def test_columns_beyond_16_bits_are_found():
    count = 2**16 + 5
    rows = Csr(np.arange(count + 1), np.arange(count, dtype=np.int32) % 2**15, np.ones(count, np.float32), 2**15)
    backend = CpuBackend(1)
    pairs = backend.sparse_pairs(rows[4:5], backend.postings(rows, False), 0.5, 10**9)
    assert pairs.indices.tolist() == [4, 2**15 + 4, 2**16 + 4]


def test_pairs_outgrow_their_buffer():
    rows, backend = unit_csr(np.ones((700, 1))), CpuBackend(1)
    pairs = backend.sparse_pairs(rows, backend.postings(rows, False), 0.5, 10**9)
    assert_array_equal(pairs.indptr, np.arange(701) * 700)
    assert_array_equal(pairs.indices, np.tile(np.arange(700), 700))


@pytest.mark.parametrize("width", [1, 15, 16, 63, 64, 65, 200])
def test_widths_around_a_vector(width):
    rng, backend = np.random.default_rng(2), CpuBackend(1)
    left = rng.choice([-0.5, 0.5], (20, 4))
    right = rng.integers(-9, 9, (4, width)).astype(np.float32)
    right.flags.writeable = False
    product = backend.sparse_times_dense(unit_csr(left), right)
    assert_array_equal(product, left @ right)
    assert_array_equal(backend.transpose(product), product.T)


def test_map_runs_ahead_by_one_item_and_stops_when_closed():
    started = []
    results = CpuBackend(2).map(lambda item: started.append(item) or item, range(100))
    assert [next(results), next(results)] == [0, 1]
    results.close()
    assert max(started) <= 3
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("gpusos")]


def test_map_raises_what_the_work_raises():
    with pytest.raises(ZeroDivisionError):
        list(CpuBackend(2).map(lambda item: 1 / item, [2, 1, 0, 3]))


def test_map_within_map_stays_on_its_thread():
    backend = CpuBackend(2)

    def stays(_):
        return set(backend.map(lambda _: threading.get_ident(), range(5))) == {threading.get_ident()}

    assert all(backend.map(stays, range(3)))


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_can_use_the_backend():
    backend = CpuBackend(2)

    def use():
        with backend.active():
            assert list(backend.map(abs, [-1, -2, -3])) == [1, 2, 3]

    use()
    child = multiprocessing.get_context("fork").Process(target=use, daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0


def test_blas_has_one_thread_until_the_last_user_leaves():
    def fewest_threads():
        return min((pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"), default=None)

    if fewest_threads() is None:
        pytest.skip("this BLAS has no threads to limit")
    with threadpool_limits(2):
        with CpuBackend(2).active():
            with CpuBackend(1).active():
                assert fewest_threads() == 1
            assert fewest_threads() == 1
        assert fewest_threads() == 2


def test_threads_must_be_positive():
    with pytest.raises(ValueError, match="threads"):
        CpuBackend(0)


VERSION_2 = {
    "membership": "0::/job/step\n",
    "job/memory.max": "1000\n",
    "job/memory.current": "700\n",
    "job/memory.stat": "anon 500\ninactive_file 200\n",
    "job/cpu.max": "50000 100000\n",
    "job/step/memory.max": "max\n",
    "job/step/cpu.max": "max 100000\n",
}
VERSION_1 = {
    "membership": "5:memory:/docker/abc\n3:cpu,cpuacct:/docker/abc\n",
    "memory/memory.limit_in_bytes": "1000\n",
    "memory/memory.usage_in_bytes": "700\n",
    "memory/memory.stat": "inactive_file 0\ntotal_inactive_file 200\n",
    "cpu,cpuacct/cpu.cfs_quota_us": "50000\n",
    "cpu,cpuacct/cpu.cfs_period_us": "100000\n",
}


@pytest.mark.parametrize("files", [VERSION_2, VERSION_1], ids=["version 2", "version 1"])
def test_a_containers_limits_bind(tmp_path, monkeypatch, files):
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)
    monkeypatch.setattr(host, "CGROUPS", tmp_path)
    monkeypatch.setattr(host, "MEMBERSHIP", tmp_path / "membership")
    backend = CpuBackend(None)
    assert (backend.free_bytes(), backend.description) == (500, "1 thread")


@pytest.mark.parametrize("shuffled", [False, True])
def test_well_filled_rows_go_by_bands_and_the_rest_do_not(shuffled):
    random = np.random.default_rng(0)
    left = random.standard_normal((1100, 701), dtype=np.float32)
    left *= random.random(left.shape) < np.repeat([0.4, 0.002], [600, 500])[:, None]
    right = random.standard_normal((701, 64), dtype=np.float32)
    rows, columns = np.nonzero(left)
    if shuffled:
        columns = columns[np.lexsort((random.random(len(rows)), rows))]
    matrix = Csr(np.searchsorted(rows, np.arange(1101)), columns.astype(np.int32), left[rows, columns], 701)
    found = CpuBackend(1).sparse_times_dense(matrix, right)
    np.testing.assert_allclose(found, left.astype(np.float64) @ right, atol=2e-4)


@pytest.mark.parametrize("k", [10, 257])
def test_rising_scores_make_no_more_work_than_shuffled_ones(k):
    """The work is the keys that are made. With room for all of them none is dropped, so they can be counted."""
    rising = np.linspace(0, 1, 20_000, dtype=np.float32)
    ranking = new_candidates(2, k)._replace(keys=np.empty((2, len(rising) + 1), np.int64))
    for row, scores in enumerate([rising, np.random.default_rng(0).permutation(rising)]):
        offer_row(ranking, row, scores, 0, np.float32(-np.inf), new_scratch(k))
    assert k <= ranking.counts[0] <= ranking.counts[1] <= 2 * k
