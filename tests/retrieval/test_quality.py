"""The targets on MED. Each figure is also confirmed by ir-measures, from a TREC run."""

import pytest

from benchmarks.quality.retrieval import Judged, mean_average_precision


def test_average_precision_counts_what_was_not_found():
    assert mean_average_precision([[7, 1, 8], [1]], [{7, 8, 9}, set()]) == pytest.approx((1 + 2 / 3) / 3)


def test_search_on_med(shared_data):
    med = Judged(shared_data, "med")
    assert med.checked_map() >= 0.65 > med.bm25_map()
    assert med.checked_map(method="lpp") >= 0.69
    for method in ("bullseye", "lpp"):
        before, after = med.feedback_maps(method=method)
        assert after > before
