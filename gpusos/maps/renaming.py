"""The user's own names for clusters."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gpusos.base.errors import InputError, InputTypeError, Parameter, counted
from gpusos.io.columns import as_strings, list_columns
from gpusos.io.formats import read_records
from gpusos.io.paths import opened
from gpusos.io.source import plain_name
from gpusos.maps.atlas import View
from gpusos.maps.tables import BETWEEN_TERMS

_COLUMNS = ("cluster", "name", "size", "terms")


class Renaming(NamedTuple):
    """`size` and `terms` are there if the row comes from a table of clusters, and tell which map that was of."""

    cluster: int
    name: str
    size: str = ""
    terms: str = ""


def read_renamings(given: Mapping[int, str] | str | PathLike[str] | None) -> list[Renaming]:
    if given is None:
        return []
    if isinstance(given, str | PathLike):
        rows = _rows_in(Path(given).expanduser())
    elif isinstance(given, Mapping) and all(isinstance(name, str) for name in given.values()):
        rows = [(str(cluster), name) for cluster, name in given.items()]
    else:
        raise InputTypeError(Parameter("cluster_names"), " must be a path, or a dict of strings by cluster")
    found: dict[int, Renaming] = {}
    for cluster, name, *others in (row for row in rows if row[1].strip()):
        if not (number := cluster.removesuffix(".0")).isdecimal():
            raise InputError(Parameter("cluster_names"), f": {cluster!r}, for {name!r}, is not a cluster's number")
        if found.setdefault(int(number), Renaming(int(number), name, *others)).name != name:
            raise InputError(Parameter("cluster_names"), f" has two names for cluster {number}")
    return list(found.values())


def _rows_in(path: Path) -> list[tuple[str, ...]]:
    with opened(path, frozenset(_COLUMNS), None) as source:
        try:
            table = read_records(source).table
        except ValueError as error:
            raise InputError(f"{path}: ", error) from error
    spellings = {plain_name(name).removeprefix("cluster "): name for name in table.column_names}
    if not {"cluster", "name"} <= spellings.keys():
        raise InputError(f"{path} needs the columns 'cluster' and 'name'; {list_columns(table.column_names)}")
    blank = [""] * len(table)
    columns = (as_strings(table, spellings[name]).to_pylist() if name in spellings else blank for name in _COLUMNS)
    return [tuple(map(str.strip, row)) for row in zip(*columns, strict=True)]


def renamed(view: View, renamings: Sequence[Renaming]) -> View:
    """Other documents or settings number the clusters anew, and a name must not land on another topic."""
    names = list(view.cluster_names)
    for cluster, name, size, terms in renamings:
        if cluster >= len(names):
            have = f"this map has {counted(len(names), 'cluster')}, numbered from 0"
            raise InputError(Parameter("cluster_names"), f" has a name for cluster {cluster}, but {have}")
        own_size, own_terms = np.count_nonzero(view.clusters == cluster), view.cluster_terms[cluster]
        is_alike = not terms or not {*terms.split(BETWEEN_TERMS)}.isdisjoint(own_terms[:1])
        if size.removesuffix(".0") not in ("", str(own_size)) or not is_alike:
            raise InputError(
                Parameter("cluster_names"),
                f" was written for another map: here cluster {cluster} is {names[cluster]!r}, of size {own_size:,}. "
                "Use the same input and settings, or keep only the columns 'cluster' and 'name'",
            )
        names[cluster] = name
    return replace(view, cluster_names=names)
