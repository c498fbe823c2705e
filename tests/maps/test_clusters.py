import numpy as np
import pytest

import gpusos
from tests.maps.samples import TOPICS, topical


@pytest.fixture(scope="module")
def model():
    return gpusos.Similarity(device="cpu").fit([*topical(30)[0][5:], "", "lonely"])


def test_clusters_are_the_topics_by_size_and_isolated_documents_are_in_none(model):
    assert gpusos.cluster(model).tolist() == [2] * 25 + [0] * 30 + [1] * 30 + [-1, -1]


def test_a_higher_resolution_gives_more_clusters_and_the_seed_repeats_them(model):
    labels = gpusos.cluster(model, 6, seed=1)
    assert labels.max() > 5
    np.testing.assert_array_equal(labels, gpusos.cluster(model, 6, seed=1))


def test_names_begin_with_the_distinguishing_term(model):
    names = gpusos.cluster_names(model, gpusos.cluster(model))
    assert [name.split(", ")[0] for name in names] == ["orchard", "violin", "harbour"]
    assert {len(name.split(", ")) for name in names} == {3}


def test_names_skip_numbers_and_second_forms_of_a_word():
    model = gpusos.Similarity(device="cpu").fit(["film films 2005 oscar"] * 2 + ["goal match"] * 2)
    assert gpusos.cluster_names(model, [0, 0, 2, 2]) == ["film, oscar", "cluster 1", "goal, match"]


def test_a_model_of_lsa_vectors_is_named_from_its_texts():
    texts, topics = topical(10)
    model = gpusos.Similarity(device="cpu", vectorizer=gpusos.Lsa(rank=3)).fit(texts)
    assert gpusos.cluster_names(model, topics, terms=1) == list(TOPICS)


def test_vectors_without_words_or_links():
    model = gpusos.Similarity(device="cpu").fit(np.eye(3))
    assert gpusos.cluster(model).tolist() == [-1, -1, -1]
    assert gpusos.cluster_names(model, [-1, -1, -1]) == []
    assert gpusos.cluster_names(model, [0, 0, 1]) == ["cluster 0", "cluster 1"]


@pytest.mark.parametrize("resolution", [0, -1, np.nan, np.inf, "1"])
def test_a_bad_resolution_is_named(model, resolution):
    with pytest.raises((ValueError, TypeError), match="resolution"):
        gpusos.cluster(model, resolution)


@pytest.mark.parametrize("labels", [[0, 1], ["a"] * 87, [-2] * 87, [10**9] * 87])
def test_bad_labels_are_named(model, labels):
    with pytest.raises((ValueError, TypeError), match="labels must"):
        gpusos.cluster_names(model, labels)
