"""Maps to files, in the format that the extension names."""

from collections.abc import Callable, Sequence
from functools import partial
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from gpusos.base import checks
from gpusos.base.buffers import pack, to_arrow
from gpusos.base.errors import InputError, InputTypeError
from gpusos.bibliography.fields import inputs_of
from gpusos.io.writers import write_csv
from gpusos.io.writing import check_output, replacing
from gpusos.maps import clusters, layouts
from gpusos.maps.atlas import Atlas
from gpusos.maps.building import build_atlas
from gpusos.maps.explorer import write_page
from gpusos.maps.jobs import Crew
from gpusos.maps.layouts import LayoutMethod
from gpusos.maps.networks import unused, write_gexf, write_vosviewer
from gpusos.maps.picture import write_picture
from gpusos.similarity import Similarity, fitted


def write_map(
    model: Similarity,
    *paths: str | PathLike[str],
    method: LayoutMethod = "auto",
    resolution: float = 1.0,
    seed: int = 0,
    titles_only: bool = False,
    columns: str | Sequence[str] | None = None,
    name: str = "Map",
) -> Atlas:
    """Writes one map to each path: .html to explore, .png, .svg, .csv, .json for VOSviewer or .gexf for Gephi.

    Parameters
    ----------
    model : Similarity
        A fitted model. Fit a `Collection` to give the map ids, titles and columns.
    *paths : str or path
        A file that the model's documents were read from is refused.
    method, resolution, seed
        As for `layout` and `cluster`.
    titles_only : bool
        Leaves out the texts, and all columns but the bibliographic ones. Otherwise a page holds the texts and the
        columns of your own tables, and a document without a title is labelled with the opening of its text.
    columns : str or list of str, optional
        More columns to include, in every format but the pictures.
    name : str
        The heading.

    Returns
    -------
    Atlas
        All that the map shows.

    Examples
    --------
    >>> model = gpusos.Similarity().fit(["red apple", "green apple", "green pear"])
    >>> gpusos.write_map(model, "map.html", titles_only=True).titles
    ['0', '1', '2']
    """
    files = [Path(path) for path in paths]
    check(files, method, resolution, seed)
    if (collection := fitted(model).collection) is not None:
        for file in files:
            _refuse_source(file, inputs_of(collection))
    atlas = build_atlas(
        model,
        method=method,
        resolution=resolution,
        seed=seed,
        titles_only=titles_only,
        columns=columns,
        first_order=any(map(_is_page, files)),
        name=name,
    )
    for file in files:
        write = partial(write_page, crew=Crew.of(fitted(model))) if _is_page(file) else _format(file).write
        with replacing(file) as temporary:
            write(atlas, temporary)
    return atlas


def check(files: list[Path], method: str, resolution: float, seed: int) -> None:
    """Refuses now what would otherwise fail once the work is done."""
    if not files:
        raise InputTypeError("a map needs a path to be written to")
    for file in files:
        check_output(file, [])
        if library := _format(file).library:
            checks.installed(library, "this map")
    layouts.check(method, seed)
    clusters.check(resolution, seed)


def contents(atlas: Atlas, file: Path) -> str | None:
    """What a file tells of the documents, in words; None for a picture, or for bare coordinates."""
    write, parts = _format(file).write, ["ids"]
    if write is write_picture or (write is _write_coordinates and not atlas.added.num_columns):
        return None
    if write is not _write_coordinates:
        parts += ["titles", "the words that name the clusters"]
        if _is_page(file) and atlas.texts is not None:
            parts.append("the documents' texts")
        elif atlas.has_openings:
            parts.append("the opening of each text that has no title")
    if names := (atlas.columns if _is_page(file) else atlas.added).column_names:
        parts.append(f"the column{'s' * (len(names) > 1)} {', '.join(map(repr, names))}")
    return f"{', '.join(parts[:-1])} and {parts[-1]}"


def _refuse_source(file: Path, sources: set[str]) -> None:
    """Sources are as they were typed, perhaps in another folder. One that is not found from here is known by name."""
    check_output(file, sources)
    target = file.expanduser().resolve()
    for source in map(Path, sources if target.exists() else ()):
        ending = tuple(part for part in source.parts if part != "..")
        if target.parts[-len(ending) :] == ending and not source.exists():
            raise InputError(f"cannot write {file}: the documents were read from {source}; choose another name")


def _write_coordinates(atlas: Atlas, path: Path) -> None:
    x, y, cluster = (to_arrow(np.ascontiguousarray(a)) for a in (*atlas.view.coordinates.T, atlas.view.clusters))
    names = ["id", "x", "y", "cluster"]
    names += [unused(name, names) for name in atlas.added.column_names]
    with path.open("wb") as stream:
        write_csv(pa.Table.from_arrays([pack(atlas.ids), x, y, cluster, *atlas.added.columns], names), stream)


class _Format(NamedTuple):
    write: Callable[[Atlas, Path], None]
    library: str | None = None


_FORMATS = {
    ".html": _Format(write_page),
    ".png": _Format(write_picture, "matplotlib"),
    ".svg": _Format(write_picture, "matplotlib"),
    ".csv": _Format(_write_coordinates),
    ".json": _Format(write_vosviewer),
    ".gexf": _Format(write_gexf, "networkx"),
}


def _is_page(file: Path) -> bool:
    return _format(file).write is write_page


def _format(file: Path) -> _Format:
    if file.suffix.lower() not in _FORMATS:
        raise InputError(f"cannot write {file}: the name must end in one of {', '.join(_FORMATS)}")
    return _FORMATS[file.suffix.lower()]
