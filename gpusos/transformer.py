"""`Similarity` as a step in a scikit-learn pipeline. scikit-learn is imported only once a transformer is used."""

from typing import Any, Literal, Self

import numpy as np
import scipy.sparse as sp

from gpusos import inputs
from gpusos.base import checks
from gpusos.base.checks import Estimator
from gpusos.base.errors import InputError, MissingPackageError
from gpusos.inputs import Data
from gpusos.similarity import Diagonal, Precision, Profile, Similarity
from gpusos.vectorizers.protocol import VectorizerLike

_ROUNDING = 1e-6  # a copy lies at a distance of exactly 0, to which weights="distance" gives the whole vote


class NeighborsTransformer(Estimator):
    """Turns documents into the graph of their nearest neighbours, as scikit-learn's `KNeighborsTransformer` does.

    Parameters
    ----------
    n_neighbors : int or None
        Neighbours in each row. Under mode="distance" a row has one more, since a document is its own nearest.
        None gives all distances as a dense array, for estimators that take no graph.
    mode : {"distance", "connectivity"}
        "distance" stores 1 − score, nearest first; "connectivity" stores ones.
    order, profile, keep, diagonal, min_keep, vectorizer, device, memory, precision, threads, seed
        As for `Similarity`.

    Attributes
    ----------
    similarity_ : Similarity
        The fitted model.

    Examples
    --------
    >>> from sklearn.cluster import DBSCAN
    >>> graph = gpusos.NeighborsTransformer(1).fit_transform(["red apple", "red apple", "blue sky", "blue sky"])
    >>> DBSCAN(min_samples=2, metric="precomputed").fit_predict(graph).tolist()
    [0, 0, 1, 1]
    """

    def __init__(
        self,
        n_neighbors: int | None = 15,
        *,
        mode: Literal["distance", "connectivity"] = "distance",
        order: int = 2,
        profile: Profile = "smooth",
        keep: float | Literal["auto"] = "auto",
        diagonal: Diagonal = "nearest",
        min_keep: int = 10,
        vectorizer: VectorizerLike | None = None,
        device: str = "auto",
        memory: int | str | None = None,
        precision: Precision = "high",
        threads: int | None = None,
        seed: int = 0,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.mode = mode
        self.order = order
        self.profile = profile
        self.keep = keep
        self.diagonal = diagonal
        self.min_keep = min_keep
        self.vectorizer = vectorizer
        self.device = device
        self.memory = memory
        self.precision = precision
        self.threads = threads
        self.seed = seed

    def fit(self, X: Data, y: object = None) -> Self:
        """Learns the documents among which neighbours are found.

        Parameters
        ----------
        X : texts, Collection or matrix
        y : ignored

        Returns
        -------
        self

        Examples
        --------
        >>> gpusos.NeighborsTransformer().fit(["red apple", "green apple"]).n_samples_fit_
        2
        """
        self._check_settings()
        params = self.get_params(deep=False)
        del params["n_neighbors"], params["mode"]
        self.similarity_ = Similarity(**params).fit(self._validated(X, reset=True))
        self.n_samples_fit_ = self.similarity_.plan.documents
        return self

    def fit_transform(self, X: Data, y: object = None) -> sp.csr_matrix | np.ndarray:
        """The graph of the fitted documents. Each comes first in its own row, even if it is empty or has copies.

        Parameters
        ----------
        X : texts, Collection or matrix
        y : ignored

        Returns
        -------
        scipy.sparse.csr_matrix or array of shape (documents, documents)

        Examples
        --------
        >>> gpusos.NeighborsTransformer(1).fit_transform(["red apple", "green apple"]).indices.tolist()
        [0, 1, 1, 0]
        """
        model = self.fit(X).similarity_
        if self.n_neighbors is None:
            distances = _as_distances(model.matrix())
            np.fill_diagonal(distances, 0)
            return np.minimum(distances, distances.T, out=distances)  # HDBSCAN forgives no rounding
        others = model.neighbors(self.n_neighbors)
        indices = np.column_stack([others.rows, others.indices])
        scores = np.column_stack([np.ones(len(others), np.float32), others.scores])
        length = self._row_length(self.n_neighbors)
        return self._graph(indices[:, :length], scores[:, :length])

    def transform(self, X: Data) -> sp.csr_matrix | np.ndarray:
        """The graph from new documents to the fitted ones.

        Parameters
        ----------
        X : texts, Collection or matrix

        Returns
        -------
        scipy.sparse.csr_matrix or array of shape (new documents, fitted documents)

        Examples
        --------
        >>> gpusos.NeighborsTransformer(1).fit(["red apple", "green apple"]).transform(["red wine"]).shape
        (1, 2)
        """
        self._require_fitted()
        queries = self._validated(X, reset=False)
        rows: Any = slice(None)
        if isinstance(queries, np.ndarray) and queries.ndim == 2:
            # BLAS rounds a row by its place, and scikit-learn wants the same bits from rows in any order.
            queries, rows = np.unique(queries, axis=0, return_inverse=True)
            rows = rows.ravel()
        if self.n_neighbors is None:
            return _as_distances(self.similarity_.matrix(queries))[rows]
        found = self.similarity_.neighbors(self._row_length(self.n_neighbors), queries=queries)
        return self._graph(found.indices[rows], found.scores[rows])

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        """A name for each fitted document's column.

        Parameters
        ----------
        input_features : ignored

        Returns
        -------
        array of str

        Examples
        --------
        >>> gpusos.NeighborsTransformer().fit(["red apple", "green apple"]).get_feature_names_out()[1]
        'neighborstransformer1'
        """
        self._require_fitted()
        return np.array([f"neighborstransformer{column}" for column in range(self.n_samples_fit_)], dtype=object)

    def _check_settings(self) -> None:
        mode = checks.choice("mode", self.mode, ("distance", "connectivity"))
        if self.n_neighbors is not None:
            checks.whole_number("n_neighbors", self.n_neighbors, least=1)
        elif mode == "connectivity":
            raise InputError('n_neighbors=None gives all distances; mode="connectivity" needs a number')

    def _row_length(self, n_neighbors: int) -> int:
        return n_neighbors + (self.mode == "distance")

    def _graph(self, indices: np.ndarray, scores: np.ndarray) -> sp.csr_matrix:
        """Built from its arrays, which keeps the distances of 0 and the order that scikit-learn relies on."""
        count, length = indices.shape
        # SciPy sorts each row by column when scikit-learn asks it to convert a graph to float64.
        values = _as_distances(scores.astype(np.float64)) if self.mode == "distance" else np.ones(scores.shape)
        arrays = values.ravel(), indices.ravel(), np.arange(count + 1) * length
        return sp.csr_matrix(arrays, shape=(count, self.n_samples_fit_))

    def _validated(self, X: Any, reset: bool) -> Any:
        """Matrices on the host get scikit-learn's checks, column names included. `Similarity` checks the rest."""
        if hasattr(X, "__array__") and not hasattr(X, "__len__"):
            X = np.asarray(X)
        array = inputs.as_array(X)
        is_vector = getattr(X, "ndim", 0) == 1 and getattr(X.dtype, "kind", "O") in "biufc"
        if isinstance(array, np.ndarray) or sp.issparse(array) or is_vector:
            data = X if hasattr(X, "columns") or is_vector else array
            return _sklearn_validation().validate_data(self, data, reset=reset, accept_sparse="csr")
        return X

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = False  # the tag stands for matrices of strings, and texts are one column
        tags.transformer_tags.preserves_dtype = ["float32" if self.n_neighbors is None else "float64"]
        return tags


def _as_distances(scores: np.ndarray) -> np.ndarray:
    """In place."""
    np.subtract(1, scores, out=scores)
    scores[scores < _ROUNDING] = 0
    return scores


def _sklearn_validation() -> Any:
    try:
        from sklearn.utils import validation
    except ImportError as error:
        raise MissingPackageError("NeighborsTransformer needs scikit-learn: pip install scikit-learn") from error
    return validation
