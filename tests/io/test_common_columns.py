import json
from dataclasses import replace

import pyarrow as pa
import pytest

from gpusos import Similarity, read
from gpusos.bibliography.tables import table_of
from gpusos.io.bibliography import COMMON_COLUMNS, own_columns
from gpusos.io.writing import TABLE_SUFFIXES, write_table
from tests.io.files import save

PAPER = {"title": "Owls", "year": "2020", "journal": "Auk", "volume": "7", "issue": "2", "pages": "12-19"}
OPENALEX = {
    "id": "W1",
    "display_name": "Owls",
    "publication_year": 2020,
    "type": "article",
    "cited_by_count": 5,
    "authorships": [{"author": {"display_name": "Cy Li"}}, {"author": {"display_name": "Bo Wu"}}],
    "primary_location": {"source": {"display_name": "Auk"}},
    "biblio": {"volume": "7", "issue": "2", "first_page": "12", "last_page": "19"},
    "abstract_inverted_index": {"hunt": [1, 3], "They": [0], "and": [2]},
    "referenced_works": ["W8", "W9"],
}
# Under each file's name: its text, and its id, authors, citations and type.
SOURCES = {
    "wos.txt": (
        "PT J\nAU Li, C\n   Wu, B\nTI Owls\nSO Auk\nDT Article\nEM li@example.org\nTC 5\nPY 2020\nVL 7\nIS 2\n"
        "BP 12\nEP 19\nUT WOS:0001\nAD here\nER\n",
        ("WOS:0001", "Li, C; Wu, B", "5", "Article"),
    ),
    "wos.csv": (
        'Publication Type,Authors,Article Title,Source Title,Document Type,"Times Cited, WoS Core",Publication Year,'
        "Volume,Issue,Start Page,End Page,UT (Unique WOS ID)\n"
        'J,"Li, C; Wu, B",Owls,Auk,Article,5,2020,7,2,12,19,WOS:0001\n',
        ("WOS:0001", "Li, C; Wu, B", "5", "Article"),
    ),
    "scopus.csv": (
        "Authors,Title,Year,Source title,Volume,Issue,Page start,Page end,Cited by,Document Type,Source,EID\n"
        '"Li C., Jr., Wu B.",Owls,2020,Auk,7,2,12,19,5,Review,Scopus,2-s2.0-5\n',
        ("2-s2.0-5", "Li C., Jr.; Wu B.", "5", "Review"),
    ),
    "scopus.ris": (
        "TY  - JOUR\nTI  - Owls\nT2  - Auk\nVL  - 7\nIS  - 2\nSP  - 12\nEP  - 19\nPY  - 2020\nAU  - Li, C.\n"
        "AU  - Food and Drug Office\nAD  - there\nN1  - Cited By :5\nM3  - Review\nER  - \n",
        ("1", "Li, C.; Food and Drug Office", "5", "Review"),
    ),
    "a.bib": (
        "@article{li, title={Owls}, author={Li, C. and\n {Food and Drug Office}}, journal={Auk}, year=2020, volume=7,"
        " number={2}, pages={12--19}, note={cited By 5}}",
        ("li", "Li, C.; Food and Drug Office", "5", "article"),
    ),
    "pubmed.nbib": (
        "PMID- 77\nOWN - NLM\nIS  - 1879-0038\nVI  - 7\nIP  - 2\nDP  - 2020 Jan\nTI  - Owls\nPG  - 12-19\n"
        "FAU - Li, Cy\n"
        "AU  - Li C\nAD  - li@example.org\nFAU - Wu, Bo\nAU  - Wu B\nPT  - Review\nJT  - Auk\nSO  - Auk. 2020.\n",
        ("77", "Li, Cy; Wu, Bo", "", "Review"),
    ),
    "pubmed.csv": (
        "PMID,Title,Authors,Citation,First Author,Journal/Book,Publication Year\n"
        '77,Owls,"Li C, Wu B.",Auk. 2020 Jan 15;7(2):12-19. doi: 10.1/a.,Li C,Auk,2020\n',
        ("77", "Li C; Wu B", "", ""),
    ),
    "zotero.csv": (
        "Key,Item Type,Publication Year,Author,Title,Publication Title,Pages,Issue,Volume,Type\n"
        'AB12,journalArticle,2020,"Li, Cy; Wu, Bo",Owls,Auk,12–19,2,7,\n',
        ("AB12", "Li, Cy; Wu, Bo", "", "journalArticle"),
    ),
    "rayyan.csv": (
        "key,title,year,journal,volume,issue,pages,authors,pubmed_id,pmc_id\n"
        'rayyan-1,Owls,2020,Auk,7,2,12-19,"Li, C and Wu, B",,\n',
        ("rayyan-1", "Li, C; Wu, B", "", ""),
    ),
    "refworks.csv": (
        'Ref ID,Reference Type,"Authors, Primary",Title Primary,Periodical Full,Pub Year,Volume,Issue,Start Page,'
        'Other Pages\n4,Journal Article,"Li,C.;Wu,B.",Owls,Auk,2020,7,2,12,19\n',
        ("4", "Li,C.; Wu,B.", "", "Journal Article"),
    ),
    "dimensions.csv": (
        "About the data: exported in May\n"
        "Publication ID,PMID,Title,Source title,PubYear,Volume,Issue,Pagination,Publication Type,Authors,Times cited\n"
        'pub.1,77,Owls,Auk,2020,7,2,12-19,Article,"Li, Cy; Wu, Bo",5\n',
        ("pub.1", "Li, Cy; Wu, Bo", "5", "Article"),
    ),
    "lens.csv": (
        "Lens ID,Title,Publication Year,Publication Type,Source Title,Author/s,Volume,Issue Number,Start Page,End Page,"
        "Citing Works Count\n000-1,Owls,2020,journal article,Auk,Cy Li; Bo Wu,7,2,12,19,5\n",
        ("000-1", "Cy Li; Bo Wu", "5", "journal article"),
    ),
    "openalex.csv": (
        "id,display_name,publication_year,type,cited_by_count,authorships.author.display_name,"
        "primary_location.source.display_name,biblio.volume,biblio.issue,biblio.first_page,biblio.last_page,"
        "referenced_works\nW1,Owls,2020,article,5,Cy Li|Bo Wu,Auk,7,2,12,19,W8|W9\n",
        ("W1", "Cy Li; Bo Wu", "5", "article"),
    ),
    "openalex.json": (json.dumps({"results": [OPENALEX]}), ("W1", "Cy Li; Bo Wu", "5", "article")),
    "own.csv": (
        "id,title,author,year,journal,volume,number,pages,topic\n"
        'x,Owls,"Li, C and Wu, B",2020,Auk,7,2,12 -- 19,birds\n',
        ("x", "Li, C; Wu, B", "", ""),
    ),
}


