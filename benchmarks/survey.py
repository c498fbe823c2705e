"""Times every command and public call, at three sizes, on four kinds of input that nothing was tuned to."""

import argparse
import subprocess
import sys
from collections.abc import Callable, Iterator
from fnmatch import fnmatch
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

import gpusos
from benchmarks import untuned
from benchmarks.tables import duration
from benchmarks.timing import once

PAGE = Path(__file__).parents[1] / "docs" / "timings.md"
SIZES = (200, 20_000, 200_000)
MOST_SQUARE = 20_000  # documents, for work that is cubic or has an N×N result
QUERY = "wheat exports fell"
Work = tuple[str, Callable[[], Any]]


def calls(path: Path, kind: str, size: int, device: str) -> Iterator[Work]:
    """What a call needs from an earlier one is made before it is yielded, and so is not timed."""
    read = cache(lambda: gpusos.read(path))
    data = cache(lambda: gpusos.coupling(read()) if kind == "citations" else read())
    model = cache(lambda: gpusos.Similarity(device=device).fit(data()))
    labels = cache(lambda: read().columns["SC" if kind == "citations" else "topic"])
    clusters = cache(lambda: gpusos.cluster(model()))
    saved = cache(lambda: model().save(path.with_suffix(".saved")) or path.with_suffix(".saved"))
    has_words = kind in ("titles", "accented")

    yield "`read`", lambda: gpusos.read(path), ()
    yield "`duplicates`", lambda: gpusos.duplicates(read(), device=device), (read,)
    if kind == "citations":
        yield "`coupling`", lambda: gpusos.coupling(read()), (read,)
        yield "`cocitation`", lambda: gpusos.cocitation(read()), (read,)
    for name in ("Tfidf", "Lsa", "Glsa", "Lpp") if has_words else ("Lsa", "Lpp"):
        vectorizer = getattr(gpusos, name)(**({} if name == "Tfidf" else {"device": device}))
        given = lambda: data().texts if has_words else data().vectors  # noqa: E731
        yield f"`{name}.fit_transform`", lambda v=vectorizer: v.fit_transform(given()), (data,)
    yield "`fit`", lambda: model.cache_clear() or model(), (data,)
    yield "`neighbors`", lambda: model().neighbors().to_table(), (model,)
    yield "`neighbors` of 100 queries", lambda: model().neighbors(queries=data().take(np.arange(100))), (model,)
    yield "`pairs(0.9)`", lambda: model().pairs(0.9), (model,)
    yield "`explain`", lambda: model().explain(0, 1), (model,)
    yield "`profiles`", lambda: model().profiles(), (model,)
    yield "`save`", lambda: saved.cache_clear() or saved(), (model,)
    yield "`load` and one query", lambda: gpusos.load(saved(), device=device).neighbors(rows=[0]), (saved,)
    yield "`search(like=)`", lambda: gpusos.search(model(), like=[0, 1, 2]), (model,)
    if has_words:
        query = QUERY if kind == "titles" else untuned.accented([QUERY])[0]
        for method in ("bullseye", "cosine", "translation", "lpp"):
            yield f"`search` by {method}", lambda m=method: gpusos.search(model(), query, method=m), (model,)
        yield "`sentences`", lambda: gpusos.sentences(read()), (read,)
    yield "`select`", lambda: gpusos.select(model(), 5), (model,)
    yield "`cluster`", lambda: clusters.cache_clear() or clusters(), (model,)
    if has_words:
        yield "`cluster_names`", lambda: gpusos.cluster_names(model(), clusters()), (clusters,)
    yield "`layout`", lambda: gpusos.layout(model()), (model,)
    transformer = gpusos.NeighborsTransformer(device=device)
    yield "`NeighborsTransformer`", lambda: transformer.fit_transform(data()), (data,)
    if size <= MOST_SQUARE:
        yield "`matrix`", lambda: model().matrix(), (model,)
        yield "`evaluate`", lambda: gpusos.evaluate(model(), labels()), (model, labels)


def commands(path: Path, kind: str, size: int, device: str) -> Iterator[Work]:
    def run(command: str, source: Path, *options: Any) -> Callable[[], Any]:
        by = ["--by", "coupling"] if kind == "citations" and source == path and command != "duplicates" else []
        line = [sys.executable, "-m", "gpusos", command, source, *by, "--device", device, "--quiet", *options]
        return lambda: subprocess.run(list(map(str, line)), check=True, stdout=subprocess.DEVNULL)

    model, out = path.with_suffix(".model"), path.with_name("out")
    index = run("index", path, "-o", model)
    indexed = (lambda: model.exists() or index(),)
    query = QUERY if kind == "titles" else untuned.accented([QUERY])[0]
    asked = ("--query", query) if kind in ("titles", "accented") else ("--like", gpusos.read(path).ids[0])
    unit = () if kind in ("titles", "accented") else ("--unit", "document")

    yield "`gpusos index`", index, ()
    yield "`gpusos neighbors` on it", run("neighbors", model, "-o", f"{out}.csv"), indexed
    yield "`gpusos pairs` on it", run("pairs", model, "--min-score", 0.9, "-o", f"{out}.csv"), indexed
    yield "`gpusos search` on it", run("search", model, *asked), indexed
    yield "`gpusos summarize` on it", run("summarize", model, *unit), indexed
    yield "`gpusos map` on it", run("map", model, "-o", f"{out}.html"), indexed
    yield "`gpusos duplicates`", run("duplicates", path), ()
    if size <= MOST_SQUARE:
        yield "`gpusos matrix` on it", run("matrix", model, "-o", f"{out}.npy"), indexed
        yield "`gpusos compare`", run("compare", path, "--label", "SC" if kind == "citations" else "topic"), ()


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.survey", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR")
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu")
    parser.add_argument("--kinds", nargs="+", choices=untuned.KINDS, default=untuned.KINDS)
    parser.add_argument("--sizes", nargs="+", type=int, default=SIZES)
    parser.add_argument("--only", nargs="+", default=["*"], metavar="PATTERN")
    options = parser.parse_args()
    folder = Path("/tmp/u")
    folder.mkdir(exist_ok=True)
    for size in options.sizes:
        for kind in options.kinds:
            found = [p for p in folder.glob(f"{kind}-{size}.*") if p.suffix in (".csv", ".txt", ".parquet")]
            path = found[0] if found else untuned.write(kind, size, options.data, folder)
            for source in (calls, commands):
                for name, work, needs in source(path, kind, size, options.device):
                    if any(fnmatch(name.replace("`", ""), pattern) for pattern in options.only):
                        try:
                            for need in needs:
                                need()
                            print(size, kind, name, duration(once(work).seconds), sep="\t", flush=True)
                        except Exception as error:
                            print(size, kind, name, "FAILED", repr(error)[:200], sep="\t", flush=True)


if __name__ == "__main__":
    main()
