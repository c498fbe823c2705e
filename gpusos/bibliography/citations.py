"""Cited references in place of words: the matrix of who cites what, read by rows or by columns."""

from collections import Counter
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from gpusos.base import checks
from gpusos.bibliography.fields import lists
from gpusos.bibliography.references import Reference
from gpusos.bibliography.works import identify
from gpusos.collection import Collection


@dataclass(frozen=True)
class _Citations:
    matrix: sp.csr_array  # (records, works), 1 where the record cites the work
    works: list[Reference]
    spellings: list[str]  # the commonest way in which each work is cited
    notes: list[str]


def coupling(collection: Collection) -> Collection:
    """The same records as vectors of the works they cite: two are alike when they cite the same works."""
    cited = _citations(collection)
    return replace(collection, texts=None, vectors=cited.matrix, notes=[*collection.notes, *cited.notes])


def cocitation(collection: Collection, min_citations: int = 2) -> Collection:
    """The cited works as vectors of the records that cite them: two are alike when they are cited together.

    Works cited by fewer than `min_citations` records are left out, since all that one record alone cites would
    score 1. The most cited come first. A work's id is its DOI, or else its reference, which is also its title.
    """
    least = checks.whole_number("min_citations", min_citations, least=1)
    cited = _citations(collection)
    counts = np.bincount(cited.matrix.indices)
    kept = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts >= least)]
    if not len(kept):
        found = f"no work is cited by {least} records, only by {counts.max()} at most"
        raise ValueError(f"{found}: lower min_citations (--min-citations)")
    works, spellings = [cited.works[at] for at in kept], [cited.spellings[at] for at in kept]
    titles = pa.array(spellings, pa.large_string())
    dois, years = (pa.array([getattr(work, name) or None for work in works], titles.type) for name in ("doi", "year"))
    return Collection(
        ids=[work.doi or spelling for work, spelling in zip(works, spellings, strict=True)],
        titles=titles,
        vectors=cited.matrix.T.tocsr()[kept],
        columns=pa.table({"title": titles, "year": years, "doi": dois, "citations": counts[kept]}),
        notes=[*collection.notes, *cited.notes, f"Kept the {len(kept):,} works with {least} or more citations."],
    )


def _citations(collection: Collection) -> _Citations:
    references = lists(collection, "references")
    uses = Counter(chain.from_iterable(references))
    work_of = identify(uses)
    if not work_of:
        raise ValueError("no record has cited references: export them too, from Web of Science or Scopus")
    spellings: dict[Reference, str] = {}
    for text, _ in uses.most_common():
        if text in work_of:
            spellings.setdefault(work_of[text], text)
    column = {work: at for at, work in enumerate(spellings)}
    rows = [sorted({column[work_of[text]] for text in texts if text in work_of}) for texts in references]
    indices, indptr = np.fromiter(chain.from_iterable(rows), np.int32), np.cumsum([0, *map(len, rows)])
    matrix = sp.csr_array((np.ones(len(indices), np.float32), indices, indptr), shape=(len(rows), len(column)))

    notes = [f"{sum(map(bool, rows)):,} of {len(rows):,} records cite references, to {len(column):,} different works."]
    if unnamed := sum(count for text, count in uses.items() if text not in work_of):
        notes.append(f"References that name no work, and were left out: {unnamed:,}.")
    return _Citations(matrix, list(spellings), list(spellings.values()), notes)
