import pickle
import sys

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.cluster import DBSCAN, HDBSCAN, AgglomerativeClustering, SpectralClustering
from sklearn.manifold import TSNE, Isomap
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.pairwise import cosine_distances
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.neighbors import KNeighborsClassifier, KNeighborsTransformer
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from gpusos import NeighborsTransformer, NotFittedError, Similarity
from tests.topics import topics

TEXTS, LABELS = topics()
VECTORS = np.random.default_rng(0).normal(size=(60, 8))


@pytest.mark.filterwarnings("ignore:.*does not inherit from", "ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize(("n_neighbors", "order"), [(15, 1), (15, 2), (None, 2)])
def test_scikit_learns_estimator_checks(n_neighbors, order):
    check_estimator(NeighborsTransformer(n_neighbors, order=order, device="cpu"))


@pytest.mark.parametrize("mode", ["distance", "connectivity"])
@pytest.mark.parametrize("container", [np.asarray, sp.csr_array])
def test_first_order_is_scikit_learns_cosine_graph(device, mode, container):
    fitted, new = container(VECTORS[:50]), container(VECTORS[50:])
    ours = NeighborsTransformer(5, mode=mode, order=1, device=device)
    theirs = KNeighborsTransformer(n_neighbors=5, mode=mode, metric="cosine")
    graphs = [(ours.fit_transform(fitted), theirs.fit_transform(fitted)), (ours.transform(new), theirs.transform(new))]
    for found, expected in graphs:
        assert found.shape == expected.shape
        np.testing.assert_array_equal(found.indptr, expected.indptr)
        np.testing.assert_array_equal(found.indices, expected.indices)
        np.testing.assert_allclose(found.data, expected.data, atol=1e-5)


def test_distances_are_one_less_the_scores(device):
    graph = NeighborsTransformer(4, profile="pearson", device=device).fit_transform(TEXTS)
    found = Similarity(profile="pearson", device=device).fit(TEXTS).neighbors(4)
    np.testing.assert_array_equal(graph.indices.reshape(-1, 5)[:, 1:], found.indices)
    np.testing.assert_array_equal(graph.data.reshape(-1, 5)[:, 1:], 1 - found.scores.astype(np.float64))


def test_transforming_the_fitted_documents_gives_their_distances(device):
    transformer = NeighborsTransformer(5, device=device)
    np.testing.assert_allclose(transformer.fit_transform(TEXTS).data, transformer.transform(TEXTS).data, atol=1e-4)


def test_copies_and_empty_documents_come_first_in_their_own_full_rows(device):
    graph = NeighborsTransformer(2, order=1, device=device).fit_transform(["red fox", "red fox", "", "blue whale"])
    assert graph.indices.reshape(4, 3).tolist() == [[0, 1, 2], [1, 0, 2], [2, 0, 1], [3, 0, 1]]
    np.testing.assert_allclose(graph.data.reshape(4, 3), [[0, 0, 1], [0, 0, 1], [0, 1, 1], [0, 1, 1]], atol=1e-6)


def test_a_row_holds_every_document_when_there_are_too_few():
    transformer = NeighborsTransformer(15)
    assert transformer.fit_transform(VECTORS[:4]).nnz == 16
    assert transformer.transform(VECTORS[4:6]).nnz == 8
    assert len(transformer.get_feature_names_out()) == 4


def test_without_a_limit_it_gives_all_distances(device):
    transformer = NeighborsTransformer(None, order=1, device=device)
    fitted, new = np.vstack([VECTORS[:49], np.zeros(8)]), VECTORS[50:]
    distances = transformer.fit_transform(fitted)
    np.testing.assert_allclose(distances, cosine_distances(fitted), atol=1e-5)
    np.testing.assert_array_equal(distances, distances.T)
    np.testing.assert_allclose(transformer.transform(new), cosine_distances(new, fitted), atol=1e-5)


CLUSTERERS = [
    (10, DBSCAN(eps=0.3, metric="precomputed")),
    (25, SpectralClustering(max(LABELS) + 1, affinity="precomputed_nearest_neighbors", n_neighbors=25, random_state=0)),
    (None, HDBSCAN(metric="precomputed", copy=True)),
    (None, AgglomerativeClustering(max(LABELS) + 1, metric="precomputed", linkage="average")),
]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("n_neighbors", "clusterer"), CLUSTERERS, ids=[type(last).__name__ for _, last in CLUSTERERS])
def test_a_clusterer_finds_the_topics(device, n_neighbors, clusterer):
    pipeline = make_pipeline(NeighborsTransformer(n_neighbors, device=device), clusterer)
    assert adjusted_rand_score(LABELS, pipeline.fit_predict(TEXTS)) == 1


def test_a_pickled_pipeline_labels_new_texts(device):
    pipeline = make_pipeline(NeighborsTransformer(5, device=device), KNeighborsClassifier(5, metric="precomputed"))
    assert pickle.loads(pickle.dumps(pipeline.fit(TEXTS, LABELS))).score(*topics(seed=1)) > 0.95


@pytest.mark.parametrize(
    ("n_neighbors", "layout"),
    [
        (31, TSNE(metric="precomputed", init="random", perplexity=10, max_iter=300, random_state=0)),
        (25, Isomap(metric="precomputed", n_neighbors=25)),
    ],
    ids=["t-SNE", "Isomap"],
)
def test_a_layout_keeps_the_topics_apart(n_neighbors, layout):
    points = make_pipeline(NeighborsTransformer(n_neighbors), layout).fit_transform(TEXTS)
    assert cross_val_score(KNeighborsClassifier(3), points, LABELS).mean() > 0.95


@pytest.mark.filterwarnings("error")
def test_a_classifier_labels_new_texts_in_a_grid_search(device):
    pipeline = make_pipeline(NeighborsTransformer(5, device=device), KNeighborsClassifier(5, metric="precomputed"))
    search = GridSearchCV(pipeline, {"neighborstransformer__order": [1, 2]}, cv=2).fit(pd.Series(TEXTS), LABELS)
    assert search.cv_results_["mean_test_score"].min() > 0.9
    assert search.score(*topics(seed=1)) > 0.95


def test_columns_in_another_order_are_refused():
    frame = pd.DataFrame(VECTORS, columns=list("abcdefgh"))
    with pytest.raises(ValueError, match="same order"):
        NeighborsTransformer().fit(frame).transform(frame[list("hgfedcba")])


@pytest.mark.parametrize(
    "wrong",
    [{"n_neighbors": 0}, {"n_neighbors": None, "mode": "connectivity"}, {"mode": "similarity"}, {"profile": "nearest"}],
)
def test_a_wrong_setting_is_named(wrong):
    with pytest.raises(ValueError, match=next(iter(wrong))):
        NeighborsTransformer(**wrong).fit(VECTORS)


def test_transform_needs_a_fit():
    with pytest.raises(NotFittedError):
        NeighborsTransformer().transform(VECTORS)


def test_its_defaults_are_those_of_similarity():
    ours, theirs = NeighborsTransformer().get_params(), Similarity().get_params()
    assert {name for name in ours if name not in theirs or ours[name] != theirs[name]} == {"n_neighbors", "mode"}


def test_without_scikit_learn_it_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn.utils", None)
    with pytest.raises(ImportError, match="pip install scikit-learn"):
        NeighborsTransformer().fit(VECTORS)
