"""Small inputs of every kind, with a copy and an empty document among them."""

import csv
import json

import numpy as np
import scipy.sparse as sp

import gpusos
from gpusos.base.archive import file_entry
from gpusos.saving.manifest import hash_of_manifest

PAPERS = [
    ("Bees in orchards", "Honey bees pollinate apple blossom in spring orchards"),
    ("Wild pollinators", "Bumble bees and hoverflies visit blossom in meadows"),
    ("Meadow flowers", "Hoverflies feed on nectar in summer meadows"),
    ("Pruning", "Apple and pear orchards are pruned before spring"),
    ("Tides", "The moon raises tides along the coast"),
    ("Harbours", "Ships wait for high tides outside shallow harbours"),
    ("Lighthouses", "A lamp warns ships of rocks along the coast"),
    ("Tides", "The moon raises tides along the coast"),
    ("Café", "Crème brûlée with honey and pear"),
    ("It", "Of the and"),
]
TEXTS = [f"{title} {abstract}" for title, abstract in PAPERS]
QUERIES = ["bees visit apple blossom", "ships near the coast"]


def papers(folder, text_column="abstract"):
    path = folder / "papers.csv"
    with path.open("w", encoding="utf-8", newline="") as file:
        rows = [(f"p{row}", *paper, f"10.1000/{row}", f"topic.{row // 4}") for row, paper in enumerate(PAPERS)]
        csv.writer(file).writerows([("id", "title", text_column, "doi", "label"), *rows])
    return gpusos.read(path, text=["title", text_column])


def inputs_of(kind):
    """The data, new documents to go with it, and the settings that it needs."""
    if kind == "texts":
        return TEXTS, QUERIES, {}
    vectors = np.random.default_rng(0).random((14, 9)).round(2)
    vectors[vectors < 0.5] = 0
    vectors[7], vectors[9] = vectors[4], 0
    data, queries = vectors[:12], vectors[12:]
    if "scores" in kind:
        data, queries = 40 * data @ data.T, 40 * queries @ data.T
    if kind == "hashed":
        spread = sp.csr_array((np.ones(9), np.arange(9) * 100_003, np.arange(10)), shape=(9, 2**20))
        return sp.csr_array(data) @ spread, sp.csr_array(queries) @ spread, {}
    layout = sp.csr_array if "sparse" in kind else np.asarray
    return layout(data), layout(queries), {"precomputed": "scores" in kind}


def assert_same_neighbors(model, other, queries=None):
    for asked in (None,) if queries is None else (None, queries):
        expected, found = model.neighbors(4, queries=asked), other.neighbors(4, queries=asked)
        np.testing.assert_array_equal(found.indices, expected.indices)
        np.testing.assert_array_equal(found.scores, expected.scores)


def edit_manifest(folder, change, *, rehash=True):
    """With `rehash`, as a faulty writer would: the hash fits."""
    path = folder / "gpusos-model.json"
    manifest = json.loads(path.read_text())
    change(manifest)
    if rehash and "hash" in manifest:
        manifest["hash"] = hash_of_manifest(manifest)
    path.write_text(json.dumps(manifest))


def edit_array(folder, name, change):
    """As a faulty writer would: the hash fits."""
    path = folder / name
    np.save(path, change(np.load(path)))
    relist(path)


def relist(path):
    content = np.fromfile(path, np.uint8)
    edit_manifest(path.parent, lambda held: held["files"].update({path.name: file_entry(content)}))
