"""Maps to files, in the format that the extension names."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

from gpusos.base import checks
from gpusos.base.errors import InputError, InputTypeError, InputWarning, Message, Parameter
from gpusos.bibliography.fields import inputs_of
from gpusos.io.writing import TABLE_SUFFIXES, check_output, replacing, write_table
from gpusos.maps import clusters, layouts, tables
from gpusos.maps.atlas import Atlas
from gpusos.maps.building import build_atlas
from gpusos.maps.explorer import write_page
from gpusos.maps.jobs import Crew
from gpusos.maps.layouts import LayoutMethod
from gpusos.maps.networks import write_gexf, write_vosviewer
from gpusos.maps.picture import Sheet, write_picture
from gpusos.maps.renaming import read_renamings
from gpusos.similarity import Similarity, fitted

_PAGE, _PICTURES = ".html", (".png", ".svg", ".pdf")
_NETWORKS = {".json": write_vosviewer, ".gexf": write_gexf}
_SUFFIXES = (_PAGE, *_PICTURES, *TABLE_SUFFIXES, *_NETWORKS)
_LIBRARIES = dict.fromkeys(_PICTURES, "matplotlib") | {".gexf": "networkx"}


def write_map(
    model: Similarity,
    *paths: str | PathLike[str],
    method: LayoutMethod = "auto",
    resolution: float = 1.0,
    seed: int = 0,
    titles_only: bool = False,
    columns: str | Sequence[str] | None = None,
    name: str = "Map",
    cluster_names: Mapping[int, str] | str | PathLike[str] | None = None,
    cluster_table: str | PathLike[str] | None = None,
    size: str | None = None,
    dpi: int = 300,
) -> Atlas:
    """Writes one map to each path: .html, a picture (.png, .svg, .pdf), a table, .json (VOSviewer) or .gexf.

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
        The heading. With "", a picture has none.
    cluster_names : dict or path, optional
        Your own names by cluster, or a table with the columns `cluster` and `name`, such as an edited `cluster_table`.
    cluster_table : path, optional
        Where to write each cluster's size, terms, most typical and most cited documents, and counts by year.
    size : str, optional
        Of pictures, in mm, cm or in: "85x70mm", or "85mm" for a square. By default 135 × 102 mm.
    dpi : int
        The pixels per inch of pictures.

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
    writer = MapWriter(paths, method, resolution, seed, cluster_names, cluster_table, size, dpi)
    return writer.write(model, titles_only, columns, name)


class MapWriter:
    """`write_map` in two steps, so that a command can refuse a mistake before it reads and fits."""

    def __init__(
        self,
        paths: Sequence[str | PathLike[str]],
        method: str,
        resolution: float,
        seed: int,
        cluster_names: Mapping[int, str] | str | PathLike[str] | None,
        cluster_table: str | PathLike[str] | None,
        size: str | None,
        dpi: int,
    ) -> None:
        self.files, self.table = [Path(path) for path in paths], None if cluster_table is None else Path(cluster_table)
        self.outputs = [*self.files, *filter(None, [self.table])]
        if self.table and _suffix(self.table) not in TABLE_SUFFIXES:
            raise InputError(Parameter("cluster_table"), f" must end in one of {', '.join(TABLE_SUFFIXES)}")
        check(self.outputs, method, resolution, seed)
        if self.table and self.table.expanduser().resolve() in [file.expanduser().resolve() for file in self.files]:
            raise InputError(Parameter("cluster_table"), f" needs a file of its own; the map goes to {self.table}")
        self.method, self.resolution, self.seed = method, resolution, seed
        self.sheet, self.renamings = Sheet.of(size, dpi), read_renamings(cluster_names)
        if isinstance(cluster_names, str | PathLike):
            for file in self.outputs:
                check_output(file, [cluster_names])

    def write(
        self, model: Similarity, titles_only: bool, columns: str | Sequence[str] | None, name: str, command: str = ""
    ) -> Atlas:
        if (collection := fitted(model).collection) is not None:
            for file in self.outputs:
                _refuse_source(file, inputs_of(collection))
        atlas = build_atlas(
            model,
            method=self.method,
            resolution=self.resolution,
            seed=self.seed,
            titles_only=titles_only,
            columns=columns,
            first_order=_PAGE in map(_suffix, self.files),
            name=name,
            renamings=self.renamings,
        )
        atlas = replace(atlas, provenance=replace(atlas.provenance, command=command))
        notes = [note for file in self.files for note in self._write(atlas, file, Crew.of(fitted(model)))]
        if self.table:
            write_table(tables.of_clusters(atlas), self.table)
        for note in dict.fromkeys(notes):
            warnings.warn(InputWarning(note), stacklevel=3)
        return atlas

    def _write(self, atlas: Atlas, file: Path, crew: Crew) -> list[Message]:
        if (suffix := _suffix(file)) in TABLE_SUFFIXES:
            write_table(tables.of_documents(atlas), file)
            return []
        with replacing(file) as temporary:
            if suffix in _PICTURES:
                return write_picture(atlas, temporary, self.sheet)
            if suffix == _PAGE:
                write_page(atlas, temporary, crew)
            else:
                _NETWORKS[suffix](atlas, temporary)
        return []

    def contents(self, atlas: Atlas, file: Path) -> str | None:
        """What a file tells of the documents, in words; None for a picture."""
        if (suffix := _suffix(file)) in _PICTURES:
            return None
        parts = ["ids", "titles", "the words that name the clusters"]
        if suffix == _PAGE and atlas.texts is not None:
            parts.append(f"the {atlas.unit}s' texts")
        elif atlas.has_openings:
            parts.append("the opening of each text that has no title")
        columns = atlas.columns.column_names if suffix == _PAGE else atlas.added.column_names
        if file != self.table and columns:
            parts.append(f"the column{'s' * (len(columns) > 1)} {', '.join(map(repr, columns))}")
        if suffix == ".json" and any(tables.column(atlas, name) for name in ("year", "citations", "doi")):
            parts.append("any first authors, years, citation counts and DOIs")
        return f"{', '.join(parts[:-1])} and {parts[-1]}"


def check(files: list[Path], method: str, resolution: float, seed: int) -> None:
    """Refuses now what would otherwise fail once the work is done."""
    if not files:
        raise InputTypeError("a map needs a path to be written to")
    for file in files:
        check_output(file, [])
        if _suffix(file) not in _SUFFIXES:
            raise InputError(f"cannot write {file}: the name must end in one of {', '.join(_SUFFIXES)}")
        if library := _LIBRARIES.get(_suffix(file)):
            checks.installed(library, "this map")
    layouts.check(method, seed)
    clusters.check(resolution, seed)


def _refuse_source(file: Path, sources: set[str]) -> None:
    """Sources are as they were typed, perhaps in another folder. One that is not found from here is known by name."""
    check_output(file, sources)
    target = file.expanduser().resolve()
    for source in map(Path, sources if target.exists() else ()):
        ending = tuple(part for part in source.parts if part != "..")
        if target.parts[-len(ending) :] == ending and not source.exists():
            raise InputError(f"cannot write {file}: the documents were read from {source}; choose another name")


def _suffix(file: Path) -> str:
    return file.suffix.lower()
