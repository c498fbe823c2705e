"""gpusos beside PyTorch on a GPU. PyTorch is imported when a row runs, so the rows can be listed without it."""

from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import gpusos
from benchmarks.harness.timing import warmed
from benchmarks.speed.cases import NEIGHBORS, Bench, Case, Result
from benchmarks.speed.peers.cpu import sklearn_tfidf
from benchmarks.speed.races import STOP_WORDS, Work, lsa_race, race


def torch_race(
    bench: Bench,
    documents: Any,
    ours: Work,
    name: str,
    peer: str,
    prepare: Work = lambda data: data,
    alike: Work | None = None,
    **options: Any,
) -> Result:
    """Beside the function `peer` of `peers.pytorch`. Without a PyTorch that reaches the device, we run alone."""
    pytorch = import_module("benchmarks.speed.peers.pytorch") if find_spec("torch") else None
    if pytorch is None or not (pytorch.reaches(bench.device) or bench.data.smoke):
        return race(bench, documents, ours, peers={})
    device = bench.device if pytorch.reaches(bench.device) else "cpu"  # a rehearsal still checks the answers
    theirs = partial(getattr(pytorch, peer), **{"k": NEIGHBORS, "device": device, **options})
    try:
        return race(bench, documents, ours, {name: lambda data: theirs(prepare(data))}, alike=alike)
    finally:
        pytorch.release_memory()


def default(bench: Bench, *, size: int | None) -> Result:
    name = "PyTorch SpMM and topk, twice"
    local = bench.neighbors(profile="local")
    return torch_race(bench, bench.data.vectors(size), bench.neighbors(), name, "sparse_second_order", alike=local)


def first_order(bench: Bench, *, k: int) -> Result:
    ours = bench.neighbors(k, order=1)
    return torch_race(bench, bench.data.vectors(100_000), ours, "PyTorch SpMM and topk", "sparse_first_order", k=k)


def dense_profiles(bench: Bench, *, profile: str, fast: bool) -> Result:
    ours = bench.neighbors(profile=profile, precision="fast" if fast else "high")
    name = f"PyTorch {'TF32' if fast else 'fp32'}"
    return torch_race(bench, bench.data.vectors(), ours, name, "dense_second_order", profile=profile, tf32=fast)


def embeddings(bench: Bench, *, fast: bool) -> Result:
    ours = bench.neighbors(order=1, precision="fast" if fast else "high")
    name = f"PyTorch {'fp16' if fast else 'fp32'}"
    return torch_race(bench, bench.data.embeddings(200_000), ours, name, "dense_first_order", half=fast)


def raw_texts(bench: Bench) -> Result:
    words = gpusos.Tfidf(stop_words=STOP_WORDS)
    ours, local = bench.neighbors(vectorizer=words), bench.neighbors(vectorizer=words, profile="local")
    name, vectorize = "scikit-learn, then PyTorch", partial(sklearn_tfidf, stop_words=STOP_WORDS)
    return torch_race(bench, bench.data.texts(), ours, name, "sparse_second_order", vectorize, local)


def million(bench: Bench) -> Result:
    return race(bench, bench.data.vectors(1_000_000), bench.neighbors(), peers={})


def ten_million(bench: Bench) -> Result:
    """It runs once, and needs about 72 GB on the card."""
    vectors = bench.data.summed_halves(10_000_000)
    return Result(vectors.shape[0], warmed(bench.neighbors(approximate=True), vectors, patience=0).seconds)


def cases() -> list[Case]:
    return [
        Case("default", "Default method", partial(default, size=None)),
        Case("default-100000", "Default method, 100,000 documents", partial(default, size=100_000)),
        Case("first-order", "First order, top 100, 100,000 documents", partial(first_order, k=100)),
        Case("full", "Full profiles", partial(dense_profiles, profile="full", fast=False)),
        Case("full-fast", "Full profiles, fast", partial(dense_profiles, profile="full", fast=True)),
        Case("hybrid", "Hybrid 25% cut", partial(dense_profiles, profile="hybrid", fast=False)),
        Case("hybrid-fast", "Hybrid 25% cut, fast", partial(dense_profiles, profile="hybrid", fast=True)),
        Case("embeddings", "200,000 embeddings, first order", partial(embeddings, fast=False)),
        Case("embeddings-fast", "200,000 embeddings, first order, fast", partial(embeddings, fast=True)),
        Case("texts", "Raw texts to neighbours", raw_texts),
        Case("lsa", "LSA, rank 100", lsa_race),
        Case("million", "Default method, a million documents", million),
        Case("ten-million", "Approximate, ten million documents", ten_million),
    ]
