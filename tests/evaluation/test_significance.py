import numpy as np
import pytest

from gpusos.evaluation.comparison import differences, friedman, holm, wilcoxon


def test_holm_multiplies_by_the_tests_left_and_never_falls():
    assert holm([0.04, 0.01, 0.03, 0.6, 0.7]) == pytest.approx([0.12, 0.05, 0.12, 1, 1])


def test_six_gains_are_one_of_two_extremes_among_64():
    assert wilcoxon(np.array([0, 0, 1, 2, 3, 4, 5, 6.0])) == pytest.approx(2 / 64)


def test_rounding_is_no_difference():
    assert wilcoxon(differences(np.full(30, 0.1 + 0.2), np.full(30, 0.3))) == 1


def test_friedman_when_ten_documents_agree_on_the_order():
    assert friedman([np.full(10, value) for value in (1, 2, 3)]) == pytest.approx((20, np.exp(-10)))


def test_friedman_without_differences_or_enough_methods():
    assert friedman([np.ones(10)] * 3) == (0, 1)
    assert friedman([np.ones(10), np.zeros(10)]) == (None, None)
