"""`gpusos.read`: files, and saved models in their place."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any

from gpusos import saving
from gpusos.base.errors import InputError, Parameter
from gpusos.collection import Collection
from gpusos.inputs import Shaped
from gpusos.io.frames import is_frame, read_frame
from gpusos.io.joining import join
from gpusos.io.paths import matching
from gpusos.io.reading import note_repeats, read_files


def read(
    paths: str | os.PathLike[str] | Iterable[str | os.PathLike[str]] | Shaped,
    *,
    text: str | Sequence[str] | None = None,
    id: str | None = None,
    encoding: str | None = None,
) -> Collection:
    """Read files and folders, in the order given, into one collection.

    Parameters
    ----------
    paths : path, iterable of paths, or table
        Files, folders, patterns such as `*.ris`, or `-` for standard input. They hold tables (CSV, TSV, xlsx, JSON,
        JSON lines, Parquet), database exports or plain texts; or else `.npy` and `.npz` arrays. A saved model stands
        for the documents that it holds. A table of pandas, Polars or Arrow is read as a file of its columns.
    text : str or sequence of str, optional
        The column or columns to compare, or one column of embeddings. By default a column named `embedding`, or else
        the title with the text or abstract.
    id : str, optional
        The column that names the documents. By default `id`, or else they are numbered.
    encoding : str, optional
        Of the text files that are not in UTF-8 or UTF-16, such as "cp1251". By default Windows-1252.

    Returns
    -------
    Collection

    Raises
    ------
    FileNotFoundError
        A path does not exist.
    ValueError
        An input cannot be read. The message names it, and the line or the columns.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("owls.csv").write_text("id,title\\n007,Owls at night\\n")
    >>> gpusos.read("owls.csv").ids
    ['007']
    """
    if is_frame(paths):
        return read_frame(paths, text, id)
    try:
        b"a".decode("utf-8" if encoding is None else encoding, "ignore")
    except (LookupError, ValueError):
        raise InputError(
            Parameter("encoding"), f" must be a name such as 'cp1251', 'shift_jis' or 'gbk'; got {encoding!r}"
        ) from None
    given: Any = [paths] if isinstance(paths, str | os.PathLike) else paths
    inputs = [path for pattern in given for path in matching(pattern)]
    if not inputs:
        raise InputError(Parameter("paths"), " is empty: give at least one file or folder")
    parts: list[Collection] = []
    for are_models, run in groupby(inputs, saving.is_model):
        alike = list(run)
        parts += map(_documents_of_model, alike) if are_models else [read_files(alike, text, id, encoding)]
    collection = join(parts)
    return replace(collection, notes=[*collection.notes, *note_repeats(collection.ids)])


def _documents_of_model(path: Path) -> Collection:
    state, _ = saving.read_model(path, None)
    collection, texts = state.documents.collection, state.documents.texts
    if collection is None:
        collection = replace(Collection.numbered(len(state.vectors)), texts=texts and texts.combine_chunks())
    if collection.texts is None and collection.vectors is None:
        part = "original vectors" if state.documents.vectorizer is None else "texts"
        raise InputError(f"{path} was saved without its {part}, which are needed here; give the original files")
    return replace(collection, notes=[], sources=[source or str(path) for source in collection.sources])
