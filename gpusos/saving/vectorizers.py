"""Vectorizers, each described by a kind. A new kind is a new branch here, and leaves the format's version as it is."""

from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np
import pyarrow as pa

from gpusos.io.strings import string_array
from gpusos.saving.files import Files
from gpusos.saving.manifest import Entry, NewerFormatError, require
from gpusos.saving.matrices import FLOAT32
from gpusos.semantics.lsa import Lsa
from gpusos.vectors.tfidf import Tfidf

_TFIDF_SETTINGS = ("stop_words", "sublinear_tf", "smooth_idf", "min_df", "max_df", "threads")
_TERMS, _WEIGHTS = "tfidf.terms.arrow", "tfidf.weights.npy"
_SINGULAR_VALUES, _DIRECTIONS = "lsa.values.npy", "lsa.directions.npy"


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


def describe(vectorizer: Any) -> Entry | None:
    if vectorizer is None:
        return None
    if type(vectorizer) is Tfidf:  # a subclass may do anything
        return {"kind": "tfidf", "settings": {name: getattr(vectorizer, name) for name in _TFIDF_SETTINGS}}
    if _is_plain_lsa(vectorizer):
        settings = {"rank": vectorizer.rank, "seed": vectorizer.seed, "vectorizer": describe(vectorizer.vectorizer)}
        return {"kind": "lsa", "settings": settings}
    name = vectorizer.name if isinstance(vectorizer, MissingVectorizer) else type(vectorizer).__name__
    return {"kind": "foreign", "name": name}


def described(entry: Entry | None, foreign: Any) -> Any:
    """The vectorizer before fitting. `foreign` is what the user passed to `load`."""
    if entry is None:
        return None
    if entry["kind"] == "tfidf":
        return Tfidf(**{name: entry["settings"][name] for name in _TFIDF_SETTINGS})
    if entry["kind"] == "lsa":
        settings = entry["settings"]
        return Lsa(settings["rank"], seed=settings["seed"], vectorizer=described(settings["vectorizer"], None))
    if entry["kind"] == "foreign":
        return MissingVectorizer(entry["name"]) if foreign is None else foreign
    raise NewerFormatError(f"its vectorizer is of the unknown kind {entry['kind']!r}")


def write_vectorizer(files: Files, vectorizer: Any) -> Entry | None:
    if type(vectorizer) is Tfidf:
        files.write_table(_TERMS, pa.table({"term": string_array(vectorizer.terms_)}))
        files.write_array(_WEIGHTS, vectorizer.idf_, "<f8")
    entry = describe(vectorizer)
    if entry and entry["kind"] == "lsa":
        files.write_array(_SINGULAR_VALUES, vectorizer.singular_values_, "<f8")
        files.write_array(_DIRECTIONS, vectorizer.directions_, FLOAT32)
        entry["weighting"] = write_vectorizer(files, vectorizer.vectorizer_)
    return entry


def read_vectorizer(files: Files, entry: Entry | None, foreign: Any, width: int) -> Any:
    vectorizer = described(entry, foreign)
    if entry and entry["kind"] == "tfidf":
        terms = files.read_table(_TERMS, width)["term"]
        require(terms.type == pa.large_string(), f"{_TERMS} does not hold strings")
        vectorizer.terms_ = np.array(terms.to_pylist(), object)
        vectorizer.idf_ = files.read_array(_WEIGHTS, "<f8", width)
        vectorizer.threads = None  # those of the machine that fitted it mean nothing here
    if entry and entry["kind"] == "lsa":
        vectorizer.singular_values_ = files.read_array(_SINGULAR_VALUES, "<f8", width)
        vectorizer.directions_ = files.read_array(_DIRECTIONS, FLOAT32, None, width)
        vectorizer.vectorizer_ = read_vectorizer(files, entry["weighting"], None, len(vectorizer.directions_))
    return vectorizer


def _is_plain_lsa(vectorizer: Any) -> bool:
    """Around a foreign vectorizer, an `Lsa` is foreign as a whole."""
    return type(vectorizer) is Lsa and (vectorizer.vectorizer is None or type(vectorizer.vectorizer) is Tfidf)
