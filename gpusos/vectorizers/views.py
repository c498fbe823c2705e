"""Several kinds of vectors for the same documents, side by side: words, embeddings, citations.

Each view's unit vectors are scaled by the root of its weight, so the product of two rows is the weighted mean of the
views' cosines. A row that lacks a view is shorter, and at unit length its other views make up for that.
"""

import math
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from copy import copy, deepcopy
from numbers import Real
from types import SimpleNamespace
from typing import Any, Self

import numpy as np
import scipy.sparse as sp

from gpusos import inputs
from gpusos.base import checks
from gpusos.base.archive import INT64, Archive, require
from gpusos.base.buffers import offsets_of
from gpusos.base.errors import InputError, InputTypeError, InputWarning, Parameter
from gpusos.collection import Collection
from gpusos.inputs import Texts
from gpusos.results import Part
from gpusos.vectorizers import kind_of
from gpusos.vectorizers.protocol import Shares, Vectorizer, adapted
from gpusos.vectorizers.tfidf import Tfidf, unfitted


class Views(Vectorizer):
    """Turns documents into float32 unit rows whose cosine is the weighted mean of their cosines in several views.

    A document that lacks a view, as a record without references does, is scored on the others.

    Parameters
    ----------
    views : list of views, or of (view, weight)
        A view is a vectorizer, or a matrix with a row for each fitted document, which new documents then lack.
        Without a weight it has 1, or 0.5 if it is an `Encoder`.
    device, threads
        As for `Lsa`.

    Attributes
    ----------
    views_ : list
        The fitted copies.
    weights_ : list of float
        They add up to 1.

    Examples
    --------
    >>> views = gpusos.Views([(gpusos.Tfidf(), 3), ([[1.0, 0.0], [1.0, 0.0]], 1)])
    >>> gpusos.Similarity(1, vectorizer=views).fit(["red apple", "blue sky"]).matrix().round(2).tolist()
    [[1.0, 0.25], [0.25, 1.0]]
    """

    saved_settings = ("views",)
    reads_records = True

    views_: list[Any]
    weights_: list[float]
    widths_: list[int]

    def __init__(self, views: Sequence[Any], *, device: str | None = None, threads: int | None = None) -> None:
        self.views = views
        self.device = device
        self.threads = threads

    def fit_transform(self, documents: Texts, y: object = None) -> Any:
        given, weights = zip(*self._weighted(), strict=True)
        documents, views = _read_once(documents), [unfitted(view, self.device, self.threads) for view in given]
        parts = [view.learn(view.input_of(documents)) for view in views]
        self.views_, self.weights_ = [view.as_given for view in views], [weight / sum(weights) for weight in weights]
        self.widths_, self._given = [part.shape[1] for part in parts], [_runtime_of(view) for view in given]
        self.has_embeddings = any(
            view.has_embeddings or not inputs.is_sparse(part) for view, part in zip(views, parts, strict=True)
        )
        return joined(self.weights_, parts)

    def transform(self, documents: Texts) -> Any:
        documents = _read_once(documents)
        parts = [view.transform(view.input_of(documents)) for view in self._running()]
        return joined(self.weights_, parts)

    def extended(self, texts: Any, documents: int) -> tuple[Self, np.ndarray | None]:
        other, columns = copy(self), []
        other.views_, other.widths_ = [], []
        for view, width in zip(self._running(), self.widths_, strict=True):
            view, moved = view.extended(view.input_of(texts), documents)
            columns.append(sum(other.widths_) + (np.arange(width) if moved is None else moved))
            other.views_.append(view.as_given)
            other.widths_.append(width if moved is None else view.transform([]).shape[1])
        return other, None if other.widths_ == self.widths_ else np.concatenate(columns)

    def transform_queries(self, documents: Texts) -> tuple[Any, np.ndarray]:
        documents = _read_once(documents)
        parts = [view.transform_queries(view.input_of(documents)) for view in self._running()]
        return joined_queries(self.weights_, parts)

    def transform_keywords(self, query: str) -> tuple[Any, np.ndarray]:
        parts = [view.transform_keywords(query) for view in self._running()]
        return joined_queries(self.weights_, parts)

    @property
    def weighting(self) -> Tfidf | None:
        return next(filter(None, (adapted(view).weighting for view in self.views_)), None)

    def explain(self, shared: Callable[[int, int], Shares], i: int, j: int) -> tuple[Shares, dict[str, Part]]:
        """What is shared in the views whose columns have names, and each view's figures under its kind."""
        kinds = [kind_of(view) or type(view).__name__ for view in self.views_]
        repeated = {kind for kind, count in Counter(kinds).items() if count > 1}
        labels = [f"{kind} {place}" if kind in repeated else kind for place, kind in enumerate(kinds, 1)]
        names = [adapted(view).feature_names() for view in self.views_]
        return explained(dict(zip(labels, names, strict=True)), self.widths_, shared, i, j)

    def saved_values(self) -> dict[str, Any]:
        return {"views": [*zip(self.views_, self.weights_, strict=True)] if self._is_fitted else self._weighted()}

    def inner(self) -> list[Any]:
        return [view for view, _ in self.saved_values()["views"]]

    def write(self, archive: Archive) -> None:
        archive.write_array("views.widths.npy", np.array(self.widths_), INT64)
        for place, view in enumerate(self.views_, 1):
            view.write(archive.within(f"view{place}."))

    def read(self, archive: Archive, width: int) -> None:
        views, weights = zip(*self._weighted(), strict=True)
        self.widths_ = archive.read_array("views.widths.npy", INT64, len(views), within=(1, width)).tolist()
        require(sum(self.widths_) == width, "the widths of its views do not add up")
        require(math.isclose(sum(weights), 1), "the weights of its views do not add up")
        self.views_, self.weights_ = deepcopy(list(views)), list(weights)
        for place, (view, own) in enumerate(zip(self.views_, self.widths_, strict=True), 1):
            view.read(archive.within(f"view{place}."), own)
        self._given = [_runtime_of(None) for _ in views]

    @property
    def _is_fitted(self) -> bool:
        return hasattr(self, "views_")

    def _running(self) -> list[Vectorizer]:
        """The fitted views on this device and these threads, unless they were given their own."""
        self._require_fitted()
        pairs = zip(self.views_, self._given, strict=True)
        return [adapted(view).on(self.device, self.threads, own) for view, own in pairs]

    def _weighted(self) -> list[tuple[Any, float]]:
        if not isinstance(self.views, list | tuple) or not self.views:
            raise InputTypeError(
                Parameter("views"), f" must be a list of views or of (view, weight); got {self.views!r}"
            )
        return [_with_weight(entry) for entry in self.views]


