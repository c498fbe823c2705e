"""Times two Dask workers against one process, and records it in docs/performance.md."""

import argparse
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from distributed import Client, LocalCluster

from benchmarks.harness import machine, pages, timing
from benchmarks.harness.data import Data
from benchmarks.harness.pages import DOCS
from gpusos import Similarity
from gpusos.base.host import usable_cores
from gpusos.runners.cluster import LOOPBACK, NO_LIMIT

PAGE = DOCS / "performance.md"
WARM_UP_DOCUMENTS = 21_000  # enough for blocks, so that every worker loads its kernels


def timed(vectors: Any, client: Client | None) -> timing.Timing:
    def work(documents: Any) -> tuple[np.ndarray, np.ndarray]:
        found = Similarity(device="cpu", threads=None if client else 1, client=client).fit(documents).neighbors(10)
        return found.indices, found.scores

    work(vectors[:WARM_UP_DOCUMENTS])
    return timing.once(lambda: work(vectors))


def timed_on(workers: int, vectors: Any) -> timing.Timing:
    cluster = LocalCluster(n_workers=workers, threads_per_worker=1, **LOOPBACK, **NO_LIMIT)
    with cluster, Client(cluster, direct_to_workers=True) as client:
        return timed(vectors, client)


def report(vectors: Any) -> str:
    alone, two = timed(vectors, None), timed_on(2, vectors)
    if not all(map(np.array_equal, alone.answer, two.answer)):
        raise SystemExit("the cluster's neighbours differ from those of one process")
    return (
        f"The default's neighbours of {vectors.shape[0]:,} texts take {pages.duration(alone.seconds)} on one thread, "
        f"and {pages.duration(two.seconds)} on two Dask workers of one thread\neach (Dask {version('distributed')}, "
        f"{machine.brief(usable_cores())})."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, metavar="DIR", help="holds 20newsgroups.jsonl (default: fetch)")
    parser.add_argument("--size", type=int, default=150_000, help="documents (default: %(default)s)")
    parser.add_argument("--page", type=Path, default=PAGE, help="the page to fill")
    args = parser.parse_args()
    content = report(Data(args.data).vectors(args.size))
    print(content)
    pages.fill(args.page, "workers", content)


if __name__ == "__main__":
    main()
