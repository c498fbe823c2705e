"""Tables in, ids wherever positions go, and results that name their documents."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import gpusos
from gpusos import Similarity

COLUMNS = {
    "id": [7, 8, 9, 10],
    "title": ["Red apple", "Green \x1b[2J apple", "Blue sky", "Apple trees"],
    "text": ["a pie", None, "above", "a pie"],
    "score": [0.5, 1.5, None, 3.0],
}
FRAMES = {
    "pandas": pd.DataFrame(COLUMNS, index=[3, 2, 1, 0]),
    "pandas with an index": pd.DataFrame(COLUMNS).astype({"text": "category"}).set_index("id"),
    "pandas with labels": pd.DataFrame(COLUMNS, index=["7", "8", "9", "10"], dtype=object).drop(columns="id"),
    "polars": pl.DataFrame(COLUMNS).cast({"text": pl.Categorical}),
    "arrow": pa.table(COLUMNS),
    "batch": pa.record_batch(COLUMNS),
}


@pytest.fixture(scope="module")
def model(device):
    return Similarity(device=device).fit(FRAMES["pandas"])


@pytest.mark.parametrize("kind", FRAMES)
def test_a_table_is_read_as_its_file(kind, tmp_path):
    pd.DataFrame(COLUMNS).to_csv(tmp_path / "table.csv", index=False)
    expected = gpusos.read(tmp_path / "table.csv")
    for found in (gpusos.read(FRAMES[kind]), Similarity(device="cpu").fit(FRAMES[kind]).collection_):
        assert (found.ids, found.texts, found.titles) == (expected.ids, expected.texts, expected.titles)


def test_numbers_stay_a_matrix_and_a_column_of_vectors_is_used():
    vectors = np.eye(3) + 1
    expected = Similarity(device="cpu").fit(vectors).matrix()
    for frame in (pd.DataFrame(vectors), pd.DataFrame({"id": list("abc"), "embedding": list(vectors)})):
        np.testing.assert_array_equal(Similarity(device="cpu").fit(frame).matrix(), expected)


def test_ids_beside_numbers_name_the_rows_and_are_not_compared():
    numbers = pd.DataFrame(np.eye(3) + 1, columns=list("xyz"))
    frame, expected = numbers.assign(id=[700, 800, 900]), Similarity(device="cpu").fit(numbers).matrix()
    for table in frame, frame.set_index("id"), frame.astype({"id": str}), pl.from_pandas(frame):
        model = Similarity(device="cpu").fit(table)
        np.testing.assert_array_equal(model.matrix(ids=[700, 800, 900]), expected)
        assert model.add(frame[:1].assign(id=5)).neighbors(1, ids=5, order=1).indices.tolist() == [[0]]


def test_a_column_of_zeros_and_ones_is_not_taken_for_positions():
    model, flags = Similarity(1, device="cpu").fit(FRAMES["pandas"]), pd.Series([0, 0, 0, 1])
    for ask in lambda: model.neighbors(among=flags), lambda: model.remove(rows=flags):
        with pytest.raises(gpusos.UserError, match="give booleans"):
            ask()
    assert model.remove(rows=flags > 0).collection_.ids == ["7", "8", "9"]


def test_cells_of_mixed_types_are_texts_and_later_changes_are_not_seen():
    frame = pd.DataFrame({"sku": ["a1", 22, None], "body": ["red apple", 1984, np.nan], "year": [1, 2, 3]})
    documents = gpusos.read(frame, id="sku")
    frame.loc[0, "year"] = 9
    assert documents.ids == ["a1", "22", "table:3"]
    assert documents.texts.to_pylist() == ["red apple", "1984", ""]
    assert documents.columns["year"].to_pylist() == [1, 2, 3]


def test_a_table_without_an_obvious_text_says_how_to_choose():
    with pytest.raises(ValueError, match=r"its columns are 'a', 'b'.*gpusos.read\(table, text="):
        Similarity().fit(pd.DataFrame({"a": ["x"], "b": ["y"]}))


def test_ids_go_wherever_positions_do(model):
    expected = model.neighbors(2, rows=[3, 0]).to_table()
    for asked in ({"ids": [10, "7"]}, {"rows": ["10", "7"]}, {"ids": pd.Series([10, 7])}, {"ids": pa.array([10, 7])}):
        assert model.neighbors(2, **asked).to_table().equals(expected)
    np.testing.assert_array_equal(model.matrix(ids="8"), model.matrix(rows=1))
    assert (model.pairs(0.1, ids="8") != model.pairs(0.1, rows=1)).nnz == 0
    assert model.cosines(["7"], ["10"]) == model.cosines([0], [3]) > 0
    assert model.scores(["7"], ["10"]) == model.scores([0], [3]) > 0
    assert model.explain("7", "10") == model.explain(0, 3)
    why = model.explain("7", "10")
    assert f"neighbours (3): {COLUMNS['id'][why.neighbors[0][0]]} (" in repr(why)


def test_search_takes_ids_and_tables(model):
    assert gpusos.search(model, like="7").to_table().equals(gpusos.search(model, like=0).to_table())
    assert gpusos.search(model, FRAMES["polars"][2:3], k=1).to_table()["id"].to_pylist() == ["9"]


def test_an_empty_table_has_no_results_and_adds_nothing(model):
    assert len(model.add(FRAMES["pandas"][:0]).neighbors(queries=FRAMES["polars"][:0], same="title")) == 0
    assert model.plan.documents == 4


@pytest.mark.parametrize(
    "mask",
    [
        FRAMES["polars"]["score"] > 1,
        FRAMES["pandas"].convert_dtypes()["score"] > 1,
        pa.array([0, 1, None, 1]).cast("bool"),
    ],
)
def test_a_missing_value_in_a_mask_does_not_pass(model, mask):
    assert model.neighbors(rows=mask).rows.tolist() == [1, 3]


def test_an_id_must_name_one_document():
    model = Similarity(device="cpu").fit(pd.DataFrame({"id": list("aab"), "text": "red apple"}))
    for asked, words in [
        ({"ids": "a"}, "several documents have the id 'a'"),
        ({"ids": [1.5]}, "strings or integers"),
        ({"rows": ["b", 0]}, "not a mix"),
        ({"ids": "b", "rows": 0}, "not both"),
    ]:
        with pytest.raises(gpusos.UserError, match=words):
            model.neighbors(**asked)


def test_results_print_ids_and_titles_that_cannot_steer_a_terminal(model):
    found = model.neighbors(1, ids=[8, 9], order=1)
    lines = repr(found).splitlines()
    assert lines[1:] == [
        r"  8  Green \x1b[2J apple",
        f"    {found.scores[0, 0]:.3f}  7  Red apple",
        "  9  Blue sky: no match",
    ]
    assert repr(pickle.loads(pickle.dumps(found))) == repr(found)


def test_results_carry_columns_and_rows_without_a_match(model):
    table = model.neighbors(1, ids=[9, 7]).to_table(["title", "score", "id"], keep_unmatched=True)
    assert table.drop_columns(["score", "cosine"]).to_pydict() == {
        "row": [2, 0],
        "rank": [None, 1],
        "neighbor": [None, 3],
        "id": ["9", "7"],
        "neighbor_id": [None, "10"],
        "title": ["Blue sky", "Red apple"],
        "neighbor_title": [None, "Apple trees"],
        "original_score": [None, 0.5],
        "neighbor_score": [None, 3.0],
        "original_id": [9, 7],
        "original_neighbor_id": [None, 10],
    }
    assert model.neighbors(1, queries=["sky"]).to_pandas("text").loc[0, "neighbor_text"] == "above"
    assert model.neighbors(1, queries=["zzz"]).to_table("text", keep_unmatched=True)["row"].to_pylist() == [0]
    with pytest.raises(ValueError, match="no column 'url' to include"):
        model.neighbors(1).to_table("url")
