"""`classify` beside a linear SVM and label spreading, and `screen` beside ASReview, on the same draws.

    python -m benchmarks.quality.labels --data DIR --asreview PYTHON [--only classify|screen]

PYTHON is an interpreter that has the package `asreview`; its runs are cached. The constants of gpusos were chosen on
other draws, and without the inputs that are marked as held out.
"""

import argparse
import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import scipy.sparse as sp
from sklearn.semi_supervised import LabelSpreading
from sklearn.svm import LinearSVC
from xxhash import xxh3_64_hexdigest

import gpusos
from benchmarks.harness.pages import DOCS, fill, table
from benchmarks.quality import minilm
from benchmarks.quality.corpora import TITLES, corpus, sample
from gpusos.labelling.screening import Screener
from gpusos.labelling.simulation import DRAWS, Replay, drawn_seeds, replay, rounds
from gpusos.similarity import fitted

LABELS_A_CLASS, LABEL_DRAWS, SURE, NEIGHBORS = 5, 3, 0.9, 15
INPUTS = [("20newsgroups", False), ("banking77", False), ("stackoverflow", False)]
INPUTS += [("banking77", True), ("stackoverflow", True)]  # as embeddings
HELD_OUT = [("bbc", False), ("20newsgroups", True)]
REVIEWS = {"adhd": "ADHD", "kitchenham": "Kitchenham", "nagtegaal": "Nagtegaal", "bannach-brown": "Bannach-Brown"}
CACHE = Path.home() / ".cache" / "gpusos" / "asreview"


def figures(values: np.ndarray) -> list[str]:
    return [f"{value:.3f}".removeprefix("0") for value in values]


def classification(folder: Path) -> str:
    def rows(inputs: list[tuple[str, bool]], mark: str) -> Iterator[tuple[str, np.ndarray]]:
        for name, is_embedded in inputs:
            yield TITLES[name] + ", embeddings" * is_embedded + mark, _accuracies(folder, name, is_embedded)

    tuned = dict(rows(INPUTS, ""))
    lines = tuned | {"Mean": np.mean(list(tuned.values()), axis=0)} | dict(rows(HELD_OUT, " (held out)"))
    header = ["Five labels a class", "Linear SVM", "Label spreading", "gpusos", "Share sure", "Right of those"]
    return table(header, ([name, *figures(values)] for name, values in lines.items()))


def _accuracies(folder: Path, name: str, is_embedded: bool) -> np.ndarray:
    documents = minilm.documents(folder, name) if is_embedded else corpus(folder, name)
    vectors = minilm.embeddings(folder, name) if is_embedded else gpusos.Tfidf().fit_transform(documents.texts)
    truth = np.unique([*map(str, _classes(documents, name))], return_inverse=True)[1]
    model = gpusos.Similarity().fit(vectors)
    nearest = gpusos.Similarity(1).fit(vectors).neighbors(NEIGHBORS)
    links = sp.csr_matrix((nearest.scores.ravel(), nearest.indices.ravel(), np.arange(len(truth) + 1) * NEIGHBORS))
    links.resize(len(truth), len(truth))
    links = (links + links.T).astype(float)
    if not is_embedded:
        vectors = sp.csr_matrix((vectors.data, vectors.indices, vectors.indptr), vectors.shape)  # 32-bit indices
    found = []
    for draw in range(LABEL_DRAWS):
        random, given = np.random.default_rng(draw), np.full(len(truth), -1)
        for number in range(truth.max() + 1):
            given[random.permutation(np.flatnonzero(truth == number))[:LABELS_A_CLASS]] = number
        known, rest = given >= 0, given < 0
        svm = LinearSVC(random_state=0).fit(vectors[known], truth[known]).predict(vectors)
        spread = [
            LabelSpreading(lambda *_: links, alpha=alpha, max_iter=50).fit(given[:, None], given).transduction_
            for alpha in (0.9, 0.99)
        ]
        ours = gpusos.classify(model, [None if number < 0 else number for number in given.tolist()])
        is_right = ours["label"].fill_null(-1).to_numpy() == truth
        is_sure = rest & (ours["confidence"].to_numpy() >= SURE)
        rivals = [np.mean((labels == truth)[rest]) for labels in (svm, *spread)]
        found.append([*rivals, is_right[rest].mean(), is_sure[rest].mean(), (is_sure & is_right)[rest].mean()])
    svm, *spread, ours, sure, sure_and_right = np.mean(found, axis=0)
    return np.array([svm, max(spread), ours, sure, sure_and_right / sure])


