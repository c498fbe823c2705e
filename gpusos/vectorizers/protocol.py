"""What a model asks of a vectorizer, with the answers that suit most; and the adapter for other libraries'."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from copy import copy, deepcopy
from os import PathLike
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, Self, TypeAlias

import numpy as np

from gpusos import inputs
from gpusos.backends.devices import open_backend
from gpusos.base import checks
from gpusos.base.archive import Archive
from gpusos.base.checks import Estimator
from gpusos.base.errors import InputError, InputTypeError, Parameter
from gpusos.base.host import Progress
from gpusos.collection import Collection
from gpusos.engine.workspace import Workspace
from gpusos.inputs import Data, Texts
from gpusos.results import Part

if TYPE_CHECKING:
    from gpusos.vectorizers.tfidf import Tfidf

Background: TypeAlias = Texts | PathLike[str] | Iterable[PathLike[str]]
Shares = list[tuple[Any, float]]  # what each column or term adds to a cosine

_progress: ContextVar[Progress | None] = ContextVar("progress", default=None)


@contextmanager
def reporting_to(progress: Progress | None) -> Iterator[None]:
    """Lets the vectorizers that work meanwhile `report`, however deep one lies within another."""
    token = _progress.set(progress)
    try:
        yield
    finally:
        _progress.reset(token)


def report(stage: str, done: int, total: int) -> None:
    if progress := _progress.get():
        progress(stage, done, total)


class NothingToLearnError(InputError):
    """The documents have too little in common."""


class VectorizerLike(Protocol):
    """All that is asked of a user's own."""

    def fit_transform(self, data: Any, /) -> Any: ...

    def transform(self, data: Any, /) -> Any: ...


class Vectorizer(Estimator):
    """A kind must give `fit_transform` and `transform`, and to be saved, `saved_settings`, `write` and `read`."""

    takes_matrices = False  # whether it applies to a matrix too, and not only to texts
    reads_records = False  # whether it wants a `Collection` whole, and not only its texts
    has_embeddings = False  # whether its sparse rows have dense columns, for which an inverted index is slow
    weight_as_view = 1.0
    saved_settings: ClassVar[tuple[str, ...]] = ()  # spelled out, since saved models must outlive a renaming

    def fit_transform(self, data: Any, /, y: object = None) -> Any:
        """`fit` and `transform` in one pass.

        Parameters
        ----------
        data, y
            As for `fit`.

        Returns
        -------
        float32 matrix with one row per document

        Examples
        --------
        >>> gpusos.Tfidf().fit_transform(["red apple", "green apple"]).shape
        (2, 3)
        """
        raise NotImplementedError

    def transform(self, data: Any, /) -> Any:
        """Vectors for new documents. Unknown words are left out, and a text without a known one is all zeros.

        Parameters
        ----------
        data : texts, Collection or matrix
            Of the kind that was fitted.

        Returns
        -------
        float32 matrix with one row per document
            A `scipy.sparse.csr_array` if any column is a term or a cited work, and else a NumPy array.

        Examples
        --------
        >>> gpusos.Tfidf().fit(["red apple", "green apple"]).transform(["red wine"]).toarray().tolist()
        [[0.0, 0.0, 1.0]]
        """
        raise NotImplementedError

    def fit(self, data: Data, y: object = None) -> Self:
        """Learns from documents.

        Parameters
        ----------
        data : texts or Collection
            For `Lsa` and `Lpp`, also a matrix with one row per document.
        y : ignored

        Returns
        -------
        self

        Examples
        --------
        >>> gpusos.Tfidf().fit(["red apple", "green apple"]).idf_.shape
        (3,)
        """
        self.fit_transform(data)
        return self

    def learn(self, data: Any) -> Any:
        """`fit_transform`, for a model."""
        if not inputs.is_sparse(data) and not len(data):
            raise InputError("data has no documents")
        return self.fit_transform(data)

    def input_of(self, documents: Any) -> Any:
        """What it reads of these documents."""
        return documents if self.reads_records and isinstance(documents, Collection) else inputs.as_texts(documents)

    def extended(self, texts: Any, documents: int) -> tuple[Self, np.ndarray | None]:
        """For a collection that these texts bring to that many `documents`: a copy with columns for their new terms,
        and where the known columns have moved, in their order. Earlier texts must keep their values."""
        return self, None

    # Queries.

    def transform_queries(self, texts: Texts) -> tuple[Any, np.ndarray]:
        """Vectors for new texts, and how much of each text they stand for.

        A word that no fitted text holds has no column, but it counts in its text's length, at the weight of the
        rarest term. Stop words and pruned terms do not count.

        Parameters
        ----------
        texts : texts or Collection

        Returns
        -------
        rows : float32 matrix with one row per text
        known : float32 array of shape (texts,)
            The share of each text's length that lies in the vocabulary: exactly 1 if no word is unknown. A cosine
            with a row, times this, is the cosine with the whole text.

        Examples
        --------
        >>> tfidf = gpusos.Tfidf().fit(["Acme Widgets Inc", "Globex Inc", "Initech Inc"])
        >>> [round(float(share), 2) for share in tfidf.transform_queries(["Globex Inc", "Zzyzx Inc"])[1]]
        [1.0, 0.2]
        """
        column = inputs.as_texts(texts)  # an iterator could not be read twice
        vectors, words = self.transform(column), self.weighting
        if words is None:
            return vectors, np.ones(len(column), np.float32)
        return vectors, words.on(None, getattr(self, "threads", None)).transform_queries(column)[1]

    def transform_keywords(self, query: str) -> tuple[Any, np.ndarray]:
        """`transform_queries` for a few typed words."""
        return self.transform_queries([query])

    @property
    def reads_texts(self) -> bool:
        """False once it has been fitted on a matrix."""
        return True

    # Features.

    @property
    def weighting(self) -> "Tfidf | None":
        """The fitted `Tfidf` that finds and weighs its terms, if one does."""
        return None

    def feature_names(self) -> np.ndarray | None:
        """The term of each column, if the columns are terms."""
        return None

    def explain(self, shared: Callable[[int, int], Shares], i: int, j: int) -> tuple[Shares, dict[str, Part]]:
        """What two documents share, by name, and the figures of each part of their vectors if they have parts."""
        names = self.feature_names()
        return [(column if names is None else str(names[column]), share) for column, share in shared(i, j)], {}

    # Saved state.

    def saved_values(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.saved_settings}

    def inner(self) -> list[Any]:
        """The vectorizers among its settings."""
        return [given] if (given := getattr(self, "vectorizer", None)) is not None else []

    def write(self, archive: Archive) -> None:
        """Saves what was learnt."""
        raise NotImplementedError

    def read(self, archive: Archive, width: int) -> None:
        """Fills an unfitted one, whose vectors have `width` columns, and checks the settings that queries will use."""
        raise NotImplementedError

    # Running.

    @property
    def as_given(self) -> Any:
        """The object that the user knows."""
        return self

    def on(self, device: str | None, threads: int | None, own: object = None) -> Self:
        """A copy with this device and these threads, unless it has its own: as `own` has them, if that is given."""
        shared = copy(self)
        for name, value in (("device", device), ("threads", threads)):
            if hasattr(self, name) and getattr(self if own is None else own, name, None) is None:
                setattr(shared, name, value)
        return shared


