import pytest

from gpusos import read
from tests.io.exports import EXPORTS, PUBMED, SCOPUS_RIS, WOS, WOS_BIBTEX, WOS_TABS
from tests.io.files import save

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


@pytest.mark.parametrize("second", [PUBMED.lstrip(), PUBMED.replace("PMID- 77", "")], ids=["run on", "no PMID"])
def test_pubmed_records_that_run_together_are_not_read_as_one(second):
    with pytest.raises(ValueError, match="record after PMID 77 "):
        read(save("a.nbib", PUBMED.rstrip() + second))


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
    assert len(papers.notes) == 1 and papers.notes[0].endswith("; 1 without an abstract")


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


@pytest.mark.parametrize("content", [WOS, WOS_BIBTEX, SCOPUS_RIS], ids=["wos", "bibtex", "ris"])
def test_wherever_an_export_is_cut_no_record_is_partial(content):
    for end in range(0, len(content), 7):
        texts = read(save("a.txt", content + content[:end])).texts.to_pylist()
        assert set(texts) == {'Owls at night They "hunt" 5% more.'}


def test_records_with_different_fields_line_up_across_batches(monkeypatch):
    monkeypatch.setattr("gpusos.io.strings._BATCH_RECORDS", 2)
    content = "PT J\nTI A\nCR x\n\n   y\nER\nPT J\nER\nPT J\nSO Auk\nER\nPT J\nTI D\nCR z\nER\nPT J\nTI E\nER\nEF"
    assert read(save("a.txt", content)).columns.select(["title", "journal", "references"]).to_pydict() == {
        "title": ["A", "", "", "D", "E"],
        "journal": ["", "", "Auk", "", ""],
        "references": [["x", "y"], [], [], ["z"], []],
    }


def test_a_wrapped_pubmed_keyword_is_one_keyword():
    papers = read(save("a.nbib", PUBMED.replace("OT  - owls", "OT  - barn \n      owls")))
    assert papers.columns["keywords"].to_pylist() == ["barn owls; night"]


def test_a_readme_does_not_hide_a_folders_exports():
    save("all/README.txt", "Searched in May")
    save("all/savedrecs.txt", WOS)
    papers = read("all")
    assert papers.titles.to_pylist() == ["Owls at night"]
    assert papers.notes[0] == "all: left out 1 file of other kinds: README.txt"


@pytest.mark.parametrize("content", [WOS, SCOPUS_RIS, PUBMED], ids=["wos", "ris", "pubmed"])
@pytest.mark.parametrize(("plain", "typeset"), [(" ", "\xa0"), ("TI  -", "TI  –")])
def test_an_export_pasted_from_a_page_keeps_its_fields(content, plain, typeset):
    assert read(save("a.txt", content.replace(plain, typeset))).titles.to_pylist() == ["Owls at night"]
