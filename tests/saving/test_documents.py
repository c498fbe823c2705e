from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
import scipy.sparse as sp

import gpusos
from gpusos import Collection, Similarity
from gpusos.saving import read_model
from tests.saving.samples import PAPERS, QUERIES, TEXTS, assert_same_neighbors, inputs_of, papers


def reopened(collection, folder, **options):
    Similarity(device="cpu").fit(collection).save(folder / "model", **options)
    return gpusos.load(folder / "model").collection_


def content_of(folder):
    return b"".join(path.read_bytes() for path in folder.iterdir())


def test_the_collection_comes_back_whole(model, saved):
    assert vars(gpusos.load(saved).collection_) == vars(model.collection_)


def test_columns_of_any_type_come_back(tmp_path):
    labels = pa.chunked_array([pa.array([label] * 5).dictionary_encode() for label in "ab"])
    columns = pa.table([labels, pa.nulls(10), pa.array([[{"a": 1}]] * 10)], names=["label", "twice", "twice"])
    found = reopened(replace(papers(tmp_path), columns=columns), tmp_path).columns
    assert found.schema == columns.schema
    assert [column.to_pylist() for column in found.columns] == [column.to_pylist() for column in columns.columns]


@pytest.mark.parametrize("layout", [np.asfortranarray, sp.csr_array, sp.coo_matrix])
@pytest.mark.parametrize("dtype", [np.float64, np.int8, bool])
def test_a_collection_keeps_its_own_vectors(tmp_path, layout, dtype):
    vectors = (10 * inputs_of("dense")[0]).astype(dtype)
    found = reopened(Collection(list("abcdefghijkl"), vectors=layout(vectors)), tmp_path).vectors
    np.testing.assert_array_equal(found.toarray() if sp.issparse(found) else found, vectors, strict=True)


def test_a_file_name_that_is_not_unicode_is_escaped(tmp_path):
    assert reopened(replace(papers(tmp_path), sources=["\udce9.csv"] * 10), tmp_path).sources[0] == r"\udce9.csv"


def test_bare_texts_are_kept_unless_they_are_left_out(tmp_path):
    model = Similarity(device="cpu").fit(TEXTS)
    model.save(tmp_path)
    assert read_model(tmp_path, None)[0].documents.texts.to_pylist() == TEXTS
    model.save(tmp_path, texts=False)
    assert read_model(tmp_path, None)[0].documents.texts is None
    assert b"raises tides" not in content_of(tmp_path)
    assert_same_neighbors(model, gpusos.load(tmp_path, device="cpu"), QUERIES)


@pytest.mark.parametrize("name", ["abstract", "summary", "keywords"])
def test_without_texts_none_remains_under_any_name(tmp_path, name):
    collection, abstracts = papers(tmp_path, name), [abstract for _, abstract in PAPERS]
    others = {
        "listed": pa.array([[text] for text in abstracts]),
        "raw": pa.array([text.encode() for text in abstracts]),
        "unused": pa.DictionaryArray.from_arrays([0] * 10, ["label", *abstracts]),
        "stars": pa.array(range(10)),
    }
    columns = pa.table(dict(zip(collection.columns.column_names, collection.columns.columns, strict=True)) | others)
    found = reopened(
        replace(collection, columns=columns.replace_schema_metadata({"first": TEXTS[0]})), tmp_path, texts=False
    )
    assert [text for text in abstracts if text.encode() in content_of(tmp_path / "model")] == []
    assert (found.texts, found.ids, found.titles) == (None, collection.ids, collection.titles)
    assert {"title", "doi"} <= set(found.columns.column_names)
    assert not {name, "label", "stars"} & set(found.columns.column_names)
    assert "'doi'" in found.notes[-1]


def test_a_column_that_is_not_utf8_comes_back_as_it_was(tmp_path):
    column = pa.array([b"caf\xe9", b"tea"]).view(pa.string())
    collection = Collection(["a", "b"], pa.array(["red apple", "green apple"]), columns=pa.table({"drink": column}))
    Similarity(device="cpu").fit(collection).save(tmp_path)
    assert gpusos.load(tmp_path).collection_.columns["drink"].chunk(0).equals(column)


def test_titles_that_are_numbers_open_as_text(tmp_path):
    papers = gpusos.Collection(["a", "b"], pa.array(["big brother", "space odyssey"]), pa.array([1984, 2001]))
    gpusos.Similarity(device="cpu").fit(papers).save(tmp_path / "model")
    assert gpusos.load(tmp_path / "model").collection_.titles.to_pylist() == ["1984", "2001"]


def test_a_collection_that_could_not_be_opened_is_not_saved(tmp_path):
    papers = gpusos.Collection(["a", "b"], pa.array(["owls", "auks"]), columns=pa.table({"year": [2020]}))
    with pytest.raises(ValueError, match="columns have 1 rows for 2 ids"):
        gpusos.Similarity(device="cpu").fit(papers).save(tmp_path / "model")
