"""One record for each group of duplicates, with all that its copies knew."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpusos.base.buffers import flags, offsets_of, pack, to_arrow
from gpusos.bibliography.fields import MERGED_IDS, Items, dois_of, items, merged_ids_of
from gpusos.bibliography.strings import is_filled, ranks, row_ranks
from gpusos.collection import Collection
from gpusos.io.strings import EMPTY


def merged(collection: Collection, labels: np.ndarray, best_first: np.ndarray) -> Collection:
    """The best record of each label, in the collection's order. `best_first` holds every position."""
    kept = np.sort(best_first[np.unique(labels[best_first], return_index=True)[1]])
    place_of_label = np.empty(len(labels), np.int64)
    place_of_label[labels[kept]] = np.arange(len(kept))
    places = place_of_label[labels]  # of each record's group, in the result
    copies = best_first[np.bincount(places)[places[best_first]] > 1]

    def completed(column: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
        """Each group's value from the best of its records that has one."""
        donors = copies[_has_value(column.take(to_arrow(copies)))]
        filled, best = np.unique(places[donors], return_index=True)
        rows = kept.copy()
        rows[filled] = donors[best]
        return column.take(to_arrow(rows))

    table = pa.table(list(map(completed, collection.columns.columns)), schema=collection.columns.schema)
    titles = None if collection.titles is None else completed(collection.titles)
    unique = replace(replace(collection, titles=None, columns=pa.table({})).take(kept), titles=titles, columns=table)
    if len((accessions := items(collection, "accessions")).records):
        table = _with_column(table, "accessions", _lists(accessions, places))
    if len((others := _other_names(collection, unique, places)).records):
        table = _with_column(table, MERGED_IDS, _lists(others, places))
    return replace(unique, columns=table)


def _has_value(column: pa.Array | pa.ChunkedArray) -> np.ndarray:
    if column.type in (pa.string(), pa.large_string()):
        return is_filled(column.cast(pa.large_string()).fill_null(EMPTY))
    if isinstance(column.type, pa.ListType | pa.LargeListType):
        return flags(pc.and_kleene(column.is_valid(), pc.list_value_length(column).cast(pa.bool_())))
    return ~flags(column.is_null(nan_is_null=True))


def _other_names(collection: Collection, unique: Collection, places: np.ndarray) -> Items:
    """The ids and DOIs that the records had, and that their merged records do not."""
    found, everyone = [merged_ids_of(collection)], np.arange(len(collection))
    for before, after in ((pack(collection.ids), pack(unique.ids)), (dois_of(collection), dois_of(unique))):
        is_lost = is_filled(before) & flags(pc.not_equal(before, after.take(to_arrow(places))))
        found.append(Items(before, everyone).where(is_lost))
    strings, records = zip(*found, strict=True)
    return Items(pa.concat_arrays(strings), np.concatenate(records))


def _lists(found: Items, places: np.ndarray) -> pa.Array:
    """For each group, the distinct strings of its records."""
    owners = places[found.records]
    _, distinct = np.unique(row_ranks(owners, ranks(found.strings)), return_index=True)
    offsets = offsets_of(np.bincount(owners[distinct], minlength=places.max() + 1))
    return pa.LargeListArray.from_arrays(to_arrow(offsets), found.strings.take(to_arrow(distinct)))


def _with_column(table: pa.Table, name: str, column: pa.Array) -> pa.Table:
    names = [spelling.casefold() for spelling in table.column_names]
    if name in names:
        return table.set_column(names.index(name), table.column_names[names.index(name)], column)
    return table.append_column(name, column) if names else pa.table({name: column})
