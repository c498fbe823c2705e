import pytest

from tests.cli.conftest import write_documents

ADAMS, BROWN, CLARK = "Adams A, 1990, NATURE, V1, P1", "Brown B, 1995, SCIENCE, V2, P2", "Clark C, 2001, CELL, V3, P3"


@pytest.fixture
def exports(tmp_path):
    header = ("id", "title", "abstract", "doi")
    first = [
        ("a1", "Cats", "a cat chased the mouse", "10.1000/cats"),
        ("a2", "Mice", "the mouse ate cheese", ""),
        ("a3", "Ships", "a ship left the harbour", ""),
    ]
    second = [
        ("b1", "CATS.", "", "https://doi.org/10.1000/CATS"),
        ("b2", "Mice", "The mouse ate cheese.", ""),
        ("b3", "Storms", "the storm flooded a harbour", ""),
    ]
    return write_documents(tmp_path / "a.csv", first, header), write_documents(tmp_path / "b.csv", second, header)


@pytest.fixture
def citing(tmp_path):
    cited = {"one": [ADAMS, BROWN], "two": [ADAMS, BROWN, CLARK], "three": [ADAMS]}
    records = ["PT J\nTI {}\nCR {}\nER\n".format(title, "\n   ".join(works)) for title, works in cited.items()]
    path = tmp_path / "savedrecs.txt"
    path.write_text("FN Clarivate Analytics Web of Science\nVR 1.0\n" + "\n".join([*records, "EF\n"]))
    return path


def test_duplicates_are_paired_with_their_reason_and_source(cli, exports):
    rows = cli("duplicates", *exports).rows
    names = "verdict", "reason", "id", "other_id", "kept_id", "other_title", "other_source"
    assert [tuple(map(row.get, names)) for row in rows] == [
        ("same", "same title, DOI", "a1", "b1", "a1", "CATS.", str(exports[1])),
        ("same", "same text", "a2", "b2", "a2", "Mice", str(exports[1])),
    ]


def test_no_duplicates_is_a_header_only(cli, documents):
    outcome = cli("duplicates", documents)
    assert (outcome.status, outcome.rows, outcome.out[:21]) == (0, [], "verdict,score,reason,")


def test_dedupe_keeps_one_of_each_and_counts_by_source(cli, exports):
    outcome = cli("neighbors", *exports, "--dedupe", "--order", 1)
    assert outcome.links == [("a1", "a2"), ("a2", "a1"), ("a3", "b3"), ("b3", "a3")]
    assert "b.csv: kept 1 of 3" in outcome.err
    assert outcome.err.count("3 records; text from") == 2


def test_coupling_scores_shared_references(cli, citing):
    rows = cli("pairs", citing, "--by", "coupling", "--order", 1, "--min-score", 0.1).rows
    scores = {(row["title"], row["neighbor_title"]): float(row["score"]) for row in rows}
    expected = {("one", "two"): 2 / 6**0.5, ("one", "three"): 1 / 2**0.5, ("two", "three"): 1 / 3**0.5}
    assert scores == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("options", "links"),
    [([], [(ADAMS, BROWN)]), (["--min-citations", 1], [(ADAMS, BROWN), (ADAMS, CLARK), (BROWN, CLARK)])],
)
def test_cocitation_compares_the_works_that_are_cited_often_enough(cli, citing, options, links):
    assert cli("pairs", citing, "--by", "cocitation", "--order", 1, "--min-score", 0.1, *options).links == links


def test_a_model_of_citations_is_saved_and_takes_no_texts(cli, citing, documents, tmp_path):
    cli("index", citing, "--by", "coupling", "-o", tmp_path / "model")
    assert cli("neighbors", tmp_path / "model").out == cli("neighbors", citing, "--by", "coupling").out != ""
    assert "no vectorizer" in cli("neighbors", tmp_path / "model", "--queries", documents).err


@pytest.mark.parametrize("seed", ["b1", "doi:10.1000/Cats", "CATS"])
def test_a_seed_is_named_by_a_removed_copy_or_a_doi_or_a_title(cli, exports, seed):
    outcome = cli("search", *exports, exports[0], "--dedupe", "--like", seed)
    assert [row["id"] for row in outcome.rows] == ["a2"]
    assert "more than once" not in outcome.err
