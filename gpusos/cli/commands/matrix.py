"""`gpusos matrix`: every score, written straight to a .npy file, which may be larger than memory."""

import shutil
from argparse import Namespace
from pathlib import Path

import numpy as np

from gpusos.base.host import format_size
from gpusos.cli.job import started
from gpusos.cli.output import check_destination
from gpusos.io.writing import replacing


def run(args: Namespace) -> None:
    check_destination(args, [".npy"])
    with started(args) as job:
        shape = len(job.subjects), len(job.documents)
        _check_room(args.output, shape)
        model = job.model
        with replacing(args.output) as draft:
            out = np.lib.format.open_memmap(draft, mode="w+", dtype=np.float32, shape=shape)
            model.matrix(queries=job.queries, out=out)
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
