import pytest

import gpusos
from tests.bibliography.records import collection

RECORDS = collection(
    {"id": "WOS:1", "title": "Swifts: a count", "accessions": ["UT:WOS:1", "PMID:55"], "doi": "10.1/Swift"},
    {"id": "55", "title": "Éditorial", "accessions": ["EID:2-s2.0-7"]},
    {"id": "doe2001", "title": "Editorial.", "accessions": ["PMID:66"]},
    {"id": "roe2002", "title": "", "doi": "10.1/swift", "accessions": ["PMID:55"], "abstract": "They fly"},
    {"id": "owls", "title": "", "doi": "https://doi.org/10.1/owl"},
)


@pytest.mark.parametrize(
    ("name", "position"),
    [("55", 1), ("UT:WOS:1", 0), ("66", 2), ("2-s2.0-7", 1), ("doi:10.1/OWL", 4), ("swifts - a COUNT.", 0)],
)
def test_a_document_is_found_by_its_id_or_else_by_any_other_name(name, position):
    assert gpusos.find(RECORDS, name) == position


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("editorial", r"2 documents have the title 'editorial': give one id \('55', 'doe2001'\)"),
        ("10.1/swift", "2 documents have the DOI .*dedupe them"),
        ("Swifts: a co", r"no document has .*did you mean 'Swifts: a count'\?"),
        ("a", "nor that DOI or title$"),
        ("", "no document has"),
        ("?", "no document has"),
    ],
)
def test_a_name_of_several_documents_or_of_none_is_refused(name, message):
    with pytest.raises(ValueError, match=message):
        gpusos.find(RECORDS, name)


@pytest.mark.parametrize("name", ["WOS:1", "PMID:55", "10.1/swift", "Swifts: a count", "roe2002"])
def test_the_names_of_a_removed_copy_find_the_kept_one(name, tmp_path):
    gpusos.Similarity(order=1).fit(gpusos.dedupe(RECORDS)).save(tmp_path / "model")
    unique = gpusos.read(tmp_path / "model")
    assert unique.ids[gpusos.find(unique, name)] == "roe2002"
