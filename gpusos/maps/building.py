"""From a fitted model to an `Atlas`."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpusos.collection import Collection
from gpusos.io.columns import TEXT_NAMES
from gpusos.io.source import plain_name
from gpusos.maps import clusters, layouts, reasons
from gpusos.maps.atlas import ORDER_NAMES, Atlas, View
from gpusos.maps.names import names_of
from gpusos.maps.survey import Survey, Words
from gpusos.similarity import Similarity, fitted

_OPENING = 80  # characters of a text that stand in for a title
_LONGEST_MEAN_VALUE = 80  # characters; a column of longer values is prose
_NOT_ATTRIBUTES = {"id", "title", *TEXT_NAMES, "references", "accessions"}
_END = 20  # characters by which a value is recognised in a text


def build_atlas(
    model: Similarity,
    *,
    method: str = "auto",
    resolution: float = 1.0,
    seed: int = 0,
    titles_only: bool = False,
    first_order: bool = True,
    name: str = "Map",
) -> Atlas:
    """`first_order` adds that view to the model's own. With `titles_only`, no passage of a text is kept."""
    layouts.check(method, seed)
    clusters.check(resolution, seed)
    survey = Survey(fitted(model))
    words = survey.words
    # Shared terms would give away private texts, and are no reason where vectors or citations were compared.
    is_silent = titles_only or model.vectorizer_ is None
    quoted = Words(words.weights[:, :0], words.terms[:0]) if is_silent else words

    def view(part: Survey, like: np.ndarray | None) -> View:
        coordinates = layouts.layout_of(part, method, seed, like)
        labels = clusters.clusters_of(part, resolution, seed)
        graph = part.graph.nearest(10 if len(part) <= 25_000 else 5)  # links take most of a large page's size
        return View(
            coordinates=coordinates,
            clusters=labels,
            cluster_names=names_of(words, labels),
            neighbors=np.where(graph.scores > 0, graph.indices, -1).astype(np.int32),
            scores=graph.scores,
            shared_terms=reasons.shared_terms(quoted.weights, graph),
            shared_neighbors=reasons.shared_neighbors(part, graph),
        )

    views = {ORDER_NAMES[survey.order]: (own := view(survey, None))}
    if first_order and survey.order > 1:
        views[ORDER_NAMES[1]] = view(survey.first_order, own.coordinates)
    terms, views = _only_used(quoted.terms, views)

    collection = Collection.numbered(len(survey)) if model.collection_ is None else model.collection_
    texts = None if survey.model.texts is None else [text or "" for text in survey.model.texts.to_pylist()]
    shown = None if titles_only else texts
    columns = _attributes(collection.columns, texts if titles_only else None)
    return Atlas(collection.ids, _titles(collection, shown), shown, columns, terms, views, name)


def _only_used(terms: np.ndarray, views: dict[str, View]) -> tuple[list[str], dict[str, View]]:
    used = np.zeros(len(terms) + 1, bool)  # the last place is for filler, at -1
    for view in views.values():
        used[view.shared_terms] = True
    renumbered = np.append(np.cumsum(used[:-1]) - 1, -1).astype(np.int32)
    views = {order: replace(view, shared_terms=renumbered[view.shared_terms]) for order, view in views.items()}
    return list(map(str, terms[used[:-1]])), views


def _titles(collection: Collection, texts: list[str] | None) -> list[str]:
    blank = [""] * len(collection)
    titles = blank if collection.titles is None else collection.titles.to_pylist()
    rows = zip(titles, texts or blank, collection.ids, strict=True)
    return [(title or "").strip() or _opening(text) or name for title, text, name in rows]


def _opening(text: str) -> str:
    line = " ".join(text[: 4 * _OPENING].split())
    return line if len(line) <= _OPENING else f"{line[:_OPENING].rstrip()}…"


def _attributes(columns: pa.Table, private: list[str] | None) -> pa.Table:
    """The columns that could colour a map, less any that went into the `private` texts. Lists of labels are joined."""
    kept = {}
    for name, column in zip(columns.column_names, columns.columns, strict=True):
        if plain_name(name) in _NOT_ATTRIBUTES or column.null_count == len(column):
            continue
        if pa.types.is_dictionary(column.type):
            column = column.cast(column.type.value_type)
        if pa.types.is_list(column.type) or pa.types.is_large_list(column.type):
            if pa.types.is_nested(column.type.value_type):
                continue
            column = pc.binary_join(column.cast(pa.list_(pa.string())), "; ")
        if pa.types.is_string(column.type) or pa.types.is_large_string(column.type):
            if _is_short(column) and not _holds_addresses(column) and not (private and _is_quoted(column, private)):
                kept[name] = column
        elif pa.types.is_primitive(column.type):
            kept[name] = column
    return pa.table(kept)


def _is_short(column: pa.ChunkedArray) -> bool:
    """Empty cells do not count, or prose that few documents have would pass."""
    lengths = pc.utf8_length(column).fill_null(0).to_numpy()
    return bool(lengths.any() and lengths[lengths > 0].mean() <= _LONGEST_MEAN_VALUE)


def _holds_addresses(column: pa.ChunkedArray) -> bool:
    """Exports list their authors' email addresses, which have no place in a page that is passed on."""
    addresses = pc.match_substring_regex(column, r"\w@[\w-]+\.\w").combine_chunks().true_count
    return 2 * addresses > pc.not_equal(column, "").combine_chunks().true_count


def _is_quoted(column: pa.ChunkedArray, texts: list[str]) -> bool:
    """Most values, and by either end, since the texts were read without placeholders and copyright lines."""
    pairs = ((value.strip(), text) for value, text in zip(column.to_pylist(), texts, strict=True) if value and text)
    found = [value[:_END] in text or value[-_END:] in text for value, text in pairs]
    return 2 * sum(found) > len(found)
