import pytest

from gpusos import read
from tests.io.files import save

WOS = """FN Clarivate Analytics Web of Science
VR 1.0
PT J
TI Owls at
   night
DE owls; night
ID BIRDS
AB They "hunt" 5% more.
CR Lee A, 1999, AUK, DOI 10.1/a;2-X
   Wu B, 2001, IBIS
PY 2020
DI 10.1000/owl
UT WOS:000000000000001
ER

"""
WOS_TABS = (
    "PT\tAU\tTI\tDE\tID\tAB\tCR\tPY\tDI\tUT\n"
    'J\tLi\tOwls at night\towls; night\tBIRDS\tThey "hunt" 5% more.\t'
    "Lee A, 1999, AUK, DOI 10.1/a;2-X; Wu B, 2001, IBIS\t2020\t10.1000/owl\tWOS:000000000000001\t\n"
)
WOS_BIBTEX = r"""@article{ WOS:000000000000001,
Title = {{Owls} at
   night},
Abstract = {They "hunt" 5\% more.},
Keywords = {owls; night},
Cited-References = {Lee A, 1999, AUK, DOI 10.1/a;2-X.
   Wu B, 2001, IBIS.},
Year = 2020,
DOI = "10.1000/owl",
Unique-ID = {WOS:000000000000001},
}
"""
SCOPUS_RIS = """TY  - JOUR
TI  - Owls at night
AB  - They "hunt"
5% more.
KW  - owls
KW  - night
PY  - 2020
DO  - 10.1000/owl
N1  - References: Lee, A., (1999) Auk;
Wu, B., (2001) Ibis
DB  - Scopus
C2  - 77
UR  - https://www.scopus.com/inward/record.uri?eid=2-s2.0-5&doi=x
ER  -

"""
OTHER_RIS = """Provider: A publisher
Content: text/plain

TY  - JOUR
T1  - Owls at night
N2  - They "hunt" 5% more.
KW  - owls
night
Y1  - 2020/03/01/
AN  - 12345
UR  - https://doi.org/10.1000/owl
ER  -
"""
PUBMED = """
PMID- 77
DP  - 2020 Jan 15
TI  - Owls at
      night
AB  - They "hunt" 5% more.
OT  - owls
OT  - night
AID - S0378 [pii]
AID - 10.1000/owl [doi]
SO  - Auk. 2020.
"""
SCOPUS_CSV = """Title,Year,DOI,Abstract,Author Keywords,References,PubMed ID,EID
Owls at night,2020,10.1000/owl,"They ""hunt"" 5% more.",owls; night,"Lee A.; Wu B., Owls, (1999)",NA,2-s2.0-5
"""
ZOTERO_CSV = """Key,Publication Year,Title,DOI,Abstract Note,Extra,Manual Tags
AB12,2020,Owls at night,https://doi.org/10.1000/owl,"They ""hunt"" 5% more.",PMID: 77,owls; night
"""
UT = "WOS:000000000000001"
WOS_REFERENCES = ["Lee A, 1999, AUK, DOI 10.1/a;2-X", "Wu B, 2001, IBIS"]
EXPORTS = {
    "savedrecs.txt": (WOS, UT, [f"UT:{UT}"], WOS_REFERENCES),
    "tabs.xls": (WOS_TABS, UT, [f"UT:{UT}"], WOS_REFERENCES),
    "bibtex.txt": (WOS_BIBTEX, UT, [f"UT:{UT}"], WOS_REFERENCES),
    "scopus.ris": (SCOPUS_RIS, "2-s2.0-5", ["EID:2-s2.0-5", "PMID:77"], ["Lee, A., (1999) Auk", "Wu, B., (2001) Ibis"]),
    "download": (OTHER_RIS, "1", [], []),
    "pubmed.txt": (PUBMED, "77", ["PMID:77"], []),
    "scopus.csv": (SCOPUS_CSV, "2-s2.0-5", ["EID:2-s2.0-5"], ["Lee A.; Wu B., Owls, (1999)"]),
    "zotero.csv": (ZOTERO_CSV, "AB12", ["PMID:77"], []),
}
COMMON = {
    "title": "Owls at night",
    "abstract": 'They "hunt" 5% more.',
    "keywords": "owls; night",
    "year": "2020",
    "doi": "10.1000/owl",
}
RECORDS = {"wos": WOS, "tabs": WOS_TABS, "bibtex": WOS_BIBTEX, "ris": SCOPUS_RIS, "pubmed": PUBMED}


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
@pytest.mark.parametrize("name", EXPORTS)
def test_every_source_gives_the_same_columns(name, encoding, newline):
    content, id, accessions, references = EXPORTS[name]
    papers = read(save(name, content.replace("\n", newline), encoding))
    expected = {**COMMON, "accessions": accessions, "references": references}
    assert papers.columns.select(list(expected)).to_pylist() == [expected]
    assert (papers.ids, papers.texts.to_pylist()) == ([id], ['Owls at night They "hunt" 5% more.'])


def test_a_folder_of_exports_is_one_collection():
    paths = sorted(save(f"all/{name}", content) for name, (content, *_) in EXPORTS.items())
    papers = read("all")
    assert papers.sources == list(map(str, paths))
    assert papers.columns.select(list(COMMON)).to_pylist() == [COMMON] * len(EXPORTS)


