"""A map as two tables: of its documents, and of its clusters."""

import re
from collections import Counter
from collections.abc import Container
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from gpusos.base.buffers import pack, to_arrow
from gpusos.io.source import plain_name
from gpusos.maps.atlas import SHOWN, Atlas, View, members_of

BETWEEN_TERMS = "; "


class ClusterSummary(NamedTuple):
    terms: list[str]
    typical: list[int]  # positions
    cited: list[tuple[int, int]]  # positions, with their citations
    years: list[tuple[int, int]]  # ascending, with their numbers of documents


def summaries(atlas: Atlas, view: View) -> list[ClusterSummary]:
    years, citations, found = years_of(atlas), citations_of(atlas), []
    for cluster, members in enumerate(members_of(view.clusters)):
        cited = Counter({at: citations[at] for at in members.tolist() if citations.get(at)})
        by_year = Counter(years[at] for at in members.tolist() if at in years)
        terms, typical = view.cluster_terms.get(cluster, []), view.typical.get(cluster, [])
        found.append(ClusterSummary(terms, typical, cited.most_common(SHOWN), sorted(by_year.items())))
    return found


def of_documents(atlas: Atlas) -> pa.Table:
    view = atlas.view
    x, y, cluster = (to_arrow(np.ascontiguousarray(each)) for each in (*view.coordinates.T, view.clusters))
    named = pack(np.array([*view.cluster_names, ""], object)[view.clusters])
    names = ["id", "x", "y", "cluster", "cluster_name", "title"]
    names += [unused(name, names) for name in atlas.added.column_names]
    return pa.Table.from_arrays(
        [pack(atlas.ids), x, y, cluster, named, pack(atlas.titles), *atlas.added.columns], names
    )


def of_clusters(atlas: Atlas) -> pa.Table:
    """A cell of documents has one on each line. Each year that has a document is a column."""
    view, rows = atlas.view, summaries(atlas, atlas.view)

    def line(position: int) -> str:
        title, name = atlas.titles[position], atlas.ids[position]
        return " ".join(title.split()) + f" [{name}]" * (name != title)

    def numbers(values: list[int]) -> pa.Array:
        return to_arrow(np.array(values, np.int64))

    columns = {
        "cluster": numbers(list(range(len(rows)))),
        "name": pack(view.cluster_names),
        "size": numbers(list(map(len, members_of(view.clusters)))),
        "terms": pack(BETWEEN_TERMS.join(row.terms) for row in rows),
        "most_typical": pack("\n".join(map(line, row.typical)) for row in rows),
    }
    if citations_of(atlas):
        cells = ("\n".join(f"{line(at)} ({times})" for at, times in row.cited) for row in rows)
        columns["most_cited"] = pack(cells)
    by_year = [dict(row.years) for row in rows]
    for year in sorted(set().union(*by_year)):
        columns[str(year)] = numbers([own.get(year, 0) for own in by_year])
    return pa.Table.from_arrays(list(columns.values()), list(columns))


def unused(name: str, taken: Container[str]) -> str:
    """An added column's name, apart from those that a format has already."""
    return f"input_{name}" if name in taken else name


def column(atlas: Atlas, name: str) -> list[str]:
    """The cells of a bibliographic column; none if the map lacks it."""
    for own, cells in zip(atlas.columns.column_names, atlas.columns.columns, strict=True):
        if plain_name(own) == name:
            return [(cell or "").strip() for cell in cells.cast(pa.large_string()).to_pylist()]
    return []


def years_of(atlas: Atlas) -> dict[int, int]:
    return _numbers(column(atlas, "year"), r"(\d{3,4})(?:[-/.].*)?")


def citations_of(atlas: Atlas) -> dict[int, int]:
    return _numbers(column(atlas, "citations"), r"(\d{1,9})(?:\.0*)?")


def _numbers(cells: list[str], pattern: str) -> dict[int, int]:
    """By position, for the documents that have one."""
    matches = map(re.compile(pattern).fullmatch, cells)
    return {position: int(match[1]) for position, match in enumerate(matches) if match}
