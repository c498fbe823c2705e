import json
from itertools import permutations

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.sparse as sp

import gpusos
from tests.bibliography.records import collection
from tests.test_imports import loaded_by

WORDS = " ".join(f"word{number}" for number in range(60))
TELLING = {"title": "Counting swifts over the roofs of Malmö", "year": "2001"}
ARTICLE = TELLING | {"volume": "4", "pages": "12-19"}
MEETING = TELLING | {"volume": "9", "pages": "S3"}


def found(documents, **options):
    table = gpusos.duplicates(documents, **options).select(["verdict", "position", "other_position"])
    return [tuple(row.values()) for row in table.to_pylist()]


def kept(*records, **options):
    return gpusos.dedupe(collection(*records), **options).ids


def test_a_record_does_not_bridge_two_works_in_any_order():
    copy = ARTICLE | {"authors": "Doe, J."}
    records = [each | {"id": name} for each, name in zip((ARTICLE, copy, MEETING, TELLING), "aamx", strict=True)]
    for order in permutations(records):
        assert sorted(kept(*order, device="cpu")) == ["a", "m", "x"]


def test_a_longer_chain_does_not_join_records_that_contradict():
    dated = [TELLING | {"year": str(year), "doi": "10.1/a"} for year in range(2001, 2005)]
    assert len(kept(*dated)) == 4


def test_other_records_change_no_merge():
    pair = ARTICLE | {"authors": "Doe, J."}, ARTICLE | {"authors": "Doe J", "title": f"{TELLING['title']}: a survey"}
    crowd = [
        ARTICLE | {"authors": f"{name * 4}, A.", "pages": str(100 + ord(name))} for name in "abcefghijklmnopqrstuvwxyz"
    ]
    assert kept(*pair) == ["r0"]
    assert kept(*crowd, *pair, MEETING) == [f"r{number}" for number in range(28) if number != 26]


@pytest.mark.parametrize(
    ("one", "other", "is_same"),
    [
        ("Who are you?", " who  are YOU ", True),
        ("a data-base", "A database.", True),
        ("Straße 32GB", "STRASSE 32 gb", True),
        ("A", "a!", True),
        ("Model 7 phone", "Model 8 phone", False),
        ("It is safe", "It is not safe", False),
        ("dog bites man", "man bites dog", False),
        ("take 2.5 mg", "take 25 mg", False),
        ("it is -5 outside", "it is 5 outside", False),
        ("a < b", "a > b", False),
        ("learn C#", "learn C", False),
        ("great 😀", "great 😡", False),
        ("un año", "un ano", False),
        ("काम", "कम", False),
        ("", "", False),
    ],
)
@pytest.mark.parametrize("min_score", [None, 1])
def test_texts_are_the_same_only_if_equal(one, other, is_same, min_score):
    assert len(gpusos.dedupe([one, other], min_score=min_score, device="cpu")) == 2 - is_same


def test_near_copies_are_doubtful_until_a_score_is_given(device):
    texts = [f"{WORDS} 7", "owls", f"{WORDS} 8"]
    assert found(texts, device=device) == [("doubtful", 0, 2)]
    assert found(texts, min_score=0.9, device=device) == [("same", 0, 2)]
    with pytest.raises(ValueError, match="at most 1"):
        found(texts, min_score=90)


def test_a_score_does_not_merge_publications():
    records = collection(ARTICLE | {"abstract": WORDS}, MEETING | {"abstract": WORDS})
    unique = gpusos.dedupe(records, min_score=0.5)
    assert len(unique) == 2
    assert any("min_score is not used" in note for note in unique.notes)


def test_equal_texts_of_different_authors_are_doubtful():
    posts = [{"title": "", "abstract": "Thanks!", "authors": name} for name in ("ann", "bob", "ann")]
    assert found(collection(*posts)) == [("doubtful", 0, 1), ("same", 0, 2)]


@pytest.mark.parametrize("staged", [10, 1000])
def test_each_removed_vector_reaches_the_score_with_one_that_stays(monkeypatch, staged):
    monkeypatch.setattr("gpusos.bibliography.matching._STAGED", staged)
    random = np.random.default_rng(0)
    vectors = random.standard_normal((40, 12))[random.integers(40, size=300)] + random.normal(0, 0.3, (300, 12))
    unit, expected = vectors / np.linalg.norm(vectors, axis=1, keepdims=True), []
    for row in range(300):
        if not (unit[expected] @ unit[row] >= 0.9).any():
            expected.append(row)
    assert gpusos.dedupe(vectors, min_score=0.9, memory="100kB").ids == list(map(str, expected))


