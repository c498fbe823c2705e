"""Cited references, taken apart. Databases write them in three ways:

Web of Science  Doe JA, 2001, J DATA, V12, P34, DOI 10.1234/abc
Scopus, older   Doe, J.A., Roe, B., A title (2001) J. Data, 12 (3), pp. 34-56
Scopus, newer   Doe J.A.; Roe B., A title, J Data, 12, 3, pp. 34-56, (2001)
"""

from string import ascii_lowercase

import pyarrow as pa
import pyarrow.compute as pc

from gpusos.base.buffers import pack
from gpusos.bibliography.fields import find_dois
from gpusos.bibliography.strings import extract, null_unless, plain
from gpusos.io.strings import EMPTY

Parts = dict[str, pa.Array]

_YEAR = r"(?P<year>(?:1[5-9]|20)\d\d)"
_INITIAL = r"[\w\x{C0}-\x{1FFF}\x{3040}-\x{D7FF}]"  # \pL would make the pattern several times slower
_WEB_OF_SCIENCE = (
    rf"^(?:(?P<author>[^,]*), )?{_YEAR}, (?P<source>[^,]+)"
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
_TITLE_LETTERS = 24  # enough to tell titles apart, while subtitles are often left out


def parse(texts: pa.Array) -> pa.RecordBatch:
    """A row for each text. But for the DOI, each part is in `plain` letters and digits, or "" if it is not known.

    author  The first author's surname and first initial.
    source  The journal or book, or the whole reference if it has none of the known forms. A placeholder has none.
    page    The first page, of a work in a volume: a page of a book is only the place that was quoted.
    """
    texts = pc.replace_substring_regex(pc.utf8_trim_whitespace(texts), _ODD_SPACE, " ")
    author, year, source, volume, page, title = map(plain, _parts(texts))
    source = pc.if_else(pc.equal(source, EMPTY), title, source)
    unknown = pc.equal(source, EMPTY)
    source = pc.replace_with_mask(source, unknown, plain(texts.filter(unknown)))
    parts = {
        "doi": find_dois(texts),
        "author": _without_placeholders(author),
        "year": year,
        "source": _without_placeholders(source),
        "volume": volume,
        "page": pc.if_else(pc.equal(volume, EMPTY), EMPTY, pc.ascii_ltrim(page, ascii_lowercase)),  # D480 is 480
        "title": pc.utf8_slice_codeunits(title, 0, _TITLE_LETTERS),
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
    return parts | {"author": pc.replace_substring_regex(parts["author"], _NAME, r"\1")}


def _without_placeholders(strings: pa.Array) -> pa.Array:
    return pc.if_else(pc.is_in(strings, _PLACEHOLDERS), EMPTY, strings)
