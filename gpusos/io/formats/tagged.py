"""RIS, PubMed and Web of Science, in which a tag starts a field that runs on to the next tag."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import pyarrow as pa

from gpusos.base.errors import InputError
from gpusos.io.source import Parsed, Source
from gpusos.io.strings import lines_of, string_table

Fields = dict[str, str]  # under each tag, its lines as the file has them


@dataclass(frozen=True)
class Dialect:
    tag: str  # a pattern without groups, for the start of a line
    separator: str  # a pattern for what stands between a tag and its value
    opening: str  # the start of a record's first line
    closing: str | None  # the tag that follows a record
    lists: frozenset[str]  # under these tags a line is an item; under the others, lines are one wrapped text

    def records(
        self, text: str, source: Source, is_whole: Callable[[Fields], bool] = lambda fields: False
    ) -> Iterator[Fields]:
        """`is_whole` judges a last record that no tag closes."""
        pattern = re.compile(rf"(?m)^({self.tag}){self.separator}(.*+(?:\n(?!{self.tag}).*+)*+)")
        first_tag = self.opening.rstrip(" -")
        pairs: list[tuple[str, str]] = []
        for field in pattern.finditer(text):
            tag, value = field.groups()
            if tag == first_tag:
                if pairs:
                    yield _fields(pairs)
                pairs = [(tag, value)]
            elif tag == self.closing:
                if not pairs:
                    line = text.count("\n", 0, field.start()) + 1
                    raise InputError(f"the record that ends on line {line} does not start with {self.opening!r}")
                yield _fields(pairs)
                pairs = []
            elif pairs:
                pairs.append((tag, value))
        if pairs and is_whole(_fields(pairs)):
            yield _fields(pairs)
        elif pairs:
            source.note_cut()

    def unwrapped(self, fields: Fields) -> dict[str, str]:
        """Each value on one line."""
        return {tag: self._joined(tag, value) if "\n" in value else value.strip() for tag, value in fields.items()}

    def _joined(self, tag: str, value: str) -> str:
        return ("; " if tag in self.lists else " ").join(filter(None, map(str.strip, value.split("\n"))))


def _fields(pairs: list[tuple[str, str]]) -> Fields:
    fields = dict(pairs)
    if len(fields) == len(pairs):
        return fields
    repeated: dict[str, list[str]] = {}
    for tag, value in pairs:
        repeated.setdefault(tag, []).append(value)
    return {tag: "\n".join(values) for tag, values in repeated.items()}


_RIS = Dialect(
    tag="[A-Z][A-Z0-9](?=  [-–—])|ER(?= - *$)",
    separator=" +.",
    opening="TY  -",
    closing="ER",
    lists=frozenset({"AU", "A1", "A2", "A3", "AD", "KW", "UR"}),
)
_PUBMED = Dialect(
    tag="(?=.{4}[-–—])[A-Z][A-Z0-9]+(?= *[-–—])",
    separator=" *+.",
    opening="PMID-",
    closing=None,
    lists=frozenset({"AU", "FAU", "AD", "OT", "MH", "PT", "AID", "CN", "GR", "RN", "PHST"}),
)
_WEB_OF_SCIENCE = Dialect(
    tag=r"[A-Z][A-Z0-9](?!\S)",
    separator="",
    opening="PT",
    closing="ER",
    lists=frozenset({"AU", "AF", "BA", "BE", "BF", "C1"}),
)

# The common name of a field, and the tags that may hold it, in order of preference.
_RIS_NAMES = {
    "title": ("TI", "T1", "CT", "BT"),
    "abstract": ("AB", "N2"),
    "keywords": ("KW",),
    "year": ("PY", "Y1", "DA"),
    "doi": ("DO", "DI"),
    "authors": ("AU", "A1"),
    "journal": ("JF", "T2", "JO", "JA", "J2", "BT"),
    "volume": ("VL", "VO"),
    "issue": ("IS", "CP"),
    "start page": ("SP",),
    "end page": ("EP",),
    "url": ("UR",),
    "accession number": ("AN",),
    "key": ("ID",),
}
_PUBMED_NAMES = {"title": ("TI", "BTI", "TT"), "abstract": ("AB", "OAB"), "keywords": ("OT", "MH"), "year": ("DP",)}
_PUBMED_NAMES |= {"authors": ("FAU", "AU", "CN"), "journal": ("JT", "TA", "BTI"), "volume": ("VI",), "issue": ("IP",)}
_PUBMED_NAMES |= {"pages": ("PG",), "type": ("PT",)}


def read_ris(source: Source) -> Parsed:
    return Parsed(string_table(map(_ris_record, _RIS.records(_text(source), source))), database="RIS")


def _ris_record(fields: Fields) -> dict[str, str]:
    # Scopus lists the cited references as the last of its notes, and so do we, with bullets.
    fields["N1"], *cited = re.split(r"(?m)(?:^|;) *References: ", fields.get("N1", ""), maxsplit=1)
    record = _named(_RIS.unwrapped(fields), _RIS_NAMES)
    record["references"] = " ".join("".join(cited).split()).replace(" • ", "\n• ")
    record["doi"] = record["doi"] or _doi_in(" ".join(record.get(tag, "") for tag in ("M3", "L3", "url")))
    kind = record.get("M3", "")  # Scopus's "Review" says more than "JOUR", but others put a DOI here
    record["type"] = record.pop("M3") if kind and not re.search(r"10\.\d{4}", kind) else record.get("TY", "")
    record["pmid"] = _pmid_in_ris(record)
    return record


def read_web_of_science(source: Source) -> Parsed:
    table = string_table(map(_web_of_science_record, _WEB_OF_SCIENCE.records(_text(source), source)))
    if not len(table):
        return Parsed(table)
    # The references are most of a file's lines, so Arrow splits them, and each batch is let go once it is split.
    cited, table = table["CR"].chunks, table.drop_columns("CR")
    return Parsed(table.append_column("CR", pa.chunked_array([lines_of(cited.pop(0)) for _ in range(len(cited))])))


def _web_of_science_record(fields: Fields) -> dict[str, str]:
    cited = fields.pop("CR", "")
    return {"TI": "", **_WEB_OF_SCIENCE.unwrapped(fields), "CR": cited}


def read_web_of_science_tabs(source: Source) -> Parsed:
    """Not quite TSV: a row may end in a tab, and quotes are plain text."""
    return Parsed(string_table(_tabbed_records(_text(source).split("\n"), source)))


def _tabbed_records(lines: list[str], source: Source) -> Iterator[dict[str, str]]:
    names = lines[0].rstrip().split("\t")
    for number, line in enumerate(lines, 1):
        if not line.strip() or (cells := line.split("\t"))[: len(names)] == names:
            continue
        if len(cells) < len(names) and number == len(lines):
            source.note_cut()
        elif len(cells) < len(names) or any(cells[len(names) :]):
            raise InputError(f"line {number} has {len(cells)} cells under a header of {len(names)}")
        else:
            yield dict(zip(names, cells, strict=False))


def read_pubmed(source: Source) -> Parsed:
    text = _text(source).replace(" \n", "\n").replace("\n      ", " ")  # here an item of a list may be wrapped too

    def is_whole(fields: Fields) -> bool:
        """No tag closes a record, but an article's last field is its source."""
        return "SO" in fields or "BTI" in fields or "\nSO  -" not in text

    return Parsed(string_table(map(_pubmed_record, _PUBMED.records(text, source, is_whole))), database="PubMed")


def _pubmed_record(fields: Fields) -> dict[str, str]:
    if "\n" in fields.get("DP", "").strip():  # two dates, so two records have run together
        number = fields["PMID"].strip()[:20]
        raise InputError(f"the record after PMID {number} does not start a line with 'PMID-'")
    record = _named(_PUBMED.unwrapped(fields), _PUBMED_NAMES)
    doi = re.search(r"(?<!\S)(\S++) +\[doi\]", f"{record.get('AID', '')} {record.get('LID', '')}")
    return {**record, "doi": doi[1] if doi else ""}


def _text(source: Source) -> str:
    """Files that were joined into one leave their byte-order marks, and web pages their no-break spaces."""
    text = source.read_text().replace("\ufeff", "").replace("\xa0", " ")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _named(record: dict[str, str], names: dict[str, tuple[str, ...]]) -> dict[str, str]:
    named = dict.fromkeys(names, "")
    for name, tags in names.items():
        for tag in tags:
            if record.get(tag):
                named[name] = record.pop(tag)
                break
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
