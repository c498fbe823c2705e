"""scikit-learn's parameter conventions, without importing scikit-learn."""

import inspect
from typing import Any, Self


class Estimator:
    """A class whose constructor stores its arguments unchanged, so that `clone` and grid searches work."""

    @classmethod
    def _defaults(cls) -> dict[str, Any]:
        return {name: parameter.default for name, parameter in inspect.signature(cls).parameters.items()}

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        params = {name: getattr(self, name) for name in self._defaults()}
        for name, value in list(params.items()):
            if deep and hasattr(value, "get_params"):
                params |= {f"{name}__{inner}": setting for inner, setting in value.get_params().items()}
        return params

    def set_params(self, **params: Any) -> Self:
        known = self._defaults()
        for path in sorted(params):  # a part is replaced before its own parameters are set
            name, _, inner = path.partition("__")
            if name not in known:
                raise ValueError(f"{type(self).__name__} has no parameter {name!r}; it has {', '.join(known)}")
            if not inner:
                setattr(self, name, params[path])
            elif hasattr(getattr(self, name), "set_params"):
                getattr(self, name).set_params(**{inner: params[path]})
            else:
                raise ValueError(f"cannot set {path}: {name} is {getattr(self, name)!r}")
        return self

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
