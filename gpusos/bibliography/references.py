"""Cited references: their parts, and which of them mean the same work. They are spelt in three ways:

Web of Science  Doe JA, 2001, J DATA, V12, P34, DOI 10.1234/abc
Scopus, older   Doe, J.A., Roe, B., A title (2001) J. Data, 12 (3), pp. 34-56
Scopus, newer   Doe J.A.; Roe B., A title, J Data, 12, 3, pp. 34-56, (2001)
"""

from collections import defaultdict
from string import ascii_lowercase

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpusos.base.buffers import pack
from gpusos.bibliography.fields import find_dois
from gpusos.bibliography.strings import byte_lengths, extract, null_unless, plain, ranks, rewritten, row_ranks
from gpusos.io.strings import EMPTY

Parts = dict[str, pa.Array]
NO_WORK = -1

_YEAR = r"(?P<year>(?:1[5-9]|20)\d\d)"
_INITIAL = r"[\w\x{C0}-\x{1FFF}\x{3040}-\x{D7FF}]"  # \pL would make the pattern several times slower
_WEB_OF_SCIENCE = (
    rf"^(?:(?P<author>[^,]*(?:, [^,\d]{{1,30}})?), )?{_YEAR}, (?P<source>[^,]+)"
    r"(?:, V(?P<volume>\w+)[^,]*)?(?:, [Pp](?P<page>\w+))?(?:, [^()]*|, DOI .*|\.)?$"
)
# In pieces, since RE2 finds a match quickly, but is slow to capture within a long one.
_NEWER_END = rf"(?:, (?P<volume>\d+)(?:, [^,]{{1,12}}?)??)?(?:, pp?\. (?P<page>\w+)[^,]*)?, \({_YEAR}\)\.?$"
_NEWER_START = r"^(?:(?P<author>[^,;]+ [^,; ]{1,8})(?:; [^,]+)?, )?(?:(?P<title>.*), )?(?P<source>.*)$"
_OLDER_SCOPUS = (
    rf"^(?:(?P<author>[^,]+, {_INITIAL})[^, ]{{0,8}}, (?:[^,]+, {_INITIAL}[^, ]{{0,8}}, )*)?"
    rf"(?P<title>.*?)\({_YEAR}\),? ?(?P<source>[^,]*)(?P<place>.*)"
)
_REST_OF_JOURNAL = r"^(?:, [^,\d]+){1,2}(, \d[^,]*, pp?\. )"  # of a name that holds commas
_OLDER_PLACE = r"^(?:, (?:[Vv]ol\. )?(?P<volume>\d+)[^,]*)?(?:, pp?\. (?P<page>\w+))?"
# The surname and the first initial, which are the same in "Doe JA", "DOE J", "Doe J. A." and "Doe Jane".
_NAME = r"^(.*?[^ .-][ .-]+[^ .-])(?:[ .-]+[^ .-])*[^ .-]*[ .-]*$"
_ODD_SPACE = r"[\s\pZ]{2,}|[^\S ]|[^\PZ ]"
_PLACEHOLDERS = pack(["", "anonymous", "notitlecaptured", "anonymousnotitlecaptured", "na"])
_MISQUOTED = (r"(?i)(\w{3})s\b", r"\1"), ("(?i)ll", "l")  # plurals, and "modelling"
_TITLE_LETTERS = 24  # enough to tell titles apart, while subtitles are often left out


def parse(texts: pa.Array) -> pa.RecordBatch:
    """A row for each text. But for the DOI, each part is in `plain` letters and digits, or "" if it is not known.

    author  The first author's surname and first initial.
    source  The journal or book, or the whole reference if it has none of the known forms. A placeholder has none.
    page    The first page, of a work in a volume: a page of a book is only the place that was quoted.
    title   Without the letters that those who cite it often get wrong.
    """
    texts = pc.replace_substring_regex(pc.utf8_trim_whitespace(texts), _ODD_SPACE, " ")
    *others, title = _parts(texts)
    author, year, source, volume, page = map(plain, others)
    source = pc.if_else(pc.equal(source, EMPTY), plain(title), source)
    unknown = pc.equal(source, EMPTY)
    source = pc.replace_with_mask(source, unknown, plain(texts.filter(unknown)))
    parts = {
        "doi": find_dois(texts),
        "author": _without_placeholders(author),
        "year": year,
        "source": _without_placeholders(source),
        "volume": volume,
        "page": pc.if_else(pc.equal(volume, EMPTY), EMPTY, pc.ascii_ltrim(page, ascii_lowercase)),  # D480 is 480
        "title": plain(rewritten(title, *_MISQUOTED)),
    }
    return pa.record_batch(parts)


