"""From the input options to the collection that is compared, or to the saved model that stands in its place."""

from argparse import Namespace
from collections.abc import Sequence
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gpusos import saving
from gpusos.base.errors import InputError
from gpusos.cli.arguments import FOR_MATRICES_TOO
from gpusos.cli.options import TERM_OPTIONS, given, similarity, tell
from gpusos.collection import Collection
from gpusos.io.paths import matching
from gpusos.reading import read
from gpusos.similarity import RUNTIME, Similarity, load
from gpusos.vectorizers import kind_of
from gpusos.vectorizers.languages import language_named
from gpusos.vectorizers.tfidf import Tfidf

if TYPE_CHECKING:
    from gpusos.bibliography.duplicates import Review

_SET_BY_PAPER = ("profile", "keep", "diagonal", "min_keep", "sublinear_tf", "smooth_idf", "min_df", "max_df")


def gather(args: Namespace, runtime: dict[str, Any]) -> Collection:
    """The inputs, less their duplicates and as citations if that was asked for."""
    collection = _read(args, args.inputs)
    if "dedupe" in args:
        from gpusos.bibliography.duplicates import dedupe

        # A checkpoint holds the rows of one model, and that is the main job's.
        collection = dedupe(collection, **{name: value for name, value in runtime.items() if name != "checkpoint"})
    tell(args, collection.notes)  # not sooner, as dedupe withdraws the note on repeated ids
    told = len(collection.notes)
    if "by" in args:
        from gpusos.bibliography.citations import cocitation, coupling

        by_citations = coupling if args.by == "coupling" else cocitation
        collection = by_citations(collection, **given(args, ["min_citations"]))
    tell(args, collection.notes[told:])
    if collection.texts is None and (option := _option_for_texts(args)):
        raise InputError(f"{option} needs texts, and this input holds vectors or citations")
    return collection


def reviewed(args: Namespace, runtime: dict[str, Any]) -> "Review":
    """The search for duplicates that the options ask for. The notes on the inputs are left for the caller to `tell`."""
    from gpusos.bibliography.duplicates import Review

    records, against = _read(args, args.inputs), None
    if args.against:
        against = _read(args, args.against)
        tell(args, against.notes)
    return Review(records, against, args.min_score, args.decisions, runtime)


def read_queries(args: Namespace) -> Collection:
    text, id = getattr(args, "query_text", args.text), getattr(args, "query_id", args.id)
    queries = read(args.queries, text=text, id=id, encoding=args.encoding)
    tell(args, queries.notes)
    return queries


def _read(args: Namespace, paths: Sequence[Path]) -> Collection:
    return read(paths, text=args.text, id=args.id, encoding=args.encoding)


def _option_for_texts(args: Namespace) -> str | None:
    kinds = [kind for kind, _ in getattr(args, "vectors", [])]
    if len(kinds) > 1 or (kinds and kinds[0] not in FOR_MATRICES_TOO):
        return f"--vectors {kinds[0]}"
    return next((args.spellings[name] for name in given(args, TERM_OPTIONS)), None)


def only_model(args: Namespace, runtime: dict[str, Any]) -> Similarity | None:
    """The fitted model, if it is the only input."""
    path, *others = (path for pattern in args.inputs for path in matching(pattern))
    if others or not saving.is_model(path):
        return None
    model = opened(args, path, runtime)
    _check_options(args, model, path)
    return model


def opened(args: Namespace, path: Path, runtime: dict[str, Any]) -> Similarity:
    model = load(path, **runtime)
    if "trust_remote_code" in args:
        _trust(model.vectorizer)
        _trust(model.vectorizer_)
    return model


def of_model(model: Similarity) -> Collection:
    """For their names. A model that was saved from Python may have none, and they are then numbered from 0."""
    return model.collection_ if model.collection_ is not None else Collection.numbered(model.plan.documents)


def _check_options(args: Namespace, model: Similarity, path: Path) -> None:
    advice = "leave that option out, or run 'gpusos index' on the original files"
    reading = [] if args.queries else [name for name in ("text", "id") if getattr(args, name)]
    if fixed := [*given(args, ["dedupe", "by"]), *reading]:
        raise InputError(f"--{fixed[0]} cannot change the documents of the saved model {path}; {advice}")
    for name in given(args, ["background", "graph_file", "metric"]):
        raise InputError(
            f"--{name.removesuffix('_file')} cannot change what the saved model {path} has learnt; {advice}"
        )
    wanted, held = _settings_of(similarity(args)), _settings_of(model)
    if "of" in args and 1 <= wanted["order"] < held["order"]:  # these commands ask at any order up to the model's
        del wanted["order"]
    for name in (name for name in wanted if name not in RUNTIME and wanted[name] != held.get(name)):
        if name in args:
            raise InputError(f"{path} was fitted {_described(args.spellings[name], held.get(name))}; {advice}")
        if "paper" in args and name in _SET_BY_PAPER:
            raise InputError(f"{path} was fitted without --paper; {advice}")


def _settings_of(model: Similarity) -> dict[str, Any]:
    """Those of the model and of its vectorizers, under the names of their options."""
    given: Any = model.vectorizer or Tfidf()
    views, weights = zip(*given.saved_values()["views"], strict=True) if kind_of(given) == "views" else ([given], [1])
    kinds = ["chars" if getattr(view, "analyzer", None) == "char" else kind_of(view) for view in views]
    settings = Tfidf().get_params()
    for kind, view in sorted(zip(kinds, views, strict=True), key=lambda pair: pair[0] != "chars"):  # words prevail
        own = view.get_params() if kind else {}
        settings |= {path.rpartition("__")[2]: value for path, value in own.items()}
    settings["language"] = language_named(settings["language"])
    if settings["stop_words"] == "auto" and kinds != ["chars"]:
        settings["stop_words"] = settings["language"]
    shares = (f"{kind}:{weight / sum(weights):.3g}" for kind, weight in zip(kinds, weights, strict=True))
    vectors = kinds[0] if len(kinds) == 1 else " and ".join(sorted(shares))
    encoder = str(settings.get("model", "")).removeprefix("sentence-transformers/")
    return {"vectors": vectors, "encoder": encoder} | settings | model.get_params(deep=False)


def _trust(vectorizer: Any) -> None:
    """A saved model does not bring the right to run an encoder's code: that is given anew for each command."""
    if kind_of(vectorizer) == "encoder":
        vectorizer.trust_remote_code = True
    elif kind_of(vectorizer) == "views":
        for view in vectorizer.inner():
            _trust(view)


def _described(option: str, value: Any) -> str:
    if value is False:
        return f"without {option}"
    return f"with {option} {value}" if isinstance(value, str | Real) else f"with another choice of {option}"
