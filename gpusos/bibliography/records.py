"""The fields of publications, spelt so that copies from different databases come out equal."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpusos.base.buffers import flags, to_arrow, to_numpy
from gpusos.bibliography.fields import dois_of, field, has_field, items, titles_of
from gpusos.bibliography.strings import (
    Words,
    byte_lengths,
    caseless,
    codes,
    extract,
    is_filled,
    plain,
    ranks,
    rewritten,
    row_ranks,
)
from gpusos.collection import Collection
from gpusos.io.strings import EMPTY

BREAK = "|"  # in a spelt title, stands for the punctuation that may open a subtitle or a remark
ARTICLE_NUMBER = 10_000  # and above: no page or issue, but the number of a paper in an online journal
_DATABASES = ("UT:", "EID:", "PMID:")
_LONG_TITLE = 30  # bytes

# What indexers add to a title: "[Review] [88 refs] [German]", and the brackets of "[A translated title]".
_INDEXERS_NOTES = (
    r"(?i)(?:[\s.]*\[(?:review|letter|abstract|editorial|\d+ refs|(?:article )?in \w+|\w{2,}(?:ish|ese|an|ch))\])+"
    r"[\s.]*$|\[(?:erratum|retraction|republished) (?:appears )?in .*|^retracted(?: article)?:"
    r"|</?(?:su[bp]|inf|[biu]|em|italic|bold|scp)>"
)
_GREEK = {"α": "alpha", "β": "beta", "γ": "gamma", "δ": "delta", "ε": "epsilon", "κ": "kappa", "μ": "mu", "ω": "omega"}
_ACCENTS = (r"[\x{300}-\x{36f}'’]", "")
_WORD_RULES = (
    _ACCENTS,
    (r"^&(?:amp;)?$", "and"),
    *_GREEK.items(),
    (r"(\d)[.,](\d)", r"\1_\2"),  # 2.5 is not 25
    (r"^[-–]+$|--|[:;.?!()\[\]—|]", f" {BREAK} "),
    (r"[^\pL\pM\pN+#_|]+", " "),  # CD4+ is not CD4, nor C# C
    (r"\bthe\b", ""),
    # British spelling
    (r"(\w)[ao]e(\w)|\boe(\w{3})", r"\1e\2\3"),
    (r"(\w{3})our", r"\1or"),
    (r"(\w{3}[iy])s(e|ing|ation)", r"\1z\2"),
    (r"(\w{2}[tb])re(s?)\b", r"\1er\2"),
)
_SPACES = (r"[ |]+", " ")
_GENRE_WORDS = (
    "a|an|and|to|of|in|on|for|from|this|by|s|guest|editors?|editorials?|chief|board|notes?|letters?|comments?|commentary"
    "|reply|replies|response|respond|authors?|introduction|preface|foreword|special|issue|section|book|reviews?|news"
    "|erratum|errata|corrections?|corrigendum|abstracts?|posters?|oral|presentations?|sessions?|proceedings|contents"
    "|table|index|front|back|matter|cover|announcements?|discussion|conclusions?|correspondence|obituary|untitled"
    r"|no|title|not|available|message|call|papers|chapter|part|volume|case|report|\d+"
)
_COLUMN = r"(?i)\beditorial\W*(?:$|:)|\beditor\W?s?\W? (?:comment|note|remark|page|corner)|\bfrom the editor"
# A notice repeats the title of the work that it is about, and each database marks it in its own way.
_CORRECTION = (
    r"(?i)^\W*(?:(?:author|publisher)(?:'s)? )?(?:erratum|corrigendum|correction|addendum|retraction(?: not[ic]*e)?"
    r"|notice of retraction|(?:editorial )?expression of concern)(?: (?:to|for))?\s*[:\-–—]"
    r"|^\W*(?:erratum|corrigendum)(?: to| for)?\s"
    r"|[.:\-–(\[]\s*(?:erratum|corrigendum|correction|addendum)\W*$"
    r"|\(vol\.? \d+, pg? [^()]*\)\W*$|\([^()]+\(\d{4}\) \d+.*\)\W*$"
)
_REPLY = (
    r"(?i)(?:^|[.:?\-–(\[])\W*(?:(?:the |an? )?(?:authors?\W*s? )?"
    r"(?:(?:in )?repl(?:y|ies)|response|rejoinder|discussion|comment(?:ary)?|re)(?:\s*[:\])]|\W*$)"
    r"|(?:an? )?(?:reply to|response to (?:the )?(?:comment|letter))|(?:letter to the editor|summary for patients)[.:])"
    r"|^\W*comment(?:ary)? on\b"
)
_NO_AUTHOR = r"(?i)^\W*(?:anon(?:ymous)?|no authors?\b.*|unknown|n/?a|et al)?\W*$"
# A stage of publication, and the words for it in a `type`. The first that fits is taken.
EARLY, NOTICE, CONFERENCE, OTHER = 1, 2, 3, 4
_STAGES = {
    EARLY: r"(?i)\babst|preprint|posted.content|thesis|^thes$|dissertation",
    NOTICE: r"(?i)erratum|correction|corrigendum|retraction",
    CONFERENCE: r"(?i)^conf|proceeding|^cpaper$",
    OTHER: ".",
}
_MEETING = r"(?i)\.\s*conference:"  # Embase names it after the journal that prints its abstracts
_UNNUMBERED = r"^\W*(?P<found>[ivxl]+\b|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|spr|sum|aut|fal|win)\D*$"
_DATE = r"(?i)jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|\d[-/.]\d+[-/.]\d"  # what Excel makes of the pages 3-12


@dataclass(frozen=True)
class Column:
    """Strings, and a number for each that is equal where they are and 0 where they are empty."""

    strings: pa.Array
    codes: np.ndarray

    @classmethod
    def of(cls, strings: pa.Array) -> "Column":
        return cls(strings, codes(strings))


@dataclass(frozen=True)
class Records:
    """Each attribute has a value for each record. A number is 0 where the field is missing."""

    titles: pa.Array  # words and BREAKs between spaces
    title: Column  # the same run together, since "follow up" is "followup"
    is_generic: np.ndarray  # whether the title only names a genre, as "Letter to the editor" does
    is_long: np.ndarray  # whether it is too long for two works to have it by chance
    is_column: np.ndarray  # whether it is an editor's, who may use it in every issue
    notice: np.ndarray  # 1 for a correction or a retraction, 2 for a comment or a reply
    authors: Column
    surname: np.ndarray  # the first word of the authors
    journal: Column
    abstract: Column
    year: np.ndarray
    volume: np.ndarray
    issue: np.ndarray
    is_supplement: np.ndarray
    first_page: np.ndarray
    last_page: np.ndarray
    doi: np.ndarray
    accessions: np.ndarray  # (databases, records)
    stage: np.ndarray  # EARLY for a meeting abstract, a preprint or a thesis; NOTICE, CONFERENCE or OTHER
    seems_early: np.ndarray  # by its type, or by where it was printed
    unnumbered: np.ndarray  # (3, records): a volume, issue and page that are Roman numerals, months or seasons

    @classmethod
    def of(cls, collection: Collection, is_publication: np.ndarray) -> "Records":
        given = rewritten(titles_of(collection), (_INDEXERS_NOTES, ""))
        words = Words.of(rewritten(given, (_CORRECTION, "")))
        spelt = rewritten(caseless(words.distinct), *_WORD_RULES)
        titles, title = words.joined(spelt, " "), words.joined(rewritten(spelt, (r"[ |]", "")))
        is_generic = ~is_filled(words.joined(rewritten(spelt, (rf"\b(?:{_GENRE_WORDS})\b|[ |]", ""))))
        authors = field(collection, "authors")
        authors = pc.if_else(pc.match_substring_regex(authors, _NO_AUTHOR), EMPTY, authors)
        volumes, issues, types = (field(collection, name) for name in ("volume", "issue", "type"))
        pages, journals = field(collection, "pages"), field(collection, "journal")
        first_page, last_page = _pages(pages)
        marks = (titles_of(collection), r"(?i)\[abstract\]"), (journals, _MEETING), (types, _STAGES[EARLY])
        is_supplement = _matches(issues, "(?i)sup|^s|sp") | _matches(volumes, "(?i)sup")
        year, volume = _number(field(collection, "year"), r"\b(?P<found>[12]\d{3})"), _number(volumes)
        beside_volume, issue = _number(volumes, r"\((?P<found>\d{1,9})"), _number(issues)  # as in "29 (3)"
        return cls(
            titles=titles,
            title=Column(title, ranks(title)),
            is_generic=is_generic,
            is_long=(byte_lengths(title) >= _LONG_TITLE) & ~is_generic,
            is_column=_matches(given, _COLUMN),
            notice=np.where(_matches(given, _CORRECTION), 1, 2 * _matches(given, _REPLY)),
            authors=Column.of(authors),
            surname=ranks(plain(_found(authors, r"^[^\pL]*(?P<found>[\pL\pM'’]+)"))),
            journal=Column.of(journals),
            abstract=Column.of(_abstracts(collection, is_publication)),
            year=year,
            volume=volume * (volume != year),
            issue=np.where((issue > 0) & (issue < ARTICLE_NUMBER), issue, beside_volume),
            is_supplement=is_supplement,
            first_page=first_page,
            last_page=last_page,
            doi=ranks(dois_of(collection)),
            accessions=_accessions(collection),
            stage=np.select([_matches(types, words) for words in _STAGES.values()], list(_STAGES)),
            seems_early=np.any([is_supplement, *(_matches(*mark) for mark in marks)], axis=0),
            unnumbered=np.array([codes(_found(pc.utf8_lower(each), _UNNUMBERED)) for each in (volumes, issues, pages)]),
        )

    def spaced_titles(self, rows: np.ndarray) -> pa.Array:
        """The words of these records' titles."""
        return pc.utf8_trim_whitespace(rewritten(self.titles.take(to_arrow(rows)), _SPACES))

    def identity(self) -> np.ndarray:
        """Numbers that are equal for records that say the same, and that sort the others by place of publication."""
        place = self.year, self.volume, self.issue, self.first_page, self.last_page, self.surname, self.doi
        texts = self.title.codes, self.authors.codes, self.journal.codes, self.abstract.codes
        return row_ranks(
            *place,
            *self.accessions,
            *texts,
            *self.unnumbered,
            self.notice,
            self.stage,
            self.is_supplement,
            self.seems_early,
        )


