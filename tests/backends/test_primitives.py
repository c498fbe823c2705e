"""What `protocol.py` promises, on every backend, against references in plain NumPy."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array

from gpusos.backends.devices import open_backend
from gpusos.backends.protocol import Top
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

both_widths = pytest.mark.parametrize("wide", [False, True], ids=["narrow", "wide"])
any_k = pytest.mark.parametrize("k", [1, 10, 160, 257, 640, 641, 2049])


@pytest.fixture
def backend(device):
    backend, _ = open_backend(device, 2)
    with backend.active():
        yield backend


def test_arrays_come_back_as_they_went(backend):
    array = normal(3, 5)
    there = backend.put(array)
    assert isinstance(there, backend.xp.ndarray)
    assert backend.put(there) is there
    assert_same_bits(backend.get(there), array)
    assert backend.free_bytes() > 0


def test_map_is_ordered_and_lazy(backend):
    started = []
    results = backend.map(lambda item: started.append(item) or item * item, range(50))
    for item in range(50):
        assert next(results) == item * item
        assert len(started) <= item + 1 + backend.workers + 1
    assert list(results) == []


def test_map_passes_errors_on(backend):
    with pytest.raises(ZeroDivisionError):
        list(backend.map(lambda item: 1 / item, [2, 1, 0, 3]))


@pytest.mark.parametrize("scale", [1, 1e30, 1e-30])
def test_unit_rows(backend, scale):
    matrix = sparse_rows(40, 300, 0.3) * np.float32(scale)
    matrix.data[: matrix.indptr[1]] = 0
    expected = np.zeros_like(matrix.data)
    for first, end in zip(matrix.indptr[1:-1], matrix.indptr[2:], strict=True):
        row = matrix.data[first:end].astype(np.float64)
        expected[first:end] = row / np.sqrt(np.cumsum(row * row)[-1:])
    given = put_csr(backend, matrix)
    found = backend.unit_rows(given)
    assert_same_bits(backend.get(found.data), expected)
    assert_array_equal(backend.get(found.indices), matrix.indices)
    assert_same_bits(backend.get(given.data), matrix.data)


@both_widths
@pytest.mark.parametrize(("rows", "columns", "density"), [(37, 203, 0.2), (1, 1, 1), (5, 3, 0), (4, 30_001, 0.03)])
def test_sparse_tile(backend, rows, columns, density, wide):
    left, right = sparse_rows(rows, 90, 2 * density, seed=1), sparse_rows(columns, 90, density, seed=2)
    tile = backend.sparse_tile(put_csr(backend, left), backend.postings(put_csr(backend, right), wide))
    assert_same_bits(backend.get(tile), fixed_point_product(left, right, wide))


def test_sparse_scores_never_pass_one(backend):
    matrix = sparse_rows(30, 7, 1)
    matrix.data = np.sign(matrix.data) * np.nextafter(np.float32(7**-0.5), np.float32(1))
    given = put_csr(backend, matrix)
    assert abs(backend.get(backend.sparse_tile(given, backend.postings(given, False)))).max() == 1


@both_widths
@pytest.mark.parametrize("density", [0, 0.004, 0.2])
@pytest.mark.parametrize("share", [0, 0.5, 1])
def test_sparse_pairs_include_the_least_score(backend, density, share, wide):
    left, right = sparse_rows(61, 700, density, seed=1), sparse_rows(150, 700, density, seed=2)
    scores = fixed_point_product(left, right, wide)
    least = float(np.quantile(scores[scores > 0], share, method="lower")) if density else 0.1
    operands = put_csr(backend, left), backend.postings(put_csr(backend, right), wide), least
    expected = np.where(scores >= np.float32(least), scores, 0)
    count = int(np.count_nonzero(expected))
    assert_sparse_form(backend, backend.sparse_pairs(*operands, count), expected)
    assert not count or backend.sparse_pairs(*operands, count - 1) is None


@both_widths
@pytest.mark.parametrize("count", [0, 500])
def test_sparse_scores(backend, count, wide):
    left, right = sparse_rows(20, 200, 0.4, seed=1), sparse_rows(33, 200, 0.3, seed=2).sorted_indices()
    rows, columns = (np.random.default_rng(n).integers(n, size=count, dtype=np.int32) for n in (20, 33))
    operands = put_csr(backend, left), put_csr(backend, right), backend.put(rows), backend.put(columns)
    expected = fixed_point_product(left, right, wide)[rows, columns]
    assert_same_bits(backend.get(backend.sparse_scores(*operands, wide)), expected)


@pytest.mark.parametrize(("fast", "error"), [(False, 3e-5), (True, 1e-3)])
@pytest.mark.parametrize(("rows", "columns", "width"), [(1, 1, 1), (1, 70, 33), (45, 1, 384), (401, 613, 4501)])
def test_product(backend, rows, columns, width, fast, error):
    left, right = unit(normal(rows, width, seed=1) + 1), unit(normal(columns, width, seed=2) + 1)
    found = backend.get(backend.product(backend.put(left), backend.put(right), fast))
    assert found.dtype == np.float32
    assert_allclose(found, left.astype(np.float64) @ right.T, rtol=0, atol=error)


@pytest.mark.parametrize(("width", "columns"), [(50, 1), (50, 128), (50, 301), (2000, 35)])
def test_sparse_times_dense(backend, width, columns):
    left, right = sparse_rows(23, width, 0.4), normal(width, columns)
    operands = put_csr(backend, left), backend.put(right)
    found = backend.sparse_times_dense(*operands)
    assert found.flags.c_contiguous
    assert_allclose(backend.get(found), left.astype(np.float64) @ right, rtol=0, atol=1e-5)
    assert_same_bits(backend.get(backend.sparse_times_dense(*operands)), backend.get(found))


@pytest.mark.parametrize("shape", [(1, 1), (1, 70), (64, 32), (45, 131)])
def test_transpose(backend, shape):
    tile = normal(*shape)
    found = backend.transpose(backend.put(tile))
    assert found.flags.c_contiguous
    assert_same_bits(backend.get(found), tile.T)


def awkward_rows(n):
    """Random, ascending, descending, constant, full of ties, all negative, zeros of both signs, close, and periodic."""
    noise, ramp = normal(3, n), np.linspace(-1, 1, n)
    zeros, periodic = np.copysign(0, noise[0]), (np.arange(n) % 256 < 8) * (2 + ramp)
    rows = noise[0], ramp, -ramp, np.ones(n), noise[1].round(), -1 - abs(noise[2]), zeros, 1 + 1e-4 * ramp, periodic
    return np.array(rows, np.float32)


@any_k
@pytest.mark.parametrize("n", [7, 20_011])
def test_selection_is_the_stable_top(backend, n, k):
    tile = awkward_rows(n)
    selection = backend.selection(len(tile), k)
    selection.offer(backend.put(tile), 0, 0)
    assert_top(backend, selection.finish(), tile, k)


@any_k
@pytest.mark.parametrize("seed", [0, 1])
def test_selection_ignores_the_order_and_layout_of_offers(backend, seed, k):
    tile = awkward_rows(3001)
    blocks = [(rows, columns) for rows in [(0, 1), (1, 5), (5, 9)] for columns in [(0, 1), (1, 700), (700, 3001)]]
    selection = backend.selection(len(tile), k)
    for turn, block in enumerate(np.random.default_rng(seed).permutation(blocks).tolist()):
        (top, bottom), (left, right) = block
        part = tile[top:bottom, left:right]
        selection.offer(backend.put(part.T.copy()).T if turn % 2 else backend.put(part.copy()), top, left)
    assert_top(backend, selection.finish(), tile, k)


def test_selection_takes_offers_from_several_threads(backend):
    tile = normal(6, 4000)
    selection = backend.selection(6, 20)

    def offer(first):
        with backend.active():
            selection.offer(backend.put(tile[:, first : first + 250].copy()), 0, first)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(offer, range(0, 4000, 250)))
    assert_top(backend, selection.finish(), tile, 20)


@both_widths
@pytest.mark.parametrize("k", [1, 257, 640, 2049])
def test_offer_product_keeps_positive_scores(backend, k, wide):
    left, right = sparse_rows(9, 40, 0.15, seed=1), sparse_rows(30_001, 40, 0.05, seed=2)
    postings = backend.postings(put_csr(backend, right), wide)
    selection = backend.selection(9, k)
    for first, stop in (4, 9), (0, 4):
        selection.offer_product(put_csr(backend, left[first:stop]), postings, first, False)
    scores = fixed_point_product(left, right, wide)
    assert_top(backend, selection.finish(), np.where(scores > 0, scores, -np.inf), k)


def test_offer_to_reaches_scattered_rows(backend):
    tile, rows = np.random.default_rng(0).normal(size=(6, 90)).astype(np.float32), np.array([4, 0, 5])
    selection = backend.selection(6, 7)
    selection.offer(backend.put(tile[:, :40].copy()), 0, 0)
    selection.offer_to(backend.put(rows), backend.put(tile[rows, 40:]), 40)
    tile[[1, 2, 3], 40:] = -np.inf
    assert_top(backend, selection.finish(), tile, 7)


@both_widths
@pytest.mark.parametrize(("rows", "columns"), [(3, 40_001), (9, 70), (1, 1)])
def test_linear_products_have_the_same_bits(backend, rows, columns, wide):
    """The first case touches more columns than a GPU's table holds. Rows are repeated, so that scores tie."""
    left, right = sparse_rows(rows, 40, 0.4, seed=1), sparse_rows(900, 40, 0.1, seed=2)[np.arange(columns) % 900]
    order = np.random.default_rng(0).permutation(columns).astype(np.int32)
    operands = put_csr(backend, left), backend.postings(put_csr(backend, right), wide, order)
    scores, selection = fixed_point_product(left, right, wide), backend.selection(rows, 60)
    selection.offer_product(*operands, 0, False)
    assert_top(backend, selection.finish(), np.where(scores > 0, scores, -np.inf), 60)
    assert_same_bits(backend.get(backend.sparse_tile(*operands)), scores)
    assert_sparse_form(
        backend, backend.sparse_pairs(*operands, 0.4, 10**6), np.where(scores >= np.float32(0.4), scores, 0)
    )


