"""A saved model in the place of an input."""

from argparse import Namespace
from numbers import Real
from pathlib import Path
from typing import Any

from gpusos import saving
from gpusos.base.errors import InputError
from gpusos.cli.options import given, similarity
from gpusos.collection import Collection
from gpusos.io.paths import matching
from gpusos.similarity import RUNTIME, Similarity, load
from gpusos.vectorizers import kind_of
from gpusos.vectorizers.tfidf import Tfidf

_SET_BY_PAPER = ("profile", "keep", "diagonal", "min_keep", "sublinear_tf", "smooth_idf", "min_df", "max_df")


def only_model(args: Namespace, runtime: dict[str, Any]) -> Similarity | None:
    """The fitted model, if it is the only input."""
    path, *others = (path for pattern in args.inputs for path in matching(pattern))
    if others or not saving.is_model(path):
        return None
    model = load(path, **runtime)
    _check_options(args, model, path)
    return model


def documents_of(model: Similarity) -> Collection:
    """For their names. A model that was saved from Python may have none, and they are then numbered from 0."""
    return model.collection_ if model.collection_ is not None else Collection.numbered(model.plan.documents)


def _check_options(args: Namespace, model: Similarity, path: Path) -> None:
    advice = "leave that option out, or run 'gpusos index' on the original files"
    reading = [] if args.queries else [name for name in ("text", "id") if getattr(args, name)]
    if fixed := [*given(args, ["dedupe", "by"]), *reading]:
        raise InputError(f"--{fixed[0]} cannot change the documents of the saved model {path}; {advice}")
    if "background" in args:
        raise InputError(f"--background cannot change what the saved model {path} has learnt; {advice}")
    wanted, held = _settings_of(similarity(args)), _settings_of(model)
    for name in (name for name in wanted if name not in RUNTIME and wanted[name] != held.get(name)):
        if name in args:
            raise InputError(f"{path} was fitted {_described(args.spellings[name], held.get(name))}; {advice}")
        if "paper" in args and name in _SET_BY_PAPER:
            raise InputError(f"{path} was fitted without --paper; {advice}")


def _settings_of(model: Similarity) -> dict[str, Any]:
    """Those of the model and of its vectorizers, under the names of their options."""
    kind = "tfidf" if model.vectorizer is None else kind_of(model.vectorizer)
    inner = {path.rpartition("__")[2]: value for path, value in model.get_params().items()}
    return {"vectors": kind} | Tfidf().get_params() | inner | model.get_params(deep=False)


def _described(option: str, value: Any) -> str:
    if value is False:
        return f"without {option}"
    return f"with {option} {value}" if isinstance(value, str | Real) else f"with another choice of {option}"
