"""Embeddings as data-frame libraries hold them."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from gpusos import Collection, Similarity

VECTORS = np.random.default_rng(0).standard_normal((30, 5))


@pytest.mark.parametrize(
    "column",
    [
        pd.Series(list(VECTORS), index=range(100, 130)),
        pd.DataFrame(VECTORS).convert_dtypes(),
        pl.Series(VECTORS),
        pl.Series(VECTORS.tolist()),
        pa.array(VECTORS.tolist()),
        pa.chunked_array([VECTORS[:7].tolist(), VECTORS[7:].tolist()], pa.list_(pa.float64(), 5)),
    ],
    ids=["series", "nullable", "polars-array", "polars-list", "arrow", "arrow-chunks"],
)
def test_a_column_of_vectors_is_a_matrix(column):
    assert_array_equal(Similarity(device="cpu").fit(column).matrix(), Similarity(device="cpu").fit(VECTORS).matrix())


@pytest.mark.parametrize("make", [list, pd.Series, pa.array])
def test_a_vector_of_another_width_is_named(make):
    with pytest.raises(ValueError, match="row 2 has 1 values, and row 0 has 2"):
        Similarity().fit(make([[1.0, 2.0], [3.0, 4.0], [5.0]]))


def test_tables_name_a_collection_s_documents_also_after_pickling():
    found = Similarity(device="cpu").fit(Collection([f"d{row}" for row in range(30)], vectors=VECTORS)).neighbors(3)
    table = found.to_table().to_pydict()
    assert table["id"] == [f"d{row}" for row in table["row"]]
    assert table["neighbor_id"] == [f"d{row}" for row in table["neighbor"]]
    assert pickle.loads(pickle.dumps(found)).to_table().to_pydict() == table
    assert f"d0: d{found.indices[0, 0]} ({found.scores[0, 0]:.3f})" in repr(found)