def _parts(texts: pa.Array) -> list[pa.Array]:
    """The parts of each text, by the first style that fits it."""
    styles = []
    for style in (_newer_scopus, _web_of_science, _older_scopus):
        styles.append(style(texts))
        texts = null_unless(styles[-1]["year"].is_null(), texts)
    names = ("author", "year", "source", "volume", "page", "title")
    return [pc.coalesce(*(parts[name] for parts in styles if name in parts), EMPTY) for name in names]


def _newer_scopus(texts: pa.Array) -> Parts:
    ends = extract(texts, _NEWER_END)
    starts = pc.replace_substring_regex(null_unless(ends["year"].is_valid(), texts), _NEWER_END, "")
    return _with_short_author(ends | extract(starts, _NEWER_START))


def _web_of_science(texts: pa.Array) -> Parts:
    return _with_short_author(extract(texts, _WEB_OF_SCIENCE))


def _older_scopus(texts: pa.Array) -> Parts:
    parts = extract(texts, _OLDER_SCOPUS)
    return parts | extract(pc.replace_substring_regex(parts["place"], _REST_OF_JOURNAL, r"\1"), _OLDER_PLACE)


def _with_short_author(parts: Parts) -> Parts:
    return parts | {"author": rewritten(parts["author"], (",", ""), (_NAME, r"\1"))}


def _without_placeholders(strings: pa.Array) -> pa.Array:
    return pc.if_else(pc.is_in(strings, _PLACEHOLDERS), EMPTY, strings)


def identify(references: pa.RecordBatch) -> np.ndarray:
    """For each parsed reference, the row of the fullest one to the same work, whatever their order; or `NO_WORK`.

    A DOI settles it. A reference without one joins the only work that it can mean. That has the same first author and
    year, and the same volume and page; or else the same long title, with the volume or the page; or else the same
    source, and no other volume, page or title.
    """
    titles = references["title"]
    parts = np.array([ranks(column) for column in references.columns])
    doi, source = (parts[references.schema.names.index(name)] for name in ("doi", "source"))
    fullest_first = row_ranks(doi == 0, (parts == 0).sum(axis=0), *parts)
    _, distinct = np.unique(fullest_first, return_index=True)
    named = dict(zip(references.schema.names, parts[:, distinct], strict=True))
    named["title"] = named["title"] * (byte_lengths(titles) >= _TITLE_LETTERS)[distinct]
    works = _works(**named, opening=ranks(pc.utf8_slice_codeunits(titles, 0, _TITLE_LETTERS))[distinct])
    return np.where((doi > 0) | (source > 0), distinct[works[fullest_first]], NO_WORK)


def _works(
    doi: np.ndarray,
    author: np.ndarray,
    year: np.ndarray,
    source: np.ndarray,
    volume: np.ndarray,
    page: np.ndarray,
    title: np.ndarray,
    opening: np.ndarray,
) -> np.ndarray:
    """The first row of each row's work. The rows are distinct, the fullest come first, and 0 is an unknown part."""
    rows = np.arange(len(doi))
    _, first, same_doi = np.unique(doi, return_index=True, return_inverse=True)
    works = np.where(doi > 0, first[same_doi], rows)

    # Databases abbreviate a journal differently, but agree on the volume and page. An unknown place equals no other.
    places = row_ranks(author, year, volume, page, np.where((author > 0) & (page > 0), 0, rows + 1))
    titles = row_ranks(author, year, title, np.where((author > 0) & (title > 0), 0, rows + 1))
    sources = row_ranks(author, year, source)
    is_open = (doi == 0) & (source > 0)
    # Most references share no key with one that lacks a DOI. Only the others are taken one by one.
    keys = places, titles, sources
    contested = np.flatnonzero(np.any([_is_shared(key, is_open) for key in keys], axis=0) & (is_open | (doi > 0)))
    details = np.column_stack([volume, page, opening])
    at_place: dict[int, set[int]] = defaultdict(set)
    in_source: dict[int, dict[int, list[int]]] = defaultdict(dict)  # the works in it, with their details
    titled: dict[int, dict[int, list[int]]] = defaultdict(dict)
    for row, place, name, where in zip(*(column[contested].tolist() for column in (rows, *keys)), strict=True):
        if is_open[row]:
            own = details[row].tolist()
            matches = (
                at_place[place]
                or {work for work, known in titled[name].items() if _differences(own[:2], known[:2]) < 2}
                or {work for work, known in in_source[where].items() if not _differences(own, known)}
            )
            if len(matches) == 1:
                (works[row],) = matches
        work = int(works[row])
        at_place[place].add(work)
        titled[name][work] = in_source[where][work] = details[work].tolist()
    return works


def _is_shared(keys: np.ndarray, is_open: np.ndarray) -> np.ndarray:
    """Whether each row's key belongs to several rows, of which one is open."""
    return ((np.bincount(keys) > 1) & (np.bincount(keys, is_open) > 0))[keys]


def _differences(one: list[int], other: list[int]) -> int:
    return sum(0 != mine != theirs != 0 for mine, theirs in zip(one, other, strict=True))
