"""What the vectorizers of this package share."""

from copy import deepcopy
from typing import Any, Self

import numpy as np

from gpusos.backends.devices import open_backend
from gpusos.base import checks
from gpusos.base.estimator import Estimator
from gpusos.engine.workspace import Workspace
from gpusos.intake.vectorizing import share_runtime
from gpusos.vectors.texts import as_texts


class NothingToLearnError(ValueError):
    """The documents have too little in common."""


class Vectorizer(Estimator):
    device: str | None
    threads: int | None
    seed: int

    def fit_transform(self, data: Any, /, y: object = None) -> Any:
        raise NotImplementedError

    def fit(self, data: Any, y: object = None) -> Self:
        self.fit_transform(data)
        return self

    def transform(self, data: Any, /) -> Any:
        raise NotImplementedError

    def transform_queries(self, texts: Any) -> tuple[Any, np.ndarray]:
        """Vectors for new texts, and how much of each text they stand for.

        Parameters
        ----------
        texts : sequence of str or Collection

        Returns
        -------
        vectors : array of shape (len(texts), width)
            As from `transform`.
        known : float32 array of shape (len(texts),)
            As from `Tfidf.transform_queries`; 1 where the terms are weighed by a vectorizer without that method.

        Examples
        --------
        >>> from gpusos import Lsa
        >>> lsa = Lsa(2, device="cpu").fit(["Acme Widgets Inc", "Globex Inc", "Initech Inc"])
        >>> [round(float(share), 2) for share in lsa.transform_queries(["Globex Inc", "Zzyzx Inc"])[1]]
        [1.0, 0.2]
        """
        texts = as_texts(texts)  # an iterator could not be read twice
        vectors, weighting = self.transform(texts), getattr(self, "vectorizer_", None)
        if weighting is None or not hasattr(weighting, "transform_queries"):
            return vectors, np.ones(len(texts), np.float32)
        return vectors, share_runtime(weighting, self.device, self.threads).transform_queries(texts)[1]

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

    def _require_fitted(self) -> None:
        if not any(name.endswith("_") for name in vars(self)):
            raise ValueError(f"this {type(self).__name__} is not fitted yet: call fit first")