@pytest.mark.parametrize("kind", [list, tuple, iter, np.array, pd.Series, pa.array])
def test_texts_come_in_any_column(kind):
    assert found(kind(["red fox", "owl", "Red fox!"])) == [("same", 0, 2)]


@pytest.mark.parametrize("kind", [list, np.array, sp.csr_matrix, pd.DataFrame])
def test_vectors_come_in_any_matrix(kind):
    vectors = kind([[1, 0], [0, 1], [9, 1], [0, 1], [0, 0], [0, 0]])
    assert found(vectors) == [("doubtful", 0, 2), ("same", 1, 3)]


def test_nothing_to_compare_is_an_empty_table():
    assert found([]) == found(["owl"]) == found(["", "?"]) == found(collection(ARTICLE)) == []


def test_copies_whose_pairs_would_not_fit_in_memory_are_merged():
    assert gpusos.dedupe(["red fox", "blue whale", "Red fox!", "owl"] * 25_000).ids == ["0", "1", "3"]
    assert kept(*[ARTICLE, MEETING] * 20_000) == ["r0", "r1"]


def test_against_lists_each_document_that_the_other_collection_has():
    train, test = ["owl", "Red fox", "owl", f"{WORDS} 7", "red fox", f"{WORDS} 7"], [f"{WORDS} 8", "red fox!", "a", "a"]
    assert found(train, against=test) == [("doubtful", 3, 0), ("doubtful", 5, 0), ("same", 1, 1), ("same", 4, 1)]
    assert gpusos.dedupe(train, against=test, min_score=0.9).ids == ["0", "2"]
    assert found([f"{TELLING['title']} {WORDS}"], against=collection(ARTICLE | {"abstract": WORDS})) == [
        ("doubtful", 0, 0)
    ]
    with pytest.raises(ValueError, match="cannot check texts against vectors"):
        found(train, against=np.eye(2))


def decided(records, *verdicts):
    table = gpusos.duplicates(records).to_pandas()
    return gpusos.dedupe(records, decisions=table.assign(verdict=list(verdicts))).ids


def test_decisions_part_and_join_records():
    records = collection(ARTICLE, ARTICLE, ARTICLE, MEETING)
    assert found(records) == [("doubtful", 0, 3), ("same", 0, 1), ("same", 0, 2)]
    assert decided(records, "same", "same", "same") == ["r0"]
    assert decided(records, "different", "same", "different") == ["r0", "r2", "r3"]
    assert decided(records, None, "doubtful", None) == ["r0", "r1", "r2", "r3"]
    with pytest.raises(ValueError, match="row 3: the verdict 'yes' is not"):
        decided(records, "same", "yes", "same")


def by_ids(*rows):
    return pd.DataFrame(rows, columns=["id", "other_id", "verdict"])


def test_a_third_record_does_not_undo_a_decision():
    assert kept(ARTICLE, ARTICLE, ARTICLE, decisions=by_ids(("r1", "r2", "different"))) == ["r0", "r1", "r2"]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([("r0", "r1", "same"), ("r1", "r0", "different")], "rows 2 and 3"),
        ([("r0", "r1", "same"), ("r1", "r2", "same"), ("r0", "r2", "different")], "row 4 .* says 'different'"),
        ([("r0", "r9", "same")], "row 2: the inputs lack"),
        ([("r0", "twice", "same")], "row 2: several records"),
    ],
)
def test_decisions_that_cannot_be_followed_are_refused(rows, message):
    with pytest.raises(ValueError, match=message):
        kept({}, {}, {}, {"id": "twice"}, {"id": "twice"}, decisions=by_ids(*rows))


def test_the_report_is_written_from_python(tmp_path):
    gpusos.dedupe(["owl", "fox", "Owl"], min_score=0.9, report=tmp_path / "report.json")
    report = json.loads((tmp_path / "report.json").read_text())
    assert report["settings"] == {"min_score": 0.9, "against": None, "decisions": None}
    assert [(row["id"], row["kept_id"], row["reason"]) for row in report["removed"]] == [("2", "0", "same text")]


