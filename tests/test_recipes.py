"""The recipes that need the `recipes` extra, and skip without it. tests/test_manual.py runs the others."""

import numpy as np
import pytest

from tests.manual import DOCS, run_examples


def run_recipe(heading):
    opening, *sections = (DOCS / "recipes.md").read_text(encoding="utf-8").split("\n## ")
    (section,) = (section for section in sections if section.startswith(heading))
    return run_examples(f"{opening}\n{section}")


def test_sentence_embeddings():
    pytest.importorskip("sentence_transformers")
    names = run_recipe("Sentence embeddings")
    tensor = names["encoder"].encode(names["texts"], convert_to_tensor=True)
    np.testing.assert_allclose(names["model"].matrix(tensor), names["model"].matrix(), atol=1e-4)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_umap():
    pytest.importorskip("umap")
    points = run_recipe("UMAP")["points"]
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    assert max(distances[:3, :3].max(), distances[3:, 3:].max()) < distances[:3, 3:].min()
