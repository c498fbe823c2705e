"""`gpusos search`: the best documents for typed words, for seed documents, or for each query of a file."""

import warnings
from argparse import Namespace

import pyarrow as pa

from gpusos.base.buffers import pack
from gpusos.bibliography.lookup import find
from gpusos.cli.job import Job, started
from gpusos.cli.messages import note
from gpusos.cli.options import given
from gpusos.cli.output import check_destination, with_ids
from gpusos.collection import Collection
from gpusos.io.trec import RUN_SUFFIXES, check_run_ids, write_run
from gpusos.io.writing import TABLE_SUFFIXES
from gpusos.results import Neighbors
from gpusos.retrieval.index import index_of
from gpusos.retrieval.matches import Matches, spelt_out
from gpusos.retrieval.methods import method_named
from gpusos.retrieval.query import Query, queries_of
from gpusos.retrieval.searching import UnknownWordsWarning, search

_COLUMNS = {"row": "query_id", "rank": "rank", "neighbor": "id", "score": "score", "cosine": "cosine"}
_HITS, _HITS_IN_A_RUN = 10, 1000


def run(args: Namespace) -> None:
    check_destination(args, (*TABLE_SUFFIXES, *RUN_SUFFIXES))
    is_run = args.output is not None and args.output.suffix.lower() in RUN_SUFFIXES
    if is_run and not args.queries:
        raise ValueError("a TREC run needs --queries, whose ids it lists")
    feedback = None if args.feedback == "none" else args.feedback
    method_named(args.method, feedback)  # a mistake must not wait for the fit
    with started(args) as job:
        like, relevant = (_positions(job.documents, args, option) for option in ("like", "relevant"))
        query = args.query if job.queries is None else job.queries
        if is_run:
            check_run_ids(job.subjects.ids, "query")
            check_run_ids(job.documents.ids, "document")
        k = given(args, ["k"]).get("k", _HITS_IN_A_RUN if is_run else _HITS)
        with warnings.catch_warnings(action="always", category=UnknownWordsWarning):
            warnings.showwarning = lambda message, *_, **__: note(str(message))
            found = search(job.model, query, k, args.method, relevant, like=like, feedback=feedback)
        table = _table(job, found)
        if is_run:
            write_run(table, args.output, f"gpusos-{args.method}")
        else:
            job.deliver([_with_words(table, job, queries_of(query, like, None, len(job.documents)), found)])


def _positions(documents: Collection, args: Namespace, option: str) -> list[int] | None:
    names = getattr(args, option)
    try:
        return names and [find(documents, name) for name in names]
    except ValueError as error:
        raise ValueError(f"--{option}: {error}") from error


def _table(job: Job, found: Neighbors) -> pa.Table:
    table = found.to_table().select(list(_COLUMNS)).rename_columns(_COLUMNS)
    if job.queries is None:
        return next(with_ids([table.drop_columns("query_id")], id=job.documents))
    return next(with_ids([table], query_id=Collection(job.queries.ids), id=job.documents))


def _with_words(table: pa.Table, job: Job, queries: list[Query], found: Neighbors) -> pa.Table:
    index = index_of(job.model)
    if not Matches.are_known(index):
        return table
    matches, rows = index.part(Matches), zip(queries, found.indices, found.scores, strict=True)
    words = [
        words for query, hits, scores in rows for words in matches.words(spelt_out(index, query), hits[scores > 0])
    ]
    return table.append_column("words", pack(words))
