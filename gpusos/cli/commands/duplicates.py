"""`gpusos duplicates`: the pairs that are, or may be, one work, for a person to check."""

import sys
from argparse import Namespace
from collections import Counter

from gpusos.cli import documents
from gpusos.cli.job import started
from gpusos.cli.messages import note
from gpusos.cli.output import check_destination
from gpusos.io.writing import TABLE_SUFFIXES

_ON_A_TERMINAL = ("verdict", "score", "reason", "id", "other_id")


def run(args: Namespace) -> None:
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
