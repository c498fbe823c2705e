from pathlib import Path

import bibtexparser
import pyarrow as pa
import pytest
import rispy

from gpusos import read
from gpusos.bibliography.tables import write
from gpusos.io.bibliography import COMMON_COLUMNS
from gpusos.io.writing import RECORD_SUFFIXES, write_table
from tests.io.files import save

PAPER = {
    "id": "li2020",
    "title": "Café owls in 東京",
    "abstract": "They hunt.",
    "keywords": "owls; night",
    "year": "2020",
    "doi": "10.1000/a_b%c",
    "references": ["Lee A.; Wu B., Owls, (1999)", "@book(Wu B, 2001, IBIS {2}."],
    "accessions": ["UT:WOS:0001", "PMID:77", "PMID:78"],
    "authors": "Li, C.; Food and Drug Office",
    "journal": "Auk & Ibis",
    "volume": "7",
    "issue": "2",
    "pages": "12-19",
    "citations": "5",
    "type": "Review",
}
AWKWARD = [
    "open { brace",
    "} and {x} and \\emph{y} \\",
    "5% & $3 # a_b ~ ^ -- ''x''",
    "one\nER  - \n\nTY  - JOUR\r\nTI  - two\u2028AU  - three",
    "x\n@article{a, title={b}}\n% y @misc(z)",
    '"quoted", = and',
]


def written(records, suffix):
    write_table(pa.Table.from_pylist(records), f"out{suffix}")
    return Path(f"out{suffix}").read_text(encoding="utf-8")


def test_an_outside_parser_reads_the_ris():
    record = PAPER | {"authors": "Li C.; van Eck NJ; Cy Wu", "ISSN": "0004-8038", "included": 1, "source_file": "a.csv"}
    assert rispy.loads(written([record], ".ris")) == [
        {
            "type_of_reference": "JOUR",
            "id": "li2020",
            "title": "Café owls in 東京",
            "authors": ["Li, C.", "van Eck, NJ", "Cy Wu"],
            "year": "2020",
            "secondary_title": "Auk & Ibis",
            "volume": "7",
            "number": "2",
            "start_page": "12",
            "end_page": "19",
            "doi": "10.1000/a_b%c",
            "abstract": "They hunt.",
            "keywords": ["owls", "night"],
            "type_of_work": "Review",
            "accession_number": "UT:WOS:0001; PMID:77; PMID:78",
            "issn": "0004-8038",
            "notes": [
                "Cited By: 5",
                "included: 1 | source_file: a.csv",
                "References: • Lee A.; Wu B., Owls, (1999) • @book(Wu B, 2001, IBIS {2}.",
            ],
        }
    ]


def test_an_outside_parser_reads_the_bibtex():
    (entry,) = bibtexparser.parse_string(written([PAPER | {"type": "Conference Paper", "My tag": "x"}], ".bib")).entries
    expected = {
        "author": "Li, C. and {Food and Drug Office}",
        "title": "Café owls in 東京",
        "booktitle": r"Auk \& Ibis",
        "pages": "12--19",
        "doi": "10.1000/a_b%c",
        "pmid": "77",
        "my-tag": "x",
    }
    assert (entry.key, entry.entry_type) == ("li2020", "inproceedings")
    assert {name: entry[name] for name in expected} == expected


@pytest.mark.parametrize("suffix", RECORD_SUFFIXES)
def test_awkward_text_and_repeated_ids_read_back(suffix):
    ids = ["a", "A", "a", "a-2", "b, {c} 東", "a"]
    fields = ("title", "abstract", "journal", "keywords")
    records = [PAPER | dict.fromkeys(fields, text) | {"id": id} for id, text in zip(ids, AWKWARD, strict=True)]
    text = written([record | {"remark": record["title"]} for record in records], suffix)
    outside = rispy.loads(text) if suffix == ".ris" else bibtexparser.parse_string(text).entries
    assert len(outside) == len(records)
    for record, again in zip(records, read(f"out{suffix}").columns.select(list(PAPER)).to_pylist(), strict=True):
        assert [again[name].split() for name in fields] == [record[name].split() for name in fields]
        assert again | dict.fromkeys(fields) == record | dict.fromkeys(fields)


@pytest.mark.parametrize("suffix", RECORD_SUFFIXES)
def test_plain_texts_are_records_and_bare_ids_are_not(suffix):
    written([{"id": "1", "text": "They hunt."}], suffix)
    assert read(f"out{suffix}").columns["abstract"].to_pylist() == ["They hunt."]
    with pytest.raises(ValueError, match="a title or a text"):
        written([{"id": "1", "score": 0.5}], suffix)


@pytest.mark.parametrize("suffix", RECORD_SUFFIXES)
def test_real_exports_read_back(shared_data, suffix):
    papers = read(shared_data / "exports")
    write(papers, f"out{suffix}")
    again = read(f"out{suffix}")

    def spelling(collection, name):
        return ["".join(str(value).replace(",", "").split()) for value in collection.columns[name].to_pylist()]

    assert again.ids == papers.ids
    for name in set(COMMON_COLUMNS) - {"source_file"}:
        assert spelling(again, name) == spelling(papers, name), name


@pytest.mark.parametrize("suffix", [".csv", *RECORD_SUFFIXES])
def test_a_collection_is_written_but_not_over_its_source(suffix):
    written([PAPER], ".ris")
    papers = read("out.ris")
    write(papers, f"again{suffix}")
    assert read(f"again{suffix}").columns.select(list(PAPER)).to_pylist() == [PAPER]
    with pytest.raises(ValueError, match="one of the inputs"):
        write(papers, "out.ris")


def test_comments_between_bibtex_fields_hide_nothing():
    content = """% @misc{old, title = {Gone}}
@article{a%20b, % first, a = {
  title = "Up 5 % {"}", % it's "
  % abstract = {Not this},
  abstract = {P@k (top) down
    % of all},
  year = 2016 % from the cover
  , doi = {10.1/a}}"""
    (record,) = read(save("a.bib", content)).columns.select(["id", "title", "abstract", "year", "doi"]).to_pylist()
    assert list(record.values()) == ["a%20b", 'Up 5 % "', "P@k (top) down % of all", "2016", "10.1/a"]
