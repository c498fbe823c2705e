"""The commands that choose among the documents: search and summarize."""

import warnings
from argparse import Namespace
from dataclasses import replace

import numpy as np
import pyarrow as pa

from gpusos.base.buffers import pack
from gpusos.base.errors import InputError, counted
from gpusos.bibliography.lookup import find
from gpusos.bibliography.tables import table_of
from gpusos.catalog import Catalog
from gpusos.cli.documents import tell
from gpusos.cli.job import Job, started
from gpusos.cli.messages import note
from gpusos.cli.options import given
from gpusos.cli.output import check_destination, with_ids
from gpusos.collection import Collection
from gpusos.io.writing import RECORD_SUFFIXES, RUN_SUFFIXES, TABLE_SUFFIXES, check_run_ids, write_run
from gpusos.results import Neighbors
from gpusos.retrieval.matches import Matches, spelt_out
from gpusos.retrieval.methods import method_named
from gpusos.retrieval.query import Query, queries_of
from gpusos.retrieval.searching import UnknownWordsWarning, search
from gpusos.retrieval.selection import select
from gpusos.retrieval.sentences import sentences
from gpusos.similarity import fitted

_COLUMNS = {"row": "query_id", "rank": "rank", "neighbor": "id", "score": "score", "cosine": "cosine"}
_HITS, _HITS_IN_A_RUN = 10, 1000


def run_search(args: Namespace) -> None:
    """The best documents for typed words, for seed documents, or for each query of a file."""
    check_destination(args, (*TABLE_SUFFIXES, *RECORD_SUFFIXES, *RUN_SUFFIXES))
    suffix = "" if args.output is None else args.output.suffix.lower()
    is_run = suffix in RUN_SUFFIXES
    if is_run and not args.queries:
        raise InputError("a TREC run needs --queries, whose ids it lists")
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
        if is_run:
            write_run(_table(job, found), args.output, f"gpusos-{args.method}")
        elif suffix in RECORD_SUFFIXES:
            job.deliver([table_of(_records(job, found), suffix)])
        else:
            queries = queries_of(query, like, None, Catalog(job.documents, len(job.documents)))
            job.deliver([_with_words(_table(job, found), job, queries, found)])
        if not args.quiet:
            _note_unmatched(found, k, len(job.documents) - len({*(like or ()), *(relevant or ())}))


def _positions(documents: Collection, args: Namespace, option: str) -> list[int] | None:
    names = getattr(args, option)
    try:
        return names and [find(documents, name) for name in names]
    except InputError as error:
        raise InputError(f"--{option}: {error}") from error


def _table(job: Job, found: Neighbors) -> pa.Table:
    table = found.to_table().select(list(_COLUMNS)).rename_columns(_COLUMNS)
    if job.queries is None:
        return next(with_ids([table.drop_columns("query_id")], id=job.documents))
    return next(with_ids([table], query_id=Collection(job.queries.ids), id=job.documents))


def _records(job: Job, found: Neighbors) -> Collection:
    """The hits of all queries, each once, in the order of their best scores."""
    is_hit = found.scores > 0
    hits = found.indices[is_hit][np.argsort(-found.scores[is_hit], kind="stable")]
    documents = replace(job.documents, texts=fitted(job.model).texts, vectors=None)
    return documents.take(list(dict.fromkeys(hits.tolist())))


def _note_unmatched(found: Neighbors, k: int, candidates: int) -> None:
    """Whoever asks for the whole collection, ranked, must learn that some of it is not there."""
    hits = (found.scores > 0).sum(axis=1)
    unmatched = candidates - hits[hits < min(k, candidates)]
    if not len(unmatched):
        return
    most = counted(int(unmatched.max()), "document")
    if len(hits) == 1:
        note(f"{counted(int(hits[0]), 'hit')}; {most} did not match")
    else:
        note(f"fewer than {k:,} hits for {len(unmatched):,} of {len(hits):,} queries; up to {most} did not match")


def _with_words(table: pa.Table, job: Job, queries: list[Query], found: Neighbors) -> pa.Table:
    model = fitted(job.model)
    if not Matches.are_known(model):
        return table
    matches, rows = model.built(Matches), zip(queries, found.indices, found.scores, strict=True)
    words = [
        words
        for query, hits, scores in rows
        for words in matches.words(model, spelt_out(model, query), hits[scores > 0])
    ]
    return table.append_column("words", pack(words))


def run_summarize(args: Namespace) -> None:
    """The sentences or documents that are relevant, and do not repeat each other."""
    check_destination(args, TABLE_SUFFIXES)
    method_named(args.method)  # a mistake must not wait for the fit
    with started(args) as job:
        if args.unit == "sentence":
            _divide(job, args)
        picks = select(job.model, args.n, args.query, **given(args, ["method", "novelty"]))
        table = picks.select(["rank", "position", "relevance", "redundancy"]).rename_columns({"position": "id"})
        table = next(with_ids([table], id=job.documents))
        for name in ("source", "text") if args.unit == "sentence" or job.documents.titles is None else ("source",):
            if name in picks.column_names:
                table = table.append_column(name, picks[name])
        job.deliver([table])


def _divide(job: Job, args: Namespace) -> None:
    model, told = job.saved_model, len(job.documents.notes)
    if (fitted(model) if model else job.documents).texts is None:
        raise InputError("sentences need texts, and this input has none; choose --unit document")
    parts = sentences(model or job.documents, args.query, max_sentences=args.max_sentences, **given(args, ["threads"]))
    tell(args, parts.notes[told:])
    job.divide(parts, "sentence")
