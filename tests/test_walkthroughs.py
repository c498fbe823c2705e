"""The walkthroughs run in an empty folder, and give what their prose says. The test plays the reviewer."""

import json
from pathlib import Path

import pyarrow as pa
import pytest

import gpusos
from gpusos.io.formats import read_records
from gpusos.io.source import Source
from gpusos.io.writing import write_table
from tests.manual import DOCS, blocks_of, commands_of, run_python
from tests.test_manual import run_line

_, REVIEW, RELATED_ITEMS = (DOCS / "walkthroughs.md").read_text(encoding="utf-8").split("\n## ")
ON_COOLING = "invented journal of urban climate"


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}

    def run_block(block):
        if block.language != "sh":
            return run_python(block, names)
        for words in commands_of(block):
            run_line(words, monkeypatch)

    return run_block


def fill_in(file, column, answer):
    """Returns what the column held."""
    rows = read_records(Source(Path(file))).table.to_pylist()
    write_table(pa.Table.from_pylist([row | {column: answer(row)} for row in rows]), file)
    return [row[column] for row in rows]


def test_the_review(run):
    duplicates, merge, *rounds, export = blocks_of(REVIEW)
    run(duplicates)
    assert fill_in("pairs.xlsx", "verdict", lambda _: "same") == ["doubtful", *["same"] * 12]
    run(merge)
    counts = json.loads(Path("prisma.json").read_text(encoding="utf-8"))
    assert (counts["identified"], counts["kept"]) == (61, 48)
    for each in rounds:
        run(each)
        read = fill_in("sheet.xlsx", "keep", lambda row: "yes" if row["journal"].lower() == ON_COOLING else "no")
    assert len(read) == 20
    run(export)
    assert [name.lower() for name in gpusos.read("included.ris").columns["journal"].to_pylist()] == [ON_COOLING] * 14
    assert Path("map.pdf").read_bytes().startswith(b"%PDF")
    assert Path("map.html").stat().st_size


def test_related_items(run):
    for block in blocks_of(RELATED_ITEMS):
        run(block)
    assert gpusos.load("shop.model").collection_.ids == ["a1", "a3", "b1", "b2", "a4"]
