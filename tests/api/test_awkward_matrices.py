"""Inputs on which similar tools have gone wrong."""

from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from gpusos import Similarity
from tests.api.samples import BUDGETS, TEXTS, TINY, embeddings, words
from tests.reference import (
    DIAGONALS,
    PROFILES,
    assert_neighbors,
    assert_scores,
    cosines,
    dense,
    follow,
    stable_top,
    unit,
)

both_layouts = pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array], ids=["dense", "sparse"])
every_rule = pytest.mark.parametrize(("order", "profile"), [(1, "local"), (3, "local"), *((2, p) for p in PROFILES)])


@both_layouts
@every_rule
def test_an_empty_document_is_similar_to_nothing(device, order, profile, layout):
    data = embeddings(31)
    data[[0, 30]] = 0
    model = Similarity(order=order, profile=profile, device=device).fit(layout(data))
    matrix, found = model.matrix(), model.neighbors(3)
    assert_array_equal(matrix[[0, 30]], 0)
    assert_array_equal(matrix[:, [0, 30]], 0)
    assert_array_equal(model.matrix(queries=layout(data[:1])), 0)
    assert_array_equal(found.indices[[0, 30]], [[1, 2, 3], [0, 1, 2]])
    assert model.plan.empty == 2
    assert set(found.to_table()["row"].to_pylist()) == set(range(1, 30))


@both_layouts
@pytest.mark.parametrize("profile", PROFILES)
def test_a_collection_of_empty_documents(device, profile, layout):
    model = Similarity(order=3, profile=profile, device=device).fit(layout(np.zeros((5, 3))))
    assert_neighbors(model.neighbors(2), np.zeros((5, 5)), 2, own=np.arange(5), tolerance=0)
    assert (model.plan.empty, model.pairs(0.1).nnz, len(model.neighbors().to_table())) == (5, 0, 0)


def test_stored_zeros_make_an_empty_document(device):
    data = sparse.csr_array(([0.0, 0.0, 1.0, 2.0], [0, 1, 0, 0], [0, 2, 3, 4]), shape=(3, 2))
    model = Similarity(device=device).fit(data)
    assert model.plan.empty == 1
    assert_scores(model.matrix(), np.array([[0, 0, 0], [0, 1, 1], [0, 1, 1]]), 1e-6)


@both_layouts
@every_rule
def test_identical_documents_list_each_other_and_never_themselves(device, order, profile, layout):
    data, copies = words(131).toarray(), np.array([4, 77, 130])
    data[copies] = data[4]
    found = Similarity(order=order, profile=profile, memory=TINY, device=device).fit(layout(data)).neighbors(2)
    assert_array_equal(found.indices[copies], [[77, 130], [4, 130], [4, 77]])
    assert_allclose(found.scores[copies], 1, rtol=0, atol=1e-6)


@both_layouts
def test_identical_documents_score_lower_without_a_diagonal(device, layout):
    """The three copies' profiles are (0, 1, 1), (1, 0, 1) and (1, 1, 0)."""
    found = (
        Similarity(profile="local", diagonal="zero", device=device).fit(layout(np.eye(2)[[0, 1, 0, 0]])).neighbors(2)
    )
    assert_array_equal(found.indices[[0, 2, 3]], [[2, 3], [0, 3], [0, 2]])
    assert_allclose(found.scores[[0, 2, 3]], 0.5, rtol=0, atol=1e-6)


def test_20_000_copies_of_a_text_are_worked_as_one(device):
    worked = {}
    model = Similarity(device=device, progress=lambda stage, done, total: worked.update({stage: total}))
    found = model.fit([*TEXTS[3:], *["ships wait for the tide"] * 20_000]).neighbors(2)
    assert (worked["first order"], worked["second order"]) == (4, 4)
    assert_array_equal(found.indices[3:], [[4, 5], [3, 5], *[[3, 4]] * 19_998])
    assert_allclose(found.scores[3:], 1, rtol=0, atol=1e-6)
    assert found.indices[:3].max() < 3


