"""Checkpoints and clusters, with real processes and signals."""

import signal
import socket
import subprocess
import sys
from contextlib import nullcontext
from functools import partial
from itertools import count

import pytest

from gpusos.cli import progress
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
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, preexec_fn=hear_ctrl_c) as process:
        process.stdout.readline()  # the first rows are done, and the rest wait for the full pipe
        process.send_signal(stop)
        _, errors = process.communicate()
    assert process.returncode == status
    assert (b"the same command goes on" in errors) == (stop != signal.SIGKILL)
    finished = files_in(folder)

    assert cli(*job, "--checkpoint", folder).out == cli(*job).out
    assert finished
    assert finished.items() < files_in(folder).items()


def stop_at(monkeypatch, row):
    """Presses Ctrl-C when a stage has passed that row."""

    def report(stage, done, total):
        if done >= row:
            raise KeyboardInterrupt

    monkeypatch.setattr(progress, "display", lambda: nullcontext(report))


def test_a_run_says_what_is_kept_and_that_it_resumed(cli, many_documents, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    index = ["index", many_documents, "-o", "model", "--checkpoint", "run"]
    with monkeypatch.context() as patch:
        stop_at(patch, 0)
        assert cli(*index).messages == ["gpusos: stopped before any rows were kept in the checkpoint run"]
        stop_at(patch, 100)
        assert "the checkpoint run keeps the finished rows" in cli(*index).err
        assert "is lost; with --checkpoint DIR" in cli(*index[:4]).err
    resumed, _, checkpoint, saved = cli(*index).messages
    assert resumed == "gpusos: resuming: the checkpoint holds 128 of 600 rows of first order"
    assert "you may delete it" in checkpoint
    assert "saved model" in saved
    assert "resuming" not in cli(*index[:5], "another").err


@pytest.mark.parametrize("method", ["--profile global", "--profile pearson", "--paper", "--order 1"])
def test_no_checkpoint_is_promised_for_a_fit_that_it_would_not_keep(cli, many_documents, tmp_path, monkeypatch, method):
    index = ["index", many_documents, "-o", tmp_path / "model", *method.split()]
    assert "keeps little or none of this fit" in cli(*index, "--checkpoint", tmp_path / "run").messages[0]
    stop_at(monkeypatch, 0)
    assert cli(*index).messages == ["gpusos: stopped, and the work so far is lost"]
    assert "goes on" not in cli(*index, "--checkpoint", tmp_path / "run").err


def test_a_log_gets_a_line_of_progress_every_half_minute(cli, many_documents, tmp_path, monkeypatch):
    monkeypatch.setattr(progress, "monotonic", partial(next, count(0, 10)))
    told = cli("index", many_documents, "-o", tmp_path / "model", "--checkpoint", tmp_path / "run").messages
    assert told[:3] == [f"gpusos: first order: {done} of 600" for done in (192, 384, 576)]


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
