"""With defaults, second order finds better neighbours than first order on real texts."""

import pytest

from benchmarks.quality.vectorizers import lee_correlation
from gpusos import Similarity, evaluate, read


def test_bbc_topics(shared_data, device):
    articles = read(shared_data / "bbc.jsonl.xz")
    first, second = (evaluate(Similarity(order=n, device=device).fit(articles), "topic").means for n in (1, 2))
    assert (first["trustworthiness"], first["average_precision"]) == pytest.approx((0.93, 0.60), abs=0.02)
    assert second["trustworthiness"] >= 0.95
    assert second["average_precision"] >= 0.84


def test_lees_human_ratings(shared_data, device):
    assert lee_correlation(Similarity(order=1, device=device), shared_data) == pytest.approx(0.58, abs=0.03)
    assert lee_correlation(Similarity(device=device), shared_data) >= 0.70
