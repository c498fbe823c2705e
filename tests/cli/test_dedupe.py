import csv
import datetime
import io
import json

import numpy as np
import pyarrow as pa
import pytest
import rispy
from pyarrow import parquet

import gpusos
from tests.cli.conftest import write_documents

every_format = pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xlsx", ".jsonl", ".parquet"])
STYLES = ["Doe J, 2001, DATA, V1, P2", "Aria M.; Cuccurullo C., Tools; and more, J Inform, 11, pp. 9-15, (2017)"]
REVIEW = [f"Roe, B., A long title, number {number} (2001) J. Data, 12 (3), pp. 34-56" for number in range(1100)]


def essentials(records):
    lists = (records.columns[name].to_pylist() for name in ("references", "accessions"))
    return records.ids, records.texts.to_pylist(), *([items or [] for items in column] for column in lists)


@every_format
def test_the_merged_records_read_back_the_same(cli, tmp_path, suffix):
    cited = {
        "id": ["007", "review"],
        "title": ["Cats", "Zoölogy"],
        "abstract": ["a cat chased\nthe mouse", "all that is known"],
        "doi": ["10.1/cats", None],
        "references": [STYLES, REVIEW],
        "seen": [datetime.date(2020, 1, 2), None],
        "place": [{"city": "Malmö"}, None],
    }
    parquet.write_table(pa.table(cited), tmp_path / "a.parquet")
    write_documents(tmp_path / "b.csv", [("copy", "CATS.", "10.1/CATS", "123")], ("id", "title", "doi", "pmid"))
    write_documents(tmp_path / "c.csv", [("Ships", "a ship left the harbour")], ("document title", "body"))
    inputs = [tmp_path / name for name in ("a.parquet", "b.csv", "c.csv")]
    first, second = tmp_path / f"first{suffix}", tmp_path / f"second{suffix}"
    assert "removed 1 duplicate, and kept 3 records" in cli("dedupe", *inputs, "-o", first).err
    assert cli("dedupe", first, "-o", second).status == 0
    for records in map(gpusos.read, (first, second)):
        assert essentials(records) == (
            ["007", "review", "c.csv:1"],
            ["Cats a cat chased\nthe mouse", "Zoölogy all that is known", "Ships a ship left the harbour"],
            [STYLES, REVIEW, []],
            [["PMID:123"], [], []],
        )
        assert gpusos.find(records, "copy") == 0
        assert str(records.columns["seen"][0]) == "2020-01-02"


@every_format
def test_real_exports_read_back_the_same(cli, shared_data, tmp_path, suffix):
    assert cli("dedupe", shared_data / "exports", "-o", tmp_path / f"all{suffix}").status == 0
    expected = gpusos.dedupe(gpusos.read(shared_data / "exports"))
    assert essentials(gpusos.read(tmp_path / f"all{suffix}")) == essentials(expected)


def test_chosen_ids_lead_and_the_others_stay(cli, documents, tmp_path):
    cli("dedupe", documents, "--id", "title", "--min-score", 0.05, "-o", tmp_path / "few.csv")
    expected = gpusos.dedupe(gpusos.read(documents, id="title"), min_score=0.05)
    records = gpusos.read(tmp_path / "few.csv")
    assert records.ids == expected.ids == ["Cats", "Dairy"]
    assert records.columns["other id"].to_pylist() == ["007", "NA"]


def test_embeddings_need_a_format_with_lists(cli, tmp_path):
    np.save(tmp_path / "a.npy", np.array([[1, 0], [0, 1], [1, 0]], np.float32))
    assert "only as .parquet or .jsonl" in cli("dedupe", tmp_path / "a.npy", "-o", tmp_path / "b.csv").err
    cli("dedupe", tmp_path / "a.npy", "-o", tmp_path / "b.parquet")
    records = gpusos.read(tmp_path / "b.parquet")
    assert (records.ids, records.vectors.tolist()) == (["0", "1"], [[1, 0], [0, 1]])


HEADER = ("id", "title", "authors", "year", "journal", "volume", "pages")
PAPERS = [
    ("007", "Counting swifts over the roofs of Malmö", "Doe, J.", "2001", "Bird Study", "4", "12-19"),
    ("007", "Counting Swifts over the Roofs of Malmo.", "Doe J", "2001", "Bird Stud", "4", "12-9"),
    ("1e5", "=Owls hunt by ear in the darkest of barns", "Roe, B.", "2005", "Ibis", "7", "S3"),
    ("007", "=Owls hunt by ear in the darkest of barns", "Roe, B.", "2006", "The Auk", "31", "101-110"),
    ("3-12", "Wrens in winter", "Poe, C.", "2010", "Ibis", "12", "1-5"),
]


