"""A document per file."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

from gpusos.base.errors import InputError, counted, first_few
from gpusos.io.formats.delimited import parse_delimited
from gpusos.io.source import Parsed, Source, printable
from gpusos.io.strings import string_array, string_table

TEXT_SUFFIXES = (".txt", ".text", ".md", ".rst")


def read_text_file(source: Source) -> Parsed:
    text = source.read_text()
    header = text.partition("\n")[0].split("\t")
    if len(header) > 1 and any(source.seeks(name.strip('"\r')) for name in header):  # a spreadsheet saved "as text"
        return parse_delimited(text, source)
    return Parsed(string_table([{"id": printable(source.path), "text": text}]), whole_files=True)


def read_folder(source: Source) -> Parsed:
    """Every text file at any depth, in order of path. The subfolder is a column, since it is often a label."""
    names, texts, skipped = [], [], []
    noted: defaultdict[str, list[str]] = defaultdict(list)
    for path in sorted(visible_files(source.path)):
        name, file = path.relative_to(source.path), Source(path, encoding=source.encoding)
        try:
            if not is_document(path) or file.export_kind():
                skipped.append(printable(name))
                continue
            texts.append(file.read_text())
        except ValueError as error:
            raise InputError(f"{printable(name)} ", error) from error
        names.append(name)
        for note in file.notes:
            noted[note].append(printable(name))

    if not names:
        others = f", only {first_few(skipped)}" if skipped else ""
        raise InputError(f"holds no text files ({', '.join(TEXT_SUFFIXES)} or no extension), tables or exports{others}")
    if skipped:
        source.notes.append(f"left out {counted(len(skipped), 'file')} other than text: {first_few(skipped)}")
    source.notes += [f"{note}: {counted(len(files), 'file')}, {first_few(files)}" for note, files in noted.items()]
    columns = {
        "id": string_array(map(printable, names)),
        "folder": string_array(printable(name.parent) for name in names),
        "text": string_array(texts),
    }
    return Parsed(pa.table(columns), whole_files=True)


def is_document(path: Path) -> bool:
    """Whether a folder's reader takes this file. Corpora often number their files: `51060`, `cran.001`."""
    suffix = Source(path).suffix
    return path.is_file() and (suffix in TEXT_SUFFIXES or not suffix or suffix[1:].isdigit())


def visible_files(folder: Path, above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    real = folder.resolve()
    if real in above:  # a link back to a folder that is being read
        return
    for path in folder.iterdir():
        if path.name.startswith(".") or path.name == "__MACOSX":
            continue
        if path.is_dir():
            yield from visible_files(path, above | {real})
        else:
            yield path
