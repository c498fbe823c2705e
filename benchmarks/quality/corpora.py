"""The labelled corpora that docs/quality.md lists, and seeded samples of them."""

from functools import cache
from pathlib import Path

import numpy as np

import gpusos

TITLES = {
    "bbc": "BBC",
    "20newsgroups": "20 Newsgroups",
    "reuters21578": "Reuters",
    "banking77": "Banking77",
    "stackoverflow": "Stack Overflow",
    "debian": "Debian",
}


@cache
def corpus(folder: Path, name: str) -> gpusos.Collection:
    """ "lee" is the 50 rated items, and after them the 300 unrated."""
    files = ["lee50.jsonl", "lee-background.jsonl"] if name == "lee" else [f"{name}.jsonl.xz"]
    return gpusos.read([folder / file for file in files])


def sample(count: int, size: int, seed: int = 0) -> np.ndarray:
    return np.sort(np.random.default_rng(seed).choice(count, min(size, count), replace=False))


def rating_correlation(scores: np.ndarray, folder: Path) -> float:
    """Pearson's r of scores among the documents of "lee" with the mean human rating of each pair."""
    position = {name: row for row, name in enumerate(corpus(folder, "lee").ids)}
    rated = np.loadtxt(folder / "lee50.ratings.tsv", dtype=str)
    ours = [scores[position[one], position[other]] for one, other, _ in rated]
    return float(np.corrcoef(ours, rated[:, 2].astype(float))[0, 1])
