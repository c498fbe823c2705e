"""One reader per format. To add a format, write `Source -> Parsed` and list it here."""

from collections.abc import Callable

from gpusos.base.errors import InputError
from gpusos.io.formats.bibtex import read_bibtex
from gpusos.io.formats.binary import read_npy, read_npz, read_parquet
from gpusos.io.formats.delimited import read_delimited, read_excel
from gpusos.io.formats.json_lines import read_json, read_json_lines
from gpusos.io.formats.plain_text import TEXT_SUFFIXES, read_folder, read_text_file
from gpusos.io.formats.tagged import read_pubmed, read_ris, read_web_of_science, read_web_of_science_tabs
from gpusos.io.source import Parsed, Source

Reader = Callable[[Source], Parsed]

EXPORT_READERS: dict[str, Reader] = {
    "wos": read_web_of_science,
    "wos tabs": read_web_of_science_tabs,
    "pubmed": read_pubmed,
    "ris": read_ris,
    "bibtex": read_bibtex,
}
READERS: dict[str, Reader] = {
    **dict.fromkeys((".csv", ".tsv"), read_delimited),
    **dict.fromkeys((".xlsx", ".xls", ".ods"), read_excel),
    ".json": read_json,
    **dict.fromkeys((".jsonl", ".ndjson"), read_json_lines),
    ".parquet": read_parquet,
    ".ris": read_ris,
    ".bib": read_bibtex,
    ".nbib": read_pubmed,
    ".npy": read_npy,
    ".npz": read_npz,
    **dict.fromkeys(TEXT_SUFFIXES, read_text_file),
}


def read_records(source: Source) -> Parsed:
    if source.path.is_dir():
        return read_folder(source)
    if kind := source.export_kind():
        return EXPORT_READERS[kind](source)
    suffix = source.likely_suffix() if source.stream_name else source.suffix
    if suffix not in READERS:
        raise InputError(
            f"is not of a kind that can be read; give a folder, a database export, or one of {', '.join(READERS)}"
        )
    return READERS[suffix](source)
