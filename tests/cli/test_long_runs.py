"""Checkpoints and clusters, with real processes and signals."""

import signal
import socket
import subprocess
import sys

import pytest

from tests.cli.conftest import hear_ctrl_c


def files_in(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("[0-9]*.chunk")}


@pytest.mark.parametrize(
    ("stop", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGKILL, -signal.SIGKILL)]
)
def test_an_interrupted_run_goes_on_from_its_checkpoint(cli, many_documents, tmp_path, stop, status):
    job = ["pairs", many_documents, "--min-score", "0.01", "--device", "cpu"]
    folder = tmp_path / "checkpoint"
    command = [sys.executable, "-m", "gpusos", *job, "--checkpoint", folder]
    with subprocess.Popen(command, stdout=subprocess.PIPE, preexec_fn=hear_ctrl_c) as process:
        process.stdout.readline()  # the first rows are done, and the rest wait for the full pipe
        process.send_signal(stop)
        process.communicate()
    assert process.returncode == status
    finished = files_in(folder)

    assert cli(*job, "--checkpoint", folder).out == cli(*job).out
    assert finished
    assert finished.items() < files_in(folder).items()


def test_a_checkpoint_of_other_input_or_settings_is_refused(cli, documents, many_documents, tmp_path):
    checkpoint = ["--checkpoint", tmp_path / "checkpoint"]
    assert cli("neighbors", documents, "--dedupe", *checkpoint).status == 0
    for other in [many_documents], [documents, "--keep", 2]:
        outcome = cli("neighbors", *other, *checkpoint)
        assert (outcome.status, outcome.out) == (1, "")
        assert "checkpoint" in outcome.messages[-1]


def test_a_schedulers_workers_give_the_same_output(cli, many_documents):
    distributed = pytest.importorskip("distributed")
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, **loopback) as cluster:
        outcome = cli("neighbors", many_documents, "--device", "cpu", "--scheduler", cluster.scheduler_address)
        assert cluster.scheduler.n_tasks > 0
    assert outcome.out == cli("neighbors", many_documents, "--device", "cpu").out != ""
    assert "on the workers of tcp://127.0.0.1" in outcome.err


def test_a_scheduler_that_does_not_answer_gets_one_line(cli, documents):
    dask = pytest.importorskip("dask")
    with socket.socket() as deaf, dask.config.set({"distributed.comm.timeouts.connect": "200ms"}):
        deaf.bind(("127.0.0.1", 0))
        address = "tcp://{}:{}".format(*deaf.getsockname())
        outcome = cli("neighbors", documents, "--scheduler", address)
    (line,) = outcome.messages
    assert outcome.status == 1
    assert address in line


def test_a_scheduler_without_dask_names_what_to_install(cli, documents, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert 'pip install "dask[distributed]"' in cli("neighbors", documents, "--scheduler", "tcp://127.0.0.1:0").err


@pytest.mark.cuda
def test_every_gpu_gives_the_same_output_as_one(cli, many_documents):
    pytest.importorskip("distributed")
    one, every = (cli("neighbors", many_documents, "--device", device) for device in ("cuda", "cuda:all"))
    assert every.out == one.out != ""
    assert "on every GPU" in every.err
