"""Arrays and tables in a folder, each listed with its size and a checksum."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa

from gpusos.saving.manifest import Entry, require


@dataclass
class Files:
    """What is read is memory-mapped, and read-only."""

    folder: Path
    listing: Entry = field(default_factory=dict)

    def write_array(self, name: str, array: np.ndarray, dtype: str | None = None) -> None:
        stored = np.ascontiguousarray(array, dtype or array.dtype.newbyteorder("<"))
        np.save(self.folder / name, stored, allow_pickle=False)
        self._list(name)

    def read_array(self, name: str, dtype: str | None, *shape: int | None) -> np.ndarray:
        """None stands for any type of number, and for any length."""
        array = np.asarray(np.lib.format.open_memmap(self._intact(name), mode="r"))
        has_type = array.dtype == dtype if dtype else array.dtype.kind in "biuf"
        require(has_type and array.flags.c_contiguous, f"{name} has the wrong type or order ({array.dtype})")
        fits = array.ndim == len(shape) and all(n in (None, m) for n, m in zip(shape, array.shape, strict=True))
        require(fits, f"{name} has shape {array.shape}, which does not fit the rest")
        return array

    def write_table(self, name: str, table: pa.Table) -> None:
        options = pa.ipc.IpcWriteOptions(unify_dictionaries=True)
        with (self.folder / name).open("wb") as file, pa.ipc.new_file(file, table.schema, options=options) as writer:
            writer.write_table(table)
        self._list(name)

    def read_table(self, name: str, rows: int) -> pa.Table:
        table = pa.ipc.open_file(pa.py_buffer(_mapped(self._intact(name)))).read_all()
        table.validate()
        require(len(table) == rows, f"{name} has {len(table):,} rows, not {rows:,}")
        return table

    def __contains__(self, name: str) -> bool:
        return name in self.listing

    def _list(self, name: str) -> None:
        path = self.folder / name
        self.listing[name] = {"bytes": path.stat().st_size, "checksum": checksum(path)}

    def _intact(self, name: str) -> Path:
        path, listed = self.folder / name, self.listing[name]
        require(path.is_file(), f"{name} is missing")
        size, expected = path.stat().st_size, listed["bytes"]
        require(size >= expected, f"{name} is cut short, at {size:,} of {expected:,} bytes")
        require(size == expected and checksum(path) == listed["checksum"], f"{name} has changed since it was saved")
        return path


def checksum(path: Path) -> str:
    """The sum of the file's 64-bit words. Unlike a CRC, it is as fast as memory, so every opening can afford it."""
    content = _mapped(path)
    words, rest = np.split(content, [len(content) // 8 * 8])
    total = int(words.view("<u8").sum()) + int.from_bytes(rest.tobytes(), "little")
    return f"{total % 2**64:016x}"


def _mapped(path: Path) -> np.ndarray:
    return np.asarray(np.memmap(path, np.uint8, mode="r"))
