"""What was fitted: a collection, or bare texts."""

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from gpusos.backends.protocol import Csr
from gpusos.base.archive import Archive, Entry, require, require_shape, strings_in
from gpusos.collection import Collection
from gpusos.io.columns import as_strings
from gpusos.io.strings import string_array
from gpusos.saving.matrices import read_matrix, require_size, write_matrix

_DOCUMENTS, _COLUMNS, _INPUT = "documents.arrow", "columns.arrow", "input"
_TEXT_TYPES = (pa.string(), pa.large_string(), pa.string_view(), pa.null())


def write_texts(archive: Archive, texts: pa.ChunkedArray) -> None:
    archive.write_table(_DOCUMENTS, pa.table({"text": texts}))


def read_texts(archive: Archive, documents: int) -> pa.ChunkedArray | None:
    return strings_in(archive.read_table(_DOCUMENTS, documents), _DOCUMENTS, "text") if _DOCUMENTS in archive else None


def write_collection(archive: Archive, collection: Collection) -> Entry:
    fields = {"id": _escaped(collection.ids), "source": _escaped(collection.sources)}
    fields |= {"title": collection.titles, "text": collection.texts}
    archive.write_table(_DOCUMENTS, pa.table({name: column for name, column in fields.items() if column is not None}))
    if collection.columns.num_columns:
        rows = len(collection.columns)
        require(rows == len(collection), f"the collection's columns have {rows:,} rows for {len(collection):,} ids")
        archive.write_table(_COLUMNS, collection.columns)
    vectors = None
    if collection.vectors is not None:
        vectors = write_matrix(archive, _INPUT, _as_matrix(collection.vectors), None)
        vectors["width"] = collection.vectors.shape[1]  # not the model's, if a vectorizer reduced them
    chosen = {"text_columns": list(collection.text_columns), "id_column": collection.id_column}
    return {"notes": collection.notes, "input": vectors, **chosen}


def read_collection(archive: Archive, entry: Entry, documents: int, width: int) -> Collection:
    table = archive.read_table(_DOCUMENTS, documents)
    text_columns, id_column = entry.get("text_columns", []), entry.get("id_column")  # format 1 has neither
    require_shape("text_columns", text_columns, [str])
    require_shape("id_column", id_column, (None, str))
    return Collection(
        ids=strings_in(table, _DOCUMENTS, "id").to_pylist(),
        texts=_texts_in(table, "text"),
        titles=_texts_in(table, "title"),
        vectors=None if entry["input"] is None else _read_vectors(archive, entry["input"], documents, width),
        columns=archive.read_table(_COLUMNS, documents, utf8=False) if _COLUMNS in archive else pa.table({}),
        notes=list(entry["notes"]),
        sources=strings_in(table, _DOCUMENTS, "source").to_pylist(),
        text_columns=tuple(text_columns),
        id_column=id_column,
    )


def _escaped(names: list[str]) -> pa.Array:
    """File names need not be valid Unicode, but Arrow's strings must."""
    return string_array(name.encode(errors="backslashreplace").decode() for name in names)


def _texts_in(table: pa.Table, name: str) -> pa.Array | None:
    """Of whichever type of string the collection had. One that was made by hand may have had numbers for titles."""
    if name not in table.column_names:
        return None
    column = table[name]
    held = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    if held not in _TEXT_TYPES:
        return as_strings(table, name)
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()  # combining copies even one chunk


def _as_matrix(vectors: np.ndarray | sp.csr_array) -> Csr | np.ndarray:
    if not sp.issparse(vectors):
        return np.asarray(vectors)
    rows = sp.csr_array(vectors, copy=True)
    rows.sum_duplicates()
    return Csr(rows.indptr, rows.indices, rows.data, rows.shape[1])


def _read_vectors(archive: Archive, entry: Entry, documents: int, width: int) -> np.ndarray | sp.csr_array:
    width = entry.get("width", width)
    require_shape("width", width, int)
    require_size(documents, width)
    matrix = read_matrix(archive, _INPUT, entry, width, None, None)
    require(len(matrix) == documents, f"{_INPUT} has {len(matrix):,} rows for {documents:,} documents")
    if isinstance(matrix, Csr):  # a copy, since SciPy changes a matrix's arrays in place
        return sp.csr_array((matrix.data, matrix.indices, matrix.indptr), shape=matrix.shape, copy=True)
    return matrix
