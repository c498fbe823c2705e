"""Times every command and public call, at three sizes, on four kinds of input that nothing was tuned to."""

import argparse
import json
import subprocess
import sys
from collections.abc import Iterator, Sequence
from fnmatch import fnmatch
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import joblib

from benchmarks import machine, markdown, page, untuned
from benchmarks.tables import duration
from benchmarks.timing import once, repeated
from benchmarks.uses import CALLS, COMMANDS, Subject, Use

PAGE = Path(__file__).parents[1] / "docs" / "timings.md"
SIZES = (200, 20_000, 200_000)
STARTS = {
    **{f"`import {name}`": ["-c", f"import {name}"] for name in ("scipy.sparse", "gpusos")},
    **{f"`gpusos {word}`": ["-m", "gpusos", word] for word in ("--help", "info", "demo")},
}
Times = dict[str, dict[str, float]]  # by the use's name, then by kind and size


def timed(uses: Sequence[Use], kind: str, size: int, data: Path, device: str) -> Iterator[tuple[str, float]]:
    with TemporaryDirectory() as folder:
        subject = Subject(kind, untuned.write(kind, size, data, Path(folder)), device)
        for use in uses:
            if kind in use.kinds and size <= use.most:
                getattr(subject, use.needs)
                yield use.name, once(lambda use=use: use.run(subject)).seconds


def tables(times: Times) -> str:
    names = dict.fromkeys(use.name for use in [*COMMANDS, *CALLS])

    def table(size: int) -> str:
        rows = ([name, *(times.get(name, {}).get(f"{kind}-{size}") for kind in untuned.KINDS)] for name in names)
        cells = [[name, *(duration(time) if time else "" for time in row)] for name, *row in rows if any(row)]
        return f"### {size:,} documents\n\n" + markdown.table(["Work", *map(str.title, untuned.KINDS)], cells)

    return "\n\n".join(map(table, SIZES))


def starts() -> str:
    def seconds(arguments: list[str]) -> float:
        with TemporaryDirectory() as folder:  # for the demo's map
            run = partial(subprocess.run, [sys.executable, *arguments], capture_output=True, check=True, cwd=folder)
            return repeated(run, patience=1).seconds

    return markdown.table(["A new process", "Time"], ([name, duration(seconds(line))] for name, line in STARTS.items()))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.survey", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR", help="holds the corpora")
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu")
    parser.add_argument("--kinds", nargs="+", choices=untuned.KINDS, default=untuned.KINDS)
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
            page.fill(PAGE, options.device, f"{setup}\n\n{tables(times)}")


if __name__ == "__main__":
    main()
