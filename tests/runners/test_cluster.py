"""On one real cluster of two worker processes, started as for two GPUs."""

import gc
import os
import pickle
import socket
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
import scipy.sparse as sp

from gpusos import Similarity, runners
from gpusos.backends.devices import Gpu, NoGpuError
from gpusos.engine import term_weights
from tests.runners.data import assert_same_bits, vectors

distributed = pytest.importorskip("distributed")

import dask  # noqa: E402

from gpusos.runners import cluster, worker  # noqa: E402


@pytest.fixture(scope="module")
def client():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cluster, "find_spec", lambda name: None)
        local = cluster.local_cluster(["98", "99"])  # no machine has these
    with local, distributed.Client(local, set_as_default=False) as client:
        yield client


def fitted(client, data=None, **settings):
    return Similarity(client=client, **{"device": "cpu"} | settings).fit(vectors() if data is None else data)


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        gc.collect()
        time.sleep(0.1)


def held(client):
    """The names of our plugins, on the scheduler and on any worker."""
    on_workers = client.run(lambda dask_worker: list(dask_worker.plugins)).values()
    names = set(client.cluster.scheduler.worker_plugins).union(*on_workers)
    return {name for name in names if name.startswith("gpusos/")}


def test_each_worker_sees_its_own_gpu_and_all_listen_on_loopback(client):
    assert sorted(client.run(os.getenv, "CUDA_VISIBLE_DEVICES").values()) == ["98", "99"]
    processes = map(psutil.Process, [os.getpid(), *client.run(os.getpid).values()])
    links_of = getattr(psutil.Process, "net_connections", None) or psutil.Process.connections  # before psutil 6
    hosts = {link.laddr.ip for one in processes for link in links_of(one) if link.status == "LISTEN"}
    assert hosts == {"127.0.0.1"}


def test_the_default_method_gives_the_same_bits(client, monkeypatch):
    monkeypatch.setattr(worker, "PARCEL_BYTES", 20_000)
    model, alone = fitted(client, device="auto"), fitted(None)
    assert_same_bits(model.neighbors(5), alone.neighbors(5))
    assert_same_bits(model.neighbors(5, queries=vectors(seed=1)), alone.neighbors(5, queries=vectors(seed=1)))
    assert model.matrix().tobytes() == alone.matrix().tobytes()
    assert model.pairs(0.3).nnz > 0
    assert (model.pairs(0.3) != alone.pairs(0.3)).nnz == 0
    assert_same_bits(pickle.loads(pickle.dumps(model)).neighbors(5), alone.neighbors(5))


@pytest.mark.parametrize(
    ("data", "settings"),
    [
        *((vectors(), {"profile": profile}) for profile in ("global", "hybrid", "mean", "full", "pearson")),
        (vectors(), {"order": 3}),
        (vectors().toarray(), {"profile": "full"}),
        ((vectors() @ vectors().T).toarray(), {"precomputed": True}),
    ],
)
def test_other_methods_agree(client, data, settings):
    model, alone = fitted(client, data, **settings), fitted(None, data, **settings)
    expected = alone.matrix()
    np.testing.assert_allclose(model.matrix(), expected, atol=1e-5)
    np.testing.assert_allclose(model.neighbors(5).scores, alone.neighbors(5).scores, atol=1e-5)
    clear = abs(expected - 0.3) > 1e-5
    np.testing.assert_allclose(model.pairs(0.3).toarray()[clear], alone.pairs(0.3).toarray()[clear], atol=1e-5)


def test_operands_are_sent_once_and_go_with_the_model(client):
    eventually(lambda: not held(client))
    model = fitted(client)
    first_order = held(client)
    with ThreadPoolExecutor(2) as pool:
        assert_same_bits(*pool.map(model.neighbors, [5, 5]))
    second_order = held(client)
    model.pairs(0.5)
    assert held(client) == second_order
    assert len(second_order) == 2
    assert not first_order & second_order
    del model
    eventually(lambda: not held(client))
    assert client.status == "running"


def test_first_order_is_not_answered_under_the_term_weights_of_the_fit(client, monkeypatch):
    monkeypatch.setattr(term_weights, "FEWEST_DOCUMENTS", 100)
    monkeypatch.setattr(term_weights, "SAMPLED", 100)
    assert_same_bits(fitted(client).neighbors(5, order=1), fitted(None, order=1).neighbors(5))


def test_two_orders_are_read_side_by_side(client):
    model, alone = fitted(client, vectors(1000)), fitted(None, vectors(1000))
    batches = list(zip(model.iter_pairs(0.3, order=1), model.iter_pairs(0.3), strict=True))
    for order, found in enumerate(zip(*batches, strict=True), 1):
        assert (sp.vstack([pairs for _, pairs in found]) != alone.pairs(0.3, order=order)).nnz == 0


