"""`approximate=True`, made to search on collections that are small enough for the exact product."""

import logging

import numpy as np
import pytest
import scipy.sparse as sp

import gpusos
from gpusos import Similarity
from gpusos.engine.scores import approximate
from tests import reference


@pytest.fixture
def searching(monkeypatch):
    for name, value in {"LEAST_SAVING": 0, "CANDIDATES": 14, "LEAST_WORK": 64, "SAMPLED_ROWS": 60}.items():
        monkeypatch.setattr(approximate, name, value)
    monkeypatch.setattr(approximate, "FEWEST_PROBES", 2)
    monkeypatch.setattr(approximate, "SMALLEST_CELL", 8)


def collection(kind, count=400):
    """Ten topics, with some copies and an empty row."""
    rng = np.random.default_rng(0)
    topics = np.arange(count) % 10
    if kind == "dense":
        vectors = rng.normal(size=(10, 16))[topics] + 0.6 * rng.normal(size=(count, 16))
    else:
        vectors = rng.random((count, 200)) ** 4 * (
            rng.random((count, 200)) < 0.3 * (np.arange(200) % 10 == topics[:, None]) + 0.02
        )
        vectors *= rng.choice([1, -1], vectors.shape, p=[0.9, 0.1]) if kind == "signed" else 1
    vectors[5], vectors[-3:] = 0, vectors[:3]
    return vectors if kind == "dense" else sp.csr_array(vectors)


@pytest.mark.parametrize("kind", ["sparse", "signed", "dense"])
def test_the_scores_are_exact_and_the_recall_is_as_reported(kind, device, searching):
    data = collection(kind)
    model = Similarity(1, approximate=True, device=device).fit(data)
    found, cosines = model.neighbors(10), reference.cosines(data)
    np.testing.assert_allclose(found.scores, np.take_along_axis(cosines, found.indices, axis=1), atol=1e-5)
    assert (np.diff(found.scores) <= 0).all()
    assert all(len({row, *others}) == 11 for row, others in enumerate(found.indices.tolist()))
    np.fill_diagonal(cosines, -1)
    recall = (found.scores >= np.sort(cosines)[:, [-10]] - 1e-5).mean()
    assert 0.88 < recall < 1
    assert model.plan.recall == pytest.approx(recall, abs=0.02)
    np.testing.assert_array_equal(model.neighbors(10, rows=[7, 399]).indices, found.indices[[7, 399]])
    assert model.neighbors(399, rows=[0]).indices[0].sum() == 399 * 200


@pytest.mark.parametrize("kind", ["sparse", "dense"])
def test_second_order_is_made_from_the_approximate_graph(kind, device, searching, tmp_path):
    data = collection(kind)
    model = Similarity(keep=16, approximate=True, device=device).fit(data)
    exact = Similarity(keep=16, device=device).fit(data)
    assert 0 < abs(model.matrix() - exact.matrix()).mean() < 0.01
    model.save(tmp_path / "model")
    loaded = gpusos.load(tmp_path / "model", device=device)
    assert (loaded.approximate, loaded.plan.recall) == (True, model.plan.recall)
    np.testing.assert_array_equal(loaded.matrix(data[:3]), model.matrix(data[:3]))


def test_sparse_input_gives_the_same_bits_on_any_device_and_budget(device, searching, tmp_path):
    data = collection("sparse")
    expected = Similarity(keep=16, approximate=True, device="cpu", threads=1).fit(data).neighbors()
    for options in {"memory": "2MB"}, {"checkpoint": tmp_path / "run"}:
        found = Similarity(keep=16, approximate=True, device=device, **options).fit(data).neighbors()
        reference.assert_same_bits(found, expected)


@pytest.mark.parametrize("kind", ["sparse", "dense"])
@pytest.mark.parametrize("count", [1, 400])
def test_a_small_collection_is_worked_exactly(kind, count):
    data = collection(kind)[:count]
    model, exact = Similarity(approximate=True).fit(data), Similarity().fit(data)
    reference.assert_same_bits(model.neighbors(), exact.neighbors())
    assert (model.plan.recall, exact.plan.recall) == (1, None)


@pytest.mark.parametrize("others", [{"profile": "global"}, {"precomputed": True}])
def test_it_is_refused_where_there_is_no_graph_to_find(others):
    with pytest.raises(ValueError, match="approximate=True finds"):
        Similarity(approximate=True, **others).fit(np.eye(4))


def test_a_long_exact_run_is_announced_at_its_start(monkeypatch, caplog):
    caplog.set_level(logging.WARNING)
    Similarity().fit(collection("sparse"))
    assert not caplog.messages
    monkeypatch.setattr("gpusos.model.LONG_RUN", 0)
    Similarity(approximate=True).fit(collection("sparse"))
    first = Similarity(1).fit(collection("sparse"))
    assert not caplog.messages
    first.neighbors()
    Similarity(progress=lambda *_: caplog.messages[1]).fit(collection("sparse"))
    assert [("400 documents take roughly" in said, "approximate=True" in said) for said in caplog.messages] == [
        (True, True)
    ] * 2
