"""The same columns for every database and reference manager, whatever it calls them."""

import json
from collections.abc import Sequence
from functools import reduce
from typing import Any, TypeAlias

import pyarrow as pa
import pyarrow.compute as pc

from gpusos.collection import Collection
from gpusos.io.boilerplate import PLACEHOLDER
from gpusos.io.columns import ID_NAMES, TEXT_NAMES, TITLE_NAMES, as_string_column, as_strings, is_list
from gpusos.io.references import split_references
from gpusos.io.source import Source, plain_name, printable
from gpusos.io.strings import EMPTY, lines_of, string_array, string_lists, string_scalar

COMMON_COLUMNS = (
    *("title", "abstract", "keywords", "year", "doi", "references", "accessions"),
    *("authors", "journal", "volume", "issue", "pages", "citations", "type", "source_file"),
)
EXPORTED_BY = b"gpusos.exported_by"  # in a column's metadata: its database, or nothing for a column of the user's

Column: TypeAlias = pa.Array | pa.ChunkedArray

# The columns that may hold each field, as `plain_name` spells them, in order of preference. A dot leads into JSON.
NAMES = {
    "title": (*TITLE_NAMES, "title primary", "primary title", "display name"),
    "abstract": ("abstract", *TEXT_NAMES, "abstract inverted index"),
    "keywords": (
        *("keywords", "author keywords", "manual tags", "keyword", "keywords.display name"),
        *("index keywords", "keywords plus", "mesh terms"),
    ),
    "year": ("year", "publication year", "pubyear", "pub year"),
    "date": ("issued", "publication date", "date published", "date"),
    "doi": ("doi", "item doi"),
    "references": ("references", "cited references", "referenced works"),
    "accessions": ("accessions", "accession number"),
    "authors": (
        *("authors", "author", "author/s", "author(s)", "author names", "authors, primary", "primary authors"),
        "authorships.author.display name",
    ),
    "journal": (
        *("journal", "source title", "publication title", "journal/book", "journal name", "journal title"),
        *("journaltitle", "periodical full", "periodical abbrev", "secondary title", "container-title", "booktitle"),
        *("primary location.source.display name", "primary location display name", "venue"),
    ),
    "volume": ("volume", "journal volume", "vol", "biblio.volume", "biblio volume"),
    "issue": ("issue", "issue number", "journal issue", "number", "biblio.issue", "biblio issue"),
    "pages": ("pages", "pagination", "page"),
    "first page": ("page start", "start page", "first page", "biblio.first page", "biblio first page"),
    "last page": ("page end", "end page", "last page", "other pages", "biblio.last page", "biblio last page"),
    "citations": (
        *("citations", "cited by", "times cited", "times cited, wos core", "times cited, all databases"),
        *("cited by count", "citing works count", "citation count", "article citation count"),
    ),
    "type": ("type", "document type", "item type", "reference type", "publication type", "content type", "entry type"),
    "source_file": ("source file",),
    "UT": ("ut", "ut (unique wos id)", "ut (unique id)"),
    "EID": ("eid",),
    "PMID": ("pmid", "pubmed id", "ids.pmid"),
    "notes": ("url", "link", "accession number", "unique id", "extra", "note"),
    "remarks": ("extra", "note", "n1"),  # in RIS, these name the PMIDs of comments on a paper
    "key": ("citation key", "key", "publication id", "lens id", "ref id", "record number"),
}
# Web of Science's tags, which head its plain text and its tables alike.
_TAGS = {"TI": "title", "AB": "abstract", "DE": "keywords", "ID": "keywords plus", "PY": "year", "DI": "doi"}
_TAGS |= {"CR": "references", "PM": "pmid", "AU": "authors", "SO": "journal", "VL": "volume", "IS": "issue"}
_TAGS |= {"BP": "start page", "EP": "end page", "TC": "citations", "DT": "type"}

