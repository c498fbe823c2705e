"""From the input options to the collection that is compared."""

from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gpusos.base.errors import InputError
from gpusos.cli.options import TERM_OPTIONS, given, tell
from gpusos.collection import Collection
from gpusos.reading import read

if TYPE_CHECKING:
    from gpusos.bibliography.duplicates import Review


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
    queries = _read(args, args.queries)
    tell(args, queries.notes)
    return queries


def _read(args: Namespace, paths: Sequence[Path]) -> Collection:
    return read(paths, text=args.text, id=args.id, encoding=args.encoding)


def _option_for_texts(args: Namespace) -> str | None:
    if getattr(args, "vectors", None) in ("tfidf", "glsa", "multilevel"):
        return f"--vectors {args.vectors}"
    return next((args.spellings[name] for name in given(args, TERM_OPTIONS)), None)
