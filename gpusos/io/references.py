"""One string per cited reference, from the single cell in which an export lists them all."""

import re
from collections.abc import Callable

import pyarrow as pa

from gpusos.io.strings import string_lists

_SEPARATOR = re.compile(r";\s+")  # a bare ";" may be part of a DOI
_YEAR = re.compile(r"\((?<!\S\()\d{4}\)")  # after a space; a pattern that starts with a literal is found faster
_CLOSING_YEAR = re.compile(r"\(\d{4}\)(?=;\s|\s*$)")
_INITIALS = r"(?:[^\W\d_a-z]\.?[- ]?){1,5}"
_NEWER_AUTHOR = re.compile(rf"[^,:()\d]{{2,40}} {_INITIALS}(?:,|$)")  # van Eck N.J.
_OLDER_AUTHOR = re.compile(rf"[^,:()\d]{{2,40}}, {_INITIALS},")  # van Eck, N.J.,
_LONGEST_REFERENCE = 5000  # characters; each piece that is added takes a pass over the reference
_BATCH_CELLS = 2**10


def split_references(cells: list[str]) -> pa.ChunkedArray:
    """The style is judged from the whole column, as one record may cite too little to show it."""
    continues = _style(cells)
    batches = (cells[start : start + _BATCH_CELLS] for start in range(0, len(cells), _BATCH_CELLS))
    return pa.chunked_array([string_lists([_split(cell, continues) for cell in batch]) for batch in batches])


def _split(cell: str, continues: Callable[[str, str], bool]) -> list[str]:
    if cell.startswith("• "):  # as `gpusos dedupe` lists them
        return [line.removeprefix("• ") for line in cell.splitlines() if line]
    references: list[str] = []
    for piece in filter(None, _SEPARATOR.split(cell.strip())):
        if references and len(references[-1]) < _LONGEST_REFERENCE and continues(references[-1], piece):
            references[-1] += f"; {piece}"
        else:
            references.append(piece)
    return references


def _style(cells: list[str]) -> Callable[[str, str], bool]:
    """Scopus puts each reference's year in brackets. Web of Science does not, and has no "; " within one."""
    years = sum(len(_YEAR.findall(cell)) for cell in cells)
    if 10 * years <= sum(cell.count("; ") for cell in cells):
        return lambda reference, piece: False
    closing = sum(len(_CLOSING_YEAR.findall(cell)) for cell in cells)
    return _continues_newer_scopus if 2 * closing > years else _continues_older_scopus


def _continues_newer_scopus(reference: str, piece: str) -> bool:
    """`Aria M.; Cuccurullo C., Title, Source, (2017)`: the year ends it, or else the next list of authors."""
    if _CLOSING_YEAR.search(reference[-6:]):
        return False
    return "," not in reference or not _NEWER_AUTHOR.match(piece)


def _continues_older_scopus(reference: str, piece: str) -> bool:
    """`Aria, M., Cuccurullo, C., Title (2017) Source`: each has one year, and most start with an author."""
    if _YEAR.match(piece) or piece.startswith("http"):
        return False
    if _OLDER_AUTHOR.match(piece):
        return piece.endswith(("Ed.", "Eds.")) and not _YEAR.search(piece)
    awaits_year = bool(_OLDER_AUTHOR.match(reference)) and not _YEAR.search(reference)
    return awaits_year or not (_YEAR.search(piece) or "http" in piece)
