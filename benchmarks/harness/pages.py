"""Writes figures into the marked regions of the manual's pages, and leaves their prose alone."""

from collections.abc import Iterable
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"


def table(header: list[str], rows: Iterable[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [header, ["---"] * len(header), *rows])


def duration(seconds: float) -> str:
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:,.{2 if seconds < 10 else 1}f} s"


def fill(page: Path, region: str, content: str) -> None:
    page.write_text(filled(page.read_text(encoding="utf-8"), region, content), encoding="utf-8")


def filled(text: str, region: str, content: str) -> str:
    opening, closing = f"<!-- {region} -->", f"<!-- /{region} -->"
    before, _, rest = text.partition(opening)
    _, found, after = rest.partition(closing)
    if not found:
        raise ValueError(f"the page has no region from {opening} to {closing}")
    return f"{before}{opening}\n\n{content}\n\n{closing}{after}" if content else f"{before}{opening}\n{closing}{after}"