@both_layouts
@pytest.mark.parametrize("memory", BUDGETS)
@pytest.mark.parametrize("diagonal", DIAGONALS)
@pytest.mark.parametrize("order", [1, 2, 3])
def test_more_copies_than_a_profile_holds(device, order, diagonal, memory, layout):
    source = np.random.default_rng(0).permutation(np.r_[np.zeros(120, int), np.ones(5, int), np.arange(76)])
    data = layout(words(76).toarray()[source])
    model = Similarity(order=order, diagonal=diagonal, keep=20, memory=memory, device=device).fit(data)
    scores = follow(model, data).scores
    assert_scores(model.matrix(), scores)
    for k in (3, 150):
        assert_neighbors(model.neighbors(k), scores, k, own=np.arange(201))
    if diagonal != "zero":
        copies = np.flatnonzero(source == 0)
        matrix = model.matrix()
        assert_allclose(matrix[np.ix_(copies, copies)], 1, rtol=0, atol=1e-6)
        assert_array_equal(np.ptp(matrix[:, copies], axis=1), 0, "copies must tie, to be listed in order")


@both_layouts
@pytest.mark.parametrize("memory", BUDGETS)
@pytest.mark.parametrize(("order", "profile"), [(1, "local"), (2, "local"), (2, "global"), (2, "full")])
def test_equal_scores_list_the_lower_index_first(device, order, profile, memory, layout):
    data = np.eye(3)[np.arange(192) % 3]
    found = Similarity(order=order, profile=profile, memory=memory, device=device).fit(layout(data)).neighbors(70)
    assert_array_equal(found.indices, stable_top(data @ data.T, 70, own=np.arange(192)))


@both_layouts
@pytest.mark.parametrize("memory", BUDGETS)
def test_equal_scores_of_different_documents_list_the_lower_index_first(device, memory, layout):
    data = np.c_[np.ones((150, 1)), np.eye(150), np.eye(150), np.eye(150)]  # every cosine is exactly 1/4
    found = Similarity(order=1, memory=memory, device=device).fit(layout(data)).neighbors(70)
    assert_array_equal(found.indices, [np.delete(np.arange(150), row)[:70] for row in range(150)])
    assert_array_equal(found.scores, 0.25)


@both_layouts
@pytest.mark.parametrize("memory", BUDGETS)
def test_scores_that_rise_along_every_row(device, memory, layout):
    data = np.c_[np.linspace(1, 3, 201), np.eye(201)]
    found = Similarity(order=1, memory=memory, device=device).fit(layout(data)).neighbors(10)
    assert_array_equal(found.indices, [np.delete(np.arange(201), row)[:-11:-1] for row in range(201)])


@both_layouts
@pytest.mark.parametrize("order", [1, 2, 3])
def test_scores_never_exceed_one(device, order, layout):
    model = Similarity(order=order, device=device).fit(layout(np.ones((2, 7), np.float32)))
    for scores in (model.matrix(), model.neighbors().scores, model.pairs(0.5).data):
        assert 1 - 1e-6 <= scores.min() <= scores.max() <= 1


@both_layouts
def test_negative_scores_rank_last(device, layout):
    found = Similarity(order=1, device=device).fit(layout(np.array([[1, 0], [-1, 0], [0.6, 0.8]]))).neighbors()
    assert_array_equal(found.indices[0], [2, 1])
    assert_allclose(found.scores[0], [0.6, -1], atol=1e-6)


@both_layouts
@pytest.mark.parametrize("scale", [np.float32(1e30), np.float32(1e-30), np.float64(1e100), np.float64(1e-100)])
def test_extreme_values_give_ordinary_cosines(device, scale, layout):
    data = embeddings(31)
    scaled = layout(data * np.where(np.arange(31) % 2, scale, 1)[:, None])
    model = Similarity(order=1, device=device).fit(scaled)
    assert_scores(model.matrix(), cosines(data), 1e-6)
    assert_scores(model.matrix(queries=scaled), cosines(data), 1e-6)


