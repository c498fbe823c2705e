import json
import re
import subprocess
import sys

import pytest

from gpusos.cli.commands.demo import scipy_docstrings


def test_demo_shows_neighbours_a_gain_and_the_device(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    outcome = cli("demo", "--device", "cpu")
    first, second, gain = map(float, re.search(r"mean average precision +(\S+) +(\S+) +(\S+)", outcome.out).groups())
    assert gain == pytest.approx(second - first, abs=2e-3)
    assert gain > 0.05
    assert "optimize.least_squares" in outcome.out
    assert "on cpu" in outcome.out
    assert "Open gpusos-demo.html" in outcome.out
    assert (tmp_path / "gpusos-demo.html").stat().st_size > 100_000


def test_another_process_gets_the_same_documents():
    code = "import json, gpusos.cli.commands.demo as demo; print(json.dumps(demo.scipy_docstrings()))"
    theirs = json.loads(subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout)
    assert list(theirs.items()) == list(scipy_docstrings().items())
