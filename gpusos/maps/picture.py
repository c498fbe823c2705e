"""A map as a picture for print: PNG, SVG or PDF. Lengths are in points, so letters keep their size at any size."""

import re
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial import KDTree

from gpusos import __version__
from gpusos.base import checks
from gpusos.base.errors import InputError, Message, Parameter, counted
from gpusos.maps import shapes
from gpusos.maps.atlas import UNCLUSTERED, Atlas, View
from gpusos.maps.fonts import fonts_for
from gpusos.maps.lettering import Lettering, Place
from gpusos.maps.names import IN_A_NAME, names_of
from gpusos.maps.networks import printable

_PER_INCH = {"mm": 25.4, "cm": 2.54, "in": 1}
_SIZE = re.compile(r"(\d+(?:\.\d+)?)(?:(?:mm|cm|in)?[x×](\d+(?:\.\d+)?))?(mm|cm|in)")
_MOST_PIXELS = 2**28
_GREY, _INK, _QUIET = "#bbbbbb", "#1d2330", "#5a6375"
_HEADING, _LETTERS, _SMALL_LETTERS, _LEADING = 9.0, 7.0, 6.0, 1.15  # journals ask for 6 points at least
_EDGE = 3.0
_WIDEST_NAME, _JOINED_NAME = 11, 8  # in ems: a line, and a line that holds two terms
_MOST_LINES = 3
_MOST_LETTERED = 0.22  # the share of the picture that names may take, if shorter ones are to be had
_SCALES = (0.96, 0.86, 0.76, 0.66)  # of the map within the picture: a smaller one leaves more room for names
_COST_OF_SHRINKING = 45  # for a whole picture's width, in points from each name to its cluster
_NEAR_ENOUGH = 45  # the cost of a place that is not worth another attempt
_MOST_ATTEMPTS, _NAMES_PLACED = 4, 70  # at each scale
_MOST_NAMES = 120
_MOST_VECTOR_POINTS = 20_000  # an SVG or PDF with more would be slow to open

Measure = Callable[[str], float]  # the width of a line, in ems


@dataclass(frozen=True)
class Sheet:
    inches: tuple[float, float]
    dpi: int

    @classmethod
    def of(cls, size: str | None, dpi: int) -> "Sheet":
        inches, dpi = (16 / 3, 4.0), checks.whole_number("dpi", dpi, least=30)
        if size is not None:
            found = _SIZE.fullmatch("".join(str(size).lower().split()))
            if not found or len(set(re.findall("mm|cm|in", found[0]))) > 1:
                raise InputError(Parameter("size"), f" must be like 85mm, 17x12cm or 7x5in; got {size!r}")
            inches = float(found[1]) / _PER_INCH[found[3]], float(found[2] or found[1]) / _PER_INCH[found[3]]
        if min(inches) < 1:
            raise InputError(Parameter("size"), f" must be at least 25.4 mm each way; got {size}")
        if inches[0] * inches[1] * dpi**2 > _MOST_PIXELS:
            raise InputError("the picture would have too many pixels; lower ", Parameter("dpi"), " or the size")
        return cls(inches, dpi)


class _Name(NamedTuple):
    lines: list[str]
    size: np.ndarray


class _Arrangement(NamedTuple):
    points: np.ndarray
    radius: float
    places: dict[int, Place]  # by cluster
    rank: tuple[int, float]  # the least is best


