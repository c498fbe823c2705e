from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
from scipy.sparse.csgraph import connected_components

import gpusos
from tests.bibliography.records import collection
from tests.test_imports import loaded_by

WORDS = " ".join(f"word{number}" for number in range(60))
TITLE = {"title": "Counting swifts"}
PAPER = TITLE | {"abstract": WORDS}
TELLING = {"title": "Counting swifts over the roofs of Malmö", "year": "2001"}


def found(records, **options):
    return [tuple(line.values()) for line in gpusos.duplicates(records, **options).to_pylist()]


def groups(*records):
    lines = found(collection(*records))
    return [[line[1] for line in lines if line[0] == group] for group in sorted({line[0] for line in lines})]


def test_each_record_has_the_strongest_reason_that_groups_it(device):
    records = collection(
        PAPER,
        {"accessions": ["UT:1", "PMID:5"], "doi": "10.1/a"},
        {"doi": "https://doi.org/10.1/A"},
        {},
        {"accessions": ["PMID:5"], "doi": "10.1/a"},
        TITLE | {"abstract": f"{WORDS} sparrow"},
    )
    assert found(records, device=device) == [
        (1, 0, "r0", "text"),
        (1, 5, "r5", "text"),
        (2, 1, "r1", "accession number"),
        (2, 2, "r2", "DOI"),
        (2, 4, "r4", "accession number"),
    ]


@pytest.mark.parametrize(
    ("one", "other", "grouped"),
    [
        ({"id": "7"}, {"id": "7"}, False),
        ({"doi": "NA"}, {"doi": "NA"}, False),
        ({"accessions": ["UT:1"]}, {"accessions": ["PMID:1"]}, False),
        (TITLE | {"accessions": ["EID:1"], "doi": "10.1/a"}, TITLE | {"accessions": ["EID:2"], "doi": "10.1/a"}, True),
        ({"accessions": ["EID:1"], "doi": "10.1/book"}, {"accessions": ["EID:2"], "doi": "10.1/book"}, False),
        ({"accessions": ["EID:1"], "doi": "10.1/a"}, {"accessions": ["UT:2"], "doi": "10.1/a"}, True),
        (TITLE, TITLE | {"doi": "10.1/b"}, True),
        (TITLE | {"doi": "10.1/a"}, TITLE | {"doi": "10.1/b"}, False),
        (PAPER | {"doi": "10.1/preprint"}, PAPER | {"doi": "10.1/b"}, True),
        (TITLE | {"accessions": ["EID:1"]}, TITLE | {"accessions": ["UT:2"]}, True),
        (TITLE | {"accessions": ["EID:1"]}, TITLE | {"accessions": ["EID:2"]}, False),
        (PAPER | {"accessions": ["EID:1"]}, PAPER | {"accessions": ["EID:2"]}, False),
        ({"title": ""}, {"title": ""}, False),
        ({"accessions": ["NM_000546"]}, {"accessions": ["NM_000546"]}, False),
        (TITLE | {"year": "2001"}, TITLE | {"year": "2002"}, True),
        (TITLE | {"year": "2001"}, TITLE | {"year": "2003"}, False),
        (PAPER | {"year": "2001"}, PAPER | {"year": "2003"}, True),
        (TELLING | {"abstract": WORDS}, TELLING | {"title": "COUNTING SWIFTS - over the roofs of Malmo."}, True),
        (TELLING | {"abstract": WORDS}, TELLING | {"year": "2002"}, False),
        (TELLING | {"abstract": WORDS, "doi": "10.1/a"}, TELLING | {"doi": "10.1/b"}, False),
        (PAPER | {"year": "2001"}, TITLE | {"year": "2001"}, False),
    ],
)
def test_what_groups_two_records(one, other, grouped):
    assert groups(one, other, {}) == ([[0, 1]] if grouped else [])


@pytest.mark.parametrize(
    ("rows", "text", "kept"),
    [
        ([f"Cancer statistics 2019,{WORDS},,10.1/a", f"Cancer statistics 2020,{WORDS},,10.1/b"], None, 2),
        ([f"Swifts: part 1,{WORDS},,10.1/a", f"Swifts: part 2,{WORDS},,10.1/b"], None, 2),
        (["Editorial,Peer reviewed,,10.1/a", "Editorial,Peer reviewed,,10.1/b"], None, 2),
        (["Editorial,,ecology,10.1/a", "Editorial,,ecology,10.1/b"], "keywords", 2),
        ([f"Swifts,Copyright 2015 Elsevier Ltd. {WORDS},,10.1/a", f"SWIFTS.,{WORDS},,10.1/b"], None, 1),
    ],
)
def test_only_the_same_title_and_a_real_abstract_outweigh_differing_dois(tmp_path, rows, text, kept):
    path = tmp_path / "a.csv"
    path.write_text("\n".join(["title,abstract,keywords,doi", *rows, *(f"other{n},,," for n in range(9))]))
    assert len(gpusos.dedupe(gpusos.read(path, text=text))) == kept + 9


