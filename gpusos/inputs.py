"""Recognises what users give: texts in any container, and the matrices of NumPy, SciPy, CuPy, torch and tables."""

import sys
from collections.abc import Iterable, Mapping, Sequence, Set
from numbers import Real
from typing import Any, Protocol, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from gpusos.base.buffers import pack
from gpusos.base.checks import on_host
from gpusos.base.errors import InputError, InputTypeError, Parameter
from gpusos.collection import Collection

_STRING_TYPES = (pa.string(), pa.large_string(), pa.string_view())
MOST_INDICES = 2**31 - 1  # of documents, columns and sparse entries


# The arrays of other libraries are known by their methods: most have no types, and `Any` would let everything pass.
class Shaped(Protocol):
    @property
    def shape(self) -> tuple[int, ...]: ...


class ArrowColumn(Protocol):
    def to_pylist(self) -> list[Any]: ...


Texts: TypeAlias = Iterable[str | None] | ArrowColumn | Collection
Vectors: TypeAlias = Shaped | Iterable[Sequence[float] | Shaped] | ArrowColumn | Collection
Data: TypeAlias = Texts | Vectors
Positions: TypeAlias = int | str | Sequence[int] | Sequence[str] | slice | Shaped  # or a mask; strings are ids
Ids: TypeAlias = int | str | Iterable[int | str] | ArrowColumn
Column: TypeAlias = str | Iterable[Any] | ArrowColumn  # by name, or a value for each document


def as_texts(data: Any) -> pa.ChunkedArray:
    """One `large_string` for each document, in order and without nulls: None and NaN are empty texts.

    Takes a list, a tuple, an iterator, a NumPy array, a pandas or Polars series, an Arrow array or a `Collection`.
    """
    if isinstance(data, Collection):
        if data.texts is None:
            why = "was saved without them" if data.vectors is None else "holds vectors"
            raise InputTypeError(f"expected texts, but this collection {why}")
        data = data.texts
    _require_column(data)
    if isinstance(data, pa.Array):
        return _from_arrow(pa.chunked_array([data]))
    if isinstance(data, pa.ChunkedArray):
        return _from_arrow(data)
    # A pandas series exports to Arrow too, but one of mixed objects fails there without naming the row.
    if hasattr(data, "tolist"):
        return _from_objects(data.tolist())
    if hasattr(data, "to_arrow"):
        return as_texts(data.to_arrow())
    return _from_objects(data)


def _require_column(data: Any) -> None:
    if isinstance(data, str | bytes):
        raise InputTypeError("expected a collection of texts, not one string; for a single text, pass [text]")
    shape = getattr(data, "shape", None)
    if shape is not None and len(shape) != 1:
        raise InputTypeError(f"expected one column of texts, not {type(data).__name__} of shape {shape}")
    if isinstance(data, Mapping | Set) or not isinstance(data, Iterable):
        raise InputTypeError(f"expected a sequence of texts, such as a list, not {type(data).__name__}")


