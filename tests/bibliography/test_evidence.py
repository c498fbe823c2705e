"""The verdict on two publications."""

import pytest

import gpusos
from tests.bibliography.records import collection

TITLE = "Vitamin C supplements and fracture risk in older women"
ABSTRACT = "We followed 412 women for five years, and counted their fractures in hospital registers."
CITED = {"title": TITLE, "authors": "Müller, Anna; Roe, B.", "year": "2019", "journal": "Journal of Bone Research"}
PLACED = CITED | {"volume": "12", "issue": "3", "pages": "182-193"}
FULL = PLACED | {"doi": "10.1/a", "abstract": ABSTRACT}
ABSTRACT_IN_SUPPLEMENT = FULL | {"issue": "Suppl. 1", "pages": "S12", "abstract": ""}


def verdict(one, other):
    tables = [gpusos.duplicates(collection(*pair), device="cpu") for pair in ((one, other), (other, one))]
    assert tables[0]["verdict"] == tables[1]["verdict"]
    return "".join(tables[0]["verdict"].to_pylist()) or "apart"


@pytest.mark.parametrize(
    "change",
    [
        {"title": TITLE.upper() + "."},
        {"title": f"[{TITLE}]. [Review] [30 refs] [German]"},
        {"title": TITLE.replace("C", "<i>C</i>").replace("and", "&")},
        {"title": f"{TITLE}: a cohort study"},
        {"title": TITLE.replace("fracture", "fractrue")},
        {"title": TITLE[:44]},
        {"authors": "Mueller A; Roe B"},
        {"authors": "Muller A. K.Roe B."},
        {"authors": "Anna, Müller"},
        {"authors": "Anna Müller and Bob Roe"},
        {"authors": "[Anonymous]"},
        {"journal": "J Bone Res"},
        {"journal": "JBR", "pages": ""},
        {"volume": "12 (3)", "issue": "", "pages": "182-93"},
        {"pages": "12-Mar"},
        {"year": "2020"},
        {"volume": "", "issue": "", "pages": ""},
    ],
)
def test_the_habits_of_databases_do_not_part_copies(change):
    assert verdict(PLACED, PLACED | change) == "same"


