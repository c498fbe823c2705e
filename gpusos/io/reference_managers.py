"""Parsed as RIS and BibTeX, which Zotero, EndNote and Rayyan import. Every value is written on one line."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import count
from typing import IO, Any

import pyarrow as pa

from gpusos.base.errors import InputError
from gpusos.io.bibliography import COMMON_COLUMNS, NAMES, spelt
from gpusos.io.formats.bibtex import ESCAPES
from gpusos.io.source import plain_name

# What a source's document type may say, and the type in RIS and in BibTeX. The first that fits is taken.
_TYPES = [
    (r"^jour$|article|book review", "JOUR", "article"),
    (r"chap|section|in(book|collection)", "CHAP", "incollection"),
    (r"conf|proceeding|cpaper", "CONF", "inproceedings"),
    (r"book|monograph", "BOOK", "book"),
    (r"thes|dissertation", "THES", "phdthesis"),
    (r"^(tech)?report$|rprt", "RPRT", "techreport"),
]
# Beside the common columns: fields that reference managers know, with their RIS tags and their columns' names.
_DETAILS = {
    "url": ("UR", ("url", "link")),
    "publisher": ("PB", ("publisher", "pb", "pu")),
    "issn": ("SN", ("issn", "sn")),
    "isbn": ("SN", ("isbn", "bn")),
    "language": ("LA", ("language", "language of original document", "la")),
    "affiliation": ("AD", ("affiliation", "affiliations", "ad")),
}
_COPIED_FROM = {name for names in NAMES.values() for name in names}
_BREAKS = re.compile(r"\s*[\x00-\x1f\x7f-\x9f\u2028\u2029\ufeff]\s*")
_INITIALS_LAST = re.compile(r"^([^,]*[a-zß-ɏ]) ((?:[A-ZÀ-Þ]\.?-?){1,3})$")
_ESCAPED = str.maketrans(ESCAPES)


@dataclass
class _Record:
    """`fields` has the id, the common columns that are no lists, and the details; `others` has all else."""

    fields: dict[str, str]
    references: list[str]
    others: dict[str, str]

    @property
    def types(self) -> tuple[str, str]:
        unknown = ("JOUR", "article") if self.fields["journal"] else ("GEN", "misc")
        said = self.fields["type"].casefold()
        return next(((ris, bibtex) for words, ris, bibtex in _TYPES if re.search(words, said)), unknown)

    @property
    def authors(self) -> list[str]:
        """Without a comma, the initials in "Li C." would be taken for the surname."""
        return [_INITIALS_LAST.sub(r"\1, \2", name) for name in _split(self.fields["authors"])]


def write_ris(tables: Iterable[pa.Table], stream: IO[bytes]) -> None:
    """Columns for which RIS has no tag share one note, since Zotero makes an item of each note."""
    for record in _records(tables):
        fields = record.fields
        first, _, last = fields["pages"].partition("-")
        is_range = first and last and first != last and "-" not in last
        kind = record.others.pop("TY", "") if re.fullmatch("[A-Z]{3,6}", record.others.get("TY", "")) else ""
        kind = kind or record.types[0]
        references = " ".join(f"• {reference.replace('•', '·')}" for reference in record.references)
        lines = [
            *(("TY", kind), ("ID", fields["id"]), ("TI", fields["title"])),
            *(("AU", name) for name in record.authors),
            *(("PY", fields["year"]), ("T2", fields["journal"]), ("VL", fields["volume"]), ("IS", fields["issue"])),
            *((("SP", first), ("EP", last)) if is_range else [("SP", fields["pages"])]),
            *(("DO", fields["doi"]), ("AB", fields["abstract"])),
            *(("KW", keyword) for keyword in _split(fields["keywords"])),
            *(("M3", "" if fields["type"] == kind else fields["type"]), ("AN", fields["accessions"])),
            *((tag, fields[name]) for name, (tag, _) in _DETAILS.items()),
            ("N1", fields["citations"] and f"Cited By: {fields['citations']}"),
            ("N1", " | ".join(f"{name}: {value}" for name, value in record.others.items())),
            ("N1", references and f"References: {references}"),
        ]
        stream.write(("".join(f"{tag}  - {value}\n" for tag, value in lines if value) + "ER  - \n\n").encode())


def write_bibtex(tables: Iterable[pa.Table], stream: IO[bytes]) -> None:
    """An id that cannot be a key, or is one already, follows in the field `original-id`."""
    keys: dict[str, Iterator[int]] = {}
    for record in _records(tables):
        fields, kind = record.fields, record.types[1]
        key = stem = re.sub(r"[^A-Za-z0-9_:./+-]+", "-", fields["id"]) or "record"
        while key.lower() in keys:
            key = f"{stem}-{next(keys[stem.lower()])}"
        keys[key.lower()] = count(2)
        pmid = re.search(r"PMID:(\d+)", fields["accessions"])
        plain = {
            "title": fields["title"],
            "year": fields["year"],
            "booktitle" if kind in ("incollection", "inproceedings") else "journal": fields["journal"],
            "number": fields["issue"],
            "pages": fields["pages"].replace("-", "--"),
            **{name: fields[name] for name in ("volume", "abstract", "keywords", "type", "accessions", *_DETAILS)},
            "pmid": pmid[1] if pmid else "",
            "times-cited": fields["citations"],
            "original-id": "" if key == fields["id"] else fields["id"],
        }
        entry = {"author": " and ".join(map(_bibtex_name, record.authors))}
        entry |= {name: value.translate(_ESCAPED) for name, value in plain.items()}
        for name in ("doi", "url"):  # these are read letter for letter
            entry[name] = re.sub(r"[{}\\]", lambda sign: f"%{ord(sign[0]):X}", fields[name])
        entry["cited-references"] = "\n    ".join(f"{cited.translate(_ESCAPED)}." for cited in record.references)
        for name, value in record.others.items():
            name = re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-")
            while name in entry or not name[:1].isalpha() or name in ("id", "crossref", "citation-key", "entry-type"):
                name = f"other-{name}"
            entry[name] = value.translate(_ESCAPED)
        lines = "".join(f"  {name} = {{{value}}},\n" for name, value in entry.items() if value)
        lines = re.sub(r"@(?=\w*\s*[({])", "{@}", lines)  # or some parsers would start an entry there
        stream.write(f"@{kind}{{{key},\n{lines}}}\n\n".encode())


def _bibtex_name(name: str) -> str:
    """Braces keep together what BibTeX would take apart or refuse."""
    escaped = name.translate(_ESCAPED)
    return f"{{{escaped}}}" if name.count(",") > 2 or re.search(r"(?i)\band\b|^,|,$", name) else escaped


def _records(tables: Iterable[pa.Table]) -> Iterator[_Record]:
    for table in tables:
        if not set(map(plain_name, table.column_names)) & {"title", *NAMES["abstract"]}:
            raise InputError("RIS and BibTeX hold records with a title or a text, and these have neither")
        for batch in table.to_batches(2**10):
            yield from map(_record, batch.to_pylist())


def _record(row: dict[str, Any]) -> _Record:
    references, row["accessions"] = _items(row.pop("references", None)), _items(row.get("accessions"))
    others = {_line(name): line for name, value in row.items() if (line := _line(spelt(value)))}
    spellings = {plain_name(name).partition(" (")[0]: name for name in reversed(others)}  # joining renames tags

    def take(*names: str) -> str:
        return next((others.pop(spellings.pop(name)) for name in names if name in spellings), "")

    fields = {name: take(name) for name in ("id", *COMMON_COLUMNS) if name != "source_file"}
    fields["abstract"] = fields["abstract"] or take(*NAMES["abstract"])
    fields |= {name: take(*names) for name, (_, names) in _DETAILS.items()}
    written = {*fields.values(), *fields["pages"].split("-")}
    others = {name: own for name, own in others.items() if own not in written or plain_name(name) not in _COPIED_FROM}
    return _Record(fields, references, others)


def _items(value: Any) -> list[str]:
    """A table without lists holds them as bulleted lines."""
    items = value if isinstance(value, list) else [line.removeprefix("• ") for line in spelt(value).split("\n")]
    return [line for item in items if (line := _line(spelt(item)))]


def _line(text: str) -> str:
    return (text if text.isprintable() else _BREAKS.sub(" ", text)).strip()


def _split(text: str) -> list[str]:
    return [item for part in text.split(";") if (item := part.strip())]
