"""`gpusos dedupe`: one record for each work, for the other commands or for a reference manager."""

from argparse import Namespace

from gpusos.base.errors import InputError
from gpusos.bibliography.tables import table_of
from gpusos.cli import documents
from gpusos.cli.job import started
from gpusos.cli.options import files_read
from gpusos.cli.output import check_destination
from gpusos.io.writing import RECORD_SUFFIXES, TABLE_SUFFIXES, check_output


def run(args: Namespace) -> None:
    check_destination(args, (*TABLE_SUFFIXES, *RECORD_SUFFIXES))
    if args.report is not None:
        check_output(args.report, files_read(args))
        if args.report.suffix.lower() != ".json":
            raise InputError(f"cannot write {args.report}: the name of a report must end in .json")
    with started(args) as job:
        review = documents.reviewed(args, job.runtime)
        job.documents = records = review.unique()
        documents.tell(args, records.notes)
        job.deliver([table_of(records, args.output.suffix.lower())])
        if args.report is not None:
            review.write_report(args.report)
