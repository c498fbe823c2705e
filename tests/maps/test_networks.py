import json

import pyarrow as pa
import pytest

import gpusos
from tests.maps.samples import papers


@pytest.fixture
def items(tmp_path):
    def items(collection):
        gpusos.write_map(gpusos.Similarity(device="cpu").fit(collection), tmp_path / "map.json")
        return json.loads((tmp_path / "map.json").read_text(encoding="utf-8"))["network"]["items"]

    return items


def test_vosviewer_gets_citations_years_and_addresses(items):
    item = items(papers())[3]
    assert (item["label"], item["url"]) == ("Author1 (2001)", "https://doi.org/10.1234/%3C3%3E")
    assert (item["weights"], item["scores"]) == ({"Citations": 30}, {"Pub. year": 2001, "Citations": 30})


def test_labels_are_the_first_surname_and_the_year(items):
    labels = {
        "MURATA, T; DOE, J": "Murata (1989a)",
        "Murata T.; Doe J.": "Murata (1989b)",
        "van der Aalst W.M.P.": "van der Aalst (1989)",
        "Ludwig van Beethoven": "van Beethoven (1989)",
        "Ada B. Lovelace": "Lovelace (1989)",
        "LI XY": "Li (1989)",
        "": "A title",
    }
    titles, columns = pa.array(["A title"] * 7), pa.table({"authors": list(labels), "year": ["1989"] * 7})
    found = items(gpusos.Collection(list("abcdefg"), titles, titles, columns=columns))
    assert [item["label"] for item in found] == list(labels.values())


def test_cited_works_are_labelled_from_their_references(items):
    cited = [
        "MURATA T, 1989, P IEEE, V77, P541",
        "Doe, J.A., A title (2001) J. Data, 12 (3), pp. 34-56",
        "(2004) A Book",
    ]
    found = items(gpusos.cocitation(gpusos.Collection(["a", "b"], columns=pa.table({"references": [cited] * 2}))))
    assert {item["label"] for item in found} == {"Murata (1989)", "Doe (2001)", "(2004) A Book"}
    assert found[0]["weights"] == {"Citations": 2}
