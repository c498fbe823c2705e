"""Maps to files, in the format that the extension names."""

from collections.abc import Callable
from functools import partial
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from gpusos.base.buffers import pack, to_arrow
from gpusos.io.writers import write_csv
from gpusos.io.writing import check_output, replacing
from gpusos.maps import clusters, extra, layouts
from gpusos.maps.atlas import Atlas
from gpusos.maps.building import build_atlas
from gpusos.maps.explorer import write_page
from gpusos.maps.jobs import Crew
from gpusos.maps.networks import write_gexf, write_vosviewer
from gpusos.maps.picture import write_picture
from gpusos.similarity import Similarity, fitted


def write_map(
    model: Similarity,
    *paths: str | PathLike[str],
    method: str = "auto",
    resolution: float = 1.0,
    seed: int = 0,
    titles_only: bool = False,
    name: str = "Map",
) -> Atlas:
    """Writes one map to each path: .html to explore, .png, .svg, .csv, .json for VOSviewer or .gexf for Gephi.

    The page holds the documents' texts, unless `titles_only` is set. `name` is the heading.
    """
    files = [Path(path) for path in paths]
    check(files, method, resolution, seed)
    atlas = build_atlas(
        model,
        method=method,
        resolution=resolution,
        seed=seed,
        titles_only=titles_only,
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
        raise TypeError("a map needs a path to be written to")
    for file in files:
        check_output(file, [])
        if library := _format(file).library:
            extra.require(library)
    layouts.check(method, seed)
    clusters.check(resolution, seed)


def _write_coordinates(atlas: Atlas, path: Path) -> None:
    x, y, cluster = (to_arrow(np.ascontiguousarray(a)) for a in (*atlas.view.coordinates.T, atlas.view.clusters))
    with path.open("wb") as stream:
        write_csv(pa.Table.from_arrays([pack(atlas.ids), x, y, cluster], ["id", "x", "y", "cluster"]), stream)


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
        raise ValueError(f"cannot write {file}: the name must end in one of {', '.join(_FORMATS)}")
    return _FORMATS[file.suffix.lower()]
