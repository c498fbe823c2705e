"""From the input options to the collection that is compared."""

from argparse import Namespace
from collections.abc import Sequence
from typing import Any

from gpusos.cli.messages import note
from gpusos.cli.options import given
from gpusos.collection import Collection
from gpusos.reading import read


def gather(args: Namespace, runtime: dict[str, Any]) -> Collection:
    """The inputs, less their duplicates and as citations if that was asked for."""
    collection = read(args.inputs, text=args.text, id=args.id)
    told = _tell(collection.notes)
    if "dedupe" in args:
        from gpusos.bibliography.duplicates import dedupe

        # A checkpoint holds the rows of one model, and that is the main job's.
        collection = dedupe(collection, **{name: runtime[name] for name in runtime if name != "checkpoint"})
    if "by" in args:
        from gpusos.bibliography.citations import cocitation, coupling

        by_citations = coupling if args.by == "coupling" else cocitation
        collection = by_citations(collection, **given(args, ["min_citations"]))
    _tell(collection.notes[told:])
    if getattr(args, "vectors", None) in ("tfidf", "glsa", "multilevel") and collection.texts is None:
        raise ValueError(f"--vectors {args.vectors} needs texts, and this input holds vectors or citations")
    return collection


def read_queries(args: Namespace) -> Collection:
    queries = read(args.queries, text=args.text, id=args.id)
    _tell(queries.notes)
    return queries


def _tell(notes: Sequence[str]) -> int:
    for message in notes:
        note(message)
    return len(notes)