def _from_arrow(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if column.type not in _STRING_TYPES:
        return _from_objects(column.to_pylist())
    texts = column.cast(pa.large_string())
    return texts.fill_null(pack([""])[0]) if texts.null_count else texts


def _from_objects(values: Iterable[Any]) -> pa.ChunkedArray:
    texts = (value if isinstance(value, str) else _missing_text(value, row) for row, value in enumerate(values))
    return pa.chunked_array([pack(texts)])


def is_missing(value: Any) -> bool:
    if any(value is getattr(sys.modules.get("pandas"), name, None) for name in ("NA", "NaT")):
        return True
    return value is None or (isinstance(value, float | np.floating) and bool(np.isnan(value)))


def _missing_text(value: Any, row: int) -> str:
    if is_missing(value):
        return ""
    raise InputTypeError(f"expected texts, but row {row} is of type {type(value).__name__}")


def array_of(data: Any) -> Any | None:
    """The matrix that `data` is or holds; None for texts."""
    return as_array(data.vectors if isinstance(data, Collection) else data)


def as_array(data: Any) -> Any | None:
    """`data` as a matrix of SciPy, NumPy, CuPy or CUDA torch; None if it is not numbers, and so may be texts."""
    torch = sys.modules.get("torch")
    if torch and isinstance(data, torch.Tensor):
        return _from_torch(torch, data.detach())
    if is_sparse(data) or hasattr(data, "__cuda_array_interface__"):
        return data
    if len(getattr(data, "shape", ())) >= 2:
        array = np.asarray(data)
        # Nullable columns give boxed numbers.
        is_boxed = array.dtype == object and array.size > 0 and isinstance(array.flat[0], Real)
        return array.astype(np.float64) if is_boxed else array
    if hasattr(data, "to_arrow"):  # Polars
        data = data.to_arrow()
    if isinstance(data, (pa.Array, pa.ChunkedArray)):
        return _vectors_from_arrow(data) if hasattr(data.type, "value_field") else None
    rows = getattr(data, "array", data)  # pandas, by position
    if not (isinstance(data, (list, tuple)) or getattr(data, "ndim", 0) == 1) or not len(rows) or not np.ndim(rows[0]):
        return None
    _require_one_width(np.array([np.size(row) for row in rows]))
    return np.asarray(list(rows))


def _vectors_from_arrow(column: pa.Array | pa.ChunkedArray) -> np.ndarray:
    widths = pc.list_value_length(column).fill_null(0).to_numpy()
    _require_one_width(widths)
    return pc.list_flatten(column).to_numpy(zero_copy_only=False).reshape(len(column), widths.max(initial=0))


def _require_one_width(widths: np.ndarray) -> None:
    if len(odd := np.flatnonzero(widths != widths[:1])):
        found = f"row {odd[0]} has {widths[odd[0]]:,} values, and row 0 has {widths[0]:,}"
        raise InputError(f"{found}; pass vectors of one width, or each text as one string")


def _from_torch(torch: Any, tensor: Any) -> Any:
    if tensor.dtype == torch.bfloat16:
        tensor = tensor.float()
    if tensor.layout == torch.strided:
        return tensor if tensor.is_cuda else tensor.numpy()
    entries = tensor.to_sparse_coo().coalesce().cpu()
    return sp.coo_array((entries.values().numpy(), tuple(entries.indices().numpy())), shape=tuple(entries.shape))


def is_sparse(data: Any) -> bool:
    return sp.issparse(data) or type(data).__module__.startswith("cupyx.scipy.sparse")


def checked_shape(name: str, data: Any) -> tuple[int, int]:
    shape = tuple(data.shape)
    if len(shape) != 2 or shape[1] == 0:
        raise InputError(Parameter(name), f" must have one row per document and at least one column; got shape {shape}")
    if max(*shape, data.nnz if is_sparse(data) else 0) > MOST_INDICES:
        raise InputError(Parameter(name), f" may have at most {MOST_INDICES:,} rows, columns and sparse entries")
    if isinstance(data.dtype, np.dtype) and data.dtype.kind not in "biuf":
        raise InputTypeError(
            Parameter(name), f" must be real numbers, or one column of texts; got {data.dtype} of shape {shape}"
        )
    return shape


def refuse_distances(scores: Any) -> None:
    """A square matrix is one of distances if its diagonal is stored, and is the least of each row.

    So is a matrix of co-citations whose diagonal was cleared, but those are symmetric counts.
    """
    scores = scores.tocsr() if is_sparse(scores) else scores
    if not _diagonal_is_least(on_host(scores[:1]))[0]:  # spares nearly all input the rest
        return
    scores = on_host(scores)
    is_least, is_alone = _diagonal_is_least(scores)
    values = scores.data if sp.issparse(scores) else scores
    if is_least and is_alone and ((values % 1).any() or (scores != scores.T).sum()):
        raise InputError(
            "data looks like distances, as each row's least value is on the diagonal; ",
            Parameter("precomputed", True),
            " takes similarities. Convert cosine distances d as 1 - d, and squared Euclidean ones of unit vectors as "
            "1 - d / 2 (in .data, if sparse). For similarities with a cleared diagonal, set ",
            Parameter("diagonal", "zero"),
        )


def _diagonal_is_least(rows: Any) -> tuple[bool, bool]:
    """Whether it is in all rows, to within rounding; and whether in most of them no other value is as low."""
    own = rows.diagonal().astype(np.float64)
    if sp.issparse(rows):
        row = np.repeat(np.arange(len(own)), np.diff(rows.indptr))
        if np.count_nonzero(rows.indices == row) < len(own):
            return False, False
        values, own_of_value = rows.data, own[row]
    else:
        values, own_of_value = rows, own[:, None]
    rounding = 1e-5 * (float(values.max()) - float(values.min()))
    as_low = values <= own_of_value + rounding
    ties = np.bincount(row[as_low], minlength=len(own)) if sp.issparse(rows) else as_low.sum(axis=1)
    return bool(rounding and (values >= own_of_value - rounding).all()), bool(np.median(ties) <= 1)
