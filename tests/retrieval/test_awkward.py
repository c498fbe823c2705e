import pytest

import gpusos
from gpusos.retrieval.searching import UnknownWordsWarning
from tests.saving.samples import TEXTS, inputs_of
from tests.semantics.news import NEWS, needs_spacy


@pytest.mark.parametrize("method", ["cosine", "bullseye", "translation", "lpp"])
def test_judged_documents_do_not_hide_a_misspelt_query(method):
    model = gpusos.Similarity().fit(TEXTS)
    with pytest.raises(ValueError, match=r"no known term.*beees"):
        gpusos.search(model, "beees", method=method, relevant=[0])
    with pytest.warns(UnknownWordsWarning, match="beees"):
        found = gpusos.search(model, ["beees", "bees"], method=method, relevant=[[0], [0]])
    assert found.scores.any(axis=1).tolist() == [False, True]


def test_a_repeat_without_a_vector_is_picked_once():
    model = gpusos.Similarity(vectorizer=gpusos.Tfidf(min_df=3)).fit(TEXTS + ["zebra stripes"] * 2)
    assert gpusos.select(model, 20, "zebra", method="translation")["text"].to_pylist().count("zebra stripes") == 1


def test_a_projection_of_vectors_refuses_a_typed_query():
    model = gpusos.Similarity(vectorizer=gpusos.Lpp(2)).fit(inputs_of("dense")[0])
    with pytest.raises(TypeError, match="search by seed documents"):
        gpusos.search(model, "bees")


@needs_spacy
def test_multilevel_understands_a_bare_noun():
    model = gpusos.Similarity(vectorizer=gpusos.Multilevel()).fit(NEWS)
    assert "striker" in NEWS[gpusos.search(model, "striker").indices[0, 0]]
