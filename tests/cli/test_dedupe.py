import datetime

import numpy as np
import pyarrow as pa
import pytest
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
    write_documents(tmp_path / "b.csv", [("copy", "On cats", "10.1/CATS", "123")], ("id", "title", "doi", "pmid"))
    write_documents(tmp_path / "c.csv", [("Ships", "a ship left the harbour")], ("document title", "body"))
    inputs = [tmp_path / name for name in ("a.parquet", "b.csv", "c.csv")]
    first, second = tmp_path / f"first{suffix}", tmp_path / f"second{suffix}"
    assert "removed 1 duplicate, and kept 3 records" in cli("dedupe", *inputs, "-o", first).err
    assert cli("dedupe", first, "-o", second).status == 0
    for records in map(gpusos.read, (first, second)):
        assert essentials(records) == (
            ["007", "review", f"{inputs[2]}:1"],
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
    assert records.ids == expected.ids == ["Cats", "Ships"]
    assert records.columns["other id"].to_pylist() == ["007", "ship"]


def test_embeddings_need_a_format_with_lists(cli, tmp_path):
    np.save(tmp_path / "a.npy", np.array([[1, 0], [0, 1], [9, 1]], np.float32))
    assert "only as .parquet or .jsonl" in cli("dedupe", tmp_path / "a.npy", "-o", tmp_path / "b.csv").err
    cli("dedupe", tmp_path / "a.npy", "-o", tmp_path / "b.parquet")
    records = gpusos.read(tmp_path / "b.parquet")
    assert (records.ids, records.vectors.tolist()) == (["0", "1"], [[1, 0], [0, 1]])