@both_layouts
@pytest.mark.parametrize("precomputed", [False, True])
@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_a_value_that_is_not_finite_names_its_row(device, value, precomputed, layout):
    data = embeddings(23)
    model = Similarity(precomputed=precomputed, device=device).fit(layout(data))
    data = data.copy()
    data[17, 2] = data[21, 0] = value
    with pytest.raises(ValueError, match=r"row 17\b"):
        model.neighbors(queries=layout(data))
    with pytest.raises(ValueError, match=r"row 17\b"):
        model.fit(layout(data))


def read_only(array):
    array.flags.writeable = False
    return array


def with_wide_indices(array):
    matrix = sparse.csr_array(array)
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int64), matrix.indptr.astype(np.int64)
    return matrix


def unsorted_with_repeats(array):
    """Each value as two halves, with columns in falling order."""
    flipped = sparse.csr_array(array[:, ::-1] / 2)
    parts = np.repeat(flipped.data, 2), np.repeat(array.shape[1] - 1 - flipped.indices, 2), 2 * flipped.indptr
    return sparse.csr_array(tuple(map(read_only, parts)), shape=array.shape)


FORMS = {
    "int8": lambda array: (100 * array).astype(np.int8),
    "uint64": lambda array: array.astype(np.uint64),
    "bool": lambda array: array.astype(bool),
    "float16": lambda array: array.astype(np.float16),
    "float64": lambda array: array.astype(np.float64),
    "big-endian": lambda array: array.astype(">f4"),
    "column-major": np.asfortranarray,
    "strided": lambda array: np.repeat(array, 2, axis=1)[:, ::2],
    "read-only": read_only,
    "csr_matrix": sparse.csr_matrix,
    "csc": sparse.csc_array,
    "coo": sparse.coo_array,
    "lil": sparse.lil_array,
    "sparse-bool": lambda array: sparse.csr_array(array.astype(bool)),
    "sparse-int8": lambda array: sparse.csr_array((100 * array).astype(np.int8)),
    "int64-indices": with_wide_indices,
    "unsorted-repeats": unsorted_with_repeats,
}


@pytest.mark.parametrize("precomputed", [False, True])
@pytest.mark.parametrize("form", FORMS)
def test_any_dtype_or_layout_is_read_as_float32_csr_and_left_unchanged(device, form, precomputed):
    plain = (words(41, width=41) > 0).toarray().astype(np.float32)
    data = FORMS[form](plain.copy())
    before = dense(data)
    settings = {"profile": "full", "precomputed": precomputed, "device": device}
    expected, model = Similarity(**settings).fit(sparse.csr_array(plain)), Similarity(**settings).fit(data)
    assert_scores(model.matrix(), expected.matrix(), 1e-5)
    assert_scores(model.matrix(queries=data), expected.matrix(queries=plain), 1e-5)
    assert_array_equal(dense(data), before)


def test_k_may_be_large_at_second_order(device):
    rows, model = np.array([0, 1050, 2100]), Similarity(keep=20, device=device).fit(twins(2102))
    found = model.neighbors(2049, rows=rows)
    assert_neighbors(found, 1.0 * (np.arange(2102) % 1051 == rows[:, None] % 1051), 2049, own=rows)


@both_layouts
def test_k_may_be_large(device, layout):
    data = layout(words(2101).toarray())
    rows = np.array([0, 1050, 2100])
    model = Similarity(order=1, device=device).fit(data)
    assert_neighbors(model.neighbors(2049, rows=rows), cosines(data[rows], data), 2049, own=rows)
    assert model.neighbors(5000, rows=rows).indices.shape == (3, 2100)


