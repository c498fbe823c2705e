"""All the rows of a device, and the choice among them."""

from fnmatch import fnmatch

from benchmarks.speed import gpu_races, races, routes, workloads
from benchmarks.speed.cases import Case

DEVICES = ("cpu", "cuda")


def cases(device: str) -> list[Case]:
    peers = races if device == "cpu" else gpu_races
    return peers.cases() + workloads.cases(device) + routes.cases(device)


def chosen(device: str, patterns: list[str]) -> list[Case]:
    """The rows whose name or table matches a pattern, in running order: the peers, then the rest from cheap to dear."""
    rows = cases(device)

    def matches(case: Case, pattern: str) -> bool:
        return pattern == case.table or fnmatch(case.name, pattern)

    for pattern in patterns:
        if not any(matches(case, pattern) for case in rows):
            raise ValueError(f"no row matches {pattern!r}; the rows are {', '.join(case.name for case in rows)}")
    return sorted((case for case in rows if any(matches(case, p) for p in patterns)), key=lambda case: case.cost)
