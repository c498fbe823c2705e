"""Replicates the paper, and measures our default against its rivals. Fills the tables of docs/quality.md.

    python -m benchmarks.quality --data DIR [--only PART]

DIR holds the corpora as JSON lines (see that page). The parts "claims" and "rivals" take minutes, and keep their
figures in --cache: delete that folder to measure again. "people" and "times" are quick, and never cached.
"""

import argparse
from pathlib import Path

import gpusos
from benchmarks.harness.pages import DOCS, fill, table
from benchmarks.quality import replication
from benchmarks.quality.vectorizers import lee_correlation

PAGE = DOCS / "quality.md"
COLUMNS = {"trustworthiness": "Precision at 5", "precision_at_20": "Precision at 20", "average_precision": "MAP"}


def papers_claims(results: replication.Results) -> dict[str, str]:
    runs = replication.on_samples(results), replication.on_corpora(results)
    return {"claims": replication.claims(*runs), "gains": replication.gains_by_collection(*runs)}


def rivals(results: replication.Results) -> dict[str, str]:
    def rows(vectors: str) -> list[list[str]]:
        return [
            [title, method, *(f"{figures['aspect']['means'][name]:.3f}" for name in COLUMNS)]
            for corpus, title in replication.CORPORA.items()
            for method, figures in replication.contenders(results, corpus, vectors).items()
        ]

    return {vectors: table(["Corpus", "Method", *COLUMNS.values()], rows(vectors)) for vectors in ("tfidf", "minilm")}


def people(results: replication.Results) -> dict[str, str]:
    models = {
        "first order": gpusos.Similarity(order=1),
        "default": gpusos.Similarity(),
        "`order=3`": gpusos.Similarity(order=3),
        **{f'`profile="{name}"`': gpusos.Similarity(profile=name) for name in ("global", "full", "pearson")},
        "the paper's weights, first order": gpusos.Similarity.paper(order=1),
        "the paper's setting": gpusos.Similarity.paper(),
        "LSA, rank 100": gpusos.Similarity(order=1, vectorizer=gpusos.Lsa(100)),
    }
    rows = [[method, f"{lee_correlation(model, results.data):.3f}"] for method, model in models.items()]
    return {"people": table(["Method", "r with Lee's ratings"], rows)}


def times(results: replication.Results) -> dict[str, str]:
    return {"times": replication.paper_times(results.data)}


PARTS = {"claims": papers_claims, "rivals": rivals, "people": people, "times": times}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR")
    parser.add_argument("--only", action="append", choices=PARTS, help="may repeat")
    parser.add_argument("--cache", type=Path, default=Path.home() / ".cache" / "gpusos" / "quality", metavar="DIR")
    args = parser.parse_args()
    results = replication.Results(args.data, args.cache)
    for part in args.only or PARTS:
        for region, content in PARTS[part](results).items():
            fill(PAGE, region, content)
            print(content, end="\n\n", flush=True)


if __name__ == "__main__":
    main()
