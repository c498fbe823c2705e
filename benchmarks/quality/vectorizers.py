"""How much meaning the vectorizers hold: by classifying with few labels, and against people's ratings.

    python -m benchmarks.quality.vectorizers --data DIR [--only PART]

It fills their tables in docs/quality.md, which says what DIR holds. The part "documents" needs spaCy's model.
"""

import argparse
from collections.abc import Iterable, Iterator
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.stats import spearmanr
from sklearn.preprocessing import normalize

import gpusos
from benchmarks.harness.pages import table
from benchmarks.quality import retrieval
from benchmarks.quality.corpora import corpus, rating_correlation
from benchmarks.quality.replication import CORPORA
from benchmarks.quality.retrieval import translation_scores
from gpusos.backends.devices import open_backend
from gpusos.inputs import as_texts
from gpusos.vectorizers.cooccurrence import Corpus, tallied
from gpusos.vectorizers.glsa import associations
from gpusos.vectorizers.stop_words import ENGLISH
from gpusos.vectorizers.tokens import batches

GROUPS = (
    *("comp.os.ms-windows.misc", "rec.sport.baseball", "rec.autos"),
    *("sci.space", "misc.forsale", "soc.religion.christian"),
)
LABELS, SEEDS, VOTERS = (100, 1000), 10, 10
WORD_RATINGS = ("wordsim353.tsv", "simlex999.tsv")
REUTERS_TOPICS, REUTERS_SAMPLE = 10, 1000
ENTITY_WEIGHTS = (0, 0.25, 0.5, 0.75, 1)

Row = list[str | float]


