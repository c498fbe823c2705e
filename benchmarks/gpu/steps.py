"""The steps of the GPU report. `report` starts each as `python -m benchmarks.gpu.steps RESULTS NAME`.

A step adds its findings to the results file one by one, and each fault as it meets it, since it may be cut short. Each
imports what it needs itself, so that a missing library costs only the steps that use it.
"""

import cProfile
import json
import os
import pstats
import signal
import sys
from collections import Counter
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import asdict
from functools import cached_property, partial
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.gpu.report import ROOT, Log

ROWS = {  # of docs/performance.md, by the step that times them
    "sparse": ("default", "default-100000", "first-order"),
    "dense": ("full", "full-fast", "hybrid", "hybrid-fast", "embeddings", "embeddings-fast"),
    "million": ("million",),
    "ten-million": ("ten-million",),
    "others": ("texts", "lsa", "query", "pairs", "compile"),
}
LINES_OF_PROFILE = 12
SMOKE_CASES = 2
TESTS = ("tests/backends", "tests/api", "tests")  # in this order; pytest runs a file once
MOST_TEST_WORKERS = 6


class Run:
    def __init__(self, log: Log, step: str) -> None:
        (options,) = log.all("run")
        self.log, self.step, self.smoke, self._folder = log, step, options["smoke"], options["data"]

    def fault(self, what: str, detail: str = "") -> None:
        self.log.add("fault", step=self.step, what=what, detail=detail)

    @cached_property
    def backend(self) -> Any:
        from gpusos.backends.devices import open_backend

        return open_backend("cuda", None)[0]

    @cached_property
    def bench(self) -> Any:
        import joblib

        from benchmarks.harness.data import Data
        from benchmarks.speed.cases import Bench

        data = Data(self._folder and Path(self._folder), smoke=self.smoke, fetch=False)
        return Bench(data, self.backend.name, joblib.cpu_count(), patience=0 if self.smoke else 0.3)


def setup(run: Run) -> None:
    from benchmarks.harness import machine
    from gpusos.backends.devices import describe

    facts = describe()
    print(*(f"{label}: {fact}" for label, fact in facts.items()), sep="\n")
    described = f"{machine.describe('cuda', run.bench.threads)} {run.bench.data}"
    print(described)
    run.log.add("setup", card=run.backend.description, described=described, facts=facts)


def check(run: Run) -> None:
    from gpusos.evaluation import device_check

    for outcome in device_check.check(run.backend.name, device_check.cases()[: SMOKE_CASES if run.smoke else None]):
        print(outcome)
        run.log.add("check", step=run.step, **outcome._asdict())
        if outcome.fault:
            run.fault(outcome.name, outcome.fault)


def memcheck(run: Run) -> None:
    import cupy

    # Within a pool's block an overrun would go unseen, so the backend's own choice of the pool is undone too.
    cupy.cuda.set_allocator(None)
    cupy.cuda.using_allocator = nullcontext
    check(run)
    with run.backend.active():
        if cupy.get_default_memory_pool().total_bytes():
            run.fault("arrays came from the pool, where the sanitizer cannot see their ends")


def command(run: Run) -> None:
    from gpusos.cli import main

    with TemporaryDirectory() as folder:
        source = Path(folder, "documents.jsonl")
        source.write_text("".join(json.dumps({"text": text}) + "\n" for text in run.bench.data.texts()))
        outputs = {device: Path(folder, f"{device}.csv") for device in ("cuda", "cpu")}
        for device, output in outputs.items():
            if main(["neighbors", str(source), "-k", "10", "--device", device, "-o", str(output)]):
                raise SystemExit(f"the command failed on {device}")
        if outputs["cuda"].read_bytes() != outputs["cpu"].read_bytes():
            raise SystemExit("the two files differ")


def rows(run: Run) -> None:
    from benchmarks.speed import catalog

    cases = {case.name: case for case in catalog.cases("cuda")}
    for name in ROWS[run.step]:
        if run.smoke and name == "compile":  # which has no small size
            continue
        if catalog.run([cases[name]], run.bench, lambda name, result: run.log.add("row", name=name, **asdict(result))):
            run.fault(name, "failed, or disagreed with its peer")


