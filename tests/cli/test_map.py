import csv
import json
import sys
from xml.etree import ElementTree

import networkx
import numpy as np
import pytest
from matplotlib.image import imread

import gpusos
from tests.cli.conftest import DOCUMENTS, write_documents

AWKWARD = ("ship", '<b>"$\\x$" & \x0b</b>', "")  # a repeated id, markup, a control character, and no neighbour


@pytest.fixture(autouse=True)
def papers(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_documents(tmp_path / "papers.csv", [*DOCUMENTS, AWKWARD])


def test_csv_holds_the_librarys_layout_and_clusters(cli, papers, tmp_path):
    assert "2 clusters; 1 document in none" in cli("map", papers, "-o", "map.csv", "--seed", 4).err
    rows = list(csv.DictReader((tmp_path / "map.csv").read_text().splitlines()))
    assert list(rows[0]) == ["id", "x", "y", "cluster", "cluster_name", "title"]
    assert [row["id"] for row in rows] == ["007", "1e5", "NA", "ship", "storm", "ship"]
    assert [int(row["cluster"]) for row in rows] == [0, 0, 0, 1, 1, -1]
    points = gpusos.layout(gpusos.Similarity().fit(gpusos.read(papers)), seed=4)
    np.testing.assert_allclose([[float(row["x"]), float(row["y"])] for row in rows], points, rtol=1e-6)


def test_networks_hold_every_document_and_each_link_once(cli, papers, tmp_path):
    assert cli("map", papers, "-o", "map.gexf", "-o", "map.json").status == 0
    scores = gpusos.Similarity().fit(gpusos.read(papers)).matrix()
    expected = pytest.approx({(i, j): scores[i, j] for i, j in [(0, 1), (0, 2), (1, 2), (3, 4)]}, abs=1e-5)

    graph = networkx.read_gexf(tmp_path / "map.gexf", node_type=int)
    assert {(i, j): weight for i, j, weight in graph.edges(data="weight")} == expected
    assert [graph.nodes[5][name] for name in ("document", "label", "cluster")] == ["ship", '<b>"$\\x$" &  </b>', -1]
    assert "harbour" in graph.nodes[3]["cluster_name"]

    network = json.loads((tmp_path / "map.json").read_text())["network"]
    assert len(network["links"]) == 4
    assert {(link["source_id"] - 1, link["target_id"] - 1): link["strength"] for link in network["links"]} == expected
    assert [item.get("cluster") for item in network["items"]] == [1, 1, 1, 2, 2, None]
    assert "<" not in network["items"][5]["description"]
    assert graph.nodes[2]["viz"]["position"]["x"] == pytest.approx(10 * network["items"][2]["x"])


def test_pictures_show_the_heading_and_the_clusters(cli, papers, tmp_path):
    assert cli("map", papers, "-o", "map.svg", "-o", "map.PNG", "--name", AWKWARD[1]).status == 0
    words = " ".join(ElementTree.parse(tmp_path / "map.svg").getroot().itertext())
    assert all(part in words for part in ('<b>"$\\x$"', "6 documents", "harbour", "cheese"))
    assert imread(tmp_path / "map.PNG").shape[:2] == (1200, 1600)


def test_a_page_says_that_it_holds_texts_unless_it_does_not(cli, papers):
    assert "--titles-only" in cli("map", papers, "-o", "map.html").err
    assert "--titles-only" not in cli("map", papers, "-o", "map.html", "--titles-only").err


def test_a_saved_model_is_mapped_with_any_seed(cli, papers, tmp_path):
    cli("index", papers, "-o", "model")
    cli("map", papers, "-o", "direct.csv", "--seed", 2)
    cli("map", "model", "-o", "saved.csv", "--seed", 2)
    assert (tmp_path / "saved.csv").read_text() == (tmp_path / "direct.csv").read_text()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("-o map.bmp", ".gexf"),
        ("-o papers.csv", "one of the inputs"),
        ("-o map.csv --layout pca", "'isomap'"),
        ("-o map.csv --resolution 0", "resolution"),
        ("-o map.png", "pip install matplotlib"),
    ],
)
def test_mistakes_are_refused_before_the_input_is_read(cli, papers, monkeypatch, options, cause):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    outcome = cli("map", papers, *options.split())
    assert outcome.status == 1
    assert cause in outcome.err
    assert len(outcome.err.splitlines()) == 1


def test_citations_are_recorded_as_they_were_asked_for_and_cited_works_are_called_so(cli, tmp_path):
    record = "PT J\nTI Owls hunt\nCR Doe J, 2001, DATA\n   Roe B, 1999, BOOK\nUT WOS:{}\nER\n\n"
    (tmp_path / "a.txt").write_text("FN Web of Science\nVR 1.0\n" + "".join(map(record.format, range(3))) + "EF\n")
    notes = cli("map", "a.txt", "--by", "cocitation", "-o", "map.json").err
    assert all(part in notes for part in ("2 cited works in", "each dot is a cited work", "records that cite"))
    cli("map", "a.txt", "--by", "words:2", "--by", "coupling", "-o", "map.json")
    assert "gpusos map a.txt -o map.json --by words:2.0 --by coupling" in (tmp_path / "map.json").read_text()
