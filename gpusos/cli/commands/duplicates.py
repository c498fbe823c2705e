"""The commands that find copies of a work: duplicates and dedupe."""

import sys
from argparse import Namespace
from collections import Counter

from gpusos.base.errors import InputError
from gpusos.bibliography.tables import table_of
from gpusos.cli import documents
from gpusos.cli.job import started
from gpusos.cli.messages import note
from gpusos.cli.options import files_read
from gpusos.cli.output import check_destination
from gpusos.io.writing import RECORD_SUFFIXES, TABLE_SUFFIXES, check_output

_ON_A_TERMINAL = ("verdict", "score", "reason", "id", "other_id")


def run_duplicates(args: Namespace) -> None:
    """The pairs that are, or may be, one work, for a person to check."""
    check_destination(args, TABLE_SUFFIXES)
    with started(args) as job:
        review = documents.reviewed(args, job.runtime)
        job.documents = review.documents
        documents.tell(args, [*review.documents.notes, *review.remarks()])
        table = review.table()
        verdicts = Counter(table["verdict"].to_pylist())
        summary = ", ".join(f"{verdicts[verdict]:,} {verdict}" for verdict in sorted(verdicts, reverse=True))
        if args.output is None and sys.stdout.isatty():  # which has no room for every field
            shown = next((name for name in ("title", "text") if name in table.column_names), None)
            table = table.select([*_ON_A_TERMINAL, *([shown, f"other_{shown}"] if shown else [])])
            table = table.rename_columns([name.replace("text", "words") for name in table.column_names])  # no passages
            summary += "; -o FILE has their fields side by side"
        job.deliver([table], "no duplicates were found")
        if verdicts and not args.quiet:
            note(f"pairs: {summary}")


def run_dedupe(args: Namespace) -> None:
    """One record for each work, for the other commands or for a reference manager."""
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
