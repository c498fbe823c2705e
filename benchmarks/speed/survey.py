"""Times every command and public call, at three sizes, on input that nothing was tuned to.

The inputs come first, then the uses, then the run that fills docs/performance.md.
"""

import argparse
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, partial
from operator import attrgetter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import joblib
import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet

import gpusos
from benchmarks.harness import machine, pages
from benchmarks.harness.data import EMBEDDING_WIDTH, from_halves, halves_of, tfidf
from benchmarks.harness.pages import DOCS, duration
from benchmarks.harness.timing import once
from gpusos.base.host import format_size

KINDS = ("papers", "embeddings")
CORPORA = ("reuters21578", "cranfield", "med", "bbc")
REFERENCES = 30  # per paper
FIELD = 200  # papers that cite much the same works


def write_input(kind: str, size: int, corpora: Path, folder: Path) -> Path:
    """A file of `size` documents. Each has a label, in the column `SC`, as Web of Science calls it."""
    real = gpusos.read([corpora / f"{name}.jsonl.xz" for name in CORPORA])
    topics = [topic or source for topic, source in zip(real.columns["topic"].to_pylist(), real.sources, strict=True)]
    labels = [topics[row] for row in halves_of(len(real), size)[0][::2]]
    titles = from_halves([title or "" for title in real.titles.to_pylist()], size)
    texts = from_halves(real.texts.to_pylist(), size)
    if kind == "papers":
        with (path := folder / "savedrecs.txt").open("w", encoding="utf-8") as file:
            file.writelines(_export(titles, texts, labels))
    else:
        vectors = pa.FixedSizeListArray.from_arrays(_embedded(texts).ravel(), EMBEDDING_WIDTH)
        table = {"id": list(map(_accession, range(size))), "title": titles, "SC": labels, "embedding": vectors}
        pyarrow.parquet.write_table(pa.table(table), path := folder / "embeddings.parquet")
    return path


def _embedded(texts: list[str]) -> np.ndarray:
    """A random projection, plus the common direction that makes a real encoder's cosines positive."""
    vectors, random = tfidf(texts), np.random.default_rng(0)
    directions = random.standard_normal((vectors.shape[1], EMBEDDING_WIDTH), dtype=np.float32)
    return vectors @ directions + random.standard_normal(EMBEDDING_WIDTH, dtype=np.float32) / 2


