"""Graphs from other libraries, and scores of chosen pairs."""

import numpy as np
import pytest
import scipy.sparse as sp

import gpusos
from gpusos import NeighborGraph, Similarity
from tests import reference

COUNT, KEEP = 150, 20
rng = np.random.default_rng(0)
VECTORS = reference.unit(rng.normal(size=(6, 12))[np.arange(COUNT) % 6] + rng.normal(size=(COUNT, 12)))
VECTORS = VECTORS.astype(np.float32)
COSINES = reference.cosines(VECTORS)
INDICES = np.argsort(-COSINES, axis=1)[:, : KEEP + 1]
SCORES = np.take_along_axis(COSINES, INDICES, axis=1)
GRAPH = NeighborGraph(INDICES, SCORES)


def from_faiss():
    import faiss

    index = faiss.IndexFlatL2(12)
    index.add(VECTORS)
    distances, indices = index.search(VECTORS, KEEP + 1)
    return NeighborGraph.from_distances(indices, distances)


def from_scikit_learn(metric):
    from sklearn.neighbors import NearestNeighbors

    distances, indices = NearestNeighbors(n_neighbors=KEEP, metric=metric).fit(VECTORS).kneighbors()
    return NeighborGraph.from_distances(indices, distances, metric=metric)


def shuffled():
    order = rng.permutation(KEEP + 1)
    return NeighborGraph(INDICES[:, order].astype(np.uint32), SCORES[:, order])


SOURCES = [from_faiss, lambda: from_scikit_learn("euclidean"), lambda: from_scikit_learn("cosine"), shuffled]


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize(("profile", "keep"), [("smooth", KEEP), ("local", KEEP + 1)])
def test_an_exact_graph_gives_the_scores_of_its_vectors(source, profile, keep, device):
    expected = reference.similarity(VECTORS, profile=profile, keep=keep)
    alone = Similarity(profile=profile, device=device).fit(source())
    beside = Similarity(profile=profile, device=device).fit(VECTORS, graph=source())
    reference.assert_scores(alone.matrix(), expected, 2e-3)
    reference.assert_scores(beside.matrix(), expected, 2e-3)
    assert (alone.plan.recall, beside.plan.recall) == (None, 1)


def test_with_vectors_queries_explanations_and_saving_work(device, tmp_path):
    given, own = Similarity(device=device).fit(VECTORS, graph=GRAPH), Similarity(keep=KEEP, device=device).fit(VECTORS)
    queries = VECTORS[:5] + 0.1
    reference.assert_scores(given.matrix(queries), own.matrix(queries), 2e-3)
    assert given.explain(0, 6).terms == own.explain(0, 6).terms
    given.save(tmp_path / "model")
    loaded = gpusos.load(tmp_path / "model", device=device)
    np.testing.assert_array_equal(loaded.matrix(queries), given.matrix(queries))
    assert loaded.plan.recall == 1


def test_an_empty_vector_is_no_neighbour_though_faiss_finds_it_near(device):
    import faiss

    vectors = VECTORS * (np.arange(COUNT) % 10 > 0)[:, None]
    index = faiss.IndexFlatL2(12)
    index.add(vectors)
    distances, indices = index.search(vectors, COUNT)
    model = Similarity(keep=KEEP, device=device).fit(vectors, graph=NeighborGraph.from_distances(indices, distances))
    reference.assert_scores(model.matrix(), reference.similarity(vectors, keep=KEEP), 2e-3)
    assert not model.matrix()[::10].any()


def test_the_list_of_one_query_may_name_the_first_document_anywhere():
    for indices in [[0, 5, 6, 7]], [[5, 6, 7, 0]]:
        assert NeighborGraph(indices, [[0.9, 0.8, 0.7, 0.6]]).indices.tolist() == indices
        assert NeighborGraph.from_distances(indices, [[0.1, 0.2, 0.3, 0.4]]).indices.tolist() == indices


def test_a_graph_alone_is_saved_and_takes_a_graph_of_queries(device, tmp_path):
    Similarity(device=device).fit(GRAPH).save(tmp_path / "model")
    queries = reference.unit(VECTORS[:5] + 0.1)
    cosines = reference.cosines(queries, VECTORS)
    nearest = np.argsort(-cosines, axis=1)[:, : KEEP + 2]
    asked = NeighborGraph(nearest, np.take_along_axis(cosines, nearest, axis=1))
    found = gpusos.load(tmp_path / "model", device=device).matrix(asked)
    reference.assert_scores(found, Similarity(keep=KEEP, device=device).fit(VECTORS).matrix(queries), 2e-3)


def test_the_graph_is_used_as_it_is_and_its_recall_is_reported(device):
    halved = NeighborGraph(INDICES[:, ::2], SCORES[:, ::2])
    beside = Similarity(device=device).fit(VECTORS, graph=halved)
    np.testing.assert_array_equal(beside.matrix(), Similarity(device=device).fit(halved).matrix())
    assert beside.plan.recall == pytest.approx(0.5)