@pytest.fixture
def papers(tmp_path):
    return write_documents(tmp_path / "papers.csv", PAPERS, HEADER)


def journals_in(path):
    return gpusos.read(path).columns["journal"].to_pylist()


def test_doubtful_pairs_stay_and_are_pointed_to(cli, papers, tmp_path):
    outcome = cli("dedupe", papers, "-o", tmp_path / "out.csv")
    assert journals_in(tmp_path / "out.csv") == ["Bird Study", "Ibis", "The Auk", "Ibis"]
    assert "1 doubtful pair: 'gpusos duplicates' lists them" in outcome.err
    assert "1 doubtful pair" in cli("neighbors", papers, "--dedupe").err


@pytest.mark.parametrize(
    ("delimiter", "encoding"), [(",", "utf-8"), (",", "utf-8-sig"), (";", "cp1252"), ("\t", "utf-16")]
)
def test_verdicts_hold_after_a_spreadsheet_has_had_them(cli, papers, tmp_path, delimiter, encoding):
    rows = cli("duplicates", papers).rows
    for row in rows:
        row["verdict"] = {"same": " Different", "doubtful": "SAME"}[row["verdict"]]
        row |= {"id": "7", "other_id": "1,00E+05", "score": row["score"].replace(".", ","), "my remark": "sûr"}
    sheet = io.StringIO()
    writer = csv.DictWriter(sheet, sorted(rows[0]), delimiter=delimiter)
    writer.writeheader()
    writer.writerows([*rows[::-1], {}])
    (tmp_path / "sheet.csv").write_bytes(sheet.getvalue().encode(encoding))
    moved = write_documents(tmp_path / "moved.csv", PAPERS[::-1], HEADER)
    outcome = cli("dedupe", moved, "--decisions", tmp_path / "sheet.csv", "-o", tmp_path / "out.csv")
    assert journals_in(tmp_path / "out.csv") == ["Ibis", "The Auk", "Bird Stud", "Bird Study"]
    assert "doubtful" not in outcome.err


@every_format
@pytest.mark.parametrize("count", [1, 5])
def test_an_unedited_table_changes_nothing(cli, tmp_path, suffix, count):
    papers, sheet = write_documents(tmp_path / "papers.csv", PAPERS[:count], HEADER), tmp_path / f"pairs{suffix}"
    cli("duplicates", papers, "-o", sheet)
    assert cli("duplicates", papers, "--decisions", sheet).out == cli("duplicates", papers).out != ""


@pytest.mark.parametrize("option", ["--decisions", "--against"])
def test_no_file_that_is_read_is_replaced(cli, papers, tmp_path, option):
    sheet = write_documents(tmp_path / "sheet.csv", PAPERS, HEADER)
    assert "one of the inputs" in cli("dedupe", papers, option, sheet, "-o", sheet).err


def test_the_report_has_the_counts_by_source_and_every_removed_id(cli, papers, tmp_path):
    more = write_documents(tmp_path / "more.csv", [("w", *PAPERS[4][1:])], HEADER)
    cli("dedupe", papers, more, "-o", tmp_path / "out.ris", "--report", tmp_path / "report.json")
    report = json.loads((tmp_path / "report.json").read_text())
    totals = [report[name] for name in ("version", "identified", "duplicates_removed", "kept", "doubtful_pairs_kept")]
    assert totals == [gpusos.__version__, 6, 2, 4, 1]
    assert [tuple(source.values()) for source in report["sources"]] == [(str(papers), 5, 1, 4), (str(more), 1, 1, 0)]
    assert [(row["id"], row["position"], row["kept_id"]) for row in report["removed"]] == [
        ("007", 1, "007"),
        ("w", 5, "3-12"),
    ]
    assert [entry["year"] for entry in rispy.load(tmp_path / "out.ris", encoding="utf-8-sig")] == [
        "2001",
        "2005",
        "2006",
        "2010",
    ]


def test_against_removes_only_what_the_other_file_has(cli, papers, tmp_path):
    screened = write_documents(tmp_path / "screened.csv", [("w", *PAPERS[4][1:])], HEADER)
    (row,) = cli("duplicates", papers, "--against", screened).rows
    assert (row["id"], row["position"], row["other_id"], row["other_position"]) == ("3-12", "4", "w", "0")
    cli("dedupe", papers, "--against", screened, "-o", tmp_path / "new.csv")
    assert journals_in(tmp_path / "new.csv") == ["Bird Study", "Bird Stud", "Ibis", "The Auk"]
