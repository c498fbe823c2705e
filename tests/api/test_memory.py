"""Work goes by tiles: under a small budget, nothing near N×N in size is ever held."""

import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp

from gpusos import Similarity
from tests.api.samples import embeddings, words

N = 2501


def work(model, data):
    model.fit(data).neighbors()
    model.pairs(0.9999)


def peak_of(call):
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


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
    assert peak_of(lambda: work(model, data)) < 4 * N**2 / 3


@pytest.mark.parametrize("spread", [0.01, 0], ids=["near copies", "copies"])
def test_batches_of_pairs_keep_the_budget_when_a_sample_misses_them(spread):
    vectors = np.random.default_rng(0).normal(size=(2000, 32))
    vectors[1::2] = vectors[1] + spread * vectors[1::2]  # a sample takes every 64th row
    model, counts = Similarity(order=1, memory="4MB", threads=2, device="cpu").fit(vectors), []
    model.pairs(0.95, rows=[0, 1])  # compiles
    assert peak_of(lambda: counts.extend(found.nnz for _, found in model.iter_pairs(0.95))) < 4e6
    assert sum(counts) == 1000 * 999


def test_long_rows_keep_the_budget():
    random, columns = np.random.default_rng(0), np.arange(1, 20001)
    books = sp.csr_array((random.random((200, len(columns))) < 1000 / columns) * np.log(1 + columns))
    model = Similarity(order=1, memory="4MB", threads=2, device="cpu").fit(books)
    for ask in (lambda: model.pairs(0.9), model.neighbors, model.matrix):
        ask()  # compiles, and makes the lists
        assert peak_of(ask) < 4e6


@pytest.mark.parametrize("queries", [40, 400])
def test_smooth_queries_keep_the_budget(queries):
    data = np.random.default_rng(0).normal(size=(N, 16))
    model = Similarity(memory="3MB", threads=2, device="cpu").fit(data)
    model.neighbors(queries=data[:1])  # compiles, and makes the index
    own = 3 * 8 * 266 * queries  # their graph, roots and profiles
    assert peak_of(lambda: model.neighbors(queries=data[:queries])) < 3e6 + own
