"""Whether two records are one publication: they are if independent fields agree and none contradicts.

`judge` holds the rules, for many pairs at once. Below it are the comparisons of one field. A verdict depends on the
two records alone. Each field of a pair AGREEs, DIFFERs, or is UNKNOWN because a record lacks it.
"""

import re
import unicodedata
from collections.abc import Callable
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from rapidfuzz import fuzz, process
from rapidfuzz.distance import OSA

from gpusos.base.buffers import to_arrow
from gpusos.bibliography.records import ARTICLE_NUMBER, BREAK, CONFERENCE, NOTICE, Column, Records
from gpusos.bibliography.strings import byte_lengths, row_ranks

DIFFER, UNKNOWN, AGREE = -1, 0, 1
ALIKE = 2  # neither equal nor at odds: other fields must decide
_MISSPELT, _SUBTITLED, _NUMBERED, _CUT = 3, 4, 5, 6  # the ways in which titles can be ALIKE

_SIMILAR_TITLES = 0.8  # the least likeness at which a person should look
_REWORDED_TITLES = 0.6  # the same, where all else agrees
_SIMILAR_ABSTRACTS = 0.8  # of the shorter one's words
_SHORTEST_ABSTRACT = 40  # bytes; less may be a remark that many papers have, such as "Peer reviewed"
_SEQUEL = re.compile(r"\d+|[ivx]+|part|protocol|update|revisited")  # in a subtitle, these may mark another paper
_FILLERS = {"and", "et", "al", "jr", "of", "the", "for", "de", "la", "le", "der", "van", "von", "und"}
_JOURNAL_FILLERS = {*_FILLERS, "in", "on", "amp", "proceedings", "proc", "annual"}


class Verdicts(NamedTuple):
    """For each pair. One that is neither same nor doubtful is of two works."""

    is_same: np.ndarray
    is_doubtful: np.ndarray
    conflicts: np.ndarray  # whether a field contradicts, so that no third record may join the two
    score: np.ndarray  # the share of the fields known in both that agree; a title counts by its likeness
    reason: np.ndarray