# A table with all the columns of one of these sets is that database's export, or was made from one.
_SIGNATURES = {
    "Web of Science": ("pt+ut", "pt+af", "ut+c1", "ut+em", "ut (unique wos id)", "ut (unique id)"),
    "Scopus": ("eid+source", "eid+source title", "author(s) id", "authors with affiliations", "correspondence address"),
    "PubMed": ("pmid+own", "pmid+stat", "pmid+ad", "journal/book+first author"),
    "RIS": ("ty",),
    "BibTeX": ("entry type",),
    "Zotero": ("key+abstract note", "key+item type"),
    "EndNote": ("reference type+secondary title", "reference type+author address"),
    "Rayyan": ("key+pubmed id+pmc id",),
    "RefWorks": ("title primary", "authors, primary", "periodical full"),
    "Dimensions": ("publication id+pubyear", "dimensions url"),
    "Lens": ("lens id",),
    "OpenAlex": ("display name+publication year", "referenced works", "authorships.author.display name"),
    "Embase": ("author names+author addresses",),
    "IEEE": ("document title+author affiliations",),
}
_BETWEEN_AUTHORS = {"Scopus": (r"\., ", ".; "), "PubMed": (", ", "; "), "OpenAlex": (r"\|", "; ")}

# Anything else in such a column ("-", "N/A", 0) would make duplicates of all the records that share it.
_NUMBERS = {"UT": r"(?P<found>\S*\d{4}\S*)", "EID": r"(?P<found>2-s2\.0-\d+)", "PMID": r"(?P<found>[1-9]\d*)"}
# Reference managers keep accession numbers in links and remarks, and databases their counts.
_NUMBERS_IN_NOTES = {
    "UT": r"\b(?P<found>(?:WOS|ISI):[A-Z0-9]{15})\b",
    "EID": r"\b(?P<found>2-s2\.0-\d+)",
    "PMID": r"(?:PMID: ?|pubmed\.ncbi\.nlm\.nih\.gov/|/pubmed/)(?P<found>\d+)",
}
_CITATIONS_IN_NOTES = r"(?i)\b(?:cited by(?: \(since \d+\))?|times cited[a-z ]*) *:? *(?P<found>\d+)"
_ANOTHER_PAPERS_PMID = r"\b(?:on|to|of|in|[Ss]ee) PMID"  # "Comment on PMID: 123"
_PUBMED_CITATION = r"\d{4}[^;.]*;(?P<volume>[^(:.]*)(?:\((?P<issue>[^)]*)\))?(?::(?P<pages>[^ .]*))?"
_ACCESSION = r"\b(?:UT|EID|PMID):[^\s;]+"
_WHOLE_NUMBER = r"^(\d+)\.0$"  # as pandas writes it in a column that has gaps
_YEAR = r"(?:^|\D)(?P<found>[12]\d{3})"
_DOI_PREFIX = r"(?i)^(?:https?://(?:dx\.)?doi\.org/|doi:\s*)"
_MISSING, _NEW_LINE = string_scalar("NA"), string_scalar("\n")  # R writes NA in an empty cell


def own_columns(collection: Collection) -> list[str]:
    """The names of the columns that come from a user's own table, other than the common ones.

    Exports hold addresses and remarks that their user has never seen, so none of their columns is listed. A table that
    was written from exports and a user's table together counts as an export.

    Parameters
    ----------
    collection : Collection
        From any inputs, or from a saved model.

    Returns
    -------
    list of str
        In the order of `collection.columns`. The columns of the ids and the texts are among them.

    Examples
    --------
    >>> import pyarrow as pa
    >>> own_columns(gpusos.Collection(["1"], columns=pa.table({"title": ["Owls"], "topic": ["birds"]})))
    ['topic']
    """
    named = zip(collection.columns.column_names, exporters(collection.columns), strict=True)
    return [name for name, database in named if not database and name not in COMMON_COLUMNS]


def exporters(table: pa.Table) -> list[str]:
    """For each column, the database that it comes from, or "". Without a mark, the names of all the columns tell."""
    unmarked = _database_of(table).encode() if "accessions" in table.column_names else b""
    return [(field.metadata or {}).get(EXPORTED_BY, unmarked).decode() for field in table.schema]


def marked(columns: Sequence[Column], names: Sequence[str], databases: Sequence[str]) -> pa.Table:
    """A table whose columns remember their `exporters`."""
    described = zip(names, columns, databases, strict=True)
    fields = [pa.field(name, column.type, metadata={EXPORTED_BY: database}) for name, column, database in described]
    return pa.Table.from_arrays(columns, schema=pa.schema(fields))


