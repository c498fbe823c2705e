"""What was fitted: a collection, or bare texts."""

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from gpusos.backends.protocol import Csr
from gpusos.collection import Collection
from gpusos.io.strings import string_array
from gpusos.saving.files import Files
from gpusos.saving.manifest import Entry, require
from gpusos.saving.matrices import read_matrix, write_matrix

_DOCUMENTS, _COLUMNS, _INPUT = "documents.arrow", "columns.arrow", "input"


def write_texts(files: Files, texts: pa.ChunkedArray) -> None:
    files.write_table(_DOCUMENTS, pa.table({"text": texts}))


def read_texts(files: Files, documents: int) -> pa.ChunkedArray | None:
    return files.read_table(_DOCUMENTS, documents)["text"] if _DOCUMENTS in files else None


def write_collection(files: Files, collection: Collection) -> Entry:
    fields = {"id": _as_strings(collection.ids), "source": _as_strings(collection.sources)}
    fields |= {"title": collection.titles, "text": collection.texts}
    files.write_table(_DOCUMENTS, pa.table({name: column for name, column in fields.items() if column is not None}))
    if collection.columns.num_columns:
        files.write_table(_COLUMNS, collection.columns)
    vectors = None
    if collection.vectors is not None:
        vectors = write_matrix(files, _INPUT, _as_matrix(collection.vectors), None)
        vectors["width"] = collection.vectors.shape[1]  # not the model's, if a vectorizer reduced them
    return {"notes": collection.notes, "input": vectors}


def read_collection(files: Files, entry: Entry, documents: int, width: int) -> Collection:
    table = files.read_table(_DOCUMENTS, documents)
    fields = {name: _as_array(table[name]) for name in table.column_names}
    vectors = None
    if entry["input"] is not None:
        vectors = _as_vectors(read_matrix(files, _INPUT, entry["input"], entry["input"].get("width", width), None))
        require(vectors.shape[0] == documents, f"{_INPUT} has {vectors.shape[0]:,} rows for {documents:,} documents")
    return Collection(
        ids=fields["id"].to_pylist(),
        texts=fields.get("text"),
        titles=fields.get("title"),
        vectors=vectors,
        columns=files.read_table(_COLUMNS, documents) if _COLUMNS in files else pa.table({}),
        notes=list(entry["notes"]),
        sources=fields["source"].to_pylist(),
    )


def _as_strings(names: list[str]) -> pa.Array:
    """File names need not be valid Unicode, but Arrow's strings must."""
    return string_array(name.encode(errors="backslashreplace").decode() for name in names)


def _as_array(column: pa.ChunkedArray) -> pa.Array:
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()  # combining copies even one chunk


def _as_matrix(vectors: np.ndarray | sp.csr_array) -> Csr | np.ndarray:
    if not sp.issparse(vectors):
        return np.asarray(vectors)
    rows = sp.csr_array(vectors, copy=True)
    rows.sum_duplicates()
    return Csr(rows.indptr, rows.indices, rows.data, rows.shape[1])


def _as_vectors(matrix: Csr | np.ndarray) -> np.ndarray | sp.csr_array:
    if isinstance(matrix, Csr):  # a copy, since SciPy changes a matrix's arrays in place
        return sp.csr_array((matrix.data, matrix.indices, matrix.indptr), shape=matrix.shape, copy=True)
    return matrix
