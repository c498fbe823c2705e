"""Records of one work: by accession number, then by DOI, then by nearly the same words.

Only first order is used. At second order, different papers on one subject score as high as copies do.
"""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from gpusos.base import checks
from gpusos.bibliography.fields import field, find_doi, lists
from gpusos.collection import Collection
from gpusos.similarity import Similarity

_ROUNDING = 1e-5  # so that exact copies reach a min_score of 1
_OPENING = 20  # characters by which an abstract is known in a text; its end may have lost a copyright line


def duplicates(collection: Collection, *, min_score: float = 0.9, **options: Any) -> pa.Table:
    """One line for each record that has a duplicate: group (from 1), position, id, and the reason it is in the group.

    `min_score` is the least first-order cosine at which words group records. They never group records that one
    database numbers differently, and a title without an abstract does not outweigh differing DOIs either.
    `options` go to `Similarity`: `device`, `memory`, `threads`, `progress` or `vectorizer`.
    """
    groups = _grouped(collection, min_score, options)
    lines = [
        {"group": number, "position": position, "id": collection.ids[position], "reason": groups.reasons[position]}
        for number, members in enumerate(groups, 1)
        for position in members
    ]
    schema = pa.schema({"group": pa.int64(), "position": pa.int64(), "id": pa.string(), "reason": pa.string()})
    return pa.Table.from_pylist(lines, schema)


def dedupe(collection: Collection, *, min_score: float = 0.9, **options: Any) -> Collection:
    """The collection with one record of each group of `duplicates`, and the counts per source in its notes.

    A record with an abstract is preferred, then one with cited references, then the first.
    """
    groups, references = _grouped(collection, min_score, options), lists(collection, "references")
    abstracts = field(collection, "abstract")
    kept = np.ones(len(collection), bool)
    for members in groups:
        kept[members] = False
        kept[min(members, key=lambda at: (not abstracts[at], groups.is_bare[at], not references[at]))] = True
    unique = collection.take(np.flatnonzero(kept))
    notes = [f"Duplicates removed: {len(collection) - len(unique):,}; records kept: {len(unique):,}."]
    before, after = Counter(collection.sources), Counter(unique.sources)
    notes += [f"{source}: kept {after[source]:,} of {count:,}." for source, count in before.items() if source]
    return replace(unique, notes=[*unique.notes, *notes])


class _Groups:
    """Records in groups that grow. A group holds all its members' identifiers, so no record bridges a conflict."""

    def __init__(self, accessions: list[list[str]], dois: list[str], is_bare: list[bool]) -> None:
        self.is_bare = is_bare
        self.labels = np.arange(len(dois))
        self.reasons: dict[int, str] = {}
        self._members = {position: [position] for position in range(len(dois))}
        self._accessions = [set(numbers) for numbers in accessions]
        self._dois = [{doi} - {""} for doi in dois]

    def __iter__(self) -> Iterator[list[int]]:
        return iter(sorted(sorted(members) for members in self._members.values() if len(members) > 1))

    def join(self, one: int, other: int, reason: str) -> None:
        small, large = sorted(self.labels[[one, other]], key=lambda label: len(self._members[label]))
        if small != large:
            self.labels[self._members[small]] = large
            self._members[large] += self._members.pop(small)
            self._accessions[large] |= self._accessions[small]
            self._dois[large] |= self._dois[small]
            self.reasons.setdefault(one, reason)
            self.reasons.setdefault(other, reason)

    def join_equal(self, keys: Iterable[Iterable[Hashable]], reason: str) -> None:
        """Joins the records that share one of their keys."""
        first: dict[Hashable, int] = {}
        for position, own in enumerate(keys):
            for key in own:
                self.join(first.setdefault(key, position), position, reason)

    def conflict(self, one: int, other: int) -> bool:
        mine, theirs = self.labels[one], self.labels[other]
        numbers = self._accessions[mine], self._accessions[theirs]
        if _databases(numbers[0]) & _databases(numbers[1]):  # had they shared a number, they would be one group
            return True
        return bool(self._dois[mine] and self._dois[theirs]) and (self.is_bare[one] or self.is_bare[other])


def _grouped(collection: Collection, min_score: float, options: dict[str, Any]) -> _Groups:
    least = checks.min_score(min_score)
    if least > 1:
        raise ValueError(f"min_score is a cosine, and so at most 1; got {min_score}")
    accessions, dois = lists(collection, "accessions"), [find_doi(doi) for doi in field(collection, "doi")]
    groups = _Groups(accessions, dois, _bare_titles(collection))
    groups.join_equal(accessions, "accession number")
    groups.join_equal(([doi] if doi else [] for doi in dois), "DOI")

    model = Similarity(order=1, **options).fit(collection)
    reason = "text" if collection.vectors is None else "vector"
    for position, alike in _alike(model, least * (1 - _ROUNDING)):
        for other in alike[groups.labels[alike] != groups.labels[position]].tolist():
            if not groups.conflict(position, other):
                groups.join(position, other, reason)
    return groups


def _alike(model: Similarity, least: float) -> Iterator[tuple[int, np.ndarray]]:
    """Each record that resembles earlier ones, with their positions, the most alike first."""
    for positions, scores in model.iter_pairs(least):
        for row in np.flatnonzero(np.diff(scores.indptr)):
            entries = slice(*scores.indptr[row : row + 2])
            others = scores.indices[entries][np.argsort(-scores.data[entries], kind="stable")]
            yield int(positions[row]), others[others < positions[row]]


def _databases(accessions: set[str]) -> set[str]:
    return {accession.partition(":")[0] for accession in accessions}


def _bare_titles(collection: Collection) -> list[bool]:
    """Whether no abstract is compared; in a table without that column, whether a record's text is only its title."""
    abstracts = field(collection, "abstract")
    if collection.texts is None:
        return [not abstract for abstract in abstracts]
    texts = [text or "" for text in collection.texts.to_pylist()]
    if any(abstracts) or collection.titles is None:
        # The user may have chosen titles or keywords alone, which different papers share.
        pairs = zip(abstracts, texts, strict=True)
        return [not abstract or str(abstract)[:_OPENING] not in text for abstract, text in pairs]
    titles = collection.titles.to_pylist()
    return [text.strip() == (title or "").strip() for text, title in zip(texts, titles, strict=True)]
