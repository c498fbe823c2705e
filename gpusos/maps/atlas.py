"""Everything that a map shows, as plain arrays. Every kind of output is written from this."""

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from gpusos.provenance import Provenance

UNCLUSTERED = -1
SHOWN = 3  # of a cluster's most typical documents, and of its most cited
ORDER_NAMES = {1: "first order", 2: "second order", 3: "third order"}


@dataclass(frozen=True, eq=False)
class View:
    """The collection under one order of similarity. In the arrays of positions, -1 is filler and comes last."""

    coordinates: np.ndarray  # (N, 2) float32, finite; both axes have the same scale, and y points up
    clusters: np.ndarray  # (N,) from 0, the largest cluster first, or UNCLUSTERED
    cluster_names: list[str]  # by cluster
    neighbors: np.ndarray  # (N, k) int32 positions, best first
    scores: np.ndarray  # (N, k) float32; 0 for filler
    shared_terms: np.ndarray  # (N, k, t) int32 positions in `Atlas.terms`, weightiest first; t may be 0
    shared_neighbors: np.ndarray  # (N, k, s) int32 documents that both resemble; s is 0 at first order
    cluster_terms: dict[int, list[str]] = field(default_factory=dict)  # words and phrases, the most telling first
    typical: dict[int, list[int]] = field(default_factory=dict)  # by cluster: positions, the most typical first


@dataclass(frozen=True, eq=False)
class Atlas:
    """All that a map shows, as `write_map` returns it. Position `i` means the same document in every attribute.

    Attributes
    ----------
    ids, titles : list of str
        A document without a title has the opening of its text, or else its id.
    texts : list of str or None
        None for vectors, or when only titles are to be shown.
    views : dict
        By "first order", "second order" or "third order"; the model's own comes first, and may be alone. Each has
        `coordinates`, `clusters` and `cluster_names`, as from `layout`, `cluster` and `cluster_names`.

    Examples
    --------
    >>> atlas = gpusos.write_map(gpusos.Similarity().fit(["red apple", "green apple", "green pear"]), "map.csv")
    >>> atlas.view.coordinates.shape
    (3, 2)
    """

    ids: list[str]  # they may repeat
    titles: list[str]
    texts: list[str] | None
    columns: pa.Table  # for the page, with one plain value in each cell; it may have none
    terms: list[str]
    views: dict[str, View]
    name: str = "Map"  # a heading
    added: pa.Table = field(default_factory=lambda: pa.table({}))  # the `columns` that the user named, for all files
    has_openings: bool = False  # whether any of the titles is the opening of a text
    texts_repeat_titles: bool = True  # whether a text was made of the title and what follows it
    unit: str = "document"  # what a dot stands for
    naming: str = ""  # a sentence on how the clusters got their names
    provenance: Provenance = field(default_factory=Provenance)

    @property
    def view(self) -> View:
        """The view that a map opens with, and the only one in formats that hold one."""
        return next(iter(self.views.values()))

    def __len__(self) -> int:
        return len(self.ids)


def by_size(groups: np.ndarray) -> np.ndarray:
    """Labels from 0 for the largest group. A group of one is none."""
    _, first, inverse, sizes = np.unique(groups, return_index=True, return_inverse=True, return_counts=True)
    ranks = np.argsort(np.lexsort((first, -sizes)))
    return np.where(sizes > 1, ranks, UNCLUSTERED)[inverse]


def members_of(labels: np.ndarray) -> list[np.ndarray]:
    """The positions that have each label from 0 to the highest."""
    order = np.argsort(labels, kind="stable")
    return np.split(order, np.searchsorted(labels[order], np.arange(int(labels.max()) + 1)))[1:]
