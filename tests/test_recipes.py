"""The recipes that need the `recipes` extra, and skip without it. tests/test_manual.py runs the others."""

import subprocess
import sys

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from tests.manual import DOCS, blocks_of, run_examples, run_python
from tests.manual_files import write_files

OPENING, *SECTIONS = (DOCS / "recipes.md").read_text(encoding="utf-8").split("\n## ")


def section(heading):
    (found,) = (text for text in SECTIONS if text.startswith(heading))
    return found


def run_recipe(heading):
    return run_examples(f"{OPENING}\n{section(heading)}")


def test_sentence_embeddings():
    pytest.importorskip("sentence_transformers")
    names = run_recipe("Sentence embeddings")
    tensor = names["encoder"].encode(names["texts"], convert_to_tensor=True)
    np.testing.assert_allclose(names["model"].matrix(tensor), names["model"].matrix(), atol=1e-4)


@pytest.mark.filterwarnings("ignore:Graph is not fully connected")
def test_embeddings_are_clustered_and_saved_and_another_process_gets_titles(tmp_path, monkeypatch):
    pytest.importorskip("sentence_transformers")
    write_files(tmp_path)
    monkeypatch.chdir(tmp_path)
    first, later = blocks_of(section("Embed, cluster"))
    run_python(first, names := {})
    columns = names["papers"].columns.to_pydict()
    assert adjusted_rand_score(columns["topic"], names["labels"]) == 1
    printed = subprocess.run([sys.executable, "-c", later.code], capture_output=True, text=True, check=True).stdout
    topics = dict(zip(columns["title"], columns["topic"], strict=True))
    assert [topics[title] for title in printed.splitlines()] == ["floods"] * 3


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_umap():
    pytest.importorskip("umap")
    points = run_recipe("UMAP")["points"]
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    assert max(distances[:3, :3].max(), distances[3:, 3:].max()) < distances[:3, 3:].min()
