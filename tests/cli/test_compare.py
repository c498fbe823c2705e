import html
import json
import re
import shlex

import pytest

from gpusos import Similarity, __version__, evaluate
from tests.cli.conftest import write_documents
from tests.evaluation.samples import noisy_topics

TEXTS, LABELS = noisy_topics()


@pytest.fixture
def labelled(tmp_path):
    rows = [(i, text, LABELS[i], f"own{i}; t{LABELS[i]}") for i, text in enumerate(TEXTS)]
    return write_documents(tmp_path / "labelled.csv", rows, ("id", "text", "topic", "tags"))


def test_a_table_that_ends_with_advice_which_runs(cli, labelled):
    outcome = cli("compare", labelled, "--label", "topic", "--method", "default", "--method", "lsa 4")
    means = evaluate(Similarity().fit(TEXTS), LABELS).means
    row = next(line.split() for line in outcome.out.splitlines() if line.startswith("default"))
    assert row[3] == f"{means['f']:.4f}"
    advice = outcome.out.splitlines()[-1]
    assert advice.startswith("Use lsa 4 (")
    assert cli("neighbors", labelled, *advice[advice.index("(") + 1 : advice.index(")")].split()).status == 0


def test_json_two_levels_and_a_report(cli, labelled, tmp_path):
    options = "--label", "topic", "--label", "tags", "--separator", ";", "--json", "-o", tmp_path / "report.html"
    found = json.loads(cli("compare", labelled, *options).out)
    assert found["levels"]["topic"] == found["levels"]["tags"]
    assert found["advice"] in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_keywords_are_sets_of_labels(cli, tmp_path):
    rows = [(i, text, LABELS[i], f"own{i}; t{LABELS[i]}") for i, text in enumerate(TEXTS)]
    path = write_documents(tmp_path / "papers.csv", rows, ("id", "text", "topic", "keywords"))
    outcome = cli("compare", path, "--label", "topic", "--label", "keywords", "--method", "default", "--json")
    levels = json.loads(outcome.out)["levels"]
    assert levels["keywords"] == levels["topic"]


def test_a_saved_model_stands_for_its_documents(cli, labelled, tmp_path):
    cli("index", labelled, "-o", tmp_path / "model")
    outcome = cli("compare", tmp_path / "model", "--label", "topic", "--method", "full", "--paper", "--json")
    expected = evaluate(Similarity.paper(profile="full").fit(TEXTS), LABELS).means
    assert json.loads(outcome.out)["levels"]["topic"]["methods"][1]["means"] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--label", "subject"], "no column 'subject'"),
        (["--label", "tags"], "may be several; give --separator"),
        (["--label", "tags", "--separator", ""], "no two documents share a label in column 'tags'"),
        (["--label", "topic", "-o", "report.csv"], "must end in .html"),
        (["--label", "topic", "--method", "best"], "no method 'best'"),
        (["--label", "topic", "--rank", "5"], "--rank needs --vectors lsa"),
    ],
)
def test_mistakes(cli, labelled, options, message):
    outcome = cli("compare", labelled, *options)
    assert outcome.status
    assert message in outcome.messages[-1]
    assert outcome.out == ""


def test_the_report_can_be_repeated_and_charts_the_winner(cli, labelled, tmp_path, monkeypatch):
    options = "--label topic --method 'third order' --vectors lsa --rank 30"
    assert cli("compare", labelled, *shlex.split(options), "--threads", 1, "-o", tmp_path / "r.html").status == 0
    page = html.unescape((tmp_path / "r.html").read_text(encoding="utf-8"))
    assert all(part in page for part in (f"gpusos {__version__}", "120 documents from labelled.csv", "Lsa(rank=30"))
    assert re.search('class="advised"><text[^>]*>third order<', page)
    assert tmp_path.name not in page
    monkeypatch.chdir(tmp_path)
    again = cli(*shlex.split(re.search("<dd>gpusos (compare .*?)</dd>", page)[1]))
    assert again.out.splitlines()[-1] in page
