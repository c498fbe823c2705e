import json
import shutil

import numpy as np
import pyarrow.parquet as pq
import pytest

import gpusos
from tests.cli.conftest import DOCUMENTS, write_documents


def test_a_pipe_gets_csv_with_ids_as_they_went_in(cli, documents, device):
    outcome = cli("neighbors", documents, "--order", 1, "--device", device)
    assert outcome.status == 0
    assert list(outcome.rows[0]) == ["id", "rank", "neighbor_id", "score", "cosine", "title", "neighbor_title"]
    assert sorted(outcome.links) == [
        *[("007", "1e5"), ("1e5", "007"), ("1e5", "NA"), ("NA", "1e5")],
        *[("ship", "storm"), ("storm", "ship")],
    ]
    assert [outcome.rows[0][name] for name in ("rank", "title", "neighbor_title")] == ["1", "Cats", "Mice"]


def test_second_order_links_documents_that_share_no_word(cli, documents):
    (row,) = [row for row in cli("neighbors", documents).rows if (row["id"], row["neighbor_id"]) == ("007", "NA")]
    assert float(row["cosine"]) == 0
    assert float(row["score"]) > 0.1


@pytest.mark.parametrize(
    ("options", "model"),
    [
        ("", gpusos.Similarity()),
        ("--order 3 --keep 2 --threads 1 --memory 64MB", gpusos.Similarity(order=3, keep=2)),
        ("--profile global --keep 5% --min-keep 0", gpusos.Similarity(profile="global", keep=0.05, min_keep=0)),
        ("--profile hybrid --keep 0.1 --seed 3", gpusos.Similarity(profile="hybrid", keep=0.1, seed=3)),
        ("--profile pearson --diagonal zero", gpusos.Similarity(profile="pearson", diagonal="zero")),
        ("--paper", gpusos.Similarity.paper()),
        ("--paper --keep 5%", gpusos.Similarity.paper(keep=0.05)),
    ],
)
def test_options_mean_what_they_mean_in_python(cli, many_documents, options, model):
    expected = model.fit(gpusos.read(many_documents)).neighbors(k=3).to_table()
    rows = cli("neighbors", many_documents, "-k", 3, *options.split()).rows
    assert [float(row["score"]) for row in rows] == pytest.approx(expected["score"].to_pylist(), abs=1e-5)


def test_output_format_follows_the_extension(cli, documents, tmp_path):
    expected = cli("neighbors", documents).links
    assert cli("neighbors", documents, "-o", tmp_path / "out.parquet").out == ""
    cli("neighbors", documents, "-o", tmp_path / "out.jsonl")
    from_json = [json.loads(line) for line in (tmp_path / "out.jsonl").read_text().splitlines()]
    for rows in from_json, pq.read_table(tmp_path / "out.parquet").to_pylist():
        assert [(row["id"], row["neighbor_id"]) for row in rows] == expected


def test_queries_are_listed_under_their_own_ids(cli, documents, tmp_path):
    queries = write_documents(tmp_path / "new.csv", [("q1", "storm"), ("q2", "milk")], header=("id", "text"))
    outcome = cli("neighbors", documents, "--queries", queries, "--order", 1)
    assert outcome.links == [("q1", "storm"), ("q2", "NA")]
    assert [row["neighbor_title"] for row in outcome.rows] == ["Storms", "Dairy"]


def test_columns_can_be_named(cli, tmp_path):
    rows = [("a", "red", "apple"), ("b", "apple", "green"), ("c", "blue", "sky")]
    path = write_documents(tmp_path / "named.csv", rows, header=("key", "lead", "rest"))
    assert cli("neighbors", path, "--id", "key", "--text", "lead", "--text", "rest").links == [("a", "b"), ("b", "a")]


def test_embeddings_are_read_from_npy(cli, tmp_path):
    np.save(tmp_path / "vectors.npy", [[1, 0], [0, 1], [0.6, 0.8]])
    rows = cli("neighbors", tmp_path / "vectors.npy", "--order", 1, "-k", 1).rows
    assert [float(row["score"]) for row in rows] == pytest.approx([0.6, 0.8, 0.8], abs=1e-5)


def test_an_empty_document_has_no_rows_and_is_reported_even_when_quiet(cli, tmp_path):
    outcome = cli("neighbors", write_documents(tmp_path / "gap.csv", [*DOCUMENTS, ("blank", "", "")]), "--quiet")
    assert "blank" not in outcome.out
    assert "1 empty document" in outcome.err


def test_a_lone_document_gives_a_header_only(cli, tmp_path):
    outcome = cli("neighbors", write_documents(tmp_path / "one.csv", DOCUMENTS[:1]))
    assert (outcome.status, outcome.rows) == (0, [])
    assert "neighbor_id" in outcome.out


def test_standard_error_has_a_summary_unless_quiet(cli, documents):
    (summary,) = cli("neighbors", documents).messages
    assert summary.startswith("gpusos: 5 documents in ")
    assert cli("neighbors", documents, "--quiet").messages == []


def test_the_readers_notes_reach_the_user(cli, documents):
    assert "5 ids used more than once" in cli("neighbors", documents, shutil.copy(documents, f"{documents}.csv")).err


def test_the_plan_is_shown_on_request(cli, documents):
    plan = gpusos.Similarity(device="cpu").fit(gpusos.read(documents)).plan
    assert plan.routes[-1] in cli("neighbors", documents, "--plan", "--quiet", "--device", "cpu").err


def test_each_batch_is_written_before_the_next_is_found(cli, many_documents, monkeypatch, capsys):
    expected = cli("neighbors", many_documents, "-k", 3).out
    written, batches = [], gpusos.Similarity.iter_neighbors

    def watched(self, k, **asked):
        for rows in slice(0, 200), slice(200, 600):
            yield from batches(self, k, rows=rows)
            written.append(capsys.readouterr().out)

    monkeypatch.setattr(gpusos.Similarity, "iter_neighbors", watched)
    cli("neighbors", many_documents, "-k", 3)
    assert [part.count("\n") for part in written] == [601, 1200]
    assert "".join(written) == expected
