"""Latent semantic analysis, and the rules that choose its rank."""

import math
from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from gpusos import inputs
from gpusos.backends.protocol import Array, Csr
from gpusos.base import checks
from gpusos.base.archive import FINITE, FLOAT32, FLOAT64, Archive
from gpusos.base.errors import InputError, InputTypeError
from gpusos.engine import dense, sparse, transfer
from gpusos.engine.scores.matrix import Matrix
from gpusos.engine.workspace import Workspace
from gpusos.inputs import Data, array_of
from gpusos.vectorizers.protocol import DeviceVectorizer, VectorizerLike, adapted
from gpusos.vectorizers.svd import RESOLUTION, RankRule, times, truncated_svd
from gpusos.vectorizers.tfidf import Tfidf, unfitted


class Lsa(DeviceVectorizer):
    """Turns texts, or the rows of a matrix, into the float32 document vectors `U Σ` of a truncated SVD.

    New documents are folded in: their weighted rows times `V`.

    Parameters
    ----------
    rank : int or {"elbow", "variance", "percentile", "mean"}
        How many dimensions, or the rule that chooses that.
    vectorizer : object, optional
        Weighs the terms of texts. By default `Tfidf()`.
    device, threads : optional
        As for `Similarity`. By default those of the `Similarity` that it is part of, or else "auto" and all.
    seed : int
        Starts the randomised SVD.

    Attributes
    ----------
    singular_values_ : array of shape (rank_,)
    directions_ : array of shape (terms, rank_)
        `V`.
    vectorizer_ : object or None
        The fitted copy of `vectorizer`; None if a matrix was fitted.

    Examples
    --------
    >>> gpusos.Lsa(2).fit_transform(["red apple", "green apple", "blue sky"]).shape
    (3, 2)
    """

    takes_matrices = True
    saved_settings = ("rank", "seed", "vectorizer")

    singular_values_: np.ndarray
    directions_: np.ndarray
    vectorizer_: Any

    def __init__(
        self,
        rank: int | Literal["elbow", "variance", "percentile", "mean"] = 100,
        *,
        vectorizer: VectorizerLike | None = None,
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
        self._require_fitted()
        return len(self.singular_values_)

    def fit_transform(self, data: Data, y: object = None) -> np.ndarray:
        rank, seed = self._checked_rank(), self._checked_seed()
        space, array, vectorizer = self._open(), array_of(data), None
        if array is None:
            terms = unfitted(self.vectorizer, self.device, self.threads)
            array, vectorizer = terms.learn(inputs.as_texts(data)), terms.as_given
        if inputs.checked_shape("data", array)[0] == 0:
            raise InputError("data has no documents")

        def fit(matrix: Matrix) -> Array:
            values, directions = truncated_svd(space, matrix, rank, seed)
            self.singular_values_, self.directions_ = values, space.backend.get(directions)
            self.vectorizer_ = vectorizer
            return directions

        return _projected(space, array, fit)

    def transform(self, data: Data) -> np.ndarray:
        self._require_fitted()
        array, width = array_of(data), len(self.directions_)
        if array is None:
            if self.vectorizer_ is None:
                raise InputTypeError(
                    f"this Lsa was fitted on a matrix, so it takes a matrix of {width:,} columns, not texts"
                )
            array = adapted(self.vectorizer_).on(self.device, self.threads).transform(data)
        if (shape := inputs.checked_shape("data", array))[1] != width:
            raise InputError(f"this Lsa was fitted on {width:,} columns; got shape {shape}")
        return _projected(self._open(), array, lambda matrix: self.directions_)

    @property
    def reads_texts(self) -> bool:
        return self.vectorizer_ is not None

    @property
    def weighting(self) -> Tfidf | None:
        return adapted(self.vectorizer_).weighting

    def write(self, archive: Archive) -> None:
        archive.write_array("lsa.values.npy", self.singular_values_, FLOAT64)
        archive.write_array("lsa.directions.npy", self.directions_, FLOAT32)
        if self.vectorizer_ is not None:
            self.vectorizer_.write(archive)

    def read(self, archive: Archive, width: int) -> None:
        self.singular_values_ = archive.read_array("lsa.values.npy", FLOAT64, width, within=FINITE)
        self.directions_ = archive.read_array("lsa.directions.npy", FLOAT32, None, width, within=FINITE)
        self.vectorizer_ = None
        if "tfidf.terms.arrow" in archive:
            self.vectorizer_ = unfitted(self.vectorizer, None, None)
            self.vectorizer_.read(archive, len(self.directions_))

    def _checked_rank(self) -> int | RankRule:
        if isinstance(self.rank, str):
            return RULES[checks.choice("rank", self.rank, tuple(RULES), "a number or ")]
        return checks.whole_number("rank", self.rank, least=1)


def _projected(space: Workspace, array: Any, directions_for: Callable[[Matrix], Array]) -> np.ndarray:
    xp = space.backend.xp
    with space.backend.active():
        matrix = transfer.scaled_scores(space, "data", array, 1.0)
        vectors = times(space, matrix, directions_for(matrix))
        # What is left of a document outside all the dimensions is noise, to which a cosine would give full weight.
        vectors[dense.squared_lengths(xp, vectors) < RESOLUTION**2 * _squared_lengths(space, matrix)] = 0
        return space.backend.get(vectors)


def _squared_lengths(space: Workspace, matrix: Matrix) -> Array:
    xp = space.backend.xp
    if isinstance(matrix, Csr):
        return sparse.row_sums(xp, matrix.indptr, xp.square(matrix.data, dtype=np.float64))
    return dense.squared_lengths(xp, matrix)


def elbow(spectrum: np.ndarray) -> int:
    """Up to the value that lies furthest below the line from the first to the last; all, if none lies below it."""
    depths = np.linspace(spectrum[0], spectrum[-1], len(spectrum)) - spectrum
    return int(depths.argmax()) + 1 if depths.max() > _rounding(spectrum) else len(spectrum)


def variance(spectrum: np.ndarray) -> int:
    """The fewest values whose squares make up 90% of all squares."""
    captured = np.cumsum(np.square(spectrum, dtype=np.float64))
    return int(np.searchsorted(captured, 0.9 * captured[-1])) + 1


def percentile(spectrum: np.ndarray) -> int:
    """75% of the full rank, rounded up."""
    return math.ceil(0.75 * len(spectrum))


def mean(spectrum: np.ndarray) -> int:
    """The values above their mean; all, if they are equal."""
    return int((spectrum > spectrum.mean() + _rounding(spectrum)).sum()) or len(spectrum)


def _rounding(spectrum: np.ndarray) -> float:
    return 1e-6 * float(spectrum[0])


RULES: dict[str, RankRule] = {"elbow": elbow, "variance": variance, "percentile": percentile, "mean": mean}