@pytest.mark.parametrize(
    "change",
    [
        {"title": TITLE.replace("C", "D")},
        {"title": TITLE.replace("older women", "older men")},
        {"title": TITLE.replace("and", "and not")},
        {"title": f"Erratum: {TITLE}"},
        {"title": f"{TITLE} (vol 12, pg 182, 2019)"},
        {"title": f"{TITLE} - Reply"},
        {"authors": "Poe, C."},
        {"year": "2021"},
        {"doi": "10.1/preprint"},
        {"doi": "", "pages": "301-310"},
        {"doi": "", "issue": "4", "abstract": ""},
        {"doi": "", "journal": "Bone", "volume": "40", "issue": "", "pages": "S12"},
    ],
)
def test_one_field_that_contradicts_leaves_a_doubt(change):
    assert verdict(FULL, FULL | change) == "doubtful"


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        ({"title": "Knees", "doi": "10.1/a"}, {"title": "Salt", "doi": "10.1/a"}, "doubtful"),
        (ABSTRACT_IN_SUPPLEMENT, ABSTRACT_IN_SUPPLEMENT | {"title": "Salt at night", "authors": "Poe, C."}, "apart"),
        (ABSTRACT_IN_SUPPLEMENT, ABSTRACT_IN_SUPPLEMENT | {"title": f"{TITLE} with diabetes"}, "doubtful"),
        (ABSTRACT_IN_SUPPLEMENT, ABSTRACT_IN_SUPPLEMENT | {"pages": "S40"}, "doubtful"),
        ({"title": "", "doi": "10.1/a"}, {"title": "Salt", "doi": "10.1/a"}, "doubtful"),
        (FULL, FULL | {"title": ""}, "same"),
        ({"title": TITLE, "year": "2019"}, {"title": TITLE, "year": "2019"}, "doubtful"),
        ({"title": TITLE, "year": "2019"}, {"title": TITLE, "doi": "10.1/a"}, "doubtful"),
        ({"title": "Swifts", "year": "2019"}, {"title": "Swifts", "year": "2019"}, "doubtful"),
        (CITED | {"title": "Swifts"}, CITED | {"title": "Swifts"}, "same"),
        (CITED | {"title": "Letter to the editor"}, CITED | {"title": "Letter to the editor"}, "doubtful"),
        (PLACED | {"title": "Editorial"}, PLACED | {"title": "Editorial"}, "same"),
        (PLACED | {"title": "Editorial"}, PLACED | {"title": "Editorial", "volume": "13", "year": "2020"}, "apart"),
        (FULL, {"title": TITLE, "abstract": ABSTRACT, "year": "2024", "doi": "10.1/b"}, "apart"),
        (CITED | {"issue": "3"}, CITED | {"issue": "3", "title": f"{TITLE}: a cohort study"}, "same"),
        (CITED, CITED | {"title": f"{TITLE}. Part II"}, "doubtful"),
        (CITED, CITED | {"title": f"{TITLE}: study protocol"}, "doubtful"),
        (CITED | {"title": f"{TITLE}: part 1"}, CITED | {"title": f"{TITLE}: part 2"}, "doubtful"),
        (CITED | {"title": f"{TITLE}: part I"}, CITED | {"title": f"{TITLE}: part II"}, "doubtful"),
        (CITED | {"title": f"{TITLE} at 2.5 mg"}, CITED | {"title": f"{TITLE} at 25 mg"}, "doubtful"),
        (CITED | {"title": f"HER2+ {TITLE}"}, CITED | {"title": f"HER2- {TITLE}"}, "doubtful"),
        (CITED | {"title": f"Typical {TITLE}"}, CITED | {"title": f"Atypical {TITLE}"}, "doubtful"),
        (
            CITED | {"title": "Haemolytic tumours and TNF-α"},
            CITED | {"title": "Hemolytic tumors and TNF alpha"},
            "same",
        ),
        (CITED | {"title": "维生素与老年妇女的骨折风险"}, CITED | {"title": "维生素与老年妇女的骨折风险。"}, "same"),
        (CITED | {"type": "Article"}, CITED | {"type": "Conference Abstract"}, "doubtful"),
        (CITED | {"abstract": ABSTRACT}, CITED | {"abstract": f"BACKGROUND: {ABSTRACT}"}, "same"),
        (CITED | {"abstract": ABSTRACT}, CITED | {"abstract": ABSTRACT.replace("412", "530")}, "doubtful"),
        (CITED | {"accessions": ["EID:1"]}, CITED | {"accessions": ["UT:2"]}, "same"),
        (CITED | {"accessions": ["EID:1"]}, CITED | {"accessions": ["EID:2"]}, "doubtful"),
        (FULL | {"accessions": ["EID:1"]}, FULL | {"accessions": ["EID:2"]}, "same"),
        (FULL | {"pages": "1-12"}, FULL | {"pages": "e106482", "doi": ""}, "same"),
        (FULL, {"title": TITLE, "abstract": ABSTRACT}, "same"),
        ({"title": TITLE}, {"title": TITLE, "abstract": ABSTRACT}, "doubtful"),
        ({"id": "7", "doi": "NA"}, {"id": "7", "doi": "NA"}, "apart"),
    ],
)
def test_no_single_thing_is_enough(one, other, expected):
    assert verdict(one, other) == expected


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ({}, {"title": f"{TITLE}: long-term follow-up"}),
        ({}, {"title": f"Data from: {TITLE}"}),
        ({"title": f"Nitrate, {TITLE}"}, {"title": f"Nitrite, {TITLE}"}),
        (PLACED, PLACED | {"title": f"{TITLE}: a reply to Poe"}),
        (PLACED, PLACED | {"title": f"Expression of concern: {TITLE}"}),
        (PLACED, PLACED | {"title": f"Summary for patients. {TITLE}"}),
        ({}, {"type": "Published Erratum"}),
        ({"journal": "Lancet"}, {"journal": "Lancet Oncology"}),
        ({"issue": "January"}, {"issue": "Feb."}),
        ({"volume": "XII"}, {"volume": "XIII"}),
        ({"pages": "iii-vii"}, {"pages": "xiv"}),
        (PLACED, {"volume": "12", "issue": "Suppl. 1"}),
        (FULL, FULL | {"issue": "9", "pages": "900"}),
        ({"title": "Editor's comments on the state of the field"},) * 2,
        ({"journal": ""}, {"issue": "Suppl. 1", "pages": "S12"}),
        ({"journal": ""}, {"title": f"{TITLE} [abstract]"}),
        ({"journal": "", "type": "JOUR"}, {"type": "CONF"}),
        ({"authors": "Doe J; Roe B; Day C"}, {"authors": "Doe J; Day C"}),
        ({"journal": "", "authors": "Wang, Li"}, {"authors": "Wang Y"}),
        ({"journal": "", "authors": "Doe J; Roe B; Day C"}, {"authors": "Doe J; Roe B; Dean C"}),
    ],
)
def test_a_related_work_of_the_same_year_is_only_doubtful(one, other):
    assert verdict(CITED | one, CITED | other) == "doubtful"


@pytest.mark.parametrize("authors", ["Mueller AK; Roe B", "Anna Müller and Bob Roe", "MULLER A", "Müller et al."])
def test_title_authors_and_year_need_the_journal(authors):
    assert verdict(CITED, CITED | {"authors": authors}) == "same"
    assert verdict(CITED, CITED | {"authors": authors, "journal": ""}) == "doubtful"


def test_the_reason_and_the_score_name_and_count_the_fields():
    other = PLACED | {"journal": "Bone", "volume": "40", "issue": "", "pages": "S12"}
    (row,) = gpusos.duplicates(collection(PLACED, other)).to_pylist()
    assert (row["reason"], row["score"]) == ("same title, authors, year; other journal, volume, pages", 0.5)
    assert (row["pages"], row["other_pages"]) == ("182-193", "S12")
