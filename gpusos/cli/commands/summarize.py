"""`gpusos summarize`: the sentences or documents that are relevant, and do not repeat each other."""

from argparse import Namespace

from gpusos.base.errors import InputError
from gpusos.cli.documents import tell
from gpusos.cli.job import Job, started
from gpusos.cli.options import given
from gpusos.cli.output import check_destination, with_ids
from gpusos.io.writing import TABLE_SUFFIXES
from gpusos.retrieval.methods import method_named
from gpusos.retrieval.selection import select
from gpusos.retrieval.sentences import sentences
from gpusos.similarity import fitted


def run(args: Namespace) -> None:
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
