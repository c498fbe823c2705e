"""What a reader is given, and what it hands back."""

from __future__ import annotations

import bz2
import codecs
import gzip
import io
import lzma
import os
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

if TYPE_CHECKING:
    import numpy as np
    from scipy import sparse

DECOMPRESSORS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda path: io.BufferedReader(pa.input_stream(path, compression="zstd")),
}

BLOCK_BYTES = 2**21  # of a large file, read at a time
_HEAD_BYTES = 2**13
_CUT_CHARACTER = re.compile(rb"(?:[\xc2-\xdf]|[\xe0-\xef][\x80-\xbf]?|[\xf0-\xf4][\x80-\xbf]{0,2})\Z")
_LONG_CHARACTER = re.compile(rb"[\xc2-\xf4][\x80-\xbf]")


@dataclass
class Records:
    """A table with a row per document, or vectors and a table that may have no columns."""

    table: pa.Table
    vectors: np.ndarray | sparse.csr_array | None = None
    database: str = ""  # set by a reader of one database's own format
    whole_files: bool = False  # each record is a file, so the columns are ours and there is no choice to report

    def __len__(self) -> int:
        return self.table.num_rows if self.vectors is None else self.vectors.shape[0]

    @property
    def first_number(self) -> int:
        """People count a table's records from 1, and NumPy counts rows from 0."""
        return 1 if self.vectors is None else 0


@dataclass
class Source:
    """One input. Notes and errors about it leave out its name, which `read` adds."""

    path: Path
    sought: frozenset[str] = frozenset()  # the column names that matter, as `plain_name` spells them
    notes: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)  # too usual for a note each, so they share one
    stream_name: str | None = None  # set if the path is only a copy of a stream

    @property
    def name(self) -> str:
        return self.stream_name or str(self.path)

    @property
    def suffix(self) -> str:
        """The extension that tells the format: `.csv` for `papers.CSV.gz`."""
        last = self.path.suffix.lower()
        return Path(self.path.stem).suffix.lower() if last in DECOMPRESSORS else last

    def seeks(self, name: str) -> bool:
        return plain_name(name) in self.sought

    def note_cut(self, line: int | None = None) -> None:
        self.notes.append(f"left out the last record{f' (line {line})' if line else ''}, which is cut off")

    @contextmanager
    def open(self) -> Iterator[io.BufferedIOBase]:
        decompress = DECOMPRESSORS.get(self.path.suffix.lower())
        if decompress is None:
            with self.path.open("rb") as file:
                yield file
            return
        with decompress(self.path) as file:
            try:
                yield file
            except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
                raise ValueError(f"is damaged, cut short or not a {self.path.suffix} file ({error})") from error

    def head(self) -> bytes:
        with self.open() as file:
            return file.read(_HEAD_BYTES)

    def blocks(self) -> Iterator[bytes]:
        """The bytes in pieces that end with a line."""
        with self.open() as file:
            while block := file.read(BLOCK_BYTES):
                yield block + file.readline()

    def read_bytes(self) -> bytes:
        with self.open() as file:
            return file.read()

    def read_text(self) -> str:
        import charset_normalizer

        # With next to no sample, the library goes by which encoding is valid, UTF-8 first. Left to judge by looks,
        # it takes a UTF-8 "€3" for cp1252, and refuses tables and code as noise.
        match = charset_normalizer.from_bytes(
            self._whole_characters(),
            cp_isolation=["utf_8", "utf_16", "cp1252"],
            steps=1,
            chunk_size=1,
            threshold=float("inf"),
            preemptive_behaviour=False,
        ).best()
        if match is None:
            raise ValueError("is not text in UTF-8, UTF-16 or Windows-1252; save it as UTF-8")
        if match.encoding != "utf_8":
            self.notes.append(f"read as {match.encoding.replace('_', '-')}")
        return str(match)

    def _whole_characters(self) -> bytes:
        """Half a character, where a file was cut off, would make all of the file invalid."""
        data = self.read_bytes()
        end = len(data)
        if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            end -= end % 2
        elif (cut := _CUT_CHARACTER.search(data, max(0, end - 3))) and _LONG_CHARACTER.search(data, 0, cut.start()):
            end = cut.start()
        if end < len(data):
            self.notes.append("ends within a character, so it is cut off")
        return data[:end]


def printable(name: str | Path) -> str:
    """File names need not be valid Unicode, but Arrow's strings must."""
    return os.fsencode(name if isinstance(name, str) else name.as_posix()).decode(errors="backslashreplace")


def plain_name(name: str) -> str:
    """A column's name without the differences that people do not mean: case, and space around or within it."""
    return " ".join(name.replace("_", " ").split()).casefold()
