"""What made a page, a picture or a report: the version, the input and the settings.

These files are passed on. So files are named without their folders, and a setting that may hold words of the texts,
such as a background or a list of stop words, is only counted.
"""

import os
from collections.abc import Mapping, Sized
from dataclasses import dataclass, field
from numbers import Real
from pathlib import Path, PureWindowsPath
from typing import Any

from gpusos import __version__
from gpusos.base.checks import Estimator
from gpusos.base.errors import counted
from gpusos.bibliography.citations import References
from gpusos.bibliography.fields import CITING_TITLES, has_field, inputs_of
from gpusos.collection import Collection
from gpusos.inputs import is_sparse
from gpusos.vectorizers import kind_of
from gpusos.vectorizers.tfidf import Tfidf
from gpusos.vectorizers.views import Views

CITED_WORK = "cited work"
_OF_THE_MACHINE = ("device", "threads", "memory", "progress", "client", "checkpoint")
_MOST_FILES = 8


@dataclass(frozen=True)
class Provenance:
    input: str = ""  # such as "50 documents from scopus.csv"
    settings: dict[str, str] = field(default_factory=dict)
    methods: str = ""  # a paragraph for a paper
    command: str = ""  # if it was made from the command line

    def facts(self) -> dict[str, str]:
        facts = {
            "Version": f"gpusos {__version__}",
            "Input": self.input,
            "Settings": ", ".join(f"{name}={value}" for name, value in self.settings.items()),
            "Command": self.command,
        }
        return {name: fact for name, fact in facts.items() if fact}

    def __str__(self) -> str:
        return "\n".join(f"{name}: {fact}" for name, fact in self.facts().items())


def unit_of(collection: Collection | None) -> str:
    """What one row of a collection is."""
    return CITED_WORK if collection is not None and has_field(collection, CITING_TITLES) else "document"


def input_of(collection: Collection | None, count: int) -> str:
    sources = () if collection is None else inputs_of(collection)
    files = sorted({without_folders(Path(source)) for source in sources})
    if len(files) > _MOST_FILES:
        files[_MOST_FILES - 1 :] = [f"{len(files) - _MOST_FILES + 1:,} more files"]
    return counted(count, unit_of(collection)) + f" from {', '.join(files)}" * bool(files)


def without_folders(value: object) -> str:
    """A string may be a path, as the name of a language model may."""
    text = str(value)
    is_rooted = text.startswith(("~", "./", "../")) or PureWindowsPath(text).anchor
    if isinstance(value, os.PathLike) or is_rooted or os.path.lexists(text):
        return PureWindowsPath(text).name or "."  # which knows both kinds of separator
    return text


def settings_of(params: Mapping[str, Any]) -> dict[str, str]:
    return {name: _spelt(value) for name, value in params.items() if name not in _OF_THE_MACHINE}


def _spelt(value: Any) -> str:
    value = getattr(value, "as_given", value)
    if value is None or isinstance(value, Real):
        return str(value)
    if isinstance(value, str | os.PathLike):
        return without_folders(value)
    if isinstance(value, Estimator):
        params = settings_of(value.get_params(deep=False))
        return f"{type(value).__name__}({', '.join(f'{name}={each}' for name, each in params.items())})"
    if isinstance(value, tuple) and len(value) == 2 and isinstance(value[1], Real):  # a view and its weight
        return f"({_spelt(value[0])}, {value[1]})"
    if isinstance(value, list | tuple) and any(isinstance(each, Estimator | tuple) for each in value):
        return f"[{', '.join(map(_spelt, value))}]"
    if hasattr(value, "shape"):
        return f"<array of shape {tuple(value.shape)}>"
    return f"<{counted(len(value), 'item')}>" if isinstance(value, Sized) else type(value).__name__


def first_order_in_words(collection: Collection | None, vectorizer: Any, precomputed: bool) -> str:
    """A sentence for a methods paragraph. `vectorizer` is fitted, or None if there was none."""
    if precomputed:
        return "First-order similarities were given, not computed."
    if isinstance(vectorizer, Views):
        views = zip(vectorizer.views_, vectorizer.weights_, strict=True)
        parts = " and of ".join(f"{_vectors_in_words(view)} ({weight:.0%})" for view, weight in views)
        return f"First-order similarity was the weighted mean of the cosines of {parts}."
    if vectorizer is not None:
        compared = _vectors_in_words(vectorizer)
    elif unit_of(collection) == CITED_WORK:
        compared = "the sets of records that cite two works (co-citation)"
    elif collection is not None and has_field(collection, "references") and is_sparse(collection.vectors):
        compared = "the sets of works that two documents cite (bibliographic coupling)"
    else:
        compared = "the given vectors"
    return f"First-order similarity was the cosine of {compared}."


def _vectors_in_words(vectorizer: Any) -> str:
    given = getattr(vectorizer, "as_given", vectorizer)
    if isinstance(given, Tfidf):
        terms = "character trigrams" if given.analyzer == "char" else "word stems" if given.stem else "words"
        return f"TF-IDF vectors of the texts' {terms}"
    if isinstance(given, References):
        return "the sets of cited works (bibliographic coupling)"
    if (kind := kind_of(given)) == "encoder":
        return f"the texts' embeddings by {_spelt(given.model)}"
    return f"{kind.upper() if kind in ('lsa', 'glsa', 'lpp') else type(given).__name__} vectors"
