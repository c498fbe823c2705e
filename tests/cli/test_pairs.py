import numpy as np
import pytest

from tests.cli.conftest import write_documents


def test_each_pair_comes_once_best_first(cli, tmp_path, device):
    np.save(
        tmp_path / "b.npy", [[1, 0.42, 0.09, 0.06], [0.42, 1, 0.38, 0.11], [0.09, 0.38, 1, 0.09], [0.06, 0.11, 0.09, 1]]
    )
    options = f"--precomputed --profile full --diagonal keep --min-score 0.25 --device {device}"
    rows = cli("pairs", tmp_path / "b.npy", *options.split()).rows
    assert [(row["id"], row["neighbor_id"]) for row in rows] == [("0", "1"), ("1", "2"), ("0", "2")]
    assert [float(row["score"]) for row in rows] == pytest.approx([0.700, 0.649, 0.294], abs=1e-3)
    assert [float(row["cosine"]) for row in rows] == pytest.approx([0.42, 0.38, 0.09], abs=1e-5)


def test_a_pair_that_scores_in_one_direction_only_is_listed(cli, tmp_path):
    np.save(tmp_path / "b.npy", [[0, 0], [3, 0]])
    (row,) = cli("pairs", tmp_path / "b.npy", "--precomputed", "--order", 1, "--min-score", 2).rows
    assert (row["id"], row["neighbor_id"], float(row["score"])) == ("1", "0", 3)


def test_pairs_carry_ids_and_titles(cli, documents):
    rows = cli("pairs", documents, "--order", 1, "--min-score", 0.01).rows
    assert list(rows[0]) == ["id", "neighbor_id", "score", "cosine", "title", "neighbor_title"]
    titles = {(row["title"], row["neighbor_title"]) for row in rows}
    assert titles == {("Cats", "Mice"), ("Mice", "Dairy"), ("Ships", "Storms")}


def test_queries_are_paired_with_the_collection(cli, documents, tmp_path):
    queries = write_documents(tmp_path / "new.csv", [("q1", "milk"), ("q2", "cat")], header=("id", "text"))
    rows = cli("pairs", documents, "--queries", queries, "--order", 1, "--min-score", 0.01).rows
    assert {(row["id"], row["neighbor_id"]) for row in rows} == {("q1", "NA"), ("q2", "007")}


def test_no_pairs_is_not_an_error(cli, documents):
    outcome = cli("pairs", documents, "--order", 1, "--min-score", 0.99)
    assert (outcome.status, outcome.rows) == (0, [])
