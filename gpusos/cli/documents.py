"""From the input options to the collection that is compared."""

from argparse import Namespace
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

from gpusos import saving
from gpusos.cli import saved
from gpusos.cli.messages import note
from gpusos.cli.options import given
from gpusos.collection import Collection
from gpusos.io.joining import join
from gpusos.io.reading import read


def gather(args: Namespace, runtime: dict[str, Any]) -> Collection:
    """The inputs, less their duplicates and as citations if that was asked for."""
    collection = _read(args.inputs, args)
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
    if getattr(args, "vectors", None) == "tfidf" and collection.texts is None:
        raise ValueError("--vectors tfidf needs texts, and this input holds vectors or citations")
    return collection


def read_queries(args: Namespace) -> Collection:
    queries = _read(args.queries, args)
    _tell(queries.notes)
    return queries


def _read(paths: Sequence[Path], args: Namespace) -> Collection:
    """A saved model stands here for the documents that it holds."""
    parts: list[Collection] = []
    for are_models, run in groupby(paths, saving.is_model):
        alike = list(run)
        parts += map(saved.contents, alike) if are_models else [read(alike, text=args.text, id=args.id)]
    return join(parts)


def _tell(notes: Sequence[str]) -> int:
    for message in notes:
        note(message)
    return len(notes)
