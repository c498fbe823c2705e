"""What runs on a cluster: the plugins that hold a model's operands, and the work on one chunk.

Operands travel as worker plugins, since the scheduler hands those to every worker once, also to one that comes later.
Scattered data would be lost with its workers, and its copies may be dropped.
"""

import pickle
from collections.abc import Iterator
from dataclasses import dataclass
from threading import Lock

from distributed import Scheduler, SchedulerPlugin, Worker, WorkerPlugin, get_worker

from gpusos import __version__
from gpusos.backends.devices import NoGpuError, open_backend
from gpusos.backends.protocol import Backend
from gpusos.base.errors import InputError
from gpusos.base.host import slices
from gpusos.engine.chunks import Arrays, Request
from gpusos.engine.state import State
from gpusos.engine.workspace import Workspace
from gpusos.model import Model

PARCEL_BYTES = 2**23  # Dask copies a plugin several times on its way, and cannot send one of 2 GB
SWEEP_SECONDS = 10  # a cluster that closes with its client is gone by then; closing workers would log errors


@dataclass(frozen=True)
class Setup:
    """How each worker is to work."""

    device: str
    memory: int | None
    threads: int | None
    version: str = __version__

    def open(self, worker: Worker) -> Workspace:
        if self.version != __version__:
            raise InputError(f"the worker {worker.address} has gpusos {__version__}, and needs {self.version}")
        return Workspace(self._backend(worker), self.memory)

    def _backend(self, worker: Worker) -> Backend:
        if self.device != "cpu":
            try:
                return open_backend("cuda:0", None)[0]  # a worker's own GPU is the first that it sees
            except NoGpuError as error:
                if self.device != "auto":
                    raise NoGpuError(f"the worker {worker.address} has no GPU: {error}") from error
        return open_backend("cpu", self.threads or worker.state.nthreads)[0]


class Parcel(WorkerPlugin):
    """A piece of a pickled `State`."""

    def __init__(self, content: bytes) -> None:
        self.content = content


class Operands(WorkerPlugin):
    """Makes a model of its parcels when the first chunk comes: `setup` must not hold up the worker's event loop."""

    def __init__(self, parcels: list[str], settings: Setup) -> None:
        self.parcels, self.settings = parcels, settings
        self.state: State | None = None
        self.model: Model | None = None

    def setup(self, worker: Worker) -> None:
        self.lock = Lock()  # one chunk at a time, as each uses the whole device and the whole budget

    def work(self, worker: Worker, request: Request, rows: slice) -> Arrays:
        with self.lock:
            model = self.model or self._restore(worker)
            return model.space.retrying(lambda: request(model.scores(), rows))

    def _restore(self, worker: Worker) -> Model:
        space = self.settings.open(worker)
        state = self.state = self.state or pickle.loads(self._unpacked(worker))  # kept in case the next step fails
        self.model, self.state = Model.restore(space, state), None
        return self.model

    def _unpacked(self, worker: Worker) -> bytearray:
        whole = bytearray()
        for name in self.parcels:
            whole += vars(worker.plugins[name]).pop("content")
        return whole


def plugins_for(name: str, state: State, setup: Setup) -> Iterator[tuple[str, WorkerPlugin]]:
    """The named plugins that let a worker `work` on `name`."""
    whole = pickle.dumps(state, protocol=5)
    spans = {f"{name}/{span.start}": span for span in slices(len(whole), PARCEL_BYTES)}
    yield from ((parcel, Parcel(whole[span])) for parcel, span in spans.items())
    yield name, Operands(list(spans), setup)


def work(name: str, request: Request, start: int, stop: int) -> Arrays:
    worker = get_worker()
    operands = worker.plugins[name]
    assert isinstance(operands, Operands)
    return operands.work(worker, request, slice(start, stop))


def prefix_of(client: str) -> str:
    return f"gpusos/{client}/"


class Sweeper(SchedulerPlugin):
    """Frees the operands of a client that has gone, as one that is killed cannot do that itself."""

    name, idempotent = "gpusos", True

    def remove_client(self, scheduler: Scheduler, client: str) -> None:
        for name in scheduler.worker_plugins:
            if name.startswith(prefix_of(client)):
                scheduler.loop.call_later(SWEEP_SECONDS, self._sweep, scheduler, name)

    @staticmethod
    async def _sweep(scheduler: Scheduler, name: str) -> None:
        if name in scheduler.worker_plugins:  # the client's own last request may have come first
            await scheduler.unregister_worker_plugin(None, name)
