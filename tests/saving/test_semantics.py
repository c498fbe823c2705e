import numpy as np
import pytest

import gpusos
from gpusos import Glsa, Lpp, Multilevel, Similarity, Tfidf
from tests.saving.samples import QUERIES, TEXTS, assert_same_neighbors, edit_array, inputs_of
from tests.vectorizers.news import NEWS, needs_spacy


def saved_twice(model, folder):
    model.save(folder / "first")
    gpusos.load(folder / "first").save(folder / "second")
    return gpusos.load(folder / "second", device="cpu")


@pytest.mark.parametrize(
    "vectorizer", [Glsa(4, window=3, max_terms=12, stop_words=["the"]), Lpp(4, neighbors=3, vectorizer=Tfidf(min_df=2))]
)
def test_settings_and_answers_are_kept(tmp_path, vectorizer):
    model = Similarity(vectorizer=vectorizer, device="cpu").fit(TEXTS)
    loaded = saved_twice(model, tmp_path)
    assert_same_neighbors(model, loaded, QUERIES)
    assert repr(loaded.vectorizer) == repr(vectorizer)
    for name, value in vars(model.vectorizer_).items():
        if isinstance(value, np.ndarray | float):
            np.testing.assert_array_equal(getattr(loaded.vectorizer_, name), value)


def test_lpp_of_a_matrix(tmp_path):
    data, queries, _ = inputs_of("dense")
    model = Similarity(vectorizer=Lpp(3), device="cpu").fit(data)
    assert_same_neighbors(model, saved_twice(model, tmp_path), queries)


@needs_spacy
def test_multilevel_keeps_both_parts(tmp_path):
    model = Similarity(vectorizer=Multilevel(0.3, verbs=True), device="cpu").fit(NEWS)
    loaded = saved_twice(model, tmp_path)
    assert_same_neighbors(model, loaded, ["A young striker visited Berlin."])
    assert loaded.explain(0, 1) == model.explain(0, 1)


@pytest.mark.parametrize(
    ("name", "vectorizer"), [("background", Glsa(4, background=QUERIES)), ("graph", Lpp(4, graph=Similarity()))]
)
def test_what_only_fitting_needs_is_left_out_and_asked_for_by_a_new_fit(tmp_path, name, vectorizer):
    model = Similarity(vectorizer=vectorizer, device="cpu").fit(TEXTS)
    loaded = saved_twice(model, tmp_path)
    assert_same_neighbors(model, loaded, QUERIES)
    with pytest.raises(ValueError, match=f"set vectorizer__{name}"):
        loaded.fit(TEXTS)
    loaded.set_params(**{f"vectorizer__{name}": getattr(vectorizer, name)})
    assert_same_neighbors(model, loaded.fit(TEXTS), QUERIES)


@pytest.mark.parametrize(("vectorizer", "file"), [(Glsa(4), "glsa.terms.npy"), (Lpp(4), "lpp.projection.npy")])
def test_arrays_must_fit_each_other(tmp_path, vectorizer, file):
    Similarity(vectorizer=vectorizer, device="cpu").fit(TEXTS).save(tmp_path / "model")
    edit_array(tmp_path / "model", file, lambda array: array[1:])
    with pytest.raises(ValueError, match="damaged"):
        gpusos.load(tmp_path / "model")
