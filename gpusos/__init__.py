"""Second-order similarity: two documents are alike when they resemble the same others."""

from importlib import import_module
from typing import Any

__version__ = "0.2.0"

# Names load on first use, so that importing the package is instant and touches no device.
_HOMES = {
    "Collection": "gpusos.collection",
    "Comparison": "gpusos.evaluation.comparison",
    "Evaluation": "gpusos.evaluation.measures",
    "Explanation": "gpusos.results",
    "Glsa": "gpusos.vectorizers.glsa",
    "Lpp": "gpusos.vectorizers.lpp",
    "Lsa": "gpusos.vectorizers.lsa",
    "Multilevel": "gpusos.vectorizers.multilevel",
    "Neighbors": "gpusos.results",
    "NeighborsTransformer": "gpusos.transformer",
    "NotFittedError": "gpusos.base.errors",
    "Plan": "gpusos.engine.workspace",
    "Similarity": "gpusos.similarity",
    "Tfidf": "gpusos.vectorizers.tfidf",
    "cluster": "gpusos.maps.clusters",
    "cluster_names": "gpusos.maps.clusters",
    "cocitation": "gpusos.bibliography.citations",
    "compare": "gpusos.evaluation.comparison",
    "coupling": "gpusos.bibliography.citations",
    "dedupe": "gpusos.bibliography.duplicates",
    "duplicates": "gpusos.bibliography.duplicates",
    "evaluate": "gpusos.evaluation.measures",
    "find": "gpusos.bibliography.lookup",
    "layout": "gpusos.maps.layouts",
    "load": "gpusos.similarity",
    "read": "gpusos.reading",
    "search": "gpusos.retrieval.searching",
    "select": "gpusos.retrieval.selection",
    "sentences": "gpusos.retrieval.sentences",
    "write": "gpusos.bibliography.writing",
    "write_map": "gpusos.maps.writing",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'gpusos' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