def test_dedupe_keeps_the_fullest_record_and_counts_each_source():
    one, other = ARTICLE | {"source": "one.ris"}, ARTICLE | {"source": "two.txt"}
    cited = {"abstract": "Swifts", "references": ["Doe J, 2001, DATA"]}
    records = collection(one, one | {"abstract": "Swifts"}, other | cited)
    assert gpusos.duplicates(records)["kept_id"].to_pylist() == ["r2", "r2"]
    assert gpusos.dedupe(records).notes == ["removed 2 duplicates, and kept 1 record", "one.ris: kept 0 of 2"]


def test_dedupe_keeps_what_only_the_removed_copies_had():
    cited = ["Doe J, 2001, DATA"]
    records = collection(
        ARTICLE | {"id": "wos", "accessions": ["UT:1", "PMID:5"], "doi": "10.1/a", "references": cited},
        {"id": "alone", "references": []},
        TELLING | {"id": "pubmed", "accessions": ["PMID:5"], "doi": "", "year": "2002", "abstract": WORDS},
    )
    unique = gpusos.dedupe(records)
    assert unique.ids == ["alone", "pubmed"]
    alone, paper = unique.columns.to_pylist()
    assert {name: value for name, value in paper.items() if value} == ARTICLE | {
        "abstract": WORDS,
        "year": "2002",
        "doi": "10.1/a",
        "accessions": ["PMID:5", "UT:1"],
        "references": cited,
        "merged_ids": ["wos"],
    }
    assert not any(alone.values())
    assert gpusos.dedupe(unique.take([1, 1, 0])).columns.to_pylist() == [paper, alone]


def test_the_note_on_repeated_ids_is_brought_up_to_date(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("id,text\na,red fox\na,red fox\nb,blue whale\nb,grey owl\n")
    (note,) = (note for note in gpusos.dedupe(gpusos.read(path)).notes if "more than once" in note)
    assert "1 id used more than once ('b')" in note


def test_among_real_exports_only_the_three_copies_of_one_export_are_merged(shared_data):
    unique = gpusos.dedupe(gpusos.read(sorted((shared_data / "exports").iterdir())))
    assert len(unique) == 411
    assert sum("ICCSA 2010" in title for title in unique.titles.to_pylist()) == 4


@pytest.mark.parametrize("shared", [{"authors": "Doe, J.", "volume": "3"}, {"pages": "7"}, {"abstract": WORDS}])
def test_copies_are_found_among_many_records_with_one_title(shared):
    crowd = [TELLING | {"year": "2019", "doi": f"10.1/{number}", "abstract": ""} for number in range(30)]
    one = TELLING | {"year": "2019", "abstract": ""} | shared
    assert kept(one, *crowd, one | {"journal": "Ibis"}) == [f"r{number}" for number in range(31)]


@pytest.mark.parametrize(
    ("name", "recall"), [("diabetes", 0.97), ("haematology", 0.859), ("stroke", 0.964), ("digital-work", 0.967)]
)
def test_no_work_of_a_gold_standard_is_lost_in_any_order(shared_data, name, recall):
    records = gpusos.read(shared_data / "duplicates" / f"{name}.csv.xz")
    works = pd.read_csv(shared_data / "duplicates" / f"{name}.truth.csv.xz", dtype=str).set_index("id")["work"]
    left = works[gpusos.dedupe(records).ids]
    assert set(left) == set(works)
    assert len(works) - len(left) >= recall * (len(works) - works.nunique())
    shuffled = records.take(np.random.default_rng(0).permutation(len(records)))
    assert sorted(works[gpusos.dedupe(shuffled).ids]) == sorted(left)


def test_merging_and_citations_do_not_import_pandas(tmp_path):
    path = tmp_path / "savedrecs.txt"
    record = "PT J\nTI {title}\nAB {0}\nPY 2001\nCR Doe J, 2001, DATA, DOI 10.1%2Fa\nDI 10.1/{1}\nER\n"
    bodies = (record.format(*fields, title=TELLING["title"]) for fields in [("Owls", "a"), ("", "a"), ("", "b")])
    path.write_text("\n".join(["FN Clarivate Analytics Web of Science\nVR 1.0", *bodies, "EF\n"]))
    steps = "gpusos.duplicates(r); u = gpusos.dedupe(r, device='cpu'); gpusos.cocitation(u); gpusos.find(u, '10.1/b')"
    assert "pandas" not in loaded_by(f"import gpusos; r = gpusos.read({str(path)!r}); {steps}")
