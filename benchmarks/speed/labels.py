"""Times a round of `screen` and a large `classify`, and records them in docs/performance.md.

`python -m benchmarks.speed.labels`. A round is a new process, which reads and rewrites a sheet.
"""

import argparse
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa

import gpusos
from benchmarks.harness import machine, pages
from benchmarks.harness.data import Data, halves_of
from benchmarks.harness.timing import once, repeated
from gpusos.base.host import usable_cores
from gpusos.io.writing import write_table
from gpusos.labelling.sheet import read_sheet, table_of_rows

RECORDS, DECISIONS, LABELS, CLASSES, PATIENCE = 50_000, 1000, 100_000, 20, 5.0


def screening(data: Data, folder: Path) -> float:
    texts, sheet = data.texts(RECORDS), folder / "sheet.xlsx"
    records = pa.table({"title": [" ".join(text.split()[:10]) for text in texts], "abstract": texts})
    gpusos.Similarity(device="cpu").fit(records).save(folder / "model")
    command = [sys.executable, "-m", "gpusos", "screen", folder / "model", "--decision", "keep", "-o", sheet]

    def one_round(*more: str) -> None:
        subprocess.run([*command, "--query", "space shuttle", *more], check=True, capture_output=True)

    one_round("-k", str(DECISIONS))
    rows = read_sheet(sheet, "keep").rows
    for row in rows:
        row.typed = "yes" if "orbit" in row.cells["abstract"] else "no"
    write_table(table_of_rows(rows, "keep", []), sheet)
    return repeated(one_round, PATIENCE).seconds


def classifying(data: Data) -> float:
    """A text's label is the twentieth of the corpus, which is in order of its groups, that its first half is from."""
    texts, sources = data.texts(LABELS + LABELS // 10), len(data.texts())
    labels = np.array(halves_of(sources, len(texts))[0][::2] * CLASSES // sources, object)
    labels[LABELS:] = None
    model = gpusos.Similarity(device="cpu").fit(texts)
    return once(lambda: gpusos.classify(model, labels)).seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, metavar="DIR", help="holds 20newsgroups.jsonl (default: fetch)")
    parser.add_argument("--page", type=Path, default=pages.DOCS / "performance.md", help="the page to fill")
    args = parser.parse_args()
    with TemporaryDirectory() as folder:
        a_round = screening(data := Data(args.data), Path(folder))
    content = (
        f"A round of `gpusos screen` on a saved model of {RECORDS:,} records, with {DECISIONS:,} decisions in a "
        f"workbook, takes {pages.duration(a_round)}.\n`classify` with {LABELS:,} labels in {CLASSES} classes takes "
        f"{pages.duration(classifying(data))} after the fit, with cross-validation ({machine.brief(usable_cores())})."
    )
    print(content)
    pages.fill(args.page, "labels", content)


if __name__ == "__main__":
    main()
