"""The same columns for every database and reference manager, whatever it calls them."""

from collections.abc import Sequence
from functools import reduce

import pyarrow as pa
import pyarrow.compute as pc

from gpusos.io.boilerplate import PLACEHOLDER
from gpusos.io.columns import ID_NAMES, TEXT_NAMES, TITLE_NAMES, as_string_column, as_strings, is_list
from gpusos.io.references import split_references
from gpusos.io.source import Source, plain_name
from gpusos.io.strings import EMPTY, lines_of, string_array, string_lists, string_scalar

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

# Anything else in such a column ("-", "N/A", 0) would make duplicates of all the records that share it.
_NUMBERS = {"UT": r"(?P<found>\S*\d{4}\S*)", "EID": r"(?P<found>2-s2\.0-\d+)", "PMID": r"(?P<found>[1-9]\d*)"}
# Reference managers keep accession numbers in links and remarks.
_NUMBERS_IN_LINKS = {
    "UT": r"\b(?P<found>(?:WOS|ISI):[A-Z0-9]{15})\b",
    "EID": r"\b(?P<found>2-s2\.0-\d+)",
    "PMID": r"(?:PMID: ?|pubmed\.ncbi\.nlm\.nih\.gov/|/pubmed/)(?P<found>\d+)",
}
_ANOTHER_PAPERS_PMID = r"\b(?:on|to|of|in|[Ss]ee) PMID"  # "Comment on PMID: 123"
_YEAR = r"(?:^|\D)(?P<found>[12]\d{3})"
_DOI_PREFIX = r"(?i)^(?:https?://(?:dx\.)?doi\.org/|doi:\s*)"
_MISSING, _NEW_LINE = string_scalar("NA"), string_scalar("\n")  # R writes NA in an empty cell


def with_common_columns(table: pa.Table, source: Source) -> pa.Table:
    """A table of publications with the common columns first, in place of any so named. Other tables are unchanged."""
    if {"TI", "UT"} <= set(table.column_names) or {"TI", "PT"} <= set(table.column_names):
        table = table.rename_columns([_TAGS.get(name, name) for name in table.column_names])
    fields = {field: _present(table, names) for field, names in _NAMES.items()}
    has_text = fields["title"] or fields["abstract"]
    if not has_text or not any(fields[field] for field in ("doi", "references", *_NUMBERS)):
        return table

    numbers = _accession_numbers(table, fields)
    common = {
        "title": _first_text(table, fields["title"]),
        "abstract": _without_placeholders(_first_text(table, fields["abstract"])),
        "keywords": _first_values(table, fields["keywords"]),
        "year": _search(_YEAR, _first_values(table, fields["year"])),
        "doi": pc.replace_substring_regex(_first_values(table, fields["doi"]), _DOI_PREFIX, "", max_replacements=1),
        "references": _references(table, fields["references"]),
        "accessions": _accessions(numbers),
    }
    ids = reduce(_or_else, numbers.values(), _first_values(table, fields["key"]))
    if pc.not_equal(ids, EMPTY).true_count and not _present(table, ID_NAMES):
        common = {"id": ids, **common}
    if missing := pc.sum(pc.equal(common["abstract"], EMPTY)).as_py():
        source.remarks.append(f"{missing:,} without an abstract")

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


def _values(table: pa.Table, position: int) -> pa.Array:
    """Any column as strings without space around them."""
    column = table[position]
    if is_list(column.type):
        texts = string_array("; ".join(items) for items in _items(column))
    elif pa.types.is_nested(column.type):  # such as Crossref's dates
        texts = string_array("" if value is None else str(value) for value in column.to_pylist())
    else:
        texts = as_strings(table.select([position]), table.field(position).name)
    texts = pc.utf8_trim_whitespace(texts)
    return pc.if_else(pc.equal(texts, _MISSING), EMPTY, texts)


def _items(lists: pa.ChunkedArray) -> list[list[str]]:
    return [list(map(str, filter(None, items or []))) for items in lists.to_pylist()]


def _first_values(table: pa.Table, positions: list[int]) -> pa.Array:
    return reduce(_or_else, (_values(table, position) for position in positions), pa.repeat(EMPTY, table.num_rows))


def _or_else(texts: pa.Array, others: pa.Array) -> pa.Array:
    return pc.if_else(pc.equal(texts, EMPTY), others, texts)


def _references(table: pa.Table, positions: list[int]) -> pa.Array | pa.ChunkedArray:
    if not positions or not is_list(table.field(positions[0]).type):
        more = (_values(table, at) for at, name in enumerate(table.column_names) if name.startswith("more references"))
        cells = pc.binary_join_element_wise(_first_values(table, positions), *more, _NEW_LINE)
        return split_references(cells.to_pylist())
    lists = table[positions[0]]
    if lists.type == pa.large_list(pa.large_string()) and not lists.null_count:
        items = pc.list_flatten(lists)
        if not items.null_count and not pc.any(pc.equal(items, EMPTY)).as_py():
            return lists
    return string_lists(_items(lists))


def _accession_numbers(table: pa.Table, fields: dict[str, list[int]]) -> dict[str, pa.Array]:
    """For each database, the records' numbers in it."""
    places = [_values(table, position) for position in fields["links"]] or [pa.repeat(EMPTY, table.num_rows)]
    links = pc.replace_substring_regex(pc.binary_join_element_wise(*places, _NEW_LINE), _ANOTHER_PAPERS_PMID, "")
    numbers = {}
    for kind, pattern in _NUMBERS.items():
        found = _or_else(_search(pattern, _first_values(table, fields[kind])), _search(_NUMBERS_IN_LINKS[kind], links))
        numbers[kind] = pc.replace_substring(found, "ISI:", "WOS:")
    return numbers


def _accessions(numbers: dict[str, pa.Array]) -> pa.Array:
    """For each record, a list of its numbers, each after the name of its database."""
    named = [
        pc.if_else(pc.equal(own, EMPTY), EMPTY, pc.binary_join_element_wise(string_scalar(f"{kind}:"), own, EMPTY))
        for kind, own in numbers.items()
    ]
    return lines_of(pc.binary_join_element_wise(*named, _NEW_LINE))


def _search(pattern: str, texts: pa.Array) -> pa.Array:
    """What the pattern's group matches in each text, if anything."""
    return pc.extract_regex(texts, pattern).flatten()[0].fill_null(EMPTY)
