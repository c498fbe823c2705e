"""Words and embeddings together, beside each alone; and the encoders that the default was chosen among."""

from pathlib import Path

import gpusos
from benchmarks.harness.pages import table
from benchmarks.quality import minilm
from benchmarks.quality.corpora import TITLES, corpus, sample
from benchmarks.quality.neighbors import Figures, Task, figure_table

ENCODED = 1_000  # documents
ENCODERS = (
    "sentence-transformers/all-MiniLM-L6-v2",
    "sentence-transformers/all-mpnet-base-v2",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "intfloat/e5-small-v2",
)


def views(folder: Path) -> dict[str, str]:
    def figures(name: str) -> dict[str, Figures]:
        documents, embeddings = minilm.documents(folder, name), minilm.embeddings(folder, name)
        task, both = Task(documents, documents), gpusos.Views([(gpusos.Tfidf(), 2), (embeddings, 1)])
        return {
            "Words": task.of(),
            "Embeddings": Task(embeddings, documents).of(),
            "Both, 2 : 1": task.of(vectorizer=both),
        }

    return {"views": figure_table((title, figures(name)) for name, title in TITLES.items() if name != "debian")}


def encoders(folder: Path) -> dict[str, str]:
    """On short texts, which a CPU encodes in minutes. It needs the extra `encoders`."""
    whole = corpus(folder, "banking77")
    documents = whole.take(sample(len(whole), ENCODED))
    figures = (Task(documents, documents).of(vectorizer=gpusos.Encoder(model)) for model in ENCODERS)
    cells = (" / ".join(f"{1000 * figure:.0f}" for figure in own) for own in figures)
    return {"encoders": table([Path(model).name for model in ENCODERS], [[*cells]])}
