"""From options to the library's parameters, whose names they carry."""

from argparse import Namespace
from collections.abc import Iterable
from typing import Any

from gpusos.semantics.lsa import Lsa
from gpusos.similarity import Similarity


def given(args: Namespace, names: Iterable[str]) -> dict[str, Any]:
    return {name: getattr(args, name) for name in names if name in args}


def similarity(args: Namespace) -> Similarity:
    """An unfitted model with the options that were given."""
    model = Similarity.paper() if "paper" in args else Similarity()
    if getattr(args, "vectors", None) == "lsa":
        model.vectorizer = Lsa(vectorizer=model.vectorizer, **given(args, ["rank", "seed"]))
    return model.set_params(**given(args, model.get_params()))
