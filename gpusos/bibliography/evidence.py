"""What says that records are one work, or are not, apart from their words."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpusos.base.buffers import to_arrow
from gpusos.bibliography.fields import Items, dois_of, field, items, titles_of, years_of
from gpusos.bibliography.strings import flags, is_filled
from gpusos.collection import Collection
from gpusos.io.strings import EMPTY

# One bit for each kind of identifier. Records with equal ones are joined first, so in two groups they differ.
_DOI, _DATABASES = 1, {"UT:": 2, "EID:": 4, "PMID:": 8}
_YEARS_APART = 1  # a paper may be online a year before it is in print
_OPENING = 20  # characters by which an abstract is known in a text; its end may have lost a copyright line
_BATCH = 4096  # texts that are Python strings at one time


@dataclass(frozen=True)
class Evidence:
    accessions: Items
    dois: pa.Array
    kinds: np.ndarray  # the bits of the identifiers that each record has
    years: np.ndarray  # of the records with a title, as years only tell equal titles apart; else NaN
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
        years = np.where(is_filled(titles_of(collection)), years_of(collection), np.nan)
        abstracts = field(collection, "abstract")
        is_bare = _is_bare(collection, abstracts)
        return cls(numbers.where(databases > 0), dois, kinds, years, is_filled(abstracts) | ~is_bare, is_bare)


def differ(shared_kinds: Any, years_apart: Any, is_bare: Any) -> Any:
    """A database's numbers outweigh any words. DOIs and years outweigh only a title: a preprint has others."""
    return (shared_kinds > _DOI) | (is_bare & ((shared_kinds == _DOI) | (years_apart > _YEARS_APART)))


def _is_bare(collection: Collection, abstracts: pa.Array) -> np.ndarray:
    """Whether no abstract is compared; in a table without that column, whether a record's text is only its title."""
    texts, is_bare = collection.texts, ~is_filled(abstracts)
    if texts is None:
        return is_bare
    if is_bare.all() and collection.titles is not None:
        trimmed = pc.utf8_trim_whitespace(texts.cast(pa.large_string()).fill_null(EMPTY))
        return flags(pc.equal(trimmed, pc.utf8_trim_whitespace(titles_of(collection))))
    # The user may have chosen titles or keywords alone. Arrow cannot seek another string in each row.
    with_abstract = np.flatnonzero(~is_bare)
    for batch in np.split(with_abstract, range(_BATCH, len(with_abstract), _BATCH)):
        rows = to_arrow(batch)
        openings = pc.utf8_slice_codeunits(abstracts.take(rows), 0, _OPENING).to_pylist()
        pairs = zip(openings, texts.take(rows).to_pylist(), strict=True)
        is_bare[batch] = [opening not in (text or "") for opening, text in pairs]
    return is_bare