def judge(records: Records, one: np.ndarray, other: np.ndarray) -> Verdicts:
    """Compare the records at the positions `one` with those at `other`."""

    def sign(values: np.ndarray) -> np.ndarray:
        return _sign(values[one], values[other])

    def either(values: np.ndarray) -> np.ndarray:
        return values[one] | values[other]

    def both(values: np.ndarray) -> np.ndarray:
        return values[one] & values[other]

    def one_of(values: np.ndarray) -> np.ndarray:
        return values[one] != values[other]

    numbers = np.array([sign(database) for database in records.accessions])
    accession = np.where((numbers == AGREE).any(axis=0), AGREE, numbers.min(axis=0))
    doi, year, volume, issue = map(sign, (records.doi, records.year, records.volume, records.issue))
    pages = _pages(records, one, other)
    for numbered, unnumbered in zip((volume, issue, pages), records.unnumbered, strict=True):
        numbered[sign(unnumbered) == DIFFER] = DIFFER
    years_apart = abs(records.year[one] - records.year[other]) * (year != UNKNOWN)
    likeness = title_likeness(records, one, other)
    titles = Column(records.titles, records.title.codes)
    title = _compared(titles, _titles, one, other)
    journal = _compared(records.journal, _journals, one, other)

    # An identifier or a place in a journal points to one item, or to the few that share a supplement or a page.
    at_place = (pages == AGREE) & (
        (volume == AGREE) | ((year == AGREE) & ((journal >= AGREE) | either(records.first_page > 1)))
    )
    located = (accession == AGREE) | (doi == AGREE) | at_place
    same_surname = located & (sign(records.surname) == AGREE)
    authors = _compared(records.authors, _authors, one, other, settled=same_surname)
    signed = located & (authors >= AGREE)
    abstract = _compared(records.abstract, _abstracts, one, other, settled=signed & (title == AGREE), otherwise=UNKNOWN)
    has_abstract = byte_lengths(records.abstract.strings) >= _SHORTEST_ABSTRACT
    abstract[(abstract != AGREE) & (has_abstract[one] != has_abstract[other])] = UNKNOWN
    retold = (abstract == AGREE) & both(has_abstract)
    is_generic, is_long, in_supplement = (
        either(records.is_generic),
        both(records.is_long),
        either(records.is_supplement),
    )

    # In a year, one title may serve for abstracts at several meetings, the article and its reprint.
    is_pinned = located | (abstract == AGREE) | (volume == AGREE)
    is_sparse = ~(is_pinned | (journal >= AGREE))
    lineups = _compared(records.authors, _lineups, one, other, settled=is_pinned | (authors != AGREE))
    authors[lineups == DIFFER] = ALIKE

    by_authors, dated, in_journal = authors == AGREE, year == AGREE, journal == AGREE
    vouched = signed | (located & retold) | (by_authors & dated & retold) | (accession == AGREE)
    in_volume = by_authors & in_journal & (dated | (volume == AGREE))
    same_range = both(records.last_page - records.first_page >= 2) & (sign(records.last_page) == AGREE)
    same_title = (
        (title == AGREE)
        | (np.isin(title, (_MISSPELT, _SUBTITLED)) & (vouched | (in_volume & (issue == AGREE) & is_long)))
        | ((title == _NUMBERED) & vouched & (pages == AGREE))
        | ((title == _CUT) & vouched & (same_range | retold))
    )
    identified = (accession == AGREE) | ((doi == AGREE) & ~is_generic)
    is_recast = (
        ((sign(records.stage) == DIFFER) & ~(one_of(records.stage == CONFERENCE) & ~is_sparse))
        | one_of(records.stage == NOTICE)
        | (one_of(records.seems_early) & is_sparse)
    )

    # Each field contradicts if it differs, but for the slips that databases are known for.
    objections = {
        "title": (title != UNKNOWN) & ~same_title,
        "kind": one_of(records.notice) | (is_recast & ~located),
        "authors": (authors == DIFFER) | ((authors == ALIKE) & ~located),
        # A paper may be online a year before it is in print.
        "year": (years_apart > 1)
        | ((years_apart == 1) & ~(identified | ((volume == AGREE) & (at_place | in_journal)))),
        "journal": (journal == DIFFER) & ~(located | ((volume == AGREE) & dated & by_authors)),
        # The number of a supplement is often put in the place of the volume or the issue.
        "volume": (volume == DIFFER) & ~(identified | (signed & is_long)),
        "issue": (issue == DIFFER) & ~(identified | retold | both(records.is_supplement) | (at_place & in_supplement)),
        "pages": (pages == DIFFER) & ~(identified & (title == AGREE) & (issue != DIFFER) & ~in_supplement),
        "DOI": doi == DIFFER,
        "accession number": (accession == DIFFER) & (doi != AGREE),
        "abstract": ((abstract == DIFFER) & ~signed) | ((abstract == ALIKE) & ~(by_authors | located)),
    }
    # The less a title says, the more must agree beside it.
    supported = np.select(
        [title == UNKNOWN, is_generic, either(records.is_column), ~is_long],
        [
            np.sum([accession == AGREE, doi == AGREE, retold, at_place | (by_authors & dated)], axis=0) >= 2,
            (accession == AGREE) | signed | (located & (retold | (doi == AGREE))) | (retold & dated),
            located | retold | (by_authors & dated & (issue == AGREE)),
            located | (abstract == AGREE) | (by_authors & dated),
        ],
        located | (abstract == AGREE) | by_authors | dated,
    )
    count = np.sum(list(objections.values()), axis=0)
    is_same = supported & ~is_sparse & (count == 0)

    # What a person should see: another version of the work, such as its preprint, or one record with a mistake in it.
    resembles = ~is_generic & ((likeness >= _SIMILAR_TITLES) | (title > AGREE))
    is_version = resembles & (authors != DIFFER) & (years_apart <= 1)
    is_flawed = ((title == AGREE) & (count <= is_long)) | (located & resembles) | (signed & ~is_generic)
    is_answer = is_long & (title >= AGREE) & in_journal & (volume == AGREE)
    is_reworded = in_volume & (likeness >= _REWORDED_TITLES) & (count == 1) & ~is_generic
    has_identifier = (accession == AGREE) | ((doi == AGREE) & (authors != DIFFER) & (pages != DIFFER))
    is_doubtful = ~is_same & (is_version | is_flawed | is_answer | is_reworded | has_identifier | (retold & by_authors))

    signs = {"title": title, "authors": authors, "year": year, "journal": journal, "volume": volume, "issue": issue}
    signs |= {"pages": pages, "DOI": doi, "accession number": accession, "abstract": abstract}
    known = np.sum([each != UNKNOWN for each in signs.values()], axis=0)
    agreeing = likeness + np.sum([each >= AGREE for name, each in signs.items() if name != "title"], axis=0)
    signs["title"] = np.where((title > AGREE) | (resembles & (title == DIFFER)), ALIKE, title)
    signs["kind"] = np.where(objections["kind"], DIFFER, UNKNOWN)
    return Verdicts(is_same, is_doubtful, count > 0, agreeing / np.maximum(known, 1), _reasons(signs))