def test_operands_go_with_a_client_that_leaves(client):
    with distributed.Client(client.scheduler.address, set_as_default=False) as other:
        model = fitted(other)
        assert held(client)
    eventually(lambda: not held(client))
    with pytest.raises(ConnectionError, match="client is closed"):
        model.neighbors(5)
    with pytest.raises(ValueError, match="client is closed"):
        fitted(other)


def test_few_chunks_are_in_flight(client, monkeypatch):
    model, submitted, submit, ahead = fitted(client, vectors(1000), order=1), [], client.submit, []
    monkeypatch.setattr(client, "submit", lambda *args, **options: submitted.append(1) or submit(*args, **options))
    monkeypatch.setattr(model, "progress", lambda *_: ahead.append(len(submitted) - len(ahead)))
    model.neighbors(5)
    assert (len(submitted), max(ahead)) == (16, 2 * cluster.CHUNKS_PER_WORKER)


def test_an_address_and_a_checkpoint(client, tmp_path):
    eventually(lambda: len(client.cluster.scheduler.clients) == 2)  # ours, and Dask's own "fire-and-forget"
    assert_same_bits(fitted(client.scheduler.address, checkpoint=tmp_path).neighbors(5), fitted(None).neighbors(5))
    assert len(list(tmp_path.rglob("*.chunk"))) == 6
    eventually(lambda: len(client.cluster.scheduler.clients) == 2 and not held(client))


def test_a_worker_without_the_gpu_that_was_asked_for_says_so(client):
    with pytest.raises(NoGpuError, match=r"the worker tcp://127\.0\.0\.1:\d+ has no GPU"):
        fitted(client, device="cuda")


def test_a_worker_of_another_version_is_refused():
    with pytest.raises(ValueError, match=r"and needs 0\.0"):
        worker.Setup("cpu", None, None, "0.0").open(SimpleNamespace(address="there"))


@pytest.mark.parametrize(("threads", "used"), [(None, 3), (2, 2)])
def test_a_worker_uses_its_own_threads_unless_told(threads, used):
    space = worker.Setup("cpu", 2**20, threads).open(SimpleNamespace(state=SimpleNamespace(nthreads=3)))
    assert (space.backend.workers, space.memory) == (used, 2**20)


def test_workers_killed_mid_run_change_no_bit(client):
    """Both are killed, so the rest is done by new workers, which must get the operands."""
    before = set(client.run(os.getpid).values())

    def kill(stage, done, total):
        if (stage, done) == ("second order", 64):
            for pid in before:
                psutil.Process(pid).kill()

    assert_same_bits(
        fitted(client, vectors(1000), progress=kill).neighbors(5), fitted(None, vectors(1000)).neighbors(5)
    )
    client.wait_for_workers(2)
    assert not before & set(client.run(os.getpid).values())


def test_all_gpus_get_a_cluster_that_closes_with_its_runner(client, monkeypatch):
    events = []

    class LocalCUDACluster(nullcontext):
        def __init__(self, **options):
            super().__init__(client.cluster)
            events.append((options["CUDA_VISIBLE_DEVICES"], options["host"], options["dashboard_address"]))

        def __exit__(self, *error):
            events.append("closed")

    monkeypatch.setitem(sys.modules, "dask_cuda", SimpleNamespace(LocalCUDACluster=LocalCUDACluster))
    monkeypatch.setattr(cluster, "find_spec", lambda name: True)
    monkeypatch.setattr(cluster, "find_gpus", lambda: [Gpu(index, "card", "9.0", 1) for index in range(2)])
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "5, 2")
    runner = runners.open_runner(None, None, "cuda:all", None, None)
    assert events == [("5,2", "127.0.0.1", "127.0.0.1:0")]
    del runner
    eventually(lambda: events[1:] == ["closed"])


def test_a_scheduler_that_does_not_answer():
    with socket.socket() as unused, dask.config.set({"distributed.comm.timeouts.connect": "200ms"}):
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(ConnectionError, match="no Dask scheduler answers"):
            fitted(f"tcp://127.0.0.1:{unused.getsockname()[1]}")


def test_a_cluster_without_workers(monkeypatch):
    monkeypatch.setattr(cluster, "FIRST_WORKER_SECONDS", 0.1)
    empty = distributed.LocalCluster(n_workers=0, **cluster.LOOPBACK)
    with empty, empty.get_client() as client, pytest.raises(ConnectionError, match="no worker joined"):
        fitted(client)


@pytest.mark.parametrize(("given", "error"), [(8786, TypeError), ("", ValueError)])
def test_a_client_is_a_client_or_an_address(given, error):
    with pytest.raises(error, match="scheduler's address"):
        fitted(given)


def test_without_dask_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setattr(runners, "find_spec", lambda name: None)
    with pytest.raises(ValueError, match=r"pip install \"dask\[distributed\]\""):
        runners.open_runner(None, None, "cuda:all", None, None)