def has_details(collection: Collection) -> np.ndarray:
    """Whether each document is a publication: one with an identifier, or with a title and some field beside it."""
    identified = is_filled(dois_of(collection)) | _accessions(collection).any(axis=0)
    filled = [is_filled(field(collection, name)) for name in ("authors", "year", "journal", "volume", "pages")]
    return identified | (np.any(filled, axis=0) & is_filled(titles_of(collection)))


def _abstracts(collection: Collection, is_publication: np.ndarray) -> pa.Array:
    """For a document from a table without that column, the text stands in, unless it is only the title."""
    abstracts = field(collection, "abstract")
    is_settled = is_filled(abstracts) | (is_publication & has_field(collection, "abstract"))
    if is_settled.all() or collection.texts is None:
        return abstracts
    texts = pc.utf8_trim_whitespace(collection.texts.cast(pa.large_string()).fill_null(EMPTY))
    is_settled |= flags(pc.equal(texts, pc.utf8_trim_whitespace(titles_of(collection))))
    return pc.if_else(to_arrow(is_settled.view(np.uint8)).cast(pa.bool_()), abstracts, texts)


def _accessions(collection: Collection) -> np.ndarray:
    numbers = items(collection, "accessions")
    accessions = np.zeros((len(_DATABASES), len(collection)), np.int64)
    for row, prefix in zip(accessions, _DATABASES, strict=True):
        own = numbers.where(flags(pc.starts_with(numbers.strings, prefix)))
        np.maximum.at(row, own.records, ranks(own.strings))
    return accessions


def _pages(pages: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """The first and the last, without letters. "182-93" ends at 193, and a single page where it begins."""
    pages = pc.if_else(pc.match_substring_regex(pages, _DATE), EMPTY, pages)
    first, last = _number(pages), _number(pages, r"\d\D*[-–—−]\D*(?P<found>\d{1,9})")
    unit = 10 ** np.ceil(np.log10(last + 1)).astype(np.int64)
    return first, first - first % unit + last


def _found(strings: pa.Array, pattern: str) -> pa.Array:
    """What the pattern's group `found` first matches in each string, or else ""."""
    encoded = strings.dictionary_encode()
    return extract(encoded.dictionary, pattern)["found"].fill_null(EMPTY).take(encoded.indices)


def _number(strings: pa.Array, pattern: str = r"(?P<found>\d{1,9})") -> np.ndarray:
    return to_numpy(pc.utf8_lpad(_found(strings, pattern), 1, "0").cast(pa.int64()), np.int64)


def _matches(strings: pa.Array, pattern: str) -> np.ndarray:
    return flags(pc.match_substring_regex(strings, pattern))
