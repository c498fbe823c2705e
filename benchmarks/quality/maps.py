"""How good maps and clusters are, and how long a map takes. Each part fills its own regions of docs/maps.md.

    python -m benchmarks.quality.maps quality --data DIR
    NUMBA_CACHE_DIR=$(mktemp -d) python -m benchmarks.quality.maps umap --data DIR   (needs umap-learn)
    python -m benchmarks.quality.maps timings --data DIR

DIR holds the corpora as JSON lines (see docs/quality.md).
"""

import argparse
import lzma
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy.spatial import KDTree
from sklearn.metrics import normalized_mutual_info_score

import gpusos
from benchmarks.harness import pages
from benchmarks.harness.pages import DOCS, fill
from gpusos.maps.clusters import graphs_of, leiden
from gpusos.maps.layouts import rapids
from gpusos.maps.links import Links, links_by_order, reach
from gpusos.model import Model
from gpusos.similarity import fitted

PAGE = DOCS / "maps.md"
CORPORA = {"BBC": "bbc.jsonl.xz", "20 Newsgroups": "20newsgroups.jsonl.xz", "Reuters": "reuters21578.jsonl.xz"}
SEEDS = range(3)
SMALL = 400


def single_labels(collection: gpusos.Collection) -> np.ndarray:
    """Each document's class, or "" if it has none or several."""
    return np.array([own[0] if len(own) == 1 else "" for own in collection.columns["aspects"].to_pylist()])


def agreement(labels: np.ndarray, clusters: np.ndarray) -> float:
    """Normalised mutual information, among the documents that have one class."""
    return normalized_mutual_info_score(labels[labels != ""], clusters[labels != ""])


def nearest_on_map(points: np.ndarray, k: int) -> np.ndarray:
    nearest = KDTree(points).query(points, k + 1)[1]
    others_first = np.argsort(nearest == np.arange(len(points))[:, None], axis=1, kind="stable")
    return np.take_along_axis(nearest, others_first[:, :k], axis=1)


def purity(labels: np.ndarray, points: np.ndarray, k: int = 5) -> float:
    """The share of each point's k nearest on the map that have its label."""
    return float((labels[nearest_on_map(points, k)] == labels[:, None]).mean())


def kept(neighbors: np.ndarray, points: np.ndarray) -> float:
    """The share of each document's neighbours that are among as many of its nearest on the map."""
    return float((neighbors[:, :, None] == nearest_on_map(points, neighbors.shape[1])[:, None]).any(axis=2).mean())


def clusterings(model: Model, by_order: dict[int, Links], seed: int) -> dict[str, np.ndarray]:
    def alone(order: int, k: int) -> np.ndarray:
        return leiden([by_order[order].nearest(k)], 1.0, seed)

    return {
        "First order, 15 neighbours": alone(1, 15),
        "Second order, 15 neighbours": alone(2, 15),
        "Second order, up to 50": alone(2, reach(model)),
        "**Both, up to 50 each: the default**": leiden(graphs_of(model, by_order, 2), 1.0, seed),
        "First order, up to 50: `order=1`": leiden(graphs_of(model, by_order, 1), 1.0, seed),
    }


def neighborhoods(labels: np.ndarray, graph: Links) -> list[str]:
    """The share of neighbours that have the document's label, and of the pairs of them that are linked themselves."""
    links = graph.matrix(np.ones_like(graph.scores))
    rows, columns = links.nonzero()
    counts = links.sum(axis=1, dtype=np.float64)
    linked_pairs = ((links @ links.maximum(links.T)) * links).sum(dtype=np.float64)
    return [f"{(labels[rows] == labels[columns]).mean():.0%}", f"{linked_pairs / (counts * (counts - 1)).sum():.0%}"]


