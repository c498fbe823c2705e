"""Shortcuts are taken where they should be, and change no result."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

from gpusos import Similarity
from gpusos.engine.locality import neighbors_together
from gpusos.engine.scores import sparse
from gpusos.similarity import fitted


def near_copies(seed, signed=False):
    """Texts of Zipf's words, each with variants that range from a near copy to a stranger."""
    random, width = np.random.default_rng(seed), 3000
    chances = np.minimum(0.9, 12 / np.arange(1, width + 1))
    originals = np.repeat(random.random((60, width)) < chances, 5, axis=0)
    changed = random.random(originals.shape) < random.random((len(originals), 1)) ** 2
    has = np.where(changed, random.random(originals.shape) < chances, originals)
    has[7] = False
    signs = random.choice([-1, 1], width) * np.where(changed, random.choice([-1, 1], has.shape), 1) if signed else 1
    return sp.csr_array(has * signs * np.log(1 / chances), dtype=np.float32)


@pytest.fixture
def by_prefix(monkeypatch):
    """Whether each tile of pairs came from the prefix filter."""
    taken, search = [], sparse.pairs_by_prefix

    def spy(*arguments):
        taken.append((found := search(*arguments)) is not None)
        return found

    monkeypatch.setattr(sparse, "pairs_by_prefix", spy)
    return taken


@pytest.mark.parametrize("signed", [False, True])
@pytest.mark.parametrize("least", [0.75, 0.9, 0.99])
def test_the_prefix_filter_finds_every_pair(device, by_prefix, least, signed):
    vectors = near_copies(0, signed)
    model = Similarity(order=1, device=device).fit(vectors)
    scores = model.matrix()
    np.fill_diagonal(scores, 0)
    least = float(scores[scores >= least].min())  # a pair at the very threshold
    assert_array_equal(model.pairs(least).toarray(), scores * (scores >= least))
    queries = near_copies(0, signed)[:40] + near_copies(1)[:40] / 10
    scores = model.matrix(queries)
    assert_array_equal(model.pairs(least, queries=queries).toarray(), scores * (scores >= least))
    assert by_prefix and all(by_prefix)


@pytest.mark.parametrize(("order", "least"), [(1, 0.2), (2, 0.9)])
def test_low_scores_and_unsorted_profiles_take_the_whole_product(device, by_prefix, order, least):
    assert Similarity(order=order, device=device).fit(near_copies(0)).pairs(least).nnz
    assert by_prefix and not any(by_prefix)


def test_the_first_few_questions_make_only_their_own_lists(device, monkeypatch):
    vectors = near_copies(2)
    model = Similarity(device=device).fit(vectors)
    expected, model = model.neighbors(), Similarity(device=device).fit(vectors)
    monkeypatch.setattr(sparse, "MANY_ENTRIES", 0)
    backend, entries = model._model.space.backend, []
    postings = backend.postings
    monkeypatch.setattr(
        backend, "postings", lambda right, *rest: entries.append(len(right.data)) or postings(right, *rest)
    )
    for row in range(sparse.PASSES + 3):  # row 7 is empty
        found = model.neighbors(rows=[row])
        assert_array_equal(found.indices[0], expected.indices[row])
        assert_array_equal(found.scores[0], expected.scores[row])
    assert len(entries) == sparse.PASSES + 1
    assert max(entries[:-1]) < entries[-1] / 2


@pytest.mark.parametrize("k", [3, 60])
@pytest.mark.parametrize("lowest", [1, -2], ids=["counts", "signed"])
def test_sparse_precomputed_scores_rank_as_their_dense_form_does(device, lowest, k):
    random = np.random.default_rng(3)
    counts = random.integers(lowest, 5, (90, 90)) * (random.random((90, 90)) < random.random((90, 1)) ** 3)
    held, dense = (Similarity(order=1, precomputed=True, device=device).fit(c) for c in (sp.csr_array(counts), counts))
    assert_array_equal(held.neighbors(k).indices, dense.neighbors(k).indices)
    assert_array_equal(held.neighbors(k).scores, dense.neighbors(k).scores)
    assert_array_equal(held.pairs(2).toarray(), counts * (counts >= 2) * (1 - np.eye(90)))