class GivenVectors(Vectorizer):
    """A view that was made elsewhere, for the fitted documents alone."""

    saved_settings = ("vectors",)
    reads_records = True

    def __init__(self, vectors: Any) -> None:
        self.vectors = vectors

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return type(self)(self.vectors)  # they are only read

    def fit_transform(self, documents: Any, y: object = None) -> Any:
        vectors, self.vectors = self.vectors, None  # the model holds them from now on
        if not hasattr(vectors, "shape"):
            raise InputError(
                "the matrix among the views was not saved with the model: to fit anew, give the views again"
            )
        rows, self.width_ = inputs.checked_shape("views", vectors)
        if rows != len(documents):
            raise InputError(Parameter("views"), f" has a matrix of {rows:,} rows, for {len(documents):,} documents")
        return vectors

    def transform(self, documents: Any) -> sp.csr_array:
        return sp.csr_array((len(documents), self.width_), dtype=np.float32)

    def extended(self, texts: Any, documents: int) -> tuple[Self, None]:
        note = "the added documents lack the view that was given as a matrix, and are scored on the others"
        warnings.warn(InputWarning(note), stacklevel=2)
        return self, None

    def transform_queries(self, documents: Any) -> tuple[sp.csr_array, np.ndarray]:
        return self.transform(documents), np.ones(len(documents), np.float32)

    def write(self, archive: Archive) -> None:
        """It has learnt only its width."""

    def read(self, archive: Archive, width: int) -> None:
        self.width_ = width


