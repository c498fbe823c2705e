"""Spreads chunks over the workers of a Dask cluster. Dask places them, and redoes those of a worker that is lost."""

import atexit
import logging
import os
import weakref
from collections import deque
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from importlib.util import find_spec
from itertools import islice
from threading import RLock, Thread
from typing import Any
from uuid import uuid4

from distributed import Client, Future, KilledWorker, Nanny, Scheduler, SpecCluster, WorkerPlugin

from gpusos.backends.devices import find_gpus
from gpusos.base.errors import InputError, InputTypeError, Message, Parameter
from gpusos.engine.chunks import Arrays, Task
from gpusos.engine.state import State
from gpusos.runners.worker import Setup, Sweeper, plugins_for, prefix_of, work

CHUNKS_PER_WORKER = 4  # under way or waiting to be taken: enough that no worker waits for the client
FIRST_WORKER_SECONDS = 60
# Whoever reaches a Dask port can run code, and Dask's web servers listen everywhere unless they are told otherwise.
LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
NO_LIMIT = {"memory_limit": 0}  # Dask cannot spill operands, so it would pause a worker that holds large ones for good


@dataclass
class _Sent:
    """Operands that the workers hold."""

    state: State
    name: str
    plugins: ExitStack
    runs: int = 0  # that are under way


class Cluster:
    """The workers hold the operands of the latest task, and of any other that is still under way."""

    def __init__(self, client: Any, setup: Setup) -> None:
        self._setup, self._lock = setup, RLock()  # the collector may end an abandoned run at any time
        self._sent: dict[int, _Sent] = {}  # by the id of their state
        opened = ExitStack()
        self._client = opened.enter_context(connected(client))
        opened.callback(_release, self._sent)
        _close_with(self, opened)

    def begin(self, state: State) -> None:
        _release(self._sent)
        with _explained(self._client):
            try:
                self._client.wait_for_workers(1, timeout=FIRST_WORKER_SECONDS)
            except TimeoutError as error:
                raise ConnectionError(f"no worker joined the Dask cluster in {FIRST_WORKER_SECONDS} s") from error
            self._client.register_plugin(Sweeper())

    def workers(self) -> int:
        with _explained(self._client):
            return len(self._client.nthreads())

    def run(self, task: Task, chunks: list[slice]) -> Iterator[Arrays]:
        client, waiting = self._client, iter(chunks)
        pending: deque[Future] = deque()
        with _explained(client), self._operands(task.state) as name:
            try:
                for _ in chunks:
                    room = CHUNKS_PER_WORKER * max(1, len(client.nthreads())) - len(pending)  # workers come and go
                    pending.extend(
                        client.submit(work, name, task.request, rows.start, rows.stop, pure=False, priority=-rows.start)
                        for rows in islice(waiting, max(room, 0))
                    )
                    yield pending.popleft().result()
            finally:
                pending.clear()  # Dask drops the work that nobody waits for

    @contextmanager
    def _operands(self, state: State) -> Iterator[str]:
        """Sends them, unless the workers have them."""
        with self._lock:
            if (sent := self._sent.get(id(state))) is None:
                _release(self._sent, idle_only=True)
                name = prefix_of(self._client.id) + uuid4().hex
                with ExitStack() as plugins:
                    for part, plugin in plugins_for(name, state, self._setup):
                        plugins.callback(_unregister, self._client, part)
                        _register(self._client, part, plugin)
                    sent = self._sent[id(state)] = _Sent(state, name, plugins.pop_all())
            sent.runs += 1
        try:
            yield sent.name
        finally:
            with self._lock:
                sent.runs -= 1


def _release(held: dict[int, _Sent], idle_only: bool = False) -> None:
    for key in [key for key, sent in held.items() if not (idle_only and sent.runs)]:
        held.pop(key).plugins.close()


def _register(client: Client, name: str, plugin: WorkerPlugin) -> None:
    try:
        client.register_plugin(plugin, name)
    except OSError:  # a worker was lost just then, which leaves open whether the others have it
        client.register_plugin(plugin, name)


def _unregister(client: Client, name: str) -> None:
    if client.status == "running":  # or else the sweeper has done it
        with suppress(OSError, ValueError, KeyError):  # from a worker that is gone, or never had it
            client.unregister_worker_plugin(name)


def _close_with(owner: object, opened: ExitStack) -> None:
    """Closes when `owner` is collected, or at exit. The collector may run inside Dask, and so must not wait for it."""
    atexit.register(opened.close)
    opened.callback(atexit.unregister, opened.close)
    weakref.finalize(owner, lambda: Thread(target=opened.close, name="gpusos-close").start()).atexit = False


@contextmanager
def _explained(client: Client) -> Iterator[None]:
    lost = "the Dask client is closed, or has lost its scheduler; with a checkpoint, the same run can go on"
    if client.status != "running":
        raise ConnectionError(lost)
    try:
        yield
    except KilledWorker as error:
        advice = "see their logs; if they ran out of memory, give them more, or choose a smaller "
        settings = Parameter("memory"), " or ", Parameter("keep")
        raise ChildProcessError(Message(f"Dask workers keep dying at the same rows: {advice}", *settings)) from error
    except ImportError as error:
        raise InputError(f"the Dask scheduler and each worker need gpusos installed: {error}") from error
    except CancelledError as error:
        raise ConnectionError(lost) from error
    except Exception as error:
        if client.status != "running":
            raise ConnectionError(lost) from error
        raise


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
        raise InputTypeError(
            Parameter("client"), f" must be a synchronous Dask Client, or a scheduler's address; got {client!r}"
        )
    elif client.status != "running":
        raise InputError(f"the Dask client is {client.status}")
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
        raise InputError(f"a scheduler's address looks like 'tcp://HOST:8786'; got {address!r}")
    try:
        return Client(address, set_as_default=False)
    except OSError as error:
        raise ConnectionError(f"no Dask scheduler answers at {address}") from error
