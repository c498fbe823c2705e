"""Dense and sparse matrices, and the neighbour graph.

The kernels check no bounds, so every position is checked here. So is every value: a score of NaN would leave a place
among the neighbours without a document.
"""

import numpy as np

from gpusos.backends.protocol import Csr
from gpusos.base.archive import FLOAT32, INT32, INT64, UNIT, Archive, Entry, Range, require
from gpusos.engine.graph import Graph
from gpusos.engine.scores.matrix import DistinctRows
from gpusos.inputs import MOST_INDICES


def write_matrix(archive: Archive, name: str, matrix: Csr | np.ndarray, dtype: str | None) -> Entry:
    if not isinstance(matrix, Csr):
        archive.write_array(f"{name}.values.npy", matrix, dtype)
        return {"layout": "dense", "height": len(matrix)}
    archive.write_array(f"{name}.starts.npy", matrix.indptr, INT64)
    archive.write_array(f"{name}.columns.npy", matrix.indices, INT32)
    archive.write_array(f"{name}.values.npy", matrix.data, dtype)
    return {"layout": "sparse", "height": len(matrix)}


def read_matrix(
    archive: Archive, name: str, entry: Entry, width: int, dtype: str | None, within: Range | None
) -> Csr | np.ndarray:
    if entry["layout"] == "dense":
        return archive.read_array(f"{name}.values.npy", dtype, entry["height"], width, within=within)
    require(entry["layout"] == "sparse", f"{name} has the unknown layout {entry['layout']!r}")
    starts = archive.read_array(f"{name}.starts.npy", INT64, entry["height"] + 1)
    columns = archive.read_array(f"{name}.columns.npy", INT32, None)
    values = archive.read_array(f"{name}.values.npy", dtype, len(columns), within=within)
    in_order = len(starts) and starts[0] == 0 and starts[-1] == len(columns) and (starts[:-1] <= starts[1:]).all()
    require(in_order and np.diff(starts).max(initial=0) <= width, f"{name}.starts.npy does not delimit rows")
    require(_all_below(columns, width), f"{name}.columns.npy has columns outside the {width:,} that there are")
    return Csr(starts, columns, values, width)


def write_rows(archive: Archive, name: str, rows: DistinctRows) -> Entry:
    if rows.index is not None:
        archive.write_array(f"{name}.rows.npy", rows.index, INT64)
    return write_matrix(archive, name, rows.matrix, FLOAT32) | {"copies": rows.index is not None}


def read_rows(archive: Archive, name: str, entry: Entry, documents: int, width: int, within: Range) -> DistinctRows:
    matrix = read_matrix(archive, name, entry, width, FLOAT32, within)
    if not entry["copies"]:
        require(len(matrix) == documents, f"{name} has {len(matrix):,} rows for {documents:,} documents")
        return DistinctRows(matrix, None)
    index = archive.read_array(f"{name}.rows.npy", INT64, documents)
    first_seen = np.unique(np.maximum.accumulate(index))
    in_order = index.min() == 0 and np.array_equal(first_seen, np.arange(len(matrix)))
    require(in_order, f"{name}.rows.npy does not number the rows as they first occur")
    return DistinctRows(matrix, index)


def write_graph(archive: Archive, name: str, graph: Graph) -> None:
    archive.write_array(f"{name}.columns.npy", graph.indices, INT32)
    archive.write_array(f"{name}.values.npy", graph.scores, FLOAT32)


def read_graph(archive: Archive, name: str, documents: int, places: int) -> Graph:
    shape = documents, min(places, documents)
    indices = archive.read_array(f"{name}.columns.npy", INT32, *shape)
    require(
        _all_below(indices, documents), f"{name}.columns.npy has documents outside the {documents:,} that there are"
    )
    return Graph(indices, archive.read_array(f"{name}.values.npy", FLOAT32, *shape, within=UNIT))


def read_features(archive: Archive, name: str, width: int) -> np.ndarray:
    features = archive.read_array(name, INT32, None)
    ascending = len(features) and (features[:-1] < features[1:]).all()
    require(ascending and _all_below(features, width), f"{name} does not list columns in ascending order")
    return features


def require_size(height: int, width: int) -> None:
    require(0 < height <= MOST_INDICES and 0 < width <= MOST_INDICES, f"no matrix is {height:,} × {width:,}")


def require_narrow(name: str, rows: DistinctRows) -> None:
    """Work on sparse vectors takes room for every column, so a fit leaves few of them unused."""
    if isinstance(rows.matrix, Csr):
        lengths, width = np.diff(rows.matrix.indptr), rows.matrix.width
        entries = int((lengths if rows.index is None else lengths[rows.index]).sum())
        room = max(2**20 + 2 * entries, len(lengths))
        require(width <= room, f"{name} has {width:,} columns for {entries:,} entries")


def _all_below(positions: np.ndarray, limit: int) -> bool:
    """One pass: without its sign, a negative number is a large one."""
    return int(positions.view(np.uint32).max(initial=0)) < limit
