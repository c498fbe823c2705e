"""Times every command and public call, at three sizes, on four kinds of input that nothing was tuned to.

The inputs come first, then the uses, then the run that fills docs/timings.md.
"""

import argparse
import json
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from fnmatch import fnmatch
from functools import cached_property, partial
from operator import attrgetter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import joblib
import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

import gpusos
from benchmarks.harness import machine, pages
from benchmarks.harness.data import EMBEDDING_WIDTH, accented, from_halves, halves_of, tfidf
from benchmarks.harness.pages import DOCS, duration
from benchmarks.harness.timing import once, repeated

KINDS = ("titles", "accented", "citations", "embeddings")
CORPORA = ("reuters21578", "cranfield", "med", "bbc")
REFERENCES = 30  # per paper
FIELD = 200  # papers that cite much the same works


def write_input(kind: str, size: int, corpora: Path, folder: Path) -> Path:
    """A file of `size` documents. Each has a label, in the column `topic`."""
    real = gpusos.read([corpora / f"{name}.jsonl.xz" for name in CORPORA])
    topics = [topic or source for topic, source in zip(real.columns["topic"].to_pylist(), real.sources, strict=True)]
    titles = from_halves([title or "" for title in real.titles.to_pylist()], size)
    table = {"id": [f"d{row}" for row in range(size)], "title": titles}
    table["topic"] = [topics[row] for row in halves_of(len(real), size)[0][::2]]
    path = folder / f"{kind}-{size}.{'parquet' if kind == 'embeddings' else 'csv'}"
    if kind == "citations":
        path = path.with_suffix(".txt")
        with path.open("w", encoding="utf-8") as file:
            file.writelines(_export(titles, table["topic"]))
    elif kind == "embeddings":
        vectors = _embedded(from_halves(real.texts.to_pylist(), size))
        table["embedding"] = pa.FixedSizeListArray.from_arrays(vectors.ravel(), EMBEDDING_WIDTH)
        pyarrow.parquet.write_table(pa.table(table), path)
    else:
        if kind == "accented":
            table |= {"title": accented(titles), "text": accented(from_halves(real.texts.to_pylist(), size))}
        pyarrow.csv.write_csv(pa.table(table), path)
    return path


def _embedded(texts: list[str]) -> np.ndarray:
    """A random projection, plus the common direction that makes a real encoder's cosines positive."""
    vectors, random = tfidf(texts), np.random.default_rng(0)
    directions = random.standard_normal((vectors.shape[1], EMBEDDING_WIDTH), dtype=np.float32)
    return vectors @ directions + random.standard_normal(EMBEDDING_WIDTH, dtype=np.float32) / 2


