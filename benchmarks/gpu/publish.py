"""Fills docs/performance.md from the results of `make gpu-report`. It needs no GPU."""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.gpu.report import NOT_RUN, Log
from benchmarks.harness.pages import duration, fill, table
from benchmarks.speed import page
from benchmarks.speed.cases import Result, Rival

NO_GPUS = ("Pretend ", "CPU stand-in")  # how the tools of tests/tools name their devices
LINES_SHOWN = 5


def publish(log: Log, path: Path) -> None:
    if not (setups := log.all("setup")):
        raise ValueError("it does not say which GPU it is from: see its step 'setup'")
    (run,), (setup,) = log.all("run"), setups
    if setup["card"].startswith(NO_GPUS):
        raise ValueError(f"it is from '{setup['card']}', which is no GPU")
    if run["smoke"]:
        raise ValueError("it is from a rehearsal with --smoke")
    for row in log.all("row"):
        name, rivals = row.pop("name"), [Rival(**rival) for rival in row["rivals"]]
        page.record(path, "cuda", name, Result(**row | {"rivals": rivals, "setup": setup["described"]}))
    steps = table(["Step", "Outcome", "Found"], _steps(log))
    fill(path, "cuda-report", f"`make gpu-report` ran on {run['date']}, on one {setup['card']}:\n\n{steps}")
    profiles = list(_profiles(log))
    header = ["Work", "Where", "Calls", "Time", "The largest parts"]
    fill(path, "cuda-profile", table(header, profiles) if profiles else "")


def _steps(log: Log) -> Iterator[list[str]]:
    for step in log.all("step"):
        if step["name"] != "setup":
            yield [step["title"], step["verdict"], step["output"] if step["verdict"] == NOT_RUN else _found(log, step)]


def _found(log: Log, step: dict[str, Any]) -> str:
    if checks := [check for check in log.all("check") if check["step"] == step["name"]]:
        return f"{sum(not check['fault'] for check in checks)} of the {len(checks)} cases that ran agree with the CPU"
    if step["name"] == "tests" and (tallies := log.all("tests")):
        return ", ".join(f"{count:,} {outcome}" for outcome, count in tallies[-1]["counts"].items())
    return ""


def _profiles(log: Log) -> Iterator[list[str]]:
    for profile in log.all("profile"):
        if parts := [f"`{name}` {duration(seconds)}" for name, _, seconds in profile["top"][:LINES_SHOWN]]:
            totals = f"{profile['calls']:,}", duration(profile["seconds"])
            yield [profile["work"], profile["where"], *totals, "; ".join(parts).replace("|", "\\|")]


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.gpu.publish", description=__doc__)
    parser.add_argument("results", nargs="?", type=Path, default=Path("gpu-report.jsonl"), help="default: %(default)s")
    parser.add_argument("--page", type=Path, default=page.PAGE, metavar="FILE", help="the page to fill")
    options = parser.parse_args(arguments)
    try:
        publish(Log(options.results), options.page)
    except (OSError, ValueError) as reason:
        parser.error(f"{options.results} cannot go into the manual: {reason}")
    print(f"Filled {options.page}. Now bring up to date what README.md says has run on a GPU.")


if __name__ == "__main__":
    main()