class Corpora:
    """The data in a folder, each file read once."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.large = {title: corpus(folder, name) for name, title in CORPORA.items()}
        self.lee = corpus(folder, "lee")

    def texts(self, without: gpusos.Collection | None = None) -> list[str]:
        """The three large corpora, as a background."""
        own = set() if without is None else set(without.texts.to_pylist())
        return [text for large in self.large.values() for text in large.texts.to_pylist() if text not in own]

    def six_groups(self) -> tuple[gpusos.Collection, np.ndarray]:
        posts = self.large["20 Newsgroups"]
        groups = np.array([aspects[0] for aspects in posts.columns["aspects"].to_pylist()])
        chosen = np.flatnonzero(np.isin(groups, GROUPS))
        return posts.take(chosen), np.unique(groups[chosen], return_inverse=True)[1]

    def reuters_sample(self) -> gpusos.Collection:
        stories = self.large["Reuters"]
        topics = np.array(stories.columns["topic"].to_pylist())
        names, sizes = np.unique(topics, return_counts=True)
        largest = np.flatnonzero(np.isin(topics, names[np.argsort(-sizes)[:REUTERS_TOPICS]]))
        return stories.take(np.sort(np.random.default_rng(0).choice(largest, REUTERS_SAMPLE, replace=False)))


def knn_accuracy(scores: np.ndarray, classes: np.ndarray, labels: int) -> float:
    """Each unlabelled row takes the commonest class of its nearest labelled columns. Ties go to the nearer."""
    accuracies = []
    for seed in range(SEEDS):
        labelled, rest = np.split(np.random.default_rng(seed).permutation(len(classes)), [labels])
        nearest = np.argsort(-scores[np.ix_(rest, labelled)], axis=1, kind="stable")[:, :VOTERS]
        votes = np.eye(classes.max() + 1)[classes[labelled][nearest]]
        tie_break = 1 + 1e-6 / np.arange(1, VOTERS + 1)
        accuracies.append(np.mean((tie_break @ votes).argmax(axis=1) == classes[rest]))
    return float(np.mean(accuracies))


def classification(corpora: Corpora) -> Iterator[Row]:
    posts, classes = corpora.six_groups()
    vectorizers = {
        "TF-IDF": gpusos.Tfidf(),
        "`Lsa()`": gpusos.Lsa(),
        "`Lpp()`": gpusos.Lpp(),
        "`Glsa()`": gpusos.Glsa(),
        "`Glsa(background=...)`": gpusos.Glsa(background=corpora.texts(without=posts)),
    }
    for name, vectorizer in vectorizers.items():
        model = gpusos.Similarity(order=1, vectorizer=vectorizer).fit(posts)
        scorers = {name: gpusos.Similarity.matrix}
        if isinstance(vectorizer, gpusos.Glsa):
            scorers[f"translation model on {name}"] = translation_scores
        for title, scorer in scorers.items():
            scores = scorer(model)
            yield [title, *(knn_accuracy(scores, classes, labels) for labels in LABELS)]


def raw_pmi(glsa: gpusos.Glsa, texts: list[str]) -> sp.csr_array:
    """The matrix that GLSA decomposes."""
    tokens = Corpus(BytesIO(), ENGLISH)
    for batch in batches(as_texts(texts)):
        tokens.add(tallied(batch))
    return associations(open_backend("cpu", None)[0], tokens, tokens.vocabulary(glsa.max_terms), glsa.window)


def word_ratings(corpora: Corpora) -> Iterator[Row]:
    glsa = gpusos.Glsa().fit(corpora.texts())
    column = {term: place for place, term in enumerate(glsa.terms_)}
    pmi, unit = raw_pmi(glsa, corpora.texts()), normalize(glsa.term_vectors_)
    rows: list[Row] = [["raw positive PMI"], ["GLSA"], ["pairs in the vocabulary"]]
    for file in WORD_RATINGS:
        rated = [line.lower().split("\t") for line in (corpora.folder / file).read_text().splitlines()]
        known = [(column[a], column[b], float(rating)) for a, b, rating in rated if a in column and b in column]
        left, right, ratings = map(np.array, zip(*known, strict=True))
        rows[0].append(spearmanr(pmi[left, right], ratings).statistic)
        rows[1].append(spearmanr((unit[left] * unit[right]).sum(axis=1), ratings).statistic)
        rows[2].append(f"{len(known)} of {len(rated)}")
    yield from rows


def document_vectors(corpora: Corpora) -> Iterator[Row]:
    """At first order: precision at 5 and MAP on the sample of Reuters, and r on Lee."""
    stories = corpora.reuters_sample()
    topics = stories.columns["topic"].to_pylist()
    on_reuters, on_lee = _vectors(stories, corpora.texts(without=stories)), _vectors(corpora.lee, corpora.texts())
    for (name, of_stories), (_, of_lee) in zip(on_reuters, on_lee, strict=True):
        means = gpusos.evaluate(gpusos.Similarity(order=1).fit(of_stories), topics).means
        r = rating_correlation(gpusos.Similarity(order=1).fit(of_lee).matrix(), corpora.folder)
        yield [name, means["trustworthiness"], means["average_precision"], r]


def _vectors(collection: gpusos.Collection, background: list[str]) -> Iterator[tuple[str, Any]]:
    yield "TF-IDF", gpusos.Tfidf().fit_transform(collection)
    yield "`Lsa()`", gpusos.Lsa().fit_transform(collection)
    yield "`Glsa()`", gpusos.Glsa().fit_transform(collection)
    yield "`Glsa(background=...)`", gpusos.Glsa(background=background).fit_transform(collection)
    for given, shown in ((None, ""), (background, ", background=...")):
        multilevel = gpusos.Multilevel(0.5, background=given)
        halves = multilevel.fit_transform(collection)
        is_entity = np.arange(halves.shape[1]) < len(multilevel.entities_.terms_)
        for weight in ENTITY_WEIGHTS:  # scaling the columns spares parsing again
            scales = np.sqrt(np.where(is_entity, weight, 1 - weight))
            yield f"`Multilevel({weight}{shown})`", halves @ sp.diags_array(scales)


def figures(header: list[str], rows: Iterable[Row]) -> str:
    return table(header, ([cell if isinstance(cell, str) else f"{cell:.3f}" for cell in row] for row in rows))


def labels(folder: Path) -> dict[str, str]:
    header = ["kNN accuracy", *(f"{count:,} labels" for count in LABELS)]
    return {"few-labels": figures(header, classification(Corpora(folder)))}


def words(folder: Path) -> dict[str, str]:
    header = ["Spearman's ρ", "WordSim-353", "SimLex-999"]
    return {"word-ratings": figures(header, word_ratings(Corpora(folder)))}


def documents(folder: Path) -> dict[str, str]:
    header = ["Vectors", "Reuters, precision at 5", "Reuters, MAP", "r with Lee's ratings"]
    return {"vectorizers": figures(header, document_vectors(Corpora(folder)))}


PARTS = {"labels": labels, "words": words, "documents": documents}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR")
    parser.add_argument("--only", action="append", choices=PARTS, help="may repeat")
    args = parser.parse_args()
    for part in args.only or PARTS:
        retrieval.write(PARTS[part](args.data))


if __name__ == "__main__":
    main()
