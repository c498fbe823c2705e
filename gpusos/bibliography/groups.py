"""Records in groups that grow. A group knows its members' identifiers, so no record bridges two works."""

from collections.abc import Iterator

import numpy as np

from gpusos.bibliography.evidence import Evidence, differ, numbered_apart


class Groups:
    """`labels` names each record's group by one of its members. `reasons` says why a record first joined one."""

    def __init__(self, evidence: Evidence) -> None:
        self.evidence = evidence
        self.labels = np.arange(len(evidence.kinds))
        self.reasons: dict[int, str] = {}
        self._members: dict[int, list[int]] = {}  # by label, as the next two; a record that is alone is not listed
        self._kinds, self._years = evidence.kinds.copy(), evidence.years.copy()

    def sharing(self, keys: np.ndarray, records: np.ndarray) -> Iterator[np.ndarray]:
        """For each key that several groups have, its records. `keys[i]` is a key of `records[i]`."""
        order = np.argsort(keys, kind="stable")
        keys, records = keys[order], records[order]
        divided = np.unique(keys[1:][(np.diff(keys) == 0) & (np.diff(self.labels[records]) != 0)])
        starts, stops = np.searchsorted(keys, divided, "left"), np.searchsorted(keys, divided, "right")
        return (records[start:stop] for start, stop in zip(starts.tolist(), stops.tolist(), strict=True))

    def join(self, records: np.ndarray | list[int], reason: str) -> None:
        """Makes one group of these records' groups. The largest keeps its label, so that few records change theirs."""
        labels = sorted(set(self.labels[records].tolist()), key=lambda label: -len(self._members.get(label, ())))
        for label in labels:
            self.reasons.setdefault(label, reason)
        largest, *others = labels
        moved = [member for label in others for member in self._members.pop(label, [label])]
        self._members.setdefault(largest, [largest]).extend(moved)
        self.labels[moved] = largest
        self._kinds[largest] = np.bitwise_or.reduce(self._kinds[labels])
        self._years[largest] = np.fmin.reduce(self._years[labels])

    def can_join(self, ones: np.ndarray | int, others: np.ndarray) -> np.ndarray:
        """For each pair of records, whether they are in two groups that may be one work."""
        mine, theirs, is_bare = self.labels[ones], self.labels[others], self.evidence.is_bare
        shared, apart = self._kinds[mine] & self._kinds[theirs], abs(self._years[mine] - self._years[theirs])
        title, other_title = self.evidence.titles[ones], self.evidence.titles[others]
        titles_differ = (title != other_title) & (title > 0) & (other_title > 0)
        are_parts = titles_differ & (self.evidence.numerals[ones] != self.evidence.numerals[others])
        return (mine != theirs) & ~are_parts & ~differ(shared, apart, is_bare[ones] | is_bare[others] | titles_differ)

    def can_join_all(self, records: np.ndarray) -> bool:
        """Whether no two of these records are known to be different works."""
        years, titles = self._years[self.labels[records]], set(self.evidence.titles[records].tolist()) - {0}
        if len(set(self.evidence.numerals[records[self.evidence.titles[records] > 0]].tolist())) > 1:
            return False
        is_doubtful = self.evidence.is_bare[records].any() or len(titles) > 1
        return not differ(self._shared_kinds(records), np.fmax.reduce(years) - np.fmin.reduce(years), is_doubtful)

    def are_numbered_apart(self, records: np.ndarray) -> bool:
        """Whether one database has different numbers for two of these records."""
        return numbered_apart(self._shared_kinds(records))

    def _shared_kinds(self, records: np.ndarray) -> int:
        """The kinds of identifier that several of these records' groups have."""
        kinds = self._kinds[list(set(self.labels[records].tolist()))]
        return int(np.bitwise_or.reduce(np.bitwise_or.accumulate(kinds)[:-1] & kinds[1:]))
