"""Records of one work: by accession number, then by DOI, then by nearly the same words, then by title.

Only first order is used. At second order, different papers on one subject score as high as copies do.
"""

from collections import Counter
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from gpusos.backends.protocol import Csr
from gpusos.base import checks
from gpusos.base.buffers import pack, to_arrow
from gpusos.base.phrases import counted
from gpusos.bibliography.evidence import Evidence
from gpusos.bibliography.fields import items
from gpusos.bibliography.groups import Groups
from gpusos.bibliography.merging import merged
from gpusos.bibliography.strings import is_filled, ranks, row_ranks
from gpusos.collection import Collection
from gpusos.engine.sparse import to_scipy
from gpusos.io.reading import note_repeats
from gpusos.similarity import Similarity, fitted

_ROUNDING = 1e-5  # so that vectors of one direction reach a min_score of 1


def duplicates(collection: Collection, *, min_score: float = 0.9, **options: Any) -> pa.Table:
    """One line for each record that has a duplicate: group (from 1), position, id, and the reason it is in the group.

    `min_score` is the least first-order cosine at which words group records. They never group records that one
    database numbers differently, and only the same title with an abstract outweighs differing DOIs or years.
    `options` go to `Similarity`: `device`, `memory`, `threads`, `progress` or `vectorizer`.
    """
    groups = _grouped(collection, min_score, options)
    positions = np.array(sorted(groups.reasons), np.int64)
    _, firsts, group_of = np.unique(groups.labels[positions], return_index=True, return_inverse=True)
    numbers = 1 + row_ranks(firsts[group_of])
    order = np.argsort(numbers, kind="stable")
    listed = positions[order].tolist()
    columns = {
        "group": to_arrow(numbers[order]),
        "position": to_arrow(positions[order]),
        "id": pack(collection.ids[position] for position in listed).cast(pa.string()),
        "reason": pack(groups.reasons[position] for position in listed).cast(pa.string()),
    }
    return pa.table(columns)


def dedupe(collection: Collection, *, min_score: float = 0.9, **options: Any) -> Collection:
    """The collection with one record for each group of `duplicates`, and the counts in its notes.

    A record with an abstract is preferred, then one with cited references, then the first. Its empty fields are
    filled from the others, and the column `merged_ids` lists their ids and DOIs.
    """
    groups = _grouped(collection, min_score, options)
    citations = np.bincount(items(collection, "references").records, minlength=len(collection))
    best_first = np.lexsort((citations == 0, groups.evidence.is_bare, ~groups.evidence.has_abstract))
    unique = merged(collection, groups.labels, best_first) if groups.reasons else collection

    outdated, before, after = note_repeats(collection.ids), Counter(collection.sources), Counter(unique.sources)
    thinned = [name for name in before if name and after[name] < before[name]]
    notes = [
        *(note for note in collection.notes if note not in outdated),
        f"removed {counted(len(collection) - len(unique), 'duplicate')}, and kept {counted(len(unique), 'record')}",
        *(f"{name}: kept {after[name]:,} of {before[name]:,}" for name in thinned),
        *(note_repeats(unique.ids) if outdated else []),
    ]
    return replace(unique, notes=notes)


def _grouped(collection: Collection, min_score: float, options: dict[str, Any]) -> Groups:
    least = checks.min_score(min_score)
    if least > 1:
        raise ValueError(f"min_score is a cosine, and so at most 1; got {min_score}")
    groups = Groups(Evidence.of(collection))
    numbers = groups.evidence.accessions
    for records in groups.sharing(ranks(numbers.strings), numbers.records):
        groups.join(records, "accession number")
    _join_by_doi(groups)
    _join_by_words(groups, collection, least * (1 - _ROUNDING), options)
    _join_by_title(groups)
    return groups


def _join_by_doi(groups: Groups) -> None:
    """A book's chapters may all carry its DOI. So where a database tells records apart, their titles must agree too."""
    dois, titles = groups.evidence.dois, groups.evidence.titles
    with_doi = np.flatnonzero(is_filled(dois))
    for records in groups.sharing(ranks(dois)[with_doi], with_doi):
        for copies in groups.sharing(titles[records], records) if groups.are_numbered_apart(records) else [records]:
            groups.join(copies, "DOI")


def _join_by_words(groups: Groups, collection: Collection, least: float, options: dict[str, Any]) -> None:
    """Exact copies are settled first and then stand as one, since their pairs grow with the square of their number."""
    reason = "text" if collection.vectors is None else "vector"
    vectors, vector_of = _distinct_vectors(collection, options)
    _, firsts = np.unique(vector_of, return_index=True)
    is_telling = np.diff(vectors.indptr) > 0 if sp.issparse(vectors) else vectors.any(axis=1)
    filled = np.flatnonzero(is_telling[vector_of])
    for copies in groups.sharing(vector_of[filled], filled):
        if groups.can_join_all(copies):
            groups.join(copies, reason)
        else:
            is_telling[vector_of[copies[0]]] = False  # words that different works share point to none of them

    model = Similarity(order=1, **options).set_params(vectorizer=None).fit(vectors)
    for rows, scores in model.iter_pairs(least):
        later, earlier = np.repeat(rows, np.diff(scores.indptr)), scores.indices
        chosen = (earlier < later) & is_telling[earlier] & is_telling[later]
        _join_alike(groups, firsts[later[chosen]], firsts[earlier[chosen]], scores.data[chosen], reason)


def _distinct_vectors(collection: Collection, options: dict[str, Any]) -> tuple[Any, np.ndarray]:
    """The distinct unit vectors, in the order of their first records, and which of them each record has."""
    model = Similarity(order=1, **options).set_params(client=None, checkpoint=None)  # those serve the pairs
    held = fitted(model.fit(collection)).snapshot().state.data
    vectors = to_scipy(held.matrix) if isinstance(held.matrix, Csr) else held.matrix
    return vectors, np.arange(len(collection)) if held.index is None else held.index


def _join_alike(groups: Groups, records: np.ndarray, others: np.ndarray, scores: np.ndarray, reason: str) -> None:
    """Joins each of the sorted `records` with the others that it is paired with, the most alike first."""
    open_pairs = groups.can_join(records, others)
    records, others, scores = records[open_pairs], others[open_pairs], scores[open_pairs]
    starts = np.flatnonzero(np.diff(records, prepend=-1, append=-1)).tolist()
    for start, stop in pairwise(starts):
        record, pairs = int(records[start]), np.arange(start, stop)
        while len(pairs := pairs[groups.can_join(record, others[pairs])]):
            groups.join([record, others[pairs[scores[pairs].argmax()]]], reason)


def _join_by_title(groups: Groups) -> None:
    """A record without an abstract has few words in common with its copy that has one, but has its title and year."""
    years, has_abstract = groups.evidence.years, groups.evidence.has_abstract
    dated = np.flatnonzero(~np.isnan(years) & groups.evidence.has_telling_title)
    if has_abstract[dated].all() or not has_abstract[dated].any():
        return
    for records in groups.sharing(row_ranks(groups.evidence.titles[dated], years[dated].astype(np.int64)), dated):
        works = set(groups.labels[records[has_abstract[records]]].tolist())
        if len(works) == 1 and groups.can_join_all(records):
            groups.join(records, "title")
