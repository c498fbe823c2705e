import numpy as np
import pytest

import gpusos
from tests.cli.conftest import write_documents


def test_each_pair_comes_once_row_by_row_and_best_first(cli, tmp_path, device):
    np.save(
        tmp_path / "b.npy", [[1, 0.42, 0.09, 0.06], [0.42, 1, 0.38, 0.11], [0.09, 0.38, 1, 0.09], [0.06, 0.11, 0.09, 1]]
    )
    options = f"--precomputed --profile full --diagonal keep --min-score 0.25 --device {device}"
    rows = cli("pairs", tmp_path / "b.npy", *options.split()).rows
    assert [(row["id"], row["neighbor_id"]) for row in rows] == [("0", "1"), ("0", "2"), ("1", "2")]
    assert [float(row["score"]) for row in rows] == pytest.approx([0.700, 0.294, 0.649], abs=1e-3)
    assert [float(row["cosine"]) for row in rows] == pytest.approx([0.42, 0.09, 0.38], abs=1e-5)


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


@pytest.mark.parametrize("with_queries", [False, True])
def test_batches_add_up_to_the_models_pairs(cli, many_documents, with_queries):
    collection = gpusos.read(many_documents)
    model, queries = gpusos.Similarity().fit(collection), collection if with_queries else None
    expected = model.pairs(0.6, queries=queries).toarray()
    if not with_queries:
        expected = np.triu(expected)
    options = ["--queries", many_documents] if with_queries else []
    found = cli("pairs", many_documents, "--min-score", 0.6, "--memory", "200KB", *options).rows
    rows, columns = ([int(row[name][1:]) for row in found] for name in ("id", "neighbor_id"))
    assert sorted(zip(rows, columns, strict=True)) == list(zip(*expected.nonzero(), strict=True))
    assert [float(row["score"]) for row in found] == pytest.approx(expected[rows, columns], abs=1e-6)
    assert [float(row["cosine"]) for row in found] == pytest.approx(model.cosines(rows, columns), abs=1e-5)


def test_an_empty_result_is_explained(cli, documents):
    assert "no pair reaches 80" in cli("pairs", documents, "--min-score", 80).err
    assert "no pair" not in cli("pairs", documents, "--min-score", 0.1).err
    assert "no duplicates" in cli("duplicates", documents).err
