"""What an approximate graph costs in quality, on real texts and embeddings."""

from pathlib import Path
from unittest.mock import patch

import gpusos
from benchmarks.harness.pages import table
from benchmarks.quality.neighbors import Task
from gpusos.engine.scores import approximate

K = 10


def precision(task: Task, model: gpusos.Similarity) -> float:
    """At 10, of all documents."""
    shared = (task.labels[found] * task.labels for found in model.neighbors(K).indices.T)
    return sum(float(labels.any(axis=1).mean()) for labels in shared) / K


def beside_exact(folder: Path) -> dict[str, str]:
    tasks = {
        "Debian": Task.on_words(folder, "debian"),
        "20 Newsgroups": Task.on_words(folder, "20newsgroups"),
        "Stack Overflow, embeddings": Task.on_embeddings(folder, "stackoverflow"),
    }
    rows = []
    for title, task in tasks.items():
        exact = gpusos.Similarity().fit(task.data)
        with patch.object(approximate, "LEAST_SAVING", 0):  # or these would be too small for a search
            searched = gpusos.Similarity(approximate=True).fit(task.data)
        figures = searched.plan.recall, precision(task, exact), precision(task, searched)
        rows.append([title, *(f"{figure:.3f}" for figure in figures)])
    return {"approximate": table(["Input", "Recall", "Precision at 10, exact", "Approximate"], rows)}
