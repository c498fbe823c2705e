"""The options of neighbors, pairs and matrix that say what is asked, checked before the fit."""

from typing import Any

import numpy as np

from gpusos.catalog import Catalog
from gpusos.cli.job import Job
from gpusos.cli.where import passing
from gpusos.io.columns import find_column
from gpusos.results import require_column


def question_of(job: Job) -> dict[str, Any]:
    """The arguments of the model's method."""
    args, documents, queries = job.args, job.documents, job.queries
    catalog = Catalog(documents, len(documents))
    asked: dict[str, Any] = {"queries": queries, "order": getattr(args, "order", None), "rows": None}
    if args.of:
        asked["rows"] = np.array(list(dict.fromkeys(_position(catalog, name) for name in args.of)))
    if "where" not in args:
        return asked
    asked["among"] = passing(args.where, documents.columns, len(documents)) if args.where else None
    for name in ("same", "different"):
        asked[name] = [_columns(job, column) for column in getattr(args, name) or []] or None
    for name in args.columns or []:
        require_column(name, [job.subjects, documents])
    of_queries = None if queries is None else Catalog(queries, len(queries))
    catalog.filter(None, asked["same"], asked["different"], np.arange(0), of_queries)
    return asked


def _position(catalog: Catalog, name: str) -> int:
    if catalog.has(name):
        return int(catalog.of_ids("of", name)[0])
    from gpusos.bibliography.lookup import find  # by DOI or title, as `search --like` has it

    assert catalog.collection is not None
    return find(catalog.collection, name)


def _columns(job: Job, given: str) -> str | tuple[str, str]:
    """`land=country` names the queries' column and then the documents'."""
    ours, equals, theirs = given.partition("=")
    is_pair = equals and job.queries is not None and find_column(job.documents.columns.column_names, given) is None
    return (ours, theirs) if is_pair else given
