"""The default's neighbours on real texts: the floors under the figures of docs/quality.md."""

import numpy as np
import pytest

from benchmarks.quality import minilm
from benchmarks.quality.corpora import corpus, rating_correlation
from benchmarks.quality.neighbors import Task
from gpusos import Similarity, evaluate


def test_bbc_topics(shared_data, device):
    articles = corpus(shared_data, "bbc")
    first, second = (evaluate(Similarity(order=n, device=device).fit(articles), "topic").means for n in (1, 2))
    assert (first["trustworthiness"], first["average_precision"]) == pytest.approx((0.93, 0.60), abs=0.02)
    assert second["trustworthiness"] >= 0.95
    assert second["average_precision"] >= 0.90


@pytest.mark.parametrize(
    ("name", "floors"),
    [("20newsgroups", (0.84, 0.77, 0.54)), ("banking77", (0.73, 0.64, 0.38)), ("stackoverflow", (0.72, 0.68, 0.60))],
)
def test_precision_and_map_on_words(shared_data, name, floors):
    np.testing.assert_array_less(floors, Task.on_words(shared_data, name).of(device="cpu"))


def test_the_nearest_neighbors_of_embeddings_are_no_worse_than_at_first_order(shared_data):
    if not minilm.cache_path("banking77").exists():
        pytest.skip("`python -m benchmarks.quality` has not embedded Banking77")
    task = Task.on_embeddings(shared_data, "banking77")
    np.testing.assert_array_less(task.of(order=1, device="cpu") - 0.003, task.of(device="cpu"))


def test_lees_human_ratings(shared_data, device):
    scores = [Similarity(order=n, device=device).fit(corpus(shared_data, "lee")).matrix() for n in (1, 2)]
    assert rating_correlation(scores[0], shared_data) == pytest.approx(0.58, abs=0.03)
    assert rating_correlation(scores[1], shared_data) >= 0.74
