"""The command `screen`: one round of a review, or the replay of a finished one."""

import sys
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from gpusos.base import checks
from gpusos.base.buffers import pack, to_arrow
from gpusos.base.errors import InputError, counted
from gpusos.bibliography.tables import table_of
from gpusos.cli.job import Job, started
from gpusos.cli.messages import note
from gpusos.cli.options import files_read, given, tell
from gpusos.cli.output import check_destination
from gpusos.io.columns import list_columns
from gpusos.io.source import plain_name
from gpusos.io.writing import RECORD_SUFFIXES, TABLE_SUFFIXES, check_output, replacing, write_table
from gpusos.labelling import simulation
from gpusos.labelling.ledger import Ledger, column_verdicts
from gpusos.labelling.screening import Screener
from gpusos.labelling.sheet import OWN_COLUMNS, ReviewSheet, SheetFile, SheetRow, read_sheet, table_of_rows
from gpusos.labelling.stopping import ASSUMPTIONS, RECALL_PERCENT, RULE, SIGNIFICANCE, chance_of_missing
from gpusos.reading import read
from gpusos.similarity import fitted

_BATCH = 50
_ON_A_TERMINAL = ["rank", "score", "id", "year", "title"]


def run_screen(args: Namespace) -> None:
    """The next records to read, above all that are decided."""
    if args.k is not None:
        checks.whole_number("k", args.k, least=1)
    if plain_name(args.decision) in ("", *OWN_COLUMNS):
        raise InputError(f"--decision needs a column of its own, such as 'included'; got {args.decision!r}")
    if args.simulate and args.output and args.output.suffix.lower() != ".html":
        raise InputError(f"--simulate writes only a chart, as an .html file; {args.output} is unchanged")
    check_destination(args, (".html",) if args.simulate else (*TABLE_SUFFIXES, *RECORD_SUFFIXES))
    if args.export:
        _check_export(args.export.expanduser(), args)
    with started(args) as job:
        (_simulate if args.simulate else _round)(job, args)


def _round(job: Job, args: Namespace) -> None:
    suffix = args.output.suffix.lower() if args.output else ""
    file = SheetFile(args.output, args.decision, args.encoding) if suffix in TABLE_SUFFIXES else None
    if suffix in RECORD_SUFFIXES:
        _refuse_decided(args.output.expanduser(), args)
    ledger = _ledger(job, args, file)
    ledger.find_copies({name: value for name, value in job.runtime.items() if name != "checkpoint"})
    included, excluded, unread = ledger.having("include"), ledger.having("exclude"), ledger.unread
    positions, scores = unread, np.empty(0)
    if len(unread):
        if not (len(included) or ledger.stray_texts("include") or args.query is not None or args.known):
            columns = job.documents.columns.column_names
            where = f"in the column {args.decision!r}"
            if column_verdicts(job.documents, args.decision) is None and not ledger.rows:
                where = f"as the input has no column {args.decision!r} ({list_columns(columns)})"
            raise InputError(f"no record is included yet, {where}; start with --query TEXT or --known FILE")
        screener = _screener(job, args, ledger.stray_texts("include"), ledger.stray_texts("exclude"))
        positions, scores = (best[: args.k or _BATCH] for best in screener.ranked(included, excluded, unread))

    def table(rows: list[SheetRow]) -> pa.Table:
        return table_of_rows(rows, args.decision, ledger.others)

    fresh = ledger.next_rows(positions, scores)
    if file:
        copies = {"id": pack(job.documents.ids[at] for at in ledger.copies), "copy_of_id": pack(ledger.copies.values())}
        file.write(table([*fresh, *ledger.kept_rows(positions)]), table(ledger.read_rows()), pa.table(copies))
    elif suffix:
        job.deliver([table_of(job.documents.take(positions), suffix)])
    else:
        job.deliver([table(fresh).select(_ON_A_TERMINAL) if sys.stdout.isatty() else table(fresh)])
    tell(args, ledger.notes)
    if args.export:
        _export(job, ledger, args.export)
    if not args.quiet:
        _note_progress(ledger, len(positions), file, args)


def _ledger(job: Job, args: Namespace, file: SheetFile | None) -> Ledger:
    earlier = [read_sheet(path.expanduser(), args.decision, args.encoding) for path in args.earlier or ()]
    sheets = (file.sheet, file.before) if file else (ReviewSheet(), ReviewSheet())
    tell(args, [message for sheet in (sheets[0], *earlier) for message in sheet.notes])
    # A model that was fitted on a plain list has its texts apart.
    if job.saved_model and job.documents.texts is None and (texts := fitted(job.model).texts) is not None:
        job.documents = replace(job.documents, texts=texts.combine_chunks())
    return Ledger(job.documents, args.decision, *sheets, earlier)


def _screener(job: Job, args: Namespace, included: list[str], excluded: list[str]) -> Screener:
    known = read(args.known, encoding=args.encoding) if args.known else None
    tell(args, known.notes if known else [])
    return Screener(fitted(job.model), args.query, known, (included, excluded))


