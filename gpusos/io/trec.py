"""Rankings as a TREC run, which `trec_eval` and its kin read."""

import os
from collections import Counter

import pyarrow as pa

from gpusos.base.errors import InputError
from gpusos.io.writing import replacing

RUN_SUFFIXES = (".trec", ".run")


def check_run_ids(ids: list[str], kind: str) -> None:
    """A run parts its fields by spaces, and knows queries and documents by their ids alone."""
    for name, count in Counter(ids).items():
        if count > 1 or name.split() != [name]:
            problem = f"occurs {count:,} times" if count > 1 else "is not one word"
            raise InputError(f"a TREC run needs distinct ids without spaces; the {kind} id {name!r} {problem}")


def write_run(hits: pa.Table, path: str | os.PathLike[str], tag: str) -> None:
    """`hits` has query_id, id, rank and score. Scores keep all their digits, since evaluators sort by them."""
    rows = zip(*(hits[name].to_pylist() for name in ("query_id", "id", "rank", "score")), strict=True)
    with replacing(path) as temporary, temporary.open("w", encoding="utf-8", newline="\n") as stream:
        stream.writelines(f"{query} Q0 {document} {rank} {score:.9g} {tag}\n" for query, document, rank, score in rows)