def _classes(documents: gpusos.Collection, name: str) -> list[object]:
    return documents.columns["aspects" if name == "20newsgroups" else "topic"].to_pylist()


def screening(folder: Path, asreview: Path) -> str:
    lines, stops = {}, []
    for name, title in REVIEWS.items():
        records = gpusos.read(folder / "screening" / f"{name}.csv.xz")
        relevant = np.array(records.columns["included"].to_pylist()) == "1"
        lines[title], recalls = _replayed(records, relevant, asreview, DRAWS)
        stops += recalls
    lines["Mean"] = np.mean(list(lines.values()), axis=0)
    topics = [_replayed(*review, asreview, 1)[0] for review in _topics(folder)]
    lines[f"{len(topics)} topics (held out)"] = np.mean(topics, axis=0)
    header = ["Review", "WSS@95", "ASReview's", "Recall in a tenth", "ASReview's", "Read at the stop"]
    safe = f"At the stop, recall was at least 95% in {np.sum(np.array(stops) >= 0.95)} of the {len(stops)} runs."
    return f"{table(header, ([name, *figures(values)] for name, values in lines.items()))}\n\n{safe}"


def _topics(folder: Path) -> Iterator[tuple[gpusos.Collection, np.ndarray]]:
    """Stand-ins for other reviews: the queries with the most relevant abstracts in two retrieval collections."""
    for name in ("cranfield", "med"):
        records, judged = corpus(folder, name), np.loadtxt(folder / f"{name}.qrels.tsv", dtype=str)
        judged = judged[judged[:, 2].astype(int) > 0]
        queries, counts = np.unique(judged[:, 0], return_counts=True)
        for query in queries[np.argsort(-counts, kind="stable")[:10]]:
            yield records, np.isin(records.ids, judged[judged[:, 0] == query, 1])


def _replayed(
    records: gpusos.Collection, relevant: np.ndarray, asreview: Path, draws: int
) -> tuple[np.ndarray, list[float]]:
    """The mean figures, and each run's recall where the stopping aid ends it."""
    screener, count = Screener(fitted(gpusos.Similarity().fit(records))), len(records)
    starts = [drawn_seeds(relevant, draw) for draw in range(draws)]
    ours = [replay(screener, relevant, np.arange(count), seeds, None) for seeds in starts]
    theirs = [Replay(relevant[order], 0) for order in _asreview_orders(records, relevant, starts, asreview)]
    saved = [np.mean([run.work_saved for run in runs]) for runs in (ours, theirs)]
    early = [np.mean([run.recall(count // 10) for run in runs]) for runs in (ours, theirs)]
    stops = [run.stop for run in ours]
    return np.array([*saved, *early, np.mean(stops) / count]), list(map(Replay.recall, ours, stops))


def _asreview_orders(
    records: gpusos.Collection, relevant: np.ndarray, starts: list[np.ndarray], python: Path
) -> list[list[int]]:
    """It cannot start without an excluded record, so it gets one at random."""
    excluded = np.flatnonzero(~relevant)
    job = {
        "texts": records.texts.to_pylist(),
        "included": relevant.tolist(),
        "starts": [
            [*own.tolist(), int(excluded[sample(len(excluded), 1, draw)[0]])] for draw, own in enumerate(starts)
        ],
        "rounds": list(rounds(len(starts[0]), len(records))),
    }
    asked = json.dumps(job).encode()
    if not (cached := CACHE / f"{xxh3_64_hexdigest(asked)}.json").exists():
        script = Path(__file__).with_name("asreview_replay.py")
        CACHE.mkdir(parents=True, exist_ok=True)  # where it leaves a file of its own, too
        cached.write_bytes(subprocess.check_output([python.absolute(), "-P", script], input=asked, cwd=CACHE))
    return json.loads(cached.read_bytes())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR")
    parser.add_argument("--asreview", type=Path, default=Path(sys.executable), metavar="PYTHON")
    parser.add_argument("--only", choices=["classify", "screen"])
    args = parser.parse_args()
    parts = {"classify": lambda: classification(args.data), "screen": lambda: screening(args.data, args.asreview)}
    for region in [args.only] if args.only else parts:
        print(content := parts[region](), end="\n\n", flush=True)
        fill(DOCS / "quality.md", region, content)


if __name__ == "__main__":
    main()
