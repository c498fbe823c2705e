import sys

import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist
from scipy.stats import spearmanr

import gpusos
from benchmarks.quality.maps import purity
from gpusos.maps import layouts
from gpusos.maps.layouts import packing
from gpusos.maps.layouts.umap import memberships
from gpusos.maps.links import Links
from tests.maps.samples import topical

METHODS = ["umap", "mds", "isomap"]


def fitted(data, **params):
    return gpusos.Similarity(device="cpu", **params).fit(data)


@pytest.mark.parametrize("method", METHODS)
def test_topics_form_groups_and_the_seed_repeats_them(method):
    texts, topics = topical(30)
    model = fitted(texts)
    points = gpusos.layout(model, method, seed=3)
    assert points.shape == (90, 2)
    assert purity(topics, points) > 0.95
    np.testing.assert_array_equal(points, gpusos.layout(model, method, seed=3))


@pytest.mark.parametrize(("count", "method"), [(49, "mds"), (50, "umap")])
def test_auto_goes_by_size(count, method):
    model = fitted(topical(20)[0][:count])
    np.testing.assert_array_equal(gpusos.layout(model), gpusos.layout(model, method))


def test_mds_recovers_a_plane_from_the_order_of_its_distances():
    plane = np.random.default_rng(0).random((40, 2))
    model = fitted(np.exp(-8 * cdist(plane, plane)), order=1, precomputed=True)
    assert spearmanr(pdist(gpusos.layout(model, "mds")), pdist(plane)).statistic > 0.99


@pytest.mark.parametrize("method", ["isomap", "umap"])
def test_a_chain_is_unrolled(method):
    along = np.arange(300)[:, None]
    model = fitted(np.maximum(10.0 - cdist(along, along), 0), order=1, precomputed=True)
    assert spearmanr(pdist(gpusos.layout(model, method)), pdist(along)).statistic > 0.9


@pytest.mark.parametrize("method", ["umap", "isomap"])
def test_separate_parts_and_isolated_documents_do_not_overlap(method):
    texts, topics = topical(25, linked=False)
    points = gpusos.layout(fitted([*texts, "zebra crossing", "zebra stripes", "", "lonely", ""]), method)
    parts = np.array([*topics, 3, 3, 4, 5, 6])
    for part in range(7):
        low, high = points[parts == part].min(axis=0) - 0.5, points[parts == part].max(axis=0) + 0.5
        assert not ((points[parts != part] > low) & (points[parts != part] < high)).all(axis=1).any()
    assert np.ptp(points) < 60


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("vectors", [np.ones((1, 2)), np.ones((2, 2)), np.ones((3, 2)), np.ones((60, 2)), np.eye(60)])
def test_copies_and_strangers_get_places_of_their_own(vectors, method):
    points = gpusos.layout(fitted(vectors), method)
    assert np.isfinite(points).all()
    assert len(np.unique(points, axis=0)) == len(vectors) or method == "isomap"  # where copies may coincide


@pytest.mark.parametrize("isolated", [20, 5000])
def test_isolated_documents_go_into_a_narrow_band_below(isolated):
    tall = (np.arange(10)[:, None] + 1j * np.arange(40)).ravel()
    points = packing.packed([tall], isolated)
    assert len(np.unique(points)) == 400 + isolated
    assert points[400:].imag.max() < points[:400].imag.min()
    assert np.ptp(points.real) == 9
    assert np.ptp(points.imag) < 1.12 * 39


def test_memberships_add_up_as_the_paper_says():
    # Document 0 names seven others, which name nobody.
    scores = np.zeros((8, 7), np.float32)
    scores[0] = np.linspace(0.9, 0.3, 7)
    weights = memberships(Links.of(np.tile(np.arange(1, 8), (8, 1)), scores)).toarray()
    assert weights[0, 1] == 1
    assert weights[0].sum() == pytest.approx(3, abs=0.01)
    np.testing.assert_array_equal(weights, weights.T)


def test_mistakes_are_named(monkeypatch):
    model = fitted(np.eye(4))
    with pytest.raises(ValueError, match="'pca'"):
        gpusos.layout(model, "pca")
    with pytest.raises(TypeError, match="fitted Similarity"):
        gpusos.layout(np.eye(4))
    with pytest.raises(ValueError, match="not fitted"):
        gpusos.layout(gpusos.Similarity())
    monkeypatch.setattr(layouts, "MOST_FOR_MDS", 3)
    with pytest.raises(ValueError, match="use umap"):
        gpusos.layout(model, "mds")
    monkeypatch.setitem(sys.modules, "cuml", None)
    with pytest.raises(ImportError, match="pip install cuml"):
        gpusos.layout(model, "tsne")


MOCK_CUML = """
import cupy, numpy

calls = []
cupy.cuda.set_allocator(lambda size: 1 / 0)  # as the real one does, to RMM's


class UMAP:
    def __init__(self, **params):
        calls.append(params | {"made_on": cupy.cuda.Device().id})

    def fit_transform(self, data):
        calls[-1] |= {"card": cupy.cuda.Device().id, "allocator": cupy.cuda.get_allocator()}
        return numpy.random.default_rng(0).random((len(data), 2))


TSNE = UMAP
"""


@pytest.fixture
def cuml(monkeypatch, tmp_path):
    """A mock: it holds our side of the call, and says nothing of cuML."""
    (tmp_path / "cuml").mkdir()
    (tmp_path / "cuml" / "__init__.py").touch()
    (tmp_path / "cuml" / "manifold.py").write_text(MOCK_CUML)
    monkeypatch.syspath_prepend(tmp_path)
    yield
    for name in ("cuml", "cuml.manifold"):
        sys.modules.pop(name, None)


@pytest.mark.cuda
@pytest.mark.parametrize(("method", "k"), [("tsne", 15), ("cuml-umap", 8)])
def test_cuml_gets_our_graph_on_the_models_card_and_leaves_the_allocator(cuml, method, k):
    import cupy

    card, allocator = cupy.cuda.runtime.getDeviceCount() - 1, cupy.cuda.get_allocator()
    model = gpusos.Similarity(device=f"cuda:{card}").fit(np.random.default_rng(0).random((30, 4)))
    assert gpusos.layout(model, method, seed=5).shape == (30, 2)
    assert cupy.cuda.get_allocator() == allocator

    (call,), found = sys.modules["cuml.manifold"].calls, model.neighbors(k)
    indices, distances = call["precomputed_knn"]
    np.testing.assert_array_equal(indices, np.column_stack([range(30), found.indices]))
    np.testing.assert_allclose(distances, np.column_stack([np.zeros(30), 1 - found.scores]), atol=1e-6)
    assert (call["n_neighbors"], call["random_state"]) == (k + 1, 5)
    assert (call["made_on"], call["card"], call["allocator"]) == (card, card, allocator)


@pytest.mark.parametrize("method", ["auto", "umap"])
def test_cuml_is_used_only_when_named(device, cuml, method):
    assert gpusos.layout(gpusos.Similarity(device=device).fit(topical(20)[0]), method).shape == (60, 2)
    assert "cuml.manifold" not in sys.modules
