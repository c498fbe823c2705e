"""Threads, forks, a missing driver, and other jobs on the GPU."""

import gc
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier
from types import SimpleNamespace

import pytest
from numpy.testing import assert_array_equal

import gpusos
from gpusos import Similarity
from gpusos.cli import main
from tests.api.samples import TEXTS, TINY, words
from tests.reference import assert_same_bits


@pytest.mark.parametrize("profile", ["local", "global", "pearson"])
def test_one_model_serves_several_threads(device, profile):
    model = Similarity(profile=profile, memory=TINY, device=device).fit(words(201))
    jobs = [{"queries": words(11, seed=seed)} for seed in range(6)] + [{}, {}]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda job: model.neighbors(**job), jobs))
    for job, found in zip(jobs, together, strict=True):
        assert_same_bits(found, model.neighbors(**job))


def test_several_threads_may_be_the_first_to_ask_a_loaded_model(device, tmp_path):
    model = Similarity(order=1, device=device).fit(TEXTS)
    model.save(tmp_path)
    loaded, start = gpusos.load(tmp_path, device=device), Barrier(len(TEXTS))

    def ask(text):
        start.wait()
        return loaded.neighbors(queries=[text]), gpusos.search(loaded, text)

    with ThreadPoolExecutor(len(TEXTS)) as pool:
        for text, (neighbors, hits) in zip(TEXTS, pool.map(ask, TEXTS), strict=True):
            assert_same_bits(neighbors, model.neighbors(queries=[text]))
            assert_same_bits(hits, gpusos.search(model, text))


FORK = """
import os, signal, sys, gpusos

def neighbors():
    model = gpusos.Similarity(device=sys.argv[1], threads=2, memory="64KB")
    return model.fit([f"w{row // 2} own{row}" for row in range(500)]).neighbors

before = neighbors() if sys.argv[2] == "use" else None
if os.fork() == 0:
    signal.alarm(90)
    assert (before or neighbors())(1).indices[:, 0].tolist() == [row ^ 1 for row in range(500)]
    os._exit(0)
raise SystemExit(os.wait()[1] != 0)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
@pytest.mark.parametrize(  # CUDA itself does not survive a fork after use
    ("name", "after"), [("cpu", "import"), ("cpu", "use"), pytest.param("cuda", "import", marks=pytest.mark.cuda)]
)
def test_a_forked_child_works(name, after):
    subprocess.run([sys.executable, "-c", FORK, name, after], check=True, timeout=120)


def test_with_cupy_but_no_driver_the_cpu_works_and_info_says_why(monkeypatch, capsys):
    class CudaError(RuntimeError):
        status = 35  # cudaErrorInsufficientDriver

    def count_devices():
        raise CudaError

    runtime = SimpleNamespace(getDeviceCount=count_devices)
    monkeypatch.setitem(sys.modules, "cupy", SimpleNamespace(__version__="14.0", cuda=SimpleNamespace(runtime=runtime)))
    monkeypatch.setitem(sys.modules, "pynvml", None)
    model = Similarity(device="auto").fit(TEXTS)
    assert model.plan.device == "cpu"
    assert "driver is missing" in model.plan.fallback
    assert_same_bits(model.neighbors(), Similarity(device="cpu").fit(TEXTS).neighbors())
    assert main(["info"]) == 0
    assert "driver is missing" in " ".join(capsys.readouterr().out.split())


@pytest.mark.cuda
@pytest.mark.parametrize(
    "ask",
    [lambda model: model.neighbors(299).scores, Similarity.matrix, lambda model: model.pairs(0.01).toarray()],
    ids=["neighbors", "matrix", "pairs"],
)
def test_memory_that_another_job_takes_mid_run_changes_only_the_tiles(ask, pool):
    spare = []

    def take_memory(stage, done, total):
        if spare and done < total:
            pool.free_all_blocks()
            pool.set_limit(size=held + spare.pop())

    model = Similarity(keep=20, device="cuda", memory="2MB", progress=take_memory).fit(words(600))
    expected, usual = ask(model), model.plan.tile_rows
    gc.collect()
    held = pool.used_bytes()
    spare.append(60_000)
    try:
        found = ask(model)
    finally:
        pool.set_limit(size=0)
    assert not spare
    assert model.plan.tile_rows < usual
    assert_array_equal(found, expected)