def test_chapters_that_share_a_doi_are_grouped_with_their_own_copies():
    chapters = [{"title": title, "accessions": [f"EID:{title}"], "doi": "10.1/book"} for title in ("Ants", "Bees")]
    assert groups(*chapters, {"title": "BEES", "accessions": ["UT:1"], "doi": "10.1/book"}) == [[1, 2]]


@pytest.mark.parametrize(
    ("one", "other", "grouped"),
    [
        ("Part 1", "Part 2", False),
        ("Part I", "Part II", False),
        ("V: results", "VI: results", False),
        ("again", "again, 2", False),
        ("PART II", "Part ii.", True),
        ("Part 2", "Part 2 (reprint)", True),
    ],
)
def test_the_numbered_parts_of_a_work_stay_apart(one, other, grouped):
    abstract = " ".join(f"word{number}" for number in range(200))
    records = ({"title": f"Tides of the North Sea {part}", "abstract": abstract} for part in (one, other))
    assert gpusos.duplicates(collection(*records)).num_rows == 2 * grouped


def test_a_record_does_not_bridge_two_works():
    one, other = (TITLE | {"abstract": f"{WORDS} {more}"} for more in ("sparrow", "finch wren"))
    assert groups(other | {"accessions": ["UT:2"]}, one | {"accessions": ["UT:1"]}, PAPER, *[{}] * 50) == [[1, 2]]
    assert groups(PAPER, one | {"accessions": ["UT:1"]}, other | {"accessions": ["UT:2"]}, *[{}] * 50) == [[0, 1]]


def test_words_that_different_works_share_point_to_none_of_them():
    assert groups(TITLE | {"doi": "10.1/a"}, TITLE, TITLE | {"doi": "10.1/b"}) == []
    assert groups(TITLE, TITLE | {"accessions": ["UT:1"]}, TITLE | {"accessions": ["UT:2"]}) == []
    assert groups(TELLING, TELLING | {"abstract": WORDS}, TELLING | {"abstract": "owls hoot at night"}) == []


def test_a_plain_table_is_grouped_by_its_doi_column_and_its_texts(tmp_path):
    rows = ["Editorial,,10.1/a", "Editorial,,10.1/b", "Swifts,They fly,10.1/a", "Owls,They hoot,", "Owls,They hoot,"]
    (tmp_path / "papers.csv").write_text("\n".join(["title,text,DOI", *rows]))
    lines = found(gpusos.read(tmp_path / "papers.csv"))
    assert [(line[1], line[3]) for line in lines] == [(0, "DOI"), (2, "DOI"), (3, "text"), (4, "text")]


def test_min_score_moves_the_limit():
    records = collection(PAPER, PAPER, TITLE | {"abstract": f"{WORDS} sparrow"}, {})
    assert [line[1] for line in found(records, min_score=1)] == [0, 1]
    with pytest.raises(ValueError, match="at most 1"):
        gpusos.duplicates(records, min_score=90)


def test_vectors_are_grouped_by_their_cosine():
    records = gpusos.Collection(ids=list("abc"), vectors=np.array([[1, 0], [0, 1], [9, 1]]))
    assert found(records) == [(1, 0, "a", "vector"), (1, 2, "c", "vector")]
    assert gpusos.dedupe(records).vectors.tolist() == [[1, 0], [0, 1]]


def test_copies_whose_pairs_would_not_fit_in_memory_make_one_group():
    records = gpusos.Collection(
        ids=[""] * 100_000, texts=pa.array(["red fox", "blue whale", "Red fox!", "owl"] * 25_000)
    )
    assert gpusos.duplicates(records)["group"].to_pylist() == [1] * 50_000 + [2] * 25_000 + [3] * 25_000


def test_near_copies_are_grouped_as_their_connected_components():
    random = np.random.default_rng(0)
    vectors = random.standard_normal((40, 12))[random.integers(40, size=300)] + random.normal(0, 0.3, (300, 12))
    unit = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    _, labels = connected_components(unit @ unit.T >= 0.9)
    expected = [np.flatnonzero(labels == label).tolist() for label in np.flatnonzero(np.bincount(labels) > 1)]
    table = gpusos.duplicates(gpusos.Collection([""] * 300, vectors=vectors), memory="100kB")
    assert table.group_by("group", use_threads=False).aggregate([("position", "list")])[1].to_pylist() == expected


