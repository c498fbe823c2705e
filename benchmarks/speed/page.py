"""The tables and the chart of docs/performance.md."""

from collections.abc import Iterator
from html import escape
from pathlib import Path

from benchmarks.harness.pages import DOCS, duration, filled, table
from benchmarks.speed import catalog
from benchmarks.speed.cases import Case, Result, Results, Rival, load, save

PAGE = DOCS / "performance.md"
NOT_MEASURED = "not measured"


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


def _timed(rival: Rival) -> str:
    return f"{rival.name}: {duration(rival.seconds)}"


def _quoted(names: list[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _measured(header: list[str], rows: list[list[str]], cases: list[Case], results: dict[str, Result]) -> str:
    if not rows:
        return f"These rows are {NOT_MEASURED}."
    missing = [case.name for case in cases if case.name not in results]
    return table(header, rows) + (f"\n\n{NOT_MEASURED.capitalize()}: {_quoted(missing)}." if missing else "")


WIDTH, BAR_START, BAR_LENGTH, LINE = 720, 200, 380, 20
OURS, THEIRS = "#0b7a75", "#b4bcc4"


def chart(races: dict[str, Result]) -> str:
    """A group of bars for each title, scaled to its slowest, since the times span three powers of ten."""
    shapes, y = [], LINE // 2
    for title, result in races.items():
        y += LINE
        shapes.append(f'<text x="12" y="{y}" font-weight="bold">{escape(title)}</text>')
        ours = Rival("gpusos", result.seconds)
        slowest = max(entry.seconds for entry in [ours, *result.rivals])
        for entry in [ours, *result.rivals]:
            y += LINE
            length = max(1, round(BAR_LENGTH * entry.seconds / slowest))
            color, ratio = (OURS, "") if entry is ours else (THEIRS, f" ({entry.seconds / ours.seconds:.1f}×)")
            shapes += [
                f'<text x="{BAR_START - 8}" y="{y}" text-anchor="end">{escape(entry.name)}</text>',
                f'<rect x="{BAR_START}" y="{y - 12}" width="{length}" height="15" fill="{color}"/>',
                f'<text x="{BAR_START + length + 6}" y="{y}">{duration(entry.seconds)}{ratio}</text>',
            ]
        y += LINE // 2
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y + LINE // 2}" '
            'font-family="sans-serif" font-size="13" fill="#1f2328">',
            '<rect width="100%" height="100%" fill="white"/>',
            *shapes,
            "</svg>\n",
        ]
    )


TABLES = {"peers": peers, "workloads": workloads, "routes": routes}


def write(page: Path, results: Results) -> None:
    text = page.read_text(encoding="utf-8")
    for device in catalog.DEVICES:
        cases, measured = catalog.cases(device), results.get(device, {})
        regions = {name: table([c for c in cases if c.table == name], measured) for name, table in TABLES.items()}
        regions["setup"] = setups(measured)
        regions["chart"] = _write_chart(page.with_name(f"{page.stem}-{device}.svg"), cases, measured)
        for name, content in regions.items():
            text = filled(text, f"{device}-{name}", content)
    page.write_text(text, encoding="utf-8")


def _write_chart(path: Path, cases: list[Case], results: dict[str, Result]) -> str:
    races = {case.title: results[case.name] for case in cases if case.table == "peers" and case.name in results}
    races = {title: result for title, result in races.items() if result.rivals and result.agrees}
    if not races:
        return ""
    path.write_text(chart(races), encoding="utf-8")
    return f"![Times of gpusos and its peers; shorter is better]({path.name})"


def record(path: Path, device: str, name: str, result: Result) -> None:
    results = load(path.with_suffix(".json"))
    results.setdefault(device, {})[name] = result
    save(path.with_suffix(".json"), results)
    write(path, results)
