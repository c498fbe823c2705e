"""Other ways to work through chunks of rows: on a Dask cluster, and with a checkpoint."""

from os import PathLike
from typing import Any

from gpusos.engine.chunks import Runner


def open_runner(
    client: Any, checkpoint: str | PathLike[str] | None, device: str, memory: int | None, threads: int | None
) -> Runner | None:
    """None where all work happens in this process and nothing is kept. `device`, `memory` and `threads` are per worker."""
    return None