def write_picture(atlas: Atlas, path: Path, sheet: Sheet) -> list[Message]:
    """Returns a note for each thing that the picture could not show."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    view, kind, notes = atlas.view, path.suffix.lower(), []
    phrases, title = _phrases(view), printable(atlas.name).strip()
    families, missing = fonts_for("".join([title, *map("".join, phrases)]))
    if missing and kind != ".svg":  # whose words are drawn by the program that opens it
        lack = f"no installed font has characters such as {min(missing)!r}, so the picture has numbers for such names"
        notes.append(Message(f"{lack}; install one, such as a Noto font, or write .svg"))
        phrases = [own if missing.isdisjoint("".join(own)) else [f"cluster {at}"] for at, own in enumerate(phrases)]
        title = title if missing.isdisjoint(title) else "Map"

    style: Any = {"font.family": families, "svg.fonttype": "none", "svg.hashsalt": "gpusos", "pdf.fonttype": 42}
    with rc_context(style | {"text.parse_math": False, "savefig.bbox": None}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure, area = Figure(figsize=sheet.inches, dpi=sheet.dpi), 72 * np.array(sheet.inches)
        axes = figure.add_axes((0, 0, 1, 1), xlim=(0, area[0]), ylim=(0, area[1]))
        axes.set_axis_off()
        measure = _measurer()
        if title:
            area[1] = _write_heading(axes, area, title, _caption(atlas), measure)
        names, letters = _names(phrases, area, measure)
        arrangement = _arranged(view, area, names)
        _draw(axes, view, arrangement, names, letters)
        figure.savefig(path, dpi=sheet.dpi, metadata=_metadata(atlas, kind))
    if unnamed := len(view.cluster_names) - len(arrangement.places):
        lack = f"the picture has no room to name {counted(unnamed, 'cluster')}"
        notes.append(Message(f"{lack}; try a larger ", Parameter("size")))
    return notes


def _phrases(view: View) -> list[list[str]]:
    """The parts of each name. Ours may lose their last parts, but the user's are one whole."""
    terms = [view.cluster_terms.get(cluster, []) for cluster in range(len(view.cluster_names))]
    rows = zip(view.cluster_names, names_of(terms), terms, strict=True)
    parts = (own[:IN_A_NAME] if own and name == ours else [name] for name, ours, own in rows)
    return [list(map(printable, own)) for own in parts][:_MOST_NAMES]


def _metadata(atlas: Atlas, kind: str) -> dict[str, Any]:
    """Without a date, so that the same map is the same file."""
    maker, record = f"gpusos {__version__}", "\n".join(map(printable, str(atlas.provenance).splitlines()))
    by_kind: dict[str, dict[str, Any]] = {
        ".png": {"Software": maker, "Description": record},
        ".svg": {"Creator": maker, "Description": record, "Date": None},
        ".pdf": {"Creator": maker, "Subject": record, "CreationDate": None},
    }
    return by_kind[kind]


def _measurer() -> Measure:
    from matplotlib.font_manager import FontProperties
    from matplotlib.textpath import text_to_path

    font = FontProperties(size=1)
    return cache(lambda line: text_to_path.get_text_width_height_descent(line, font, ismath=False)[0])


def _wrapped(text: str, ems: float, measure: Measure) -> list[str]:
    """Broken at spaces, and anywhere within a word that would fill two lines."""
    lines = [""]
    for word in text.split():
        for piece in [f" {word}"] if measure(word) <= 1.6 * _WIDEST_NAME else [f" {word[0]}", *word[1:]]:
            if lines[-1] and measure((lines[-1] + piece).strip()) > ems:
                lines.append("")
            lines[-1] += piece
    return [line.strip() for line in lines]


def _caption(atlas: Atlas) -> str:
    alone = np.count_nonzero(atlas.view.clusters == UNCLUSTERED)
    caption = f"{counted(len(atlas), atlas.unit)}, {next(iter(atlas.views))}"
    return f"{caption}; {alone:,} in no cluster (grey)" if alone else caption


def _write_heading(axes: Any, area: np.ndarray, title: str, caption: str, measure: Measure) -> float:
    """Returns the height that is left below it."""
    top = area[1] - _EDGE
    for text, size, color in (title, _HEADING, _INK), (caption, _LETTERS, _QUIET):
        for line in _wrapped(text, (area[0] - 2 * _EDGE) / size, measure):
            axes.text(_EDGE, top - size, line, size=size, color=color)
            top -= 1.3 * size
    if top < area[1] / 3:
        raise InputError(Parameter("name"), " is too long for a picture of this size")
    return top - _EDGE


