"""Cited references in place of words: the matrix of who cites what, read by rows or by columns."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from gpusos.base import checks
from gpusos.base.buffers import offsets_of, to_arrow, to_numpy
from gpusos.base.errors import InputError, Parameter
from gpusos.bibliography.fields import CITING_TITLES, items, made_from, titles_of
from gpusos.bibliography.references import NO_WORK, identify, parse
from gpusos.bibliography.strings import null_unless
from gpusos.collection import Collection
from gpusos.io.strings import EMPTY, string_scalar

_MOST_CITING_TITLES = 3


@dataclass(frozen=True)
class _Citations:
    matrix: sp.csr_array  # (records, works), 1 where the record cites the work
    works: pa.RecordBatch  # the year and the DOI of each
    spellings: pa.Array  # the commonest way in which each work is cited
    notes: list[str]


def coupling(collection: Collection) -> Collection:
    """The same records as vectors of the works they cite: two are alike when they cite the same works.

    Parameters
    ----------
    collection : Collection
        Records with cited references, as Web of Science and Scopus export them.

    Returns
    -------
    Collection
        Its `vectors` have a column for each cited work.

    Examples
    --------
    >>> import pyarrow as pa
    >>> cited = [["Doe J, 2001, DATA", "Roe B, 1999, BOOK"], ["DOE JA, 2001, DATA"]]
    >>> records = gpusos.Collection(["a", "b"], columns=pa.table({"references": cited}))
    >>> gpusos.coupling(records).vectors.sum(axis=0).tolist()
    [2.0, 1.0]
    """
    cited = _citations(collection)
    return replace(collection, texts=None, vectors=cited.matrix, notes=[*collection.notes, *cited.notes])


def cocitation(collection: Collection, min_citations: int = 2) -> Collection:
    """The cited works as vectors of the records that cite them: two are alike when they are cited together.

    Parameters
    ----------
    collection : Collection
        Records with cited references, as Web of Science and Scopus export them.
    min_citations : int
        Works that fewer records cite are left out, since all that one record alone cites would score 1.

    Returns
    -------
    Collection
        The most cited work comes first. Its id is its DOI, or else its reference, which is also its title.

    Examples
    --------
    >>> import pyarrow as pa
    >>> cited = [["Doe J, 2001, DATA", "Roe B, 1999, BOOK"], ["DOE JA, 2001, DATA"]]
    >>> gpusos.cocitation(gpusos.Collection(["a", "b"], columns=pa.table({"references": cited}))).ids
    ['Doe J, 2001, DATA']
    """
    least = checks.whole_number("min_citations", min_citations, least=1)
    cited = _citations(collection)
    counts = np.bincount(cited.matrix.indices)
    kept = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts >= least)]
    if not len(kept):
        found = f"no work is cited by {least} records, only by {counts.max()} at most"
        raise InputError(f"{found}: lower ", Parameter("min_citations"))
    works, titles = cited.works.take(to_arrow(kept)), cited.spellings.take(to_arrow(kept))
    years, dois = (null_unless(pc.not_equal(part, EMPTY), part) for part in (works["year"], works["doi"]))
    vectors = cited.matrix.T.tocsr()[kept]
    columns = {"title": titles, "year": years, "doi": dois, "citations": to_arrow(counts[kept])}
    cited_works = Collection(
        ids=pc.coalesce(dois, titles).to_pylist(),
        titles=titles,
        vectors=vectors,
        columns=pa.table(columns | {CITING_TITLES: _citing_titles(vectors, titles_of(collection))}),
        notes=[*collection.notes, *cited.notes, f"kept the {len(kept):,} works with {least} or more citations"],
        sources=[collection.sources[citer] for citer in vectors.indices[vectors.indptr[:-1]]],
    )
    return made_from(collection, cited_works)


def _citing_titles(citers: sp.csr_array, titles: pa.Array) -> pa.Array:
    """For each work, the titles of the first records that cite it. A reference seldom says what a work is about."""
    counts = np.diff(citers.indptr)
    is_early = np.arange(citers.nnz) - np.repeat(citers.indptr[:-1], counts) < _MOST_CITING_TITLES
    offsets = to_arrow(offsets_of(np.minimum(counts, _MOST_CITING_TITLES)))
    lists = pa.LargeListArray.from_arrays(offsets, titles.take(to_arrow(citers.indices[is_early])))
    return pc.binary_join(lists, string_scalar("\n"))


def _citations(collection: Collection) -> _Citations:
    texts, records = items(collection, "references")
    encoded = texts.dictionary_encode()
    spellings, spelt = encoded.dictionary, to_numpy(encoded.indices, np.int32)
    references = parse(spellings)
    work_of = identify(references)
    commonest = _commonest_spellings(work_of, np.bincount(spelt))
    if not len(commonest):
        raise InputError("no record has cited references: export them too, from Web of Science or Scopus")

    column_of = np.empty(len(work_of), np.int32)
    column_of[work_of[commonest]] = np.arange(len(commonest))
    cited = work_of[spelt]
    named = cited != NO_WORK
    entries = np.ones(named.sum(), bool), (records[named].astype(np.int32), column_of[cited[named]])
    matrix = sp.csr_array(entries, shape=(len(collection), len(commonest)))
    matrix.sum_duplicates()  # of booleans, so a work that is cited twice counts once
    matrix = matrix.astype(np.float32)

    citing = np.count_nonzero(np.diff(matrix.indptr))
    notes = [f"{citing:,} of {len(collection):,} records cite references, to {len(commonest):,} different works"]
    if unnamed := np.count_nonzero(~named):
        notes.append(f"references that name no work, and were left out: {unnamed:,}")
    works = references.select(["year", "doi"]).take(to_arrow(work_of[commonest]))
    return _Citations(matrix, works, spellings.take(to_arrow(commonest)), notes)


def _commonest_spellings(work_of: np.ndarray, uses: np.ndarray) -> np.ndarray:
    """The position of each work's commonest spelling, the most used first."""
    by_use = np.argsort(-uses, kind="stable")
    works, firsts = np.unique(work_of[by_use], return_index=True)
    return by_use[np.sort(firsts[works != NO_WORK])]
