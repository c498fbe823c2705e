"""A comparison as one HTML page, which needs no network and runs no script."""

from collections.abc import Callable, Iterable
from html import escape
from importlib.resources import files

from gpusos.evaluation import tables
from gpusos.evaluation.candidates import BASELINE, DEFAULT
from gpusos.evaluation.charts import Point, Series, chart
from gpusos.evaluation.comparison import MEASURE_TITLES, Comparison, Level, Outcome

_LEVEL_LINES = {BASELINE: "first", DEFAULT: "default", "full": "full"}
_SHARE = "share of the first-order scores kept (%)"


def html(comparison: Comparison) -> str:
    style = files(__package__).joinpath("report.css").read_text(encoding="utf-8")
    first = next(iter(comparison.levels.values()))
    timing = chart("Time against the share kept", _SHARE, "seconds", _by_share(first, _seconds), from_zero=True)
    clock = f"One run each on {comparison.device}, without the shared work; the earliest methods also load code."
    body = [
        "<h1>Which method finds the best neighbours?</h1>",
        f'<p class="advice">{escape(comparison.advice)}</p>',
        *(_section(comparison, name) for name in comparison.levels),
        *([f'<h2>Time</h2>{_notes([clock])}<div class="charts">{timing}</div>'] if timing else []),
        _notes(tables.omissions(comparison)),
    ]
    head = '<meta charset="utf-8"><meta name="viewport" content="width=device-width"><title>gpusos compare</title>'
    return "\n".join(['<!doctype html>\n<html lang="en">', head, f"<style>\n{style}</style>", *body, "</html>\n"])


def _section(comparison: Comparison, name: str) -> str:
    level, title = comparison.levels[name], MEASURE_TITLES[comparison.measure]

    def quality(outcome: Outcome) -> float:
        return outcome.means[comparison.measure]

    ranks = [Point(lsa.rank, quality(lsa), lsa.method) for lsa in level.methods.values() if lsa.rank]
    by_rank = [Series("LSA", "lsa", ranks), *_levels(level, quality)]
    return "\n".join(
        [
            f"<h2>{escape(tables.heading(comparison, name))}</h2>",
            '<div class="charts">',
            chart("Quality against the share kept", _SHARE, title, _by_share(level, quality)),
            chart("Quality against the rank of LSA", "rank", title, by_rank),
            "</div>",
            _table(level, comparison.best),
            _notes([*tables.friedman(comparison, level), tables.key(comparison)]),
        ]
    )


def _by_share(level: Level, value: Callable[[Outcome], float]) -> list[Series]:
    def points(cut: str) -> list[Point]:
        cuts = (outcome for outcome in level.methods.values() if outcome.method.startswith(f"{cut} "))
        return [Point(100 * outcome.settings["keep"], value(outcome), outcome.method) for outcome in cuts]

    return [*(Series(f"{cut} cut", cut, points(cut)) for cut in ("local", "global", "hybrid")), *_levels(level, value)]


def _levels(level: Level, value: Callable[[Outcome], float]) -> list[Series]:
    present = (name for name in _LEVEL_LINES if name in level.methods)
    return [Series(name, _LEVEL_LINES[name], value(level.methods[name])) for name in present]


def _seconds(outcome: Outcome) -> float:
    return outcome.seconds


def _table(level: Level, best: Outcome | None) -> str:
    rows = tables.rows(level)
    lines = [f"<tr>{_cells('th', rows[0])}</tr>"]
    for method, row in zip(level.methods, rows, strict=True):
        opening = '<tr class="best">' if best and method == best.method else "<tr>"
        lines.append(f"{opening}{_cells('td', row.values())}</tr>")
    return "\n".join(['<div class="table"><table>', *lines, "</table></div>"])


def _cells(tag: str, texts: Iterable[str]) -> str:
    return "".join(f"<{tag}>{escape(text)}</{tag}>" for text in texts)


def _notes(sentences: Iterable[str]) -> str:
    return "".join(f'<p class="note">{escape(sentence)}</p>' for sentence in sentences)
