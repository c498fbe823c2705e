"""From texts to vectors. `protocol` says what a vectorizer does, and each kind has the file of its name.

Nothing here loads a library, so that the command line can list the kinds at once.
"""

from importlib import import_module
from typing import Any

# The name of a kind, in `--vectors` and in saved models, and its class.
KINDS = {
    "tfidf": "Tfidf",
    "encoder": "Encoder",
    "lsa": "Lsa",
    "glsa": "Glsa",
    "lpp": "Lpp",
    "multilevel": "Multilevel",
}
# Every kind that is saved with a model, and the full name of its class.
SAVED_KINDS = {kind: f"{__name__}.{kind}.{name}" for kind, name in KINDS.items()} | {
    "views": f"{__name__}.views.Views",
    "given": f"{__name__}.views.GivenVectors",
    "references": "gpusos.bibliography.citations.References",
}


def class_of(kind: str) -> Any:
    module, _, name = SAVED_KINDS[kind].rpartition(".")
    return getattr(import_module(module), name)


def kind_of(vectorizer: object) -> str | None:
    """None for any other class, a subclass included, as that may do anything."""
    own = f"{type(vectorizer).__module__}.{type(vectorizer).__name__}"
    return next((kind for kind, name in SAVED_KINDS.items() if name == own), None)
