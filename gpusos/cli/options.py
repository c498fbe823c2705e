"""From options to the library's parameters, whose names they carry."""

from argparse import Namespace
from collections.abc import Iterable, Iterator
from typing import Any

from gpusos.cli.arguments import VECTOR_OPTIONS
from gpusos.cli.messages import note
from gpusos.intake.vectorizing import takes_matrices
from gpusos.reading import read
from gpusos.semantics.kinds import VECTORIZERS
from gpusos.similarity import Similarity
from gpusos.vectors.texts import as_texts


def given(args: Namespace, names: Iterable[str]) -> dict[str, Any]:
    return {name: getattr(args, name) for name in names if name in args}


def similarity(args: Namespace) -> Similarity:
    """An unfitted model with the options that were given."""
    model = Similarity.paper() if "paper" in args else Similarity()
    if kind := VECTORIZERS.get(getattr(args, "vectors", "tfidf")):
        params = given(args, [*VECTOR_OPTIONS, "seed"])
        if "background" in args:
            params["background"] = _background(args)
        if takes_matrices(kind):
            params["vectorizer"] = model.vectorizer
        model.vectorizer = kind(**params)
    return model.set_params(**given(args, model.get_params()))


def _background(args: Namespace) -> Iterator[str]:
    """One file at a time."""
    for path in args.background:
        collection = read(path, text=args.text)
        for message in collection.notes:
            note(message)
        yield from as_texts(collection).to_pylist()
