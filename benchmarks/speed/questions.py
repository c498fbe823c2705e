"""Times filters, ids and updates from Python and on the command line, and records them in docs/performance.md.

`python -m benchmarks.speed.questions`. A command is a new process, and is given the saved model.
"""

import argparse
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import parquet

import gpusos
from benchmarks.harness import machine, pages
from benchmarks.harness.data import Data
from benchmarks.harness.timing import once, repeated
from gpusos.base.host import usable_cores

ADDED, PATIENCE = 200, 1.0
FIT, ALL = "Fit a table", "All neighbours"


def table_of(texts: list[str]) -> pa.Table:
    count, random = len(texts), np.random.default_rng(0)
    return pa.table(
        {
            "id": [f"d{row}" for row in range(count)],
            "text": texts,
            "year": random.integers(2000, 2020, count),
            "language": random.choice(["en", "de"], count),
            "author": random.integers(count // 5, size=count),
        }
    )


def questions(table: pa.Table) -> dict[str, tuple[dict[str, Any], list[str]]]:
    """Each as arguments and as options."""
    return {
        ALL: ({}, []),
        "… among 5%": ({"among": table["year"].to_numpy() == 2019}, ["--where", "year=2019"]),
        "… among 95%": ({"among": table["year"].to_numpy() != 2019}, ["--where", "year!=2019"]),
        "… in the same of 2 languages": ({"same": "language"}, ["--same", "language"]),
        "… in the other language": ({"different": "language"}, ["--different", "language"]),
        "… by the same author, of 5 texts": ({"same": "author"}, ["--same", "author"]),
        "… by another author": ({"different": "author"}, ["--different", "author"]),
        "… at first order": ({"order": 1}, ["--order", "1"]),
        "… of one id": ({"ids": "d7"}, ["--of", "d7"]),
    }


def times(whole: pa.Table, device: str, folder: Path) -> Iterator[tuple[str, float, float]]:
    """The seconds of each row, in Python and on the command line."""
    table, added = whole[:-ADDED], whole[-ADDED:]
    old, new, saved = folder / "old.parquet", folder / "new.parquet", folder / "model"
    parquet.write_table(table, old)
    parquet.write_table(added, new)

    def command(*words: Any) -> float:
        line = [sys.executable, "-m", "gpusos", *words, "--device", device, "-q"]
        return once(partial(subprocess.run, line, check=True, capture_output=True)).seconds

    def python(call: Callable[[], Any]) -> float:
        return repeated(call, PATIENCE).seconds

    model = gpusos.Similarity(device=device)
    yield FIT, python(partial(model.fit, table)), command("index", old, "-o", saved)
    for name, (arguments, options) in questions(table).items():
        output = "-o", folder / "found.parquet"
        yield name, python(partial(model.neighbors, **arguments)), command("neighbors", saved, *options, *output)
    yield f"Add {ADDED}", once(partial(model.add, added)).seconds, command("update", saved, "--add", new)
    yield "Remove one", once(partial(model.remove, ids="d7")).seconds, command("update", saved, "--remove", "d7")


def report(data: Data, sizes: list[int], device: str) -> str:
    cells: dict[str, list[str]] = {}
    for place, size in enumerate([2 * ADDED, *sizes]):  # the first loads the code
        with TemporaryDirectory() as folder:
            for name, *seconds in times(table_of(data.texts(size + ADDED)), device, Path(folder)):
                if place:
                    cells.setdefault(name, [name]).append(" / ".join(map(pages.duration, seconds)))
    table = pages.table(["Python / command line", *(f"{size:,} texts" for size in sizes)], cells.values())
    return f"{table}\n\n{machine.brief(usable_cores())}, device {device}."


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, metavar="DIR", help="holds 20newsgroups.jsonl (default: fetch)")
    parser.add_argument("--sizes", type=int, nargs="+", default=[200, 20_000, 200_000], metavar="N")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--page", type=Path, default=pages.DOCS / "performance.md", help="the page to fill")
    args = parser.parse_args()
    content = report(Data(args.data), args.sizes, args.device)
    print(content)
    pages.fill(args.page, "questions", content)


if __name__ == "__main__":
    main()
