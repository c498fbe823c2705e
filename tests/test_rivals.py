"""The rivals of the quality table are what their papers define, and all are judged as `evaluate` judges."""

import numpy as np
import pyarrow as pa
import pytest
from sklearn.preprocessing import normalize

import gpusos
from benchmarks.quality.neighbors import Task
from benchmarks.quality.rerankers import Graph, gnn, k_reciprocal

COUNT, K1, K2 = 90, 12, 4
RANDOM = np.random.default_rng(0)
CLASSES = RANDOM.integers(4, size=COUNT)
VECTORS = normalize(RANDOM.random((COUNT, 8)) + 0.4 * np.eye(8)[CLASSES]).astype(np.float32)
COSINES = VECTORS @ VECTORS.T
RANKED, ROWS = np.argsort(-COSINES, axis=1), np.arange(0, COUNT, 3)


@pytest.fixture
def graph():
    return Graph.of(gpusos.Similarity(order=1, device="cpu").fit(VECTORS), COUNT - 1)


def test_k_reciprocal_encoding(graph):
    def reciprocal(i, k):
        return {j for j in RANKED[i, : k + 1] if i in RANKED[j, : k + 1]}

    encoded = np.zeros((COUNT, COUNT))
    for i in range(COUNT):
        close = reciprocal(i, K1)
        theirs = (reciprocal(j, K1 // 2) for j in close)
        expanded = list(close.union(*(own for own in theirs if 3 * len(own & close) > 2 * len(own))))
        encoded[i, expanded] = np.exp(COSINES[i, expanded] - 1)
    encoded = normalize(encoded, "l1")[RANKED[:, :K2]].mean(axis=1)
    jaccard = np.minimum(encoded[:, None], encoded).sum(axis=2) / np.maximum(encoded[:, None], encoded).sum(axis=2)
    expected = 0.7 * jaccard + 0.3 * COSINES
    np.testing.assert_allclose(k_reciprocal(graph, ROWS, COSINES[ROWS], K1, K2), expected[ROWS], atol=1e-5)


def test_gnn_reranking(graph):
    features = np.zeros((COUNT, COUNT))
    np.put_along_axis(features, RANKED[:, :K1], 1, axis=1)
    edges = np.take_along_axis(COSINES, RANKED[:, :K2], axis=1) ** 2
    for _ in range(2):
        features = normalize(((features + features.T)[RANKED[:, :K2]] * edges[:, :, None]).sum(axis=1))
    np.testing.assert_allclose(gnn(graph, ROWS, K1, K2), (features @ features.T)[ROWS], atol=1e-5)


def test_a_sample_is_judged_as_evaluate_judges_it():
    labels = [[str(own)] for own in CLASSES]
    task = Task(
        VECTORS, gpusos.Collection(list(map(str, range(COUNT))), columns=pa.table({"aspects": labels})), judged=30
    )
    found = gpusos.evaluate(gpusos.Similarity(device="cpu").fit(VECTORS), labels)
    expected = np.stack([found.trustworthiness, found.precision_at_20, found.average_precision])[:, task.rows]
    np.testing.assert_allclose(task.of(device="cpu"), expected.mean(axis=1), atol=1e-4)