def _refuse_decided(path: Path, args: Namespace) -> None:
    """RIS and BibTeX have no column to fill, but a reference manager may have saved a field of that name."""
    is_there = path.exists() and path.stat().st_size
    if is_there and any(row.verdict for row in read_sheet(path, args.decision, args.encoding, needs_column=False).rows):
        raise InputError(f"{path} holds decisions, and is unchanged; give it as --earlier, and write to another file")


def _check_export(path: Path, args: Namespace) -> None:
    if args.simulate:
        raise InputError("--simulate has no records to --export")
    if path.suffix.lower() not in (suffixes := (*RECORD_SUFFIXES, *TABLE_SUFFIXES)):
        raise InputError(f"cannot write {path}: the name must end in {' or '.join(suffixes)}")
    if args.output and path.resolve() == args.output.expanduser().resolve():
        raise InputError("--export needs another file than -o")
    check_output(path, files_read(args))
    _refuse_decided(path, args)


def _export(job: Job, ledger: Ledger, path: Path) -> None:
    if len(included := ledger.having("include")):
        table = table_of(job.documents.take(included), path.suffix.lower())
        # With the input's decisions in it, the next round would refuse to replace the file.
        stale = [name for name in table.column_names if plain_name(name) == plain_name(job.args.decision)]
        write_table(table.drop_columns(stale), path)
        note(f"{path} has the {counted(len(included), 'included record')} of the input")
    else:
        note(f"no record of the input is included, so {path} was not written")
    if earlier := len(ledger.stray_texts("include")):
        note(f"{path} lacks {counted(earlier, 'included record')} of earlier inputs; give those inputs too")


def _note_progress(ledger: Ledger, offered: int, file: SheetFile | None, args: Namespace) -> None:
    counts = {"included": len(ledger.having("include")), "excluded": len(ledger.having("exclude"))}
    rare = {"marked maybe": len(ledger.having("maybe")), "already decided as another file's record": len(ledger.copies)}
    counts |= {name: count for name, count in rare.items() if count} | {"unread": len(ledger.unread)}
    parts = ", ".join(f"{count:,} {name}" for name, count in counts.items())
    note(f"of {counted(len(ledger.documents), 'record')}: {parts}")
    if ledger.strays:
        note(f"{counted(len(ledger.strays), 'more decision')}, on records that the input lacks: kept, and learnt from")
    if file and file.sheet.rows and offered and not ledger.news:
        note(f"no new decision since the last round; if you made some, save them in {file.path} itself")
    found, still_open = ledger.found_in_order(), len(ledger.unread) + len(ledger.having("maybe"))
    if not offered:
        note("every record has been read")
    elif len(found):
        chance, latest = chance_of_missing(found, still_open), found[-100:]
        advice = "you may stop" if chance < SIGNIFICANCE else "read on"
        note(f"{int(latest.sum())} included among the last {len(latest)} read")
        test = f"p = {chance:.3f} for a recall below {RECALL_PERCENT}% (stop under {SIGNIFICANCE})"
        note(f"{advice}: {test}, by {RULE}, which assumes that {ASSUMPTIONS}")
    if file and offered:
        note(f"the next {offered:,} are at the top of {file.path}: fill in {args.decision!r}, save, and run this again")
    elif offered and not args.output:
        note("with -o FILE.xlsx, you can fill in your decisions there, and run the same command for the next records")


def _simulate(job: Job, args: Namespace) -> None:
    ledger = _ledger(job, args, None)
    included, pool = ledger.having("include"), np.union1d(ledger.having("include"), ledger.having("exclude"))
    is_seeded = args.query is None and not args.known
    if len(included) <= simulation.SEEDS * is_seeded or len(included) == len(pool):
        had = f"{len(included):,} included and {len(pool) - len(included):,} excluded records"
        needs = f"--simulate needs a finished review with at least {1 + simulation.SEEDS * is_seeded} included"
        raise InputError(f"{needs}, and some excluded; the column {args.decision!r} has {had}")
    if undecided := len(job.documents) - len(pool):
        note(f"left out {counted(undecided, 'record')} without a decision")
    screener, relevant = _screener(job, args, [], []), ledger.verdicts == "include"
    first = given(args, ["seed"]).get("seed", 0)
    job.announce("replaying")
    draws = range(first, first + simulation.DRAWS)
    starts = [simulation.drawn_seeds(relevant, draw) for draw in draws] if is_seeded else [included[:0]]
    replays = [simulation.replay(screener, relevant, pool, seeds, args.k) for seeds in starts]
    if args.output:
        with replacing(args.output) as temporary:
            temporary.write_text(simulation.page(replays), encoding="utf-8")
    args.output = None  # the figures go to standard output
    job.deliver([pa.table({name: to_arrow(column) for name, column in simulation.curve(replays).items()})])
    for line in simulation.summary(replays):
        note(line)
