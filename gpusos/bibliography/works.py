"""Which references mean the same work.

A DOI settles it. A reference without one joins the only work that it can mean: one of the same first author and year,
with the same volume and page, or else with the same source and no other volume, page or title.
"""

from collections import defaultdict

import numpy as np
import pyarrow as pa

from gpusos.bibliography.strings import ranks, row_ranks

NO_WORK = -1


def identify(references: pa.RecordBatch) -> np.ndarray:
    """For each parsed reference, the row of the fullest one to the same work, whatever their order; or `NO_WORK`."""
    parts = np.array([ranks(column) for column in references.columns])
    doi, source = (parts[references.schema.names.index(name)] for name in ("doi", "source"))
    fullest_first = row_ranks(doi == 0, (parts == 0).sum(axis=0), *parts)
    _, distinct = np.unique(fullest_first, return_index=True)
    works = _works(**dict(zip(references.schema.names, parts[:, distinct], strict=True)))
    return np.where((doi > 0) | (source > 0), distinct[works[fullest_first]], NO_WORK)


def _works(
    doi: np.ndarray,
    author: np.ndarray,
    year: np.ndarray,
    source: np.ndarray,
    volume: np.ndarray,
    page: np.ndarray,
    title: np.ndarray,
) -> np.ndarray:
    """The first row of each row's work. The rows are distinct, the fullest come first, and 0 is an unknown part."""
    rows = np.arange(len(doi))
    _, first, same_doi = np.unique(doi, return_index=True, return_inverse=True)
    works = np.where(doi > 0, first[same_doi], rows)

    # Databases abbreviate a journal differently, but agree on the volume and page. An unknown place equals no other.
    places = row_ranks(author, year, volume, page, np.where((author > 0) & (page > 0), 0, rows + 1))
    sources = row_ranks(author, year, source)
    is_open = (doi == 0) & (source > 0)
    # Most references share neither key with one that lacks a DOI. Only the others are taken one by one.
    contested = np.flatnonzero((_is_shared(places, is_open) | _is_shared(sources, is_open)) & (is_open | (doi > 0)))
    details = np.column_stack([volume, page, title])
    at_place: dict[int, set[int]] = defaultdict(set)
    in_source: dict[int, dict[int, list[int]]] = defaultdict(dict)  # the works in it, with their details
    for row, place, where in zip(*(column[contested].tolist() for column in (rows, places, sources)), strict=True):
        if is_open[row]:
            own = details[row].tolist()
            matches = at_place[place] or {work for work, known in in_source[where].items() if _agree(own, known)}
            if len(matches) == 1:
                (works[row],) = matches
        work = int(works[row])
        at_place[place].add(work)
        in_source[where][work] = details[work].tolist()
    return works


def _is_shared(keys: np.ndarray, is_open: np.ndarray) -> np.ndarray:
    """Whether each row's key belongs to several rows, of which one is open."""
    return ((np.bincount(keys) > 1) & (np.bincount(keys, is_open) > 0))[keys]


def _agree(one: list[int], other: list[int]) -> bool:
    return not any(mine and theirs and mine != theirs for mine, theirs in zip(one, other, strict=True))
