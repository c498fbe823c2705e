import threading

import pytest

import gpusos
from gpusos import saving
from tests.cli.conftest import DOCUMENTS, write_documents

HEADER = "sku", "title", "words"


@pytest.fixture
def model(cli, tmp_path):
    first = write_documents(tmp_path / "first.csv", DOCUMENTS[:4], HEADER)
    cli("index", first, "--text", "words", "--id", "sku", "-o", tmp_path / "model")
    return tmp_path / "model"


@pytest.fixture
def more(tmp_path):
    return write_documents(tmp_path / "more.csv", DOCUMENTS[3:], HEADER)


def test_documents_are_removed_and_then_added_by_the_models_columns(cli, model, more):
    outcome = cli("update", model, "--add", more, "--remove", "ship", "007")
    assert "added 2 documents and removed 2" in outcome.err
    assert gpusos.read(model).texts.to_pylist() == [text for *_, text in DOCUMENTS[1:]]
    assert cli("neighbors", model, "--of", "storm").links == [("storm", "ship")]
    assert cli("search", model, "--query", "flooded").rows[0]["id"] == "storm"


def test_every_document_can_be_replaced(cli, model, more):
    assert cli("update", model, "--add", more, "--remove", *(name for name, *_ in DOCUMENTS[:4])).status == 0
    assert cli("neighbors", model).links == [("ship", "storm"), ("storm", "ship")]


@pytest.mark.parametrize(
    ("options", "words"),
    [([], "nothing to do"), (["--remove", "007", "8"], "--remove: no document has the id '8'"), (["--add"], "already")],
)
def test_a_refused_update_leaves_the_files(cli, model, more, options, words):
    before = {file: file.read_bytes() for file in model.iterdir()}
    outcome = cli("update", model, *options, *[more] * (options == ["--add"]))
    assert (outcome.status, words in outcome.err) == (1, True)
    assert {file: file.read_bytes() for file in model.iterdir()} == before


def test_two_updates_take_turns(model):
    def remove(name):
        with saving.sole_update(model):
            gpusos.load(model, device="cpu").remove(ids=name).save(model)

    threads = [threading.Thread(target=remove, args=[name]) for name in ("007", "1e5", "NA")]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert gpusos.read(model).ids == ["ship"]
