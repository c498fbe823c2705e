import numpy as np
import pytest

import gpusos
from tests.cli.conftest import DOCUMENTS, write_documents


@pytest.fixture
def model(cli, documents, tmp_path):
    assert cli("index", documents, "--keep", 3, "-o", tmp_path / "model").status == 0
    return tmp_path / "model"


@pytest.fixture
def bare_model(cli, documents, tmp_path):
    assert cli("index", documents, "--no-texts", "-o", tmp_path / "bare").status == 0
    return tmp_path / "bare"


@pytest.mark.parametrize("command", ["neighbors", "pairs --min-score 0.1"])
def test_a_model_answers_as_its_input_does_without_fitting(cli, documents, model, command, device, monkeypatch):
    expected = cli(*command.split(), documents, "--keep", 3, "--device", device).out
    monkeypatch.delattr(gpusos.Similarity, "fit")
    assert cli(*command.split(), model, "--device", device).out == expected != ""


def test_a_model_gives_its_matrix(cli, model, tmp_path):
    cli("matrix", model, "-o", tmp_path / "m.npy")
    assert np.array_equal(np.load(tmp_path / "m.npy"), gpusos.load(model).matrix())


def test_a_model_without_texts_still_scores_new_documents(cli, documents, bare_model, tmp_path):
    queries = write_documents(tmp_path / "new.csv", [("q", "a storm")], header=("key", "words"))
    outcome = cli("neighbors", bare_model, "--queries", queries, "--id", "key", "--text", "words")
    assert sorted(outcome.links) == [("q", "ship"), ("q", "storm")]
    assert not any(b"chased the mouse" in file.read_bytes() for file in bare_model.iterdir())


def test_a_command_that_needs_the_texts_says_that_they_are_missing(cli, documents, bare_model):
    for command in (
        ["duplicates", bare_model],
        ["neighbors", documents, bare_model],
        ["neighbors", documents, "--queries", bare_model],
    ):
        outcome = cli(*command)
        assert outcome.status == 1
        assert f"{bare_model} was saved without its texts" in outcome.err


def test_among_other_inputs_a_model_stands_for_its_documents(cli, documents, model, tmp_path):
    more = write_documents(tmp_path / "more.csv", [("copy", *DOCUMENTS[0][1:])])
    assert cli("neighbors", model, more).out == cli("neighbors", documents, more).out != ""
    assert [(row["id"], row["other_id"]) for row in cli("duplicates", model, more).rows] == [("007", "copy")]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--order 3", "with --order 2"),
        ("--keep auto", "with --keep 3"),
        ("--min-keep 0", "--min-keep"),
        ("--paper", "without --paper"),
        ("--stop-words none", "with --stop-words english"),
        ("--dedupe", "--dedupe"),
        ("--by coupling", "--by"),
        ("--text title", "--text"),
    ],
)
def test_fitting_options_that_differ_are_refused(cli, model, options, cause):
    outcome = cli("neighbors", model, *options.split())
    assert (outcome.status, outcome.out) == (1, "")
    assert cause in outcome.err


@pytest.mark.parametrize("options", ["--order 2 --keep 3", "--paper", "--paper --keep 50%", "--max-df 50%"])
def test_the_options_that_made_a_model_may_be_repeated(cli, documents, tmp_path, options):
    cli("index", documents, *options.split(), "-o", tmp_path / "model")
    assert cli("neighbors", tmp_path / "model", *options.split(), "--threads", 1).status == 0


def test_a_model_saved_from_a_list_has_its_documents_numbered(cli, tmp_path):
    gpusos.Similarity().fit(["red apple", "blue sky", "red apple"]).save(tmp_path / "model")
    assert cli("neighbors", tmp_path / "model").links == [("0", "2"), ("2", "0")]
    assert [(row["id"], row["other_id"]) for row in cli("duplicates", tmp_path / "model").rows] == [("0", "2")]


def test_a_model_that_is_cut_short_gets_one_line(cli, model):
    largest = max(model.glob("*.npy"), key=lambda file: file.stat().st_size)
    largest.write_bytes(largest.read_bytes()[:-8])
    (line,) = cli("neighbors", model).messages
    assert "cut short" in line


def test_a_model_is_not_written_over_itself(cli, model):
    assert "one of the inputs" in cli("index", model, "--no-texts", "-o", model).err
    assert gpusos.load(model).collection_.texts is not None


def test_a_model_is_read_like_a_file_also_through_a_pattern(cli, tmp_path):
    table = tmp_path / "pets.csv"
    table.write_text("id,text\na,cats purr\nb,cats sleep\n")
    gpusos.Similarity().fit(gpusos.read(table)).save(tmp_path / "pets.model")
    both = gpusos.read([tmp_path / "*.model", table])
    assert both.ids == ["a", "b", "a", "b"]
    assert "2 ids used more than once" in both.notes[-1]
    assert cli("neighbors", tmp_path / "*.model").rows == cli("neighbors", table).rows
