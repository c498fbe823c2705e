"""`gpusos dedupe`: one record for each work, as a table that the other commands take as their input."""

from argparse import Namespace

from gpusos.bibliography.tables import table_of
from gpusos.cli import documents
from gpusos.cli.job import started
from gpusos.cli.options import given
from gpusos.cli.output import check_destination
from gpusos.io.writing import TABLE_SUFFIXES


def run(args: Namespace) -> None:
    check_destination(args, TABLE_SUFFIXES)
    with started(args) as job:
        job.documents = records = documents.deduplicated(args, given(args, ["min_score"]) | job.runtime)
        job.deliver([table_of(records, args.output.suffix.lower())])
