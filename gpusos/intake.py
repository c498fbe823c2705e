"""Turns documents into what the engine takes, the same way for the collection and for new ones."""

from dataclasses import dataclass
from typing import Any

from gpusos import inputs
from gpusos.collection import Collection
from gpusos.engine.rows import Matrix
from gpusos.engine.workspace import Workspace
from gpusos.vectors.texts import as_texts
from gpusos.vectors.tfidf import Tfidf


@dataclass(frozen=True)
class Intake:
    vectorizer: Any  # fitted; None if the collection came as a matrix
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
        if tuple(array.shape)[1:] != self.shape[1:]:
            shapes = f"got shape {tuple(array.shape)}, and the fitted data has shape {self.shape}"
            raise ValueError(f"queries must have the width of the fitted data; {shapes}")
        return space.retrying(lambda: self.prepared(space, "queries", array))


def array_of(data: Any) -> Any | None:
    """The matrix that `data` is or holds; None for texts."""
    return inputs.as_array(data.vectors if isinstance(data, Collection) else data)


def vectorized(vectorizer: Any, method: str, data: Any) -> Any:
    texts = as_texts(data)
    if method == "fit_transform" and not len(texts):
        raise ValueError("data has no documents")
    array = inputs.as_array(getattr(vectorizer, method)(texts if isinstance(vectorizer, Tfidf) else texts.to_pylist()))
    if array is None or array.shape[0] != len(texts):
        raise ValueError(f"the vectorizer's {method} must return a matrix with a row for each of {len(texts):,} texts")
    return array
