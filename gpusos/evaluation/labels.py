"""Each document has one label, a set of them, or none. Two documents are related when they share one."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from copy import copy
from typing import Any, TypeAlias

import numpy as np
import scipy.sparse as sp

from gpusos.backends.protocol import Array
from gpusos.base.errors import InputError, InputTypeError, Parameter
from gpusos.collection import Collection
from gpusos.io.columns import list_columns
from gpusos.io.source import plain_name
from gpusos.model import Model

GivenLabels: TypeAlias = str | Iterable[object]  # a column's name, or an entry for each document
_SETS = (list, tuple, set, frozenset, np.ndarray)


class Labels:
    """`given` has an entry per document, or names a column of the collection. A `separator` splits its strings."""

    def __init__(self, given: Any, count: int, collection: Collection | None, separator: str | None) -> None:
        if not isinstance(separator, str | None):
            raise InputTypeError(Parameter("separator"), f" must be a string or None; got {separator!r}")
        entries = entries_of(given, count, collection, "labels")
        if separator is None:
            separator = _separator_of(given, entries)
        if separator:
            entries = [[*map(str.strip, own.split(separator))] if isinstance(own, str) else own for own in entries]
        numbers: dict[Hashable, int] = {}
        sets = [sorted({numbers.setdefault(label, len(numbers)) for label in _present(own)}) for own in entries]
        columns = np.array([number for own in sets for number in own], np.int32)
        starts = np.cumsum([0, *map(len, sets)], dtype=np.int64)
        self.members = sp.csr_array((np.ones(len(columns), np.float32), columns, starts), (count, len(numbers)))
        self.scored = self.members @ (self.members.sum(axis=0) > 1) > 0
        if not self.scored.any():
            where = f" in column {given!r}" if isinstance(given, str) else ""
            raise InputError(f"no two documents share a label{where}, so there is nothing to measure")

    def sampled(self, most: int, seed: int) -> "Labels":
        """With only this many documents scored, drawn at random. The others stay related to them."""
        drawn = np.random.default_rng(seed).permutation(len(self.scored))  # the same order for every labelling
        fewer = copy(self)
        fewer.scored = np.isin(np.arange(len(drawn)), drawn[self.scored[drawn]][:most])
        return fewer


def relation(model: Model, labels: Labels) -> Callable[[Array], Array]:
    """A function on the device, from positions to whether each of those documents is related to each of all."""
    members, counts = labels.members, np.diff(labels.members.indptr)
    if counts.max() == 1:
        numbers = -1 - np.arange(len(counts), dtype=np.int32)  # a document without a label has a number of its own
        numbers[counts == 1] = members.indices
        numbers = model.backend.put(numbers)
        return lambda positions: numbers[positions][:, None] == numbers
    sets = model.of_vectors(members).scores()
    return lambda positions: sets.take(positions).tile(slice(0, len(positions))) > 0


def by_level(given: Any, count: int, collection: Collection | None, separator: str | None) -> dict[str, Labels]:
    """One labelling or several, by name: from a mapping, a column's name, or a list of such names."""
    if isinstance(given, str):
        given = {given: given}
    elif collection is not None and _are_names(given, count, collection):
        given = {name: name for name in given}
    elif not isinstance(given, Mapping):
        given = {"label": given}
    if not given:
        raise InputError(Parameter("labels"), " is empty")
    return {str(name): Labels(labels, count, collection, separator) for name, labels in given.items()}


def entries_of(given: Any, count: int, collection: Collection | None, parameter: str) -> list[Any]:
    """One for each document, from any sequence or from the name of a column."""
    entries = _as_list(_column_of(collection, given, parameter) if isinstance(given, str) else given, parameter)
    if len(entries) != count:
        raise InputError(
            Parameter(parameter), f" must have an entry for each of the {count:,} documents; got {len(entries):,}"
        )
    return entries


def _column_of(collection: Collection | None, name: str, parameter: str) -> list[Any]:
    if collection is None:
        raise InputTypeError(f"{parameter} can name a column, as {name!r} does, only if the data is a Collection")
    names = collection.columns.column_names
    fitting = [own for own in names if own == name] or [own for own in names if plain_name(own) == plain_name(name)]
    if len(fitting) != 1:
        fault = "several columns" if fitting else "no column"
        raise InputError(f"the collection has {fault} {name!r} to take the {parameter} from; {list_columns(names)}")
    return collection.columns[fitting[0]].to_pylist()


def _separator_of(given: Any, entries: list[Any]) -> str:
    """The readers' own lists are known to be lists. In any other string, a semicolon may be part of a label."""
    if isinstance(given, str) and given in ("keywords", "authors", "type"):
        return ";"
    if example := next((own for own in entries if isinstance(own, str) and ";" in own), None):
        raise InputError(
            f"a label such as {example[:40]!r} may be several; give ",
            Parameter("separator"),
            ' ";" to part them, or "" to keep them whole',
        )
    return ""


def _are_names(given: Any, count: int, collection: Collection) -> bool:
    if not isinstance(given, (list, tuple)) or len(given) == count:
        return False
    return len(given) <= collection.columns.num_columns and all(isinstance(name, str) for name in given)


def _as_list(given: Any, parameter: str) -> list[Any]:
    if len(getattr(given, "shape", [0])) != 1 or isinstance(given, Mapping) or not isinstance(given, Iterable):
        # The rows of a 0/1 matrix would pass for sets of the labels 0 and 1.
        raise InputTypeError(
            Parameter(parameter),
            f" must be a sequence with a label, or a list of labels, per document; got {type(given)}",
        )
    if hasattr(given, "isna"):  # pandas has several spellings of a missing value
        return [None if missing else label for label, missing in zip(given, given.isna(), strict=True)]
    convert = next((name for name in ("to_pylist", "to_list", "tolist") if hasattr(given, name)), None)
    return getattr(given, convert)() if convert else list(given)


def _present(entry: Any) -> list[Hashable]:
    labels = entry if isinstance(entry, _SETS) else [entry]
    if not all(isinstance(label, Hashable) for label in labels):
        raise InputTypeError(f"a label must be a string or a number; got {entry!r:.60}")
    return [label for label in labels if label is not None and label != "" and label == label]  # NaN differs from NaN
