import re

import numpy as np
import pytest

from gpusos.cli.commands.demo import measures


def test_measures_of_a_ranking_worked_by_hand():
    rankings = np.array([[1, 2, 3], [2, 0, 3], [0, 1, 3], [2, 0, 1]])
    found = measures(rankings, np.array(["a", "a", "b", "b"]))
    assert found["mean average precision"] == pytest.approx((1 + 1 / 2 + 1 / 3 + 1) / 4)


def test_demo_shows_neighbours_a_gain_and_the_device(cli):
    outcome = cli("demo", "--device", "cpu")
    first, second, gain = map(float, re.search(r"mean average precision +(\S+) +(\S+) +(\S+)", outcome.out).groups())
    assert gain == pytest.approx(second - first, abs=2e-3)
    assert gain > 0.05
    assert "optimize.least_squares" in outcome.out
    assert "on cpu" in outcome.out
