"""One reader per format. To add a format, write `Source -> Records` and list it here."""

from collections.abc import Callable

from gpusos.io.formats.arrays import read_npy, read_npz
from gpusos.io.formats.delimited import read_delimited
from gpusos.io.formats.json_lines import read_json_lines
from gpusos.io.formats.parquet import read_parquet
from gpusos.io.formats.plain_text import TEXT_SUFFIXES, read_folder, read_text_file
from gpusos.io.source import Records, Source

READERS: dict[str, Callable[[Source], Records]] = {
    ".csv": read_delimited,
    ".tsv": read_delimited,
    ".jsonl": read_json_lines,
    ".ndjson": read_json_lines,
    ".parquet": read_parquet,
    ".npy": read_npy,
    ".npz": read_npz,
    **dict.fromkeys(TEXT_SUFFIXES, read_text_file),
}


def read_records(source: Source) -> Records:
    if source.path.is_dir():
        return read_folder(source)
    if source.suffix not in READERS:
        raise ValueError(f"is not of a kind that can be read; give a folder, or one of {', '.join(READERS)}")
    return READERS[source.suffix](source)
