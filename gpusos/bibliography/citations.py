"""Cited references in place of words: the matrix of who cites what, read by rows or by columns."""

import logging
from copy import copy
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from gpusos.base import checks
from gpusos.base.archive import INT32, Archive, require, strings_in
from gpusos.base.buffers import offsets_of, pack, to_arrow, to_numpy
from gpusos.base.errors import InputError, InputTypeError, Parameter
from gpusos.bibliography.fields import CITING_TITLES, items, made_from, titles_of
from gpusos.bibliography.references import NO_WORK, identify, parse
from gpusos.bibliography.strings import null_unless
from gpusos.collection import Collection
from gpusos.io.strings import EMPTY, string_scalar
from gpusos.vectorizers.protocol import Vectorizer

_log = logging.getLogger(__name__)
_MOST_CITING_TITLES = 3


@dataclass(frozen=True)
class _Citations:
    matrix: sp.csr_array  # (records, works), 1 where the record cites the work
    works: pa.RecordBatch  # the year and the DOI of each
    spellings: pa.Array  # the commonest way in which each work is cited
    notes: list[str]
    variants: pa.Array  # every way in which a work is cited
    columns: np.ndarray  # the work of each of those, or `NO_WORK`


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


class References(Vectorizer):
    """`coupling` as a vectorizer: for a view beside the words, and for new records. A plain text cites nothing.

    Examples
    --------
    >>> import pyarrow as pa
    >>> cited = pa.table({"references": [["Doe J, 2001, DATA"], ["DOE JA, 2001, DATA"]]})
    >>> records = gpusos.Collection(["a", "b"], texts=pa.array(["owls", "bees"]), columns=cited)
    >>> views = gpusos.Views([gpusos.Tfidf(), gpusos.References()])
    >>> gpusos.Similarity(1, vectorizer=views).fit(records).matrix().round(2).tolist()
    [[1.0, 0.5], [0.5, 1.0]]
    """

    reads_records = True

    variants_: pa.Array  # the references that were fitted
    columns_: np.ndarray  # the work of each

    def fit_transform(self, records: Any, y: object = None) -> sp.csr_array:
        if not isinstance(records, Collection):
            raise InputTypeError("cited references come with records, as gpusos.read gives them; these are plain texts")
        cited = _citations(records)
        for note in cited.notes:
            _log.info(note)
        self._know(cited.variants, cited.columns)
        return cited.matrix

    def extended(self, texts: Any, documents: int) -> tuple[Self, np.ndarray | None]:
        """Works that are cited for the first time get the next columns."""
        variants, other = pc.unique(pa.concat_arrays([self.variants_, self._cited_by(texts)[0]])), copy(self)
        other._know(variants, self._works_of(variants))
        return other, np.arange(self._width) if other._width > self._width else None

    def transform(self, records: Any) -> sp.csr_array:
        return self.transform_queries(records)[0]

    def transform_queries(self, records: Any) -> tuple[sp.csr_array, np.ndarray]:
        """A work that no fitted record cites has no column, but counts in its record's length."""
        self._require_fitted()
        texts, rows = self._cited_by(records := self.input_of(records))
        works, width = self._works_of(texts), self._width
        matrix = _cited(rows, works, (len(records), max(width, works.max(initial=0) + 1)))
        known, cited = matrix[:, :width], np.diff(matrix.indptr)
        shares = np.divide(np.diff(known.indptr), cited, out=np.ones(len(cited)), where=cited > 0)
        return known, np.sqrt(shares).astype(np.float32)

    def feature_names(self) -> np.ndarray:
        firsts = np.unique(self.columns_, return_index=True)[1]
        return np.array(self.variants_.take(to_arrow(firsts)).to_pylist(), object)

    def write(self, archive: Archive) -> None:
        archive.write_table("references.arrow", pa.Table.from_arrays([self.variants_], ["reference"]))
        archive.write_array("references.works.npy", self.columns_, INT32)

    def read(self, archive: Archive, width: int) -> None:
        self.columns_ = archive.read_array("references.works.npy", INT32, None, within=(0, width - 1))
        require(len(np.unique(self.columns_)) == width, "some of its cited works have no reference")
        table = archive.read_table("references.arrow", len(self.columns_))
        self.variants_ = strings_in(table, "references.arrow", "reference").combine_chunks()

    def _know(self, variants: pa.Array, columns: np.ndarray) -> None:
        named = np.flatnonzero(columns != NO_WORK)
        self.variants_, self.columns_ = variants.take(to_arrow(named)), columns[named].astype(np.int32)

    @staticmethod
    def _cited_by(records: Any) -> tuple[pa.Array, np.ndarray]:
        return items(records, "references") if isinstance(records, Collection) else (pack([]), np.empty(0))

    @property
    def _width(self) -> int:
        return int(self.columns_.max()) + 1

    def _works_of(self, texts: pa.Array) -> np.ndarray:
        """The column of each reference, or `NO_WORK`. Works that were not fitted are numbered after those that were."""
        if not len(texts):
            return np.empty(0, np.int32)
        fitted, encoded = len(self.variants_), pa.concat_arrays([self.variants_, texts]).dictionary_encode()
        columns = self.columns_
        if len(encoded.dictionary) > fitted:
            work_of = identify(parse(encoded.dictionary))
            column_of = np.full(len(work_of), NO_WORK)
            column_of[work_of[:fitted]] = columns
            new = np.setdiff1d(work_of[fitted:], np.append(work_of[:fitted], NO_WORK))
            column_of[new] = self._width + np.arange(len(new))
            columns = np.append(columns, np.where(work_of == NO_WORK, NO_WORK, column_of[work_of])[fitted:])
        return columns[to_numpy(encoded.indices, np.int32)[fitted:]]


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
    columns = np.where(work_of == NO_WORK, NO_WORK, column_of[work_of])
    matrix = _cited(records, columns[spelt], (len(collection), len(commonest)))

    citing = np.count_nonzero(np.diff(matrix.indptr))
    notes = [f"{citing:,} of {len(collection):,} records cite references, to {len(commonest):,} different works"]
    if unnamed := np.count_nonzero(columns[spelt] == NO_WORK):
        notes.append(f"references that name no work, and were left out: {unnamed:,}")
    works = references.select(["year", "doi"]).take(to_arrow(work_of[commonest]))
    return _Citations(matrix, works, spellings.take(to_arrow(commonest)), notes, spellings, columns)


def _cited(records: np.ndarray, works: np.ndarray, shape: tuple[int, int]) -> sp.csr_array:
    named = works != NO_WORK
    entries = np.ones(named.sum(), bool), (records[named].astype(np.int32), works[named].astype(np.int32))
    matrix = sp.csr_array(entries, shape=shape)
    matrix.sum_duplicates()  # of booleans, so a work that is cited twice counts once
    return matrix.astype(np.float32)


def _commonest_spellings(work_of: np.ndarray, uses: np.ndarray) -> np.ndarray:
    """The position of each work's commonest spelling, the most used first."""
    by_use = np.argsort(-uses, kind="stable")
    works, firsts = np.unique(work_of[by_use], return_index=True)
    return by_use[np.sort(firsts[works != NO_WORK])]
