"""The peer table as a bar chart in SVG."""

from html import escape

from benchmarks.case import Result, Rival
from benchmarks.tables import duration

WIDTH, BAR_START, BAR_LENGTH, LINE = 720, 200, 380, 20
OURS, THEIRS = "#0b7a75", "#b4bcc4"


def draw(races: dict[str, Result]) -> str:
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
