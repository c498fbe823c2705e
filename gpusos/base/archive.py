"""Arrays and tables in a folder, each listed with its size and its hash."""

import io
import math
import reprlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.lib import format as npy

from gpusos.base.errors import InputError

FLOAT32, FLOAT64, INT32, INT64, UINT64 = "<f4", "<f8", "<i4", "<i8", "<u8"

Range = tuple[float, float]
FINITE: Range = (-sys.float_info.max, sys.float_info.max)
UNIT: Range = (-1.001, 1.001)  # with room for rounding
_LONGEST_HEADER = 2**14  # bytes; NumPy reads none that is longer

Entry: TypeAlias = dict[str, Any]  # a JSON object


@dataclass
class Archive:
    """What is read is memory-mapped, and read-only."""

    folder: Path
    listing: Entry = field(default_factory=dict)
    summed: bool = False  # whether the listing has the plain sums of format 1 in place of hashes
    contents: dict[str, np.ndarray] = field(default_factory=dict)
    prefix: str = ""  # of the names of the files

    @classmethod
    def opened(cls, folder: Path, listing: Entry, summed: bool) -> "Archive":
        """Maps every file now. A map outlives its file's name, so a later save over the folder changes nothing."""
        present = (path for path in folder.iterdir() if path.name in listing and path.is_file())
        return cls(folder, listing, summed, {path.name: _mapped(path) for path in present})

    def within(self, prefix: str) -> "Archive":
        """The same archive, for a part whose files might have the names of another's."""
        return replace(self, prefix=self.prefix + prefix)

    def write_array(self, name: str, array: np.ndarray, dtype: str | None = None) -> None:
        name = self.prefix + name
        stored = np.ascontiguousarray(array, dtype or array.dtype.newbyteorder("<"))
        np.save(self.folder / name, stored, allow_pickle=False)
        self._list(name)

    def read_array(self, name: str, dtype: str | None, *shape: int | None, within: Range | None = None) -> np.ndarray:
        """None stands for any type of number, for any length, and for any values."""
        content = self._intact(name := self.prefix + name)
        with _parsing(name), io.BytesIO(content[:_LONGEST_HEADER].data) as file:
            is_short = npy.read_magic(file) == (1, 0)
            found, by_columns, stored = (npy.read_array_header_1_0 if is_short else npy.read_array_header_2_0)(file)
            content = content[file.tell() :]
        has_type = stored == dtype if dtype else stored.kind in "biuf"
        require(has_type and not by_columns, f"{name} has the wrong type or order ({stored})")
        fits = len(found) == len(shape) and all(n in (None, m) for n, m in zip(shape, found, strict=True))
        require(fits, f"{name} has shape {found}, which does not fit the rest")
        is_whole = min(found) >= 0 and math.prod(found) * stored.itemsize == len(content)
        require(is_whole and content.ctypes.data % stored.alignment == 0, f"{name} does not hold what its header says")
        array = content.view(stored).reshape(found)
        if within and array.size:
            is_within = within[0] <= array.min().item() and array.max().item() <= within[1]  # which NaN is not
            require(is_within, f"{name} has values that are out of range")
        return array

    def write_table(self, name: str, table: pa.Table) -> None:
        name, options = self.prefix + name, pa.ipc.IpcWriteOptions(unify_dictionaries=True)
        with (self.folder / name).open("wb") as file, pa.ipc.new_file(file, table.schema, options=options) as writer:
            writer.write_table(table)
        self._list(name)

    def read_table(self, name: str, rows: int, *, utf8: bool = True) -> pa.Table:
        """Without `utf8`, strings may hold any bytes."""
        content = self._intact(name := self.prefix + name)
        with _parsing(name):
            table = pa.ipc.open_file(pa.py_buffer(content)).read_all()
            table.validate()
            for column in table.columns:
                if not pa.types.is_primitive(column.type):  # it has offsets, which Arrow's functions trust
                    (column if utf8 else _as_bytes(column)).validate(full=True)
        require(len(table) == rows, f"{name} has {len(table):,} rows, not {rows:,}")
        return table

    def __contains__(self, name: str) -> bool:
        return self.prefix + name in self.listing

    def _list(self, name: str) -> None:
        self.listing[name] = file_entry(_mapped(self.folder / name))

    def _intact(self, name: str) -> np.ndarray:
        """The file's bytes."""
        listed = self.listing[name]
        require_shape(name, listed, {"bytes": int})
        require(name in self.contents, f"{name} is missing")
        content = self.contents[name]
        size, expected = len(content), listed["bytes"]
        require(size and size >= expected, f"{name} is cut short, at {size:,} of {expected:,} bytes")
        is_same = all(listed[key] == value for key, value in file_entry(content, self.summed).items())
        require(is_same, f"{name} has changed since it was saved")
        return content


def file_entry(content: np.ndarray, summed: bool = False) -> Entry:
    """What a manifest says of a file with these bytes."""
    return {"bytes": len(content)} | ({"checksum": _sum(content)} if summed else {"hash": hash_of(content.data)})


def hash_of(content: bytes | memoryview) -> str:
    import xxhash

    return xxhash.xxh3_128_hexdigest(content)


def _sum(content: np.ndarray) -> str:
    words, rest = np.split(content, [len(content) // 8 * 8])
    total = int(words.view("<u8").sum()) + int.from_bytes(rest.tobytes(), "little")
    return f"{total % 2**64:016x}"


def require(condition: Any, otherwise: str) -> None:
    if not condition:
        raise InputError(otherwise)


def strings_in(table: pa.Table, name: str, column: str) -> pa.ChunkedArray:
    """A column of the table in the file `name`, which must have a string in every row."""
    require(table.column_names.count(column) == 1, f"{name} does not have one column {column!r}")
    strings = table[column]
    require(strings.type == pa.large_string() and not strings.null_count, f"{name} lacks strings in {column!r}")
    return strings


def _as_bytes(column: pa.ChunkedArray) -> pa.ChunkedArray:
    for strings, binary in ((pa.string(), pa.binary()), (pa.large_string(), pa.large_binary())):
        if column.type == strings:
            return pa.chunked_array([chunk.view(binary) for chunk in column.chunks], binary)
    return column


def _mapped(path: Path) -> np.ndarray:
    return np.asarray(np.memmap(path, np.uint8, mode="r")) if path.stat().st_size else np.empty(0, np.uint8)


@contextmanager
def _parsing(name: str) -> Iterator[None]:
    """NumPy and Arrow refuse a malformed file with errors of many types."""
    try:
        yield
    except Exception as error:
        raise InputError(f"{name} is malformed ({error})") from error


def require_shape(name: str, value: Any, shape: Any) -> None:
    """Raises ValueError for an entry of another type, and KeyError for one that is missing.

    A shape is a type, None for null, a tuple of alternatives, a list of one shape for all items, or a dict of the
    entries that must be there.
    """
    by_type = {_type_of(option): option for option in (shape if isinstance(shape, tuple) else (shape,))}
    if type(value) not in by_type:
        raise InputError(f"its entry {name!r} cannot be {reprlib.repr(value)}")
    shape = by_type[type(value)]
    if isinstance(shape, dict):
        for key, inner in shape.items():
            require_shape(key, value[key], inner)
    elif isinstance(shape, list):
        for item in value:
            require_shape(name, item, shape[0])


def _type_of(shape: Any) -> type:
    return shape if isinstance(shape, type) else type(shape)
