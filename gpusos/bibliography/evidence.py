"""What says that records are one work, or are not, apart from their words."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpusos.base.buffers import to_arrow, to_numpy
from gpusos.bibliography.fields import Items, dois_of, field, has_field, items, titles_of, years_of
from gpusos.bibliography.strings import extract, flags, is_filled, is_quoted, plain, ranks, row_ranks
from gpusos.collection import Collection
from gpusos.io.strings import EMPTY

# One bit for each kind of identifier. Records with equal ones are joined first, so in two groups they differ.
_DOI, _DATABASES = 1, {"UT:": 2, "EID:": 4, "PMID:": 8}
_YEARS_APART = 1  # a paper may be online a year before it is in print
_SHORTEST_ABSTRACT = 40  # characters; less is a remark that many papers have, such as "Peer reviewed"
_TELLING_TITLE = 30  # letters; "Response to letter to the editor" has 27
_BATCH = 4096  # texts that are Python strings at one time


@dataclass(frozen=True)
class Evidence:
    accessions: Items
    dois: pa.Array
    kinds: np.ndarray  # the bits of the identifiers that each record has
    years: np.ndarray  # of the records with a title, as years only tell equal titles apart; else NaN
    titles: np.ndarray  # a number for each distinct title, and 0 for none
    numerals: np.ndarray  # a number for each distinct sequence of those in a title, as in "Part 2" or "Part II"
    has_telling_title: np.ndarray
    has_abstract: np.ndarray
    is_bare: np.ndarray  # whether its words are a title, or as little: different papers share those

    @classmethod
    def of(cls, collection: Collection) -> "Evidence":
        dois, numbers = dois_of(collection), items(collection, "accessions")
        databases = np.zeros(len(numbers.records), np.uint8)
        for prefix, bit in _DATABASES.items():
            databases[flags(pc.starts_with(numbers.strings, prefix))] = bit
        kinds = is_filled(dois) * np.uint8(_DOI)
        np.bitwise_or.at(kinds, numbers.records, databases)
        titles = plain(titles_of(collection))
        abstracts = field(collection, "abstract")
        is_bare = _is_bare(collection, abstracts)
        return cls(
            accessions=numbers.where(databases > 0),
            dois=dois,
            kinds=kinds,
            years=np.where(is_filled(titles), years_of(collection), np.nan),
            titles=ranks(titles),
            numerals=_numerals(titles_of(collection), titles),
            has_telling_title=_lengths(titles) >= _TELLING_TITLE,
            has_abstract=is_filled(abstracts) | ~is_bare,
            is_bare=is_bare,
        )


def numbered_apart(shared_kinds: Any) -> Any:
    return shared_kinds > _DOI


def differ(shared_kinds: Any, years_apart: Any, is_doubtful: Any) -> Any:
    """A database's numbers outweigh any words. DOIs and years outweigh only doubtful ones: a preprint has others.

    Words are doubtful if a record is bare, or if the titles differ, as those of a yearly report do.
    """
    return numbered_apart(shared_kinds) | (is_doubtful & ((shared_kinds == _DOI) | (years_apart > _YEARS_APART)))


def _numerals(titles: pa.Array, plain_titles: pa.Array) -> np.ndarray:
    roman = extract(pc.utf8_lower(titles), r"\s(?P<roman>[ivx]{1,4})(?:[\s.:,;)]|$)")["roman"].fill_null(EMPTY)
    return row_ranks(ranks(pc.replace_substring_regex(plain_titles, r"\D+", "")), ranks(roman))


def _lengths(strings: pa.Array) -> np.ndarray:
    return to_numpy(pc.utf8_length(strings), np.int64)


def _is_bare(collection: Collection, abstracts: pa.Array) -> np.ndarray:
    """Whether no abstract is compared; in a table without that column, whether a record's text is only its title."""
    texts, is_bare = collection.texts, _lengths(abstracts) < _SHORTEST_ABSTRACT
    if texts is None:
        return is_bare
    if not has_field(collection, "abstract") and collection.titles is not None:
        trimmed = pc.utf8_trim_whitespace(texts.cast(pa.large_string()).fill_null(EMPTY))
        return flags(pc.equal(trimmed, pc.utf8_trim_whitespace(titles_of(collection))))
    # The user may have chosen titles or keywords alone. Arrow cannot seek another string in each row.
    with_abstract = np.flatnonzero(~is_bare)
    for batch in np.split(with_abstract, range(_BATCH, len(with_abstract), _BATCH)):
        rows = to_arrow(batch)
        pairs = zip(abstracts.take(rows).to_pylist(), texts.take(rows).to_pylist(), strict=True)
        is_bare[batch] = [not is_quoted(abstract, text or "") for abstract, text in pairs]
    return is_bare