def _export(titles: list[str], topics: list[str]) -> Iterator[str]:
    """Web of Science's plain text. A paper cites works of its own field and some classics, by Zipf's law."""
    random, works = np.random.default_rng(0), 20 * FIELD
    yield "FN Clarivate Analytics Web of Science\nVR 1.0\n"
    for paper, (title, topic) in enumerate(zip(titles, topics, strict=True)):
        fields = np.where(random.random(REFERENCES) < 0.2, 0, 1 + paper % (len(titles) // FIELD + 1))
        cited = np.unique(fields * works + (works ** random.random(REFERENCES)).astype(int))
        references = "\n   ".join(map(_reference, cited.tolist()))
        yield f"PT J\nAU Author, A\nTI {title}\nSC {topic}\nCR {references}\nPY 2020\nUT WOS:{paper:015}\nER\n\n"
    yield "EF\n"


def _reference(work: int) -> str:
    surname = "".join("bdfgklmnprstvz"[int(digit)] + "aeiou"[int(digit) % 5] for digit in str(work // 3)).title()
    cited = f"{surname} J, {1970 + work % 50}, J STUD {'ABCDEFG'[work % 7]}, V{1 + work % 89}, P{1 + work % 997}"
    return f"{cited}, DOI 10.1000/w{work}" if work % 3 else cited


WORDS = ("titles", "accented")
MOST_FOR_SQUARE = 20_000  # documents, for work that ranks or returns all N² scores
MOST_FOR_PARSING = 200


class Subject:
    """An input file, and what is made from it. A use that makes one of these parts is timed as it does so."""

    def __init__(self, kind: str, path: Path, device: str) -> None:
        self.kind, self.path, self.device = kind, path, device
        self.label = "SC" if kind == "citations" else "topic"
        self.query = accented(["wheat exports fell"])[0] if kind == "accented" else "wheat exports fell"

    @cached_property
    def records(self) -> gpusos.Collection:
        return gpusos.read(self.path)

    @cached_property
    def documents(self) -> gpusos.Collection:
        return gpusos.coupling(self.records) if self.kind == "citations" else self.records

    @cached_property
    def model(self) -> gpusos.Similarity:
        return gpusos.Similarity(device=self.device).fit(self.documents)

    @cached_property
    def clusters(self) -> np.ndarray:
        return gpusos.cluster(self.model)

    @cached_property
    def saved(self) -> Path:
        self.model.save(path := self.path.with_suffix(".saved"))
        return path

    @cached_property
    def index(self) -> Path:
        self.command("index", self.path, "-o", path := self.path.with_suffix(".model"))
        return path

    def vectorized(self, name: str) -> Any:
        vectorizer = gpusos.Tfidf() if name == "Tfidf" else getattr(gpusos, name)(device=self.device)
        return vectorizer.fit_transform(self.documents.texts if self.kind in WORDS else self.documents.vectors)

    def command(self, name: str, source: Path, *options: Any) -> None:
        by = ["--by", "coupling"] if self.kind == "citations" and name in ("index", "compare") else []
        line = [sys.executable, "-m", "gpusos", name, source, *by, "--device", self.device, *options]
        if (
            run := subprocess.run(list(map(str, line)), capture_output=True, text=True, cwd=self.path.parent)
        ).returncode:
            raise RuntimeError(run.stderr)


class Use(NamedTuple):
    name: str
    run: Callable[[Subject], Any]
    needs: str = "model"  # the part of the subject that is made before the clock starts
    kinds: tuple[str, ...] = KINDS
    most: int = sys.maxsize  # documents


def _vectorizer(name: str, **limits: Any) -> Use:
    return Use(f"`{name}`", lambda s: s.vectorized(name), "documents", **limits)


def _search(method: str) -> Use:
    return Use(f"`search`, {method}", lambda s: gpusos.search(s.model, s.query, method=method), kinds=WORDS)


def _on_index(name: str, *options: Any, **limits: Any) -> Use:
    return Use(f"`gpusos {name} MODEL`", lambda s: s.command(name, s.index, *options), "index", **limits)


CALLS = [
    Use("`read`", attrgetter("records"), "path"),
    Use("`duplicates`", lambda s: gpusos.duplicates(s.records, device=s.device), "records"),
    Use("`find`, by id", lambda s: gpusos.find(s.records, s.records.ids[-1]), "records"),
    Use("`coupling`", attrgetter("documents"), "records", ("citations",)),
    Use("`cocitation`", lambda s: gpusos.cocitation(s.records), "records", ("citations",)),
    Use("`sentences`", lambda s: gpusos.sentences(s.records), "records", WORDS),
    _vectorizer("Tfidf", kinds=WORDS),
    _vectorizer("Lsa"),
    _vectorizer("Lpp"),
    _vectorizer("Glsa", kinds=WORDS),
    _vectorizer("Multilevel", kinds=("titles",), most=MOST_FOR_PARSING),
    Use("`fit`", attrgetter("model"), "documents"),
    Use("`neighbors`, `to_table`", lambda s: s.model.neighbors().to_table()),
    Use("`neighbors` of 100 queries", lambda s: s.model.neighbors(queries=s.documents.take(np.arange(100)))),
    Use("`pairs(0.9)`", lambda s: s.model.pairs(0.9)),
    Use("`matrix`", lambda s: s.model.matrix(), most=MOST_FOR_SQUARE),
    Use("`explain`", lambda s: s.model.explain(0, 1)),
    Use("`profiles`", lambda s: s.model.profiles()),
    Use("`save`", attrgetter("saved")),
    Use("`load`, one row", lambda s: gpusos.load(s.saved, device=s.device).neighbors(rows=[0]), "saved"),
    Use("`search`, three seeds", lambda s: gpusos.search(s.model, like=[0, 1, 2])),
    *map(_search, ("bullseye", "cosine", "translation", "lpp")),
    Use("`select`", lambda s: gpusos.select(s.model, 5)),
    Use("`evaluate`", lambda s: gpusos.evaluate(s.model, s.label), most=MOST_FOR_SQUARE),
    Use("`cluster`", attrgetter("clusters")),
    Use("`cluster_names`", lambda s: gpusos.cluster_names(s.model, s.clusters), "clusters"),
    Use("`layout`", lambda s: gpusos.layout(s.model)),
    Use("`NeighborsTransformer`", lambda s: gpusos.NeighborsTransformer(device=s.device).fit_transform(s.documents)),
]
COMMANDS = [
    Use("`gpusos dedupe FILE`", lambda s: s.command("dedupe", s.path, "-o", "out.parquet"), "path"),
    Use("`gpusos duplicates FILE`", lambda s: s.command("duplicates", s.path, "-o", "out.csv"), "path"),
    Use(
        "`gpusos compare FILE`",
        lambda s: s.command("compare", s.path, "--label", s.label),
        "path",
        most=MOST_FOR_SQUARE,
    ),
    Use("`gpusos index FILE`", attrgetter("index"), "path"),
    _on_index("neighbors", "-o", "out.csv"),
    _on_index("pairs", "--min-score", 0.9, "-o", "out.csv"),
    _on_index("matrix", "-o", "out.npy", most=MOST_FOR_SQUARE),
    Use("`gpusos search MODEL`", lambda s: s.command("search", s.index, "--query", s.query), "index", WORDS),
    _on_index("search", "--like", "d0", kinds=("embeddings",)),
    _on_index("search", "--like", f"WOS:{0:015}", kinds=("citations",)),
    _on_index("summarize", kinds=WORDS),
    _on_index("summarize", "--unit", "document", kinds=("citations", "embeddings")),
    _on_index("map", "-o", "out.html"),
]


PAGE = DOCS / "timings.md"
SIZES = (200, 20_000, 200_000)
STARTS = {
    **{f"`import {name}`": ["-c", f"import {name}"] for name in ("scipy.sparse", "gpusos")},
    **{f"`gpusos {word}`": ["-m", "gpusos", word] for word in ("--help", "info", "demo")},
}
Times = dict[str, dict[str, float]]  # by the use's name, then by kind and size


def timed(uses: Sequence[Use], kind: str, size: int, data: Path, device: str) -> Iterator[tuple[str, float]]:
    with TemporaryDirectory() as folder:
        subject = Subject(kind, write_input(kind, size, data, Path(folder)), device)
        for use in uses:
            if kind in use.kinds and size <= use.most:
                getattr(subject, use.needs)
                yield use.name, once(lambda use=use: use.run(subject)).seconds


def tables(times: Times) -> str:
    names = dict.fromkeys(use.name for use in [*COMMANDS, *CALLS])

    def table(size: int) -> str:
        rows = ([name, *(times.get(name, {}).get(f"{kind}-{size}") for kind in KINDS)] for name in names)
        cells = [[name, *(duration(time) if time else "" for time in row)] for name, *row in rows if any(row)]
        return f"### {size:,} documents\n\n" + pages.table(["Work", *map(str.title, KINDS)], cells)

    return "\n\n".join(map(table, SIZES))


def starts() -> str:
    def seconds(arguments: list[str]) -> float:
        with TemporaryDirectory() as folder:  # for the demo's map
            run = partial(subprocess.run, [sys.executable, *arguments], capture_output=True, check=True, cwd=folder)
            return repeated(run, patience=1).seconds

    return pages.table(["A new process", "Time"], ([name, duration(seconds(line))] for name, line in STARTS.items()))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed.survey", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR", help="holds the corpora")
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu")
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=KINDS)
    parser.add_argument("--sizes", nargs="+", type=int, choices=SIZES, default=SIZES)
    parser.add_argument("--only", nargs="+", default=["*"], metavar="PATTERN", help="rows, such as 'gpusos map*'")
    options = parser.parse_args()
    uses = [use for use in [*CALLS, *COMMANDS] if any(fnmatch(use.name.replace("`", ""), p) for p in options.only)]
    store = PAGE.with_name(f"timings-{options.device}.json")
    times: Times = json.loads(store.read_text(encoding="utf-8")) if store.exists() else {}

    for kind in options.kinds:  # loads the libraries and kernels
        list(timed([use for use in uses if use in CALLS], kind, SIZES[0], options.data, options.device))
    setup = f"{starts()}\n\n{machine.describe(options.device, joblib.cpu_count())}"
    for size in options.sizes:
        for kind in options.kinds:
            for name, seconds in timed(uses, kind, size, options.data, options.device):
                print(f"{size:,}", kind, name, duration(seconds), sep="\t", flush=True)
                times.setdefault(name, {})[f"{kind}-{size}"] = float(f"{seconds:.4g}")
            lines = (f"{json.dumps(name)}: {json.dumps(row)}" for name, row in times.items())
            store.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")
            pages.fill(PAGE, options.device, f"{setup}\n\n{tables(times)}")


if __name__ == "__main__":
    main()
