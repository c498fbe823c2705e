"""Other ways to work through chunks of rows: on a Dask cluster, and with a checkpoint."""

from importlib.util import find_spec
from os import PathLike
from typing import Any

from gpusos.base.errors import InputError, Parameter
from gpusos.engine.chunks import Runner
from gpusos.runners.checkpoint import Checkpoint, checked_folder


def open_runner(
    client: Any,
    checkpoint: str | PathLike[str] | None,
    device: str,
    memory: int | None,
    threads: int | None,
    is_update: bool = False,
) -> Runner | None:
    """`device`, `memory` and `threads` are per worker."""
    folder = None if checkpoint is None else checked_folder(checkpoint)  # before a cluster is started in vain
    runner: Runner | None = None
    if client is not None or device == "cuda:all":
        if find_spec("distributed") is None:
            raise InputError(
                "a cluster and ", Parameter("device", "cuda:all"), ' need Dask: pip install "dask[distributed]"'
            )
        from gpusos.runners.cluster import Cluster
        from gpusos.runners.worker import Setup

        runner = Cluster(client, Setup(device, memory, threads))
    return runner if folder is None else Checkpoint(folder, runner, is_update)
