"""The figures of the semantic vectorizers and of search. Fills their tables in docs/quality.md.

    python -m benchmarks.meaning --data DIR [--only PART]

DIR holds the corpora (see that page). The part "documents" needs spaCy's model, and "times" a quiet machine.
"""

import argparse
import time
from collections.abc import Iterable
from pathlib import Path

import gpusos
from benchmarks import retrieval, vectorizers
from benchmarks.markdown import table
from benchmarks.vectorizers import Corpora, Row


def figures(header: list[str], rows: Iterable[Row]) -> str:
    return table(header, ([cell if isinstance(cell, str) else f"{cell:.3f}" for cell in row] for row in rows))


def labels(folder: Path) -> dict[str, str]:
    header = ["kNN accuracy", *(f"{count:,} labels" for count in vectorizers.LABELS)]
    return {"few-labels": figures(header, vectorizers.classification(Corpora(folder)))}


def words(folder: Path) -> dict[str, str]:
    header = ["Spearman's ρ", "WordSim-353", "SimLex-999"]
    return {"word-ratings": figures(header, vectorizers.word_ratings(Corpora(folder)))}


def documents(folder: Path) -> dict[str, str]:
    header = ["Vectors", "Reuters, precision at 5", "Reuters, MAP", "r with Lee's ratings"]
    return {"vectorizers": figures(header, vectorizers.documents(Corpora(folder)))}


def glsa_time(folder: Path) -> dict[str, str]:
    texts = Corpora(folder).texts()
    plan = gpusos.Similarity(vectorizer=gpusos.Glsa()).fit(texts[:2000]).plan  # compiles the kernels
    start = time.perf_counter()
    tokens = gpusos.Glsa().fit(texts).term_counts_.sum()
    return {
        "glsa-timing": f"On {plan.device} ({plan.description}), `Glsa().fit_transform` takes "
        f"{time.perf_counter() - start:.1f} s for the {len(texts):,} texts of the three corpora,\n"
        f"which hold {tokens / 1e6:.1f} million tokens of its vocabulary."
    }


def times(folder: Path) -> dict[str, str]:
    return glsa_time(folder) | retrieval.timing(folder)


PARTS = {"labels": labels, "words": words, "documents": documents, "search": retrieval.quality, "times": times}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR")
    parser.add_argument("--only", action="append", choices=PARTS, help="may repeat")
    args = parser.parse_args()
    for part in args.only or PARTS:
        retrieval.write(PARTS[part](args.data))


if __name__ == "__main__":
    main()
