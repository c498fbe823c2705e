import re

import pytest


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
