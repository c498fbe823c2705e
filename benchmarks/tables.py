"""Results as Markdown."""

from collections.abc import Iterator

from benchmarks.case import Case, Result, Rival
from benchmarks.markdown import table

NOT_MEASURED = "not measured"


def duration(seconds: float) -> str:
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:,.{2 if seconds < 10 else 1}f} s"


def peers(cases: list[Case], results: dict[str, Result]) -> str:
    def rows() -> Iterator[list[str]]:
        for case in cases:
            if (result := results.get(case.name)) is None:
                yield [case.title, "", NOT_MEASURED, "", "", "", "", case.target, ""]
                continue
            first_call = duration(result.first_call) if result.first_call else ""
            ours = [case.title, f"{result.documents:,}", duration(result.seconds), first_call]
            target = case.target
            if not result.rivals:
                yield [*ours, "", "", "", target, ""]
            for rival in result.rivals:
                speed_up = f"**{rival.seconds / result.seconds:.1f}×**" if result.agrees else "answers differ"
                yield [*ours, rival.name, duration(rival.seconds), speed_up, target, f"{rival.agreement:.2%}"]
                ours, target = [""] * len(ours), ""

    header = ["Work", "Documents", "gpusos", "First call", "Peer", "Its time", "Speed-up", "Target", "Agreement"]
    return table(header, list(rows()))


def workloads(cases: list[Case], results: dict[str, Result]) -> str:
    def cells(result: Result) -> list[str]:
        beside = [f"{result.seconds / rival.seconds:.1f}× the time of {rival.name} rows" for rival in result.rivals]
        return [f"{result.documents:,}", duration(result.seconds), "; ".join(beside)]

    rows = [[case.title, *cells(results[case.name]), case.target] for case in cases if case.name in results]
    return _measured(["Work", "Documents", "Time", "Compared", "Limit"], rows, cases, results)


def routes(cases: list[Case], results: dict[str, Result]) -> str:
    def cells(result: Result) -> list[str]:
        best = min([result.seconds, *(rival.seconds for rival in result.rivals)])
        chosen = _timed(Rival(result.route, result.seconds))
        return [f"{result.documents:,}", chosen, "; ".join(map(_timed, result.rivals)), f"{result.seconds / best:.2f}×"]

    rows = [[case.title, *cells(results[case.name]), case.target] for case in cases if case.name in results]
    return _measured(["Work", "Documents", "Chosen", "Other routes", "Chosen / best", "Limit"], rows, cases, results)


def setups(results: dict[str, Result]) -> str:
    """The machine behind most rows, then any other with the rows that it gave."""
    names: dict[str, list[str]] = {}
    for name, result in results.items():
        names.setdefault(result.setup, []).append(name)
    if not names:
        return "No run has been recorded."
    usual, *others = sorted(names, key=lambda setup: -len(names[setup]))
    return "\n\n".join([usual, *(f"For {_quoted(names[setup])}: {setup}" for setup in others)])


def summary(result: Result) -> str:
    """One line, for watching a run."""
    parts = [_timed(Rival(result.route or "gpusos", result.seconds))]
    for rival in result.rivals:
        agreement = "" if rival.agreement is None else f", {rival.agreement:.2%} agree"
        parts.append(f"{_timed(rival)} ({rival.seconds / result.seconds:.1f}×{agreement})")
    return " | ".join(parts)


def _timed(rival: Rival) -> str:
    return f"{rival.name}: {duration(rival.seconds)}"


def _quoted(names: list[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _measured(header: list[str], rows: list[list[str]], cases: list[Case], results: dict[str, Result]) -> str:
    if not rows:
        return f"These rows are {NOT_MEASURED}."
    missing = [case.name for case in cases if case.name not in results]
    return table(header, rows) + (f"\n\n{NOT_MEASURED.capitalize()}: {_quoted(missing)}." if missing else "")