@pytest.mark.parametrize("k", [3, 700])
def test_offer_product_with_mirror_reaches_both_rows(backend, k):
    matrix = sparse_rows(75, 30, 0.1)
    given = put_csr(backend, matrix)
    postings, selection = backend.postings(given, False), backend.selection(75, k)
    for first, stop in (50, 75), (0, 1), (1, 50):
        selection.offer_product(given[first:stop], postings, first, True)
    scores = fixed_point_product(matrix, matrix, False)
    assert_top(backend, selection.finish(), np.where(scores > 0, scores, -np.inf), k)


@pytest.mark.parametrize("k", [1, 7, 40, 300])
def test_spread_merges_groups_that_tie(backend, k):
    labels = np.random.default_rng(0).geometric(0.08, 300)
    _, firsts, labels = np.unique(labels, return_index=True, return_inverse=True)
    group_of = np.argsort(np.argsort(firsts))[labels]
    scores = (2 * normal(12, len(firsts))).round()
    scores[0] = 0
    ranked = np.argsort(-scores, axis=1, kind="stable")[:, :k]
    top = Top(backend.put(ranked.astype(np.int32)), backend.put(np.take_along_axis(scores, ranked, axis=1)))
    starts, members = np.r_[0, np.bincount(group_of).cumsum()], np.argsort(group_of, kind="stable").astype(np.int32)
    assert_top(backend, backend.spread(top, backend.put(starts), backend.put(members), k), scores[:, group_of], k)


