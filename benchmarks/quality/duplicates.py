"""How well duplicates are found, beside BibDedupe. Fills their table in docs/quality.md.

    python -m benchmarks.quality.duplicates --data DIR [--peer PYTHON]

DIR/duplicates holds NAME.csv.xz with the records, and NAME.truth.csv.xz with the `work` of each `id`. PYTHON is one
that has `bib-dedupe`; without it, the peer is skipped.
"""

import argparse
import json
import subprocess
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from scipy.cluster.hierarchy import DisjointSet

import gpusos
from benchmarks.harness.pages import DOCS, fill, table

# It prints the ids of each group.
PEER = """
import json, sys, pandas
from bib_dedupe.bib_dedupe import block, cluster, match, prep
records = pandas.read_csv(sys.argv[1], dtype=str).rename(columns={"id": "ID"}).assign(ENTRYTYPE="article")
groups = cluster(match(block(prep(records))))
print(json.dumps(groups))
"""


def gold_sets(folder: Path) -> Iterator[tuple[str, Path, dict[str, str]]]:
    """The name, the file of records, and the work of each id."""
    truths = sorted((folder / "duplicates").glob("*.truth.csv.xz"))
    if not truths:
        sys.exit(f"there are no gold sets in {folder / 'duplicates'}")
    for truth in truths:
        works = gpusos.read(truth, text="work")
        name = truth.name.removesuffix(".truth.csv.xz")
        yield name, truth.with_name(f"{name}.csv.xz"), dict(zip(works.ids, works.texts.to_pylist(), strict=True))


def measures(works: dict[str, str], pairs: Iterable[tuple[str, str]]) -> tuple[int, float]:
    """The works that merging these pairs would lose, and the share of the true duplicates that it would remove."""
    groups = DisjointSet(works)
    for pair in pairs:
        groups.merge(*pair)
    parts = len({(work, groups[name]) for name, work in works.items()})
    return parts - groups.n_subsets, (len(works) - parts) / (len(works) - len(set(works.values())))


def peer(python: str, file: Path) -> list[tuple[str, str]] | None:
    if subprocess.run([python, "-c", "import bib_dedupe"], capture_output=True).returncode:
        print(f"skipped BibDedupe on {file.name}: {python} lacks it; give --peer a Python with bib-dedupe")
        return None
    with TemporaryDirectory() as scratch:
        done = subprocess.run([python, "-c", PEER, file.resolve()], stdout=subprocess.PIPE, check=True, cwd=scratch)
    groups = json.loads(done.stdout.splitlines()[-1])
    return [(group[0], other) for group in groups for other in group[1:]]


def quality(args: argparse.Namespace) -> str:
    rows = []
    for name, file, works in gold_sets(args.data):
        found = gpusos.duplicates(gpusos.read(file), device="cpu").to_pylist()
        same = [(row["id"], row["other_id"]) for row in found if row["verdict"] == "same"]
        lost, recall = measures(works, same)
        _, with_doubtful = measures(works, ((row["id"], row["other_id"]) for row in found))
        sizes = f"{len(works):,}", f"{len(works) - len(set(works.values())):,}"
        cells = [name, *sizes, str(lost), f"{recall:.3f}", f"{with_doubtful:.3f}", str(len(found) - len(same))]
        theirs = peer(args.peer, file)
        rows.append([*cells, "{}; {:.3f}".format(*measures(works, theirs)) if theirs is not None else "not run"])
    ours = ["Works lost", "Recall of `same`", "With `doubtful`", "Doubtful pairs"]
    return table(["Set", "Records", "Duplicates", *ours, "BibDedupe: lost; recall"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR")
    parser.add_argument("--peer", default=sys.executable, metavar="PYTHON", help="a Python that has bib-dedupe")
    parser.add_argument("--page", type=Path, default=DOCS / "quality.md", metavar="FILE", help="the page to fill")
    args = parser.parse_args()
    print(content := quality(args))
    fill(args.page, "duplicates", content)


if __name__ == "__main__":
    main()
