import numpy as np
import pytest

from tests.cli.conftest import write_documents


@pytest.fixture
def news(tmp_path):
    rows = [("a", "Markets", "Oil prices rose. Rain fell."), ("b", "Trade", "Oil prices rose. Tankers carry oil.")]
    return write_documents(tmp_path / "news.csv", rows)


def test_sentences_come_once_and_with_their_sources(cli, news, tmp_path):
    cli("index", news, "-o", tmp_path / "model")
    for given in (news, tmp_path / "model"):
        outcome = cli("summarize", given, "--query", "oil prices")
        assert [(row["id"], row["title"], row["source"], row["text"]) for row in outcome.rows] == [
            ("a", "Markets", str(news), "Oil prices rose."),
            ("b", "Trade", str(news), "Tankers carry oil."),
        ]
        assert "6 sentences" in outcome.err


def test_a_terminal_shows_whole_sentences(cli, tmp_path, monkeypatch):
    sentence = f"Oil {'and more ' * 30}oil."
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    shown = cli("summarize", write_documents(tmp_path / "long.csv", [("a", "Fuel", sentence)]), "--query", "oil").out
    assert (shown.count("more"), shown.count("a · Fuel · ")) == (30, 1)


def test_documents_can_be_picked_whole(cli, documents):
    first, second = (row["id"] for row in cli("summarize", documents, "--unit", "document", "-n", 2).rows)
    assert first == "1e5"
    assert second in ("ship", "storm")


def test_vectors_have_documents_but_no_sentences(cli, tmp_path):
    np.save(tmp_path / "vectors.npy", np.eye(3)[[0, 0, 1]])
    assert "--unit document" in cli("summarize", tmp_path / "vectors.npy").err
    assert len(cli("summarize", tmp_path / "vectors.npy", "--unit", "document").rows) == 2


def test_too_many_sentences_are_narrowed_to_the_query_with_a_note(cli, tmp_path):
    rows = [(f"d{row}", "Farm", f"Cows eat hay{row}. {'Zebras run.' * (row == 33)}") for row in range(90)]
    cli("index", write_documents(tmp_path / "farm.csv", rows), "-o", tmp_path / "model")
    for given in (tmp_path / "farm.csv", tmp_path / "model"):
        outcome = cli("summarize", given, "--query", "zebras", "--max-sentences", 21)
        assert [(row["id"], row["text"]) for row in outcome.rows] == [("d33", "Zebras run.")]
        assert "21 sentences were taken from 10 of 90 documents" in outcome.err
