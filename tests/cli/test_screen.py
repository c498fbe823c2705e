"""The reviewer's loop, above all that nothing typed is lost."""

import csv

import pyarrow as pa
import pytest

import gpusos
from gpusos.io.formats import read_records
from gpusos.io.source import Source
from gpusos.io.writing import write_table
from gpusos.labelling.screening import Screener
from tests.cli.conftest import write_documents
from tests.labelling.test_learning import topical

HEADER = ("id", "title", "abstract", "authors", "year", "doi")
RECORDS = [
    (f"{at:03}", f"Étude {text}", f"={text} and {text}", f"Name{chr(97 + at % 26)}, A.", 1960 + at, f"10.1000/{at}")
    for at, text in enumerate(topical(5, 12)[0])
]


def rows_of(path):
    if path.suffix != ".csv":
        return read_records(Source(path)).table.to_pylist()
    with path.open(encoding="utf-8", newline="") as stream:
        return list(csv.DictReader(stream))


def save(path, rows, encoding="utf-8", delimiter=","):
    if path.suffix != ".csv":
        return write_table(pa.Table.from_pylist(rows), path)
    with path.open("w", encoding=encoding, newline="") as stream:
        writer = csv.DictWriter(stream, list(rows[0]), delimiter=delimiter)
        writer.writeheader()
        writer.writerows(rows)


def filled(rows):
    return [row | {"keep": row["keep"] or ("no" if int(row["id"]) % 5 else "yes")} for row in rows]


def decisions(path):
    return {row["id"]: row["keep"] for row in rows_of(path) if row["keep"]}


@pytest.fixture
def records(tmp_path):
    return write_documents(tmp_path / "records.csv", RECORDS, HEADER)


@pytest.fixture
def sheet(tmp_path):
    return tmp_path / "sheet.csv"


@pytest.fixture
def again(cli, records, sheet):
    def run(*more, inputs=(records,), output=sheet):
        return cli("screen", *inputs, "--decision", "keep", "--query", "t0w1 t0w2", "-k", 10, "-o", output, *more)

    return run


@pytest.fixture
def begun(again, sheet):
    """The decisions of a first round, which the program has seen."""
    again()
    save(sheet, filled(rows_of(sheet)))
    again()
    return decisions(sheet)


@pytest.mark.parametrize("name", ["sheet.csv", "sheet.xlsx"])
def test_the_loop_gives_every_record_once(again, tmp_path, name):
    sheet, said = tmp_path / name, []
    for done in range(0, 61, 10):
        said.append(again(output=sheet).err)
        rows = rows_of(sheet)
        assert [int(row["rank"]) for row in rows if not row["keep"]] == list(range(done + 1, min(done + 11, 61)))
        save(sheet, filled(rows))
    assert decisions(sheet) == {own[0]: "no" if at % 5 else "yes" for at, own in enumerate(RECORDS)}
    assert len(rows) == 60 and set(HEADER) <= set(rows[0])
    assert "12 included, 8 excluded, 40 unread" in said[2] and "read on: p =" in said[2]
    assert "every record has been read" in said[6]


@pytest.mark.parametrize(
    ("change", "how"),
    [
        (lambda row: row | {"id": str(int(row["id"])), "rank": f"{row['rank']},00"}, ("cp1252", ";")),
        (lambda row: {name.upper(): row[name] for name in reversed(row)}, ("utf-16", "\t")),
        (lambda row: {"id": str(int(row["id"])), "keep": row["keep"]}, ()),
        (lambda row: {"title": row["title"], "keep": row["keep"]}, ()),
        (lambda row: row | {"title": row["title"].encode().decode("latin-1")}, ("utf-8-sig",)),
    ],
)
def test_what_a_spreadsheet_does_changes_no_decision(again, sheet, begun, change, how):
    rows = filled(rows_of(sheet))
    save(sheet, list(map(change, sorted(rows, key=lambda row: row["title"]))), *how)
    assert again().status == 0
    assert decisions(sheet) == {row["id"]: row["keep"] for row in rows}


