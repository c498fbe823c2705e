from tests.cli.conftest import write_documents
from tests.labelling.test_learning import topical


def test_every_document_gets_a_row(cli, tmp_path):
    texts, truth = topical(3, 20)
    rows = [(f"d{at}", text, f"c{truth[at]} " if at < 15 else "") for at, text in enumerate(texts)]
    path = write_documents(tmp_path / "notes.csv", [*rows, ("odd", "zebra", " ")], ("id", "text", "Topic"))
    outcome = cli("classify", path, "--label", "topic")
    assert [row["label"] for row in outcome.rows] == [*(f"c{own}" for own in truth), ""]
    assert [row["origin"] for row in outcome.rows] == ["given"] * 15 + ["predicted"] * 45 + [""]
    assert "accuracy 100.0%, on 15 given labels" in outcome.err and "no label for 1 document" in outcome.err
    assert cli("classify", path, "--label", "topic", "-o", tmp_path / "out.xlsx").status == 0
    assert "no column 'kind'" in cli("classify", path, "--label", "kind").err


def test_na_is_a_label_only_beside_empty_cells(cli, tmp_path):
    rows = [("a", "owls hunt", "EU"), ("b", "ships sail", "AS"), ("c", "ships dock", "NA")]
    outcome = cli("classify", write_documents(tmp_path / "r.csv", rows, ("id", "text", "area")), "--label", "area")
    assert [row["label"] for row in outcome.rows] == ["EU", "AS", "AS"] and "'NA' counts as no label" in outcome.err
    rows.append(("d", "owls nest", ""))
    outcome = cli("classify", write_documents(tmp_path / "r.csv", rows, ("id", "text", "area")), "--label", "area")
    assert [row["label"] for row in outcome.rows] == ["EU", "AS", "NA", "EU"] and "counts as a label" in outcome.err