@pytest.mark.parametrize("padding", [(-1, -3.4e38, np.int64), (2**32 - 1, np.inf, np.uint32), (-1, np.nan, np.int32)])
def test_padding_is_no_neighbour(padding, device):
    indices, scores = INDICES.astype(padding[2]), SCORES.copy()
    indices[3], scores[3], indices[4, 5:], scores[4, 5:] = padding[:2] * 2
    model = Similarity(1, device=device).fit(NeighborGraph(indices, scores))
    assert (model.matrix(rows=[3, 4]) > 0).sum(axis=1).tolist() == [0, 5]
    assert model.plan.empty == 1


def test_a_models_own_graph_gives_its_bits(device):
    counts = sp.random_array((90, 40), density=0.2, rng=0).tocsr()[np.arange(100) % 90]
    model = Similarity(device=device).fit(counts)
    reference.assert_scores(Similarity(device=device).fit(model.graph_).matrix(), model.matrix(), 1e-3)
    assert model.graph_.indices[:90, 0].tolist() == list(range(90))


def test_a_collection_names_the_rows_of_a_graph(tmp_path):
    (tmp_path / "a.csv").write_text("id,text\n" + "".join(f"d{n},words {n}\n" for n in range(COUNT)))
    Similarity(precomputed=True).fit(gpusos.read(tmp_path / "a.csv"), graph=GRAPH).save(tmp_path / "model")
    found, expected = gpusos.load(tmp_path / "model").neighbors(1), Similarity().fit(GRAPH).neighbors(1)
    assert found.to_table()["neighbor_id"].to_pylist() == [f"d{n}" for n in expected.indices[:, 0]]


def changed(array, value):
    array = array.copy()
    array[7, 2] = value
    return array


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: NeighborGraph(changed(INDICES, -2), SCORES), "positions, or -1; got -2 in row 7"),
        (lambda: Similarity().fit(NeighborGraph(changed(INDICES, COUNT), SCORES)), "got 150 in row 7"),
        (lambda: NeighborGraph(INDICES, changed(SCORES, np.nan)), "finite; got nan in row 7"),
        (lambda: NeighborGraph(changed(INDICES, 7), SCORES), "repeat a neighbour in a row; got 7 in row 7"),
        (lambda: NeighborGraph(INDICES, 1 - SCORES), "look like distances"),
        (lambda: NeighborGraph(INDICES[:, 1:], 1 - SCORES[:, 1:]), "look like distances"),
        (lambda: NeighborGraph(INDICES, 30 * SCORES), "must be cosines"),
        (lambda: NeighborGraph(SCORES, INDICES), "they come first"),
        (lambda: NeighborGraph(INDICES, SCORES[:, 1:]), "same shape"),
        (lambda: NeighborGraph(INDICES[0], SCORES[0]), "a row for each document"),
        (lambda: NeighborGraph.from_distances(INDICES, SCORES), "look like scores"),
        (lambda: NeighborGraph.from_distances(INDICES, 90 * (1 - SCORES)), "normalise"),
        (lambda: NeighborGraph.from_distances(INDICES, 1 - SCORES, metric="l1"), "metric"),
        (lambda: Similarity().fit(VECTORS[1:], graph=GRAPH), "150 rows for 149"),
        (lambda: Similarity().fit(VECTORS[::-1] * rng.choice([-1, 1], (COUNT, 1)), graph=GRAPH), "does not hold"),
        (lambda: Similarity().fit(VECTORS, graph=(INDICES, SCORES)), "must be a NeighborGraph"),
        (lambda: Similarity(keep=40).fit(GRAPH), "at most 20"),
        (lambda: Similarity(profile="full").fit(VECTORS, graph=GRAPH), "smooth or local"),
        (lambda: Similarity(approximate=True).fit(GRAPH), "given one"),
    ],
)
def test_a_bad_graph_is_refused(make, words):
    with pytest.raises(gpusos.UserError, match=words):
        make()


@pytest.mark.parametrize("order", [1, 2, 3])
@pytest.mark.parametrize("profile", ["smooth", "pearson"])
def test_scores_of_chosen_pairs_are_those_of_the_matrix(order, profile, device):
    counts = sp.random_array((50, 40), density=0.2, rng=0).tocsr()[np.arange(60) % 50]
    model, (rows, columns) = (
        Similarity(order, profile=profile, device=device).fit(counts),
        rng.integers(60, size=(2, 99)),
    )
    tolerance = 0 if profile == "smooth" else 1e-5
    np.testing.assert_allclose(model.scores(rows, columns), model.matrix()[rows, columns], rtol=0, atol=tolerance)
    found = model.scores(rows % 4, columns, queries=counts[:4])
    np.testing.assert_allclose(found, model.matrix(counts[:4])[rows % 4, columns], rtol=0, atol=tolerance)
    assert model.scores([], []).shape == (0,)
