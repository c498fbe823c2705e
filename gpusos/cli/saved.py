"""A saved model in the place of an input."""

from argparse import Namespace
from pathlib import Path
from typing import Any

from gpusos import saving
from gpusos.cli.options import given, similarity
from gpusos.collection import Collection
from gpusos.fitting.settings import RUNTIME
from gpusos.io.paths import matching
from gpusos.similarity import Similarity, load

_SET_BY_PAPER = ("vectorizer", "profile", "keep", "diagonal", "min_keep")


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
    advice = "leave it out, or run 'gpusos index' on the original files"
    reading = [] if args.queries else [name for name in ("text", "id") if getattr(args, name)]
    if fixed := [*given(args, ["dedupe", "by"]), *reading]:
        raise ValueError(f"--{fixed[0]} cannot change the documents of the saved model {path}; {advice}")
    if "background" in args:
        raise ValueError(f"--background cannot change what the saved model {path} has learnt; {advice}")
    wanted, held = similarity(args).get_params(deep=False), model.get_params(deep=False)
    if hasattr(wanted["vectorizer"], "background"):  # which is no reason to refuse the model
        wanted["vectorizer"].background = getattr(held["vectorizer"], "background", None)
    for name in wanted:
        option = _option_that_sets(name, args)
        if option and name not in RUNTIME and repr(wanted[name]) != repr(held[name]):
            fitted = f"{path} was fitted with {name}={held[name]!r}"
            raise ValueError(f"{fitted}, and --{option} asks for {wanted[name]!r}; {advice}")


def _option_that_sets(name: str, args: Namespace) -> str | None:
    if name in args:
        return name.replace("_", "-")
    if name == "vectorizer" and "vectors" in args:
        return "vectors"
    return "paper" if "paper" in args and name in _SET_BY_PAPER else None