def _database_of(table: pa.Table) -> str:
    names = set(map(plain_name, table.column_names))
    return ", ".join(
        database
        for database, signatures in _SIGNATURES.items()
        if any(names >= set(signature.split("+")) for signature in signatures)
        or any(name.endswith(f" ({database})") for name in table.column_names)  # as joining renames a tag
    )


def with_common_columns(table: pa.Table, source: Source, database: str = "") -> pa.Table:
    """A table of publications with the common columns first. Other tables are unchanged.

    A reader that knows its `database` has already put the authors in order.
    """
    names = set(table.column_names)
    if "TI" in names and "title" not in names and names & {"UT", "PT"}:
        table, database = table.rename_columns([_TAGS.get(name, name) for name in table.column_names]), "Web of Science"
    is_ours = not database and names >= set(COMMON_COLUMNS)
    has_author_lists, database = bool(database) or is_ours, database or _database_of(table)
    fields = _Fields(table, is_ours)
    if not fields.are_publications(database):
        return table

    numbers = fields.accession_numbers()
    common = fields.common(numbers, source)
    if not has_author_lists:
        common["authors"] = _author_lists(common["authors"], database)
    ids = reduce(_or_else, numbers.values(), fields.values("key"))
    if pc.not_equal(ids, EMPTY).true_count and not set(ID_NAMES) & set(fields.names):
        common = {"id": ids, **common}
    if missing := pc.sum(pc.equal(common["abstract"], EMPTY)).as_py():
        source.remarks.append(f"{missing:,} without an abstract")

    columns, names_kept = list(common.values()), list(common)
    replaced = {fields.names.index(plain): name for name in common if (plain := plain_name(name)) in fields.names}
    for position, (name, column) in enumerate(zip(table.column_names, table.columns, strict=True)):
        if position in replaced:  # of two columns with one name the second stays, to be refused if it is needed
            if not _says_more(column, replaced[position], common[replaced[position]], database):
                continue
            while name == table.column_names[position] or name in names:
                name = f"original {name}"
        if not (is_ours and name.startswith("more references")):  # we spread them, and have joined them
            columns.append(column)
            names_kept.append(name)
    return marked(columns, names_kept, [database] * len(columns))


def _says_more(column: Column, name: str, common: Column, database: str) -> bool:
    """Whether a column holds more than the common one that takes its name, as "in press" does under `year`."""
    if name == "accessions":
        return pc.not_equal(_replace(rf"{_ACCESSION}|[•;\s]", "", _strings(column)), EMPTY).true_count > 0
    if database or name in ("title", "abstract", "doi", "pages", "references"):  # these are only respelt
        return False
    before = _replace(_WHOLE_NUMBER, r"\1", _strings(column))
    return pc.and_(pc.not_equal(before, EMPTY), pc.not_equal(before, common)).true_count > 0


