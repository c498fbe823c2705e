"""Measures our default against its rivals, and replicates the paper. Fills the tables of docs/quality.md.

    python -m benchmarks.quality --data DIR [--only PART]

DIR holds the corpora as JSON lines (see that page). Most parts take minutes. "claims" keeps its figures in --cache:
delete that folder to measure again.
"""

import argparse
from pathlib import Path

from benchmarks.harness.pages import DOCS, fill
from benchmarks.quality import approximate, neighbors, replication, views

PAGE = DOCS / "quality.md"


def papers_claims(results: replication.Results) -> dict[str, str]:
    return {"claims": replication.claims(replication.on_samples(results), replication.on_corpora(results))}


PARTS = {
    "rivals": lambda results: neighbors.rivals(results.data),
    "classics": lambda results: neighbors.classics(results.data),
    "people": lambda results: neighbors.people(results.data),
    "short-texts": lambda results: neighbors.short_texts(results.data),
    "views": lambda results: views.views(results.data),
    "encoders": lambda results: views.encoders(results.data),
    "approximate": lambda results: approximate.beside_exact(results.data),
    "claims": papers_claims,
}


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
