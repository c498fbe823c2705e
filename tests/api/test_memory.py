"""Work goes by tiles: under a small budget, nothing near N×N in size is ever held."""

import tracemalloc

import pytest

from gpusos import Similarity
from tests.api.samples import embeddings, words

N = 2501


def work(model, data):
    model.fit(data).neighbors()
    model.pairs(0.9999)


@pytest.mark.parametrize("make", [words, embeddings])
@pytest.mark.parametrize(
    "rule",
    [
        {"order": 1},
        {"keep": 20},
        {"keep": 20, "order": 3},
        {"keep": 20, "profile": "global"},
        {"profile": "pearson"},
    ],
    ids=lambda rule: "-".join(map(str, rule.values())),
)
def test_peak_memory_is_far_below_the_matrix(rule, make):
    model, data = Similarity(memory="2MB", threads=2, device="cpu", **rule), make(N)
    work(model, data[:301])  # imports and compiles
    tracemalloc.start()
    try:
        work(model, data)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 4 * N**2 / 3
