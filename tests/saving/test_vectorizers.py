import numpy as np
import pytest

import gpusos
from gpusos import Similarity, Tfidf
from gpusos.similarity import RUNTIME
from tests.saving.samples import QUERIES, TEXTS, assert_same_neighbors


class Vowels:
    def transform(self, texts):
        return np.array([[text.count(vowel) for vowel in "aeiou"] for text in texts])

    fit_transform = transform


@pytest.fixture
def foreign(tmp_path):
    model = Similarity(keep=4, vectorizer=Vowels(), device="cpu").fit(TEXTS)
    model.save(tmp_path)
    return model


@pytest.mark.parametrize("container", [list, tuple, frozenset, np.array])
def test_tfidf_comes_back_as_it_was_given_and_as_it_was_fitted(tmp_path, container):
    model = Similarity(vectorizer=Tfidf.paper(stop_words=container(["bees", "the"])), device="cpu").fit(TEXTS)
    model.save(tmp_path)
    loaded = gpusos.load(tmp_path, device="cpu")
    assert loaded.vectorizer.get_params() == Tfidf.paper(stop_words=["bees", "the"]).get_params()
    assert not hasattr(loaded.vectorizer, "terms_")
    assert (loaded.vectorizer_.transform(TEXTS) != model.vectorizer_.transform(TEXTS)).nnz == 0


def test_every_parameter_is_saved(tmp_path):
    """Fails when a parameter is added, as a reminder that the format must hold it."""
    vectorizer = Tfidf(stop_words=None, sublinear_tf=False, smooth_idf=False, min_df=2, max_df=0.8, threads=1)
    chosen = {"profile": "mean", "keep": 1.0, "diagonal": "zero", "min_keep": 1, "precision": "fast", "seed": 5}
    model = Similarity(3, vectorizer=vectorizer, device="cpu", **chosen).fit(TEXTS)
    model.save(tmp_path)
    assert repr(gpusos.load(tmp_path, device="cpu")) == repr(model)
    assert set(model.get_params(deep=False)) - set(RUNTIME) == {
        "order",
        "precomputed",
        "approximate",
        "vectorizer",
        *chosen,
    }
    assert len(vectorizer.get_params()) == len(vectorizer.saved_settings) == 9


def test_a_foreign_vectorizer_is_passed_again(foreign, tmp_path):
    vectorizer = Vowels()
    loaded = gpusos.load(tmp_path, device="cpu", vectorizer=vectorizer)
    assert loaded.vectorizer is vectorizer
    assert_same_neighbors(foreign, loaded, QUERIES)


def test_without_it_only_texts_are_refused(foreign, tmp_path):
    gpusos.load(tmp_path).save(tmp_path)
    loaded = gpusos.load(tmp_path, device="cpu")
    assert_same_neighbors(foreign, loaded, Vowels().transform(QUERIES))
    assert loaded.explain(0, 1) == foreign.explain(0, 1)
    for use in (loaded.matrix, loaded.fit):
        with pytest.raises(ValueError, match=r"a Vowels, which is not saved.*vectorizer=\.\.\."):
            use(QUERIES)


def test_a_vectorizer_that_would_be_ignored_is_refused(saved):
    with pytest.raises(ValueError, match="takes no vectorizer: it holds its own"):
        gpusos.load(saved, vectorizer=Vowels())
    with pytest.raises(TypeError, match="must have transform"):
        gpusos.load(saved, vectorizer="tfidf")
