"""What the vectorizers of this package share."""

from copy import deepcopy
from typing import Any, Self

from gpusos.backends.devices import open_backend
from gpusos.base import checks
from gpusos.base.estimator import Estimator
from gpusos.engine.workspace import Workspace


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
