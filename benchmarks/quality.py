"""How good the neighbours are: against class labels, and against people's ratings. Prints Markdown tables.

    python -m benchmarks.quality --data DIR

DIR holds the corpora as JSON lines (see docs/quality.md). Those that are missing are skipped, with a note.
"""

import argparse
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

import gpusos

CORPORA = {"BBC": "bbc.jsonl.xz", "20 Newsgroups": "20newsgroups.jsonl.xz", "Reuters": "reuters21578.jsonl.xz"}
LEE_TEXTS = ("lee50.jsonl", "lee-background.jsonl")
LEE_RATINGS = "lee50.ratings.tsv"
BATCH = 512  # rows ranked at a time


class Quality(NamedTuple):
    precision_at_5: float
    precision_at_20: float
    mean_average_precision: float


def methods(every: bool) -> Iterator[tuple[str, gpusos.Similarity]]:
    yield "first order", gpusos.Similarity(order=1)
    yield "default", gpusos.Similarity()
    if every:
        yield "`order=3`", gpusos.Similarity(order=3)
        for profile in ("global", "full", "pearson"):
            yield f'`profile="{profile}"`', gpusos.Similarity(profile=profile)
        yield "the paper's weights, first order", gpusos.Similarity.paper().set_params(order=1)
        yield "the paper's setting", gpusos.Similarity.paper()


def ranking_quality(model: gpusos.Similarity, labels: Sequence[Sequence[str]]) -> Quality:
    """Each document ranks all others, and those that share a label with it are relevant. It is skipped if none does."""
    names = sorted({name for own in labels for name in own})
    has = np.array([[name in own for name in names] for own in labels], np.float32)
    askers = np.flatnonzero(has @ (has.sum(axis=0) > 1))
    measures = []
    for start in range(0, len(askers), BATCH):
        rows = askers[start : start + BATCH]
        scores = model.matrix(rows=rows)
        scores[np.arange(len(rows)), rows] = -np.inf
        ranking = np.argsort(-scores, axis=1, kind="stable")[:, :-1]
        relevant = np.take_along_axis(has[rows] @ has.T > 0, ranking, axis=1)
        precision = relevant.cumsum(axis=1) / np.arange(1, len(labels))
        average = (precision * relevant).sum(axis=1) / relevant.sum(axis=1)
        measures.append(np.column_stack([precision[:, 4], precision[:, 19], average]))
    return Quality(*np.concatenate(measures).mean(axis=0))


def labelled_quality(model: gpusos.Similarity, corpus: Path) -> Quality:
    collection = gpusos.read(corpus)
    return ranking_quality(model.fit(collection), collection.columns["aspects"].to_pylist())


def lee_correlation(model: gpusos.Similarity, folder: Path) -> float:
    """Pearson's r with the mean human rating of each pair, with the unrated background texts in the collection."""
    collection = gpusos.read([folder / name for name in LEE_TEXTS])
    return rating_correlation(model.fit(collection).matrix(), collection, folder)


def rating_correlation(scores: np.ndarray, collection: gpusos.Collection, folder: Path) -> float:
    position = {name: row for row, name in enumerate(collection.ids)}
    rated = np.loadtxt(folder / LEE_RATINGS, dtype=str)
    ours = [scores[position[one], position[other]] for one, other, _ in rated]
    return float(np.corrcoef(ours, rated[:, 2].astype(float))[0, 1])


def is_present(path: Path) -> bool:
    if not path.exists():
        print(f"skipped: no {path}", file=sys.stderr)
    return path.exists()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR")
    folder = parser.parse_args().data

    print("| Corpus | Method | Precision at 5 | Precision at 20 | MAP |\n|---|---|---|---|---|")
    for corpus, file in CORPORA.items():
        if is_present(folder / file):
            for method, model in methods(every=corpus == "BBC"):
                figures = " | ".join(f"{figure:.3f}" for figure in labelled_quality(model, folder / file))
                print(f"| {corpus} | {method} | {figures} |", flush=True)

    if is_present(folder / LEE_RATINGS):
        print("\n| Method | r with Lee's ratings |\n|---|---|")
        for method, model in methods(every=True):
            print(f"| {method} | {lee_correlation(model, folder):.3f} |")


if __name__ == "__main__":
    main()
