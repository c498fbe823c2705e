"""A vectorizer in a manifest, as its kind and its settings. A new kind leaves the format's version as it is."""

import os
from dataclasses import dataclass
from typing import Any, NoReturn

from gpusos.base.archive import Archive, Entry, require, require_shape
from gpusos.base.errors import InputError
from gpusos.saving.manifest import NewerFormatError
from gpusos.vectorizers import SAVED_KINDS, class_of, kind_of
from gpusos.vectorizers.protocol import Foreign, Vectorizer

_FOR_FITTING_ONLY = ("background", "graph", "vectors")  # the model records just that there was one
_SINCE_FORMAT_2 = ("language", "stem", "analyzer")  # a model without them has their defaults


@dataclass(frozen=True)
class MissingVectorizer:
    """Holds the place of a foreign vectorizer that was not passed to `load`."""

    name: str

    def transform(self, texts: Any) -> NoReturn:
        raise InputError(
            f"texts need this model's vectorizer, a {self.name}, which is not saved with it: "
            "pass it again, fitted as it was, as in gpusos.load(path, vectorizer=...)"
        )

    fit_transform = transform


@dataclass(frozen=True)
class NotSaved:
    """Holds the place of a background or a graph, so that a new fit cannot quietly do without it."""

    name: str

    def __iter__(self, *_: Any) -> NoReturn:
        raise InputError(f"the {self.name} was not saved with the model: to fit anew, set vectorizer__{self.name}")

    fit = neighbors = __iter__


def describe(vectorizer: Any) -> Entry | None:
    if vectorizer is None:
        return None
    if kind := _saved_kind(vectorizer):
        settings = {name: _stored(name, value) for name, value in vectorizer.saved_values().items()}
        return {"kind": kind, "settings": settings}
    name = vectorizer.name if isinstance(vectorizer, MissingVectorizer) else type(vectorizer).__name__
    return {"kind": "foreign", "name": name}


def described(entry: Entry | None, foreign: Any) -> Any:
    """The vectorizer before fitting. `foreign` is what the user passed to `load`."""
    require_shape("vectorizer", entry, (None, {"kind": str}))
    if entry is None:
        return None
    if entry["kind"] == "foreign":
        require_shape("name", entry["name"], str)
        return MissingVectorizer(entry["name"]) if foreign is None else foreign
    if entry["kind"] not in SAVED_KINDS:
        raise NewerFormatError(f"its vectorizer is of the unknown kind {entry['kind']!r}")
    require_shape("settings", entry["settings"], dict)
    kind = class_of(entry["kind"])
    names = (name for name in kind.saved_settings if name in entry["settings"] or name not in _SINCE_FORMAT_2)
    return kind(**{name: _restored(name, entry["settings"][name]) for name in names})


def write_vectorizer(archive: Archive, vectorizer: Vectorizer | None) -> Entry | None:
    if vectorizer is None or (entry := describe(vectorizer.as_given)) is None:
        return None
    if entry["kind"] == "foreign":
        return entry | {"on_matrix": not vectorizer.reads_texts}
    vectorizer.write(archive)
    return entry


def read_vectorizer(archive: Archive, entry: Entry | None, foreign: Any, width: int, texts: Any) -> Vectorizer | None:
    vectorizer = described(entry, foreign)
    if entry and entry["kind"] == "foreign":
        return vectorizer if isinstance(vectorizer, Vectorizer) else Foreign(vectorizer, entry.get("on_matrix") is True)
    if entry:
        require(_saved_kind(vectorizer), f"its {entry['kind']} is not weighted by a tfidf, or has a foreign view")
        vectorizer.read(archive, width)
        if vectorizer.weighting:
            vectorizer.weighting.find_pruned_in(texts)
    return vectorizer


def _saved_kind(vectorizer: Any) -> str | None:
    """Around a foreign vectorizer, one of ours is foreign as a whole."""
    if (kind := kind_of(vectorizer)) is None:
        return None
    inner = [_saved_kind(each) for each in vectorizer.inner()]
    return kind if (all(inner) if kind == "views" else set(inner) <= {"tfidf"}) else None


def _stored(name: str, value: Any) -> Any:
    if name in _FOR_FITTING_ONLY:
        return value is not None
    if name == "vectorizer":
        return describe(value)
    if name == "views":
        return [{"weight": weight, **(describe(view) or {})} for view, weight in value]
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _restored(name: str, value: Any) -> Any:
    if name in _FOR_FITTING_ONLY:
        return NotSaved(name) if value else None
    if name == "download":  # a file must not make us fetch what it names
        return False
    if name == "views":
        require_shape(name, value, [{"weight": float}])
        return [(described(view, None), view["weight"]) for view in value]
    return described(value, None) if name == "vectorizer" else value
