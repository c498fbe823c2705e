"""`gpusos pairs`: each pair that reaches a score, once, best first."""

from argparse import Namespace

import numpy as np
import pyarrow as pa
from scipy import sparse

from gpusos.cli.job import fitted
from gpusos.cli.output import check_destination, deliver, with_ids
from gpusos.io.writing import TABLE_SUFFIXES


def run(args: Namespace) -> None:
    check_destination(args, TABLE_SUFFIXES)
    with fitted(args) as job:
        first, second, scores = _each_once(job.model.pairs(args.min_score))
        cosines = job.model.cosines(first, second)
    table = pa.table({"id": first, "neighbor_id": second, "score": scores, "cosine": cosines})
    deliver(with_ids(table, id=job.documents, neighbor_id=job.documents), args.output)


def _each_once(pairs: sparse.csr_array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    upper = sparse.triu(pairs, format="csr")
    # A precomputed matrix need not be symmetric, so a pair may reach the score below the diagonal only.
    lower = sparse.tril(pairs, format="csr")
    once = (upper + (lower - lower.multiply(upper.T.astype(bool)))).sorted_indices().tocoo()
    best_first = np.argsort(-once.data, kind="stable")
    return once.row[best_first], once.col[best_first], once.data[best_first]
