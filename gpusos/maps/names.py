"""Names clusters by the terms that set them apart."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from gpusos.base import checks
from gpusos.maps.atlas import UNCLUSTERED
from gpusos.maps.survey import Survey, Words
from gpusos.similarity import Similarity, fitted

TERMS = 3
_STEM = 5  # two terms that begin with this many letters alike count as one


def cluster_names(model: Similarity, labels: Any, *, terms: int = TERMS) -> list[str]:
    """A name for each label from 0 to the highest, such as "film, award, oscar"; "cluster 3" where no terms exist."""
    survey, labels = Survey(fitted(model)), np.asarray(labels)
    if labels.dtype.kind not in "iu":
        raise TypeError(f"labels must be integers, as `cluster` returns them; got {labels.dtype}")
    if labels.shape != (len(survey),):
        raise ValueError(f"labels must be one for each of {len(survey):,} documents; got shape {labels.shape}")
    if labels.min() < UNCLUSTERED or labels.max() >= len(survey):
        raise ValueError(f"labels must lie from -1 to {len(survey) - 1:,}; got {labels.min()} to {labels.max()}")
    return names_of(survey.words, labels, checks.whole_number("terms", terms, least=1))


def names_of(words: Words, labels: np.ndarray, terms: int = TERMS) -> list[str]:
    members = np.flatnonzero(labels != UNCLUSTERED)
    sizes = np.bincount(labels[members].astype(np.intp))
    shares = 1 / sizes[labels[members]], (labels[members], members)
    weights = abs(words.weights)
    means = sp.csr_array(shares, shape=(len(sizes), len(labels))) @ weights
    overall = weights.sum(axis=0) / len(labels)

    def name(label: int) -> str:
        row = slice(*means.indptr[label : label + 2])
        columns, inside = means.indices[row], means.data[row]
        # Weighty inside the cluster, and more so than elsewhere. The 1 keeps a lone cluster's terms in order.
        merit = inside * np.log(1 + inside / overall[columns])
        return ", ".join(_distinct(words.terms[columns[np.lexsort((columns, -merit))]], terms))

    return [name(label) or f"cluster {label}" for label in range(len(sizes))]


def _distinct(ranked: np.ndarray, count: int) -> list[str]:
    """The first terms that are neither numbers nor forms of an earlier one."""
    chosen: dict[str, str] = {}
    for term in map(str, ranked):
        if any(map(str.isalpha, term)):
            chosen.setdefault(term.removesuffix("s")[:_STEM], term)
        if len(chosen) == count:
            break
    return list(chosen.values())
