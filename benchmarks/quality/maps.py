"""How good maps and clusters are. Fills their tables in docs/quality.md, which says what DIR holds.

python -m benchmarks.quality.maps --data DIR
python -m benchmarks.quality.maps --data DIR --umap-learn
"""

import argparse
from pathlib import Path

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

PAGE = DOCS / "quality.md"
CORPORA = {"BBC": "bbc.jsonl.xz", "20 Newsgroups": "20newsgroups.jsonl.xz", "Reuters": "reuters21578.jsonl.xz"}
SEEDS = range(3)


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


def quality(folder: Path) -> dict[str, str]:
    cells: dict[str, list[str]] = {}
    for file in CORPORA.values():
        collection = gpusos.read(folder / file)
        labels, model = single_labels(collection), fitted(gpusos.Similarity().fit(collection))
        by_order = links_by_order(model)
        runs = [clusterings(model, by_order, seed) for seed in SEEDS]
        for graph in runs[0]:
            score, count = np.mean([(agreement(labels, run[graph]), run[graph].max() + 1) for run in runs], axis=0)
            cells.setdefault(graph, []).append(f"{score:.3f} ({count:.0f})")

    bbc = gpusos.read(folder / CORPORA["BBC"])
    labels, models = single_labels(bbc), [gpusos.Similarity(order).fit(bbc) for order in (1, 2)]
    shares = {
        title: [f"{np.mean([purity(labels, gpusos.layout(m, method, seed=s)) for s in SEEDS]):.1%}" for m in models]
        for title, method in [("UMAP, the default", "umap"), ("Isomap", "isomap")]
    }
    return {
        "clusters": table(["Graph", *CORPORA], cells),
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
        maps = map(place, SEEDS)
        shares = np.mean([(purity(labels, points), kept(graph.indices[:, :10], points)) for points in maps], axis=0)
        rows[title] = [f"{share:.1%}" for share in shares]
    header = ["UMAP by", "Five nearest from its section", "Ten neighbours kept"]
    return {"umap": table(header, rows)}


def table(header: list[str], rows: dict[str, list[str]]) -> str:
    return pages.table(header, ([title, *cells] for title, cells in rows.items()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--umap-learn", action="store_true", help="only compare our UMAP with that package's")
    parser.add_argument("--data", type=Path, required=True, metavar="DIR")
    parser.add_argument("--page", type=Path, default=PAGE, metavar="FILE", help="the page to fill")
    args = parser.parse_args()
    for region, content in (against_umap_learn if args.umap_learn else quality)(args.data).items():
        print(content, end="\n\n")
        fill(args.page, region, content)


if __name__ == "__main__":
    main()
