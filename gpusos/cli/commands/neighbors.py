"""`gpusos neighbors`: the nearest neighbours of every document, or of new ones."""

from argparse import Namespace

from gpusos.cli.job import started
from gpusos.cli.output import check_destination, with_ids
from gpusos.io.writing import TABLE_SUFFIXES

_COLUMNS = {"row": "id", "rank": "rank", "neighbor": "neighbor_id", "score": "score", "cosine": "cosine"}


def run(args: Namespace) -> None:
    check_destination(args, TABLE_SUFFIXES)
    with started(args) as job:
        batches = job.model.iter_neighbors(args.k, queries=job.queries)
        tables = (batch.to_table().select(list(_COLUMNS)).rename_columns(_COLUMNS) for batch in batches)
        job.deliver(with_ids(tables, id=job.subjects, neighbor_id=job.documents))
