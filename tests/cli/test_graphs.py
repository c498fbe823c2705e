"""Neighbour graphs from files, and approximate ones."""

import csv
import io

import numpy as np
import pytest

from gpusos import Similarity
from tests.api.test_given_graph import COUNT, GRAPH, INDICES, SCORES, VECTORS
from tests.cli.conftest import write_documents


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("vectors.npy", VECTORS)
    np.savez("scores.npz", indices=INDICES, scores=SCORES)
    np.savez("distances.npz", indices=INDICES, distances=2 - 2 * SCORES)
    np.savez("wrong.npz", indices=INDICES, scores=1 - SCORES)
    write_documents(tmp_path / "names.csv", [(row, f"Title {row}", "") for row in range(COUNT)])


@pytest.mark.parametrize(
    "line",
    [
        "scores.npz",
        "distances.npz --metric sqeuclidean",
        "vectors.npy --graph scores.npz",
        "names.csv --graph scores.npz --precomputed",
    ],
)
def test_a_graph_gives_the_neighbours_that_python_finds(cli, line):
    assert cli("index", *line.split(), "-o", "model").status == 0
    expected = Similarity().fit(GRAPH).neighbors(1).indices[:, 0].tolist()
    for source in line, "model":
        rows = csv.DictReader(io.StringIO(cli("neighbors", *source.split(), "-k", "1").out))
        assert [int(row["neighbor_id"].rpartition(":")[2]) for row in rows] == expected


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("neighbors distances.npz", "--metric sqeuclidean"),
        ("neighbors wrong.npz", "wrong.npz: scores look like distances"),
        ("neighbors scores.npz --metric cosine", "indices and distances, but holds: indices, scores"),
        ("neighbors vectors.npy --graph names.csv", "names.csv: is damaged"),
        ("neighbors vectors.npy --graph lost.npz", "lost.npz"),
        ("neighbors vectors.npy --metric cosine", "--metric needs a graph"),
        ("neighbors names.csv --graph scores.npz", "set --precomputed"),
        ("neighbors vectors.npy --approximate --profile full", "--approximate finds"),
    ],
)
def test_a_mistake_is_named(cli, line, words):
    outcome = cli(*line.split())
    assert outcome.status != 0 and words in outcome.err


def test_a_saved_model_takes_no_other_graph(cli):
    cli("index", "vectors.npy", "-o", "model")
    assert "--graph cannot change" in cli("neighbors", "model", "--graph", "scores.npz").err


def test_a_long_run_is_announced_with_the_option_and_the_plan_gives_the_recall(cli, monkeypatch):
    monkeypatch.setattr("gpusos.model.LONG_RUN", 0)
    assert "; --approximate finds" in cli("neighbors", "vectors.npy").err
    said = cli("neighbors", "vectors.npy", "--approximate", "--plan").err
    assert "100.0% of the ten nearest" in said and "roughly" not in said


def test_a_model_of_a_graph_is_summarized_by_its_words(cli):
    cli("index", "names.csv", "--graph", "scores.npz", "--precomputed", "-o", "model")
    assert cli("summarize", "model", "--query", "77", "-n", "1").rows[0]["text"] == "Title 77"
