"""`gpusos pairs`: each pair that reaches a score, once, best first."""

from argparse import Namespace

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from gpusos.cli.job import fitted
from gpusos.cli.output import check_destination, deliver, with_ids
from gpusos.io.writing import TABLE_SUFFIXES


def run(args: Namespace) -> None:
    check_destination(args, TABLE_SUFFIXES)
    with fitted(args) as job:
        pairs = job.model.pairs(args.min_score, queries=job.queries)
        rows, columns, scores = _best_first(_each_once(pairs) if job.queries is None else pairs)
        cosines = job.model.cosines(rows, columns, queries=job.queries)
    table = pa.table({"id": rows, "neighbor_id": columns, "score": scores, "cosine": cosines})
    deliver(with_ids(table, id=job.subjects, neighbor_id=job.documents), args.output)
    job.summarize()


def _each_once(pairs: sp.csr_array) -> sp.csr_array:
    # A precomputed matrix need not be symmetric, so a pair may reach the score below the diagonal only.
    upper = sp.triu(pairs, format="csr")
    return pairs - pairs.multiply(upper.T.astype(bool))


def _best_first(pairs: sp.csr_array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    entries = pairs.sorted_indices().tocoo()
    order = np.argsort(-entries.data, kind="stable")
    return entries.row[order], entries.col[order], entries.data[order]
