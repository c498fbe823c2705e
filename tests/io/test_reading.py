import numpy as np
import pytest
from scipy import sparse

from gpusos import read
from tests.io.files import documents, save

PAPERS = "Key,Title,Abstract,Author Keywords\nk1,Ants,They dig.,soil\nk2,Bees,They fly.,honey\n"


def test_obvious_columns_are_chosen_and_shown():
    collection = read(save("a.csv", PAPERS))
    assert documents(collection) == [("1", "Ants They dig."), ("2", "Bees They fly.")]
    assert collection.titles.to_pylist() == ["Ants", "Bees"]
    assert collection.notes == ["a.csv: 2 records; text from 'Title' + 'Abstract'; numbered from 1"]
    assert repr(collection) == "<Collection of 2 texts; columns: Key, Title, Abstract, Author Keywords>"


def test_chosen_columns_are_the_only_ones_compared():
    collection = read(save("a.csv", PAPERS), text=["abstract", "author_keywords"], id="KEY")
    assert documents(collection) == [("k1", "They dig. soil"), ("k2", "They fly. honey")]
    assert collection.titles.to_pylist() == ["Ants", "Bees"]


def test_a_list_of_strings_is_text():
    content = '{"tags": ["a", null, "b"]}\n{"tags": null}\n{"tags": ["c"]}\n'
    assert read(save("a.jsonl", content), text="tags").texts.to_pylist() == ["a  b", "", "c"]


def test_a_nested_column_is_not_text():
    with pytest.raises(ValueError, match="column 'text' holds struct"):
        read(save("a.jsonl", '{"text": {"en": "one"}}\n'))


def test_empty_titles_are_no_titles():
    assert read(save("a.csv", "title,text\n,one\n")).titles is None


@pytest.mark.parametrize("options", [{}, {"text": "wrds"}, {"text": "words", "id": "key"}])
def test_a_missing_column_lists_those_there_are(options):
    with pytest.raises(ValueError, match=r"a\.csv: has no .* its columns are 'number', 'words'"):
        read(save("a.csv", "number,words\n1,one\n"), **options)


def test_columns_that_differ_only_in_case_need_a_choice():
    path = save("a.csv", "Text,text\none,two\n")
    with pytest.raises(ValueError, match="2 columns named 'text'"):
        read(path)
    assert documents(read(path, text="Text")) == [("1", "one")]


def test_repeated_ids_are_kept_and_noted():
    collection = read(save("a.csv", "id,text\nx,one\nx,two\ny,three\n"))
    assert documents(collection) == [("x", "one"), ("x", "two"), ("y", "three")]
    assert collection.notes[-1] == "1 id used more than once ('x'); every record is kept"


def test_a_record_without_an_id_gets_one_that_is_nobody_elses():
    collection = read(save("a.csv", "id,text\n2,one\n,two\n"))
    assert collection.ids == ["2", "a.csv:2"]
    assert "1 record without an id" in collection.notes[1]


def test_ids_that_are_made_up_name_no_more_folders_than_tell_the_inputs_apart(tmp_path):
    for folder in ("old", "new", "notes"):
        (tmp_path / folder).mkdir()
    files = [tmp_path / name for name in ("old/a.csv", "new/a.csv", "new/b.csv", "notes/c.txt")]
    for file in files:
        file.write_text("id,text\n,one\n" if file.stem == "b" else "text\none\n")
    assert read([*files[:3], tmp_path / "notes"]).ids == ["old/a.csv:1", "new/a.csv:1", "b.csv:1", "notes/c.txt"]
    assert read(files[2]).ids == ["b.csv:1"]


def test_inputs_of_different_kinds_make_one_collection():
    first = save("a.csv", "Title,Abstract,Year\nAnts,dig,2019\n")
    second = save("b.jsonl", '{"id": "x", "text": "fly", "year": 2020}\n')
    collection = read([first, second])
    assert documents(collection) == [("a.csv:1", "Ants dig"), ("x", "fly")]
    assert collection.titles.to_pylist() == ["Ants", ""]
    assert collection.columns.select(["Year", "id"]).to_pydict() == {"Year": ["2019", "2020"], "id": [None, "x"]}


def test_dense_and_sparse_vectors_stack():
    np.save("a.npy", [[1.0, 2.0]])
    sparse.save_npz("b.npz", sparse.csr_array([[0.0, 3.0]]))
    collection = read(["a.npy", "b.npz"])
    assert (collection.ids, collection.vectors.toarray().tolist()) == (["a.npy:0", "b.npz:0"], [[1, 2], [0, 3]])
    assert read(["a.npy", "a.npy"]).vectors.tolist() == [[1, 2], [1, 2]]


@pytest.mark.parametrize(("other", "kind"), [("b.npy", "vectors of width 3"), ("b.txt", "texts")])
def test_unlike_inputs_are_not_joined(other, kind):
    np.save("a.npy", np.ones((1, 2)))
    np.save("b.npy", np.ones((1, 3)))
    save("b.txt", "words")
    with pytest.raises(ValueError, match=f"a.npy holds vectors of width 2 and {other} {kind}"):
        read(["a.npy", other])


def test_bad_paths():
    with pytest.raises(FileNotFoundError, match=r"absent\.csv"):
        read("absent.csv")
    with pytest.raises(ValueError, match="paths is empty"):
        read([])
    with pytest.raises(ValueError, match=r"a\.pdf: is not of a kind.*\.csv, \.tsv"):
        read(save("a.pdf", "%PDF"))


@pytest.mark.parametrize(("name", "count"), [("scopus-older.csv", 58), ("scopus-newer.csv", 8)])
def test_scopus_exports(shared_data, name, count):
    texts = read(shared_data / "exports" / name).texts.to_pylist()
    assert len(texts) == count
    assert not any("©" in text[-200:] or "No abstract" in text for text in texts)