@pytest.mark.parametrize("loss", ["rows", "cells", "file"])
def test_decisions_that_vanish_are_put_back(again, sheet, begun, loss):
    rows = rows_of(sheet)
    save(sheet, rows[:10] if loss == "rows" else [row | {"keep": ""} for row in rows])
    if loss == "file":
        sheet.unlink()
    assert "put back 10 decisions" in again().err
    assert decisions(sheet) == begun and len(rows_of(sheet)) == 20


def test_remarks_doubts_and_changes_of_mind_stay(again, sheet, begun):
    rows = [row | {"Why": f"note {row['id']}"} for row in rows_of(sheet)]
    rows[0]["keep"], rows[-1]["keep"] = "maybe", "No: a poster"
    save(sheet, rows)
    typed, outcome = sheet.read_bytes(), again("-k", 3)
    assert "1 marked maybe" in outcome.err and "changed 1 earlier decision" in outcome.err
    kept = [(row["id"], row["keep"], row["Why"]) for row in rows_of(sheet) if row["Why"]]
    assert sorted(kept) == sorted((row["id"], row["keep"], row["Why"]) for row in rows)
    assert (sheet.parent / "sheet.csv.history" / "0002.csv").read_bytes() == typed
    assert "no new decision" in again().err


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda rows: [rows[0] | {"keep": "inlcude"}, *rows[1:]], "row 2 ("),
        (lambda rows: [{"verdict": row.pop("keep")} | row for row in rows], "no column 'keep'"),
        (lambda rows: [rows[0] | {"keep": "1"}, rows[0] | {"keep": "0"}], "the opposite"),
        (lambda rows: [one | {"record": other["record"]} for one, other in zip(rows, rows[::-1], strict=True)], "sort"),
        (lambda rows: [{"id": "999", "keep": "yes"}], "names no one record"),
    ],
)
def test_a_sheet_that_is_in_doubt_is_left_as_it_is(again, sheet, begun, spoil, message):
    save(sheet, spoil(rows_of(sheet)))
    before, outcome = sheet.read_bytes(), again()
    assert outcome.status == 1 and message in outcome.err
    assert sheet.read_bytes() == before


def test_a_sheet_that_is_saved_meanwhile_is_left_as_it_is(again, sheet, begun, monkeypatch):
    ranked = Screener.ranked
    monkeypatch.setattr(Screener, "ranked", lambda *args: save(sheet, filled(rows_of(sheet))) or ranked(*args))
    assert "was saved while" in again().err
    assert len(decisions(sheet)) == 20


def test_no_output_replaces_decisions(again, records, sheet, begun):
    assert "one of the inputs" in again(output=records).err
    assert "one of the inputs" in again("--earlier", sheet).err
    assert "only a chart" in again("--simulate").err
    assert decisions(sheet) == begun


@pytest.mark.parametrize("with_old", [False, True])
def test_a_new_export_gives_only_the_new_records(cli, again, records, sheet, tmp_path, with_old):
    old = write_documents(tmp_path / "old.csv", RECORDS[:40], HEADER)
    again("-k", 40, inputs=[old])
    save(sheet, filled(rows_of(sheet)))
    export = [(f"n{own[0]}", own[1].upper(), own[2] + " © A publisher", *own[3:]) for own in RECORDS[20:]]
    new = write_documents(tmp_path / "new.csv", export, HEADER)
    outcome = cli("screen", *[old] * with_old, new, "--decision", "keep", "-o", sheet)
    fresh = [int(row["id"][1:]) for row in rows_of(sheet) if not row["keep"]]
    assert sorted(fresh) == list(range(40, 60)) and sorted(fresh[:4]) == [40, 45, 50, 55]
    assert len(decisions(sheet)) == 40 and len(rows_of(tmp_path / "sheet.csv.history" / "copies.csv")) == 20
    assert "20 already decided" in outcome.err
    assert "p =" not in outcome.err  # the earlier reading says nothing about these


