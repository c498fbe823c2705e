"""Line charts in SVG. Colours come from the page's style sheet, by each series' class."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from html import escape

WIDTH, HEIGHT = 460, 300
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


def chart(title: str, x_title: str, y_title: str, series: Sequence[Series], *, from_zero: bool = False) -> str:
    """A figure with its legend; nothing if no series has a point."""
    points = [point for line in series if not isinstance(line.points, float) for point in line.points]
    if not points:
        return ""
    series = [line for line in series if isinstance(line.points, float) or line.points]
    heights = [point.y for point in points] + [line.points for line in series if isinstance(line.points, float)]
    x_ticks = _ticks(0, max(point.x for point in points))
    y_ticks = _ticks(0 if from_zero else min(heights), max(heights))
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
    opening = f'<svg viewBox="0 0 {WIDTH} {HEIGHT}" role="img" aria-label="{escape(title)}" text-anchor="middle">'
    return f"<figure><figcaption>{escape(title)}</figcaption>{opening}{''.join(shapes)}</svg><ul>{legend}</ul></figure>"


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
