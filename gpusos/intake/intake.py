"""Turns documents into what the engine takes, the same way for the collection and for new ones."""

from dataclasses import dataclass
from typing import Any

from gpusos.engine.stored import Matrix
from gpusos.engine.workspace import Workspace
from gpusos.intake import arrays, placing
from gpusos.intake.arrays import array_of
from gpusos.intake.vectorizing import takes_matrices, vectorized


@dataclass(frozen=True)
class Intake:
    vectorizer: Any  # fitted; None if the collection came as a matrix that was used as it is
    shape: tuple[int, int]  # of the collection's matrix
    scale: float | None  # what precomputed scores are multiplied by; None for vectors

    @classmethod
    def of(
        cls, space: Workspace, array: Any, vectorizer: Any, precomputed: bool, keep_scale: bool, diagonal: str
    ) -> "Intake":
        shape = count, width = arrays.checked_shape("data", array)
        if count == 0:
            raise ValueError("data has no documents")
        if not precomputed:
            return cls(vectorizer, shape, None)
        if count != width:
            raise ValueError(f"a precomputed matrix must be square, {(count, count)}; got shape {shape}")
        if diagonal != "zero":
            arrays.refuse_distances(array)
        scale = 1.0 if keep_scale else placing.scale_of_scores(space, "data", placing.checked(space, "data", array))
        return cls(vectorizer, shape, scale)

    def prepared(self, space: Workspace, name: str, array: Any) -> Matrix:
        """Unit vectors or scaled scores: a copy on the device."""
        if self.scale is None:
            return placing.unit_vectors(space, name, array)
        return placing.scaled_scores(space, name, placing.checked(space, name, array), self.scale)

    def queries(self, space: Workspace, queries: Any) -> Matrix:
        """Unit vectors, but for texts with unknown words: those count in a text's length, and have no column."""
        array, known = array_of(queries), None
        if array is None:
            if self.vectorizer is None:
                wanted = f"a matrix of {self.shape[1]:,} columns, as the fitted data was"
                raise TypeError(f"queries must be {wanted}; put a single vector in a list")
            if hasattr(self.vectorizer, "transform_queries"):
                array, known = self.vectorizer.transform_queries(queries)
            else:
                array = vectorized(self.vectorizer, "transform", queries)
        elif takes_matrices(self.vectorizer) and self.vectorizer.vectorizer_ is None:  # as the collection was
            array = self.vectorizer.transform(array)
        if tuple(array.shape)[1:] != self.shape[1:]:
            shapes = f"got shape {tuple(array.shape)}, and the fitted data has shape {self.shape}"
            raise ValueError(f"queries must have the width of the fitted data; {shapes}")
        return space.retrying(lambda: placing.shortened(space, self.prepared(space, "queries", array), known))