@pytest.mark.parametrize("copies", [0, 20])
@pytest.mark.parametrize(("least", "at_once"), [(0.95, True), (0.05, False)])
def test_few_pairs_of_embeddings_come_at_once_and_many_in_batches(device, least, at_once, copies):
    vectors = np.random.default_rng(4).normal(size=(600, 8))
    vectors[100 : 100 + copies] = vectors[3]
    model = Similarity(order=1, memory="2MB", device=device).fit(vectors)
    positions, batches = zip(*model.iter_pairs(least), strict=True)
    unit = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    scores = unit @ unit.T * (1 - np.eye(600))
    clear = abs(scores - least) > 1e-5
    assert (len(batches) == 1) == at_once
    assert_array_equal(np.concatenate(positions), np.arange(600))
    assert_allclose(sp.vstack(batches).toarray()[clear], (scores * (scores >= least))[clear], atol=1e-5)


@pytest.mark.parametrize("diagonal", ["nearest", "keep", "zero"])
@pytest.mark.parametrize("layout", ["sparse", "dense", "precomputed"])
def test_the_graph_holds_the_first_order_neighbours(device, layout, diagonal):
    random = np.random.default_rng(5)
    counts = random.integers(-1, 3, (120, 120)) * (random.random((120, 120)) < 0.04)
    counts[10:40], counts[7] = counts[3], 0  # more copies than places, and an empty row
    data = sp.csr_array(counts) if layout == "sparse" else counts / 4
    settings = {"precomputed": layout == "precomputed", "diagonal": diagonal, "device": device}
    model, expected = Similarity(keep=16, **settings).fit(data), Similarity(1, **settings).fit(data).neighbors(16)
    stages = []
    columns, scores = fitted(model.set_params(progress=lambda stage, *_: stages.append(stage))).nearest(16)
    assert not stages
    assert_array_equal(columns, expected.indices)
    assert_array_equal(scores, expected.scores)
    wider = Similarity(1, **settings).fit(data).neighbors(40)
    assert_array_equal(fitted(model).nearest(40).columns, wider.indices)
    assert set(stages) == {"first order"}


def test_the_tiles_of_pairs_are_budgeted_for_those_found(device):
    """Room for every score would allow 6 rows at a time, or fewer."""
    stages, vectors = [], sp.random_array((2000, 5000), density=0.001, format="csr", random_state=0)
    model = Similarity(order=1, memory="2MB", threads=2, device=device, progress=lambda *done: stages.append(done))
    whole = model.fit(vectors).pairs(0.5)
    assert 0 < len(stages) <= 10
    (batch,) = (found for _, found in model.iter_pairs(0.5))
    assert whole.nnz and (batch != whole).nnz == 0


def test_a_tile_with_too_many_pairs_is_split(device):
    vectors = sp.csr_array(np.random.default_rng(0).random((300, 5)))
    model = Similarity(order=1, memory="1MB", device=device).fit(vectors)
    assert_array_equal(model.pairs(1e-3).toarray(), model.matrix() * (1 - np.eye(300)))


@pytest.mark.parametrize("order", [1, 2])
def test_linear_products_give_the_same_bits(order, device, monkeypatch):
    def answers():
        model = Similarity(order, keep=12, device=device).fit(vectors)
        found, some = model.neighbors(5), model.neighbors(5, queries=vectors[:3])
        pairs = model.pairs(0.3)
        return found.indices, found.scores, some.indices, some.scores, pairs.indices, pairs.data, model.matrix(rows=[9])

    vectors = sp.random_array((250, 60), density=0.06, rng=0).tocsr()[np.arange(300) % 250]
    expected = answers()
    monkeypatch.setattr("gpusos.engine.workspace.is_linear", lambda *_: True)
    monkeypatch.setattr("gpusos.backends.cpu.selection.MIRROR_WORK", 0)
    for ours, theirs in zip(answers(), expected, strict=True):
        assert_array_equal(ours, theirs)


def test_the_order_of_a_linear_product_keeps_groups_together():
    groups = np.random.default_rng(0).permutation(600) % 20
    vectors = np.eye(20)[groups] + np.random.default_rng(1).random((600, 20)) / 10
    profiles = Similarity(keep=8, device="cpu").fit(vectors)._model._steps[0].profiles
    order = neighbors_together(profiles.backend, profiles.matrix)
    assert_array_equal(np.sort(order), np.arange(600))
    assert np.count_nonzero(np.diff(groups[order])) < 30
