"""Charts in SVG. Colours come from the page's style sheet, by each series' class."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from html import escape

WIDTH, HEIGHT = 460, 300
ROW, NAMES = 19, 150  # in a ranking: the height of a row, and the room for its name
LEFT, RIGHT, TOP, BOTTOM = 66, 436, 14, 250


@dataclass(frozen=True)
class Point:
    x: float
    y: float
    name: str


@dataclass(frozen=True)
class Series:
    name: str
    style: str
    points: Sequence[Point] | float  # a number is drawn as a level line


def chart(title: str, x_title: str, y_title: str, series: Sequence[Series]) -> str:
    """A figure with its legend; nothing if no series has a point."""
    points = [point for line in series if not isinstance(line.points, float) for point in line.points]
    if not points:
        return ""
    series = [line for line in series if isinstance(line.points, float) or line.points]
    heights = [point.y for point in points] + [line.points for line in series if isinstance(line.points, float)]
    x_ticks = _ticks(0, max(point.x for point in points))
    y_ticks = _ticks(min(heights), max(heights))
    across, up = _scale(x_ticks, LEFT, RIGHT), _scale(y_ticks, BOTTOM, TOP)
    shapes = [
        *(f'<path class="grid" d="M{LEFT} {up(y)}H{RIGHT}"/>' for y in y_ticks),
        *(f'<text x="{LEFT - 8}" y="{up(y) + 4}" text-anchor="end">{y:,g}</text>' for y in y_ticks),
        *(f'<text x="{across(x)}" y="{BOTTOM + 18}">{x:,g}</text>' for x in x_ticks),
        f'<text x="{(LEFT + RIGHT) // 2}" y="{HEIGHT - 8}">{escape(x_title)}</text>',
        f'<text transform="translate(12 {(TOP + BOTTOM) // 2}) rotate(-90)">{escape(y_title)}</text>',
        *(_line(line, across, up) for line in series),
    ]
    legend = "".join(f'<li class="{line.style}">{escape(line.name)}</li>' for line in series)
    return _figure(title, HEIGHT, shapes, f"<ul>{legend}</ul>")


def ranking(title: str, x_title: str, values: Mapping[str, float], marked: str | None, baseline: str) -> str:
    """A dot for each name, in their order, and a line through the baseline's."""
    ticks, bottom = _ticks(min(values.values()), max(values.values())), TOP + ROW * len(values)
    across = _scale(ticks, NAMES, RIGHT)
    shapes = [
        *(f'<path class="grid" d="M{across(x)} {TOP}V{bottom}"/>' for x in ticks),
        *(f'<text x="{across(x)}" y="{bottom + 16}">{x:,g}</text>' for x in ticks),
        f'<text x="{(NAMES + RIGHT) // 2}" y="{bottom + 36}">{escape(x_title)}</text>',
        f'<g class="first"><path class="level" d="M{across(values[baseline])} {TOP}V{bottom}"/></g>',
    ]
    for row, (name, value) in enumerate(values.items()):
        y, style = TOP + ROW * (row + 0.5), "advised" if name == marked else "first" if name == baseline else "other"
        label = f'<text x="{NAMES - 10}" y="{y + 4}" text-anchor="end">{escape(name)}</text>'
        dot = f'<circle cx="{across(value)}" cy="{y}" r="4"><title>{escape(name)}: {value:.4g}</title></circle>'
        shapes.append(f'<g class="{style}">{label}{dot}</g>')
    return _figure(title, bottom + 44, shapes)


def _figure(title: str, height: int, shapes: Sequence[str], legend: str = "") -> str:
    opening = f'<svg viewBox="0 0 {WIDTH} {height}" role="img" aria-label="{escape(title)}" text-anchor="middle">'
    return f"<figure><figcaption>{escape(title)}</figcaption>{opening}{''.join(shapes)}</svg>{legend}</figure>"


def _line(series: Series, across: Callable[[float], float], up: Callable[[float], float]) -> str:
    if isinstance(series.points, float):
        return f'<g class="{series.style}"><path class="level" d="M{LEFT} {up(series.points)}H{RIGHT}"/></g>'
    points = sorted(series.points, key=lambda point: point.x)
    path = "L".join(f"{across(point.x)} {up(point.y)}" for point in points)
    dots = (
        f'<circle cx="{across(at.x)}" cy="{up(at.y)}" r="4"><title>{escape(at.name)}: {at.y:.4g}</title></circle>'
        for at in points
    )
    return f'<g class="{series.style}"><path d="M{path}"/>{"".join(dots)}</g>'


def _ticks(low: float, high: float) -> list[float]:
    """Round values that span the range: at least two."""
    rough = (high - low or abs(high) or 1) / 6
    power = 10 ** math.floor(math.log10(rough))
    step = next(size * power for size in (1, 2, 5, 10) if size * power >= rough)
    first = math.floor(low / step)
    return [place * step for place in range(first, max(math.ceil(high / step), first + 1) + 1)]


def _scale(ticks: Sequence[float], start: int, end: int) -> Callable[[float], float]:
    return lambda value: round(start + (end - start) * (value - ticks[0]) / (ticks[-1] - ticks[0]), 1)
