"""With defaults, second order finds better neighbours than first order on real texts."""

import numpy as np
import pytest

from benchmarks.quality import labelled_quality, lee_correlation, ranking_quality
from gpusos import Similarity


def test_the_measures_on_a_ranking_worked_by_hand():
    """Every row ranks by position, and only the first and the fourth document share a label."""
    labels = [["a", "b"], ["c"], [], ["b"], *([str(other)] for other in range(20))]
    model = Similarity(order=1, precomputed=True, device="cpu").fit(np.ones((24, 24)))
    assert ranking_quality(model, labels) == pytest.approx((1 / 5, 1 / 20, (1 / 3 + 1) / 2))


def test_bbc_topics(shared_data, device):
    first, second = (labelled_quality(Similarity(order=n, device=device), shared_data / "bbc.jsonl.xz") for n in (1, 2))
    assert (first.precision_at_5, first.mean_average_precision) == pytest.approx((0.93, 0.60), abs=0.02)
    assert second.precision_at_5 >= 0.95
    assert second.mean_average_precision >= 0.84


def test_lees_human_ratings(shared_data, device):
    assert lee_correlation(Similarity(order=1, device=device), shared_data) == pytest.approx(0.58, abs=0.03)
    assert lee_correlation(Similarity(device=device), shared_data) >= 0.70