class DeviceVectorizer(Vectorizer):
    """One that computes on a backend."""

    device: str | None
    threads: int | None
    seed: int

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """A background is only read, and may be vast or an iterator, so copies share it."""
        twin = object.__new__(type(self))
        for name, value in vars(self).items():
            setattr(twin, name, value if name == "background" else deepcopy(value, memo))
        return twin

    def _open(self) -> Workspace:
        return Workspace(open_backend("auto" if self.device is None else self.device, checks.threads(self.threads))[0])

    def _checked_seed(self) -> int:
        return checks.whole_number("seed", self.seed, least=0)


class Foreign(Vectorizer):
    """Anything else that has `fit_transform` and `transform`. It is not saved with a model."""

    def __init__(self, wrapped: Any, on_matrix: bool = False) -> None:
        self.wrapped, self.on_matrix = wrapped, on_matrix
        first = wrapped.steps[0][1] if hasattr(wrapped, "named_steps") else wrapped
        self.takes_matrices = not hasattr(first, "build_analyzer")  # which scikit-learn's vectorizers of texts have

    def fit_transform(self, data: Any, /, y: object = None) -> Any:
        self.on_matrix = inputs.array_of(data) is not None
        try:
            return self._call("fit_transform", data)
        except (AttributeError, TypeError) as error:
            if not self.on_matrix:
                raise
            failure = f" cannot take a matrix ({error}); leave it out to fit the matrix as it is"
            raise InputTypeError(Parameter("vectorizer"), failure) from error

    def transform(self, data: Any, /) -> Any:
        return self._call("transform", data)

    def _call(self, method: str, data: Any) -> Any:
        if (given := inputs.array_of(data)) is None:
            if self.on_matrix:
                raise InputTypeError("the vectorizer was fitted on a matrix, so it takes a matrix, not texts")
            given = inputs.as_texts(data).to_pylist()
        count = len(given) if isinstance(given, list) else given.shape[0]
        array = inputs.as_array(getattr(self.wrapped, method)(given))
        if array is None or array.shape[0] != count:
            raise InputError(f"the vectorizer's {method} must return a matrix with a row for each of {count:,} texts")
        return array

    @property
    def reads_texts(self) -> bool:
        return not self.on_matrix

    def feature_names(self) -> np.ndarray | None:
        try:
            return np.asarray(self.wrapped.get_feature_names_out())
        except AttributeError:  # a pipeline has the method even if one of its steps lacks it
            return None

    @property
    def as_given(self) -> Any:
        return self.wrapped


def adapted(vectorizer: Any) -> Vectorizer:
    return vectorizer if isinstance(vectorizer, Vectorizer) else Foreign(vectorizer)
