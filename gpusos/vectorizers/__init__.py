"""From texts to vectors. `protocol` says what a vectorizer does, and each kind has the file of its name.

Nothing here loads a library, so that the command line can list the kinds at once.
"""

from importlib import import_module
from typing import Any

# The name of a kind, in `--vectors` and in saved models, and its class.
KINDS = {
    "tfidf": "Tfidf",
    "lsa": "Lsa",
    "glsa": "Glsa",
    "lpp": "Lpp",
    "multilevel": "Multilevel",
}


def class_of(kind: str) -> Any:
    return getattr(import_module(f"{__name__}.{kind}"), KINDS[kind])


def kind_of(vectorizer: object) -> str | None:
    """None for any other class, a subclass included, as that may do anything."""
    kind = type(vectorizer).__module__.removeprefix(f"{__name__}.")
    return kind if KINDS.get(kind) == type(vectorizer).__name__ else None