def _names(phrases: list[list[str]], area: np.ndarray, measure: Measure) -> tuple[list[list[_Name]], float]:
    """Each name in the lengths that leave the picture to the map, the fullest first; and the size of their letters."""

    def name(parts: list[str], letters: float) -> _Name:
        lines: list[str] = []
        for part in [*(f"{part}," for part in parts[:-1]), parts[-1]]:
            if lines and measure(joined := f"{lines[-1]} {part}") <= _JOINED_NAME:
                lines[-1] = joined
            else:
                lines += _wrapped(part, _WIDEST_NAME, measure)
        return _Name(lines, letters * np.array([max(map(measure, lines)), _LEADING * len(lines)]))

    for most, letters in (3, _LETTERS), (3, _SMALL_LETTERS), (2, _SMALL_LETTERS), (1, _SMALL_LETTERS):
        names = [[name(own[:count], letters) for count in range(min(most, len(own)), 0, -1)] for own in phrases]
        names = [[each for each in own if len(each.lines) <= _MOST_LINES] or own[-1:] for own in names]
        if sum(fullest.size.prod() for fullest, *_ in names) <= _MOST_LETTERED * area.prod():
            break
    return names, letters


def _arranged(view: View, area: np.ndarray, names: list[list[_Name]]) -> _Arrangement:
    """Of several scales and turns, the one that names most clusters, and nearest."""
    bodies, count = shapes.bodies(view), len(view.clusters)
    centred = view.coordinates - (view.coordinates.min(axis=0) + view.coordinates.max(axis=0)) / 2
    extent = np.maximum(np.ptp(centred, axis=0), shapes.least_extent(count))
    spacing = np.median(KDTree(centred).query(centred[:: 1 + count // 1000], 2)[0][:, 1])

    def at(scale: float, turns: list[int]) -> _Arrangement:
        per_unit = scale * ((area - 2 * _EDGE) / extent).min()
        points = area / 2 + per_unit * centred
        radius = float(np.clip(0.6 * np.sqrt(per_unit * spacing) + 14 / np.sqrt(count), 0.2, 2.5))
        lettering = Lettering(area, points, radius, view.clusters)
        found = {turn: lettering.place([name.size for name in names[turn]], bodies[turn]) for turn in turns}
        places = {cluster: place for cluster, place in found.items() if place}
        typical = np.sqrt(sum(place.cost**2 for place in places.values()) / max(len(places), 1))  # one far name spoils
        cost = typical - _COST_OF_SHRINKING * scale
        return _Arrangement(points, radius, places, (-len(places), cost))

    def attempts(scale: float) -> Iterator[_Arrangement]:
        """The largest cluster chooses first. Then, a few times, the one that fared worst does."""
        turns = list(range(len(names)))
        for _ in range(np.clip(_NAMES_PLACED // (len(names) + 1), 1, _MOST_ATTEMPTS)):
            yield (tried := at(scale, turns))
            costs = {turn: tried.places[turn].cost if turn in tried.places else np.inf for turn in turns}
            if max(costs.values(), default=0) < _NEAR_ENOUGH:
                break
            turns.insert(0, turns.pop(int(np.argmax([*costs.values()]))))

    return min((tried for scale in _SCALES for tried in attempts(scale)), key=lambda tried: tried.rank)


def _draw(axes: Any, view: View, arrangement: _Arrangement, names: list[list[_Name]], letters: float) -> None:
    from matplotlib.colors import to_rgba_array

    points, radius, places, _ = arrangement
    colors = to_rgba_array([*shapes.colors(view), _GREY])[:, :3]
    order = np.random.default_rng(0).permutation(len(points))  # or a sorted file's last cluster would cover the others
    axes.scatter(
        *points[order].T,
        c=colors[view.clusters[order]],
        s=(2 * radius) ** 2 * np.where(view.clusters[order] == UNCLUSTERED, 0.5, 1),
        alpha=0.85,
        linewidths=0,
        rasterized=len(points) > _MOST_VECTOR_POINTS,
    )
    # A name has its cluster's hue, dark enough to be read on white.
    inks = colors * np.minimum(1, 0.38 / (colors @ [0.3, 0.59, 0.11]))[:, None]
    for cluster, (choice, middle, pointer, _) in places.items():
        lines, (_, height) = names[cluster][choice]
        for row, line in enumerate(lines):
            baseline = middle[1] + height / 2 - letters * (_LEADING * row + 0.85)
            axes.text(middle[0], baseline, line, size=letters, color=inks[cluster], ha="center")
        if pointer is not None:
            axes.plot(*pointer.T, color=inks[cluster], linewidth=0.35, solid_capstyle="round")
