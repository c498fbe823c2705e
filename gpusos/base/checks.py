"""Users' parameters: the checks of their values, and scikit-learn's conventions for holding them."""

import inspect
from collections.abc import Sequence
from importlib.util import find_spec
from numbers import Integral, Real
from typing import Any, Self

import numpy as np

from gpusos.base.errors import InputError, InputTypeError, MissingPackageError, Parameter, not_fitted
from gpusos.base.host import parse_size


def choice(name: str, value: Any, choices: Sequence[Any], others: str = "") -> Any:
    if not isinstance(value, (str, Integral, np.bool_)) or value not in choices:
        raise InputError(Parameter(name), f" must be {others}one of {', '.join(map(repr, choices))}; got {value!r}")
    return value


def whole_number(name: str, value: Any, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise InputTypeError(Parameter(name), f" must be an integer; got {value!r}")
    if int(value) < least:
        raise InputError(Parameter(name), f" must be at least {least}; got {value}")
    return int(value)


def threads(value: Any) -> int | None:
    return None if value is None else whole_number("threads", value, least=1)


def progress(value: Any) -> Any:
    if value is not None and not callable(value):
        raise InputTypeError(
            Parameter("progress"), f" must be None, or a function of (stage, done, total); got {value!r}"
        )
    return value


def keep(value: Any) -> int | float | str:
    if isinstance(value, str) and value == "auto":
        return value
    if isinstance(value, Integral):
        if int(value) >= 2:
            return int(value)
    elif isinstance(value, Real) and 0 < float(value) <= 1:
        return float(str(value))  # np.float32(0.1) means a tenth
    raise InputError(
        Parameter("keep"), f' must be "auto", a count of at least 2, or a share in (0, 1] as a float; got {value!r}'
    )


def memory(value: Any) -> int | None:
    if value is None:
        return None
    size = parse_size(str(value))
    if not size:
        raise InputError(
            Parameter("memory"), f' must be a positive number of bytes, or a size such as "2GB"; got {value!r}'
        )
    return size


def min_score(value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, Real):
        raise InputTypeError(Parameter("min_score"), f" must be a number; got {value!r}")
    if not float(value) > 0:
        raise InputError(Parameter("min_score"), f" must be above 0; got {value}")
    limits = np.finfo(np.float32)
    return min(max(float(value), float(limits.tiny)), float(limits.max))


def installed(module: str, needed_by: str) -> None:
    """A library of the extra `maps`, which the rest of the package does without."""
    if find_spec(module) is None:
        name = {"graspologic_native": "graspologic-native", "sklearn": "scikit-learn"}.get(module, module)
        advice = f'pip install {name}, or pip install ".[maps]" in the clone'
        raise MissingPackageError(f"{needed_by} needs {name}: {advice}")


def on_host(array: Any) -> Any:
    """An array of torch or CuPy, dense or sparse, as one of NumPy or SciPy. Anything else stays as it is."""
    if hasattr(array, "detach"):
        return np.asarray(array.detach().cpu())
    return array.get() if type(array).__module__.startswith("cupy") else array


def positions(name: str, value: Any, count: int) -> np.ndarray:
    """Positions among `count` documents, from integers, a slice or a mask."""
    if isinstance(value, slice):
        return np.arange(*value.indices(count))
    found = np.atleast_1d(on_host(value))
    if found.dtype == bool and found.shape == (count,):
        return np.flatnonzero(found)
    if found.ndim != 1 or (len(found) and found.dtype.kind not in "iu"):
        raise InputTypeError(Parameter(name), f" must be integer positions, a slice, or a mask of {count:,} booleans")
    outside = found[(found < 0) | (found >= count)]
    if len(outside):
        raise InputError(Parameter(name), f" must lie from 0 to {count - 1:,}; got {outside[0]}")
    return found.astype(np.int64)


class Estimator:
    """A class whose constructor stores its arguments unchanged, so that `clone` and grid searches work."""

    @classmethod
    def _defaults(cls) -> dict[str, Any]:
        return {name: parameter.default for name, parameter in inspect.signature(cls).parameters.items()}

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The arguments of the constructor, as in scikit-learn.

        Parameters
        ----------
        deep : bool
            Whether to add those of its parts, with names like `vectorizer__min_df`.

        Returns
        -------
        dict

        Examples
        --------
        >>> gpusos.Similarity(vectorizer=gpusos.Tfidf(min_df=2)).get_params()["vectorizer__min_df"]
        2
        """
        params = {name: getattr(self, name) for name in self._defaults()}
        for name, value in list(params.items()):
            if deep and hasattr(value, "get_params"):
                params |= {f"{name}__{inner}": setting for inner, setting in value.get_params().items()}
        return params

    def set_params(self, **params: Any) -> Self:
        """Changes arguments of the constructor. Those that decide results take effect at the next `fit`.

        Parameters
        ----------
        **params
            By the names that `get_params` gives.

        Returns
        -------
        self

        Examples
        --------
        >>> gpusos.Similarity().set_params(order=1, threads=2)
        Similarity(order=1, threads=2)
        """
        known = self._defaults()
        for path in sorted(params):  # a part is replaced before its own parameters are set
            name, _, inner = path.partition("__")
            if name not in known:
                raise InputError(f"{type(self).__name__} has no parameter {name!r}; it has {', '.join(known)}")
            if not inner:
                setattr(self, name, params[path])
            elif hasattr(getattr(self, name), "set_params"):
                getattr(self, name).set_params(**{inner: params[path]})
            else:
                raise InputError(f"cannot set {path}: {name} is {getattr(self, name)!r}")
        return self

    def _require_fitted(self) -> None:
        if not any(name.endswith("_") for name in vars(self)):
            raise not_fitted(self)

    def __repr__(self) -> str:
        shown = {name: repr(getattr(self, name)) for name in self._defaults()}
        changed = [f"{name}={shown[name]}" for name, usual in self._defaults().items() if shown[name] != repr(usual)]
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags, Tags, TargetTags, TransformerTags  # only scikit-learn calls this

        return Tags(
            estimator_type=None,
            target_tags=TargetTags(required=False),
            transformer_tags=TransformerTags(preserves_dtype=["float32"]) if hasattr(self, "transform") else None,
            input_tags=InputTags(sparse=True, string=True),
        )
