"""`gpusos neighbors`: the nearest neighbours of every document, or of new ones."""

from argparse import Namespace

from gpusos.cli.job import fitted
from gpusos.cli.output import check_destination, deliver, with_ids
from gpusos.io.writing import TABLE_SUFFIXES


def run(args: Namespace) -> None:
    check_destination(args, TABLE_SUFFIXES)
    with fitted(args) as job:
        found = job.model.neighbors(k=args.k, queries=job.queries).to_table()
    table = found.rename_columns({"row": "id", "neighbor": "neighbor_id"})
    deliver(with_ids(table, id=job.subjects, neighbor_id=job.documents), args.output)
    job.summarize()