def test_decisions_in_the_input_and_a_saved_model(cli, tmp_path):
    rows = [(*own, {0: "1", 1: "0"}.get(at, "")) for at, own in enumerate(RECORDS)]
    cli("index", write_documents(tmp_path / "in.csv", rows, (*HEADER, "Keep")), "-o", tmp_path / "model")
    assert sorted(row["id"] for row in cli("screen", tmp_path / "model", "--decision", "keep", "-k", 99).rows) == [
        own[0] for own in RECORDS[2:]
    ]
    assert "no column 'kept'" in cli("screen", tmp_path / "model", "--decision", "kept").err


def test_known_papers_an_earlier_sheet_and_ris(cli, records, sheet, begun, tmp_path):
    known = write_documents(tmp_path / "known.csv", [("k", "t3w1 t3w2", "t3w3 t3w4 t3w5")])
    rows = cli("screen", records, "--decision", "keep", "--known", known, "-k", 5).rows
    assert [int(row["id"]) % 5 for row in rows] == [3] * 5
    for _ in range(2):
        assert cli("screen", records, "--decision", "keep", "--earlier", sheet, "-o", tmp_path / "n.ris").status == 0
    assert sorted([*gpusos.read(tmp_path / "n.ris").ids, *begun]) == [own[0] for own in RECORDS]


def test_simulating(cli, tmp_path):
    rows = [(*own, int(at % 5 == 0)) for at, own in enumerate(RECORDS)]
    done = write_documents(tmp_path / "done.csv", rows, (*HEADER, "keep"))
    outcome = cli("screen", done, "--decision", "keep", "--simulate", "-o", tmp_path / "chart.html")
    assert "WSS@95 0.750" in outcome.err
    assert [row["recall"] for row in outcome.rows[:5]] == ["0.25", "0.5", "0.75", "1", "1"]
    assert "<svg" in (tmp_path / "chart.html").read_text(encoding="utf-8")


def test_the_included_records_are_exported_whole_and_never_over_decisions(again, records, sheet, tmp_path):
    export = tmp_path / "included.ris"
    assert "was not written" in again("--export", export).err
    save(sheet, filled(rows_of(sheet)))
    for _ in range(2):
        assert again("--export", export).status == 0
    included = [record for record in RECORDS if decisions(sheet).get(record[0]) == "yes"]
    assert gpusos.read(export).columns["doi"].to_pylist() == [record[-1] for record in included] != []

    before = sheet.read_bytes()
    for target, output in [(sheet, sheet), (sheet, tmp_path / "other.csv"), (records, sheet)]:
        assert again("--export", target, output=output).status == 1
    assert sheet.read_bytes() == before


def test_an_input_that_a_spreadsheet_has_changed_is_still_known(again, records, sheet, begun, tmp_path):
    rows = [(int(own[0]), *own[1:], "05-Jan", "yes" * (own[0] == "055")) for own in RECORDS]
    write_documents(records, rows, (*HEADER, "pages", "keep"))
    for _ in range(2):
        outcome = again("--export", tmp_path / "included.csv")
        assert f"{60 - len({*begun, '055'})} unread" in outcome.err and "lacks" not in outcome.err
    assert decisions(sheet) == {str(int(name)): typed for name, typed in begun.items()}


def test_a_model_of_a_plain_list_shows_its_texts(cli, tmp_path):
    gpusos.Similarity().fit(["ships sail", "owls hunt"]).save(tmp_path / "model")
    rows = cli("screen", tmp_path / "model", "--decision", "keep", "--query", "owls").rows
    assert [(row["id"], row["abstract"]) for row in rows] == [("1", "owls hunt"), ("0", "ships sail")]


def test_a_row_that_was_added_by_hand_stays(again, sheet, begun):
    rows = rows_of(sheet)
    save(sheet, [*rows, dict.fromkeys(rows[0], "") | {"title": "A thesis to track down"}])
    assert again().status == again().status == 0
    assert [row["title"] for row in rows_of(sheet)].count("A thesis to track down") == 1


def test_a_later_export_may_lack_the_query_and_the_inclusions(again, sheet, begun, tmp_path):
    later = write_documents(tmp_path / "later.csv", [row for row in RECORDS if row[0] not in decisions(sheet)], HEADER)
    included = list(decisions(sheet).values()).count("yes")
    assert f"lacks {included} included records" in again("--export", tmp_path / "in.ris", inputs=[later]).err
