"""What maps read from a model: each document's links to its nearest neighbours, and its words."""

import math
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple
from warnings import catch_warnings

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from gpusos.base.buffers import offsets_of
from gpusos.base.errors import InputWarning
from gpusos.bibliography.fields import CITING_TITLES, field, has_field
from gpusos.collection import Collection
from gpusos.model import Model
from gpusos.vectorizers.tfidf import Tfidf

FEWEST_NEIGHBORS, MOST_NEIGHBORS = 15, 50
_LONGEST_PROFILE = 1024


@dataclass(frozen=True, eq=False)
class Links:
    """Rows are best first. One that has too few matches is filled up with its own position and a score of 0."""

    indices: np.ndarray  # (N, k)
    scores: np.ndarray  # (N, k), from 0 to 1

    @classmethod
    def of(cls, indices: np.ndarray, scores: np.ndarray) -> "Links":
        own = np.arange(len(indices))[:, None]
        return cls(np.where(scores > 0, indices, own), np.maximum(scores, 0) / scores.max(initial=1))

    def __len__(self) -> int:
        return len(self.indices)

    def nearest(self, k: int) -> "Links":
        return Links(self.indices[:, :k], self.scores[:, :k])

    def part(self, members: np.ndarray) -> "Links":
        """The graph among `members`, which ascend and have no neighbours outside."""
        within = Links(np.searchsorted(members, self.indices[members]), self.scores[members])
        return within.nearest(len(members) - 1)

    def matrix(self, weights: np.ndarray | None = None) -> sp.csr_array:
        """Row i holds the links from document i, with `weights` in the place of their scores."""
        linked = self.scores > 0
        values = (self.scores if weights is None else weights)[linked]
        starts = offsets_of(linked.sum(axis=1)).astype(np.int32)
        links = sp.csr_array((values, self.indices[linked].astype(np.int32), starts), shape=(len(self), len(self)))
        links.sort_indices()
        return links


class Terms(NamedTuple):
    weights: sp.csr_array  # (N, terms), with rows of unit length
    terms: np.ndarray
    texts: pa.Array | pa.ChunkedArray | None = None  # in which they stand, if those are at hand
    stop_words: Any = None  # as `Tfidf` takes them


def reach(model: Model) -> int:
    """A topic in a small collection has few documents, and more neighbours than this would blur it."""
    return min(math.isqrt(len(model)), MOST_NEIGHBORS)


def links(model: Model, order: int) -> Links:
    """At first order they are read from the model's graph; any other is the model's own."""
    k = max(reach(model), FEWEST_NEIGHBORS)
    if order == 1:
        return Links.of(*model.nearest(k))
    found = model.neighbors(k)
    return Links.of(found.indices, found.scores)


def links_by_order(model: Model) -> dict[int, Links]:
    """Of the model's own order, and of the first."""
    return {order: links(model, order) for order in dict.fromkeys((model.order, 1))}


def resemblances(model: Model, order: int, first_order: Links) -> sp.csr_array:
    """How much each document resembles the others. At first order that is no reason, and there are no columns."""
    if order == 1:
        return sp.csr_array((len(model), 0), dtype=np.float32)
    if model.plan.kept[-1] * len(model) > _LONGEST_PROFILE:  # too much to hold; the nearest weigh most in any case
        return first_order.matrix()
    return model.profiles(order - 2)


def terms_of(model: Model) -> Terms:
    """The model's own terms if they are words; or else those of the texts or titles; or none."""
    texts = _captions(model.collection) if model.texts is None and model.collection is not None else model.texts
    own = model.vectorizer.weighting if model.vectorizer else None
    stop_words = own.stop_list if own and own.analyzer == "word" else "english"
    names = model.vectorizer.feature_names() if model.is_sparse and model.vectorizer else None
    are_words = own is None or (own.analyzer == "word" and not (own.stem and texts is not None))
    if names is not None and are_words:
        return Terms(model.vectors(), names, texts, stop_words)
    if texts is not None:
        tfidf = Tfidf(stop_words=stop_words, threads=model.space.threads)
        with suppress(ValueError), catch_warnings(action="ignore", category=InputWarning):  # there may be no term
            return Terms(tfidf.fit_transform(texts).sorted_indices(), tfidf.get_feature_names_out(), texts, stop_words)
    return Terms(sp.csr_array((len(model), 0), dtype=np.float32), np.array([], object))


def _captions(collection: Collection) -> pa.Array | None:
    """The title of a cited work is a reference, whose terms are initials, abbreviations and pages."""
    return field(collection, CITING_TITLES) if has_field(collection, CITING_TITLES) else collection.titles
