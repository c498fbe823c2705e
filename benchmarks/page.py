"""Fills the marked regions of the manual's pages, and leaves their prose alone."""

from pathlib import Path

from benchmarks import catalog, chart, tables
from benchmarks.case import Case, Result
from benchmarks.store import Results

TABLES = {"peers": tables.peers, "workloads": tables.workloads, "routes": tables.routes}


def write(page: Path, results: Results) -> None:
    text = page.read_text(encoding="utf-8")
    for device in catalog.DEVICES:
        cases, measured = catalog.cases(device), results.get(device, {})
        regions = {name: table([c for c in cases if c.table == name], measured) for name, table in TABLES.items()}
        regions["setup"] = tables.setups(measured)
        regions["chart"] = _write_chart(page.with_name(f"{page.stem}-{device}.svg"), cases, measured)
        for name, content in regions.items():
            text = filled(text, f"{device}-{name}", content)
    page.write_text(text, encoding="utf-8")


def _write_chart(path: Path, cases: list[Case], results: dict[str, Result]) -> str:
    races = {case.title: results[case.name] for case in cases if case.table == "peers" and case.name in results}
    races = {title: result for title, result in races.items() if result.rivals and result.agrees}
    if not races:
        return ""
    path.write_text(chart.draw(races), encoding="utf-8")
    return f"![Times of gpusos and its peers; shorter is better]({path.name})"


def fill(page: Path, region: str, content: str) -> None:
    page.write_text(filled(page.read_text(encoding="utf-8"), region, content), encoding="utf-8")


def filled(text: str, region: str, content: str) -> str:
    opening, closing = f"<!-- {region} -->", f"<!-- /{region} -->"
    before, _, rest = text.partition(opening)
    _, found, after = rest.partition(closing)
    if not found:
        raise ValueError(f"the page has no region from {opening} to {closing}")
    return f"{before}{opening}\n\n{content}\n\n{closing}{after}" if content else f"{before}{opening}\n{closing}{after}"
