"""What each vectorizer has learnt, as files.

A reader fills an unfitted vectorizer whose vectors have `width` columns. `weighting` is the unfitted `Tfidf` within an
`Lsa` or an `Lpp`, and None if that was fitted on a matrix.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpusos.io.strings import string_array
from gpusos.saving.files import FINITE, FLOAT32, FLOAT64, INT64, UINT64, Files, Range, strings_in
from gpusos.saving.manifest import require
from gpusos.semantics.glsa import Glsa
from gpusos.semantics.lpp import Lpp
from gpusos.semantics.lsa import Lsa
from gpusos.semantics.multilevel import Multilevel
from gpusos.vectors.tfidf import LineTfidf, Tfidf, hashes_of

Writer = Callable[[Files, Any], None]
Reader = Callable[[Files, Any, Tfidf | None, int], None]

_WEIGHTS: Range = (1e-15, 50)  # ln((N + 1) / df), for any N that can be counted
_COUNTS: Range = (1, 2**48)
_DEGREES: Range = (1e-30, 2**62)


def write_tfidf(files: Files, tfidf: Tfidf, name: str = "tfidf") -> None:
    files.write_table(f"{name}.terms.arrow", pa.table({"term": string_array(tfidf.terms_)}))
    files.write_array(f"{name}.weights.npy", tfidf.idf_, FLOAT64)
    if tfidf.pruned_ is not None:
        files.write_array(f"{name}.pruned.npy", np.asarray(tfidf.pruned_), UINT64)


def read_tfidf(files: Files, tfidf: Tfidf, weighting: Tfidf | None, width: int, name: str = "tfidf") -> None:
    file = f"{name}.terms.arrow"
    terms = strings_in(files.read_table(file, width), file, "term")
    require(width and pc.all(pc.less(terms[:-1], terms[1:]), min_count=0).as_py(), f"{file} is empty or out of order")
    tfidf.terms_ = np.array(terms.to_pylist(), object)
    tfidf.idf_ = files.read_array(f"{name}.weights.npy", FLOAT64, width, within=_WEIGHTS)
    tfidf.threads = None  # those of the machine that fitted it mean nothing here
    if (file := f"{name}.pruned.npy") in files:
        tfidf.pruned_ = hashes = files.read_array(file, UINT64, None)
        require((hashes[:-1] <= hashes[1:]).all(), f"{file} is out of order")
    else:
        keeps_all = (tfidf.min_df, tfidf.max_df, tfidf.smooth_idf) == (1, 1, True)
        tfidf.pruned_ = np.empty(0, np.uint64) if keeps_all else None


@dataclass(eq=False)
class _PrunedInTexts:
    """An array that is made when a query first needs it, since counting the texts would slow every opening."""

    tfidf: Tfidf
    texts: pa.Array | pa.ChunkedArray

    @cached_property
    def _hashes(self) -> np.ndarray:
        return np.sort(hashes_of(self.tfidf.dropped_terms(self.texts)))

    def __array__(self, *_: Any, **__: Any) -> np.ndarray:
        return self._hashes


def recover_pruned(vectorizer: Any, texts: pa.Array | pa.ChunkedArray | None) -> None:
    """A vocabulary that was saved without its pruned terms, as in version 1, finds them in the fitted texts."""
    weighting = vectorizer.vectorizer_ if type(vectorizer) in (Lsa, Lpp, Glsa) else vectorizer
    if type(weighting) is Tfidf and weighting.pruned_ is None and texts is not None:
        weighting.pruned_ = _PrunedInTexts(weighting, texts)


def write_lsa(files: Files, lsa: Lsa) -> None:
    files.write_array("lsa.values.npy", lsa.singular_values_, FLOAT64)
    files.write_array("lsa.directions.npy", lsa.directions_, FLOAT32)
    if lsa.vectorizer_ is not None:
        write_tfidf(files, lsa.vectorizer_)


def read_lsa(files: Files, lsa: Lsa, weighting: Tfidf | None, width: int) -> None:
    lsa.singular_values_ = files.read_array("lsa.values.npy", FLOAT64, width, within=FINITE)
    lsa.directions_ = files.read_array("lsa.directions.npy", FLOAT32, None, width, within=FINITE)
    lsa.vectorizer_ = weighting
    if weighting is not None:
        read_tfidf(files, weighting, None, len(lsa.directions_))


def write_glsa(files: Files, glsa: Glsa) -> None:
    files.write_array("glsa.terms.npy", glsa.term_vectors_, FLOAT32)
    files.write_array("glsa.counts.npy", glsa.term_counts_, INT64)
    files.write_array("glsa.mean.npy", glsa.mean_, FLOAT32)
    write_tfidf(files, glsa.vectorizer_)


def read_glsa(files: Files, glsa: Glsa, weighting: Tfidf | None, width: int | None) -> None:
    glsa.term_vectors_ = files.read_array("glsa.terms.npy", FLOAT32, None, width, within=FINITE)
    terms, rank = glsa.term_vectors_.shape
    glsa.term_counts_ = files.read_array("glsa.counts.npy", INT64, terms, within=_COUNTS)
    glsa.mean_ = files.read_array("glsa.mean.npy", FLOAT32, rank, within=FINITE)
    glsa.vectorizer_ = glsa.new_tfidf()
    read_tfidf(files, glsa.vectorizer_, None, terms)


def write_lpp(files: Files, lpp: Lpp) -> None:
    files.write_array("lpp.projection.npy", lpp.projection_, FLOAT32)
    files.write_array("lpp.affinity.npy", lpp.affinity_, FLOAT64)
    files.write_array("lpp.degree.npy", lpp.degree_, FLOAT64)
    files.write_array("lpp.mean-degree.npy", np.array([lpp.mean_degree_]), FLOAT64)
    write_lsa(files, lpp.lsa_)


def read_lpp(files: Files, lpp: Lpp, weighting: Tfidf | None, width: int) -> None:
    lpp.projection_ = files.read_array("lpp.projection.npy", FLOAT32, None, width, within=FINITE)
    size = len(lpp.projection_)
    lpp.degree_ = files.read_array("lpp.degree.npy", FLOAT64, size, size, within=(-_DEGREES[1], _DEGREES[1]))
    total = float(lpp.degree_.trace())  # the sum of the degrees, which bounds every affinity
    require(total >= _DEGREES[0], "lpp.degree.npy has no degrees")
    lpp.affinity_ = files.read_array("lpp.affinity.npy", FLOAT64, size, size, within=(-2 * total, 2 * total))
    lpp.mean_degree_ = float(files.read_array("lpp.mean-degree.npy", FLOAT64, 1, within=_DEGREES)[0])
    lpp.lsa_ = lpp.new_lsa()
    read_lsa(files, lpp.lsa_, weighting, size)


def write_multilevel(files: Files, multilevel: Multilevel) -> None:
    write_tfidf(files, multilevel.entities_, "entities")
    write_glsa(files, multilevel.content_)


def read_multilevel(files: Files, multilevel: Multilevel, weighting: Tfidf | None, width: int) -> None:
    multilevel.entities_, multilevel.content_ = LineTfidf(stop_words=None), multilevel.new_glsa()
    read_glsa(files, multilevel.content_, None, None)
    read_tfidf(files, multilevel.entities_, None, width - len(multilevel.content_.mean_), "entities")
