"""The figures that docs/maps.md reports do not slip."""

import pytest

import gpusos
from benchmarks.quality.maps import agreement, purity, single_labels


def fitted(path):
    collection = gpusos.read(path)
    return gpusos.Similarity(device="cpu").fit(collection), single_labels(collection)


def test_bbc_sections_stay_together_on_the_map(shared_data):
    model, labels = fitted(shared_data / "bbc.jsonl.xz")
    assert purity(labels, gpusos.layout(model)) >= 0.93


@pytest.mark.parametrize(("corpus", "least"), [("20newsgroups", 0.67), ("bbc", 0.739), ("reuters21578", 0.55)])
def test_clusters_agree_with_the_classes(shared_data, corpus, least):
    model, labels = fitted(shared_data / f"{corpus}.jsonl.xz")
    assert agreement(labels, gpusos.cluster(model)) >= least
