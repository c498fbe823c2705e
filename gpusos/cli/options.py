"""From options to the library's parameters, whose names they carry."""

from argparse import Namespace
from collections.abc import Iterable, Iterator
from copy import copy
from pathlib import Path
from typing import Any

from gpusos.base.errors import InputError, Message
from gpusos.cli.arguments import VECTOR_OPTIONS
from gpusos.cli.messages import note
from gpusos.inputs import as_texts
from gpusos.reading import read
from gpusos.similarity import Similarity
from gpusos.vectorizers import class_of
from gpusos.vectorizers.tfidf import Tfidf
from gpusos.vectorizers.views import Views

TERM_OPTIONS = ("language", "stem", "stop_words", "min_df", "max_df")  # those of `Tfidf`


def given(args: Namespace, names: Iterable[str]) -> dict[str, Any]:
    return {name: getattr(args, name) for name in names if name in args}


def tell(args: Namespace, notes: Iterable[str]) -> None:
    for message in notes:
        note(Message(message).in_options(args.spellings))


def files_read(args: Namespace) -> list[Path]:
    """What no output may replace."""
    stop_words = [file for file in given(args, ["stop_words"]).values() if isinstance(file, Path)]
    others = [
        file
        for files in given(args, ["queries", "background", "against", "known", "earlier"]).values()
        for file in files or []
    ]
    return [*args.inputs, *others, *stop_words, *filter(None, given(args, ["decisions", "graph_file"]).values())]


def similarity(args: Namespace) -> Similarity:
    """An unfitted model with the options that were given."""
    model = Similarity.paper() if "paper" in args else Similarity()
    model.vectorizer = _vectorizer(args, model.vectorizer)
    return model.set_params(**given(args, model.get_params()))


def _vectorizer(args: Namespace, weights: Any) -> Any:
    kinds = getattr(args, "vectors", [("tfidf", None)])
    views = [_view(args, kind, copy(weights)) for kind, _ in kinds]
    if len(views) == 1:
        return views[0]
    views = [view or Tfidf() for view in views]
    return Views([(view, weight or view.weight_as_view) for view, (_, weight) in zip(views, kinds, strict=True)])


def _view(args: Namespace, name: str, weights: Any) -> Any:
    """A vectorizer of one kind, with the options that it takes. None stands for `Tfidf()`."""
    params = given(args, (option for option, kinds in VECTOR_OPTIONS.items() if name in kinds))
    if "background" in params:
        params["background"] = _background(args)
    if isinstance(params.get("stop_words"), Path):
        params["stop_words"] = _words_in(args.stop_words)
    if "encoder" in params:
        params["model"] = params.pop("encoder")
    if name == "chars":
        name, weights = "tfidf", (weights or Tfidf()).set_params(analyzer="char")
    kind = None if name == "tfidf" else class_of(name)
    takes = kind().get_params(deep=False) if kind else {"vectorizer": None}
    if "vectorizer" in takes:  # these start from a `Tfidf`
        if terms := {name: params.pop(name) for name in TERM_OPTIONS if name in params}:
            weights = (weights or Tfidf()).set_params(**terms)
        params["vectorizer"] = weights
    return kind(**params, **given(args, {"seed", "trust_remote_code"} & set(takes))) if kind else weights


def _words_in(file: Path) -> list[str]:
    try:
        return file.read_text(encoding="utf-8-sig").split()
    except UnicodeDecodeError:
        raise InputError(f"{file}: save the stop words as plain text in UTF-8") from None


def _background(args: Namespace) -> Iterator[str]:
    """One file at a time."""
    for path in args.background:
        collection = read(path, text=args.text)
        tell(args, collection.notes)
        yield from as_texts(collection).to_pylist()
