"""`duplicates` and `dedupe`: from pairs and a person's decisions to groups, and what is said and kept of those."""

import json
import os
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeAlias, Unpack

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from gpusos import __version__
from gpusos.base import checks
from gpusos.base.buffers import pack, to_arrow
from gpusos.base.errors import InputError, InputTypeError, Message, Parameter, counted
from gpusos.bibliography.decisions import DECIDED, overruled, read_decisions, record_keys
from gpusos.bibliography.fields import COMPARED, field, items, made_from, titles_of
from gpusos.bibliography.matching import Pairs, groups_of, match
from gpusos.bibliography.merging import merged
from gpusos.bibliography.records import has_details
from gpusos.bibliography.strings import byte_lengths, first_equal, is_filled, row_ranks
from gpusos.collection import Collection
from gpusos.inputs import Data, as_texts
from gpusos.io.joining import join
from gpusos.io.reading import note_repeats
from gpusos.io.strings import EMPTY
from gpusos.io.writing import check_output, replacing
from gpusos.similarity import RUNTIME, Runtime

Decisions: TypeAlias = "str | os.PathLike[str] | pa.Table"

_SHOWN = 1000  # characters of a field in the table of pairs; a spreadsheet's cell has a limit


def duplicates(
    documents: Data,
    *,
    against: Data | None = None,
    min_score: float | None = None,
    decisions: "Decisions | None" = None,
    **options: Unpack[Runtime],
) -> pa.Table:
    """List the pairs of documents that are the same work, or may be.

    Publications are the same if independent fields agree and none contradicts. Other texts are the same if they are
    equal apart from case, spacing and punctuation.

    Parameters
    ----------
    documents : Collection, sequence of str, or array of shape (documents, width)
        What `gpusos.read` returns, texts, or vectors.
    against : the same kinds, optional
        List only the documents that have a copy in this other collection, which is then the `other` of each pair.
    min_score : float, optional
        Texts or vectors without bibliographic fields are also the same from this cosine up.
    decisions : path or table, optional
        This table from an earlier run, with verdicts changed to "same" or "different".
    **options
        For `Similarity`: `device`, `memory`, `threads`, `progress`, `client` or `checkpoint`.

    Returns
    -------
    pyarrow.Table
        A row for each pair, the doubtful ones first: `verdict`, `score`, `reason`, `id`, `other_id`, `kept_id`, their
        fields side by side, their positions, `group`, and `pair`, by which `decisions` knows the row.

    Examples
    --------
    >>> table = gpusos.duplicates(["Who are you?", "The drug is safe", "who are you", "The drug is not safe"])
    >>> table.select(["verdict", "position", "other_position"]).to_pylist()
    [{'verdict': 'same', 'position': 0, 'other_position': 2}]
    """
    return Review(documents, against, min_score, decisions, options).table()


def dedupe(
    documents: Data,
    *,
    against: Data | None = None,
    min_score: float | None = None,
    decisions: "Decisions | None" = None,
    report: str | os.PathLike[str] | None = None,
    **options: Unpack[Runtime],
) -> Collection:
    """Merge the documents that `duplicates` calls the same, and keep the doubtful ones.

    A record with an abstract stays, then one with cited references, then the first. Its empty fields are filled from
    its copies, and the column `merged_ids` lists their ids and DOIs.

    Parameters
    ----------
    documents, min_score, decisions, **options
        As for `duplicates`.
    against : Collection, sequence of str, or array, optional
        Only remove the documents that have a copy in this other collection.
    report : path, optional
        A JSON file to write, with the counts for each source, the settings and every removed id.

    Returns
    -------
    Collection
        The documents that stay, in their order. Its `notes` give the counts.

    Examples
    --------
    >>> gpusos.dedupe(["Who are you?", "A red fox", "who are you"]).texts.to_pylist()
    ['Who are you?', 'A red fox']
    """
    review = Review(documents, against, min_score, decisions, options)
    if report is not None:
        review.write_report(report)
    return review.unique()


