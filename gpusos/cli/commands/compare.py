"""`gpusos compare`: which method's neighbours agree best with a column of labels."""

import json
from argparse import Namespace
from dataclasses import replace

from gpusos.cli import documents, output
from gpusos.cli.command_line import command_line
from gpusos.cli.job import started
from gpusos.cli.messages import inert
from gpusos.cli.options import given, similarity
from gpusos.evaluation import report, tables
from gpusos.evaluation.comparison import Comparison, compare
from gpusos.io.writing import replacing

_PASSED_ON = ("separator", "methods", "measure", "paper", "diagonal", "min_keep", "precomputed", "precision", "seed")


def run_compare(args: Namespace) -> None:
    output.check_destination(args, [".html"])
    with started(args) as job:
        # Not `job.documents`: a saved model stands for its documents here, as every method is fitted anew.
        job.documents = collection = documents.gather(args, job.runtime)
        labels = {name: name for name in args.label}
        vectorizer = similarity(args).vectorizer
        comparison = compare(collection, labels, vectorizer=vectorizer, **given(args, _PASSED_ON), **job.runtime)
        comparison = replace(comparison, provenance=replace(comparison.provenance, command=command_line(args)))
        if args.output:
            with replacing(args.output) as draft:
                draft.write_text(report.html(comparison), encoding="utf-8")
    print(json.dumps(comparison.to_dict(), indent=2) if args.json else "\n".join(map(inert, _lines(comparison))))


def _lines(comparison: Comparison) -> list[str]:
    lines = []
    for name, level in comparison.levels.items():
        lines += [tables.heading(comparison, name), "", *_aligned(tables.rows(level))]
        lines += ["", *tables.friedman(comparison, level), ""]
    return [*lines, tables.key(comparison), *tables.omissions(comparison), "", comparison.advice]


def _aligned(rows: list[dict[str, str]]) -> list[str]:
    """Plain columns, since a narrow terminal must not shorten a figure."""
    grid = [list(rows[0]), *(list(row.values()) for row in rows)]
    first, *widths = (max(map(len, column)) for column in zip(*grid, strict=True))
    return ["  ".join([method.ljust(first), *map(str.rjust, cells, widths)]).rstrip() for method, *cells in grid]
