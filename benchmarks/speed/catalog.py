"""All the rows of a device, the choice among them, and their run."""

import traceback
from collections.abc import Callable
from fnmatch import fnmatch

from benchmarks.harness.pages import duration
from benchmarks.speed import gpu_races, races, workloads
from benchmarks.speed.cases import Bench, Case, Result

DEVICES = ("cpu", "cuda")


def cases(device: str) -> list[Case]:
    peers = races if device == "cpu" else gpu_races
    return peers.cases() + workloads.cases()


def chosen(device: str, patterns: list[str]) -> list[Case]:
    """The rows whose name matches a pattern."""
    rows = cases(device)
    for pattern in patterns:
        if not any(fnmatch(case.name, pattern) for case in rows):
            raise ValueError(f"no row matches {pattern!r}; the rows are {', '.join(case.name for case in rows)}")
    return [case for case in rows if any(fnmatch(case.name, pattern) for pattern in patterns)]


def run(cases: list[Case], bench: Bench, keep: Callable[[str, Result], None]) -> list[str]:
    """Run every case, and return the names of those that failed or disagreed with a peer."""
    failed = []
    for case in cases:
        try:
            result = case.run(bench)
        except Exception:  # one broken row must not cost the rest of a long run
            traceback.print_exc()
            failed.append(case.name)
        else:
            print(f"{case.name:32}{summary(result)}", flush=True)
            keep(case.name, result)
            if not result.agrees:
                failed.append(case.name)
    return failed


def summary(result: Result) -> str:
    """One line, for watching a run."""
    parts = [f"gpusos: {duration(result.seconds)}"]
    for rival in result.rivals:
        beside = f"{rival.seconds / result.seconds:.1f}×, {rival.agreement:.2%} agree"
        parts.append(f"{rival.name}: {duration(rival.seconds)} ({beside})")
    return " | ".join(parts)
