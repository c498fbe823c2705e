import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import gpusos
from gpusos.inputs import as_texts

CONTAINERS = {
    "list": list,
    "tuple": tuple,
    "iterator": iter,
    "numpy objects": lambda texts: np.array(texts, object),
    "numpy unicode": lambda texts: np.array([text or "" for text in texts]),
    "numpy strings": lambda texts: np.array(texts, np.dtypes.StringDType(na_object=None)),
    "pandas": lambda texts: pd.Series(texts, index=[7, 3, 5]),
    "pandas objects": lambda texts: pd.Series(texts, dtype=object),
    "pandas nullable": lambda texts: pd.Series(texts, dtype="string"),
    "pandas categories": lambda texts: pd.Series(texts, dtype="category"),
    "polars": pl.Series,
    "polars categories": lambda texts: pl.Series(texts, dtype=pl.Categorical),
    "arrow": pa.array,
    "arrow views": lambda texts: pa.array(texts, pa.string_view()),
    "arrow slice": lambda texts: pa.array(["before", *texts, "after"], pa.large_string())[1:-1],
    "arrow chunks": lambda texts: pa.chunked_array([texts[:1], [], texts[1:]], pa.string()),
}


@pytest.mark.parametrize("container", CONTAINERS.values(), ids=CONTAINERS)
def test_every_container_gives_the_same_texts_and_rows(container):
    given = ["red fox", None, "café"]
    texts = as_texts(container(given))
    assert texts.type == pa.large_string()
    assert texts.to_pylist() == ["red fox", "", "café"]
    rows = gpusos.Tfidf().fit_transform(container(given))
    np.testing.assert_allclose(rows.toarray() ** 2, [[0, 0.5, 0.5], [0, 0, 0], [1, 0, 0]], atol=1e-6)


def test_a_collection_gives_its_texts(tmp_path):
    (tmp_path / "papers.csv").write_text("id,title,text\n1,Foxes,They hunt\n")
    assert as_texts(gpusos.read(tmp_path / "papers.csv")).to_pylist() == ["Foxes They hunt"]


def test_a_collection_of_vectors_is_refused(tmp_path):
    np.save(tmp_path / "vectors.npy", np.eye(2))
    with pytest.raises(TypeError, match="holds vectors"):
        as_texts(gpusos.read(tmp_path / "vectors.npy"))


def test_missing_values_are_empty_texts():
    assert as_texts([None, float("nan"), "fox", np.float32("nan"), pd.NA]).to_pylist() == ["", "", "fox", "", ""]


def test_a_lone_surrogate_only_separates_words():
    assert as_texts(["red\udc80fox"]).to_pylist() == ["red?fox"]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("one text", "not one string"),
        (b"one text", "not one string"),
        (["fox", None, 3], "row 2 is of type int"),
        (["fox", b"hen"], "row 1 is of type bytes"),
        ([["red", "fox"]], "row 0 is of type list"),
        (pd.Series(["fox", 1.5]), "row 1 is of type float"),
        (pa.array([None, 4]), "row 1 is of type int"),
        (pd.DataFrame({"text": ["fox"]}), "one column"),
        (pl.DataFrame({"text": ["fox"]}), "one column"),
        (pa.table({"text": ["fox"]}), "one column"),
        ({"id": "fox"}, "not dict"),
        ({"fox"}, "not set"),
        (None, "not NoneType"),
    ],
)
def test_what_is_not_a_column_of_texts_is_refused(data, message):
    with pytest.raises(TypeError, match=message):
        as_texts(data)


def test_vectorizing_leaves_pandas_unimported():
    script = """
import sys, gpusos, polars
gpusos.Tfidf.paper().fit(["red fox", "red café", None]).transform(polars.Series(["東京 red", None]))
assert "pandas" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
