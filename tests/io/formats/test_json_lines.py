import pytest

from gpusos import read
from tests.io.files import documents, save

WHOLE = '{"id": "a", "text": "one"}\n{"id": "b", "text": "two"}\n'


@pytest.mark.parametrize(
    "spellings",
    [
        ['"007"', '"1e5"', '"NA"'],
        ["7", "8"],
        ["1e5", "1.10", "3"],
        ['"2024-01-31"', '"2024-02-01"'],
        ["18446744073709551617", "18446744073709551618"],
        ["7", '"x"', "2.50"],
    ],
)
def test_ids_keep_their_spelling(spellings):
    content = "".join(f'{{"id": {spelling}, "text": "x"}}\n' for spelling in spellings)
    assert read(save("a.jsonl", content)).ids == [spelling.strip('"') for spelling in spellings]


@pytest.mark.parametrize("missing", ['"text": null', '"text": NaN', '"other": 1'])
def test_a_missing_text_is_an_empty_document(missing):
    content = f'{{"id": "c", {missing}}}\n\n{WHOLE}'
    assert documents(read(save("a.jsonl", content))) == [("c", ""), ("a", "one"), ("b", "two")]


def test_a_field_may_change_its_type():
    content = '{"text": "a\u2028b", "year": 2020, "tags": ["x"]}\n{"text": "c", "year": "unknown", "tags": []}\n'
    assert read(save("a.jsonl", content)).columns.to_pydict() == {
        "text": ["a\u2028b", "c"],
        "year": ["2020", "unknown"],
        "tags": [["x"], []],
    }


@pytest.mark.parametrize("half", [r"\ud83d", r"\ude00"])
def test_half_an_emoji_does_not_cost_the_record(half):
    assert documents(read(save("a.jsonl", f'{{"text": "nice {half}"}}\n'))) == [("1", "nice ?")]


def test_a_file_cut_off_gives_its_whole_records_and_a_note():
    collection = read(save("a.jsonl", WHOLE + '{"id": "c", "te'))
    assert documents(collection) == [("a", "one"), ("b", "two")]
    assert collection.notes[1] == "a.jsonl: left out the last record (line 3), which is cut off"


@pytest.mark.parametrize("line", ['{"text": "x",}', "plain words", '"a string"', "[1]"])
def test_a_bad_line_is_refused_by_number(line):
    with pytest.raises(ValueError, match=r"a\.jsonl: line 3 is not a"):
        read(save("a.jsonl", f"{WHOLE}{line}\n"))


@pytest.mark.parametrize(
    "content",
    [
        '[{"text": "one"}, {"text": "two"}]',
        '["one", "two"]',
        '{"count": 2, "results": [{"text": "one"}, {"text": "two"}]}',
        '{"text": "one"}\n{"text": "two"}\n',
    ],
)
def test_shapes_of_json(content):
    assert documents(read(save("a.json", content))) == [("1", "one"), ("2", "two")]


@pytest.mark.parametrize(
    ("content", "message"), [('[{"text": "o', "cut short"), ('{"text": {"0": "one"}}', "orient"), ("[1]", "not a list")]
)
def test_json_that_is_no_list_of_records(content, message):
    with pytest.raises(ValueError, match=message):
        read(save("a.json", content))
