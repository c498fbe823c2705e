"""Parquet, NumPy and SciPy files, with a row per document. Nothing is ever unpickled."""

import io
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import pyarrow as pa

from gpusos.base.errors import InputError
from gpusos.io.source import Parsed, Source

_BATCH_ROWS = 2**11  # decoding a column of lists takes several times its size


def read_parquet(source: Source) -> Parsed:
    from pyarrow import parquet  # slow to import, and most runs do without

    data = source.read_bytes()
    try:
        file = parquet.ParquetFile(pa.BufferReader(data))
        table = pa.Table.from_batches(file.iter_batches(_BATCH_ROWS), file.schema_arrow)
        table.validate(full=True)  # compiled loops trust the offsets and the UTF-8
        return Parsed(table)
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise InputError(f"is damaged, cut short or not Parquet ({error})") from error


def read_npy(source: Source) -> Parsed:
    with source.open() as file, _loading():
        array = np.lib.format.read_array(file, allow_pickle=False)
    if not _is_matrix(array):
        raise InputError(f"holds {array.dtype} of shape {array.shape}, not a matrix of numbers with a row per document")
    return Parsed(pa.table({}), array)


def read_npz(source: Source) -> Parsed:
    """What `scipy.sparse.save_npz` writes, or one matrix from `numpy.savez` with any per-row arrays as its columns."""
    data = source.read_bytes()
    with _loading(), np.lib.npyio.NpzFile(io.BytesIO(data), allow_pickle=False) as archive:
        if {"format", "shape", "data"} <= set(archive):
            return _read_sparse(data)
    arrays = read_arrays(data)
    matrices = [name for name, array in arrays.items() if _is_matrix(array)]
    if len(matrices) != 1:
        contents = ", ".join(f"{name} {array.shape}" for name, array in arrays.items())
        raise InputError(f"must hold exactly one matrix of numbers, but holds: {contents or 'nothing'}")
    vectors = arrays.pop(matrices[0])
    columns = {name: a for name, a in arrays.items() if a.shape == (len(vectors),) and a.dtype.kind in "biufUS"}
    if others := [name for name in arrays if name not in columns]:
        source.notes.append(f"left out arrays without one value per row: {', '.join(others)}")
    with _loading():
        return Parsed(pa.table({name: array.tolist() for name, array in columns.items()}), vectors)


def read_arrays(data: bytes) -> dict[str, np.ndarray]:
    """Those of a .npz file."""
    with _loading(), np.lib.npyio.NpzFile(io.BytesIO(data), allow_pickle=False) as archive:
        return {name: np.asarray(array) for name, array in archive.items()}


def _read_sparse(data: bytes) -> Parsed:
    from scipy import sparse  # slow to import, and a table does without

    matrix = sparse.load_npz(io.BytesIO(data))
    if matrix.ndim != 2:
        raise InputError(f"shape {matrix.shape} is not a matrix")
    if matrix.format in ("csr", "csc", "bsr"):
        matrix.check_format(full_check=True)  # compiled loops trust the indices
        if (matrix.indptr[1:] < matrix.indptr[:-1]).any():  # SciPy looks only if the last of them is positive
            raise InputError("its rows are out of order")
    return Parsed(pa.table({}), sparse.csr_array(matrix))


def _is_matrix(array: np.ndarray) -> bool:
    return array.ndim == 2 and array.dtype.kind in "biuf"


@contextmanager
def _loading() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # NumPy evaluates a file's header and trusts its sizes, so damage may raise anything
        cause = str(error).partition("\n")[0][:200]
        raise InputError(f"is damaged, cut short, too large or not plain NumPy data ({cause})") from error