@pytest.mark.parametrize("k", [1, 2, 750, 3001])
def test_kth(backend, k):
    tile = awkward_rows(3001)
    assert_array_equal(backend.get(backend.kth(backend.put(tile), k)), np.sort(tile, axis=1)[:, -k])


@pytest.mark.parametrize(("known", "bits"), [(1, 12), (1, 1), (13, 12), (25, 7)])
def test_histogram(backend, known, bits):
    tile = awkward_rows(9001)
    prefix = int(np.float32(1).view(np.uint32)) >> (32 - known)
    words = tile[tile > 0].view(np.uint32).astype(np.int64)
    digits = words[words >> (32 - known) == prefix] >> (32 - known - bits) & (2**bits - 1)
    found = backend.get(backend.histogram(backend.put(tile), prefix, known, bits))
    assert_array_equal(found, np.bincount(digits, minlength=2**bits), strict=True)


@pytest.mark.parametrize("n", [1, 33, 4099])
@pytest.mark.parametrize("least", [-np.inf, 0, "a value of the row", np.inf])
def test_compact(backend, n, least):
    tile = awkward_rows(n)
    least = tile[:, n // 2].copy() if isinstance(least, str) else np.full(len(tile), least, np.float32)
    found = backend.compact(backend.put(tile), backend.put(least))
    assert_sparse_form(backend, found, np.where(tile >= least[:, None], tile, 0))


@pytest.mark.parametrize("width", [1, 63, 64, 1001])
def test_moments_add_up_in_float64(backend, width):
    tile = (np.random.default_rng(width).standard_normal((5, width)) * 1e25).astype(np.float32)
    sums, squares = map(backend.get, backend.moments(backend.put(tile)))
    np.testing.assert_allclose(sums, tile.astype(np.float64).sum(axis=1), rtol=1e-11)
    np.testing.assert_allclose(squares, (tile.astype(np.float64) ** 2).sum(axis=1), rtol=1e-13)


@pytest.mark.parametrize("density", [0, 0.02, 0.6])
@pytest.mark.parametrize("is_sorted", [False, True])
def test_statistics(backend, density, is_sorted):
    matrix = sparse_rows(50, 200, density)
    matrix = abs(matrix).sorted_indices() if is_sorted else matrix
    found = backend.statistics(put_csr(backend, matrix), count=True)
    counts, sizes = np.bincount(matrix.indices, minlength=200), abs(matrix.data)
    assert_array_equal(backend.get(found.frequencies), counts)
    assert (found.smallest, found.largest) == (sizes.min(initial=np.inf), sizes.max(initial=0))
    assert (found.signed, found.ascending) == (not is_sorted and density > 0, is_sorted or not density)
    assert found.products == (counts**2).sum()
    assert backend.statistics(put_csr(backend, matrix), count=False).products == 0


def test_statistics_see_nan_zeros_and_repeated_columns(backend):
    matrix = csr_array((np.array([-0.0, 1, np.nan], np.float32), [1, 1, 0], [0, 2, 2, 3]), shape=(3, 2))
    found = backend.statistics(put_csr(backend, matrix), count=False)
    assert (found.smallest, found.signed, found.ascending) == (0, False, False)
    assert np.isnan(found.largest)


@pytest.mark.parametrize(("rows", "width", "density"), [(1, 1, 1), (2100, 9, 0.5), (30, 90, 0.4), (3, 3000, 0.7)])
def test_sort_rows(backend, rows, width, density):
    matrix = sparse_rows(rows, width, density)
    given = put_csr(backend, matrix)
    assert_sparse_form(backend, backend.sort_rows(given), matrix.toarray())
    assert_array_equal(backend.get(given.indices), matrix.indices)


def test_gather(backend):
    matrix, rows = sparse_rows(20, 90, 0.5).sorted_indices(), [19, 3, 0, 0, 7]
    given, offsets = put_csr(backend, matrix), matrix[rows].indptr.astype(np.int64)
    found = backend.gather(given.indices, given.data, matrix.indptr[rows].astype(np.int64), offsets, 90)
    assert_sparse_form(backend, found, matrix[rows].toarray())


@pytest.mark.parametrize("width", [1, 3, 70])
def test_first_copies(backend, width):
    random = np.random.default_rng(width)
    kinds = random.integers(3, size=(40, width)).astype(np.float32)
    kinds[1:20, :-1] = kinds[0, :-1]  # these differ at most in their last column
    rows = kinds[random.integers(40, size=300)]
    _, firsts, kind = np.unique(rows, axis=0, return_index=True, return_inverse=True)
    assert_array_equal(backend.get(backend.first_copies(put_csr(backend, csr_array(rows)))), firsts[kind.ravel()])


def ranked(backend, tile, k):
    selection = backend.selection(len(tile), k)
    selection.offer(backend.put(tile.copy()), 0, 0)
    return selection.finish()


@pytest.mark.parametrize("k", [1, 2, 70])
def test_without_and_insert(backend, k):
    tile, at = awkward_rows(100), (np.arange(9), np.arange(9) * 11)
    listed = (backend.get(ranked(backend, tile, k).columns) == at[1][:, None]).any(axis=1)
    others, left = backend.without(ranked(backend, tile, k), backend.put(at[1]))
    assert_array_equal(backend.get(left), tile[at] * listed)
    tile[at] = -np.inf
    assert_top(backend, others, tile, k - 1)
    expected = np.full_like(tile, -np.inf)
    np.put_along_axis(expected, backend.get(others.columns), backend.get(others.scores), axis=1)
    expected[at] = new = np.resize(np.array([1, 0, -9, 9], np.float32), 9)
    for places in {max(k - 1, 1), k}:
        assert_top(backend, backend.insert(others, backend.put(at[1]), backend.put(new), places), expected, places)


@pytest.mark.parametrize("k", [1, 5, 70, 90])
def test_fill_with_zeros_and_count_positive(backend, k):
    left, right = abs(sparse_rows(30, 40, 0.1, seed=1)), abs(sparse_rows(90, 40, 0.1, seed=2))
    selection, scores = backend.selection(30, k), fixed_point_product(left, right, False)
    selection.offer_product(put_csr(backend, left), backend.postings(put_csr(backend, right), False), 0, False)
    backend.fill_with_zeros(top := selection.finish())
    assert_top(backend, top, scores, k)
    assert_array_equal(backend.get(backend.count_positive(top.scores)), np.minimum((scores > 0).sum(axis=1), k))


@pytest.mark.parametrize("k", [10, 700])
@pytest.mark.parametrize("layout", ["C", "F"])
def test_a_selection_that_clips_lets_large_values_tie(backend, k, layout):
    tile = 2 * awkward_rows(3001)
    selection = backend.selection(len(tile), k)
    selection.offer(backend.put(tile.copy()) if layout == "C" else backend.put(tile.T.copy()).T, 0, 0, clip=True)
    assert_top(backend, selection.finish(), tile.clip(-1, 1), k)


@pytest.mark.parametrize(
    ("width", "length", "picked", "k"), [(9, 9, 2, 9), (900, 40, 7, 50), (40_000, 800, 60, 10), (3000, 700, 3, 700)]
)
def test_best_of_sums(backend, width, length, picked, k):
    random = np.random.default_rng(width)

    def lists(rows, places, among, most):
        """With ties, and ending in unfilled places."""
        columns = np.array([random.choice(among, places, replace=False) for _ in range(rows)], np.int32)
        scores = np.sort(random.integers(1, 50, (rows, places)) * np.float32(most / 50), axis=1)[:, ::-1].astype("f4")
        filled = np.arange(places) < np.r_[places, 0, random.integers(places + 1, size=rows - 2)][:, None]
        return Top(np.where(filled, columns, -1).astype(np.int32), scores * filled)

    own, picks, rows = lists(6, length, width, 1), lists(6, picked, 70, 1 / picked), lists(70, length, width, 1)
    sums, one = np.zeros((6, width), np.int64), np.float32(2**30)
    for row in range(6):
        weighted = [
            (np.float32(0.8) * weight, rows, at) for at, weight in zip(*(part[row] for part in picks), strict=True)
        ]
        for weight, source, at in [(np.float32(0.2), own, row), *weighted]:
            np.add.at(sums[row], source.columns[at], np.rint(weight * source.scores[at] * one).astype(np.int64))
    own, picks, rows = (Top(*map(backend.put, top)) for top in (own, picks, rows))
    found = backend.best_of_sums(own, 0.2, picks, rows, 0.8, k, width)
    assert_top(backend, found, np.where(sums > 0, sums.astype(np.float32) / one, -np.inf), k)
