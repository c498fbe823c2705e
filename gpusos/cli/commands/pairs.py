"""`gpusos pairs`: each pair that reaches a score, once."""

from argparse import Namespace
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from gpusos.base.buffers import to_arrow
from gpusos.cli.job import started
from gpusos.cli.output import check_destination, with_ids
from gpusos.collection import Collection
from gpusos.io.writing import TABLE_SUFFIXES
from gpusos.similarity import Similarity


def run(args: Namespace) -> None:
    check_destination(args, TABLE_SUFFIXES)
    with started(args) as job:
        tables = _tables(job.model, args.min_score, job.queries)
        advice = f"no pair reaches {args.min_score:g}; 'gpusos neighbors' shows the scores that there are"
        job.deliver(with_ids(tables, id=job.subjects, neighbor_id=job.documents), advice)


def _tables(model: Similarity, least: float, queries: Collection | None) -> Iterator[pa.Table]:
    """Row by row, and best first within a row."""
    for positions, batch in model.iter_pairs(least, queries=queries):
        found = batch.tocoo()
        order = np.lexsort((found.col, -found.data, found.row))
        if queries is None:
            order = order[_is_first_mention(model, positions[found.row], found.col, least)[order]]
        within, columns = found.row[order], found.col[order].astype(np.int64)
        rows, scores = positions[within], found.data[order]
        if model.order == 1:
            cosines = scores
        elif queries is None:
            cosines = model.cosines(rows, columns)
        else:
            cosines = model.cosines(within, columns, queries=_part(queries, positions))
        numbers = {"id": rows, "neighbor_id": columns, "score": scores, "cosine": cosines}
        yield pa.Table.from_arrays(list(map(to_arrow, numbers.values())), list(numbers))


def _is_first_mention(model: Similarity, rows: np.ndarray, columns: np.ndarray, least: float) -> np.ndarray:
    above_diagonal = rows < columns
    if model.precomputed and model.order == 1:  # the only scores that need not be symmetric
        return above_diagonal | (model.cosines(columns, rows) < least)
    return above_diagonal


def _part(queries: Collection, positions: np.ndarray) -> Any:
    """A batch's own queries, so that the others are not turned into vectors again for each batch."""
    if queries.texts is not None:
        return queries.texts.take(to_arrow(positions))
    return queries.take(positions)