@pytest.mark.parametrize("kind", RECORDS)
def test_files_joined_into_one_lose_no_record(kind):
    assert len(read(save("a.txt", RECORDS[kind].lstrip().encode("utf-8-sig") * 3))) == 3


@pytest.mark.parametrize("kind", RECORDS)
def test_an_export_cut_off_gives_the_whole_records_and_a_note(kind):
    content = RECORDS[kind] * 3
    papers = read(save("a.txt", content[: content.rindex("hunt")]))
    assert len(papers) == 2
    assert any("cut off" in note for note in papers.notes)


def test_a_record_without_its_closing_tag_does_not_swallow_the_next():
    assert len(read(save("a.ris", SCOPUS_RIS.replace("ER  -\n", "") + SCOPUS_RIS))) == 2


def test_bibtex_accents_macros_and_repeated_fields():
    content = r"""% Encoding: UTF-8
        @string{auk = "The Auk"}
        @article{a, title = {M{\"u}ller's \emph{owls}: 5% & more}, journal = auk, keywords = {x}, keywords = {y}}"""
    (record,) = read(save("a.bib", content)).columns.select(["id", "title", "journal", "keywords"]).to_pylist()
    assert record == {"id": "a", "title": "Müller's owls: 5% & more", "journal": "The Auk", "keywords": "x; y"}


def test_a_broken_bibtex_entry_is_named():
    with pytest.raises(ValueError, match="entry on line 2"):
        read(save("a.bib", "@misc{a, title={A}}\n@misc{b, title={B\n@misc{c, title={C}}\n"))


def test_a_text_that_quotes_bibtex_is_a_text():
    assert read(save("notes.txt", f"Please cite this\n\n{WOS_BIBTEX}")).ids == ["notes.txt"]


def test_a_table_of_ones_own_keeps_its_ids_and_lists():
    papers = read(save("a.jsonl", '{"id": "007", "title": "Owls", "year": 2020, "references": ["a; b", "c"]}\n'))
    assert papers.ids == ["007"]
    assert papers.columns.select(["year", "references"]).to_pylist() == [{"year": "2020", "references": ["a; b", "c"]}]
    assert "a.jsonl: 1 record without an abstract" in papers.notes


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("savedrecs.txt", (50, 49, 50)),
        ("wos-tab-utf8.txt", (50, 49, 50)),
        ("wos-tab-utf16.txt", (50, 49, 50)),
        ("wos.bib", (29, 29, 29)),
        ("scopus-older.csv", (58, 57, 48)),
        ("scopus-newer.csv", (8, 8, 8)),
        ("scopus.ris", (92, 89, 0)),
        ("pubmed.nbib", (174, 171, 0)),
    ],
)
def test_real_exports_have_their_records_abstracts_and_references(shared_data, name, counts):
    columns = read(shared_data / "exports" / name).columns
    filled = [sum(map(bool, columns[column].to_pylist())) for column in ("accessions", "abstract", "references")]
    assert (len(columns), tuple(filled)) == (counts[0], counts)


def test_web_of_science_formats_agree(shared_data):
    names = ["id", *COMMON, "references", "accessions"]
    plain, tabs = (read(shared_data / "exports" / name).columns for name in ("savedrecs.txt", "wos-tab-utf16.txt"))
    assert plain.select(names).to_pylist() == tabs.select(names).to_pylist()
    assert sum(map(len, plain["references"].to_pylist())) == 2911


@pytest.mark.parametrize("column", ["pmid", "eid", "ut"])
@pytest.mark.parametrize("filler", ["0", "-", "N/A", "none"])
def test_a_filler_is_no_accession_number(column, filler):
    collection = read(save("a.csv", f"title,{column}\nAnts,{filler}\nBees,{filler}\n"))
    assert collection.columns["accessions"].to_pylist() == [[], []]
    assert collection.ids == ["1", "2"]


def test_a_pmid_within_a_remark_is_another_papers():
    collection = read(save("a.csv", "title,doi,note\nAnts,,Reply to PMID: 12\nBees,,Publisher: Wiley PMID: 13\n"))
    assert collection.columns["accessions"].to_pylist() == [[], ["PMID:13"]]


@pytest.mark.parametrize("opening", ["", " TY  - JOUR\n", "TY - JOUR\n"])
def test_a_record_without_its_opening_tag_is_not_lost(opening):
    text = f"TY  - JOUR\nTI  - Ants\nER  - \n{opening}TI  - Bees\nER  - \n"
    with pytest.raises(ValueError, match=r"ends on line [56] does not start with 'TY  -'"):
        read(save("a.ris", text))


def test_a_first_record_without_its_opening_tag_is_not_lost():
    with pytest.raises(ValueError, match="does not start with 'PT'"):
        read(save("a.txt", WOS.replace("PT J\n", "") + "PT J\nTI Bees\nER\n"))


def test_springers_columns_are_known():
    collection = read(save("a.csv", "Item Title,Publication Title,Item DOI\nAnts,Insects,10.1/a\n"))
    assert collection.columns.select(["title", "doi"]).to_pylist() == [{"title": "Ants", "doi": "10.1/a"}]
