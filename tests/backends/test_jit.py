"""Numba's cache saves time, and a job never depends on it."""

import os
import runpy
import subprocess
import sys

import numba
import pytest

SOURCE = "from gpusos.backends.cpu.jit import kernel\n\n@kernel\ndef double(number):\n    return 2 * number\n"


@pytest.fixture
def double(tmp_path, monkeypatch):
    """Defines the kernel anew, as a new process does. A file blocks a folder even for root, who may write anywhere."""
    (tmp_path / "loops.py").write_text(SOURCE)
    (tmp_path / "home").touch()
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    for name in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    return lambda: runpy.run_path(str(tmp_path / "loops.py"), run_name=__name__)["double"]


def test_a_kernel_is_compiled_once(double):
    first, second = double(), double()
    assert (first(2), second(2)) == (4, 4)
    assert second.stats.cache_hits.total() == 1


def test_a_kernel_runs_with_nowhere_to_cache_it(double, tmp_path):
    (tmp_path / "__pycache__").touch()
    assert double()(2) == 4


def test_a_kernel_runs_when_its_cache_can_be_neither_read_nor_written(double, tmp_path):
    double()(2)
    [index] = tmp_path.rglob("*.nbi")
    index.unlink()
    index.mkdir()
    assert double()(2) == 4


def test_the_devices_are_found_without_a_home(tmp_path):
    (tmp_path / "home").touch()
    kept = {name: value for name, value in os.environ.items() if not name.startswith("CUPY_CACHE")}
    command = [sys.executable, "-c", "from gpusos.backends.devices import describe; print(*describe())"]
    assert b"Default device" in subprocess.check_output(command, env=kept | {"HOME": str(tmp_path / "home")})
