import numpy as np
import pytest
from sklearn.feature_extraction.text import CountVectorizer

import gpusos
from gpusos import Lsa, Similarity, Tfidf
from tests.saving.samples import QUERIES, TEXTS, assert_same_neighbors, edit_array, inputs_of


def test_lsa_is_saved_with_its_weighting_and_without_its_device(tmp_path, device):
    lsa = Lsa("mean", vectorizer=Tfidf(min_df=2), seed=3, threads=2, device=device)
    model = Similarity(vectorizer=lsa, device=device).fit(TEXTS)
    model.save(tmp_path / "first")
    gpusos.load(tmp_path / "first").save(tmp_path / "second")
    loaded = gpusos.load(tmp_path / "second", device=device, threads=1)
    assert_same_neighbors(model, loaded, QUERIES)
    assert repr(loaded.vectorizer) == "Lsa(rank='mean', vectorizer=Tfidf(min_df=2), seed=3)"
    assert (loaded.vectorizer_.device, loaded.vectorizer_.threads) == (device, 1)
    np.testing.assert_array_equal(loaded.vectorizer_.singular_values_, model.vectorizer_.singular_values_)


def test_lsa_of_a_collection_of_vectors_keeps_them_at_their_own_width(tmp_path):
    data, queries, _ = inputs_of("dense")
    np.save(tmp_path / "vectors.npy", data)
    model = Similarity(vectorizer=Lsa(3), device="cpu").fit(gpusos.read(tmp_path / "vectors.npy"))
    model.save(tmp_path / "model")
    loaded = gpusos.load(tmp_path / "model", device="cpu")
    assert_same_neighbors(model, loaded, queries)
    np.testing.assert_array_equal(loaded.collection_.vectors, data)


def test_lsa_around_a_foreign_vectorizer_is_passed_again(tmp_path):
    model = Similarity(vectorizer=Lsa(3, vectorizer=CountVectorizer()), device="cpu").fit(TEXTS)
    model.save(tmp_path / "model")
    assert_same_neighbors(model, gpusos.load(tmp_path / "model", device="cpu", vectorizer=model.vectorizer_), QUERIES)


def test_directions_must_fit_the_terms(tmp_path):
    Similarity(vectorizer=Lsa(3), device="cpu").fit(TEXTS).save(tmp_path / "model")
    edit_array(tmp_path / "model", "lsa.directions.npy", lambda directions: directions[1:])
    with pytest.raises(ValueError, match="damaged"):
        gpusos.load(tmp_path / "model")
