"""Every release must open the models in version1/ and give these results. Never write them anew."""

import json
from pathlib import Path

import numpy as np
import pytest

import gpusos
from gpusos.vectorizers import class_of
from tests.saving.samples import PAPERS, TEXTS, inputs_of
from tests.vectorizers.news import NEWS, needs_spacy

FOLDER = Path(__file__).parent / "version1"
EXPECTED = json.loads((FOLDER / "expected.json").read_text())


@pytest.mark.parametrize("name", EXPECTED)
def test_version_1_gives_the_results_of_its_day(name, device):
    expected, model = EXPECTED[name], gpusos.load(FOLDER / name, device=device)
    np.testing.assert_allclose(model.matrix(rows=[0, 7]), expected["rows 0 and 7"], atol=1e-5)
    if "queries" in expected:
        np.testing.assert_allclose(model.matrix(inputs_of(expected["kind"])[1]), expected["queries"], atol=1e-5)


@pytest.mark.parametrize("name", ["lsa", "glsa", "lpp", "multilevel"])
def test_every_vectorizer_has_a_model_of_version_1(name):
    assert name in EXPECTED
    assert type(gpusos.load(FOLDER / name).vectorizer_) is class_of(name)


@needs_spacy
def test_version_1_reads_new_texts_through_both_levels():
    model = gpusos.load(FOLDER / "multilevel")
    np.testing.assert_allclose(model.matrix(NEWS[:1])[0], EXPECTED["multilevel"]["rows 0 and 7"][0], atol=1e-5)


def test_version_1_keeps_its_settings_and_its_collection():
    model = gpusos.load(FOLDER / "papers")
    collection = model.collection_
    assert (model.order, model.profile, model.keep, model.vectorizer) == (2, "local", 4, None)
    assert collection.ids == [f"p{row}" for row in range(10)]
    assert collection.sources == ["papers.csv"] * 10
    assert collection.texts.to_pylist() == TEXTS
    assert collection.titles.to_pylist() == [title for title, _ in PAPERS]
    assert collection.columns["doi"][3].as_py() == "10.1000/3"


def test_version_1_keeps_a_collection_of_vectors():
    np.testing.assert_array_equal(gpusos.load(FOLDER / "vectors").collection_.vectors, inputs_of("dense")[0])
