"""Fixtures and marks for every test.

A test skips where its data, tool or device is missing. GPUSOS_REQUIRE_GPU=1 makes a missing GPU a failure, and
GPUSOS_REQUIRE_ALL=1, which CI sets, does so for every skip: what cannot run there must be deselected.
"""

import os
from functools import cache
from pathlib import Path

import pytest

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
collect_ignore = ["tools"]  # their own tests need their launchers: see `make test-tools`
# The exceptions: `make recipes` runs UMAP, and PyTorch can do nothing with a pretend GPU.
MAY_BE_MISSING = {"cpu": ("umap",), "cuda": ("torch", "sentence_transformers")}


def pytest_configure(config):
    config.addinivalue_line("markers", "cuda: needs CuPy and a CUDA device")
    config.addinivalue_line("markers", "nvrtc: compiles kernels with NVRTC; needs no device")


@cache
def why_no_gpu():
    try:
        import cupy

        return None if cupy.cuda.runtime.getDeviceCount() else "no CUDA device"
    except (ImportError, RuntimeError) as error:
        return f"no usable CuPy: {error}"


def pytest_runtest_setup(item):
    if item.get_closest_marker("cuda") and (reason := why_no_gpu()):
        if os.environ.get("GPUSOS_REQUIRE_GPU") == "1":
            pytest.fail(f"GPUSOS_REQUIRE_GPU=1, but {reason}", pytrace=False)
        pytest.skip(reason)


def without_skips(report):
    if report.skipped and not hasattr(report, "wasxfail") and os.environ.get("GPUSOS_REQUIRE_ALL") == "1":
        reason = report.longrepr[2].removeprefix("Skipped: ")
        excused = MAY_BE_MISSING["cuda" if "cuda" in getattr(report, "keywords", ()) else "cpu"]
        if not any(reason.startswith(f"could not import {name!r}") for name in excused):
            report.outcome, report.longrepr = "failed", f"GPUSOS_REQUIRE_ALL=1, but this was skipped: {reason}"
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return without_skips((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return without_skips((yield))


@pytest.fixture(scope="session", params=["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def device(request):
    return request.param


@pytest.fixture(scope="session")
def shared_data():
    """The folder of test corpora, which are other people's work and so are not in the repository."""
    if not SHARED_DATA.is_dir():
        pytest.skip(f"no corpora in {SHARED_DATA}")
    return SHARED_DATA


@pytest.fixture
def pool(monkeypatch):
    """A new memory pool for CuPy. Gaps that other tests left in the usual one would let allocations pass a limit."""
    import cupy

    fresh = cupy.cuda.MemoryPool()
    monkeypatch.setattr(cupy, "get_default_memory_pool", lambda: fresh)
    return fresh
