"""How a CSV or TSV file starts: its delimiter, its header, and what stands above that."""

import csv
import io
import re
from dataclasses import dataclass
from itertools import islice
from statistics import fmean, mode

from gpusos.io.source import Source

SAMPLE_CHARACTERS = 2**16
_SAMPLE_ROWS = 50
FENCE = "(?:```|~~~)[a-z]*"  # Markdown's, round a table that was copied from a page or a chat


@dataclass(frozen=True)
class Layout:
    delimiter: str
    names: list[str]
    header_line: int  # counted from 1
    header_start: int  # offset of the character after the preamble
    body_start: int  # offset of the character after the header
    preamble: list[str]  # the rows above the header that are not blank
    fit: tuple[int, float, int]  # the sought names in the header; the share of rows as wide as it; its width


def best_layout(text: str, source: Source, delimiters: str) -> Layout | None:
    csv.field_size_limit(2**31 - 1)  # the module's default refuses a long article
    usual = "," if source.suffix == ".csv" else "\t"
    candidates = sorted(delimiters, key=lambda delimiter: delimiter != usual)
    layouts = [layout for delimiter in candidates if (layout := _find_layout(text, delimiter, source))]
    return max(layouts, key=lambda layout: layout.fit, default=None)


def _find_layout(text: str, delimiter: str, source: Source) -> Layout | None:
    """How the file starts if this is its delimiter, or None if it is blank."""
    sample = io.StringIO(text[: text.find("\n", SAMPLE_CHARACTERS) + 1 or None], newline="")
    reader = csv.reader(sample, delimiter=delimiter, skipinitialspace=True)
    filled = ((cells, reader.line_num, sample.tell()) for cells in reader if filled_width(cells))
    rows = list(islice(filled, _SAMPLE_ROWS))
    if not rows:
        return None
    header = _header_position([cells for cells, _, _ in rows], source)
    names, line, body_start = rows[header]
    preamble = [delimiter.join(cells[: filled_width(cells)]) for cells, _, _ in rows[:header]]
    sought = sum(map(source.seeks, names))
    even = fmean(len(cells) == len(names) for cells, _, _ in rows[header:])
    # Under a wrong delimiter too the rows are even, at one cell each.
    fit = (sought, even if sought or len(names) > 1 else 0, len(names))
    header_start = rows[header - 1][2] if header else 0
    return Layout(delimiter, names, line, header_start, body_start, preamble, fit)


def _header_position(rows: list[list[str]], source: Source) -> int:
    """A spreadsheet may have a title and remarks above its header, but they are narrower than the table."""
    widths = [filled_width(cells) for cells in rows]
    candidates = [position for position, width in enumerate(widths) if width > max(widths[:position], default=0)]
    sought, position = max((sum(map(source.seeks, rows[position])), position) for position in candidates)
    return position if sought else next(position for position in candidates if widths[position] >= mode(widths))


def filled_width(cells: list[str]) -> int:
    """The number of cells up to the last that holds something."""
    if len(cells) == 1 and re.fullmatch(FENCE, cells[0].strip()):
        return 0
    return max((number for number, cell in enumerate(cells, 1) if cell.strip()), default=0)