class Review:
    """One search for duplicates. `pairs` has each removed record beside the one that stays, and the open doubts."""

    def __init__(
        self,
        documents: Data,
        against: Data | None,
        min_score: float | None,
        decisions: "Decisions | None",
        options: Mapping[str, Any],
    ) -> None:
        if min_score is not None and checks.min_score(min_score) > 1:
            raise InputError(Parameter("min_score"), f" is a cosine, and so at most 1; got {min_score}")
        if unknown := sorted(options.keys() - {*RUNTIME, "precision"}):
            raise InputTypeError(
                f"{unknown[0]} is no option of the search for duplicates; it takes {', '.join(RUNTIME)}"
            )
        self.documents = _collection(documents)
        # The collection to check against comes first, and `start` is where the user's own documents begin.
        self.records = self.documents if against is None else _joined(_collection(against), self.documents)
        self.start, self.is_check = len(self.records) - len(self.documents), against is not None
        self._min_score, self._decisions = min_score, decisions
        self.decided = [] if decisions is None else read_decisions(decisions, self.records)

        found = match(self.records, min_score, self.start, dict(options)) if len(self.records) else Pairs.joined()
        self.pairs, self._is_different = overruled(self._listed(found), self.decided, len(self.records))
        same = self.pairs.where(self.pairs.is_same)
        self.keeper = self._keepers(same.one, same.other)
        self.removed = self.start + np.flatnonzero((self.keeper != np.arange(len(self.records)))[self.start :])

    @cached_property
    def _best_first(self) -> np.ndarray:
        records = self.records
        citations = np.bincount(items(records, "references").records, minlength=len(records))
        is_own = np.arange(len(records)) >= self.start
        return np.lexsort((citations == 0, ~is_filled(field(records, "abstract")), is_own))

    @cached_property
    def _rank(self) -> np.ndarray:
        return np.argsort(self._best_first)

    def _keepers(self, one: np.ndarray, other: np.ndarray) -> np.ndarray:
        """For each record, the best of those that these pairs connect it with."""
        labels = groups_of(len(self.records), one, other)[self._best_first]
        return self._best_first[first_equal(labels)][self._rank]

    def _listed(self, found: Pairs) -> Pairs:
        """One pair for each record that goes, and the best one for any two groups that are in doubt."""
        same, count = found.where(found.is_same), len(self.records)
        keeper = self._keepers(same.one, same.other)
        both = Pairs.joined(same, same._replace(one=same.other, other=same.one))
        both = both.where(np.lexsort((-both.score, both.one != keeper[both.other], both.other)))
        both = both.where((np.diff(both.other, prepend=-1) > 0) & (both.other != keeper[both.other]))
        both.reason[both.one != keeper[both.other]] += ", with another of its copies"
        merges = both._replace(one=keeper[both.other])

        doubts = found.where(keeper[found.one] != keeper[found.other])
        doubts = doubts.where(np.lexsort((self._rank[doubts.one] + self._rank[doubts.other], -doubts.score)))
        doubts = doubts._replace(one=np.minimum(doubts.one, doubts.other), other=np.maximum(doubts.one, doubts.other))
        low, high = np.sort([keeper[doubts.one], keeper[doubts.other]], axis=0)
        doubts = doubts.where(np.unique(low * count + high, return_index=True)[1])
        if not self.is_check:
            return Pairs.joined(doubts, merges)

        # The user's own copies are not merged with each other, so each of them shares the doubts of its group.
        is_turned = keeper[doubts.one] >= self.start
        theirs, own = np.where(is_turned, doubts.other, doubts.one), np.where(is_turned, doubts.one, doubts.other)
        crossing = np.flatnonzero((keeper[theirs] < self.start) & (keeper[own] >= self.start))
        members = sp.csr_array((np.ones(count, bool), (keeper, np.arange(count))), shape=(count, count))
        doubt, member = members[keeper[own[crossing]]].nonzero()
        doubts = doubts._replace(one=np.where(theirs < self.start, theirs, keeper[theirs])).where(crossing[doubt])
        pairs = Pairs.joined(doubts._replace(other=member), merges)
        return pairs.where((pairs.one < self.start) & (pairs.other >= self.start))

    @property
    def doubtful(self) -> int:
        """The number of pairs that are neither merged nor decided."""
        apart = self.keeper[self.pairs.one] != self.keeper[self.pairs.other]
        return int(np.count_nonzero(apart & ~self._is_different))

    def table(self) -> pa.Table:
        """The pairs for a person to read."""
        pairs, records = self.pairs, self.records
        verdicts = np.where(pairs.is_same, "same", np.where(self._is_different, "different", "doubtful"))
        groups = 1 + row_ranks(first_equal(groups_of(len(records), pairs.one, pairs.other))[pairs.one])
        order = np.lexsort((pairs.other, pairs.one, groups, pairs.is_same))
        pairs = pairs.where(order)
        own, other = (pairs.other, pairs.one) if self.is_check else (pairs.one, pairs.other)
        kept = self._best_first[np.minimum(self._rank[self.keeper[own]], self._rank[self.keeper[other]])]

        ids, fields = pack(records.ids), {"title": titles_of(records)}
        fields |= {name: field(records, name) for name in COMPARED}
        if records.texts is not None and not is_filled(fields["abstract"]).any():
            texts = pc.utf8_trim_whitespace(records.texts.cast(EMPTY.type).fill_null(EMPTY))
            fields["text"] = pc.if_else(pc.equal(texts, fields["title"]), EMPTY, texts)
        columns = {
            "verdict": pack(verdicts[order].tolist()),
            "score": to_arrow(pairs.score.round(3)),
            "reason": pack(pairs.reason),
            **{name: ids.take(to_arrow(rows)) for name, rows in (("id", own), ("other_id", other), ("kept_id", kept))},
        }
        for name, column in (fields | {"source": pack(records.sources)}).items():
            if byte_lengths(column).any():
                for side, rows in ((name, own), (f"other_{name}", other)):
                    columns[side] = pc.utf8_slice_codeunits(column.take(to_arrow(rows)), 0, _SHOWN)
        for name, rows in (("position", own), ("other_position", other), ("kept_position", kept)):
            columns[name] = to_arrow(np.where(rows >= self.start, rows - self.start, rows))
        keys = record_keys(records, np.arange(len(records))) if len(own) else []
        names = pack(f"{keys[mine]}_{keys[theirs]}" for mine, theirs in zip(own, other, strict=True))
        return pa.table(columns | {"group": to_arrow(groups[order]), "pair": names})

    def unique(self) -> Collection:
        """The documents that stay, with the counts in their notes."""
        documents = unique = self.documents
        if self.is_check:
            unique = documents.take(np.setdiff1d(np.arange(len(documents)), self.removed - self.start))
        elif len(self.removed):
            unique = merged(documents, self.keeper, self._best_first)
        outdated, before, after = note_repeats(documents.ids), Counter(documents.sources), Counter(unique.sources)
        gone = counted(len(self.removed), "duplicate") + " of the other collection's records" * self.is_check
        notes = [
            *(note for note in documents.notes if note not in outdated),
            f"removed {gone}, and kept {counted(len(unique), 'record')}",
            *(f"{name}: kept {after[name]:,} of {before[name]:,}" for name in filter(None, before - after)),
            *(note_repeats(unique.ids) if outdated else []),
            *self.remarks(),
        ]
        if self.doubtful:
            advice = "'gpusos duplicates' lists them, and 'gpusos dedupe --decisions FILE' applies your verdicts"
            notes.append(f"kept both records of {counted(self.doubtful, 'doubtful pair')}: {advice}")
        return made_from(documents, replace(unique, notes=notes))

    def remarks(self) -> list[str]:
        """What the user may not expect of the settings."""
        if self._min_score is not None and (count := int(has_details(self.documents).sum())):
            records = f"the {counted(count, 'record')} that can be compared field by field"
            return [Message(Parameter("min_score"), f" is not used for {records}")]
        return []

    def write_report(self, path: str | os.PathLike[str]) -> None:
        """Write the counts of a PRISMA flow diagram, and what is needed to check and repeat them."""
        records, pairs = self.records, self.pairs.where(self.pairs.is_same)
        decisions = os.fspath(self._decisions) if isinstance(self._decisions, str | os.PathLike) else None
        check_output(path, filter(None, {*records.sources, decisions}))
        reasons = dict(zip([*pairs.one.tolist(), *pairs.other.tolist()], [*pairs.reason] * 2, strict=True))
        gone = Counter(records.sources[position] for position in self.removed)

        def counts(identified: int, removed: int) -> dict[str, int]:
            return {"identified": identified, "duplicates_removed": removed, "kept": identified - removed}

        def named(position: int, prefix: str = "") -> dict[str, Any]:
            place = position - self.start * (position >= self.start)
            values = {"id": records.ids[position], "source": records.sources[position], "position": place}
            return {prefix + name: value for name, value in values.items()}

        settings = {
            "min_score": None if self._min_score is None else float(self._min_score),
            "against": list(dict.fromkeys(records.sources[: self.start])) if self.is_check else None,
            "decisions": decisions or ("a table" if self.decided else None),
        }
        report = {
            "version": __version__,
            "settings": settings,
            **counts(len(self.documents), len(self.removed)),
            "doubtful_pairs_kept": self.doubtful,
            "pairs_decided_by_hand": int(np.count_nonzero(self.pairs.reason == DECIDED)),
            "sources": [
                {"source": name, **counts(size, gone[name])} for name, size in Counter(self.documents.sources).items()
            ],
            "removed": [
                named(position) | named(int(self.keeper[position]), "kept_") | {"reason": reasons[position]}
                for position in self.removed.tolist()
            ],
        }
        with replacing(path) as temporary:
            temporary.write_text(json.dumps(report, ensure_ascii=False, indent=1) + "\n", "utf-8", "backslashreplace")