def quality(folder: Path) -> dict[str, str]:
    cells: dict[str, list[str]] = {}
    for corpus, file in CORPORA.items():
        collection = gpusos.read(folder / file)
        labels, model = single_labels(collection), fitted(gpusos.Similarity().fit(collection))
        by_order = links_by_order(model)
        runs = [clusterings(model, by_order, seed) for seed in SEEDS]
        for graph in runs[0]:
            score, count = np.mean([(agreement(labels, run[graph]), run[graph].max() + 1) for run in runs], axis=0)
            cells.setdefault(graph, []).append(f"{score:.3f} ({count:.0f})")
        if corpus == "20 Newsgroups":
            orders = {"First order": by_order[1], "Second order": by_order[2]}
            near = {title: neighborhoods(labels, part.nearest(15)) for title, part in orders.items()}

    bbc = gpusos.read(folder / CORPORA["BBC"])
    labels, models = single_labels(bbc), [gpusos.Similarity(order).fit(bbc) for order in (1, 2)]
    shares = {
        title: [f"{np.mean([purity(labels, gpusos.layout(m, method, seed=s)) for s in SEEDS]):.1%}" for m in models]
        for title, method in [("UMAP, the default", "umap"), ("Isomap", "isomap")]
    }
    return {
        "clusters": table(["Graph", *CORPORA], cells),
        "neighborhoods": table(["15 neighbours", "From the document's group", "Pairs of them that are linked"], near),
        "purity": table(["Layout", "First order", "Second order"], shares),
    }


def against_umap_learn(folder: Path) -> dict[str, str]:
    bbc = gpusos.read(folder / CORPORA["BBC"])
    labels, model = single_labels(bbc), gpusos.Similarity(device="cpu").fit(bbc)
    graph = links_by_order(fitted(model))[2].nearest(15)
    indices, distances = rapids.with_selves(graph)

    def theirs(seed: int) -> np.ndarray:
        from umap import UMAP  # here, since it compiles on import too

        given = indices.copy(), distances.copy()
        return UMAP(indices.shape[1], precomputed_knn=given, random_state=seed, n_jobs=1).fit_transform(distances)

    rows = {}
    for title, place in {"gpusos": lambda seed: gpusos.layout(model, seed=seed), "umap-learn": theirs}.items():
        maps, seconds = [], []
        for seed in SEEDS:
            start = time.process_time()
            maps.append(place(seed))
            seconds.append(time.process_time() - start)
        shares = np.mean([(purity(labels, points), kept(graph.indices[:, :10], points)) for points in maps], axis=0)
        rows[title] = [*(f"{share:.1%}" for share in shares), f"{seconds[0]:.1f} s", f"{min(seconds[1:]):.1f} s"]
    header = ["UMAP by", "Five nearest from its section", "Ten neighbours kept", "First map", "Later maps"]
    return {"umap": table(header, rows)}


def timings(folder: Path) -> dict[str, str]:
    with TemporaryDirectory() as name:
        scratch = Path(name)
        articles = lzma.decompress((folder / CORPORA["BBC"]).read_bytes()).splitlines(keepends=True)
        (scratch / "small.jsonl").write_bytes(b"".join(articles[:: len(articles) // SMALL][:SMALL]))
        inputs = {
            f"{SMALL} BBC articles": scratch / "small.jsonl",
            "20 Newsgroups, 18,846 posts": folder / CORPORA["20 Newsgroups"],
        }
        page, rows = scratch / "map.html", {}

        def command(file: Path, cache: Path) -> float:
            words = [sys.executable, "-m", "gpusos", "map", file, "-o", page, "--device", "cpu"]
            start = time.perf_counter()
            subprocess.run(words, env=os.environ | {"NUMBA_CACHE_DIR": str(cache)}, check=True, capture_output=True)
            return time.perf_counter() - start

        def call(file: Path) -> float:
            start = time.perf_counter()
            gpusos.write_map(gpusos.Similarity(device="cpu").fit(gpusos.read(file)), page)
            return time.perf_counter() - start

        for number, (title, file) in enumerate(inputs.items()):
            cache = scratch / f"cache-{number}"
            seconds = command(file, cache), command(file, cache), min(call(file), call(file))
            rows[title] = [*(f"{each:.1f} s" for each in seconds), f"{page.stat().st_size / 1e6:.1f} MB"]
    header = ["From file to page", "First command after installing", "Later commands", "In a warm process", "Page"]
    return {
        "timings": f"{table(header, rows)}\n\nOn {gpusos.Similarity(device='cpu').fit(np.eye(2)).plan.description}."
    }


def table(header: list[str], rows: dict[str, list[str]]) -> str:
    return pages.table(header, ([title, *cells] for title, cells in rows.items()))


def main() -> None:
    parts = {"quality": quality, "umap": against_umap_learn, "timings": timings}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR")
    parser.add_argument("--page", type=Path, default=PAGE, metavar="FILE", help="the page to fill")
    args = parser.parse_args()
    for region, content in parts[args.part](args.data).items():
        print(content, end="\n\n")
        fill(args.page, region, content)


if __name__ == "__main__":
    main()
