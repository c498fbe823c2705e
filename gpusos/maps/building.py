"""From a fitted model to an `Atlas`."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from gpusos.collection import Collection
from gpusos.maps import clusters, layouts, reasons
from gpusos.maps.atlas import ORDER_NAMES, Atlas, View
from gpusos.maps.documents import has_openings, page_columns, titles_of
from gpusos.maps.jobs import Jobs
from gpusos.maps.names import names_of
from gpusos.maps.survey import Survey, Words
from gpusos.saving.sharing import named_columns
from gpusos.similarity import Similarity, fitted

_MOST_FOR_TEN_LINKS = 25_000  # documents; links take most of a large page's size


def build_atlas(
    model: Similarity,
    *,
    method: str = "auto",
    resolution: float = 1.0,
    seed: int = 0,
    titles_only: bool = False,
    columns: str | Sequence[str] | None = None,
    first_order: bool = True,
    name: str = "Map",
) -> Atlas:
    """`first_order` adds that view to the model's own. With `titles_only`, no passage of a text is kept."""
    layouts.check(method, seed)
    clusters.check(resolution, seed)
    survey = Survey(fitted(model))
    added = named_columns(model.collection_, columns)
    words = survey.words
    # Shared terms would give away private texts, and are no reason where vectors or citations were compared.
    is_silent = titles_only or model.vectorizer_ is None
    quoted = Words(words.weights[:, :0], words.terms[:0]) if is_silent else words

    def begin(part: Survey, jobs: Jobs) -> Callable[[np.ndarray | None], View]:
        """Adds a view's jobs, the longest first, and returns what makes the view once they are done."""
        layout = layouts.Layout(part, method, seed)
        graph = part.graph.nearest(10 if len(part) <= _MOST_FOR_TEN_LINKS else 5)
        labels = jobs.add(partial(clusters.leiden, clusters.graphs_of(part), resolution, seed))
        drafts = jobs.add(layout.drafts)
        shared_neighbors = jobs.add(partial(reasons.shared_neighbors, part.profiles, graph))
        shared_terms = jobs.add(partial(reasons.shared_terms, quoted.weights, graph))
        return lambda like: View(
            coordinates=layout.arranged(drafts.result(), like),
            clusters=labels.result(),
            cluster_names=names_of(words, labels.result()),
            neighbors=np.where(graph.scores > 0, graph.indices, -1).astype(np.int32),
            scores=graph.scores,
            shared_terms=shared_terms.result(),
            shared_neighbors=shared_neighbors.result(),
        )

    with Jobs(survey.crew, "layout and clusters") as jobs:
        own = begin(survey, jobs)
        beside = begin(survey.first_order, jobs) if first_order and survey.order > 1 else None
    views = {ORDER_NAMES[survey.order]: (view := own(None))}
    if beside:
        views[ORDER_NAMES[1]] = beside(view.coordinates)
    terms, views = _only_used(quoted.terms, views)

    collection = Collection.numbered(len(survey)) if model.collection_ is None else model.collection_
    held = None if titles_only else survey.model.texts
    texts = None if held is None else [text or "" for text in held.to_pylist()]
    titles, table = titles_of(collection, texts), page_columns(collection, titles_only, added)
    named = table.select(range(len(added)))
    return Atlas(collection.ids, titles, texts, table, terms, views, name, named, has_openings(collection, titles))


def _only_used(terms: np.ndarray, views: dict[str, View]) -> tuple[list[str], dict[str, View]]:
    used = np.zeros(len(terms) + 1, bool)  # the last place is for filler, at -1
    for view in views.values():
        used[view.shared_terms] = True
    renumbered = np.append(np.cumsum(used[:-1]) - 1, -1).astype(np.int32)
    views = {order: replace(view, shared_terms=renumbered[view.shared_terms]) for order, view in views.items()}
    return list(map(str, terms[used[:-1]])), views
