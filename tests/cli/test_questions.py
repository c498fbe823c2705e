"""--of, the filters, --order on a saved model, and the columns that are carried out."""

import numpy as np
import pyarrow as pa
import pytest

from gpusos.base.errors import InputError
from gpusos.cli.where import passing
from tests.cli.conftest import write_documents

SHOP = [
    ("a", "Red apple", "en", "2019", "/a"),
    ("b", "Red apple pie", "en", "2021", "/b"),
    ("c", "Green apple", "de", "2022", "/c"),
    ("d", "Apple tree", "de", "", "/d"),
    ("e", "Blue sky", "en", "2023", "/e"),
]


@pytest.fixture(params=["file", "model"])
def shop(request, cli, tmp_path):
    file = write_documents(tmp_path / "shop.csv", SHOP, ("id", "title", "lang", "year", "url"))
    if request.param == "model":
        cli("index", file, "-o", file := tmp_path / "shop.model")
    return file


def spelt(outcome):
    assert outcome.status == 0, outcome.err
    return " ".join(sorted(map("".join, outcome.links)))


def test_of_gives_that_documents_rows(cli, shop, tmp_path):
    rows = cli("neighbors", shop).rows
    expected = [row for name in "ca" for row in rows if row["id"] == name]
    assert cli("neighbors", shop, "--of", "c", "--of", "red apple").rows == expected
    cli("matrix", shop, "--of", "c", "--order", 1, "-o", tmp_path / "row.npy")
    assert np.load(tmp_path / "row.npy")[:, 2].round(5).tolist() == [1]


def test_filters(cli, shop):
    assert spelt(cli("neighbors", shop, "--same", "lang")) == "ab ba cd dc"
    assert spelt(cli("neighbors", shop, "--different", "lang", "--where", "year>=2020")) == "ac bc cb db"
    assert spelt(cli("pairs", shop, "--min-score", 0.01, "--where", "year>=2020")) == "ab ac bc db dc"
    assert spelt(cli("pairs", shop, "--min-score", 0.01, "--of", "c", "--of", "d", "--same", "lang")) == "cd"
    assert spelt(cli("pairs", shop, "--min-score", 0.01, "--of", "d", "--same", "lang")) == "dc"
    assert spelt(cli("pairs", shop, "--min-score", 0.01, "--same", "lang", "--keep-unmatched")) == "ab cd e"
    assert "passes the filters" in cli("neighbors", shop, "--where", "year>3000").err


def test_a_lower_order(cli, shop):
    for command in (["neighbors"], ["pairs", "--min-score", 0.01]):
        rows = cli(*command, shop, "--order", 1).rows
        assert rows
        assert all(row["score"] == row["cosine"] for row in rows)


@pytest.mark.parametrize("command", [["neighbors", "-k", 1], ["pairs", "--min-score", 0.9]])
def test_queries_with_their_own_columns_and_without_a_match(cli, shop, tmp_path, command):
    queries = write_documents(tmp_path / "q.csv", [("x", "green apple", "de"), ("y", "green apple", "fr")], "klm")
    options = "--query-id", "k", "--query-text", "l", "--same", "m=lang", "--column", "url", "--order", 1
    rows = cli(*command, shop, "--queries", queries, *options, "--keep-unmatched").rows
    assert [(row["id"], row["neighbor_url"], row["score"][:1]) for row in rows] in (
        [("x", "/c", digit), ("y", "", "")] for digit in "01"
    )
    for suffix in ("xlsx", "jsonl", "parquet"):
        output = "--keep-unmatched", "-o", tmp_path / f"out.{suffix}"
        assert cli(*command, shop, "--queries", queries, *options, *output).status == 0


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--of", "z"], "no document has the id 'z'"),
        (["--same", "tongue"], "--same: the table of the documents has no column 'tongue'"),
        (["--column", "price"], "no column 'price' to include"),
        (["--where", "year"], "cannot read --where 'year'"),
    ],
)
def test_mistakes(cli, shop, options, words):
    outcome = cli("neighbors", shop, *options)
    assert outcome.status == 1
    assert words in outcome.err


TABLE = pa.table(
    {
        "Year": ["999", " 2020.0", "", "in press"],
        "the journal": ["Mind and Language", "O'Neill Review", "Mind", None],
        "code": ["007", "7", "9007199254740993", "9007199254740992"],
        "open": [True, False, None, True],
        "day": pa.array([0, 86400, 86401, None], pa.timestamp("s")).cast(pa.timestamp("us")),
    }
)


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("year>=2020", [1]),
        ("year = 2020", [1]),
        ("year!=2020", [0, 3]),
        ("year=''", [2]),
        ("year=in press", [3]),
        ("the journal='Mind and Language' OR the_journal=O'Neill Review", [0, 1]),
        ("the journal!=Mind", [0, 1]),
        ("code='007'", [0]),
        ("code==9007199254740993", [2]),
        ("open=True and year<1000 or code='7'", [0, 1]),
        ("open=true and (year<1000 or code='7')", [0]),
        ("day<=1970-01-02", [0, 1]),
    ],
)
def test_conditions(condition, expected):
    assert np.flatnonzero(passing([condition], TABLE, 4)).tolist() == expected


@pytest.mark.parametrize(
    "condition",
    [
        *("", "year=>2020", "1<year<3", "year>1 && code=7", "(year>1", "year>1 and", "the journal=Mind and Language"),
        *("the journal>3", "code>seven", "print('hello')", "(" * 2000, "missing=1"),
    ],
)
def test_what_is_no_condition_is_refused(condition):
    with pytest.raises(InputError, match="--where"):
        passing([condition], TABLE, 4)
