"""`gpusos summarize`: the sentences or documents that are relevant, and do not repeat each other."""

from argparse import Namespace

from gpusos.cli import documents
from gpusos.cli.job import started
from gpusos.cli.options import given
from gpusos.cli.output import check_destination, with_ids
from gpusos.io.writing import TABLE_SUFFIXES
from gpusos.retrieval.searching import method_named
from gpusos.retrieval.selection import select
from gpusos.retrieval.splitting import sentences


def run(args: Namespace) -> None:
    check_destination(args, TABLE_SUFFIXES)
    method_named(args.method)  # a mistake must not wait for the fit
    with started(args) as job:
        if args.unit == "sentence":
            whole = documents.gather(args, job.runtime)  # of a saved model too, for its texts
            if whole.texts is None:
                raise ValueError("vectors and citations have no sentences; choose --unit document")
            job.divide(sentences(whole), "sentence")
        picks = select(job.model, args.n, args.query, **given(args, ["method", "novelty"]))
        table = picks.select(["rank", "position", "relevance", "redundancy"]).rename_columns({"position": "id"})
        table = next(with_ids([table], id=job.documents))
        for name in ("source", "text") if args.unit == "sentence" or job.documents.titles is None else ("source",):
            if name in picks.column_names:
                table = table.append_column(name, picks[name])
        job.deliver([table])
