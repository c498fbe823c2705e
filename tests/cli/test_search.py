import bibtexparser
import numpy as np
import pytest
import rispy

import gpusos
from tests.cli.conftest import DOCUMENTS, write_documents


@pytest.fixture
def queries(tmp_path):
    return write_documents(tmp_path / "q.csv", [("q1", "cat"), ("q2", "zebra"), ("q3", "harbour")], ("id", "text"))


@pytest.mark.parametrize("options", [[], ["--method", "cosine", "--vectors", "lsa"], ["--method", "translation"]])
def test_a_hit_shows_its_title_and_the_matching_words(cli, documents, options):
    top = cli("search", documents, "--query", "the Mouse and a cat", *options).rows[0]
    assert list(top) == ["rank", "id", "score", "cosine", "title", "words"]
    assert (top["id"], top["title"], top["words"]) == ("007", "Cats", "cat mouse")


def test_the_default_goes_beyond_shared_words_also_on_a_model_without_texts(cli, documents, tmp_path):
    cli("index", documents, "--no-texts", "-o", tmp_path / "model")
    rows = cli("search", tmp_path / "model", "--query", "cat").rows
    assert [(row["id"], row["words"]) for row in rows] == [("007", "cat"), ("1e5", ""), ("NA", "")]


def test_seeds_and_judged_documents_are_named_by_id(cli, documents):
    rows = cli("search", documents, "--like", "007", "--like", "NA").rows
    assert [(row["id"], row["words"]) for row in rows] == [("1e5", "cheese mouse")]
    rows = cli("search", documents, "--query", "cat", "--relevant", "ship", "--method", "cosine").rows
    assert [row["id"] for row in rows] == ["007", "storm"]


def test_a_query_file_goes_on_past_a_query_of_unknown_words(cli, documents, queries):
    outcome = cli("search", documents, "--queries", queries, "-k", 1, "--method", "lpp", "--feedback", "none")
    assert [row["query_id"] for row in outcome.rows] == ["q1", "q3"]
    assert "gpusos: query q2: the query has no known term" in outcome.err


def test_a_trec_run_holds_the_same_hits(cli, documents, queries, tmp_path):
    assert cli("search", documents, "--queries", queries, "-o", tmp_path / "run.trec").status == 0
    lines = [line.split() for line in (tmp_path / "run.trec").read_text().splitlines()]
    assert [[*line[:4], np.float32(line[4]), line[5]] for line in lines] == [
        [row["query_id"], "Q0", row["id"], row["rank"], np.float32(row["score"]), "gpusos-bullseye"]
        for row in cli("search", documents, "--queries", queries).rows
    ]


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ([], 2, "one of the arguments"),
        (["--query", "zebra"], 1, "too rare for it: zebra"),
        (["--like", "7"], 1, "--like: no document has the id '7'"),
        (["--like", "a b"], 1, "2 documents have the id"),
        (["--query", "cat", "--method", "bm25"], 1, "method must be one of"),
        (["--query", "cat", "-o", "run.trec"], 1, "needs --queries"),
        (["--queries", "q.csv", "-o", "run.trec"], 1, "the document id 'a b'"),
        (["--queries", "q.csv", "--relevant", "007"], 2, "one query"),
    ],
)
def test_mistakes_are_named(cli, queries, tmp_path, monkeypatch, options, status, message):
    monkeypatch.chdir(tmp_path)
    outcome = cli("search", write_documents(tmp_path / "d.csv", [*DOCUMENTS, *[("a b", "", "milk")] * 2]), *options)
    assert (outcome.status, outcome.out) == (status, "")
    assert message in outcome.err


def test_a_note_counts_the_documents_that_did_not_match(cli, documents, queries):
    assert "2 hits; 2 documents did not match" in cli("search", documents, "--like", "007", "-k", 50).err
    assert "did not match" not in cli("search", documents, "--like", "007", "-k", 2).err
    several = cli("search", documents, "--queries", queries, "-k", 3).err
    assert "fewer than 3 hits for 2 of 3 queries; up to 5 documents did not match" in several


def test_hits_are_written_as_records_best_first_and_each_once(cli, documents, tmp_path):
    asked = write_documents(tmp_path / "q.csv", [("q1", "cheese"), ("q2", "cat chased mouse")], ("id", "text"))
    command = ["search", documents, "--queries", asked, "--method", "cosine"]
    rows = sorted(cli(*command).rows, key=lambda row: -float(row["score"]))
    expected = list(dict.fromkeys((row["id"], row["title"]) for row in rows))
    assert len(rows) > len(expected) == 3
    for name in ("hits.ris", "hits.bib"):
        assert cli(*command, "-o", tmp_path / name).status == 0
    records = rispy.loads((tmp_path / "hits.ris").read_text())
    assert [(record["id"], record["title"]) for record in records] == expected
    assert records[0]["abstract"] == "a cat chased the mouse"
    entries = bibtexparser.parse_file(str(tmp_path / "hits.bib")).entries
    assert [(entry.key, entry["title"]) for entry in entries] == expected


def test_a_model_of_bare_texts_gives_records_too(cli, tmp_path):
    gpusos.Similarity().fit(["red apple", "blue sky"]).save(tmp_path / "model")
    assert cli("search", tmp_path / "model", "--query", "sky", "-o", tmp_path / "hits.ris").status == 0
    assert [record["abstract"] for record in rispy.loads((tmp_path / "hits.ris").read_text())] == ["blue sky"]
