"""Latent semantic analysis."""

from collections.abc import Callable
from typing import Any

import numpy as np

from gpusos.backends.protocol import Array, Csr
from gpusos.base import checks
from gpusos.engine import dense, sparse
from gpusos.engine.stored import Matrix
from gpusos.engine.workspace import Workspace
from gpusos.intake import arrays, placing
from gpusos.intake.arrays import array_of
from gpusos.intake.vectorizing import new_vectorizer, share_runtime, vectorized
from gpusos.semantics.products import times
from gpusos.semantics.ranks import RULES, Rule
from gpusos.semantics.svd import RESOLUTION, truncated_svd
from gpusos.semantics.vectorizer import Vectorizer


class Lsa(Vectorizer):
    """Turns texts, or the rows of a matrix, into the float32 document vectors `U Σ` of a truncated SVD.

    rank        How many dimensions: a number, or the rule "elbow", "variance", "percentile" or "mean".
    vectorizer  Weighs the terms of texts: `Tfidf()` unless given.
    device      As in `Similarity`. None is the device of the `Similarity` that it is part of, or else "auto".
    threads     CPU threads. None is those of that `Similarity`, or else all.
    seed        Starts the randomised SVD.
    """

    takes_matrices = True

    singular_values_: np.ndarray
    directions_: np.ndarray  # V: a row for each term, and a column for each dimension
    vectorizer_: Any  # None if a matrix was fitted

    def __init__(
        self,
        rank: int | str = 100,
        *,
        vectorizer: Any = None,
        device: str | None = None,
        threads: int | None = None,
        seed: int = 0,
    ) -> None:
        self.rank = rank
        self.vectorizer = vectorizer
        self.device = device
        self.threads = threads
        self.seed = seed

    @property
    def rank_(self) -> int:
        """The number of dimensions, which is never above the rank of the fitted matrix."""
        return len(self.singular_values_)

    def fit_transform(self, data: Any, y: object = None) -> np.ndarray:
        rank, seed = self._checked_rank(), self._checked_seed()
        space, array, vectorizer = self._open(), array_of(data), None
        if array is None:
            vectorizer = new_vectorizer(self.vectorizer, self.device, self.threads)
            array = vectorized(vectorizer, "fit_transform", data)
        if arrays.checked_shape("data", array)[0] == 0:
            raise ValueError("data has no documents")

        def fit(matrix: Matrix) -> Array:
            values, directions = truncated_svd(space, matrix, rank, seed)
            self.singular_values_, self.directions_ = values, space.backend.get(directions)
            self.vectorizer_ = vectorizer
            return directions

        return _projected(space, array, fit)

    def transform(self, data: Any) -> np.ndarray:
        """Folds new documents in: their weighted rows times `V`."""
        self._require_fitted()
        array, width = array_of(data), len(self.directions_)
        if array is None:
            if self.vectorizer_ is None:
                raise TypeError(
                    f"this Lsa was fitted on a matrix, so it takes a matrix of {width:,} columns, not texts"
                )
            array = vectorized(share_runtime(self.vectorizer_, self.device, self.threads), "transform", data)
        if (shape := arrays.checked_shape("data", array))[1] != width:
            raise ValueError(f"this Lsa was fitted on {width:,} columns; got shape {shape}")
        return _projected(self._open(), array, lambda matrix: self.directions_)

    def _checked_rank(self) -> int | Rule:
        if isinstance(self.rank, str):
            return RULES[checks.choice("a rank that is not a number", self.rank, tuple(RULES))]
        return checks.whole_number("rank", self.rank, least=1)


def _projected(space: Workspace, array: Any, directions_for: Callable[[Matrix], Array]) -> np.ndarray:
    xp = space.backend.xp
    with space.backend.active():
        matrix = placing.scaled_scores(space, "data", placing.checked(space, "data", array), 1.0)
        vectors = times(space, matrix, directions_for(matrix))
        # What is left of a document outside all the dimensions is noise, to which a cosine would give full weight.
        vectors[dense.squared_lengths(xp, vectors) < RESOLUTION**2 * _squared_lengths(space, matrix)] = 0
        return space.backend.get(vectors)


def _squared_lengths(space: Workspace, matrix: Matrix) -> Array:
    xp = space.backend.xp
    if isinstance(matrix, Csr):
        return sparse.row_sums(xp, matrix.indptr, xp.square(matrix.data, dtype=np.float64))
    return dense.squared_lengths(xp, matrix)
