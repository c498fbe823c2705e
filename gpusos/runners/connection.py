"""A Dask client: the user's, one for a scheduler's address, or one with a cluster on this machine's GPUs."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

from distributed import Client, Nanny, Scheduler, SpecCluster

from gpusos.backends.devices import find_gpus

# Whoever reaches a Dask port can run code, and Dask's web servers listen everywhere unless they are told otherwise.
LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
NO_LIMIT = {"memory_limit": 0}  # Dask cannot spill operands, so it would pause a worker that holds large ones for good


@contextmanager
def connected(client: Any) -> Iterator[Client]:
    """None stands for every GPU of this machine. Only what is opened here is closed."""
    if client is None:
        with (
            local_cluster(_visible_gpus()) as cluster,
            Client(cluster, set_as_default=False, direct_to_workers=True) as own,
        ):
            yield own
    elif isinstance(client, str):
        with _connect(client) as own:
            yield own
    elif not isinstance(client, Client) or client.asynchronous:
        raise TypeError(f"client must be a synchronous Dask Client, or a scheduler's address; got {client!r}")
    elif client.status != "running":
        raise ValueError(f"the Dask client is {client.status}")
    else:
        yield client


def local_cluster(gpus: list[str]) -> SpecCluster:
    """One worker for each of these entries of CUDA_VISIBLE_DEVICES."""
    if find_spec("dask_cuda"):  # which also pins each worker to the cores next to its card
        from dask_cuda import LocalCUDACluster

        return LocalCUDACluster(CUDA_VISIBLE_DEVICES=",".join(gpus), **LOOPBACK, **NO_LIMIT)
    options = LOOPBACK | NO_LIMIT | {"nthreads": 1, "silence_logs": logging.ERROR}
    workers = {gpu: {"cls": Nanny, "options": options | {"env": {"CUDA_VISIBLE_DEVICES": gpu}}} for gpu in gpus}
    scheduler = {"cls": Scheduler, "options": LOOPBACK | {"port": 0, "dashboard": False}}
    return SpecCluster(workers, scheduler, silence_logs=logging.ERROR)


def _visible_gpus() -> list[str]:
    gpus, visible = find_gpus(), os.environ.get("CUDA_VISIBLE_DEVICES")
    return [visible.split(",")[gpu.index].strip() if visible else str(gpu.index) for gpu in gpus]


def _connect(address: str) -> Client:
    if not address.rpartition(":")[2].isdigit() and not address.startswith("inproc://"):
        raise ValueError(f"a scheduler's address looks like 'tcp://HOST:8786'; got {address!r}")
    try:
        return Client(address, set_as_default=False)
    except OSError as error:
        raise ConnectionError(f"no Dask scheduler answers at {address}") from error
