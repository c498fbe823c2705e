import os
import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    ("command", "status", "cause"),
    [
        ("neighbours documents.csv", 2, "did you mean neighbors?"),
        ("select documents.csv", 2, "did you mean summarize?"),
        ("documents.csv", 2, "'gpusos neighbors documents.csv'"),
        ("neighbors documents.csv --min_keep=3", 2, "did you mean --min-keep? (see 'gpusos neighbors --help')"),
        ("search documents.csv --query black cat", 2, "put quotes"),
        ("neighbors documents.csv --memory 2", 2, "add a unit"),
        ("neighbors documents.csv --stop-words words.txt", 2, "a file of words"),
        ("neighbors documents.csv --window 3", 2, "needs --vectors glsa"),
        ("neighbors", 2, "INPUT"),
        ("neighbors documents.csv -k many", 2, "'many'"),
        ("neighbors documents.csv --keep lots", 2, "25%"),
        ("pairs documents.csv", 2, "--min-score"),
        ("matrix documents.csv", 2, "--output"),
        ("index documents.csv", 2, "--output"),
        ("neighbors documents.csv --by authors", 2, "coupling"),
        ("neighbors documents.csv --min-citations 3", 2, "--by cocitation"),
        ("neighbors documents.csv --by coupling --queries documents.csv", 2, "--queries"),
        ("neighbors documents.csv --by coupling", 1, "cited references"),
        ("neighbors *.ris", 1, "*.ris"),
        ("neighbors *.csv -o documents.csv", 1, "input"),
        ("duplicates documents.csv --min-score 2", 1, "--min-score"),
        ("duplicates documents.csv -o documents.csv", 1, "input"),
        ("index documents.csv -o documents.csv", 1, "input"),
        ("index documents.csv -o nowhere/model", 1, "nowhere"),
        ("neighbors missing.csv", 1, "missing.csv"),
        ("neighbors documents.csv --queries missing.csv", 1, "missing.csv"),
        ("neighbors documents.csv -k 0", 1, "-k must"),
        ("neighbors documents.csv --keep 150%", 1, "--keep must"),
        ("neighbors documents.csv --profile locl", 1, "pearson"),
        ("neighbors documents.csv --diagonal one", 1, "nearest"),
        ("neighbors documents.csv --memory plenty", 1, "--memory must"),
        ("neighbors documents.csv --device cuda:99", 1, "cuda:99"),
        ("neighbors documents.csv --precomputed", 1, "with --precomputed,"),
        ("neighbors documents.csv --text body", 1, "title"),
        ("neighbors documents.csv -o out.doc", 1, ".parquet"),
        ("neighbors documents.csv -o nowhere/out.csv", 1, "nowhere"),
        ("neighbors documents.csv -o ./documents.csv", 1, "input"),
        ("neighbors missing.csv --queries documents.csv -o documents.csv", 1, "input"),
        ("pairs documents.csv --min-score 0", 1, "--min-score must"),
        ("neighbors documents.csv --encoding russian", 1, "--encoding must be"),
        ("neighbors documents.csv --encoding caf\udce9", 1, "--encoding must be"),
        ("neighbors documents.csv --device gpu", 1, "--device must be"),
        ("matrix documents.csv -o out.csv", 1, ".npy"),
    ],
)
def test_a_mistake_gets_one_line_and_changes_no_file(cli, documents, monkeypatch, command, status, cause):
    monkeypatch.chdir(documents.parent)
    before = documents.read_bytes()
    outcome = cli(*command.split())
    (line,) = outcome.messages
    assert (outcome.status, outcome.out) == (status, "")
    assert line.startswith("gpusos: error: ")
    assert cause in line
    assert list(documents.parent.iterdir()) == [documents]
    assert documents.read_bytes() == before


def test_a_file_name_in_an_error_cannot_steer_the_terminal(cli):
    assert "\x1b" not in cli("neighbors", "\x1b[2J.csv").err


def test_unbuffered_output_that_does_not_fit_is_an_error(tmp_path):
    pytest.importorskip("resource")
    code = """import resource, pyarrow
from gpusos.cli.output import deliver
resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
deliver([pyarrow.table({"id": ["a"] * 100})], None, lambda: None)"""
    with (tmp_path / "out.csv").open("wb") as file:
        unbuffered = os.environ | {"PYTHONUNBUFFERED": "1"}
        done = subprocess.run([sys.executable, "-c", code], stdout=file, stderr=subprocess.PIPE, env=unbuffered)
    assert b"File too large: 'standard output'" in done.stderr


def test_no_command_lists_the_commands(cli):
    outcome = cli()
    assert outcome.status == 0
    assert all(
        name in outcome.out for name in ("demo", "neighbors", "pairs", "matrix", "map", "duplicates", "index", "info")
    )


@pytest.mark.parametrize("kind", [TypeError, ValueError, ImportError])
def test_a_bug_keeps_its_traceback(cli, documents, monkeypatch, kind):
    def fit(*_, **__):
        raise kind("a bug")

    monkeypatch.setattr("gpusos.similarity.Similarity.fit", fit)
    with pytest.raises(kind, match="a bug"):
        cli("neighbors", documents)


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("id,text\n1,the and\n2,of the\n", "--stop-words none keeps them"),
        ("keep,order\n1,2\n", "choose one with --text: "),
        ('id,text,embedding\n1,a,"[1, 2]"\n2,b,"[2, 1]"\n', "choose a column with --text\n"),
    ],
)
def test_advice_in_errors_and_notes_names_options(cli, tmp_path, text, advice):
    (file := tmp_path / "min_score must.csv").write_text(text)
    messages = cli("neighbors", file).err
    assert advice in messages
    assert f"{file}: " in messages
