"""How well `gpusos.search` finds what is relevant, beside bm25s. Fills its tables in docs/quality.md.

python -m benchmarks.quality.retrieval --data DIR
"""

import argparse
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import bm25s
import ir_measures
import numpy as np

import gpusos
from benchmarks.harness import pages
from benchmarks.harness.pages import DOCS, filled
from gpusos.io.writing import write_run
from gpusos.retrieval.translation import Translation
from gpusos.similarity import fitted

PAGE = DOCS / "quality.md"
COLLECTIONS = {"MED": "med", "Cranfield": "cranfield"}
METHODS: dict[str, dict[str, Any]] = {
    "`cosine`": {"method": "cosine"},
    "`bullseye`, the default": {},
    "`translation`": {"method": "translation"},
    "`lpp`, no feedback": {"method": "lpp", "feedback": None},
    "`lpp`, edges": {"method": "lpp", "feedback": "edges"},
    "`lpp`, Rocchio (its default)": {"method": "lpp"},
}
JUDGED = 10  # hits that the user looks at
RARE_WORDS = 1_000

Ranking = Sequence[int]


class Judged:
    """A test collection with a default model. Relevant means a grade above 0."""

    def __init__(self, folder: Path, name: str) -> None:
        self.documents = gpusos.read(folder / f"{name}.jsonl.xz")
        self.queries = gpusos.read(folder / f"{name}.queries.jsonl")
        self.model = gpusos.Similarity().fit(self.documents)
        self.grades: dict[str, dict[str, int]] = defaultdict(dict)
        for query, document, grade in np.loadtxt(folder / f"{name}.qrels.tsv", dtype=str).tolist():
            self.grades[query][document] = int(grade)
        place = {document: position for position, document in enumerate(self.documents.ids)}
        self.relevant = [
            {place[document] for document, grade in self.grades[query].items() if grade > 0}
            for query in self.queries.ids
        ]

    def search(self, **options: Any) -> gpusos.Neighbors:
        return gpusos.search(self.model, self.queries, len(self.documents), **options)

    def checked_map(self, **options: Any) -> float:
        """Our own figure, which ir-measures must confirm from the TREC run. It breaks ties in another order."""
        found = self.search(**options)
        ours = mean_average_precision(rankings(found), self.relevant)
        with TemporaryDirectory() as folder:
            run = Path(folder, "run.trec")
            write_run(found.to_table().rename_columns({"id": "query_id", "neighbor_id": "id"}), run, "gpusos")
            theirs = ir_measures.AP.calc_aggregate(dict(self.grades), ir_measures.read_trec_run(str(run)))
        if abs(ours - theirs) > 5e-4:
            raise AssertionError(f"MAP is {ours:.5f} here and {theirs:.5f} by ir-measures, for {options}")
        return ours

    def bm25_map(self) -> float:
        documents, queries = (
            bm25s.tokenize(part.texts.to_pylist(), show_progress=False) for part in (self.documents, self.queries)
        )
        peer = bm25s.BM25()
        peer.index(documents, show_progress=False)
        found, scores = peer.retrieve(queries, k=len(self.documents), show_progress=False)
        return mean_average_precision([row[own > 0] for row, own in zip(found, scores, strict=True)], self.relevant)

    def feedback_maps(self, **options: Any) -> tuple[float, float]:
        """Before and after the first hits are judged. Those are taken out of both rankings and of the judgements."""
        before = rankings(self.search(**options | ({"feedback": None} if options.get("method") == "lpp" else {})))
        seen = [set(ranking[:JUDGED]) for ranking in before]
        marked = [sorted(own & relevant) for own, relevant in zip(seen, self.relevant, strict=True)]
        # A user who finds nothing to mark keeps the first ranking.
        after = rankings(self.search(relevant=marked, **options))
        after = [new if own else old for new, old, own in zip(after, before, marked, strict=True)]
        left = [relevant - own for own, relevant in zip(seen, self.relevant, strict=True)]

        def residual(found: list[list[int]]) -> float:
            unseen = [[hit for hit in ranking if hit not in own] for ranking, own in zip(found, seen, strict=True)]
            return mean_average_precision(unseen, left)

        return residual(before), residual(after)


def rankings(found: gpusos.Neighbors) -> list[list[int]]:
    return [row[scores > 0].tolist() for row, scores in zip(found.indices, found.scores, strict=True)]


def mean_average_precision(found: Sequence[Ranking], relevant: Sequence[set[int]]) -> float:
    """Over the queries that have a relevant document."""
    averages = []
    for ranking, own in zip(found, relevant, strict=True):
        if own:
            ranks = 1 + np.flatnonzero(np.isin(ranking, list(own)))
            averages.append((np.arange(1, len(ranks) + 1) / ranks).sum() / len(own))
    return float(np.mean(averages))


def known_items(folder: Path) -> Iterator[tuple[str, list[float]]]:
    """The share of queries whose one right answer comes first, by cosine and by default. A copy of it counts."""
    articles = gpusos.read(folder / "bbc.jsonl.xz")
    model, texts = gpusos.Similarity().fit(articles), np.array(articles.texts.to_pylist(), object)
    holders = model.vectorizer_.count(articles).tocsc()
    rare = np.random.default_rng(0).permutation(np.flatnonzero(np.diff(holders.indptr) == 1))[:RARE_WORDS]
    tasks = {
        f"{len(rare):,} words that one article has": (model.vectorizer_.terms_[rare], holders[:, rare].indices),
        f"The {len(articles):,} titles": (articles.titles, np.arange(len(articles))),
    }
    for name, (queries, wanted) in tasks.items():
        firsts = [gpusos.search(model, queries, 1, method).indices[:, 0] for method in ("cosine", "bullseye")]
        yield name, [float(np.mean(texts[first] == texts[wanted])) for first in firsts]


def translation_scores(model: gpusos.Similarity) -> np.ndarray:
    """Row i: each document's score with document i as the query. For nearest-neighbour classification."""
    behind = fitted(model)
    with behind.backend.active():
        translation = behind.built(Translation)
        return behind.backend.get(translation.scores(translation.counts))


def table(header: list[str], rows: Iterable[tuple[str, list[float]]]) -> str:
    return pages.table(header, ([name, *(f"{figure:.3f}" for figure in row)] for name, row in rows))


def quality(folder: Path) -> dict[str, str]:
    """The tables, by the name of their region."""
    tests = [Judged(folder, name) for name in COLLECTIONS.values()]
    maps = {f"BM25 (bm25s {bm25s.__version__})": [test.bm25_map() for test in tests]}
    maps |= {name: [test.checked_map(**options) for test in tests] for name, options in METHODS.items()}
    feedback = {
        name: [figure for test in tests for figure in test.feedback_maps(**options)]
        for name, options in METHODS.items()
        if options.get("feedback", "") is not None
    }
    stages = [f"{name}, {stage}" for name in COLLECTIONS for stage in ("before", "after")]
    return {
        "search": table(["MAP", *COLLECTIONS], maps.items()),
        "search-feedback": table(["MAP of the unseen", *stages], feedback.items()),
        "search-known-items": table(["Query", "`cosine`", "default"], known_items(folder)),
    }


def write(regions: dict[str, str], page: Path = PAGE) -> None:
    text = page.read_text(encoding="utf-8")
    for region, content in regions.items():
        print(content, end="\n\n")
        text = filled(text, region, content)
    page.write_text(text, encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR")
    write(quality(parser.parse_args().data))


if __name__ == "__main__":
    main()