class _Fields:
    """A table's columns, by what they mean. In a table that we wrote, a common column is all there is to know."""

    def __init__(self, table: pa.Table, is_ours: bool) -> None:
        self.table, self.is_ours = table, is_ours
        self.names = list(map(plain_name, table.column_names))

    def _present(self, field: str) -> list[str]:
        if self.is_ours:
            return [plain_name(field)] if plain_name(field) in self.names else []
        nested = [name for name, own in zip(self.names, self.table.schema, strict=True) if pa.types.is_nested(own.type)]
        return [name for name in dict.fromkeys(NAMES[field]) if name in self.names or name.partition(".")[0] in nested]

    def _column(self, name: str) -> Column:
        if name == "abstract inverted index":
            return string_array(map(_uninverted, self.table[self.names.index(name)].to_pylist()))
        if name in self.names:
            return self.table[self.names.index(name)]
        outer, *path = name.replace(" ", "_").split(".")
        return string_array(spelt(value, path) for value in self._column(plain_name(outer)).to_pylist())

    def are_publications(self, database: str) -> bool:
        has = {field for field in NAMES if self._present(field)}
        is_cited = has & {"doi", "references", *_NUMBERS} or ("title" in has and "journal" in has)
        is_cited = is_cited or has >= {"title", "authors", "year"} or has >= {"title", "volume", "pages"}
        return bool(has & {"title", "abstract"} and (is_cited or database))

    def values(self, field: str) -> pa.Array:
        """For each record, the first value that any of the field's columns has."""
        found = [_strings(self._column(name)) for name in self._present(field)]
        return reduce(_or_else, found) if found else pa.repeat(EMPTY, len(self.table))

    def _text(self, field: str) -> Column:
        """These columns are the bulk of a file, so they are not copied."""
        if not (present := self._present(field)):
            return pa.repeat(EMPTY, len(self.table))
        column = as_string_column(pa.table({present[0]: self._column(present[0])}), present[0])
        return column.cast(pa.large_string()).fill_null(EMPTY)

    def _joined(self, field: str) -> pa.Array:
        notes = [_strings(self._column(name)) for name in self._present(field)]
        return pc.binary_join_element_wise(*notes, _NEW_LINE) if notes else pa.repeat(EMPTY, len(self.table))

    def accession_numbers(self) -> dict[str, pa.Array]:
        """For each database, the records' numbers in it."""
        notes = _replace(_ANOTHER_PAPERS_PMID, "", self._joined("notes"))
        numbers = {}
        for kind, pattern in _NUMBERS.items():
            found = _or_else(_search(pattern, self.values(kind)), _search(_NUMBERS_IN_NOTES[kind], notes))
            numbers[kind] = pc.replace_substring(found, "ISI:", "WOS:")
        return numbers

    def common(self, numbers: dict[str, pa.Array], source: Source) -> dict[str, Column]:
        found = {name: self.values(name) for name in ("keywords", "authors", "journal", "type")}
        found["volume"], found["issue"] = self._numbers("volume"), self._numbers("issue")
        found["title"], abstracts = self._text("title"), self._text("abstract")
        is_placeholder = pc.match_substring_regex(abstracts, f"^NA$|{PLACEHOLDER}")
        found["abstract"] = (
            pc.if_else(is_placeholder, EMPTY, abstracts) if pc.any(is_placeholder).as_py() else abstracts
        )
        found["year"] = _or_else(_search(_YEAR, self.values("year")), _search(_YEAR, self.values("date")))
        found["doi"] = _replace(_DOI_PREFIX, "", self.values("doi"))
        found["references"], found["accessions"] = self._references(), self._accessions(numbers)
        found["pages"] = _or_else(self._pages("pages"), self._page_range())
        counts = _search(r"^(?P<found>\d+)$", _replace(r",(\d{3})", r"\1", self._numbers("citations")))
        found["citations"] = _or_else(counts, _search(_CITATIONS_IN_NOTES, self._joined("remarks")))
        here = pa.repeat(string_scalar(printable(source.name)), len(self.table))
        found["source_file"] = _or_else(self.values("source_file"), here)
        if {"citation", "journal/book"} <= set(self.names) and not self.is_ours:
            parts = pc.extract_regex(_strings(self._column("citation")), _PUBMED_CITATION).flatten()
            for name, part in zip(("volume", "issue", "pages"), parts, strict=True):
                found[name] = _or_else(found[name], part.fill_null(EMPTY))
        if "keywords.display name" in self.names:
            found["keywords"] = _replace(r"\|", "; ", found["keywords"])
        return {name: found[name] for name in COMMON_COLUMNS}

    def _numbers(self, field: str) -> pa.Array:
        return _replace(_WHOLE_NUMBER, r"\1", self.values(field))

    def _pages(self, field: str) -> pa.Array:
        return _replace(r"\s*[-–—‐]+\s*", "-", self._numbers(field))

    def _page_range(self) -> pa.Array:
        """The first page may be a whole range already."""
        first, last = self._pages("first page"), self._pages("last page")
        is_whole = pc.or_(pc.match_substring_regex(first, "^$|-"), pc.or_(pc.equal(last, EMPTY), pc.equal(last, first)))
        return pc.if_else(is_whole, first, pc.binary_join_element_wise(first, last, string_scalar("-")))

    def _references(self) -> Column:
        present = self._present("references")
        if not present:
            return lines_of(self.values("references"))
        if is_list((lists := self._column(present[0])).type):
            return _lists_of(lists)
        if present == ["referenced works"]:
            return lines_of(_replace("[|;,]", "\n", _replace(r"[\[\]'\"]", "", self.values("references"))))
        more = (_strings(self._column(name)) for name in self.names if name.startswith("more references"))
        return split_references(pc.binary_join_element_wise(self.values("references"), *more, _NEW_LINE).to_pylist())

    def _accessions(self, numbers: dict[str, pa.Array]) -> Column:
        """For each record, a list of its numbers, each after the name of its database."""
        named = [_replace(r"^.", rf"{kind}:\0", own) for kind, own in numbers.items()]
        found = lines_of(pc.binary_join_element_wise(*named, _NEW_LINE))
        listed = _known_accessions(self.values("accessions"))
        return pc.if_else(pc.less(pc.list_value_length(listed), pc.list_value_length(found)), found, listed)


