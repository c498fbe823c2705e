"""Time gpusos beside its peers, and write the performance page."""

import argparse
import sys
from pathlib import Path

import joblib
from threadpoolctl import threadpool_limits

from benchmarks.harness import machine
from benchmarks.harness.data import Data, MissingCorpus
from benchmarks.speed import catalog, page
from benchmarks.speed.cases import Bench, Result


def parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("--data", type=Path, metavar="DIR", help="holds 20newsgroups.jsonl (default: fetch)")
    add("--device", choices=catalog.DEVICES, default="cpu")
    add("--only", nargs="+", default=["*"], metavar="NAME", help="rows, or patterns of them")
    add("--smoke", action="store_true", help="tiny inputs; records nothing unless --page is given")
    add("--page", type=Path, metavar="FILE", help="the page to fill; its results lie beside it")
    return parser


def main(arguments: list[str] | None = None) -> int:
    options = parser().parse_args(arguments)
    data = Data(options.data, smoke=options.smoke)
    try:
        cases = catalog.chosen(options.device, options.only)
        data.texts()  # nearly every row needs this corpus
    except (ValueError, MissingCorpus) as mistake:
        parser().error(str(mistake))
    bench = Bench(data, options.device, threads=joblib.cpu_count(), patience=0 if options.smoke else 1)
    path = options.page or (None if options.smoke else page.PAGE)

    def keep(name: str, result: Result) -> None:
        if path:
            result.setup = setup
            page.record(path, bench.device, name, result)

    setup = f"{machine.describe(bench.device, bench.threads)} {data}"
    print(setup)
    with threadpool_limits(bench.threads):
        failed = catalog.run(cases, bench, keep)
    if failed:
        print(f"Failed, or disagreed with a peer: {', '.join(failed)}", file=sys.stderr)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
