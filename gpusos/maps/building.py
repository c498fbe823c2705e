"""From a fitted model to an `Atlas`."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from gpusos.collection import Collection
from gpusos.maps import clusters, layouts, reasons
from gpusos.maps.atlas import ORDER_NAMES, Atlas, View
from gpusos.maps.documents import has_openings, page_columns, texts_repeat_titles, titles_of
from gpusos.maps.jobs import Crew, Jobs
from gpusos.maps.links import Terms, links_by_order, resemblances, terms_of
from gpusos.maps.methods import naming_of, provenance_of
from gpusos.maps.names import IN_A_NAME, cluster_terms, names_of
from gpusos.maps.renaming import Renaming, renamed
from gpusos.provenance import unit_of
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
    renamings: Sequence[Renaming] = (),
) -> Atlas:
    """`first_order` adds that view to the model's own. With `titles_only`, no passage of a text is kept."""
    layouts.check(method, seed)
    clusters.check(resolution, seed)
    behind = fitted(model)
    added = named_columns(model.collection_, columns)
    words, links = terms_of(behind), links_by_order(behind)
    # Shared terms would give away private texts, and are no reason where vectors or citations were compared.
    is_silent = titles_only or model.vectorizer_ is None
    quoted = Terms(words.weights[:, :0], words.terms[:0]) if is_silent else words

    def begin(order: int, jobs: Jobs) -> Callable[[np.ndarray | None], View]:
        """Adds a view's jobs, the longest first, and returns what makes the view once they are done."""
        layout = layouts.Layout(behind, order, links[order], method, seed)
        graph = links[order].nearest(10 if len(behind) <= _MOST_FOR_TEN_LINKS else 5)
        graphs = clusters.graphs_of(behind, links, order)

        def named_clusters() -> tuple[np.ndarray, list[list[str]]]:
            labels = clusters.leiden(graphs, resolution, seed)
            # More terms than a name has would retell the texts of a small cluster.
            return labels, [own[:IN_A_NAME] if titles_only else own for own in cluster_terms(words, labels)]

        named = jobs.add(named_clusters)
        drafts = jobs.add(layout.drafts)
        shared_neighbors = jobs.add(partial(reasons.shared_neighbors, resemblances(behind, order, links[1]), graph))
        shared_terms = jobs.add(partial(reasons.shared_terms, quoted.weights, graph))

        def view(like: np.ndarray | None) -> View:
            labels, terms = named.result()
            return View(
                coordinates=layout.arranged(drafts.result(), like),
                clusters=labels,
                cluster_names=names_of(terms),
                neighbors=np.where(graph.scores > 0, graph.indices, -1).astype(np.int32),
                scores=graph.scores,
                shared_terms=shared_terms.result(),
                shared_neighbors=shared_neighbors.result(),
                cluster_terms=dict(enumerate(terms)),
                typical=dict(enumerate(clusters.most_typical(graphs, labels))),
            )

        return view

    with Jobs(Crew.of(behind), "layout and clusters") as jobs:
        own = begin(behind.order, jobs)
        beside = begin(1, jobs) if first_order and behind.order > 1 else None
    views = {ORDER_NAMES[behind.order]: (view := renamed(own(None), renamings))}
    if beside:
        views[ORDER_NAMES[1]] = beside(view.coordinates)
    terms, views = _only_used(quoted.terms, views)

    collection = Collection.numbered(len(behind)) if model.collection_ is None else model.collection_
    held = None if titles_only else behind.texts
    texts = None if held is None else [text or "" for text in held.to_pylist()]
    titles, table = titles_of(collection, texts), page_columns(collection, titles_only, added)
    naming = naming_of(behind, words, is_renamed=view.cluster_names != names_of([*view.cluster_terms.values()]))
    return Atlas(
        ids=collection.ids,
        titles=titles,
        texts=texts,
        columns=table,
        terms=terms,
        views=views,
        name=name,
        added=table.select(range(len(added))),
        has_openings=has_openings(collection, titles),
        texts_repeat_titles=texts_repeat_titles(collection, texts or []),
        unit=unit_of(collection),
        naming=naming,
        provenance=provenance_of(behind, view, naming, method, resolution, seed),
    )


def _only_used(terms: np.ndarray, views: dict[str, View]) -> tuple[list[str], dict[str, View]]:
    used = np.zeros(len(terms) + 1, bool)  # the last place is for filler, at -1
    for view in views.values():
        used[view.shared_terms] = True
    renumbered = np.append(np.cumsum(used[:-1]) - 1, -1).astype(np.int32)
    views = {order: replace(view, shared_terms=renumbered[view.shared_terms]) for order, view in views.items()}
    return list(map(str, terms[used[:-1]])), views
