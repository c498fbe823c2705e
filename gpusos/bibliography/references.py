"""One cited reference, taken apart. Databases write them in three ways:

Web of Science  Doe JA, 2001, J DATA, V12, P34, DOI 10.1234/abc
Scopus, older   Doe, J.A., Roe, B., A title (2001) J. Data, 12 (3), pp. 34-56
Scopus, newer   Doe J.A.; Roe B., A title, J Data, 12, 3, pp. 34-56, (2001)
"""

import re
import unicodedata
from string import ascii_lowercase
from typing import NamedTuple

from gpusos.bibliography.fields import find_doi

_YEAR = r"(?P<year>(?:1[5-9]|20)\d\d)"
_WEB_OF_SCIENCE = re.compile(
    rf"(?:(?P<author>[^,]*), )?{_YEAR}, (?P<source>[^,]+)"
    r"(?:, V(?P<volume>\w+)[^,]*)?(?:, [Pp](?P<page>\w+))?(?:, [^()]*|, DOI .*|\.)?"
)
_NEWER_SCOPUS = re.compile(
    r"(?P<names>.+?)(?:, (?P<volume>\d+)(?:, [^,]{1,12}?)??)?"
    rf"(?:, pp?\. (?P<page>\w+)[^,]*)?, \({_YEAR}\)\.?"
)
_OLDER_SCOPUS = re.compile(
    r"(?:(?P<surname>[^,]+), (?P<initial>\w)[^, ]{0,8}, (?:[^,]+, \w[^, ]{0,8}, )*)?"
    rf"(?P<title>.*?)\({_YEAR}\),? ?(?P<source>[^,]*)"
    r"(?:(?:, [^,\d]+){1,2}(?=, \d[^,]*, pp?\. ))?"  # the rest of a journal's name that holds commas
    r"(?:, (?:[Vv]ol\. )?(?P<volume>\d+)[^,]*)?(?:, pp?\. (?P<page>\w+))?.*"
)
_FIRST_OF_AUTHORS = re.compile(r"([^,;]+ [^,; ]{1,8})(?:; [^,]+)?, (.+)")
_PLACEHOLDERS = {"", "anonymous", "notitlecaptured", "anonymousnotitlecaptured", "na"}
_TITLE_LETTERS = 24  # enough to tell titles apart, while subtitles are often left out


class Reference(NamedTuple):
    """Each part is in plain lower-case letters and digits, or "" if it is not known."""

    doi: str = ""
    author: str = ""  # the first author's surname and first initial
    year: str = ""
    source: str = ""  # the journal or book; the whole reference if it has none of the known forms
    volume: str = ""
    page: str = ""  # the first page, of a work in a volume: a page of a book is only the place that was quoted
    title: str = ""


def parse(text: str) -> Reference | None:
    """None for a placeholder, which names no work."""
    text = " ".join(text.split())
    doi, parts = find_doi(text), _parts(text)
    plain = {name: _plain(parts.get(name) or "") for name in Reference._fields[1:]}
    if not plain["source"]:
        plain["source"] = plain["title"] or _plain(text)
    if not doi and plain["source"] in _PLACEHOLDERS:
        return None
    page = plain["page"].lstrip(ascii_lowercase) if plain["volume"] else ""  # D480 is also cited as 480
    return Reference(doi, **plain | {"page": page, "title": plain["title"][:_TITLE_LETTERS]})


def _parts(text: str) -> dict[str, str]:
    if found := _NEWER_SCOPUS.fullmatch(text):
        authors = _FIRST_OF_AUTHORS.fullmatch(found["names"])
        author, rest = authors.groups() if authors else ("", found["names"])
        title, _, source = rest.rpartition(", ")
        return found.groupdict("") | {"author": _surname_and_initial(author), "title": title, "source": source}
    if found := _WEB_OF_SCIENCE.fullmatch(text):
        return found.groupdict("") | {"author": _surname_and_initial(found["author"] or "")}
    if found := _OLDER_SCOPUS.fullmatch(text):
        parts = found.groupdict("")
        return parts | {"author": parts["surname"] + parts["initial"]}
    return {}


def _surname_and_initial(name: str) -> str:
    """The same for "Doe JA", "DOE J", "Doe J. A." and "Doe Jane"."""
    words = re.findall(r"[^\s.-]+", name)
    if _plain(name) in _PLACEHOLDERS:
        return ""
    while len(words) > 2 and len(words[-2]) == 1:
        words.pop()
    return name if len(words) == 1 else "".join(words[:-1]) + words[-1][0]


def _plain(text: str) -> str:
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKD", text).casefold())
