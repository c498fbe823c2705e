"""`gpusos.write`: a collection as a table, or as records for a reference manager."""

import os
from pathlib import Path

from gpusos.base.errors import InputTypeError
from gpusos.bibliography.tables import table_of
from gpusos.collection import Collection
from gpusos.io.writing import check_output, write_table


def write(collection: Collection, path: str | os.PathLike[str]) -> None:
    """Write a collection with all its columns, so that `gpusos.read` reads it back.

    Parameters
    ----------
    collection : Collection
        As from `gpusos.read` or `gpusos.dedupe`.
    path : path
        Ends in .csv, .tsv, .jsonl, .parquet or .xlsx for a table, and in .ris or .bib for a reference manager.

    Raises
    ------
    ValueError
        The path is one of the collection's own sources, or its format cannot hold the collection.

    Examples
    --------
    >>> import pyarrow as pa
    >>> gpusos.write(gpusos.Collection(["p1"], columns=pa.table({"title": ["Owls"]})), "owls.ris")
    >>> gpusos.read("owls.ris").titles.to_pylist()
    ['Owls']
    """
    if not isinstance(collection, Collection):
        raise InputTypeError(f"expected a Collection, as gpusos.read returns; got {type(collection).__name__}")
    check_output(path, set(collection.sources))
    write_table(table_of(collection, Path(path).suffix.lower()), path)
