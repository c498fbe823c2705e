"""The same columns for every database and reference manager, whatever it calls them."""

import re
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from gpusos.base.phrases import counted
from gpusos.io.boilerplate import PLACEHOLDER
from gpusos.io.columns import ID_NAMES, TEXT_NAMES, TITLE_NAMES, as_string_column, as_strings, is_list
from gpusos.io.references import split_references
from gpusos.io.source import Source, plain_name
from gpusos.io.strings import EMPTY, string_array, string_lists

# As `plain_name` spells them, in order of preference.
_NAMES = {
    "title": TITLE_NAMES,
    "abstract": ("abstract", *TEXT_NAMES),
    "keywords": ("keywords", "author keywords", "manual tags", "keyword", "index keywords", "keywords plus"),
    "year": ("year", "publication year", "pubyear", "issued", "publication date", "date"),
    "doi": ("doi", "item doi"),
    "references": ("references", "cited references"),
    "UT": ("ut", "ut (unique wos id)", "ut (unique id)"),
    "EID": ("eid",),
    "PMID": ("pmid", "pubmed id"),
    "links": ("url", "link", "accession number", "unique id", "extra", "note"),
    "key": ("citation key", "key"),
}
# Web of Science's tags, which head its plain text and its tables alike.
_TAGS = {"TI": "title", "AB": "abstract", "DE": "keywords", "ID": "keywords plus", "PY": "year", "DI": "doi"}
_TAGS |= {"CR": "references", "PM": "pmid"}

# Reference managers keep accession numbers in links and remarks.
_ACCESSIONS = {
    "UT": re.compile(r"\b((?:WOS|ISI):[A-Z0-9]{15})\b"),
    "EID": re.compile(r"\b(2-s2\.0-\d+)"),
    # After such words, a PMID is another paper's: "Comment on PMID: 123".
    "PMID": re.compile(r"(?:(?<!\b(?:on|to|of|in) )(?<!\b[Ss]ee )PMID: ?|pubmed\.ncbi\.nlm\.nih\.gov/|/pubmed/)(\d+)"),
}
# Anything else in such a column ("-", "N/A", 0) would make duplicates of all the records that share it.
_NUMBERS = {"UT": re.compile(r"\S*\d{4}\S*"), "EID": re.compile(r"2-s2\.0-\d+"), "PMID": re.compile(r"[1-9]\d*")}
_YEAR = re.compile(r"(?<!\d)[12]\d{3}")
_DOI_PREFIX = re.compile(r"(?i)^(?:https?://(?:dx\.)?doi\.org/|doi:\s*)")
_MISSING = ("", "NA")  # R writes NA in an empty cell


def with_common_columns(table: pa.Table, source: Source) -> pa.Table:
    """A table of publications with the common columns first, in place of any so named. Other tables are unchanged."""
    if {"TI", "UT"} <= set(table.column_names) or {"TI", "PT"} <= set(table.column_names):
        table = table.rename_columns([_TAGS.get(name, name) for name in table.column_names])
    fields = {field: _present(table, names) for field, names in _NAMES.items()}
    has_text = fields["title"] or fields["abstract"]
    if not has_text or not any(fields[field] for field in ("doi", "references", *_ACCESSIONS)):
        return table

    numbers = _accession_numbers(table, fields)
    common = {
        "title": _first_text(table, fields["title"]),
        "abstract": _without_placeholders(_first_text(table, fields["abstract"])),
        "keywords": string_array(_first_values(table, fields["keywords"])),
        "year": string_array(_search(_YEAR, date) for date in _first_values(table, fields["year"])),
        "doi": string_array(_DOI_PREFIX.sub("", doi) for doi in _first_values(table, fields["doi"])),
        "references": string_lists(_references(table, fields["references"])),
        "accessions": string_lists([[f"{kind}:{number}" for kind, number in own.items()] for own in numbers]),
    }
    keys = _first_values(table, fields["key"])
    ids = [key or next(iter(own.values()), "") for key, own in zip(keys, numbers, strict=True)]
    if any(ids) and not _present(table, ID_NAMES):
        common = {"id": string_array(ids), **common}
    if missing := pc.sum(pc.equal(common["abstract"], EMPTY)).as_py():
        source.notes.append(f"{counted(missing, 'record')} without an abstract")

    # Of two columns with one name the second stays, to be refused if it is needed.
    replaced = {position for name in common for position in _present(table, [name])[:1]}
    others = table.select([position for position in range(table.num_columns) if position not in replaced])
    return pa.table([*common.values(), *others.columns], names=[*common, *others.column_names])


def _present(table: pa.Table, candidates: Sequence[str]) -> list[int]:
    names = list(map(plain_name, table.column_names))
    return [names.index(name) for name in dict.fromkeys(candidates) if name in names]


def _first_text(table: pa.Table, positions: list[int]) -> pa.Array | pa.ChunkedArray:
    """These columns are the bulk of a file, so they stay in Arrow."""
    if not positions:
        return pa.repeat(EMPTY, table.num_rows)
    column = as_string_column(table.select(positions[:1]), table.column_names[positions[0]])
    return column.cast(pa.large_string()).fill_null(EMPTY)


def _without_placeholders(abstracts: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    is_placeholder = pc.match_substring_regex(abstracts, f"^NA$|{PLACEHOLDER}")
    return pc.if_else(is_placeholder, EMPTY, abstracts) if pc.any(is_placeholder).as_py() else abstracts


def _values(table: pa.Table, position: int) -> list[str]:
    values = table[position].to_pylist()
    if is_list(table.field(position).type):
        values = ["; ".join(map(str, filter(None, items or []))) for items in values]
    elif pa.types.is_floating(table.field(position).type):  # how pandas keeps integers with gaps
        values = as_strings(table.select([position]), table.column_names[position]).to_pylist()
    texts = ("" if value is None else str(value).strip() for value in values)
    return ["" if text in _MISSING else text for text in texts]


def _first_values(table: pa.Table, positions: list[int]) -> list[str]:
    values = [""] * table.num_rows
    for position in positions:
        values = [earlier or value for earlier, value in zip(values, _values(table, position), strict=True)]
    return values


def _references(table: pa.Table, positions: list[int]) -> list[list[str]]:
    if positions and is_list(table.field(positions[0]).type):
        return [list(map(str, filter(None, items or []))) for items in table[positions[0]].to_pylist()]
    return split_references(_first_values(table, positions))


def _accession_numbers(table: pa.Table, fields: dict[str, list[int]]) -> list[dict[str, str]]:
    """For each record, its number in each database that gives it one."""
    numbers: list[dict[str, str]] = [{} for _ in range(table.num_rows)]
    links = [_values(table, position) for position in fields["links"]]
    for kind, pattern in _ACCESSIONS.items():
        for own, number, *places in zip(numbers, _first_values(table, fields[kind]), *links, strict=True):
            if number := _search(_NUMBERS[kind], number) or _search(pattern, "\n".join(places)):
                own[kind] = number.replace("ISI:", "WOS:")
    return numbers


def _search(pattern: re.Pattern[str], text: str) -> str:
    match = pattern.search(text)
    return match[pattern.groups] if match else ""
