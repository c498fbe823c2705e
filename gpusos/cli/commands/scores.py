"""The commands that fit a model, and write its scores or the model itself: neighbors, pairs, matrix and index."""

import shutil
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from gpusos import saving
from gpusos.base.buffers import to_arrow
from gpusos.base.errors import InputError
from gpusos.base.host import format_size
from gpusos.cli.job import started
from gpusos.cli.messages import note
from gpusos.cli.options import files_read
from gpusos.cli.output import check_destination, with_ids
from gpusos.cli.question import question_of
from gpusos.io.writing import TABLE_SUFFIXES, replacing
from gpusos.results import with_unmatched
from gpusos.saving.sharing import named_columns, without_texts
from gpusos.similarity import Similarity

_NEIGHBOR_COLUMNS = {"row": "id", "rank": "rank", "neighbor": "neighbor_id", "score": "score", "cosine": "cosine"}


def run_neighbors(args: Namespace) -> None:
    """The nearest neighbours of every document, of some, or of new ones."""
    check_destination(args, TABLE_SUFFIXES)
    with started(args) as job:
        asked = question_of(job)
        batches = job.model.iter_neighbors(args.k, **asked)
        tables = (batch.to_table(keep_unmatched=args.keep_unmatched) for batch in batches)
        tables = (table.select(list(_NEIGHBOR_COLUMNS)).rename_columns(_NEIGHBOR_COLUMNS) for table in tables)
        advice = "no document that passes the filters is a match" if args.where or args.same or args.different else None
        job.deliver(with_ids(tables, args.columns, id=job.subjects, neighbor_id=job.documents), advice)


def run_pairs(args: Namespace) -> None:
    """Each pair that reaches a score, once."""
    check_destination(args, TABLE_SUFFIXES)
    with started(args) as job:
        asked = question_of(job)
        tables = _pair_tables(job.model, args.min_score, asked, args.keep_unmatched)
        advice = f"no pair reaches {args.min_score:g}; 'gpusos neighbors' shows the scores that there are"
        job.deliver(with_ids(tables, args.columns, id=job.subjects, neighbor_id=job.documents), advice)


def _pair_tables(model: Similarity, least: float, asked: dict[str, Any], keep_unmatched: bool) -> Iterator[pa.Table]:
    """Row by row, and best first within a row."""
    queries, is_first_order = asked["queries"], (asked["order"] or model.order) == 1
    for positions, batch in model.iter_pairs(least, **asked):
        found = batch.tocoo()
        order = np.lexsort((found.col, -found.data, found.row))
        if queries is None:
            order = order[_is_first_mention(model, positions[found.row], found.col, least, asked)[order]]
        within, columns = found.row[order], found.col[order].astype(np.int64)
        rows, scores = positions[within], found.data[order]
        if is_first_order:
            cosines = scores
        elif queries is None:
            cosines = model.cosines(rows, columns)
        else:
            cosines = model.cosines(within, columns, queries=queries.take(positions))  # the batch's own
        numbers = {"id": rows, "neighbor_id": columns, "score": scores, "cosine": cosines}
        table = pa.Table.from_arrays(list(map(to_arrow, numbers.values())), list(numbers))
        if keep_unmatched:  # a row whose pairs all stand under others is not unmatched
            lines = np.bincount(within, minlength=len(positions))
            shown = (lines > 0) | (np.diff(batch.indptr) == 0)
            table = with_unmatched(table, "id", positions[shown], lines[shown])
        yield table


def _is_first_mention(
    model: Similarity, rows: np.ndarray, columns: np.ndarray, least: float, asked: dict[str, Any]
) -> np.ndarray:
    """A pair comes under its earlier document, if it is found from there too."""
    is_first = rows < columns
    if asked["rows"] is not None:
        is_first |= ~np.isin(columns, asked["rows"])
    if asked["among"] is not None:
        is_first |= ~asked["among"][rows]
    if model.precomputed and (asked["order"] or model.order) == 1:  # the only scores that need not be symmetric
        is_first |= model.cosines(columns, rows) < least
    return is_first


def run_matrix(args: Namespace) -> None:
    """Every score, written straight to a .npy file, which may be larger than memory."""
    check_destination(args, [".npy"])
    with started(args) as job:
        asked = question_of(job)
        shape = len(job.subjects if asked["rows"] is None else asked["rows"]), len(job.documents)
        _check_room(args.output, shape)
        model = job.model
        with replacing(args.output) as draft:
            out = np.lib.format.open_memmap(draft, mode="w+", dtype=np.float32, shape=shape)
            model.matrix(**asked, out=out)
            out.flush()
            del out  # Windows cannot rename a file that is still mapped


def _check_room(path: Path, shape: tuple[int, int]) -> None:
    """A mapped file that meets a full disk kills the process instead of raising an error."""
    needed = shape[0] * shape[1] * np.dtype(np.float32).itemsize
    free = shutil.disk_usage(path.expanduser().resolve().parent).free
    if needed > free:
        raise OSError(
            f"a {shape[0]:,} × {shape[1]:,} matrix needs {format_size(needed)}, and {format_size(free)} are free "
            f"for {path}; 'gpusos neighbors' and 'gpusos pairs' keep only the best scores"
        )


def run_index(args: Namespace) -> None:
    """Fit once, and save the model for the other commands."""
    _check_model_folder(args.output, files_read(args))
    with started(args) as job:
        added = named_columns(job.documents, args.columns)  # a mistake must not wait for the fit
        model = job.model
        job.announce("saving")
        model.save(args.output, texts=args.texts, columns=args.columns)
    if not args.texts:
        note(f"{without_texts(job.documents, added).notes[-1]}; --column adds others")
    if not args.quiet:
        note(f"saved {args.output}; give it to the other commands as their input")


def _check_model_folder(path: Path, inputs: list[Path]) -> None:
    """Refuse a bad -o before the work, not after it."""
    target = path.expanduser().resolve()
    if any(target in (given, *given.parents) for given in (given.expanduser().resolve() for given in inputs)):
        raise InputError(f"cannot write {path}: it is or holds one of the inputs; choose another name")
    saving.check_model_output(path)