def _with_weight(entry: Any) -> tuple[Any, float]:
    is_pair = isinstance(entry, list | tuple) and len(entry) == 2 and not np.ndim(entry[1])
    is_pair = is_pair and not hasattr(entry[1], "transform")
    view, weight = entry if is_pair else (entry, getattr(entry, "weight_as_view", 1))
    if isinstance(weight, bool) or not isinstance(weight, Real) or not 0 < float(weight) < math.inf:
        raise InputError("the weight of a view must be a number above 0; ", f"got {weight!r}")
    if (matrix := inputs.array_of(view)) is not None:
        return GivenVectors(matrix), float(weight)
    if isinstance(view, type) or not (hasattr(view, "fit_transform") and hasattr(view, "transform")):
        raise InputTypeError(f"a view must be a vectorizer, such as Tfidf(), or a matrix; got {view!r}")
    return view, float(weight)


def _runtime_of(view: Any) -> Any:
    return SimpleNamespace(device=getattr(view, "device", None), threads=getattr(view, "threads", None))


def _read_once(documents: Any) -> Any:
    return documents if isinstance(documents, Collection) else inputs.as_texts(documents)


def joined(weights: Iterable[float], parts: Iterable[Any]) -> Any:
    """The unit rows of all parts side by side: dense if every part is."""
    return _side_by_side(weights, [(part, 1.0) for part in parts])[0]


def joined_queries(weights: Sequence[float], parts: Sequence[tuple[Any, np.ndarray]]) -> tuple[Any, np.ndarray]:
    """`joined` for the results of `transform_queries`. Each part is shortened by what is unknown in it."""
    rows, inside = _side_by_side(weights, parts)
    outside = sum(
        weight * (1 - known.astype(np.float64) ** 2) for weight, (_, known) in zip(weights, parts, strict=True)
    )
    shares = np.divide(inside, inside + outside, out=np.ones_like(inside), where=outside > 0)
    return rows, np.sqrt(shares).astype(np.float32)


def _side_by_side(weights: Iterable[float], parts: Sequence[tuple[Any, Any]]) -> tuple[Any, np.ndarray]:
    """Unit rows, and their squared lengths before that. Each part comes with the lengths that its rows stand for."""
    matrices = [_on_host(matrix) for matrix, _ in parts]
    found = [np.sqrt((matrix.astype(np.float64) ** 2).sum(axis=1)) for matrix in matrices]
    if not np.isfinite(found).all():
        view, row = np.argwhere(~np.isfinite(found))[0]
        raise InputError(f"view {view + 1} has NaN or infinity in row {row}; a row of zeros stands for a missing one")
    wanted = [
        math.sqrt(weight) * known * (own > 0) for weight, (_, known), own in zip(weights, parts, found, strict=True)
    ]
    squares = np.square(wanted, dtype=np.float64).sum(axis=0)
    scaled = []
    for matrix, own, length in zip(matrices, found, wanted, strict=True):
        factors = np.divide(length, own * np.sqrt(squares), out=np.zeros(len(own)), where=length > 0)
        scaled.append((sp.diags_array(factors) @ matrix).astype(np.float32))
    if any(map(sp.issparse, scaled)):
        return sp.hstack([*map(sp.csr_array, scaled)], format="csr").sorted_indices(), squares
    return np.hstack(scaled), squares


def _on_host(matrix: Any) -> Any:
    matrix = checks.on_host(matrix)
    return sp.csr_array(matrix) if sp.issparse(matrix) else matrix


def explained(
    names: dict[str, np.ndarray | None], widths: Sequence[int], shared: Callable[[int, int], Shares], i: int, j: int
) -> tuple[Shares, dict[str, Part]]:
    """`Vectorizer.explain` for joined parts. `names` has each part's label, and the names of its columns if any."""
    starts, columns = offsets_of(np.array(widths)), list(names.values())

    def by_part(shares: Shares) -> np.ndarray:
        return np.bincount(parts_of(shares), [share for _, share in shares], len(widths))

    def parts_of(shares: Shares) -> np.ndarray:
        return np.searchsorted(starts[1:], [column for column, _ in shares], side="right")

    both = shared(i, j)
    totals, lengths = by_part(both), np.sqrt(by_part(shared(i, i)) * by_part(shared(j, j)))
    figures = {
        label: Part(float(total / length) if length else 0.0, float(total))
        for label, total, length in zip(names, totals, lengths, strict=True)
    }
    named = [
        (str(own[column - starts[part]]), share)
        for (column, share), part in zip(both, parts_of(both), strict=True)
        if (own := columns[part]) is not None
    ]
    return named, figures