def read_sources(*names):
    return read([save(name, SOURCES[name][0]) for name in names])


@pytest.mark.parametrize("name", SOURCES)
def test_every_source_has_the_common_columns_first(name):
    papers = read_sources(name)
    id, authors, citations, kind = SOURCES[name][1]
    expected = {**PAPER, "authors": authors, "citations": citations, "type": kind, "source_file": name}
    assert (papers.ids, papers.columns.select(list(expected)).to_pylist()) == ([id], [expected])
    assert [name for name in papers.columns.column_names if name != "id"][:15] == list(COMMON_COLUMNS)


def test_openalex_has_its_references_and_abstract():
    columns = read_sources("openalex.csv", "openalex.json").columns
    assert columns["references"].to_pylist() == [["W8", "W9"]] * 2
    assert columns["abstract"].to_pylist() == ["", "They hunt and hunt"]


def test_tags_of_two_databases_never_share_a_column():
    columns = read_sources("wos.txt", "pubmed.nbib", "scopus.ris", "wos.txt").columns
    assert columns.select(["AD (Web of Science)", "AD (PubMed)", "AD (RIS)", "IS"]).to_pydict() == {
        "AD (Web of Science)": ["here", None, None, "here"],
        "AD (PubMed)": [None, "li@example.org", None, None],
        "AD (RIS)": [None, None, "there", None],
        "IS": [None, "1879-0038", None, None],
    }


def test_a_column_that_says_more_than_the_common_one_is_kept():
    papers = read(save("a.csv", "title,journal,year,citations,accessions\nOwls,Auk,in press,many,AB0123\n"))
    names = ["year", "citations", "accessions"]
    assert papers.columns.select(names).to_pylist() == [{"year": "", "citations": "", "accessions": []}]
    assert [papers.columns[f"original {name}"][0].as_py() for name in names] == ["in press", "many", "AB0123"]


def test_a_users_further_references_stay():
    papers = read(save("a.csv", "title,journal,more references\nOwls,Auk,ask Li\n"))
    assert papers.columns["more references"].to_pylist() == ["ask Li"]


def test_whole_numbers_that_pandas_wrote_with_a_point():
    papers = read(save("a.csv", "title,journal,year,volume,issue,pages\nOwls,Auk,2020.0,7.0,2.0,12-19\n"))
    assert (papers.columns.select(list(PAPER)).to_pylist(), own_columns(papers)) == ([PAPER], [])


def test_a_table_that_is_not_of_publications_is_unchanged():
    papers = read(save("a.csv", "title,author,date,text\nOwls,cy,2020-01-01,They hunt\n"))
    assert papers.columns.column_names == ["title", "author", "date", "text"]


@pytest.mark.parametrize("suffix", TABLE_SUFFIXES)
def test_a_table_that_we_wrote_reads_back_the_same(suffix):
    papers = read_sources(*SOURCES)
    write_table(table_of(papers, suffix), f"merged{suffix}")
    again = read(f"merged{suffix}")
    assert again.ids == papers.ids
    assert again.columns.select(COMMON_COLUMNS).to_pylist() == papers.columns.select(COMMON_COLUMNS).to_pylist()
    assert own_columns(again) == []


@pytest.mark.parametrize("name", [name for name in SOURCES if name != "own.csv"])
def test_an_export_has_no_columns_of_the_users_even_once_written(name):
    papers = read_sources(name)
    write_table(table_of(papers, ".csv"), "merged.csv")
    unmarked = replace(papers, columns=pa.table(papers.columns.columns, names=papers.columns.column_names))
    assert own_columns(papers) == own_columns(unmarked) == own_columns(read("merged.csv")) == []


def test_a_users_columns_are_known_after_joining_and_saving():
    papers = read_sources("wos.txt", "own.csv", "pubmed.nbib")
    Similarity(device="cpu").fit(papers).save("model")
    assert own_columns(papers) == own_columns(read("model")) == ["author", "number", "topic"]
