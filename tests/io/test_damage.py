"""Whatever a file holds, it gives a result or a ValueError."""

import json
from random import Random

import pytest

from gpusos import read
from tests.io.files import save
from tests.io.fuzzing import mutated, use
from tests.io.samples import samples

MANY = 20_000


@pytest.mark.parametrize("name", samples())
def test_a_mutated_file_gives_neighbours_or_a_clear_error(name):
    random, others = Random(name), list(samples().values())
    assert use(save(name, samples()[name]), random)
    for _ in range(15):
        use(save(name, mutated(samples()[name], others, random)), random)


def json_lines(records, separators=(", ", ": ")):
    return "".join(f"{json.dumps(record, separators=separators)}\n" for record in records)


REFUSED = {
    "deep.json": ("[" * MANY + "]" * MANY, "nested too deeply|not a list of objects"),  # Python 3.15 parses it
    "deep.jsonl": ('{"text": "]]]", "x": ' + "[" * MANY * 5 + "]" * MANY * 5 + "}\n", "nested too deeply"),
    "fields.jsonl": (json_lines({"text": "a", str(number): 1} for number in range(MANY)), "no table"),
    "fields.bib": ("".join(f"@misc{{a{number}, f{number}={{x}}}}\n" for number in range(2000)), "no table"),
    "fields.csv": ("text" + "," * 1000 + "last\n" + "a\n" * 2000, "no table"),
    "header.npy": (b"\x93NUMPY\x01\x00\x08\x00{'a': (\n", "damaged"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_what_would_outgrow_its_file_is_refused(name):
    content, cause = REFUSED[name]
    with pytest.raises(ValueError, match=cause):
        read(save(name, content))


@pytest.mark.parametrize("separators", [(",", ":"), (" , ", " : ")])
def test_objects_whose_names_are_data_become_text(separators):
    records = [{"text": "a", "counts": {f"word{number}": 1}} for number in range(2000)]
    assert read(save("a.jsonl", json_lines(records, separators))).columns["counts"][7].as_py() == '{"word7": 1}'


def test_deep_objects_become_text():
    value = '{"a": ' * 200 + "1" + "}" * 200
    assert read(save("a.jsonl", f'{{"text": "a", "x": {value}}}\n')).columns["x"].to_pylist() == [value]


def test_brackets_within_strings_are_no_nesting(monkeypatch):
    monkeypatch.delattr("gpusos.io.source.Source.read_bytes")
    assert read(save("a.jsonl", json_lines([{"text": 'sad ":-['}] * 100))).texts.to_pylist() == ['sad ":-['] * 100


@pytest.mark.parametrize(
    ("latex", "words"),
    [
        (r"Owls \href{here}{at} night", "Owls here at night"),
        (r"\emph{" * MANY + "Owls" + "}" * MANY, "Owls"),
        (r"\relax[" * 50, "[" * 50),
        (r"\"Owls [1] [2]", "Öwls [1] [2]"),
    ],
    ids=["link", "deep", "options", "brackets"],
)
def test_latex_that_trips_its_converter_keeps_its_words(latex, words):
    assert read(save("a.bib", f"@misc{{a, title={{{latex}}}}}")).titles.to_pylist() == [words]


def test_references_that_never_end_are_all_kept():
    cell = "; ".join(["(1999) Auk"] * 2000 + ["piece"] * 10_000)
    (references,) = read(save("a.csv", f"title,references\nOwls,{cell}\n")).columns["references"].to_pylist()
    assert "; ".join(references) == cell
    assert max(map(len, references)) < 6000
