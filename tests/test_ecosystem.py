"""Similarity and Tfidf among scikit-learn, pandas, Polars and Arrow."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.utils.validation import check_is_fitted

from gpusos import NeighborsTransformer, Similarity, Tfidf
from tests.topics import topics

TEXTS, _ = topics()
VECTORS = np.random.default_rng(0).normal(size=(30, 4))


def test_a_cloned_pipeline_equals_similarity_on_texts(device):
    original = make_pipeline(Tfidf(), Similarity(device=device))
    pipeline = clone(original).set_params(tfidf__min_df=2, similarity__keep=8).fit(TEXTS)
    check_is_fitted(pipeline)
    direct = Similarity(keep=8, vectorizer=Tfidf(min_df=2), device=device).fit(TEXTS)
    np.testing.assert_array_equal(pipeline[-1].matrix(), direct.matrix())
    np.testing.assert_array_equal(pipeline[-1].matrix(pipeline[:-1].transform(["sea1"])), direct.matrix(["sea1"]))
    assert original[-1].keep == "auto"


@pytest.mark.parametrize("vectorizer", [Tfidf(), TfidfVectorizer()])
def test_a_clone_has_its_own_vectorizer(vectorizer):
    copy = clone(Similarity(vectorizer=vectorizer)).set_params(vectorizer__min_df=3)
    assert (copy.vectorizer.min_df, vectorizer.min_df) == (3, 1)


def test_tfidf_takes_a_column_of_a_frame():
    frame = pd.DataFrame({"text": TEXTS, "year": 2000})
    pipeline = make_pipeline(make_column_transformer((Tfidf(), "text")), Similarity()).fit(frame)
    np.testing.assert_allclose(pipeline[-1].matrix(), Similarity().fit(TEXTS).matrix(), atol=1e-4)


def test_a_pipeline_shows_itself_in_a_notebook():
    pipeline = make_pipeline(Tfidf(min_df=2), NeighborsTransformer(7))
    assert "NeighborsTransformer(n_neighbors=7)" in repr(pipeline)
    assert "NeighborsTransformer" in pipeline.fit(TEXTS)._repr_html_()


@pytest.mark.parametrize("column", [lambda texts: pd.Series(texts, range(len(texts), 0, -1)), pl.Series, pa.array])
def test_columns_of_texts_go_in(column):
    texts = [*TEXTS, None]
    for use in (lambda data: Similarity().fit(data).matrix(data), lambda data: _graph(data).toarray()):
        np.testing.assert_array_equal(use(column(texts)), use(texts))


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_frames_of_numbers_go_in(frame):
    data = frame(dict(zip("abcd", VECTORS.T, strict=True)))
    np.testing.assert_allclose(Similarity().fit(data).matrix(), Similarity().fit(VECTORS).matrix(), atol=1e-6)
    np.testing.assert_allclose(_graph(data).data, _graph(VECTORS).data, atol=1e-6)


@pytest.mark.parametrize("frame", [pa.Table.to_pandas, pl.from_arrow])
def test_the_table_of_neighbours_becomes_a_frame(frame):
    found = Similarity().fit(TEXTS).neighbors(2)
    assert list(frame(found.to_table())["neighbor"]) == found.indices.ravel().tolist()


def _graph(data):
    return NeighborsTransformer(3).fit(data).transform(data)
