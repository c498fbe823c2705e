import sys
from importlib.machinery import ModuleSpec
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist
from scipy.stats import spearmanr

import gpusos
from benchmarks.maps import purity
from gpusos.maps import layouts
from gpusos.maps.graph import Graph
from gpusos.maps.layouts import packing, rapids
from gpusos.maps.layouts.umap import memberships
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
    weights = memberships(Graph.of(np.tile(np.arange(1, 8), (8, 1)), scores)).toarray()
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


def test_cuml_is_given_distances_with_each_document_first(monkeypatch):
    """Against a mock: this holds our side of the call, and says nothing of cuML."""
    calls = []

    def estimator(**params):
        calls.append(params)
        return SimpleNamespace(fit_transform=lambda data: np.random.default_rng(0).random((len(data), 2)))

    monkeypatch.setitem(sys.modules, "cuml", SimpleNamespace(__spec__=ModuleSpec("cuml", None)))
    monkeypatch.setitem(sys.modules, "cuml.manifold", SimpleNamespace(UMAP=estimator, TSNE=estimator))
    model = fitted(np.random.default_rng(0).random((30, 4)))
    found = model.neighbors(15)
    assert gpusos.layout(model, "tsne", seed=5).shape == (30, 2)
    rapids.umap(Graph.of(found.indices, found.scores), 5)
    assert len(calls) == 2
    for call in calls:
        indices, distances = call["precomputed_knn"]
        np.testing.assert_array_equal(indices, np.column_stack([range(30), found.indices]))
        np.testing.assert_allclose(distances, np.column_stack([np.zeros(30), 1 - found.scores]), atol=1e-6)
        assert (call["n_neighbors"], call["random_state"]) == (16, 5)
