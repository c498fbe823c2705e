"""How much meaning the vectorizers hold: by classifying with few labels, and against people's ratings."""

from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.stats import spearmanr
from sklearn.preprocessing import normalize

import gpusos
from benchmarks.quality import LEE_TEXTS, rating_correlation
from benchmarks.replication import CORPORA
from benchmarks.retrieval import translation_scores
from gpusos.backends.devices import open_backend
from gpusos.semantics.corpus import Corpus, tallied
from gpusos.semantics.glsa import associations
from gpusos.vectors.counting import batches
from gpusos.vectors.stop_words import ENGLISH
from gpusos.vectors.texts import as_texts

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
        self.large = {name: gpusos.read(folder / f"{file}.jsonl.xz") for file, name in CORPORA.items()}
        self.lee = gpusos.read([folder / name for name in LEE_TEXTS])

    def texts(self, without: gpusos.Collection | None = None) -> list[str]:
        """The three large corpora, as a background."""
        own = set() if without is None else set(without.texts.to_pylist())
        return [text for corpus in self.large.values() for text in corpus.texts.to_pylist() if text not in own]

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
    corpus = Corpus(BytesIO(), ENGLISH)
    for batch in batches(as_texts(texts)):
        corpus.add(tallied(batch))
    return associations(open_backend("cpu", None)[0], corpus, corpus.vocabulary(glsa.max_terms), glsa.window)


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


def documents(corpora: Corpora) -> Iterator[Row]:
    """At first order: precision at 5 and MAP on the sample of Reuters, and r on Lee."""
    stories = corpora.reuters_sample()
    topics = stories.columns["topic"].to_pylist()
    on_reuters, on_lee = _vectors(stories, corpora.texts(without=stories)), _vectors(corpora.lee, corpora.texts())
    for (name, of_stories), (_, of_lee) in zip(on_reuters, on_lee, strict=True):
        means = gpusos.evaluate(gpusos.Similarity(order=1).fit(of_stories), topics).means
        r = rating_correlation(gpusos.Similarity(order=1).fit(of_lee).matrix(), corpora.lee, corpora.folder)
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