def _author_lists(authors: pa.Array, database: str) -> pa.Array:
    """Where no semicolon parts the names yet, the database's separator does, or else BibTeX's."""
    lists = _replace(*_BETWEEN_AUTHORS.get(database, (" and ", "; ")), authors)
    lists = _replace(r"; (Jr\.?|Sr\.?|II|III)(;|$)", r", \1\2", lists)
    lists = pc.if_else(pc.match_substring(authors, ";"), _replace(r"\s*;\s*", "; ", authors), lists)
    return _replace(r"; $|^\[No author name available\]$" + (r"|\.$" if database == "PubMed" else ""), "", lists)


def _strings(column: Column) -> pa.Array:
    """Any column as strings without space around them."""
    if pa.types.is_nested(column.type):
        texts = string_array(map(spelt, column.to_pylist()))
    else:
        texts = as_strings(pa.table({"": column}), "")
    texts = pc.utf8_trim_whitespace(texts)
    return pc.if_else(pc.equal(texts, _MISSING), EMPTY, texts)


def spelt(value: Any, path: Sequence[str] = ()) -> str:
    """A value of JSON, or what the path leads to within it. An object that has a name stands for that name."""
    if isinstance(value, list):
        return "; ".join(filter(None, (spelt(item, path) for item in value)))
    if path:
        return spelt(value.get(path[0]), path[1:]) if isinstance(value, dict) else ""
    if isinstance(value, dict):
        name = value.get("display_name") or value.get("name") or spelt([value.get("family"), value.get("given")])
        return str(name or value).replace("; ", ", ")
    return "" if value is None else str(value)


def _uninverted(index: Any) -> str:
    """OpenAlex gives an abstract as the positions of each word."""
    try:
        places = json.loads(index) if isinstance(index, str) else index or {}
        return " ".join(word for _, word in sorted((at, word) for word in places for at in places[word] or []))
    except (ValueError, TypeError):
        return ""


def _lists_of(column: Column) -> Column:
    """Lists of strings, none of them empty."""
    if column.type == pa.large_list(pa.large_string()) and not column.null_count:
        items = pc.list_flatten(column)
        if not items.null_count and not pc.any(pc.equal(items, EMPTY)).as_py():
            return column
    return string_lists([list(map(str, filter(None, items or []))) for items in column.to_pylist()])


def _known_accessions(texts: pa.Array) -> pa.Array:
    """A user's column of this name may hold anything, such as the numbers of genes."""
    return lines_of(_replace(rf"({_ACCESSION})|[^\s;]+|;", "\\1\n", texts))


def _or_else(texts: pa.Array, others: pa.Array) -> pa.Array:
    return pc.if_else(pc.equal(texts, EMPTY), others, texts)


def _replace(pattern: str, replacement: str, texts: pa.Array) -> pa.Array:
    if not pc.match_substring_regex(texts, pattern).true_count:  # much faster, and the usual case
        return texts
    return pc.replace_substring_regex(texts, pattern, replacement)


def _search(pattern: str, texts: pa.Array) -> pa.Array:
    """What the pattern's group matches in each text, if anything."""
    return pc.extract_regex(texts, pattern).flatten()[0].fill_null(EMPTY)