def _collection(documents: Any) -> Collection:
    """Texts and vectors are named by their positions."""
    if isinstance(documents, Collection):
        if documents.texts is None and documents.vectors is None:
            raise InputError("this collection holds neither texts nor vectors to compare")
        return documents
    if sp.issparse(documents):
        return replace(Collection.numbered(documents.shape[0]), vectors=sp.csr_array(documents))
    is_nested = isinstance(documents, list | tuple) and len(documents) > 0 and np.ndim(documents[0]) == 1
    if is_nested or len(getattr(documents, "shape", ())) == 2:
        if (vectors := np.asarray(documents)).dtype.kind not in "biuf":
            raise InputTypeError(
                "expected one column of texts, or rows of numbers; gpusos.read takes a table of records"
            )
        return replace(Collection.numbered(len(vectors)), vectors=vectors)
    texts = as_texts(documents).combine_chunks()
    return replace(Collection.numbered(len(texts)), texts=texts)


def _joined(against: Collection, documents: Collection) -> Collection:
    shapes = [None if part.vectors is None else part.vectors.shape[1] for part in (against, documents)]
    if shapes[0] != shapes[1]:
        kinds = ["texts" if width is None else f"vectors of width {width}" for width in shapes]
        raise InputError(f"cannot check {kinds[1]} against {kinds[0]}")
    return join([_with_large_strings(part) for part in (against, documents)])


def _with_large_strings(collection: Collection) -> Collection:
    """As the readers make them, and a collection that was built by hand may not."""
    texts = None if collection.texts is None else collection.texts.cast(EMPTY.type)
    return replace(collection, texts=texts, titles=None if collection.titles is None else titles_of(collection))
