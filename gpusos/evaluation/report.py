"""A comparison as one HTML page, which needs no network and runs no script."""

import re
from collections.abc import Iterable, Mapping
from html import escape
from importlib.resources import files

from gpusos.evaluation import glossary, tables
from gpusos.evaluation.candidates import BASELINE, DEFAULT
from gpusos.evaluation.charts import Point, Series, chart, ranking
from gpusos.evaluation.comparison import MEASURE_TITLES, Comparison, Level, Outcome

_LEVEL_LINES = {BASELINE: "first", DEFAULT: "default", "full": "full"}
_CUTS = ("smooth", "local", "global", "hybrid")


def html(comparison: Comparison) -> str:
    style = files(__package__).joinpath("report.css").read_text(encoding="utf-8")
    first, provenance = next(iter(comparison.levels.values())), comparison.provenance
    measure = MEASURE_TITLES[comparison.measure]
    question = (
        "Each method lists every document's most similar others, without seeing the labels. It is good if those "
        f"have the document's label: they are then “related”. The advice rests on {measure}, "
        f"{glossary.MEASURES[comparison.measure]}. Higher is better. To follow the advice, add its options to "
        "those for the input and the vectors below."
    )
    body = [
        "<h1>Which method finds the best neighbours?</h1>",
        f'<p class="advice">{escape(comparison.advice)}</p>',
        f"<p>{escape(question)}</p>",
        _definitions(provenance.facts() | {"Device": comparison.device}),
        *(_section(comparison, name) for name in comparison.levels),
        _notes(tables.omissions(comparison)),
        "<h2>The methods</h2>",
        _definitions(glossary.methods(first.methods)),
        "<h2>The table's columns</h2>",
        _definitions(glossary.columns(measure)),
        "<h2>A paragraph for your methods section</h2>",
        f'<p class="methods">{escape(provenance.methods)}</p>',
    ]
    head = '<meta charset="utf-8"><meta name="viewport" content="width=device-width"><title>gpusos compare</title>'
    page = "\n".join(['<!doctype html>\n<html lang="en">', head, f"<style>\n{style}</style>", *body, "</html>\n"])
    return page.encode(errors="replace").decode()  # a file's name need not be Unicode


def _section(comparison: Comparison, name: str) -> str:
    level, title, best = comparison.levels[name], MEASURE_TITLES[comparison.measure], comparison.best
    means = {method: outcome.means[comparison.measure] for method, outcome in level.methods.items()}
    means = dict(sorted(means.items(), key=lambda item: -item[1]))
    seconds = {method: level.methods[method].seconds for method in means}
    lines = [Series(method, style, means[method]) for method, style in _LEVEL_LINES.items() if method in means]
    ranks = [Point(lsa.rank, means[lsa.method], lsa.method) for lsa in level.methods.values() if lsa.rank]

    def by_share(cut: str) -> Series:
        """At what was kept, which differs from what was asked for where few scores are positive, or few documents."""
        cuts = (each for each in level.methods.values() if re.fullmatch(rf"{cut}( .*%)?", each.method))
        return Series(cut, cut, [Point(100 * (each.kept or 0), means[each.method], each.method) for each in cuts])

    advised = best.method if best else None
    charts = [
        ranking("Quality, the best first", title, means, advised, BASELINE),
        ranking("Time", "seconds", seconds, advised, BASELINE),
        chart("Quality by the share kept", "first-order scores kept (%)", title, [*map(by_share, _CUTS), *lines]),
        chart("Quality by the rank of LSA", "dimensions", title, [Series("LSA", "lsa", ranks), *lines]),
    ]
    return "\n".join(
        [
            f"<h2>{escape(tables.heading(comparison, name))}</h2>",
            f'<div class="charts">{"".join(charts)}</div>',
            _table(level, best),
            _notes(tables.friedman(comparison, level)),
        ]
    )


def _definitions(meanings: Mapping[str, str]) -> str:
    rows = (f"<dt>{escape(name)}</dt><dd>{escape(meaning)}</dd>" for name, meaning in meanings.items())
    return f"<dl>{''.join(rows)}</dl>"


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
