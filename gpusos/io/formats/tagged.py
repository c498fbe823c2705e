"""Exports with a tag before each field: RIS, PubMed and Web of Science.

The parsers lose records without a word when one is not closed, so they are given one record at a time.
"""

import re
from typing import Any

from gpusos.io.source import Records, Source
from gpusos.io.strings import string_lists, string_table

Fields = dict[str, list[str]]  # the lines under each tag

# The common name of a field, and the tags that may hold it, in order of preference.
_RIS_NAMES = {
    "title": ("TI", "T1", "CT", "BT"),
    "abstract": ("AB", "N2"),
    "keywords": ("KW",),
    "year": ("PY", "Y1", "DA"),
    "doi": ("DO", "DI"),
    "url": ("UR",),
    "accession number": ("AN",),
    "key": ("ID",),
}
_PUBMED_NAMES = {"title": ("TI", "BTI", "TT"), "abstract": ("AB", "OAB"), "keywords": ("OT", "MH"), "year": ("DP",)}
# Under these tags a line is an item. Under the others, lines are one wrapped text.
_RIS_LISTS = {"AU", "A1", "A2", "A3", "AD", "KW", "UR"}
_PUBMED_LISTS = {"AU", "FAU", "AD", "OT", "MH", "PT", "AID", "GR", "RN", "PHST"}
_WOS_LISTS = {"AU", "AF", "BA", "BE", "BF", "C1"}


def read_ris(source: Source) -> Records:
    from rispy import RisParser

    records = []
    for fields in _closed_records(source, RisParser, "TY  -", "ER  -"):
        record = _named(_joined(fields, _RIS_LISTS), _RIS_NAMES)
        record["doi"] = record["doi"] or _doi_in(" ".join(record.get(tag, "") for tag in ("M3", "L3", "url")))
        # Scopus lists the cited references as the last of its notes.
        record["N1"], _, record["references"] = record.get("N1", "").partition("References: ")
        record["pmid"] = _pmid_in_ris(record)
        records.append(record)
    return Records(string_table(records))


def read_web_of_science(source: Source) -> Records:
    from rispy import WokParser

    records = _closed_records(source, WokParser, "PT ", "ER")
    references = string_lists([fields.pop("CR", []) for fields in records])
    table = string_table([{"TI": "", **_joined(fields, _WOS_LISTS)} for fields in records])
    return Records(table.append_column("CR", references) if records else table)


def read_web_of_science_tabs(source: Source) -> Records:
    """Not quite TSV: a row may end in a tab, and quotes are plain text."""
    lines = _text(source).split("\n")
    names = lines[0].rstrip().split("\t")
    records = []
    for number, line in enumerate(lines, 1):
        cells = line.split("\t")
        if not line.strip() or cells[: len(names)] == names:
            continue
        if len(cells) < len(names) and number == len(lines):
            _note_cut(source)
        elif len(cells) < len(names) or any(cells[len(names) :]):
            raise ValueError(f"line {number} has {len(cells)} cells under a header of {len(names)}")
        else:
            records.append(dict(zip(names, cells, strict=False)))
    return Records(string_table(records))


def read_pubmed(source: Source) -> Records:
    from Bio import Medline

    entries = [Medline.read(filter(str.strip, text.split("\n"))) for text in _split(_text(source), "PMID-")]
    # No tag closes a record, but an article's last field is its source.
    if entries and not {"SO", "BTI"} & entries[-1].keys() and any("SO" in entry for entry in entries):
        entries.pop()
        _note_cut(source)
    records = []
    for entry in entries:
        record = _named(_joined(_as_fields(entry), _PUBMED_LISTS), _PUBMED_NAMES)
        doi = re.search(r"(\S+) \[doi\]", f"{record.get('AID', '')} {record.get('LID', '')}")
        records.append({**record, "doi": doi[1] if doi else ""})
    return Records(string_table(records))


def _closed_records(source: Source, parser: Any, opening: str, closing: str) -> list[Fields]:
    whole = _text(source)
    _require_openings(whole, opening, closing)
    texts = _split(whole, opening)
    if texts and not re.search(rf"(?m)^{closing}\s*$", texts[-1]):
        texts.pop()
        _note_cut(source)
    records = []
    for text in texts:
        lines = [*text.split("\n"), closing]
        # Left to its own tables, the parser keeps only the first value of most tags.
        tags = {line[:2]: line[:2] for line in lines}
        reader = parser(mapping=tags, list_tags=list(tags), delimiter_tags_mapping={}, skip_unknown_tags=True)
        records.append(_as_fields(reader.parse_lines(iter(lines))[0]))
    return records


def _text(source: Source) -> str:
    """Files that were joined into one leave their byte-order marks within it."""
    return re.sub(r"\r\n?", "\n", source.read_text().replace("\ufeff", ""))


def _split(text: str, opening: str) -> list[str]:
    return re.split(rf"(?m)^(?={opening})", text)[1:]


def _require_openings(text: str, opening: str, closing: str) -> None:
    """The parsers skip a record that was never opened."""
    is_open = False
    for mark in re.finditer(rf"(?m)^(?:({opening})|{closing.replace('  ', ' +')} *$)", text):
        if not mark[1] and not is_open:
            line = text.count("\n", 0, mark.start()) + 1
            raise ValueError(f"the record that ends on line {line} does not start with {opening.strip()!r}")
        is_open = bool(mark[1])


def _note_cut(source: Source) -> None:
    source.notes.append("left out the last record, which is cut off")


def _as_fields(entry: dict[str, str | list[str]]) -> Fields:
    lines = {tag: [value] if isinstance(value, str) else value for tag, value in entry.items() if tag.strip()}
    return {tag: [line.strip() for line in values if line.strip()] for tag, values in lines.items()}


def _joined(fields: Fields, lists: set[str]) -> dict[str, str]:
    return {tag: ("; " if tag in lists else " ").join(lines) for tag, lines in fields.items()}


def _named(record: dict[str, str], names: dict[str, tuple[str, ...]]) -> dict[str, str]:
    named = {name: next((record.pop(tag) for tag in tags if record.get(tag)), "") for name, tags in names.items()}
    return named | {tag: value for tag, value in record.items() if value}


def _doi_in(text: str) -> str:
    match = re.search(r"(?:^|\s|doi\.org/|doi:)(10\.\d{4,}/\S*[^\s;])", text)
    return match[1] if match else ""


def _pmid_in_ris(record: dict[str, str]) -> str:
    """A bare number is a PMID only if the database says so: each has numbers of its own."""
    database = f"{record.get('DB', '')} {record.get('DP', '')}".casefold()
    if "scopus" in database:
        number = record.get("C2", "")
    else:
        number = record["accession number"] if re.search("pubmed|medline|nlm", database) else ""
    return number if number.isdigit() else ""