def _export(titles: list[str], texts: list[str], topics: list[str]) -> Iterator[str]:
    """Web of Science's plain text. A paper cites works of its own field and some classics, by Zipf's law."""
    random, works = np.random.default_rng(0), 20 * FIELD
    yield "FN Clarivate Analytics Web of Science\nVR 1.0\n"
    for paper, (title, text, topic) in enumerate(zip(titles, texts, topics, strict=True)):
        fields = np.where(random.random(REFERENCES) < 0.2, 0, 1 + paper % (len(titles) // FIELD + 1))
        cited = np.unique(fields * works + (works ** random.random(REFERENCES)).astype(int))
        references = "\n   ".join(map(_reference, cited.tolist()))
        yield f"PT J\nAU {_surname(paper)}, A\nTI {title}\nAB {text}\nSC {topic}\nCR {references}\n"
        yield f"PY {1995 + paper % 30}\nUT {_accession(paper)}\nER\n\n"
    yield "EF\n"


def _accession(paper: int) -> str:
    return f"WOS:{paper:015}"


def _surname(number: int) -> str:
    return "".join("bdfgklmnprstvz"[int(digit)] + "aeiou"[int(digit) % 5] for digit in str(number)).title()


def _reference(work: int) -> str:
    source = f"J STUD {'ABCDEFG'[work % 7]}, V{1 + work % 89}, P{1 + work % 997}"
    cited = f"{_surname(work // 3)} J, {1970 + work % 50}, {source}"
    return f"{cited}, DOI 10.1000/w{work}" if work % 3 else cited


PAPERS = ("papers",)
LABEL, QUERY = "SC", "wheat exports fell"
MOST_FOR_SQUARE = 10_000  # documents, for work that ranks or returns all N² scores


class Subject:
    """An input file, and what is made from it. A use that makes one of these parts is timed as it does so."""

    def __init__(self, path: Path, device: str) -> None:
        self.path, self.device = path, device
        self.peak_bytes: dict[str, int] = {}  # by command

    @cached_property
    def documents(self) -> gpusos.Collection:
        return gpusos.read(self.path)

    @cached_property
    def model(self) -> gpusos.Similarity:
        return gpusos.Similarity(device=self.device).fit(self.documents)

    @cached_property
    def saved(self) -> Path:
        self.model.save(path := self.path.with_suffix(".saved"))
        return path

    @cached_property
    def index(self) -> Path:
        self.command("index", self.path, "-o", path := self.path.with_suffix(".model"))
        return path

    def command(self, name: str, *arguments: Any) -> None:
        line = [sys.executable, "-m", "gpusos", name, *map(str, arguments), "--device", self.device]
        with (log := self.path.with_name("log")).open("w") as messages:
            child = psutil.Popen(line, stdout=messages, stderr=messages, cwd=self.path.parent)
            while child.poll() is None:
                with suppress(psutil.NoSuchProcess):
                    self.peak_bytes[name] = max(self.peak_bytes.get(name, 0), child.memory_info().rss)
                time.sleep(0.01)
        if child.returncode:
            raise RuntimeError(log.read_text())


class Use(NamedTuple):
    name: str
    run: Callable[[Subject], Any]
    needs: str = "model"  # the part of the subject that is made before the clock starts
    kinds: tuple[str, ...] = KINDS
    most: int = sys.maxsize  # documents


def _command(name: str, source: str, *options: Any, **limits: Any) -> Use:
    part = {"FILE": "path", "MODEL": "index"}[source]
    return Use(f"`gpusos {name} {source}`", lambda s: s.command(name, getattr(s, part), *options), part, **limits)


def _vectorizer(name: str, **limits: Any) -> Use:
    return Use(f"`{name}`", lambda s: getattr(gpusos, name)(device=s.device).fit(s.documents), "documents", **limits)


COMMANDS = [
    _command("dedupe", "FILE", "-o", "out.parquet"),
    _command("compare", "FILE", "--label", LABEL, most=MOST_FOR_SQUARE),
    Use("`gpusos index FILE`", attrgetter("index"), "path"),
    _command("neighbors", "MODEL", "-o", "out.csv"),
    _command("pairs", "MODEL", "--min-score", 0.9, "-o", "out.csv"),
    _command("matrix", "MODEL", "-o", "out.npy", most=MOST_FOR_SQUARE),
    _command("search", "MODEL", "--query", QUERY, kinds=PAPERS),
    _command("search", "MODEL", "--like", _accession(0), kinds=("embeddings",)),
    _command("summarize", "MODEL", kinds=PAPERS),
    _command("map", "MODEL", "-o", "out.html"),
]
CALLS = [  # but for those that are nearly all of a command
    Use("`read`", attrgetter("documents"), "path"),
    Use("`coupling`", lambda s: gpusos.coupling(s.documents), "documents", PAPERS),
    _vectorizer("Lsa"),
    _vectorizer("Glsa", kinds=PAPERS),
    _vectorizer("Lpp", kinds=PAPERS),
    Use("`fit`", attrgetter("model"), "documents"),
    Use("`neighbors` of 100 queries", lambda s: s.model.neighbors(queries=s.documents.take(np.arange(100)))),
    Use("`explain`", lambda s: s.model.explain(0, 1)),
    Use("`search`", lambda s: gpusos.search(s.model, QUERY), kinds=PAPERS),
    Use("`save`", attrgetter("saved")),
    Use("`load`", lambda s: gpusos.load(s.saved, device=s.device), "saved"),
]
USES = [*COMMANDS, *CALLS]


PAGE = DOCS / "performance.md"
INPUTS = (("papers", 1000), ("papers", 10_000), ("papers", 100_000), ("embeddings", 100_000))
WARM_UP_DOCUMENTS = 200
MEMORY = "Peak memory of `gpusos index`"


def measured(uses: Sequence[Use], kind: str, size: int, data: Path, device: str) -> dict[str, str]:
    """A column of the table, by the names of its rows."""
    cells = {}
    with TemporaryDirectory() as folder:
        subject = Subject(write_input(kind, size, data, Path(folder)), device)
        for use in uses:
            if kind in use.kinds and size <= use.most:
                getattr(subject, use.needs)
                cells[use.name] = duration(once(partial(use.run, subject)).seconds)
                print(f"{size:,} {kind}", use.name, cells[use.name], sep="\t", flush=True)
    if "index" in subject.peak_bytes:
        cells[MEMORY] = format_size(subject.peak_bytes["index"])
    return cells


def table(columns: dict[str, dict[str, str]]) -> str:
    names = dict.fromkeys([*(use.name for use in USES), MEMORY])
    rows = ([name, *(cells.get(name, "") for cells in columns.values())] for name in names)
    return pages.table(["Work", *columns], (row for row in rows if any(row[1:])))


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed.survey", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR", help="holds the corpora")
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu")
    parser.add_argument("--most", type=int, default=sys.maxsize, metavar="N", help="take at most so many documents")
    parser.add_argument("--page", type=Path, default=PAGE, metavar="FILE", help="the page to fill")
    options = parser.parse_args(arguments)

    for kind in KINDS:  # loads the libraries, and compiles the kernels
        measured(USES, kind, WARM_UP_DOCUMENTS, options.data, options.device)
    columns = {}
    for kind, size in dict.fromkeys((kind, min(size, options.most)) for kind, size in INPUTS):
        columns[f"{size:,} {kind}"] = measured(USES, kind, size, options.data, options.device)
        setup = f"With {machine.brief(joblib.cpu_count())}."
        pages.fill(options.page, f"{options.device}-sizes", f"{table(columns)}\n\n{setup}")


if __name__ == "__main__":
    main()
