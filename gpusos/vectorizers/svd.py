"""The leading singular values and vectors of a matrix, on any backend, and the products that they take.

Both methods work with the Gram matrix `S Sᵀ`, where `S` is the matrix or its transpose, whichever has fewer rows. So
all that is not a product with `S` happens on the short side: for texts, among the documents and not the terms.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from gpusos.backends.protocol import Array, Csr
from gpusos.base.errors import InputError, Message, Parameter
from gpusos.base.host import require_room, slices
from gpusos.engine import sparse, transfer
from gpusos.engine.scores.matrix import Matrix
from gpusos.engine.workspace import Workspace
from gpusos.inputs import is_sparse

RESOLUTION = 1e-3  # squared, a singular value below this share of the largest is lost in float32's rounding
WHOLE_SPECTRUM_ON_CPU, WHOLE_SPECTRUM_ON_GPU = 5_000, 20_000
_ALWAYS_EXACT = 1_000  # a side this short takes only a moment
_SPARE_SHARE, _LEAST_SPARE = 0.28, 20  # vectors beyond the rank, which make the last wanted ones converge
_PANEL = 128
_BYTES_PER_GRAM_ENTRY = 40  # in float64: the matrix, its eigenvectors, and the solver's working space
_ROW_BYTES = 4096  # generous, so that a CPU has tiles enough for all its threads


RankRule = Callable[[np.ndarray], int]  # from all positive singular values, largest first, to at least 1


class Svd(NamedTuple):
    values: np.ndarray  # float64, positive, largest first
    directions: Array  # the right singular vectors as float32 columns, on the device


class _Gram:
    def __init__(self, space: Workspace, matrix: Matrix, symmetric: bool) -> None:
        self.space, self.size = space, min(matrix.shape)
        self.of_rows = len(matrix) == self.size
        other = matrix if symmetric else transposed(space, matrix)
        self.wide, self.tall = (matrix, other) if self.of_rows else (other, matrix)

    def times(self, vectors: Array) -> Array:
        space, width = self.space, vectors.shape[1]
        panels = slices(width, space.backend.rates.panel if isinstance(self.wide, Csr) else width)
        parts = [times(space, self.wide, times(space, self.tall, vectors[:, panel])) for panel in panels]
        return space.backend.xp.hstack(parts)


def truncated_svd(
    space: Workspace, matrix: Matrix, rank: int | RankRule, seed: int, *, symmetric: bool = False, iterations: int = 5
) -> Svd:
    """At most `rank` values, or as many as a rule picks from them all. A matrix of zeros is a ValueError."""
    size = min(matrix.shape)
    if callable(rank) and (reason := refusal_of_rules(matrix.shape, space.backend.name)):
        raise InputError(f"{reason}. Give the rank as a number, such as 100")
    scale = transfer.scale_of_scores(space, "data", matrix)  # or fourth powers could leave float32's range
    gram = _Gram(space, transfer.scaled_scores(space, "data", matrix, scale), symmetric)
    width = size if callable(rank) else min(size, rank + max(_LEAST_SPARE, round(_SPARE_SHARE * rank)))
    if callable(rank) or size <= max(_ALWAYS_EXACT, min(4 * width, _whole_spectrum_limit(space.backend.name))):
        values, directions = _exact(gram, rank)
    else:
        values, directions = _randomised(gram, rank, width, seed, iterations)
    return Svd(values / scale, directions)


def refusal_of_rules(shape: tuple[int, ...], device: str) -> str | None:
    """Why no rank rule can be applied to a matrix of this shape; None if one can."""
    limit = _whole_spectrum_limit(device)
    if min(shape) <= limit:
        return None
    return f"a rank rule needs the whole spectrum, computed on {device} for up to {limit:,} documents; got {shape[0]:,}"


def _whole_spectrum_limit(device: str) -> int:
    return WHOLE_SPECTRUM_ON_CPU if device == "cpu" else WHOLE_SPECTRUM_ON_GPU


def _exact(gram: _Gram, rank: int | RankRule) -> Svd:
    space, size, xp = gram.space, gram.size, gram.space.backend.xp
    needed = _BYTES_PER_GRAM_ENTRY * size**2
    require_room(needed, space.backend.free_bytes(), "the whole spectrum", "give the rank as a small number")
    whole = xp.empty((size, size), np.float64)
    for part in slices(size, _PANEL):
        whole[:, part] = gram.times(xp.eye(size, part.stop - part.start, -part.start, np.float32))
    squares, vectors = resolved_eigenpairs(space, whole)
    values = np.sqrt(squares)
    values = values[: rank(values) if callable(rank) else rank]
    _require_directions(gram, len(values))
    vectors = vectors[:, : len(values)]
    vectors = vectors * _signs(space, vectors)
    if gram.of_rows:
        return Svd(values, times(space, gram.tall, vectors / space.backend.put(values)))
    return Svd(values, xp.ascontiguousarray(vectors, np.float32))


def _randomised(gram: _Gram, rank: int, width: int, seed: int, iterations: int) -> Svd:
    """Subspace iteration (Halko, Martinsson and Tropp), then the best vectors among the columns of `Sᵀ basis`."""
    space = gram.space
    _require_directions(gram, width)
    basis = space.backend.put(np.random.default_rng(seed).random((gram.size, width), np.float32) - np.float32(0.5))
    for _ in range(iterations):
        basis = _orthonormal(space, gram.times(basis))
    image = gram.times(basis)
    # `basisᵀ image` holds the inner products of `Sᵀ basis`, which therefore need not be taken on the long side.
    squares, axes = resolved_eigenpairs(None, inner(space, basis, image))
    whitening = axes / np.sqrt(squares)
    squares, axes = resolved_eigenpairs(None, whitening.T @ inner(space, image, image) @ whitening)
    values, mixture = np.sqrt(squares[:rank]), whitening @ axes[:, :rank]
    vectors = times(space, image, mixture / values)
    signs = _signs(space, vectors)
    if gram.of_rows:
        return Svd(values, times(space, gram.tall, times(space, basis, mixture) * signs))
    return Svd(values, vectors * signs)


def _orthonormal(space: Workspace, vectors: Array) -> Array:
    """The same span, by two products where QR would be far slower. Dependent columns turn into harmless noise."""
    squares, axes = np.linalg.eigh(inner(space, vectors, vectors))
    return times(space, vectors, axes / np.sqrt(np.maximum(squares, 1e-14 * squares[-1] or 1.0)))


def resolved_eigenpairs(space: Workspace | None, symmetric: Array) -> tuple[np.ndarray, Array]:
    """Those above rounding, largest first. Without `space`, the matrix is on the host."""
    squares, vectors = (space.backend.xp if space else np).linalg.eigh(symmetric)
    squares = (space.backend.get(squares) if space else squares)[::-1]
    count = int((squares > RESOLUTION**2 * squares[0]).sum())
    if not count:
        raise InputError("data has only zeros, so there is nothing to decompose")
    return squares[:count], vectors[:, ::-1][:, :count]


def _signs(space: Workspace, vectors: Array) -> Array:
    """What makes a weighted sum of each column positive. The weights differ, so that symmetric data leaves no tie."""
    xp = space.backend.xp
    weights = xp.sqrt(xp.arange(1, len(vectors) + 1, dtype=vectors.dtype))
    return xp.where(weights @ vectors < 0, -1, 1).astype(np.float32)


def _require_directions(gram: _Gram, count: int) -> None:
    what = f"{count:,} singular vectors of length {len(gram.tall):,}"
    advice = Message("use a lower ", Parameter("rank"))
    require_room(8 * count * len(gram.tall), gram.space.backend.free_bytes(), what, advice)


def times(space: Workspace, left: Any, right: Array) -> Array:
    """`left @ right` in float32, by tiles that do not depend on the threads. `left` is on the device, or SciPy's."""
    backend, left = space.backend, transfer.checked(space, "data", left) if is_sparse(left) else left
    right = backend.xp.ascontiguousarray(backend.put(right), np.float32)
    out = backend.xp.empty((len(left), right.shape[1]), np.float32)

    def work(rows: slice) -> None:
        tile = left[rows]
        # Not `Backend.product`, whose half precision suits only entries of about unit size.
        out[rows] = backend.sparse_times_dense(tile, right) if isinstance(tile, Csr) else tile @ right

    space.run(work, _tiles(space, len(left)))
    return out


def inner(space: Workspace, left: Array, right: Array) -> np.ndarray:
    """`left.T @ right` in float64, on the host."""

    def work(rows: slice) -> Array:
        tile = left[rows].astype(np.float64)
        return tile.T @ (tile if right is left else right[rows].astype(np.float64))

    return sum(map(space.backend.get, space.map(work, _tiles(space, len(left)))))


def transposed(space: Workspace, matrix: Matrix) -> Matrix:
    return sparse.transpose(space.backend.xp, matrix) if isinstance(matrix, Csr) else matrix.T


def _tiles(space: Workspace, rows: int) -> list[slice]:
    return slices(rows, space.backend.rates.tile_bytes // _ROW_BYTES)
