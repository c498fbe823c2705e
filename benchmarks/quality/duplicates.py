"""How well and how fast duplicates are found, beside BibDedupe. Each part fills its region of docs/bibliography.md.

    python -m benchmarks.quality.duplicates quality --data DIR [--peer PYTHON]
    python -m benchmarks.quality.duplicates timings --data DIR [--peer PYTHON]
    python -m benchmarks.quality.duplicates large --data DIR [--before CHECKOUT]

DIR/duplicates holds NAME.csv.xz with the records, and NAME.truth.csv.xz with the `work` of each `id`. `large` makes its
records from DIR/20newsgroups.jsonl.xz. PYTHON is one that has `bib-dedupe`; without it, the peer is skipped.
"""

import argparse
import json
import os
import subprocess
import sys
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.csv
from scipy.cluster.hierarchy import DisjointSet

import gpusos
from benchmarks.harness.data import from_halves
from benchmarks.harness.machine import processor
from benchmarks.harness.pages import DOCS, duration, fill, table
from benchmarks.harness.timing import once, repeated

LARGE = 200_000
# It prints the ids of each group, and the seconds from reading the file to having them.
PEER = """
import json, sys, time, pandas
from bib_dedupe.bib_dedupe import block, cluster, match, prep
start = time.perf_counter()
records = pandas.read_csv(sys.argv[1], dtype=str).rename(columns={"id": "ID"}).assign(ENTRYTYPE="article")
groups = cluster(match(block(prep(records))))
print(json.dumps([groups, time.perf_counter() - start]))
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


def peer(python: str, file: Path) -> tuple[list[tuple[str, str]], float] | None:
    if subprocess.run([python, "-c", "import bib_dedupe"], capture_output=True).returncode:
        print(f"skipped BibDedupe on {file.name}: {python} lacks it; give --peer a Python with bib-dedupe")
        return None
    with TemporaryDirectory() as scratch:
        done = subprocess.run([python, "-c", PEER, file.resolve()], stdout=subprocess.PIPE, check=True, cwd=scratch)
    groups, seconds = json.loads(done.stdout.splitlines()[-1])
    return [(group[0], other) for group in groups for other in group[1:]], seconds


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
        rows.append([*cells, "{}; {:.3f}".format(*measures(works, theirs[0])) if theirs else "not run"])
    ours = ["Works lost", "Recall of `same`", "With `doubtful`", "Doubtful pairs"]
    return table(["Set", "Records", "Duplicates", *ours, "BibDedupe: lost; recall"], rows)


def timings(args: argparse.Namespace) -> str:
    def work(file: Path) -> None:
        gpusos.dedupe(gpusos.read(file), device="cpu")

    rows = []
    for name, file, _ in gold_sets(args.data):
        ours, theirs = repeated(partial(work, file), patience=3).seconds, peer(args.peer, file)
        beside = [duration(theirs[1]), f"{theirs[1] / ours:.0f}×"] if theirs else ["not run", ""]
        rows.append([name, duration(ours), duration(command(file)), *beside])
    header = ["Set", "`read` and `dedupe`", "The command", "BibDedupe", "Its time over the call's"]
    method = "The call is the median of several in one process, the command a new process. BibDedupe ran once"
    return f"{table(header, rows)}\n\n{method}, and its imports are not counted. {machine()}"


def large_inputs(folder: Path) -> Iterator[tuple[str, pa.Table]]:
    posts = gpusos.read(folder / "20newsgroups.jsonl.xz").texts.to_pylist()
    random, count = np.random.default_rng(0), LARGE * 3 // 4
    abstracts = from_halves([" ".join(post.split()[:150]) for post in posts], count)
    names = sorted({word for post in posts for word in post.split() if word.isalpha() and word.istitle()})
    pages = random.integers(1, 2000, count)
    works = pa.table(
        {
            "title": [" ".join(words[:6] + words[-6:]) for words in map(str.split, abstracts)],
            "abstract": abstracts,
            "authors": [f"{one}, A.; {other}, B." for one, other in random.choice(names, (count, 2))],
            "year": random.integers(1990, 2025, count),
            "journal": [f"Journal of {name}" for name in random.choice(names[::20], count)],
            "volume": random.integers(1, 80, count),
            "pages": [f"{page}-{page + 9}" for page in pages],
        }
    )
    copies = works.take(random.integers(count, size=LARGE - count)).to_pydict()
    for name, habit in {"title": str.upper, "authors": lambda cell: cell.replace(",", "")}.items():
        copies[name] = list(map(habit, copies[name]))
    copies["journal"] = [journal.replace("Journal of", "J") for journal in copies["journal"]]
    records = pa.concat_tables([works, pa.table(copies)])
    yield "Publications, a quarter of them copies spelt otherwise", records
    yield "Ten publications, many times each", works.take(np.arange(LARGE) % 10)
    yield "Their abstracts as plain texts", records.select(["abstract"]).rename_columns(["text"])


def large(args: argparse.Namespace) -> str:
    checkouts, rows = [None, *filter(None, [args.before])], []
    with TemporaryDirectory() as scratch:
        file = Path(scratch, "records.csv")
        for title, records in large_inputs(args.data):
            pyarrow.csv.write_csv(records.slice(0, 1000), file)
            for checkout in checkouts:
                command(file, checkout)  # which compiles the kernels
            pyarrow.csv.write_csv(records, file)
            ours, *before = (duration(command(file, checkout)) for checkout in checkouts)
            rows.append([title, ours])
            if before:
                print(f"{title}: {ours}, and {before[0]} in {args.before}")
    return f"{table([f'{LARGE:,} made-up records', '`gpusos dedupe`'], rows)}\n\n{machine()}"


def command(file: Path, checkout: Path | None = None) -> float:
    """The seconds from file to file, in a new process."""
    paths = {} if checkout is None else {"PYTHONPATH": str(checkout.resolve())}
    with TemporaryDirectory() as scratch:
        words = ["-P", "-m", "gpusos", "dedupe", file, "-o", Path(scratch, "out.parquet"), "--device", "cpu"]
        run = partial(subprocess.run, env=os.environ | paths, check=True, capture_output=True)
        return once(partial(run, [sys.executable, *words])).seconds


def machine() -> str:
    return f"On {processor()}, with {os.cpu_count()} cores."


def main() -> None:
    parts = {"quality": quality, "timings": timings, "large": large}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR")
    parser.add_argument("--peer", default=sys.executable, metavar="PYTHON", help="a Python that has bib-dedupe")
    parser.add_argument("--before", type=Path, metavar="CHECKOUT", help="another checkout of gpusos to time too")
    parser.add_argument("--page", type=Path, default=DOCS / "bibliography.md", metavar="FILE", help="the page to fill")
    args = parser.parse_args()
    print(content := parts[args.part](args))
    fill(args.page, args.part, content)


if __name__ == "__main__":
    main()