def title_likeness(records: Records, one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """From 0 to 1: the share of their letters that two titles have in the same order. 0 if either is missing."""
    signs = _sign(records.title.codes[one], records.title.codes[other])
    likeness, unequal = (signs == AGREE).astype(np.float64), np.flatnonzero(signs == DIFFER)
    titles = (records.title.strings.take(to_arrow(side[unequal])).to_pylist() for side in (one, other))
    likeness[unequal] = process.cpdist(*titles, scorer=fuzz.ratio) / 100
    return likeness


def _reasons(signs: dict[str, np.ndarray]) -> np.ndarray:
    """As in "same title, authors; other year". Each distinct one is worded once."""
    _, examples, kinds = np.unique(row_ranks(*(each - DIFFER for each in signs.values())), True, True)

    def worded(pair: int) -> str:
        parts = {
            word: ", ".join(name for name, each in signs.items() if each[pair] == sign)
            for word, sign in (("same", AGREE), ("similar", ALIKE), ("other", DIFFER))
        }
        return "; ".join(f"{word} {names}" for word, names in parts.items() if names)

    return np.array([worded(pair) for pair in examples], object)[kinds]


def _sign(mine: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    return np.where((mine == 0) | (theirs == 0), UNKNOWN, np.where(mine == theirs, AGREE, DIFFER)).astype(np.int8)


def _compared(
    column: Column,
    compare: Callable[[str, str], int],
    one: np.ndarray,
    other: np.ndarray,
    settled: np.ndarray | None = None,
    otherwise: int = AGREE,
) -> np.ndarray:
    """The sign of each pair. Unequal strings go to `compare`, except in `settled` pairs, which get `otherwise`."""
    signs = _sign(column.codes[one], column.codes[other])
    if settled is not None:
        signs[settled & (signs == DIFFER)] = otherwise
    unequal = np.flatnonzero(signs == DIFFER)
    strings = (column.strings.take(to_arrow(side[unequal])).to_pylist() for side in (one, other))
    cached = lru_cache(2**16)(compare)
    signs[unequal] = [cached(*sorted(pair)) for pair in zip(*strings, strict=True)]  # whichever record came first
    return signs


def _pages(records: Records, one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Either end of a range will do. "1-13" may only count the pages of a paper that has a number in their place."""
    first, last = records.first_page, records.last_page
    signs = _sign(first[one], first[other])
    is_range = last != first
    signs[is_range[one] & is_range[other] & (last[one] == last[other])] = AGREE
    is_count, is_number = (first == 1) & is_range, (first >= ARTICLE_NUMBER) & ~is_range
    signs[(is_count[one] & is_number[other]) | (is_number[one] & is_count[other])] = UNKNOWN
    return signs


def _titles(mine: str, theirs: str) -> int:
    """How unequal titles differ. A word that is replaced, or put in between others, makes another title."""
    parts = [[part.replace(" ", "") for part in title.split(BREAK)] for title in (mine, theirs)]
    short, long = sorted(parts, key=lambda title: sum(map(len, title)))
    whole, longer = "".join(short), "".join(long)
    if longer.startswith(whole) or longer.endswith(whole):
        at_break = whole in accumulate(long) or whole in accumulate(reversed(long), lambda end, part: part + end)
        added = set(mine.split()) ^ set(theirs.split())
        return _CUT if not at_break else _NUMBERED if any(map(_SEQUEL.fullmatch, added)) else _SUBTITLED
    words, other_words = (title.replace(BREAK, " ").split() for title in (mine, theirs))
    if len(words) == len(other_words) and all(map(_is_misspelling, words, other_words)):
        return _MISSPELT
    return DIFFER


def _is_misspelling(word: str, other: str) -> bool:
    """One letter of a long word, but not at its start, where "typical" becomes "atypical" and "micro" "macro"."""
    if word == other:
        return True
    is_long = min(len(word), len(other)) >= 6 and (word + other).isalpha()
    return is_long and word[:3] == other[:3] and OSA.distance(word, other) == 1


def _authors(mine: str, theirs: str) -> int:
    """They AGREE if the first is one person and half of the shorter list is shared; ALIKE is only one of the two."""
    fewer, more = sorted(map(_people, (mine, theirs)), key=len)
    if not fewer:
        return UNKNOWN
    surnames, names = ([word for person in more for word in person[part]] for part in (0, 1))
    shared = sum(_is_one_of(person, surnames, names) for person in fewer)
    checks = _is_one_of(fewer[0], *more[0]), 2 * shared >= len(fewer)
    return AGREE if all(checks) else ALIKE if any(checks) else DIFFER


def _lineups(mine: str, theirs: str) -> int:
    """They DIFFER if one list has more people between the same first and last: databases cut a list at its end."""
    fewer, more = sorted(map(_people, (mine, theirs)), key=len)
    is_cut = _is_one_of(fewer[-1], *more[len(fewer) - 1])
    return DIFFER if not is_cut and _is_one_of(fewer[-1], *more[-1]) else AGREE


@lru_cache(2**12)
def _people(authors: str) -> list[tuple[list[str], list[str]]]:
    """For each author, the words that may be the surname, and all the words of the name. Initials are left out."""

    def spelt(name: str) -> list[str]:
        words = re.findall(r"[^\W\d_]+", _unaccented(name).replace("'", ""))
        named = [word for word in words if len(word) > 3 or not word.isupper()] or words[:1]  # "Doe JA", "LI X"
        folded = (word.casefold() for word in named)
        return [re.sub("(?<=[aou])e", "", word) for word in folded if word not in _FILLERS]  # Müller is Mueller

    people: list[tuple[list[str], list[str]]] = []
    for person in re.split(r";| and | & |\n|(?<=\.)(?=\w\w)", authors):
        parts = person.split(",")
        for surname, *given in [parts] if len(parts) == 2 else zip(parts):  # or else the commas part the authors
            if (words := spelt(surname)) and not (people and surname.isupper() and len(words[0]) == 1):
                people.append((words, words + [word for word in spelt("".join(given)) if len(word) > 3]))
    return people


def _is_one_of(person: tuple[list[str], list[str]], surnames: list[str], names: list[str]) -> bool:
    """Databases mistake given names for surnames, but a shared given name alone says nothing."""
    return any(_is_among(word, names) for word in person[0]) or any(word in surnames for word in person[1])


def _is_among(name: str, names: list[str]) -> bool:
    return name in names or (
        len(name) > 4 and bool(process.extractOne(name, names, scorer=fuzz.ratio, score_cutoff=85))
    )


def _journals(mine: str, theirs: str) -> int:
    """They AGREE if one abbreviates the other, word by word or by initials, and are ALIKE if one says more.

    A short name with more words is another journal, as "Lancet Oncology" is.
    """
    short, long = sorted(map(_journal_words, (mine, theirs)), key=len)
    if not short:
        return UNKNOWN
    if short == ["".join(word[0] for word in long)]:
        return AGREE
    remaining = iter(long)
    if all(any(_abbreviates(*sorted((word, other), key=len)) for other in remaining) for word in short):
        return AGREE if len(short) == len(long) else ALIKE if len(short) > 2 else DIFFER
    return DIFFER


@lru_cache(2**12)
def _journal_words(journal: str) -> list[str]:
    """Without a subtitle, a place in brackets, or the meeting that Embase names after the journal."""
    name = re.split(r"(?<=\w)\s*(?:[:=(\[]|\.\s*conference)", _unaccented(journal).casefold())[0]
    return [word for word in re.findall(r"\b[^\W\d_]+\b", name) if word not in _JOURNAL_FILLERS]


def _abbreviates(short: str, long: str) -> bool:
    """As "natl" does "national"."""
    return long.startswith(short[:-1]) and short[0] == long[0] and short[-1] in long[len(short) - 1 :]


def _abstracts(mine: str, theirs: str) -> int:
    """They AGREE if one holds the other, as when it is cut short. They are ALIKE with most words and all numbers."""
    short, long = sorted((re.findall(r"[^\W_]+", text.casefold()) for text in (mine, theirs)), key=len)
    if not short:
        return UNKNOWN
    if f" {' '.join(short)} " in f" {' '.join(long)} ":
        return AGREE
    missing = set(short) - set(long)
    is_close = len(missing) <= (1 - _SIMILAR_ABSTRACTS) * len(set(short))
    numbers, other_numbers = (set(re.findall(r"\d+", text)) for text in (mine, theirs))
    return ALIKE if is_close and (numbers <= other_numbers or other_numbers <= numbers) else DIFFER


def _unaccented(text: str) -> str:
    return text if text.isascii() else re.sub("[\u0300-\u036f’]", "", unicodedata.normalize("NFKD", text))