@both_layouts
@pytest.mark.parametrize("profile", PROFILES)
def test_one_document(device, profile, layout):
    data = layout(np.array([[3.0, 4.0]]))
    model = Similarity(profile=profile, device=device).fit(data)
    assert_allclose(model.matrix(), [[profile != "pearson"]], atol=1e-6)
    assert model.neighbors().indices.shape == model.neighbors().scores.shape == (1, 0)
    assert model.neighbors(queries=data).indices.tolist() == [[0]]
    assert (model.pairs(0.5).nnz, len(model.neighbors().to_table())) == (0, 0)


@pytest.mark.parametrize("length", [65_535, 65_537, 300_001])
@pytest.mark.parametrize("order", [1, 2])
def test_very_long_rows_stay_accurate(device, order, length):
    """Equal weights make every rounding error point the same way."""
    data = np.ones((4, length), np.float32)
    data[2, ::2] = data[3, 5:] = 0
    data = sparse.csr_array(data)
    model = Similarity(order=order, device=device).fit(data)
    first = Similarity(order=1, device=device).fit(data).matrix()
    assert_scores(first, cosines(data))
    scores = first if order == 1 else follow(Similarity(precomputed=True, device=device).fit(first), first).scores
    assert_neighbors(model.neighbors(), scores, 10, own=np.arange(4))


def twins(n):
    """Documents i and i + n/2 share a term, and each has another of its own."""
    columns = np.c_[np.arange(n) % (n // 2), n // 2 + np.arange(n)]
    return sparse.csr_array((np.ones(2 * n, np.float32), columns.ravel(), np.arange(0, 2 * n + 1, 2)))


@both_layouts
def test_rows_of_a_collection_whose_square_exceeds_32_bits(device, layout):
    data, rows = embeddings(66_001, width=5), np.array([0, 46_341, 66_000])
    model = Similarity(order=1, device=device).fit(layout(data))
    scores = unit(data[rows]) @ unit(data).T
    assert_scores(model.matrix(rows=rows), scores)
    assert_neighbors(model.neighbors(rows=rows), scores, 10, own=rows)


def test_all_of_a_collection_whose_square_exceeds_32_bits(device):
    n = 46_342
    model = Similarity(keep=2, device=device).fit(twins(n))
    found, twin = model.neighbors(1), (np.arange(n) + n // 2) % n
    assert_array_equal(found.indices[:, 0], twin)
    assert_allclose(found.scores, 1, atol=1e-6)
    assert_array_equal(model.pairs(0.9).indices, twin)


def test_the_matrix_of_a_million_documents_is_refused(device):
    reports = []
    model = Similarity(order=1, device=device, progress=lambda *report: reports.append(report))
    model.fit(embeddings(1_000_000, width=2))
    with pytest.raises(MemoryError, match=r"4(\.0+)? TB") as refusal:
        model.matrix()
    assert not reports
    assert all(remedy in str(refusal.value) for remedy in ("neighbors", "pairs", "out="))
    assert model.matrix(rows=[5]).shape == (1, 1_000_000)


@both_layouts
def test_pairs_that_outgrow_memory_are_refused_as_soon_as_that_is_known(device, layout, monkeypatch):
    """All pairs would take 300 MB."""
    rows_done = [0]
    model = Similarity(order=1, memory="4MB", device=device, progress=lambda _, done, __: rows_done.append(done))
    model.fit(layout(np.abs(embeddings(5001))))
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=20_000_000))
    with pytest.raises(MemoryError, match="min_score"):
        model.pairs(0.01)
    assert max(rows_done) < 2500


@pytest.mark.parametrize("profile", ["global", "hybrid", "mean"])
def test_profiles_that_outgrow_memory_are_refused_before_any_work(profile, monkeypatch):
    stages = []
    model = Similarity(profile=profile, device="cpu", progress=lambda stage, done, total: stages.append(stage))
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=20_000_000))
    with pytest.raises(MemoryError, match=r"\d MB.*(keep|local)"):
        model.fit(embeddings(5001))
    assert not stages
