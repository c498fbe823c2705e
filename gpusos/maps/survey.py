"""What maps need from a fitted model, each part computed once."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from gpusos.backends.protocol import Csr
from gpusos.bibliography.fields import CITING_TITLES, field, has_field
from gpusos.collection import Collection
from gpusos.engine.sparse import to_scipy
from gpusos.fitting.fitted import Fitted
from gpusos.maps.graph import Graph
from gpusos.maps.jobs import Crew
from gpusos.vectors.tfidf import Tfidf

FEWEST_NEIGHBORS, MOST_NEIGHBORS = 15, 50
_LONGEST_PROFILE = 1024


class Words(NamedTuple):
    weights: sp.csr_array  # (N, terms), with rows of unit length
    terms: np.ndarray


class Survey:
    def __init__(self, model: Fitted) -> None:
        self.model, self.plan = model, model.plan
        self.order = len(self.plan.routes)
        # A topic in a small collection has few documents, and more neighbours than that would blur it.
        self.reach = min(math.isqrt(len(self)), MOST_NEIGHBORS)
        self._links = max(self.reach, FEWEST_NEIGHBORS)
        self.crew = Crew.of(model)

    def __len__(self) -> int:
        return self.plan.documents

    @cached_property
    def graph(self) -> Graph:
        found = self.model.ask().neighbors(self._links)
        return Graph.of(found.indices, found.scores)

    @cached_property
    def first_order(self) -> "Survey":
        if self.order == 1:
            return self
        first, engine = Survey(self.model.first_order()), self.model.engine
        if known := engine.space.retrying(lambda: engine.nearest_in_profiles(self._links)):
            first.graph = Graph.of(*known)
        return first

    @cached_property
    def profiles(self) -> sp.csr_array:
        """How much each document resembles the others. At first order that is no reason, and there are no columns."""
        if self.order == 1:
            return sp.csr_array((len(self), 0), dtype=np.float32)
        if self.plan.kept[-1] * len(self) > _LONGEST_PROFILE:  # too much to hold; the nearest weigh most in any case
            return self.first_order.graph.matrix()
        return self.model.profiles(self.order - 2)

    @cached_property
    def words(self) -> Words:
        """The model's own terms; where it compares something else, those of the texts or titles; or none."""
        vectorizer, collection = self.model.intake.vectorizer, self.model.collection
        if hasattr(vectorizer, "get_feature_names_out"):
            state = self.model.engine.state(order=1)
            if isinstance(held := state.data.matrix, Csr):
                weights = to_scipy(held).sorted_indices()
                terms = np.asarray(vectorizer.get_feature_names_out())
                return Words(
                    weights if state.data.index is None else weights[state.data.index],
                    terms if state.features is None else terms[state.features],
                )
        texts = _captions(collection) if self.model.texts is None and collection is not None else self.model.texts
        if texts is not None:
            tfidf = Tfidf(threads=self.model.threads)
            try:
                return Words(tfidf.fit_transform(texts).sorted_indices(), tfidf.get_feature_names_out())
            except ValueError:  # the texts hold no usable term
                pass
        return Words(sp.csr_array((len(self), 0), dtype=np.float32), np.array([], object))


def _captions(collection: Collection) -> pa.Array | None:
    """The title of a cited work is a reference, whose terms are initials, abbreviations and pages."""
    return field(collection, CITING_TITLES) if has_field(collection, CITING_TITLES) else collection.titles
