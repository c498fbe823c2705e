import numpy as np
import pytest

from gpusos.vectorizers.lsa import RULES


def test_each_rule_on_a_spectrum_worked_by_hand():
    # The line falls by 1.5 a step and is 3 above the third value; the squares add up to 100, 149, 165, ... 181.25.
    spectrum = np.array([10, 7, 4, 3, 2, 1.5, 1])
    ranks = {name: rule(spectrum) for name, rule in RULES.items()}
    assert ranks == {"elbow": 3, "variance": 3, "percentile": 6, "mean": 2}


def test_equal_values_are_not_told_apart_by_their_rounding():
    spectrum = 1 + 1e-8 * np.array([3, 0, 0, -1])
    assert (RULES["elbow"](spectrum), RULES["mean"](spectrum)) == (4, 4)


@pytest.mark.parametrize("name", RULES)
def test_one_value_gives_rank_one(name):
    assert RULES[name](np.array([2.0])) == 1