def profile(run: Run) -> None:
    bench, data = run.bench, run.bench.data
    works = {
        "Default method": (data.vectors, {}),
        "Default method, 100,000 documents": (partial(data.vectors, 100_000), {}),
        "Full profiles": (data.vectors, {"profile": "full"}),
        "Embeddings, first order": (data.embeddings, {"order": 1}),
    }
    for title, (load, settings) in list(works.items())[: 1 if run.smoke else None]:
        work = partial(bench.neighbors(**settings), load())
        work()
        for where, measure in (("host", _functions), ("device", _kernels)):
            lines = sorted(measure(work), key=lambda line: -line[2])
            calls, seconds = (sum(line[place] for line in lines) for place in (1, 2))
            print(f"{title}, on the {where}: {calls:,} calls in {1000 * seconds:.1f} ms")
            run.log.add("profile", work=title, where=where, calls=calls, seconds=seconds, top=lines[:LINES_OF_PROFILE])


def _functions(work: Callable[[], Any]) -> list[tuple[str, int, float]]:
    """Each Python function's calls and own seconds. Waiting for the device counts for the function that waits."""
    with cProfile.Profile() as profiler:
        work()
    return [
        (f"{'/'.join(Path(file).parts[-2:])}:{line} {name}" if line else name, calls, own)
        for (file, line, name), (_, calls, own, *_) in pstats.Stats(profiler).stats.items()
    ]


def _kernels(work: Callable[[], Any]) -> list[tuple[str, int, float]]:
    """Each kernel's and copy's calls and seconds. PyTorch's profiler sees all of the process's, CuPy's too."""
    if not find_spec("torch"):
        return []
    import torch

    with torch.profiler.profile() as profiler:
        work()
    on_device = (event for event in profiler.key_averages() if event.device_type == torch.autograd.DeviceType.CUDA)
    return [(event.key[:80], event.count, event.device_time_total / 1e6) for event in on_device]


class Tally:
    """A pytest plugin. What fails for want of a library is counted apart: this Python need not have them all."""

    def __init__(self, run: Run) -> None:
        self.run, self.counts, self._seen = run, Counter[str](), set[str]()

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.failed:
            self._failed(report)
        elif report.when == "call" or report.skipped:
            self.counts[report.outcome] += 1
            if self.counts.total() % 100 == 0:
                self.pytest_sessionfinish()

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            self._failed(report)

    def pytest_sessionfinish(self) -> None:
        self.run.log.add("tests", counts=self.counts)

    def _failed(self, report: Any) -> None:
        if report.nodeid not in self._seen:
            self._seen.add(report.nodeid)
            text = report.longreprtext
            outcome = "lacked a library" if "ModuleNotFoundError" in text else "failed"
            self.counts[outcome] += 1
            if outcome == "failed":
                self.run.fault(report.nodeid, text[-1500:])
            self.pytest_sessionfinish()


def tests(run: Run) -> None:
    import pytest

    os.environ["GPUSOS_REQUIRE_GPU"] = "1"
    os.environ.pop("GPUSOS_REQUIRE_ALL", None)
    options = ["-m", "cuda", "-q", "--tb=short", "--continue-on-collection-errors", "-p", "no:cacheprovider"]
    if run.smoke:
        options.append("tests/backends/test_devices.py")
    else:
        files = dict.fromkeys(str(file) for folder in TESTS for file in sorted((ROOT / folder).rglob("test_*.py")))
        options += [file for file in files if "tools" not in Path(file).relative_to(ROOT).parts]
        options.remove(str(ROOT / "tests" / "test_gpu_report.py"))  # which would start this report again
        if find_spec("xdist"):
            options += ["--numprocesses", "auto", "--maxprocesses", str(MOST_TEST_WORKERS)]
    tally = Tally(run)
    status = pytest.main(options, plugins=[tally])
    if status not in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED) or not tally.counts["passed"]:
        raise SystemExit(f"pytest ended with {status!r}, after {tally.counts['passed']} passes")


WORK: dict[str, Callable[[Run], None]] = {
    "setup": setup,
    "check": check,
    "command": command,
    "profile": profile,
    "memcheck": memcheck,
    "racecheck": check,
    "tests": tests,
    **dict.fromkeys(ROWS, rows),
}

if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a job in the background would ignore it
    results, name = sys.argv[1:]
    WORK[name](Run(Log(Path(results)), name))
