"""What a reader is given: a file's kind, bytes and text. And what it hands back."""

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
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from gpusos.base.errors import InputError, Message, Parameter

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
_WIDE_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_NAME_IT = Message("save it as UTF-8, or name its encoding with ", Parameter("encoding", ...))

# What exporters write above the first record: comments, a count, lines such as "Provider: Wiley".
_PREAMBLE = rb"(?:\s*+(?:%|Scopus\b|Record #|\d+\.\s*$|[\w -]{1,30}:).*+)*+\s*+"
_EXPORTS = {
    "wos": rb"\s*(?:FN .*\s+VR |PT [A-Z]\s*$)",
    "wos tabs": rb"PT\t(?:\w\w\t)*TI\t",
    "pubmed": rb"\s*PMID- *\d",
    "ris": _PREAMBLE + rb"TY  - ",
    "bibtex": _PREAMBLE + rb"@[A-Za-z]+\s*\{",
}
_OTHERS = {".parquet": rb"PAR1", ".npy": rb"\x93NUMPY", ".json": rb"\s*\[", ".jsonl": rb"\s*\{"}


@dataclass
class Parsed:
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
    encoding: str | None = None  # of text that is not in UTF-8 or UTF-16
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
                raise InputError(f"is damaged, cut short or not a {self.path.suffix} file ({error})") from error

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
        """Text that is not in Unicode, nor in the encoding that the user named, must look right as Windows-1252."""
        data = self._whole_characters()
        is_wide = data.startswith(_WIDE_MARKS)
        if is_wide or not (self.encoding and data.isascii()):  # some encodings use no other bytes than ASCII's
            with suppress(UnicodeError):
                text = data.decode("utf-16" if is_wide else "utf-8-sig")
                self.notes += ["read as utf-16"] if is_wide else []
                return text
        if self.encoding:
            try:
                return data.decode(self.encoding)
            except UnicodeError as error:
                raise InputError(f"is not text in {self.encoding} ({error}); ", _NAME_IT) from None
        from charset_normalizer import from_bytes

        match = from_bytes(data, cp_isolation=["cp1252"], preemptive_behaviour=False).best()
        if match is None or _is_partly_utf8(data):
            raise InputError("is not text in UTF-8, UTF-16 or Windows-1252, or mixes them; ", _NAME_IT)
        self.notes.append("read as cp1252")
        return str(match)

    def _whole_characters(self) -> bytes:
        """Half a character, where a file was cut off, would make all of the file invalid."""
        data = self.read_bytes()
        end = len(data)
        if data.startswith(_WIDE_MARKS):
            end -= end % 2
        elif not self.encoding and (cut := _CUT_CHARACTER.search(data, max(0, end - 3))):
            end = cut.start() if _LONG_CHARACTER.search(data, 0, cut.start()) else end
        if end < len(data):
            self.notes.append("ends within a character, so it is cut off")
        return data[:end]

    def export_kind(self) -> str | None:
        """Databases name their exports anything, so these are told by how they start."""
        return self._first_match(_EXPORTS)

    def likely_suffix(self) -> str:
        """For a stream, which has no name to go by."""
        if (head := self.head()).startswith(b"PK\x03\x04"):
            return ".npz" if b".npy" in head[:200] else ".xlsx"
        return self._first_match(_OTHERS) or ".csv"

    def _first_match(self, signatures: dict[str, bytes]) -> str | None:
        # Without its zeros and its byte-order mark, ASCII is the same in every encoding that is read.
        head = self.head().replace(b"\0", b"").replace("\xa0".encode(), b" ").lstrip(b"\xef\xbb\xbf\xff\xfe")
        return next((kind for kind, signature in signatures.items() if re.match(signature, head, re.MULTILINE)), None)


def _is_partly_utf8(data: bytes) -> bool:
    """The library looks at samples only. A few such accents and quotes are no sign: databases have garbled them."""
    found = len(re.findall(rb"\xc3[\x9f-\xbf]", data)) + data.count(b"\xe2\x80")
    return found > 0 and 10 * found > len(data) - len(data.translate(None, bytes(range(128, 256))))


def printable(name: str | Path) -> str:
    """File names need not be valid Unicode, but Arrow's strings must."""
    return os.fsencode(name if isinstance(name, str) else name.as_posix()).decode(errors="backslashreplace")


def plain_name(name: str) -> str:
    """A column's name without the differences that people do not mean: case, and space around or within it."""
    return " ".join(name.replace("_", " ").split()).casefold()
