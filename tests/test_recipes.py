"""The recipes that need the `recipes` extra, and skip without it. tests/test_manual.py runs the others."""

import numpy as np
import pytest

from tests.manual import DOCS, run_examples
from tests.manual_files import write_files

OPENING, *SECTIONS = (DOCS / "python.md").read_text(encoding="utf-8").split("\n## ")


def section(heading):
    (found,) = (text for text in SECTIONS if text.startswith(heading))
    return found


def run_recipe(heading):
    return run_examples(f"{OPENING}\n{section(heading)}")


def test_a_saved_model_of_embeddings_answers_with_titles(tmp_path, monkeypatch):
    pytest.importorskip("sentence_transformers")
    write_files(tmp_path)
    monkeypatch.chdir(tmp_path)
    names = run_recipe("Your own embeddings")
    papers, model = names["papers"], names["model"]
    topics = dict(zip(papers.titles.to_pylist(), papers.columns["topic"].to_pylist(), strict=True))
    assert [topics[title] for title in names["titles"].to_pylist()] == ["floods"] * 3
    tensor = names["encoder"].encode(papers.texts.to_pylist(), convert_to_tensor=True)
    np.testing.assert_allclose(model.matrix(tensor), model.matrix(papers.vectors), atol=1e-4)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_umap():
    pytest.importorskip("umap")
    points = run_recipe("UMAP")["points"]
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    assert max(distances[:3, :3].max(), distances[3:, 3:].max()) < distances[:3, 3:].min()
