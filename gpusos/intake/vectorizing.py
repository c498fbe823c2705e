"""Runs a vectorizer, ours or another, and leaves the user's own as it is."""

from copy import copy, deepcopy
from typing import Any

from gpusos.base.estimator import Estimator
from gpusos.intake.arrays import as_array
from gpusos.vectors.texts import as_texts
from gpusos.vectors.tfidf import Tfidf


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
    array = as_array(getattr(vectorizer, method)(texts if is_ours else texts.to_pylist()))
    if array is None or array.shape[0] != len(texts):
        raise ValueError(f"the vectorizer's {method} must return a matrix with a row for each of {len(texts):,} texts")
    return array
