"""`gpusos duplicates`: the records that stand for one work, with the reason."""

from argparse import Namespace

from gpusos.base.buffers import pack
from gpusos.bibliography.duplicates import duplicates
from gpusos.cli import documents
from gpusos.cli.job import started
from gpusos.cli.options import given
from gpusos.cli.output import check_destination, with_ids
from gpusos.io.writing import TABLE_SUFFIXES


def run(args: Namespace) -> None:
    check_destination(args, TABLE_SUFFIXES)
    with started(args) as job:
        job.documents = records = documents.gather(args, job.runtime)  # of a saved model too, for its texts
        found = duplicates(records, **given(args, ["min_score"]), **job.runtime)
        table = found.select(["group", "position", "reason"]).rename_columns({"position": "id"})
        table = table.append_column("source", pack(records.sources).take(found["position"]))
        table = table.append_column("position", found["position"])  # copies may share all else
        job.deliver(with_ids([table], id=records), "no duplicates were found")
