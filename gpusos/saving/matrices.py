"""Dense and sparse matrices.

The kernels check no bounds, so every position is checked here. So is every value: a score of NaN would leave a place
among the neighbours without a document.
"""

import numpy as np

from gpusos.backends.protocol import Csr
from gpusos.engine.state import HeldRows
from gpusos.intake.arrays import MOST_INDICES
from gpusos.saving.files import FLOAT32, INT32, INT64, Files, Range
from gpusos.saving.manifest import Entry, require


def write_matrix(files: Files, name: str, matrix: Csr | np.ndarray, dtype: str | None) -> Entry:
    if not isinstance(matrix, Csr):
        files.write_array(f"{name}.values.npy", matrix, dtype)
        return {"layout": "dense", "height": len(matrix)}
    files.write_array(f"{name}.starts.npy", matrix.indptr, INT64)
    files.write_array(f"{name}.columns.npy", matrix.indices, INT32)
    files.write_array(f"{name}.values.npy", matrix.data, dtype)
    return {"layout": "sparse", "height": len(matrix)}


def read_matrix(
    files: Files, name: str, entry: Entry, width: int, dtype: str | None, within: Range | None
) -> Csr | np.ndarray:
    if entry["layout"] == "dense":
        return files.read_array(f"{name}.values.npy", dtype, entry["height"], width, within=within)
    require(entry["layout"] == "sparse", f"{name} has the unknown layout {entry['layout']!r}")
    starts = files.read_array(f"{name}.starts.npy", INT64, entry["height"] + 1)
    columns = files.read_array(f"{name}.columns.npy", INT32, None)
    values = files.read_array(f"{name}.values.npy", dtype, len(columns), within=within)
    in_order = len(starts) and starts[0] == 0 and starts[-1] == len(columns) and (starts[:-1] <= starts[1:]).all()
    require(in_order and np.diff(starts).max(initial=0) <= width, f"{name}.starts.npy does not delimit rows")
    require(_all_below(columns, width), f"{name}.columns.npy has columns outside the {width:,} that there are")
    return Csr(starts, columns, values, width)


def write_rows(files: Files, name: str, rows: HeldRows) -> Entry:
    if rows.index is not None:
        files.write_array(f"{name}.rows.npy", rows.index, INT64)
    return write_matrix(files, name, rows.matrix, FLOAT32) | {"copies": rows.index is not None}


def read_rows(files: Files, name: str, entry: Entry, documents: int, width: int, within: Range) -> HeldRows:
    matrix = read_matrix(files, name, entry, width, FLOAT32, within)
    if not entry["copies"]:
        require(len(matrix) == documents, f"{name} has {len(matrix):,} rows for {documents:,} documents")
        return HeldRows(matrix, None)
    index = files.read_array(f"{name}.rows.npy", INT64, documents)
    first_seen = np.unique(np.maximum.accumulate(index))
    in_order = index.min() == 0 and np.array_equal(first_seen, np.arange(len(matrix)))
    require(in_order, f"{name}.rows.npy does not number the rows as they first occur")
    return HeldRows(matrix, index)


def read_features(files: Files, name: str, width: int) -> np.ndarray:
    features = files.read_array(name, INT32, None)
    ascending = len(features) and (features[:-1] < features[1:]).all()
    require(ascending and _all_below(features, width), f"{name} does not list columns in ascending order")
    return features


def require_size(height: int, width: int) -> None:
    require(0 < height <= MOST_INDICES and 0 < width <= MOST_INDICES, f"no matrix is {height:,} × {width:,}")


def require_narrow(name: str, rows: HeldRows) -> None:
    """Work on sparse vectors takes room for every column, so a fit leaves few of them unused."""
    if isinstance(rows.matrix, Csr):
        lengths, width = np.diff(rows.matrix.indptr), rows.matrix.width
        entries = int((lengths if rows.index is None else lengths[rows.index]).sum())
        room = max(2**20 + 2 * entries, len(lengths))
        require(width <= room, f"{name} has {width:,} columns for {entries:,} entries")


def _all_below(positions: np.ndarray, limit: int) -> bool:
    """One pass: without its sign, a negative number is a large one."""
    return int(positions.view(np.uint32).max(initial=0)) < limit