def test_no_duplicates_is_an_empty_table_with_the_same_columns():
    table = gpusos.duplicates(collection({}))
    assert (len(table), table.column_names) == (0, ["group", "position", "id", "reason"])


def test_dedupe_keeps_the_fullest_record_and_counts_each_source():
    records = collection(
        {"doi": "10.1/a", "source": "one.ris"},
        {"doi": "10.1/a", "source": "one.ris", "abstract": "Swifts"},
        {"doi": "10.1/b", "source": "one.ris"},
        {"doi": "10.1/a", "source": "two.txt", "abstract": "Swifts", "references": ["Doe J, 2001, DATA"]},
        {"doi": "10.1/b", "source": "two.txt"},
    )
    unique = gpusos.dedupe(records)
    assert unique.ids == ["r2", "r3"]
    assert unique.notes == ["removed 3 duplicates, and kept 2 records", "one.ris: kept 1 of 3", "two.txt: kept 1 of 2"]


def test_dedupe_keeps_what_only_the_removed_copies_had():
    cited = ["Doe J, 2001, DATA"]
    records = collection(
        {"id": "wos", "accessions": ["UT:1", "PMID:5"], "doi": "10.1/a", "year": "2003", "references": cited},
        {"id": "alone", "references": []},
        {"id": "pubmed", "accessions": ["PMID:5"], "doi": "", "year": "2004", "references": []} | PAPER | {"title": ""},
        {"id": "preprint", "doi": "10.1/pre"} | PAPER | {"title": ""},
    )
    unique = gpusos.dedupe(records)
    assert (unique.ids, unique.titles.to_pylist()) == (["alone", "pubmed"], ["title1", "title0"])
    alone, paper = unique.columns.to_pylist()
    assert paper == {
        "title": "",
        "abstract": WORDS,
        "year": "2004",
        "doi": "10.1/pre",
        "accessions": ["PMID:5", "UT:1"],
        "references": cited,
        "merged_ids": ["10.1/a", "preprint", "wos"],
    }
    assert not any(alone.values())
    assert gpusos.coupling(unique).vectors.toarray().tolist() == [[0], [1]]
    assert gpusos.dedupe(unique.take([1, 1, 0])).columns.to_pylist() == [paper, alone]


def test_the_note_on_repeated_ids_is_brought_up_to_date(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("id,text\na,red fox\na,red fox\nb,blue whale\nb,grey owl\n")
    (note,) = (note for note in gpusos.dedupe(gpusos.read(path)).notes if "more than once" in note)
    assert "1 id used more than once ('b')" in note


def test_among_real_exports_only_the_three_copies_of_one_export_are_grouped(shared_data):
    records = gpusos.read(sorted((shared_data / "exports").iterdir()))
    table = gpusos.duplicates(records)
    assert list(Counter(table["group"].to_pylist()).values()) == [3] * 50
    assert set(table["reason"].to_pylist()) == {"accession number"}
    unique = gpusos.dedupe(records)
    assert len(unique) == 411
    assert sum("ICCSA 2010" in title for title in unique.titles.to_pylist()) == 4


def test_words_alone_find_the_same_copies(shared_data):
    records = gpusos.read([shared_data / "exports" / name for name in ("savedrecs.txt", "wos-tab-utf16.txt")])
    table = gpusos.duplicates(gpusos.Collection(records.ids, records.texts))
    assert len(table) == 100
    assert table["id"][::2] == table["id"][1::2]


def test_titles_compared_alone_do_not_outweigh_differing_dois(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("title,abstract,doi\nEditorial,On ants,10.1/a\nEditorial,On ships,10.1/b\nBees,They fly,\n")
    assert gpusos.dedupe(gpusos.read(path, text="title"), device="cpu").ids == ["1", "2", "3"]


def test_merging_and_citations_do_not_import_pandas(tmp_path):
    path = tmp_path / "savedrecs.txt"
    record = "PT J\nTI {title}\nAB {0}\nPY 2001\nCR Doe J, 2001, DATA, DOI 10.1%2Fa\nDI 10.1/{1}\nER\n"
    bodies = (record.format(*fields, title=TELLING["title"]) for fields in [("Owls", "a"), ("", "a"), ("", "b")])
    path.write_text("\n".join(["FN Clarivate Analytics Web of Science\nVR 1.0", *bodies, "EF\n"]))
    steps = "gpusos.duplicates(r); u = gpusos.dedupe(r, device='cpu'); gpusos.cocitation(u); gpusos.find(u, '10.1/b')"
    assert "pandas" not in loaded_by(f"import gpusos; r = gpusos.read({str(path)!r}); {steps}")
