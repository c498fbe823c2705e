"""Time gpusos beside its peers and at every kind of job, and write the performance page."""

import argparse
import sys
import traceback
from collections.abc import Callable
from pathlib import Path

import joblib
from threadpoolctl import threadpool_limits

from benchmarks.harness import machine
from benchmarks.harness.data import Data, MissingCorpus
from benchmarks.harness.pages import DOCS
from benchmarks.speed import catalog, page
from benchmarks.speed.cases import Bench, Case, Result, load, save

PAGE = DOCS / "performance.md"


def parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("--data", type=Path, metavar="DIR", help="holds 20newsgroups.jsonl and reuters21578.jsonl (default: fetch)")
    add("--device", choices=catalog.DEVICES, default="cpu")
    add("--only", nargs="+", default=["*"], metavar="NAME", help="rows, patterns, or: peers, workloads, routes")
    add("--smoke", action="store_true", help="tiny inputs; records nothing unless --page is given")
    add("--page", type=Path, metavar="FILE", help="the page to fill; its results and charts lie beside it")
    return parser


def record(path: Path, device: str, name: str, result: Result) -> None:
    results = load(path.with_suffix(".json"))
    results.setdefault(device, {})[name] = result
    save(path.with_suffix(".json"), results)
    page.write(path, results)


def run(cases: list[Case], bench: Bench, keep: Callable[[str, Result], None]) -> list[str]:
    """Run every case, and return the names of those that failed or disagreed with a peer."""
    failed = []
    for case in cases:
        try:
            result = case.run(bench)
        except MissingCorpus as reason:
            print(f"{case.name:32}{page.NOT_MEASURED}: {reason}", flush=True)
        except Exception:  # one broken row must not cost the rest of a long run
            traceback.print_exc()
            failed.append(case.name)
        else:
            print(f"{case.name:32}{page.summary(result)}", flush=True)
            keep(case.name, result)
            if not result.agrees:
                failed.append(case.name)
    return failed


def main(arguments: list[str] | None = None) -> int:
    options = parser().parse_args(arguments)
    data = Data(options.data, smoke=options.smoke)
    try:
        cases = catalog.chosen(options.device, options.only)
        data.texts()  # nearly every row needs this corpus
    except (ValueError, MissingCorpus) as mistake:
        parser().error(str(mistake))
    bench = Bench(data, options.device, threads=joblib.cpu_count(), patience=0 if options.smoke else 1)
    path = options.page or (None if options.smoke else PAGE)

    def keep(name: str, result: Result) -> None:
        if path:
            result.setup = setup
            record(path, bench.device, name, result)

    setup = machine.describe(bench.device, bench.threads)
    print(setup)
    with threadpool_limits(bench.threads):
        failed = run(cases, bench, keep)
    if failed:
        print(f"Failed, or disagreed with a peer: {', '.join(failed)}", file=sys.stderr)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
