"""Vectorizers, each described by a kind. A new kind is a new entry here, and leaves the format's version as it is."""

import os
from dataclasses import dataclass
from typing import Any, NamedTuple, NoReturn

from gpusos.base import checks
from gpusos.saving import learnt, shapes
from gpusos.saving.files import Files
from gpusos.saving.manifest import Entry, NewerFormatError, require
from gpusos.semantics.glsa import Glsa
from gpusos.semantics.lpp import Lpp
from gpusos.semantics.lsa import Lsa
from gpusos.semantics.multilevel import Multilevel
from gpusos.vectors.tfidf import Tfidf, stop_terms_of


class _Kind(NamedTuple):
    maker: type
    settings: tuple[str, ...]
    write: learnt.Writer
    read: learnt.Reader


_TFIDF = ("stop_words", "sublinear_tf", "smooth_idf", "min_df", "max_df", "threads")
_GLSA = ("rank", "window", "background", "max_terms", "stop_words", "seed")
_MULTILEVEL = ("entity_weight", "verbs", "pipeline", "rank", "background", "seed")
_KINDS = {
    "tfidf": _Kind(Tfidf, _TFIDF, learnt.write_tfidf, learnt.read_tfidf),
    "lsa": _Kind(Lsa, ("rank", "seed", "vectorizer"), learnt.write_lsa, learnt.read_lsa),
    "glsa": _Kind(Glsa, _GLSA, learnt.write_glsa, learnt.read_glsa),
    "lpp": _Kind(Lpp, ("rank", "neighbors", "graph", "seed", "vectorizer"), learnt.write_lpp, learnt.read_lpp),
    "multilevel": _Kind(Multilevel, _MULTILEVEL, learnt.write_multilevel, learnt.read_multilevel),
}
_FOR_FITTING_ONLY = ("background", "graph")  # the model records just that there was one


@dataclass(frozen=True)
class MissingVectorizer:
    """Holds the place of a foreign vectorizer that was not passed to `load`."""

    name: str

    def transform(self, texts: Any) -> NoReturn:
        raise ValueError(
            f"texts need this model's vectorizer, a {self.name}, which is not saved with it: "
            "pass it again, fitted as it was, as in gpusos.load(path, vectorizer=...)"
        )

    fit_transform = transform


@dataclass(frozen=True)
class NotSaved:
    """Holds the place of a background or a graph, so that a new fit cannot quietly do without it."""

    name: str

    def __iter__(self, *_: Any) -> NoReturn:
        raise ValueError(f"the {self.name} was not saved with the model: to fit anew, set vectorizer__{self.name}")

    fit = neighbors = __iter__


def describe(vectorizer: Any) -> Entry | None:
    if vectorizer is None:
        return None
    if kind := _kind_of(vectorizer):
        settings = {name: _stored(name, getattr(vectorizer, name)) for name in _KINDS[kind].settings}
        return {"kind": kind, "settings": settings}
    name = vectorizer.name if isinstance(vectorizer, MissingVectorizer) else type(vectorizer).__name__
    return {"kind": "foreign", "name": name}


def described(entry: Entry | None, foreign: Any) -> Any:
    """The vectorizer before fitting. `foreign` is what the user passed to `load`."""
    shapes.require_shape("vectorizer", entry, shapes.VECTORIZER)
    if entry is None:
        return None
    if entry["kind"] == "foreign":
        shapes.require_shape("name", entry["name"], str)
        return MissingVectorizer(entry["name"]) if foreign is None else foreign
    if entry["kind"] not in _KINDS:
        raise NewerFormatError(f"its vectorizer is of the unknown kind {entry['kind']!r}")
    kind = _KINDS[entry["kind"]]
    shapes.require_shape("settings", entry["settings"], dict)
    return kind.maker(**{name: _restored(name, entry["settings"][name]) for name in kind.settings})


def write_vectorizer(files: Files, vectorizer: Any) -> Entry | None:
    entry = describe(vectorizer)
    if entry and entry["kind"] in _KINDS:
        _KINDS[entry["kind"]].write(files, vectorizer)
        if "vectorizer" in entry["settings"]:
            entry["weighting"] = describe(vectorizer.vectorizer_)
    return entry


def read_vectorizer(files: Files, entry: Entry | None, foreign: Any, width: int) -> Any:
    vectorizer = described(entry, foreign)
    if entry and entry["kind"] in _KINDS:
        kind = _KINDS[entry["kind"]]
        weighting = described(entry["weighting"], None) if "vectorizer" in kind.settings else None
        is_plain = _kind_of(vectorizer) and (weighting is None or type(weighting) is Tfidf)
        require(is_plain, f"its {entry['kind']} is not weighted by a tfidf")
        for fitted in (vectorizer, weighting):
            _check_settings_in_use(fitted)
        kind.read(files, vectorizer, weighting, width)
    return vectorizer


def _check_settings_in_use(vectorizer: Any) -> None:
    """Those that new texts and searches read. A new fit checks the others."""
    if isinstance(vectorizer, Tfidf | Glsa):
        stop_terms_of(vectorizer.stop_words)
    if isinstance(vectorizer, Multilevel):
        checks.choice("verbs", vectorizer.verbs, (False, True))
        shapes.require_shape("pipeline", vectorizer.pipeline, str)
        shapes.require_shape("entity_weight", vectorizer.entity_weight, (int, float))
        require(0 <= vectorizer.entity_weight <= 1, f"its entity_weight cannot be {vectorizer.entity_weight}")


def _kind_of(vectorizer: Any) -> str | None:
    """A subclass may do anything, and around a foreign vectorizer one of ours is foreign as a whole."""
    weighting = getattr(vectorizer, "vectorizer", None)
    is_plain = weighting is None or type(weighting) is Tfidf
    return next((name for name, kind in _KINDS.items() if type(vectorizer) is kind.maker and is_plain), None)


def _stored(name: str, value: Any) -> Any:
    if name in _FOR_FITTING_ONLY:
        return value is not None
    if name == "vectorizer":
        return describe(value)
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _restored(name: str, value: Any) -> Any:
    if name in _FOR_FITTING_ONLY:
        return NotSaved(name) if value else None
    return described(value, None) if name == "vectorizer" else value
