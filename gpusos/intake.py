"""Turns documents into what the engine takes, the same way for the collection and for new ones."""

from copy import copy, deepcopy
from dataclasses import dataclass
from typing import Any

from gpusos import inputs
from gpusos.collection import Collection
from gpusos.engine.rows import Matrix
from gpusos.engine.workspace import Workspace
from gpusos.estimator import Estimator
from gpusos.vectors.texts import as_texts
from gpusos.vectors.tfidf import Tfidf


@dataclass(frozen=True)
class Intake:
    vectorizer: Any  # fitted; None if the collection came as a matrix that was used as it is
    shape: tuple[int, int]  # of the collection's matrix
    scale: float | None  # what precomputed scores are multiplied by; None for vectors

    @classmethod
    def of(cls, space: Workspace, array: Any, vectorizer: Any, precomputed: bool, keep_scale: bool) -> "Intake":
        shape = count, width = inputs.checked_shape("data", array)
        if count == 0:
            raise ValueError("data has no documents")
        if not precomputed:
            return cls(vectorizer, shape, None)
        if count != width:
            raise ValueError(f"a precomputed matrix must be square, {(count, count)}; got shape {shape}")
        scale = 1.0 if keep_scale else inputs.scale_of_scores(space, "data", inputs.checked(space, "data", array))
        return cls(vectorizer, shape, scale)

    def prepared(self, space: Workspace, name: str, array: Any) -> Matrix:
        """Unit vectors or scaled scores: a copy on the device."""
        matrix = inputs.checked(space, name, array)
        if self.scale is None:
            return inputs.unit_vectors(space, name, matrix)
        return inputs.scaled_scores(space, name, matrix, self.scale)

    def queries(self, space: Workspace, queries: Any) -> Matrix:
        array = array_of(queries)
        if array is None:
            if self.vectorizer is None:
                raise TypeError(f"queries must be a matrix of {self.shape[1]:,} columns, as the fitted data was")
            array = vectorized(self.vectorizer, "transform", queries)
        elif takes_matrices(self.vectorizer) and self.vectorizer.vectorizer_ is None:  # as the collection was
            array = self.vectorizer.transform(array)
        if tuple(array.shape)[1:] != self.shape[1:]:
            shapes = f"got shape {tuple(array.shape)}, and the fitted data has shape {self.shape}"
            raise ValueError(f"queries must have the width of the fitted data; {shapes}")
        return space.retrying(lambda: self.prepared(space, "queries", array))


def array_of(data: Any) -> Any | None:
    """The matrix that `data` is or holds; None for texts."""
    return inputs.as_array(data.vectors if isinstance(data, Collection) else data)


def takes_matrices(vectorizer: Any) -> bool:
    """Whether the vectorizer applies to a matrix too. One that was fitted on a matrix has a `vectorizer_` of None."""
    return getattr(vectorizer, "takes_matrices", False)


def new_vectorizer(given: Any, device: str | None, threads: int | None) -> Any:
    """A vectorizer to fit, so that the user's own stays as it is."""
    if given is not None and not (hasattr(given, "fit_transform") and hasattr(given, "transform")):
        raise TypeError(f"vectorizer must have fit_transform and transform; got {given!r}")
    return share_runtime(Tfidf() if given is None else deepcopy(given), device, threads)


def share_runtime(vectorizer: Any, device: str | None, threads: int | None) -> Any:
    """One of our vectorizers as a copy that has this device and these threads, unless it has its own."""
    if not isinstance(vectorizer, Estimator):
        return vectorizer
    shared = copy(vectorizer)
    for name, value in (("device", device), ("threads", threads)):
        if hasattr(shared, name) and getattr(shared, name) is None:
            setattr(shared, name, value)
    return shared


def vectorized(vectorizer: Any, method: str, data: Any) -> Any:
    texts = as_texts(data)
    if method == "fit_transform" and not len(texts):
        raise ValueError("data has no documents")
    is_ours = isinstance(vectorizer, Estimator)
    array = inputs.as_array(getattr(vectorizer, method)(texts if is_ours else texts.to_pylist()))
    if array is None or array.shape[0] != len(texts):
        raise ValueError(f"the vectorizer's {method} must return a matrix with a row for each of {len(texts):,} texts")
    return array
