"""The table of each device in docs/performance.md, and the file of results behind it."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness.pages import DOCS, duration, fill, table
from benchmarks.speed import catalog
from benchmarks.speed.cases import Case, Result, load, save

PAGE = DOCS / "performance.md"


def peers(cases: list[Case], results: dict[str, Result]) -> str:
    rows = (row for case in cases if case.name in results for row in _rows(case.title, results[case.name]))
    return table(["Work", "Documents", "gpusos", "Peer", "Its time", "Speed-up"], rows)


def _rows(title: str, result: Result) -> Iterator[list[str]]:
    ours = [title, f"{result.documents:,}", duration(result.seconds)]
    if not result.rivals:
        yield [*ours, "", "", ""]
    for rival in result.rivals:
        speed_up = f"**{rival.seconds / result.seconds:.1f}×**" if result.agrees else "answers differ"
        yield [*ours, rival.name, duration(rival.seconds), speed_up]
        ours = [""] * len(ours)


def setups(results: dict[str, Result]) -> str:
    """The machine behind most rows, then any other with the rows that it gave."""
    names: dict[str, list[str]] = {}
    for name, result in results.items():
        names.setdefault(result.setup, []).append(f"`{name}`")
    usual, *others = sorted(names, key=lambda setup: -len(names[setup]))
    return "\n\n".join([usual, *(f"For {', '.join(names[setup])}: {setup}" for setup in others)])


def record(path: Path, device: str, name: str, result: Result) -> None:
    results = load(path.with_suffix(".json"))
    measured = results.setdefault(device, {})
    measured[name] = result
    save(path.with_suffix(".json"), results)
    fill(path, f"{device}-peers", f"{peers(catalog.cases(device), measured)}\n\n{setups(measured)}")
